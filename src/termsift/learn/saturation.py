"""Bend the scores of a model whose confidence no single slope can put right.

Where classes overlap, many terms for one class do not make it much likelier than a few do. Softmax is then
too sure of the high scores, and too unsure of the low ones.
"""

import numpy as np

from termsift.core.arrays import Array, softmax
from termsift.model.saturation import Saturation

# Fewer held-out rows cannot show the shape, and more would not change it.
_FEWEST_ROWS, _MOST_ROWS = 1000, 3000
# The calibration error from which it is worth a slower softmax.
_TOLERATED_ERROR = 0.05
_KNEES = (0.5, 1.0, 2.0, 4.0, 8.0)
_NEWTON_STEPS = 4


def fit_saturation(scores: Array, n_terms: Array, y: Array, weights: Array) -> Saturation | None:
    """The saturation with the least log loss on held-out `scores`, or None if they need none."""
    rows = np.flatnonzero(n_terms > 0)
    if len(rows) < _FEWEST_ROWS or scores.shape[1] < 3:
        return None
    rows = rows[:: -(-len(rows) // _MOST_ROWS)]
    scores, n_terms, y, weights = scores[rows], n_terms[rows], y[rows], weights[rows]
    if calibration_error(softmax(scores), y, weights) <= _TOLERATED_ERROR:
        return None

    def loss(bent: Array) -> float:
        return -float(np.average(np.log(softmax(bent)[np.arange(len(y)), y] + 1e-12), weights=weights))

    losses: dict[Saturation | None, float] = {None: loss(scores)}
    for knee in _KNEES:
        bent = Saturation(1, knee).applied(scores, n_terms)
        height = float(np.sqrt(scores.var(axis=1).mean() / bent.var(axis=1).mean()))
        for _ in range(_NEWTON_STEPS):
            chances = softmax(height * bent)
            mean, square = (chances * bent).sum(axis=1), (chances * bent**2).sum(axis=1)
            slope, bend = (
                (weights * part).sum() for part in (mean - bent[np.arange(len(y)), y], square - mean**2)
            )
            height = float(np.clip(height - slope / (bend + 1e-9), height / 2, height * 2))
        losses[Saturation(round(height, 3), knee)] = loss(height * bent)
    return min(losses, key=losses.__getitem__)


def calibration_error(chances: Array, y: Array, weights: Array) -> float:
    """The gap between confidence and accuracy, averaged over ten bands of confidence."""
    confidence = chances.max(axis=1)
    gaps = weights * ((chances.argmax(axis=1) == y) - confidence)
    return float(abs(np.bincount(np.minimum(confidence * 10, 9).astype(int), gaps)).sum() / weights.sum())
