"""Check labels and methods by cross-validation."""

from collections.abc import Sequence
from typing import Any

from termsift.api.inputs import as_dataset, has_own_tags
from termsift.core.errors import TermsiftError, check_count
from termsift.diagnostics.audit import Audit, audit_labels
from termsift.diagnostics.comparison import USUAL_COUNTS, USUAL_METHODS, Comparison, compare_methods
from termsift.training.parameters import TERM_SETTINGS
from termsift.training.settings import checked_settings


def audit(X: Any, y: Any = None, *, tags: bool = False, top: int = 10_000, **settings: Any) -> Audit:
    """List the rows whose labels are most likely wrong, worst first.

    Parameters
    ----------
    X, y, tags
        As in `train`. For tags, each row that is listed has one tag to add or to remove.
    top
        The most rows to list.
    settings
        `split`, `dictionary`, `stop_words`, `ban`, `whole_words`, `random_state` and `n_jobs`, as in
        `TermClassifier`.

    Examples
    --------
    >>> things = ("pan", "cup", "jug", "lid", "tray")
    >>> products = [f"{colour} {thing}" for colour in ("red", "blue", "grey") for thing in things]
    >>> texts = [f"{word} {product}" for word in ("great", "awful") for product in products]
    >>> labels = ["bad"] + ["good"] * 14 + ["bad"] * 15
    >>> audit(texts, labels).to_polars().select("text", "label", "suggested").row(0)
    ('great red pan', 'bad', 'good')
    """
    check_count("`top=`", top)
    checked = checked_settings(settings, TERM_SETTINGS)
    return audit_labels(as_dataset(X, y, tags=tags), checked, top)


def compare(
    X: Any,
    y: Any = None,
    *,
    methods: Sequence[str] | None = None,
    n_terms: Sequence[int] | None = None,
    tags: bool = False,
    **settings: Any,
) -> Comparison:
    """Cross-validate selection methods against term counts, on the same folds.

    Parameters
    ----------
    X, y
        As in `train`.
    methods
        The names of selectors, or "all". By default, seven usual ones.
    n_terms
        The term counts. By default 50, 100, 300, 1,000 and 3,000.
    tags
        Refused, since the methods choose terms for one class to a text.
    settings
        Those of `audit`, and `learner`.

    Examples
    --------
    >>> things = ("pan", "cup", "jug", "lid", "tray")
    >>> products = [f"{colour} {thing}" for colour in ("red", "blue", "grey") for thing in things]
    >>> texts = [f"{word} {product}" for word in ("great", "awful") for product in products]
    >>> result = compare(texts, ["good"] * 15 + ["bad"] * 15, methods=["chi2", "bns"], n_terms=[2])
    >>> result.best.macro_f1
    1.0
    """
    if tags or has_own_tags(X, y):
        raise TermsiftError(
            "Comparing methods does not apply to tags, since the methods choose terms for one class to a "
            "text. Train with `tags=True`, or compare on whether a text has one tag."
        )
    checked = checked_settings(settings, (*TERM_SETTINGS, "learner"))
    methods = USUAL_METHODS if methods is None else [methods] if isinstance(methods, str) else methods
    counts = USUAL_COUNTS if n_terms is None else [n_terms] if isinstance(n_terms, int) else n_terms
    return compare_methods(as_dataset(X, y), checked, methods, counts)
