"""Reweight labelled rows that are no fair sample, as a survey's are."""

import numpy as np

from termsift.core.arrays import Array
from termsift.linear.statistics import ratio

_RAKINGS = 5
# The logs of how much more a row of merit 1 may weigh than one of merit 0.
_TILTS = np.linspace(-8, 8, 65)
# How far the mean merit of chosen rows usually lies from that of random ones. A few rows cannot show more.
_USUAL_GAP = 0.2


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
    balancing (Hainmueller 2012), less the part of the gap that chance explains, as in James and Stein's
    estimate. The random rows alone would be fair too, but they seldom hold a rare class.
    """
    chosen = weights * ~is_random
    totals = np.bincount(y, chosen)
    compared = is_random & (totals[y] > 0)
    if compared.sum() < 2:
        return weights

    def tilted(tilt: float) -> Array:
        moved = chosen * np.exp(tilt * merits)
        return moved * ratio(totals, np.bincount(y, moved))[y]

    def gaps(tilt: float) -> Array:
        return (merits - ratio(np.bincount(y, tilted(tilt) * merits), totals)[y])[compared]

    gap = gaps(0).mean()
    variance = merits.var() * (1 / compared.sum() + 1 / (~is_random).sum())
    if gap**2 <= variance:
        return weights
    believed = (1 - variance / gap**2) / (1 + variance / _USUAL_GAP**2)
    best = min(_TILTS, key=lambda tilt: abs(gaps(tilt).mean() - (1 - believed) * gap))
    return np.where(is_random, weights, tilted(best))
