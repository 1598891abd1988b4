"""The selectors that a classifier can be asked for, by name or as a scikit-learn object.

scikit-learn takes a second to load, so what needs it is imported only once it is asked for.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from termsift.core.arrays import Array, Matrix
from termsift.core.errors import TermsiftError, check_choice
from termsift.select.contingency import IMPORTANCES, ContingencyTable, LabelledCounts
from termsift.select.formulas import SCORES, canonical_name, find_score
from termsift.select.ranking import rank_terms

FORWARD = ("auto", "forward")
NAMES = (*FORWARD, "three-way", "reduct", *SCORES)

# What scikit-learn's selectors call their number of columns.
_SIZE_PARAMETERS = ("k", "n_features_to_select", "max_features")
# How many times larger a matrix may grow when weights are written out as repeated rows.
_MAX_GROWTH = 4


def selector_name(name: Any) -> str:
    """A selector's name as the manual spells it.

    >>> selector_name("Three_Way"), selector_name("signed-chi2:max")
    ('three-way', 'signed_chi2:max')
    """
    method, colon, importance = str(name).strip().partition(":")
    method = canonical_name(method, NAMES)
    check_choice("selector", method, NAMES)
    if colon:
        if method not in SCORES:
            raise TermsiftError(f"Only a score takes an importance, as in chi2:max. Write {method} alone.")
        check_choice("importance", importance.lower(), IMPORTANCES)
    return method + colon + importance.lower()


def check_selector(selector: Any) -> Any:
    """A scikit-learn selector as it is, or a name as the manual spells it."""
    if isinstance(selector, type):
        raise TermsiftError(f"The selector is a class. Pass an instance, as in {selector.__name__}().")
    is_estimator = hasattr(selector, "fit") and hasattr(selector, "get_support")
    return selector if is_estimator else selector_name(selector)


def has_own_count(selector: Any) -> bool:
    """Whether the selector decides how many terms to keep when it is not told."""
    return not isinstance(selector, str) or selector_name(selector) == "reduct"


def select_columns(
    selector: Any, counts: Matrix, y: Array, weights: Array, sizes: Sequence[int | None]
) -> Iterator[Array]:
    """The columns that a selector other than the forward one keeps at each size; None leaves it to choose."""
    # A fold may lack a class, or even leave nothing to choose by.
    classes, y = np.unique(y, return_inverse=True)
    labelled = LabelledCounts(counts.tocsr(), y, classes, weights)
    if len(classes) < 2 or not counts.shape[1]:
        return (np.arange(counts.shape[1])[:size] for size in sizes)
    if not isinstance(selector, str):
        return (_fit_estimator(selector, labelled, size) for size in sizes)

    name = selector_name(selector)
    if name == "reduct":
        from termsift.select.reduct import Reduct

        return map(Reduct.find(labelled).select, sizes)
    known = [size or counts.shape[1] for size in sizes]
    if name == "three-way":
        return _three_way(labelled, known)
    score = find_score(name)
    ranked = rank_terms(
        score.contingency_table(*labelled.table_arguments),
        score,
        labelled.positions(),
        "round-robin",
        max(known),
    )
    return (ranked[:size] for size in known)


def _three_way(labelled: LabelledCounts, sizes: list[int]) -> Iterator[Array]:
    """The columns that three-way selection keeps at each size."""
    from termsift.select.three_way import ListLengths, ThreeWayRegions, tune_ratios

    contingency = ContingencyTable.count(*labelled.table_arguments)
    is_binary = len(labelled.classes) == 2
    ratios = tune_ratios(labelled, ListLengths(), sizes, seed=0) if is_binary else []
    for step, regions in enumerate(ThreeWayRegions.at_sizes(contingency, ListLengths(), sizes)):
        yield regions.select([1 - ratios[step], ratios[step]] if is_binary else None)


def _fit_estimator(selector: Any, labelled: LabelledCounts, size: int | None) -> Array:
    """The columns that a clone of a scikit-learn selector keeps, set to `size` unless that is None."""
    from sklearn.base import clone
    from sklearn.utils.validation import has_fit_parameter

    counts, y, _, weights = labelled
    selector = clone(selector)
    if size is not None:
        parameter = next((name for name in _SIZE_PARAMETERS if name in selector.get_params()), None)
        if parameter is None:
            raise TermsiftError(
                f"{type(selector).__name__} has no number of terms to set. Leave n_terms at 'auto'."
            )
        selector.set_params(**{parameter: min(size, counts.shape[1])})
    if has_fit_parameter(selector, "sample_weight"):
        selector.fit(counts, y, sample_weight=weights)
    else:
        # It must see a repeated text as often as it would in a pipeline.
        unit = max(weights.min(), weights.mean() / _MAX_GROWTH)
        rows = np.repeat(np.arange(len(y)), np.rint(weights / unit).clip(1).astype(int))
        selector.fit(counts[rows], y[rows])
    return np.flatnonzero(selector.get_support())
