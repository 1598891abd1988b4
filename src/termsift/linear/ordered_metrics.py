"""Spearman's correlation and the mean absolute error, for weighted rows, with their standard errors.

An error comes from each row's effect on the figure (the influence function), so nothing is resampled. That
holds with any ties, and the difference of two models' effects gives a paired test.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from termsift.core.arrays import Array
from termsift.linear.statistics import ALPHA, Interval, effective_size

# Fisher's transformation of a correlation takes this many degrees of freedom.
_LOST_FREEDOM = 3


class Statistic(NamedTuple):
    """A figure of some rows, and what each row adds to its deviation from the population's."""

    value: float
    effects: Array


def spearman(y: Array, predicted: Array, weights: Array) -> Statistic:
    """The correlation of the ranks, where ties share their mean rank. It is 0 if either side is constant.

    >>> round(spearman(np.array([1, 2, 2, 5]), np.array([0.1, 0.4, 0.3, 0.9]), np.ones(4)).value, 4)
    0.9487
    """
    shares = weights / weights.sum()
    if not (np.ptp(y[shares > 0]) and np.ptp(predicted[shares > 0])):
        return Statistic(0.0, np.zeros(len(y)))
    ranks = np.array([_sum_below(values, shares) - 0.5 for values in (y, predicted)])
    deviations = np.sqrt(ranks**2 @ shares)
    first, second = ranks / deviations[:, None]
    correlation = float(np.clip(shares @ (first * second), -1, 1))

    influence = first * second - correlation * (first**2 + second**2) / 2
    # A row also raises the rank of every row above it.
    influence += _sum_below(-y, shares * (second - correlation * first)) / deviations[0]
    influence += _sum_below(-predicted, shares * (first - correlation * second)) / deviations[1]
    return Statistic(correlation, shares * (influence - shares @ influence))


def mean_absolute_error(y: Array, predicted: Array, weights: Array) -> Statistic:
    """The mean distance between the labels and the predictions."""
    shares, errors = weights / weights.sum(), abs(y - predicted)
    mean = float(shares @ errors)
    return Statistic(mean, shares * (errors - mean))


class Clusters:
    """Rows in groups, such as the copies of a text, of which each group is one independent draw.

    `variance_factor` widens the intervals, for errors that are correlated between groups too.
    """

    def __init__(self, groups: Array, weights: Array, variance_factor: float = 1.0) -> None:
        self._groups = np.unique(groups, return_inverse=True)[1]
        totals = np.bincount(self._groups, weights / weights.sum())
        self.count = len(totals)
        self.size = float(effective_size(totals.sum(), (totals**2).sum()))
        self.freedom = max(self.size - _LOST_FREEDOM, 1)
        self._variance_factor = variance_factor
        # An interval reaches this many standard errors to either side.
        self.critical_value = float(stdtrit(self.freedom, 1 - ALPHA / 2))

    def standard_error(self, effects: Array) -> float:
        variance = (np.bincount(self._groups, effects) ** 2).sum() * self.size / self.freedom
        return float(np.sqrt(self._variance_factor * variance))

    def correlation_interval(self, correlation: Statistic) -> Interval:
        """The 95% interval, by Fisher's transformation."""
        # A few rows can be in perfect order by chance, and then show no variance of their own.
        limit = 1 - 1 / (self.size + 1)
        centre = float(np.clip(correlation.value, -limit, limit))
        normal_error = np.sqrt(self._variance_factor / self.freedom)
        error = max(self.standard_error(correlation.effects) / (1 - centre**2), normal_error)
        low, high = np.tanh(np.arctanh(centre) + self.critical_value * error * np.array([-1, 1]))
        return min(float(low), correlation.value), max(float(high), correlation.value)

    def error_interval(self, error: Statistic) -> Interval:
        """The 95% interval of a mean of errors. Those are skewed, so it is symmetric in their logarithm."""
        relative_error = self.standard_error(error.effects) / error.value if error.value else 0
        factor = float(np.exp(self.critical_value * relative_error))
        return error.value / factor, error.value * factor


def _sum_below(values: Array, amounts: Array) -> Array:
    """For each row, the sum of the amounts of the rows with lower values, and half those of equal ones."""
    _, positions = np.unique(values, return_inverse=True)
    sums = np.bincount(positions, amounts)
    return (sums.cumsum() - sums / 2)[positions]
