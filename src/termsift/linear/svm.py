"""A linear SVM that is repeatable and starts warm, so that refitting with more columns is cheap."""

from typing import NamedTuple

import numpy as np

from termsift.core.arrays import Array, Matrix
from termsift.linear import kernels

# Chosen by cross-validation, for rows whose mean squared norm over all candidate terms is 1.
_COST = 0.4
# Fewer rows share the cost of this many, or the penalty would leave a handful of examples unlearnt.
_FEW_ROWS = 50
# A class's weight is its rarity to this power. Full balance lets a class of two texts take over the fit.
_BALANCE = 0.6
# The bias learns slowly, so that a class is not rewarded for the mere absence of evidence.
_BIAS_RATE = 0.03
_TOLERANCE = 0.1
_RIDGE = 3.0


class LinearWeights(NamedTuple):
    """Class scores are `rows @ coef + bias`."""

    coef: Array  # columns by classes
    bias: Array


class Svm:
    """Squared hinge loss, one class against the rest, for fixed rows and a changing set of columns."""

    def __init__(self, y: Array, n_classes: int, weights: Array) -> None:
        weights = np.maximum(weights / weights.mean(), 1e-9)  # Less would be 0 in the kernel's float32.
        rarity = np.bincount(y, weights, n_classes)[y] ** -_BALANCE
        cost = _COST * np.sqrt(np.log2(n_classes)) * max(1, _FEW_ROWS / len(y)) * weights
        own = (cost * rarity / np.average(rarity, weights=weights)).astype(np.float32)
        # Two classes need only one score, for the first against the second.
        self._problem = y.astype(np.int32), own, own if n_classes == 2 else cost.astype(np.float32)
        self._duals = np.zeros((len(y), 1 if n_classes == 2 else n_classes), np.float32)

    def fit(self, rows: Matrix) -> LinearWeights:
        rows = rows.tocsr()
        coef = np.zeros((rows.shape[1], self._duals.shape[1]), np.float32)
        bias = np.zeros(self._duals.shape[1], np.float32)
        kernels.solve_svm(*_parts(rows), *self._problem, _BIAS_RATE, _TOLERANCE, self._duals, coef, bias)
        if len(bias) == 1:
            return LinearWeights(np.hstack([coef, -coef]) / 2, np.hstack([bias, -bias]) / 2)
        return LinearWeights(coef, bias)

    def gains(self, matrix: Matrix, columns: Array) -> Array:
        """How much adding each of these columns alone would lower the loss of the last fit."""
        return kernels.column_gains(*_parts(matrix.tocsc()), columns, *self._problem, self._duals, _RIDGE)


def _parts(matrix: Matrix) -> tuple[Array, Array, Array]:
    """The arrays in the one set of types that the kernels are compiled for."""
    return (
        matrix.indptr.astype(np.int64),
        np.asarray(matrix.indices, np.int32),
        np.asarray(matrix.data, np.float32),
    )
