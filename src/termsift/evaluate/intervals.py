"""95% intervals for scores, from weighted counts alone, so that they repeat and need no second pass.

A count here is an array of shape (2, ...): the sum of some texts' weights, and the sum of their squares. The
squares say how many evenly weighted texts would tell as much, so the weights' scale plays no part.
"""

import numpy as np

from termsift.core.arrays import Array
from termsift.linear.metrics import ratio

Interval = tuple[float, float]

Z = 1.96


def count_by(groups: Array, count: Array, n_groups: int) -> Array:
    """Add up a count of shape (2, n) by group, into shape (2, n_groups)."""
    return np.array([np.bincount(groups, part, n_groups) for part in count], float)


def effective_size(count: Array) -> Array:
    """How many evenly weighted texts would tell as much (Kish)."""
    return ratio(count[0] ** 2, count[1])


def rate_bounds(hits: Array, misses: Array, miss_weight: float = 0) -> Array:
    """Wilson's interval for the share of hits, shape (2, ...). With no texts it is 0 to 1.

    `miss_weight` is the usual weight of a miss, where misses come from other texts than hits do.

    >>> rate_bounds(np.array([2, 2]), np.array([0, 0])).round(2).tolist()
    [0.34, 1.0]
    """
    rate, size = _rate_and_size(hits, misses, miss_weight)
    reach = Z * np.sqrt(size * rate * (1 - rate) + Z**2 / 4)
    low, high = (size * rate + Z**2 / 2 + np.array([-reach, reach])) / (size + Z**2)
    return np.array([np.where(hits[0] > 0, low, 0), np.where(misses[0] > 0, high, 1)])


def f1_bounds(right: Array, wrong: Array, miss_weight: float = 0) -> Array:
    """`wrong` is false positives and false negatives together. F1 rises with the share that is right."""
    share = rate_bounds(right, wrong, miss_weight)
    return 2 * share / (1 + share)


def f1_variances(right: Array, wrong: Array) -> Array:
    """Each F1's variance, to first order."""
    whole = 2 * right[0] + wrong[0]
    return ratio(4 * (right[1] * wrong[0] ** 2 + wrong[1] * right[0] ** 2), whole**4)


def mean_f1_bounds(right: Array, wrong: Array, miss_weight: float, linkage: float) -> Array:
    """For the mean F1 of some classes: the reaches of their own intervals, added in quadrature.

    `linkage` is the variance of the sum of the F1s, as a multiple of what it would be were they independent.
    """
    share, size = _rate_and_size(right, wrong, miss_weight)
    f1 = 2 * share / (1 + share)
    reaches = f1_bounds(right, wrong, miss_weight) - f1
    below, above = np.sqrt(linkage * (reaches**2).sum(axis=1)) / len(f1)
    # F1 on a few texts is too low on average, and unlike noise that does not cancel over many classes.
    bias = (2 * share * (1 - share) / (1 + share) ** 3 / np.maximum(size - 1, 1)).mean()
    return np.clip([f1.mean() - below, f1.mean() + above + bias], 0, 1)


def as_interval(bounds: Array) -> Interval:
    return float(bounds[0]), float(bounds[1])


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
