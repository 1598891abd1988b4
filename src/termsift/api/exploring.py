"""Read what is in some texts: each class's terms, and what it is about."""

from typing import Any

from termsift.analysis.model_terms import ModelTerms
from termsift.analysis.subjects import Subjects, find_subjects
from termsift.analysis.term_listing import TermListing, list_class_terms
from termsift.analysis.training_summary import train_model
from termsift.api.inputs import as_dataset, as_model, column_name
from termsift.core.errors import TermsiftError, check_count
from termsift.learn.parameters import TERM_SETTINGS
from termsift.learn.settings import checked_settings
from termsift.model.model import Model

_TOP = 20


def terms(
    X: Any, y: Any = None, by: Any = None, *, top: int | None = None, score: str = "chi2", **settings: Any
) -> TermListing | ModelTerms:
    """List the terms that set each class apart, with counts and a quote. No model is fitted.

    Parameters
    ----------
    X, y
        As in `train`. Or as `X` a model, whose own terms are then listed.
    by
        One more column, such as a product or a date, by which to split the counts. For a table, its name.
    top
        Terms for each class: 20, or all of a model's.
    score
        The name of one of `termsift.scores`, to rank by.
    settings
        `split`, `dictionary`, `stop_words`, `ban`, `whole_words`, `random_state` and `n_jobs`, as in
        `TermClassifier`. Here `whole_words` is True unless it is given.

    Examples
    --------
    >>> listing = terms(["it leaks", "lid leaks", "works well", "pours well"], ["bad", "bad", "good", "good"])
    >>> [entry.terms[0].term for entry in listing.classes]
    ['leaks', 'well']
    """
    top = None if top is None else check_count("`top=`", top)
    if isinstance(X, Model) or hasattr(X, "model_"):
        if y is not None or by is not None or settings:
            raise TermsiftError(
                "A model's terms take only `top=`. For the other settings, give labelled texts."
            )
        return ModelTerms(as_model(X).terms_by_class(), top)
    checked = checked_settings(settings, TERM_SETTINGS, whole_words=True)
    return list_class_terms(
        as_dataset(X, y, others={"by": by}), checked, score, top or _TOP, column_name(X, "by", by)
    )


def subjects(X: Any, y: Any = None, model: Any = None, *, top: int = _TOP, **settings: Any) -> Subjects:
    """List what each class is about: the nouns that recur in the clauses which speak for it.

    Parameters
    ----------
    X, y
        As in `train`. With a `model` the labels may be missing.
    model
        The model that judges the clauses. Without one, a model is trained on the texts.
    top
        Subjects for each class.
    settings
        `split`, `dictionary`, `stop_words`, `ban`, `whole_words`, `random_state` and `n_jobs`, as in
        `TermClassifier`.
    """
    check_count("`top=`", top)
    checked = checked_settings(settings, TERM_SETTINGS)
    dataset = as_dataset(X, y, labels="required" if model is None else "optional")
    return find_subjects(
        train_model(dataset, checked).model if model is None else as_model(model), dataset, top
    )
