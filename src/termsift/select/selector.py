"""What every scikit-learn selector shares: its base class, and the checks on its counts and labels."""

import math
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_is_fitted, check_X_y, validate_data

from termsift.core.arrays import Array
from termsift.core.errors import TermsiftError
from termsift.core.limits import MAX_SAMPLE_WEIGHT
from termsift.select.contingency import LabelledCounts


class CountSelector(SelectorMixin, BaseEstimator):  # type: ignore[misc]
    """A selector for counts, whose `fit` sets `selected_`: the kept columns, best first."""

    selected_: Array

    def _check(self, X: Any, y: Any, sample_weight: Any) -> LabelledCounts:
        validate_data(self, X, y, skip_check_array=True)
        labelled = check_labelled(X, y, sample_weight)
        return labelled._replace(weights=_as_rows(labelled.weights))

    def _get_support_mask(self) -> Array:
        check_is_fitted(self, "selected_")
        return np.isin(np.arange(self.n_features_in_), self.selected_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.positive_only = tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def check_labelled(X: Any, y: Any, sample_weight: Any = None) -> LabelledCounts:
    """A user's counts, labels and weights, checked, and without the rows whose weight is 0."""
    _refuse_missing(y)
    X, y = check_X_y(X, y, accept_sparse="csr", ensure_all_finite=False)
    check_classification_targets(y)
    # A matrix remembers whether it is canonical, and a new one would have to look.
    counts = X if isinstance(X, sparse.csr_matrix) else sparse.csr_matrix(X)
    smallest = counts.data.min(initial=1)
    if counts.dtype.kind == "f" and not np.isfinite([smallest, counts.data.max(initial=1)]).all():
        raise TermsiftError("X contains NaN or infinity. It must hold finite counts or weights of 0 or more.")
    if smallest < 0:
        raise TermsiftError("Negative values in data: X must hold counts or weights of 0 or more.")
    if smallest == 0 or not counts.has_canonical_format:
        counts = counts.copy()
        counts.sum_duplicates()
        counts.eliminate_zeros()

    weights = np.ones(len(y))
    if sample_weight is not None:
        weights = check_array(sample_weight, ensure_2d=False, dtype=float, input_name="sample_weight")
        if weights.shape != y.shape or (weights < 0).any():
            raise TermsiftError(f"sample_weight must be {len(y):,} numbers, one for each row, none negative.")
        if not weights.any():
            raise TermsiftError("Every sample weight is zero. At least one must be above zero.")
        counts, y, weights = counts[weights > 0], y[weights > 0], weights[weights > 0]
    classes, y = np.unique(y, return_inverse=True)
    if len(classes) < 2:
        raise TermsiftError("There is only one class in y. Scoring terms needs at least two.")
    return LabelledCounts(counts, y, classes, weights)


def _as_rows(weights: Array) -> Array:
    """The weights as numbers of rows. Whole weights stay, and others are scaled to a mean of 1."""
    if weights.max() <= MAX_SAMPLE_WEIGHT and (weights % 1 == 0).all():
        return weights
    # Dividing by the largest first makes even weights exactly 1, and an exact sum ignores the order of rows.
    shares = weights / weights.max()
    return shares * (len(shares) / math.fsum(shares.tolist()))


def _refuse_missing(y: Any) -> None:
    labels = np.asarray(y)
    if labels.ndim and labels.dtype.kind in "OU":
        distinct = set(labels.ravel().tolist())
        if None in distinct or any(isinstance(label, str) and not label.strip() for label in distinct):
            raise TermsiftError("Some labels are missing or blank. Leave those rows out of X and y.")
