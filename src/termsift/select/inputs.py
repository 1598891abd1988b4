"""Check a matrix of counts and its labels, as every score and selector receives them."""

from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_X_y

from termsift.core.arrays import Array, Matrix
from termsift.core.errors import TermsiftError


class Labelled(NamedTuple):
    counts: Matrix  # CSR, documents by terms, with no stored zero and no row of zero weight
    y: Array  # positions in `classes`
    classes: Array
    weights: Array


def check_labelled(X: Any, y: Any, sample_weight: Any = None) -> Labelled:
    X, y = check_X_y(X, y, accept_sparse="csr")
    check_classification_targets(y)
    counts = sparse.csr_matrix(X)
    smallest = counts.data.min(initial=1)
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
    return Labelled(counts, y, classes, weights)


def check_k(k: Any, name: str = "k") -> int:
    if not isinstance(k, Integral) or isinstance(k, bool) or int(k) < 1:
        raise TermsiftError(f"{name} is a number of terms, 1 or more; got {k!r}.")
    return int(k)
