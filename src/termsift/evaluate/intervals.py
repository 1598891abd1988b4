"""95% intervals for scores, from weighted counts alone, so that they repeat and need no second pass.

Counts are as in `linear.metrics`. Each allowance here is needed by a case in the tests of their coverage.
"""

import numpy as np

from termsift.core.arrays import Array
from termsift.linear.metrics import Confusion
from termsift.linear.statistics import ratio, wilson


def rate_bounds(hits: Array, misses: Array, miss_weight: float = 0) -> Array:
    """Wilson's interval for the share of hits, shape (2, ...).

    `miss_weight` is the usual weight of a miss, where misses come from other texts than hits do.

    >>> rate_bounds(np.array([2, 2]), np.array([0, 0])).round(2).tolist()
    [0.34, 1.0]
    """
    return wilson(*_rate_and_size(hits, misses, miss_weight))


def f1_bounds(right: Array, wrong: Array, miss_weight: float = 0) -> Array:
    """The interval of F1, which rises with the share that is right. `wrong` has both kinds of error."""
    share = rate_bounds(right, wrong, miss_weight)
    return 2 * share / (1 + share)


def mean_f1_bounds(table: Confusion, chosen: Array) -> Array:
    """The interval of the chosen labels' mean F1: the reaches of their own, added in quadrature."""
    right, wrong, f1 = table.right[:, chosen], table.wrong[:, chosen], table.f1[chosen]
    reaches = f1_bounds(right, wrong, table.usual_weight) - f1
    below, above = np.sqrt(_linkage(table, chosen) * (reaches**2).sum(axis=1)) / len(f1)
    # F1 on a few texts is too low on average, and unlike noise that does not cancel over many classes.
    share, size = _rate_and_size(right, wrong, table.usual_weight)
    bias = (2 * share * (1 - share) / (1 + share) ** 3 / np.maximum(size - 1, 1)).mean()
    return np.clip([f1.mean() - below, f1.mean() + above + bias], 0, 1)


def _linkage(table: Confusion, chosen: Array) -> float:
    """The variance of the sum of the chosen F1s, as a multiple of what it would be were they independent.

    An error lowers the F1 of two classes at once, which can double it.
    """
    if table.of_tags:
        return 1.0
    right, wrong = table.right, table.wrong
    sizes = 2 * right[0] + wrong[0]
    apart = ratio(4 * (right[1] * wrong[0] ** 2 + wrong[1] * right[0] ** 2), sizes**4)[chosen].sum()
    cost = ratio(table.f1, sizes) * chosen
    shared = (table.count[1] * cost[table.true] * cost[table.predicted])[table.true != table.predicted].sum()
    return float(1 + 2 * shared / apart) if apart else min(float(chosen.sum()), 2.0)


def _rate_and_size(hits: Array, misses: Array, miss_weight: float) -> tuple[Array, Array]:
    """The share of hits, and the number of evenly weighted texts that would give it the same variance."""
    total = hits + misses
    rate, usual = ratio(hits[0], total[0]), ratio(total[1], total[0])
    # A few misses say little of what a miss weighs, so each side is given two more texts of the usual weight.
    of_hit, of_miss = (
        ratio(side[1] + 2 * weight**2, side[0] + 2 * weight)
        for side, weight in ((hits, usual), (misses, np.maximum(usual, miss_weight)))
    )
    return rate, ratio(total[0], of_hit * (1 - rate) + of_miss * rate)
