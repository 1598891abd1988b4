"""Choose the size of a model by cost-complexity: its held-out score, less a price for being larger."""

from dataclasses import replace

import numpy as np

from termsift.core.arrays import Array
from termsift.linear.metrics import macro_f1
from termsift.model.training_record import CurvePoint

# The macro-F1 that each size must gain on the one before, which is about half as large.
_PRICE = 0.0022
# On a learning curve, each doubling gains this share of what the one before it did.
_DECAY = 0.6
# Whatever the curve says, a size may not score this much under the best.
_MOST_LOSS = 0.01
# So few rows cannot tell sizes apart, and the largest stays.
_FEW_ROWS = 300


def best_size(calls: list[Array], y: Array, weights: Array, allowed: Array) -> int:
    """The position of the best of the rising sizes that are `allowed`, given each one's held-out calls.

    Neighbouring sizes differ by less than the noise in their scores. So it is a learning curve, an inverse
    power law fitted to them all, that is set against the price.
    """
    steps = np.flatnonzero(allowed)
    if len(y) <= _FEW_ROWS or len(steps) == 1:
        return int(steps[-1])
    scores, to_come = np.array([macro_f1(y, calls[step], weights) for step in steps]), _DECAY**steps
    price = _PRICE if y.ndim == 1 else 0  # The largest size that is tried for tags is small already.
    merits = np.polyfit(to_come, scores, 1)[0] * to_come - price * steps
    is_open = (scores >= scores.max() - _MOST_LOSS) & (steps <= steps[scores.argmax()])
    return int(steps[is_open][merits[is_open].argmax()])


def with_size(curve: list[CurvePoint], step: int, n_terms: int) -> list[CurvePoint]:
    """The curve with the model's own number of terms at its `step`, where it had a fold's."""
    points = [
        replace(point, terms=max(n_terms, 1)) if at == step else point for at, point in enumerate(curve)
    ]
    return sorted(points, key=lambda point: point.terms)
