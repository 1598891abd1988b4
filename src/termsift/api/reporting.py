"""Make a page that people can read without termsift."""

from dataclasses import replace
from typing import Any

from termsift.api.inputs import as_dataset, as_model
from termsift.core.errors import check_choice
from termsift.diagnostics.comparison import Comparison
from termsift.diagnostics.training_review import review_training
from termsift.evaluation.adaptation import Adaptation
from termsift.evaluation.review import Review, review_model, review_ordered
from termsift.evaluation.training_summary import OrderedSummary, TrainingSummary
from termsift.render.report import Report
from termsift.render.wording import LANGUAGES


def report(model: Any, X: Any = None, y: Any = None, language: str = "en", *, title: str = "model") -> Report:
    """A page that shows how good a model is, and what it has learnt. Call `.save("page.html")` on it.

    Parameters
    ----------
    model
        A `Model` or a fitted estimator. Or a result of `train`, `adapt` or `compare`, which needs no `X`.
    X, y
        Texts to quote, with or without labels, as in `train`.
    language
        "en" or "zh".
    title
        What the page calls the model.

    Examples
    --------
    >>> import tempfile, termsift
    >>> summary = termsift.train(["good", "bad"] * 10, ["yes", "no"] * 10)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     report(summary, title="Reviews").save(f"{folder}/report.html")
    """
    check_choice("language", language, LANGUAGES)
    subject: Review | Comparison
    if X is not None:
        model = as_model(model)
        dataset = as_dataset(X, y, labels="optional", model=model)
        subject = (
            review_ordered(model, dataset, is_scored=True)
            if model.is_ordered
            else review_model(model, dataset)
        )
    elif isinstance(model, OrderedSummary):
        subject = review_ordered(model.model, model.dataset, is_scored=False)
    elif isinstance(model, Comparison):
        subject = model
    elif isinstance(model, TrainingSummary):
        subject = review_training(model)
    elif isinstance(model, Adaptation):
        subject = replace(review_model(model.model, model.target), changes=model.changes)
    else:
        subject = Review.of(as_model(model))
    return Report(subject, language, title)
