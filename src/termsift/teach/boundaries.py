"""Move the boundaries between classes until the calls come out in a given mix."""

import numpy as np

from termsift.core.arrays import Array, softmax

_MAX_STEPS = 30


def leads(scores: Array) -> Array:
    """Each class's lead over the best other class, which is negative for all but the best.

    >>> leads(np.array([[5.0, 3.0, 0.0]])).tolist()
    [[2.0, -2.0, -5.0]]
    """
    second, best = np.partition(scores, -2, axis=1)[:, -2:].T[:, :, None]
    return scores - np.where(scores == best, second, best)


def offsets_for(scores: Array, mix: Array, weights: Array, bias_shares: Array | float = 1.0) -> Array:
    """What to add to each class's scores so that it wins its share of the rows' weight.

    `bias_shares` is the part of the offsets that each row feels, above 0.

    >>> scores = np.array([[0.0, 1], [0, 2], [0, 3], [0, 4]])
    >>> (scores + offsets_for(scores, np.array([0.75, 0.25]), np.ones(4))).argmax(axis=1).tolist()
    [0, 0, 0, 1]
    """
    offsets, quotas = np.zeros(len(mix), np.float32), mix * weights.sum()
    if not len(scores):
        return offsets
    scores, bias_shares = scores.astype(np.float32), np.reshape(bias_shares, (-1, 1)).astype(np.float32)
    for _ in range(_MAX_STEPS):
        moved = scores + bias_shares * offsets
        excess = np.bincount(moved.argmax(axis=1), weights, len(mix)) - quotas
        if (abs(excess) <= np.maximum(weights.min(), 0.005 * quotas)).all() and offsets.any():
            break
        # All classes move at once, so each goes half way. With two classes that is exact.
        steps = np.array(
            [_cut(*column, weights) for column in zip((leads(moved) / bias_shares).T, quotas, strict=True)]
        )
        offsets -= (steps / 2).astype(np.float32)
        if len(mix) == 2:
            break
    return offsets


def _cut(margins: Array, quota: float, weights: Array) -> float:
    """The margin above which rows have the weight nearest to `quota`. It never falls on a row."""
    reaching = min(int(quota / weights.min()) + 2, len(margins))
    top = np.flatnonzero(margins >= np.partition(margins, -reaching)[-reaching])
    levels, level_of_row = np.unique(-margins[top], return_inverse=True)
    above = np.concatenate([[0], np.cumsum(np.bincount(level_of_row, weights[top]))])
    edges = np.concatenate([levels[:1] - 0.1, levels, levels[-1:] + 0.1])
    best = int(abs(above - quota).argmin())
    return float(-(edges[best] + edges[best + 1]) / 2)


def tilted(log_odds: Array, mix: Array, weights: Array) -> Array:
    """The log-odds, shifted for each class until the mean probabilities are in proportion to `mix`.

    This holds the mix more loosely than `offsets_for`: a class whose texts are sure may win more of them.
    """
    odds, weights = softmax(log_odds) + 1e-12, weights.astype(log_odds.dtype)
    tilt = np.ones(len(mix), log_odds.dtype)
    for _ in range(_MAX_STEPS):
        # Unlike a matrix product, einsum adds in the same order with any number of threads.
        wanted = mix / np.einsum("i,ik->k", weights / np.einsum("ik,k->i", odds, tilt), odds)
        tilt = (wanted / wanted.max()).astype(log_odds.dtype)
    return log_odds + np.log(tilt)


def class_shares(y: Array, weights: Array, n_classes: int) -> Array:
    return np.bincount(y, weights, n_classes) / weights.sum()
