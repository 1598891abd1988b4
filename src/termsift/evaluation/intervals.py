"""95% intervals for scores, from the weighted counts of `linear.metrics`, with no resampling."""

import numpy as np

from termsift.core.arrays import Array
from termsift.linear.metrics import Confusion
from termsift.linear.statistics import clopper_pearson, ratio, wilson


def rate_bounds(hits: Array, misses: Array, miss_weight: float = 0) -> Array:
    """The exact interval for the share of hits, shape (2, ...). Weighted rows count by their effective size.

    `miss_weight` is the usual weight of a miss, where misses come from other texts than hits do.

    >>> rate_bounds(np.array([2, 2]), np.array([0, 0])).round(2).tolist()
    [0.16, 1.0]
    """
    return clopper_pearson(*_rate_and_size(hits, misses, miss_weight))


def f1_bounds(right: Array, wrong: Array, miss_weight: float = 0) -> Array:
    """The interval of F1, from that of the Jaccard index. `wrong` counts both kinds of error."""
    return _f1_of_jaccard(rate_bounds(right, wrong, miss_weight))


def mean_f1_bounds(table: Confusion, chosen: Array) -> Array:
    """The interval of the chosen labels' mean F1, with each one's variance recovered from its own (MOVER).

    It combines Wilson's intervals, since the slack of exact ones would add up over the labels.
    """
    f1 = table.f1[chosen]
    jaccard, size = _rate_and_size(table.right[:, chosen], table.wrong[:, chosen], table.usual_weight)
    distances = _f1_of_jaccard(wilson(jaccard, size)) - f1
    variances = _variance_inflation(table, chosen) * (distances**2).sum(axis=1)
    below, above = np.sqrt(variances) / len(f1)
    # F1 on a few texts is too low on average, and unlike noise that does not cancel over many classes.
    biases = 2 * jaccard * (1 - jaccard) / (1 + jaccard) ** 3 / np.maximum(size - 1, 1)
    return np.clip([f1.mean() - below, f1.mean() + above + biases.mean()], 0, 1)


def _f1_of_jaccard(jaccard: Array) -> Array:
    return 2 * jaccard / (1 + jaccard)


def _variance_inflation(table: Confusion, chosen: Array) -> float:
    """The variance of the sum of the chosen F1s, as a multiple of what it would be were they independent.

    An error lowers the F1 of two classes at once, which can double it.
    """
    if table.of_tags:
        return 1.0
    (right, right_squares), (wrong, wrong_squares) = table.right, table.wrong
    denominators = 2 * right + wrong
    variances = ratio(4 * (right_squares * wrong**2 + wrong_squares * right**2), denominators**4)
    if not (total_variance := variances[chosen].sum()):
        return min(float(chosen.sum()), 2.0)
    cost_of_error = ratio(table.f1, denominators) * chosen
    covariances = table.count[1] * cost_of_error[table.true] * cost_of_error[table.predicted]
    return float(1 + 2 * covariances[table.true != table.predicted].sum() / total_variance)


def _rate_and_size(hits: Array, misses: Array, miss_weight: float) -> tuple[Array, Array]:
    """The share of hits, and the number of evenly weighted texts that would give it the same variance."""
    total, total_squares = hits + misses
    rate = ratio(hits[0], total)
    usual_weight = ratio(total_squares, total)
    of_hit = _smoothed_weight(hits, usual_weight)
    of_miss = _smoothed_weight(misses, np.maximum(usual_weight, miss_weight))
    return rate, ratio(total, of_hit * (1 - rate) + of_miss * rate)


def _smoothed_weight(count: Array, usual_weight: Array) -> Array:
    """The usual weight of the counted rows and two more of `usual_weight`, since a few rows say little."""
    weights, squares = count
    return ratio(squares + 2 * usual_weight**2, weights + 2 * usual_weight)
