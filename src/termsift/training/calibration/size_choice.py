"""Choose the size of a model by cost-complexity: its held-out score, less a penalty for being larger."""

from dataclasses import replace

import numpy as np

from termsift.core.arrays import Array
from termsift.model.training_record import CurvePoint

# The macro-F1, or correlation, that each size must gain on the one before, which is about half as large.
_SIZE_PENALTY = 0.0022
# On a learning curve, each doubling gains this share of what the one before it did.
_DECAY = 0.6
# Whatever the curve says, a size may not score this much under the best.
_MAX_LOSS = 0.01
# So few rows cannot tell sizes apart, and the largest stays.
_FEW_ROWS = 300


def best_size(size_scores: Array, y: Array, allowed: Array) -> int:
    """The position of the best size among those that are `allowed`, given each one's score on the rows `y`.

    The sizes rise. Neighbours differ by less than the noise in their scores, so a learning curve (an inverse
    power law) is fitted to all the scores, and the penalty is taken from that.
    """
    steps = np.flatnonzero(allowed)
    if len(y) <= _FEW_ROWS or len(steps) == 1:
        return int(steps[-1])
    scores = size_scores[steps]

    remaining_gain = _DECAY**steps
    slope, _ = np.polyfit(remaining_gain, scores, 1)
    penalty = _SIZE_PENALTY if y.ndim == 1 else 0  # The largest size that is tried for tags is small already.
    penalised = slope * remaining_gain - penalty * steps

    is_near_best = scores >= scores.max() - _MAX_LOSS
    is_candidate = is_near_best & (steps <= steps[scores.argmax()])
    return int(steps[is_candidate][penalised[is_candidate].argmax()])


def with_size(curve: list[CurvePoint], step: int, n_terms: int) -> list[CurvePoint]:
    """The curve with the final model's number of terms at `step`, in place of a fold's."""
    points = [
        replace(point, terms=max(n_terms, 1)) if at == step else point for at, point in enumerate(curve)
    ]
    return sorted(points, key=lambda point: point.terms)
