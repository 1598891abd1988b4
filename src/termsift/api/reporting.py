"""Make a page that people can read without termsift."""

from dataclasses import replace
from typing import Any

from termsift.api.inputs import as_dataset, as_model
from termsift.core.errors import check_choice
from termsift.evaluate.adaptation import Adaptation
from termsift.evaluate.comparison import Comparison
from termsift.evaluate.review import Review, review_model, review_training
from termsift.evaluate.training_summary import TrainingSummary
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
    """
    check_choice("language", language, LANGUAGES)
    subject: Review | Comparison
    if X is not None:
        subject = review_model(as_model(model), as_dataset(X, y, labels="optional", model=as_model(model)))
    elif isinstance(model, Comparison):
        subject = model
    elif isinstance(model, TrainingSummary):
        subject = review_training(model)
    elif isinstance(model, Adaptation):
        subject = replace(review_model(model.model, model.target), changes=model.changes)
    else:
        subject = Review.of(as_model(model))
    return Report(subject, language, title)
