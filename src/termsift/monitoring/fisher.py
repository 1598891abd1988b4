"""Fisher's test of two rates, for millions of tables at once."""

from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from termsift.core.arrays import Array


class Sample(NamedTuple):
    """`hits` of `texts`. Both arrays have one shape, and counts may be fractional."""

    hits: Array
    texts: Array

    def take(self, index: tuple[Array, ...]) -> "Sample":
        return Sample(self.hits[index], self.texts[index])


def log_p_higher(first: Sample, second: Sample) -> Array:
    """The log of Fisher's one-sided mid-p (Lancaster, 1961), that the first rate is the higher.

    The tail's terms shrink ever faster, so a geometric series bounds it, and closely where it is small.
    """
    a, n, b, m = (np.asarray(part, float) for part in (*first, *second))
    log_observed = _log_choose(n, a) + _log_choose(m, b) - _log_choose(n + m, a + b)
    term_ratio = b * (n - a) / ((a + 1) * (m - b + 1))
    series_sum = 1 / (1 - term_ratio.clip(max=1 - 1e-12))
    log_p = np.minimum(log_observed + np.log(series_sum - 0.5), 0)
    return np.where(term_ratio < 1, log_p, 0)


def odds_ratio(first: Sample, second: Sample) -> Array:
    """The ratio of the first's odds to the second's, with Haldane's correction."""
    first_odds = (first.hits + 0.5) / (first.texts - first.hits + 0.5)
    second_odds = (second.hits + 0.5) / (second.texts - second.hits + 0.5)
    return first_odds / second_odds


def _log_choose(n: Array, k: Array) -> Array:
    return gammaln(n + 1) - gammaln(k + 1) - gammaln(n - k + 1)
