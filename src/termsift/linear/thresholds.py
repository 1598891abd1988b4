"""Choose a threshold whose error rate on new rows is under a limit, at 95% confidence.

The rows must be a random sample that the scoring model has not learnt from. Thresholds are tested by an exact
binomial bound, from the highest down, and the first that fails ends the search. This is fixed-sequence
testing, which needs no correction for the number of tests (Angelopoulos and others, "Learn then Test").
"""

from bisect import bisect_left
from typing import NamedTuple

import numpy as np

from termsift.core.arrays import Array
from termsift.linear.statistics import ratio, upper_bound

# A rate that takes more rows than this to show is treated as out of reach.
_MOST_ROWS = 10**9


class Threshold(NamedTuple):
    """Rows whose score reaches `value` are accepted. It lies midway between the scores on either side."""

    value: float
    is_supported: bool  # whether the bound holds; if not, this is the most cautious threshold
    error_rate: float  # among the rows that were given


def choose_threshold(
    scores: Array,
    is_error: Array,
    max_rate: float,
    weights: Array | None = None,
    *,
    among_accepted: bool = False,
    start: float = np.inf,
) -> Threshold:
    """The lowest threshold that keeps the rate of accepted errors at `max_rate` or under.

    If the rows support none, it is the lowest of those with their least error rate.

    Parameters
    ----------
    scores, is_error, weights
        Shape (n_rows,). No threshold changes whether a row with an infinite score is accepted.
    among_accepted
        Divide the errors by the accepted rows, as precision does, and not by all the rows.
    start
        The first threshold to test. It must be chosen without looking at `is_error`.

    Examples
    --------
    >>> confidence = np.arange(200) / 200
    >>> choose_threshold(confidence, confidence < 0.2, max_rate=0.05)
    Threshold(value=0.1775, is_supported=True, error_rate=0.02)
    """
    counts = np.ones(len(scores)) if weights is None else effective_counts(weights)
    is_counted = counts > 0
    scores, is_error, counts = scores[is_counted].astype(float), is_error[is_counted], counts[is_counted]

    thresholds = _candidates(scores)
    first_accepting = np.searchsorted(-thresholds, -scores)

    def accepted(row_counts: Array) -> Array:
        return np.bincount(first_accepting, row_counts, len(thresholds) + 1).cumsum()[:-1]

    errors = accepted(counts * is_error)
    totals = accepted(counts) if among_accepted else np.full(len(thresholds), counts.sum())
    rates = np.where(totals > 0, ratio(errors, totals), 1)

    first = max(int((thresholds >= start).sum()) - 1, 0)
    holds = upper_bound(errors[first:], totals[first:]) <= max_rate
    n_passed = int(np.logical_and.accumulate(holds).sum())
    chosen = first + n_passed - 1 if n_passed else np.flatnonzero(rates == rates.min())[-1]
    return Threshold(float(thresholds[chosen]), n_passed > 0, float(rates[chosen]))


def likeliest_start(scores: Array, error_probabilities: Array, weights: Array) -> float:
    """The `start` for a rate among accepted rows: where the model itself expects the lowest bound.

    The very highest thresholds accept too few rows to pass, and would end the search at once.
    """
    order = np.argsort(-scores, kind="stable")
    counts = effective_counts(weights)[order]
    expected_errors = np.cumsum(counts * error_probabilities[order])
    return float(scores[order][upper_bound(expected_errors, counts.cumsum()).argmin()])


def rows_needed(observed_rate: float, max_rate: float) -> int | None:
    """How many rows with this error rate it takes to support `max_rate`. None if no number of them would.

    >>> rows_needed(0, 0.001), rows_needed(0.02, 0.01)
    (2995, None)
    """
    needed = bisect_left(
        range(_MOST_ROWS), True, key=lambda n: bool(upper_bound(observed_rate * n, n) <= max_rate)
    )
    return needed if needed < _MOST_ROWS else None


def effective_counts(weights: Array) -> Array:
    """The weights, scaled down where their sum claims more than Kish's effective number of rows."""
    weights = weights.astype(float)
    return weights * min(float(ratio(weights.sum(), (weights**2).sum())), 1)


def _candidates(scores: Array) -> Array:
    """A threshold above the finite scores, one between each two, and one below them, highest first."""
    distinct = np.unique(scores[np.isfinite(scores)])[::-1]
    if not len(distinct):
        return np.zeros(1)
    midpoints = (distinct[:-1] + distinct[1:]) / 2
    return np.concatenate([[distinct[0] + 1], midpoints, [distinct[-1] - 1]])
