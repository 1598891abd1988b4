"""Intervals for shares, the paired test, and corrections for many tests. Every function takes arrays."""

from typing import NamedTuple

import numpy as np
from scipy.special import betaincinv, ndtr, ndtri, stdtrit

from termsift.core.arrays import Array

Interval = tuple[float, float]

# The chance that an interval misses, or that a family of tests has any false finding.
ALPHA = 0.05
Z = float(ndtri(1 - ALPHA / 2))


def ratio(part: Array, whole: Array) -> Array:
    """`part / whole`, and 0 where the whole is 0."""
    return np.divide(part, whole, out=np.zeros(np.broadcast(part, whole).shape), where=whole != 0)


def as_interval(bounds: Array) -> Interval:
    return float(bounds[0]), float(bounds[1])


def effective_size(weights: Array, squares: Array) -> Array:
    """How many evenly weighted rows tell as much as rows with these sums of weights and squares (Kish)."""
    return ratio(weights**2, squares)


def wilson(share: Array | float, n: Array | float) -> Array:
    """The ends of Wilson's 95% interval for a share of `n` rows, shape (2, ...). With no rows it is 0 to 1.

    >>> wilson(0.0, 10).round(3).tolist(), wilson(0.5, 0).tolist()
    ([0.0, 0.278], [0.0, 1.0])
    """
    half_width = Z * np.sqrt(n * share * (1 - share) + Z**2 / 4)
    low, high = (n * share + Z**2 / 2 + np.array([-half_width, half_width])) / (n + Z**2)
    return np.array([np.where(share * n > 0, low, 0), np.where((1 - share) * n > 0, high, 1)])


def upper_bound(count: Array | float, n: Array | float, alpha: float = ALPHA) -> Array:
    """The exact one-sided upper bound of a rate, from `count` events in `n` rows (Clopper and Pearson).

    The true rate is above it with a probability of at most `alpha`. The counts may be fractional.

    >>> upper_bound(0, 100).round(3).item(), upper_bound(0, 0).item()
    (0.03, 1.0)
    """
    others = np.subtract(n, count)
    has_others = others > 0
    return np.where(has_others, betaincinv(np.add(count, 1), np.where(has_others, others, 1), 1 - alpha), 1)


def clopper_pearson(share: Array | float, n: Array | float) -> Array:
    """The ends of the exact 95% interval for a share of `n` rows, shape (2, ...). With no rows it is 0 to 1.

    >>> clopper_pearson(0.0, 10).round(3).tolist()
    [0.0, 0.308]
    """
    low = 1 - upper_bound((1 - share) * n, n, ALPHA / 2)
    high = upper_bound(share * n, n, ALPHA / 2)
    return np.array([low, high])


class PairedGap(NamedTuple):
    """How much higher a second set of answers scores than a first, on the same rows.

    The test is the paired permutation test, by its normal approximation: were the two equally good, each row
    would be as likely to favour either. For accuracy that is McNemar's test. The members have one shape.
    """

    size: Array  # the sum of the rows' effects on the score
    error: Array  # the root of the sum of their squares
    largest: Array  # the largest effect of one row
    step: Array  # the effect of a usual row, if it were to go from right to wrong

    @property
    def p_value(self) -> Array:
        """The one-sided chance of so large a gap in its direction, with a continuity correction. 1 for none.

        >>> PairedGap(size=60 - 40, error=np.sqrt(60 + 40), largest=1, step=1).p_value.round(3).item()
        0.029
        """
        return np.where(self.size == 0, 1, ndtr(-ratio(abs(self.size) - self.largest, self.error)))

    @property
    def bounds(self) -> Array:
        """The ends of the gap's 95% score interval, shape (2, ...).

        As in Wilson's, each end has the variance that it would bring, so a few rows that agree prove little.

        >>> PairedGap(size=0, error=0, largest=0, step=1 / 100).bounds.round(3).tolist()
        [-0.038, 0.038]
        """
        unseen = Z * self.step / 2
        half_width = Z * (unseen + np.hypot(unseen, self.error))
        return self.size + np.array([-half_width, half_width])


def holm(p_values: Array) -> Array:
    """The p-values of a family of tests, corrected for their number by Holm's method.

    >>> holm(np.array([0.04, 0.01, 0.03])).round(2).tolist()
    [0.06, 0.03, 0.06]
    """
    order = np.argsort(p_values)
    corrected = np.empty(len(p_values))
    corrected[order] = np.maximum.accumulate(p_values[order] * np.arange(len(p_values), 0, -1))
    return np.minimum(corrected, 1)


def could_be_best(scores: Array) -> Array:
    """Whether each candidate could be the best, from their scores on the same folds, (n_candidates, n_folds).

    This is Hsu's multiple comparisons with the best, with folds as blocks and Bonferroni's bound. It allows
    for the winner having been picked from these very scores: the truly best is kept 95 times in 100.
    """
    n_candidates, n_folds = scores.shape
    if not (freedom := (n_candidates - 1) * (n_folds - 1)):
        return np.ones(n_candidates, bool)
    means = scores.mean(axis=1)
    residuals = scores - means[:, None] - scores.mean(axis=0) + scores.mean()
    error = np.sqrt(2 * (residuals**2).sum() / freedom / n_folds)
    critical_value = stdtrit(freedom, 1 - ALPHA / (n_candidates - 1))
    return means.max() - means <= critical_value * error
