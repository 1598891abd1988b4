"""Fit a saturation, which compresses large scores where temperature scaling alone is badly calibrated.

Where classes overlap, many terms for one class do not make it much likelier than a few do. Softmax is then
overconfident at high scores, and underconfident at low ones.
"""

import math

import numpy as np

from termsift.core.arrays import Array, softmax
from termsift.model.saturation import Saturation

# Fewer held-out rows cannot show the shape, and more would not change it.
_MIN_ROWS, _MAX_ROWS = 1000, 3000
# The calibration error from which it is worth a slower softmax.
_TOLERATED_ERROR = 0.05
_KNEES = (0.5, 1.0, 2.0, 4.0, 8.0)
_NEWTON_STEPS = 4


def fit_saturation(scores: Array, n_terms: Array, y: Array, weights: Array) -> Saturation | None:
    """The saturation with the least log loss on held-out `scores`, or None if they need none."""
    rows = np.flatnonzero(n_terms > 0)
    if len(rows) < _MIN_ROWS or scores.shape[1] < 3:
        return None
    rows = rows[:: math.ceil(len(rows) / _MAX_ROWS)]
    scores, n_terms, y, weights = scores[rows], n_terms[rows], y[rows], weights[rows]
    if calibration_error(softmax(scores), y, weights) <= _TOLERATED_ERROR:
        return None

    losses: dict[Saturation | None, float] = {None: _log_loss(scores, y, weights)}
    for knee in _KNEES:
        saturated = Saturation(1, knee).applied(scores, n_terms)
        same_spread = float(np.sqrt(scores.var(axis=1).mean() / saturated.var(axis=1).mean()))
        height = _best_factor(saturated, y, weights, start=same_spread)
        losses[Saturation(round(height, 3), knee)] = _log_loss(height * saturated, y, weights)
    return min(losses, key=losses.__getitem__)


def calibration_error(probabilities: Array, y: Array, weights: Array) -> float:
    """The expected calibration error: the gap between confidence and accuracy, over ten equal bins."""
    confidence = probabilities.max(axis=1)
    is_right = probabilities.argmax(axis=1) == y
    bins = np.minimum(confidence * 10, 9).astype(int)
    gaps = np.bincount(bins, weights * (is_right - confidence))
    return float(abs(gaps).sum() / weights.sum())


def _log_loss(scores: Array, y: Array, weights: Array) -> float:
    of_own_class = softmax(scores)[np.arange(len(y)), y]
    return -float(np.average(np.log(of_own_class + 1e-12), weights=weights))


def _best_factor(scores: Array, y: Array, weights: Array, start: float) -> float:
    """The factor on the scores that gives the least log loss, by Newton's method."""
    of_own_class = scores[np.arange(len(y)), y]
    factor = start
    for _ in range(_NEWTON_STEPS):
        probabilities = softmax(factor * scores)
        mean = (probabilities * scores).sum(axis=1)
        variance = (probabilities * scores**2).sum(axis=1) - mean**2
        gradient = (weights * (mean - of_own_class)).sum()
        curvature = (weights * variance).sum()
        # A step may at most halve or double the factor, since a full one can overshoot.
        factor = float(np.clip(factor - gradient / (curvature + 1e-9), factor / 2, factor * 2))
    return factor
