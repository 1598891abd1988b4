"""Check a matrix of counts and its labels, as every score and selector receives them."""

from itertools import pairwise
from numbers import Integral, Real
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

    @property
    def problem(self) -> tuple[Matrix, Array, int, Array]:
        """The arguments of a tally."""
        return self.counts, self.y, len(self.classes), self.weights

    def positions(self, label: Any = None) -> list[int]:
        """The position of the class that the user names, or with None those of all classes."""
        known = self.classes.tolist()
        if label is None:
            return list(range(len(known)))
        if label not in known:
            raise TermsiftError(f"Unknown class {label!r}. Choose from: {', '.join(map(repr, known))}.")
        return [known.index(label)]

    def distinct(self) -> "Labelled":
        """Merge repeats into weights and sort, so that what follows does not depend on row order."""
        counts = self.counts.astype(float)
        columns = counts.indices.astype(np.int64)
        contents = [
            (k, columns[start:stop].tobytes(), counts.data[start:stop].tobytes())
            for k, (start, stop) in zip(self.y.tolist(), pairwise(counts.indptr.tolist()), strict=True)
        ]
        rank = {content: at for at, content in enumerate(sorted(set(contents)))}
        _, firsts, rows = np.unique(
            [rank[content] for content in contents], return_index=True, return_inverse=True
        )
        return Labelled(counts[firsts], self.y[firsts], self.classes, np.bincount(rows, self.weights))


def check_labelled(X: Any, y: Any, sample_weight: Any = None) -> Labelled:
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
    return Labelled(counts, y, classes, weights)


def _refuse_missing(y: Any) -> None:
    labels = np.asarray(y)
    if labels.ndim and labels.dtype.kind in "OU":
        distinct = set(labels.ravel().tolist())
        if None in distinct or any(isinstance(label, str) and not label.strip() for label in distinct):
            raise TermsiftError("Some labels are missing or blank. Leave those rows out of X and y.")


def check_k(k: Any, name: str = "k", least: int = 1) -> int:
    if not isinstance(k, Integral) or isinstance(k, bool) or int(k) < least:
        raise TermsiftError(f"{name} must be a whole number, {least} or more; got {k!r}.")
    return int(k)


def check_share(share: Any, name: str) -> float:
    if not isinstance(share, Real) or isinstance(share, bool) or not 0 <= float(share) <= 1:
        raise TermsiftError(f"{name} must be a number from 0 to 1; got {share!r}.")
    return float(share)
