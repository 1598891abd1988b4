"""Reweight labelled rows that are no fair sample, as a survey's are."""

import numpy as np

from termsift.core.arrays import Array
from termsift.linear.statistics import ratio

_RAKINGS = 5
# The logs of how much more a row of merit 1 may weigh than one of merit 0.
_TILTS = np.linspace(-8, 8, 65)
# How far the mean merit of chosen rows may lie from that of random ones, as a standard deviation.
_USUAL_GAP = 0.3


def at_mix(truth: Array, weights: Array, shares: Array, seen: Array, known: Array | None = None) -> Array:
    """The rows' weights, moved so that each label has its share of the rows in the mask `seen`.

    `truth` has classes or tags. Tags overlap, so they are raked (Deming and Stephan 1940), each over the rows
    for which it is `known`.

    >>> at_mix(np.array([0, 0, 1, 1]), np.ones(4), np.array([0.9, 0.1]), np.ones(4, bool)).tolist()
    [1.8, 1.8, 0.2, 0.2]
    """
    if truth.ndim == 1:
        sizes = np.bincount(truth, weights * seen, len(shares))
        return (
            weights * np.divide(shares * sizes.sum(), sizes, out=np.ones(len(sizes)), where=sizes > 0)[truth]
        )
    weights = weights.astype(float)
    for k in np.tile(np.arange(len(shares)), _RAKINGS):
        rows = slice(None) if known is None else known[:, k]
        weights[rows] = at_mix(
            truth[rows, k].astype(int), weights[rows], np.array([1 - shares[k], shares[k]]), seen[rows]
        )
    return weights


def as_hard_as_random(y: Array, weights: Array, merits: Array, is_random: Array) -> Array:
    """The rows' weights, tilted until the chosen rows do as well as the random ones of their classes.

    `merits` say how well each row does, from 0 to 1. Each class keeps its total weight. This is entropy
    balancing (Hainmueller 2012), less the part of the gap that chance explains. The random rows alone would
    be fair too, but they seldom hold a rare class.
    """
    chosen = weights * ~is_random
    totals = np.bincount(y, chosen)
    compared = is_random & (totals[y] > 0)
    if compared.sum() < 2:
        return weights

    def tilted(tilt: float) -> Array:
        moved = chosen * np.exp(tilt * merits)
        return moved * ratio(totals, np.bincount(y, moved))[y]

    # A slip says more in a class that is nearly always right, so a row counts less where merits vary.
    sizes = np.bincount(y)
    deviations = merits - ratio(np.bincount(y, merits), sizes)[y]
    says = ((sizes + 1) / (np.bincount(y, deviations**2) + 0.25))[y][compared]

    def gap_at(tilt: float) -> float:
        gaps = merits - ratio(np.bincount(y, tilted(tilt) * merits), totals)[y]
        return float(np.average(gaps[compared], weights=says))

    gap, variance = gap_at(0), (1 / (len(says) - 1) + 1 / (~is_random).sum()) / says.mean()
    if gap**2 <= variance:
        return weights
    believed = (1 - variance / gap**2) / (1 + variance / _USUAL_GAP**2)
    best = min(_TILTS, key=lambda tilt: abs(gap_at(tilt) - (1 - believed) * gap))
    return np.where(is_random, weights, tilted(best))
