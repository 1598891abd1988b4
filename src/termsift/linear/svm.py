"""A linear SVM that is repeatable and starts warm, so that refitting with more columns is cheap."""

from typing import NamedTuple

import numpy as np

from termsift.core.arrays import Array, Matrix
from termsift.linear import kernels

# Chosen by cross-validation, for rows whose mean squared norm over all candidate terms is 1.
_COST = 0.4
# Fewer rows share the cost of this many, or the penalty would leave a handful of examples unlearnt.
_FEW_ROWS = 50
# A class's weight is its rarity to this power, since among many texts full balance lets a class of two take
# over the fit. With fewer rows than the second number, the power is nearer to 1.
_BALANCE, _BALANCED_ROWS = 0.6, 500
# A tag's texts weigh its odds against to this power.
_TAG_BALANCE = 0.3
_TAG_COST = 2.0
# The bias learns slowly, so that a class is not rewarded for the mere absence of evidence.
_BIAS_RATE = 0.03
_TOLERANCE = 0.1
_RIDGE = 3.0


class LinearWeights(NamedTuple):
    """Class scores are `rows @ coef + bias`."""

    coef: Matrix  # (n_columns, n_classes): dense, or CSR where only some weights are kept
    bias: Array


class Svm:
    """Squared hinge loss, one class against the rest, for fixed rows and a changing set of columns."""

    def __init__(self, y: Array, n_classes: int, weights: Array, unknown: Array | None = None) -> None:
        """`y` has each row's class or, for tags, shape (n_rows, n_classes): whether the row has each.

        `unknown` has that shape too, and marks the tags that a row says nothing about.
        """
        weights = np.maximum(weights / weights.mean(), 1e-9)  # Less would be 0 in the kernel's float32.
        cost = _COST * max(1, _FEW_ROWS / len(y)) * weights
        if y.ndim == 2:
            own = other = _TAG_COST * cost
            members, sizes = y, weights @ y + 1
            judged = len(y) - (0 if unknown is None else weights @ unknown)
            boosts = np.maximum((judged - sizes) / sizes, 1) ** _TAG_BALANCE
            listed = members if unknown is None else members | unknown
            starts, classes = np.concatenate([[0], listed.sum(axis=1).cumsum()]), listed.nonzero()[1]
            classes = np.where(members[listed], classes, ~classes)
        else:
            power = _BALANCE + (1 - _BALANCE) * _BALANCED_ROWS / (_BALANCED_ROWS + len(y))
            rarity = np.bincount(y, weights, n_classes)[y] ** -power
            other = cost * np.sqrt(np.log2(n_classes))
            own, boosts = other * rarity / np.average(rarity, weights=weights), np.ones(n_classes)
            starts, classes = np.arange(len(y) + 1), y
            if n_classes == 2:  # They need only one score, for the first against the second.
                other, boosts = own, boosts[:1]
                starts, classes = np.concatenate([[0], np.cumsum(y == 0)]), y[y == 0]
        self._members = starts.astype(np.int64), classes.astype(np.int32)
        self._costs = own.astype(np.float32), other.astype(np.float32), boosts.astype(np.float32)
        self._duals = np.zeros((len(y), len(boosts)), np.float32)

    def fit(self, rows: Matrix) -> LinearWeights:
        """The weights for the columns of `rows`, starting from the last fit's solution."""
        rows = rows.tocsr()
        coef = np.zeros((rows.shape[1], self._duals.shape[1]), np.float32)
        bias = np.zeros(self._duals.shape[1], np.float32)
        kernels.solve_svm(
            *kernel_parts(rows), *self._members, *self._costs, _BIAS_RATE, _TOLERANCE, self._duals, coef, bias
        )
        if len(bias) == 1:
            return LinearWeights(np.hstack([coef, -coef]) / 2, np.hstack([bias, -bias]) / 2)
        return LinearWeights(coef, bias)

    def gains(self, matrix: Matrix, columns: Array) -> Array:
        """How much adding each of these columns alone would lower the loss of the last fit."""
        return kernels.column_gains(*kernel_parts(matrix.tocsc()), columns, *self._costs, self._duals, _RIDGE)


def kernel_parts(matrix: Matrix) -> tuple[Array, Array, Array]:
    """The arrays in the one set of types that the kernels are compiled for."""
    return (
        matrix.indptr.astype(np.int64),
        np.asarray(matrix.indices, np.int32),
        np.asarray(matrix.data, np.float32),
    )
