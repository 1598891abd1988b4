"""A linear SVM that is repeatable and starts warm, so that refitting with more columns is cheap."""

from typing import NamedTuple

import numpy as np

from termsift.core.arrays import Array, Matrix
from termsift.linear import kernels

# Chosen by cross-validation, for rows whose mean squared norm over all candidate terms is 1.
_COST = 0.4
# Fewer rows share the cost of this many, or the penalty would leave a handful of examples unlearnt.
_FEW_ROWS = 50
# A class's weight is its rarity to this power, since full balance lets a class of two take over the fit.
_BALANCE = 0.6
# A tag's texts weigh its odds against to this power.
_TAG_BALANCE = 0.3
_TAG_COST = 2.0
# The bias learns slowly, so that a class is not rewarded for the mere absence of evidence.
_BIAS_RATE = 0.03
_TOLERANCE = 0.1
_RIDGE = 3.0
_LEAST_WEIGHT = 1e-9  # Less would be 0 in the kernel's float32.


class LinearWeights(NamedTuple):
    """Class scores are `rows @ coef + bias`."""

    coef: Matrix  # (n_columns, n_classes): dense, or CSR where only some weights are kept
    bias: Array


class _Costs(NamedTuple):
    """The cost of an error on a row is `own` times `class_factors` for its classes, and else `other`."""

    own: Array  # (n_rows,)
    other: Array  # (n_rows,)
    class_factors: Array  # (n_scores,)


class _Members(NamedTuple):
    """Each row's classes, laid out as in a CSR matrix. A tag k that is unknown for it is listed as ~k."""

    starts: Array
    classes: Array


class Svm:
    """Squared hinge loss, one class against the rest, for fixed rows and a changing set of columns."""

    def __init__(self, y: Array, n_classes: int, weights: Array, unknown: Array | None = None) -> None:
        """`y` has each row's class or, for tags, shape (n_rows, n_classes): whether the row has each.

        `unknown` has that shape too, and marks the tags that a row says nothing about.
        """
        weights = np.maximum(weights / weights.mean(), _LEAST_WEIGHT)
        members, costs = _of_tags(y, weights, unknown) if y.ndim == 2 else _of_classes(y, n_classes, weights)
        self._start(members, costs, _TOLERANCE)

    def _start(self, members: _Members, costs: _Costs, tolerance: float) -> None:
        self._tolerance = tolerance
        self._members = members.starts.astype(np.int64), members.classes.astype(np.int32)
        self._costs = _Costs._make(part.astype(np.float32) for part in costs)
        self._duals = np.zeros((len(costs.own), len(costs.class_factors)), np.float32)

    def fit(self, rows: Matrix) -> LinearWeights:
        """The weights for the columns of `rows`, starting from the last fit's solution."""
        rows = rows.tocsr()
        coef = np.zeros((rows.shape[1], self._duals.shape[1]), np.float32)
        bias = np.zeros(self._duals.shape[1], np.float32)
        kernels.solve_svm(
            *kernel_parts(rows),
            *self._members,
            *self._costs,
            _BIAS_RATE,
            self._tolerance,
            self._duals,
            coef,
            bias,
        )
        if len(bias) == 1:
            return LinearWeights(np.hstack([coef, -coef]) / 2, np.hstack([bias, -bias]) / 2)
        return LinearWeights(coef, bias)

    def gains(self, matrix: Matrix, columns: Array) -> Array:
        """How much adding each of these columns alone would lower the loss of the last fit."""
        return kernels.column_gains(*kernel_parts(matrix.tocsc()), columns, *self._costs, self._duals, _RIDGE)


class SoftSvm(Svm):
    """The SVM of two classes with soft labels: a row counts `y` for the second and 1 − `y` for the first.

    The solver sees such a row twice, once in each class. The classes are not balanced.
    """

    def __init__(self, y: Array, weights: Array) -> None:
        shares = np.column_stack([1 - y, y])
        self._sources, classes = shares.nonzero()  # the row and the class of each of the solver's rows
        costs = _row_costs(np.maximum(weights / weights.mean(), _LEAST_WEIGHT))[self._sources]
        costs *= np.maximum(shares[self._sources, classes], _LEAST_WEIGHT)
        # Labels that lie close together need a finer solution. Those of two even classes have a spread of 1.
        spread = 2 * np.sqrt(np.cov(y, aweights=weights, bias=True))
        self._start(_first_against_second(classes), _Costs(costs, costs, np.ones(1)), _TOLERANCE * spread)

    def fit(self, rows: Matrix) -> LinearWeights:
        return super().fit(rows.tocsr()[self._sources])

    def gains(self, matrix: Matrix, columns: Array) -> Array:
        # The two copies of a row have the same values, so their gradients and their curvatures add up.
        duals = self._duals[:, 0]
        summed_duals = np.bincount(self._sources, duals).astype(np.float32)[:, None]
        costs = np.bincount(self._sources, self._costs.own * (duals != 0)).astype(np.float32)
        parts = kernel_parts(matrix.tocsc())
        return kernels.column_gains(
            *parts, columns, costs, costs, self._costs.class_factors, summed_duals, _RIDGE
        )


def _first_against_second(y: Array) -> _Members:
    """The members of the one score that two classes need."""
    is_first = y == 0
    return _Members(np.append(0, is_first.cumsum()), y[is_first])


def _row_costs(weights: Array) -> Array:
    return _COST * max(1, _FEW_ROWS / len(weights)) * weights


def _of_classes(y: Array, n_classes: int, weights: Array) -> tuple[_Members, _Costs]:
    other = _row_costs(weights) * np.sqrt(np.log2(n_classes))
    rarity = np.bincount(y, weights, n_classes)[y] ** -_BALANCE
    own = other * rarity / np.average(rarity, weights=weights)
    if n_classes == 2:
        return _first_against_second(y), _Costs(own, own, np.ones(1))
    return _Members(np.arange(len(y) + 1), y), _Costs(own, other, np.ones(n_classes))


def _of_tags(has_tag: Array, weights: Array, unknown: Array | None) -> tuple[_Members, _Costs]:
    n_with = weights @ has_tag + 1
    n_known = len(has_tag) - (0 if unknown is None else weights @ unknown)
    odds_against = np.maximum((n_known - n_with) / n_with, 1)
    is_listed = has_tag if unknown is None else has_tag | unknown
    _, tags = is_listed.nonzero()
    members = _Members(
        np.append(0, is_listed.sum(axis=1).cumsum()), np.where(has_tag[is_listed], tags, ~tags)
    )
    costs = _TAG_COST * _row_costs(weights)
    return members, _Costs(costs, costs, odds_against**_TAG_BALANCE)


def kernel_parts(matrix: Matrix) -> tuple[Array, Array, Array]:
    """The arrays in the one set of types that the kernels are compiled for."""
    return (
        matrix.indptr.astype(np.int64),
        np.asarray(matrix.indices, np.int32),
        np.asarray(matrix.data, np.float32),
    )
