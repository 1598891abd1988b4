"""Turn the scores of tags into probabilities, and give each tag a threshold, on held-out scores.

`scores`, `probabilities` and `y` have shape (n_rows, n_tags).
"""

import numpy as np

from termsift.core.arrays import Array, sigmoid
from termsift.linear.calibration import Calibration

_MOST_NEWTON_STEPS = 10
_SMALLEST_SLOPE = 0.01
# How many texts' worth of evidence a tag borrows from the others.
_BORROWED_TEXTS = 2.0
_USUAL_THRESHOLD = 0.3
_LOWEST_THRESHOLD = 0.02
_HIGHEST_THRESHOLD = 0.9
# With true probabilities the best threshold is half the best F1 (Lipton and others, 2014). All tags share one
# factor on that, which is the best of these.
_THRESHOLD_FACTORS = np.linspace(0.3, 1.35, 8)
# F1 alone would put a tag that cannot be learnt on every text. None is predicted more than this many times as
# often as it occurs.
_MOST_PREDICTED = 1.5


def calibrate_tags(scores: Array, y: Array, weights: Array, usual_slope: float) -> Calibration:
    """One slope, and an offset and a threshold for each tag."""
    n_tags = y.shape[1]
    if not len(y):
        return Calibration(usual_slope, np.zeros(n_tags), np.full(n_tags, _USUAL_THRESHOLD))
    weights = (weights / weights.mean()).astype(np.float32)
    fitted = _fit_platt(scores, y, weights, usual_slope)
    return Calibration(fitted.slope, fitted.offsets, _thresholds(sigmoid(fitted.apply(scores)), y, weights))


def _fit_platt(scores: Array, y: Array, weights: Array, usual_slope: float) -> Calibration:
    """Platt scaling with a shared slope, by Newton's method. Each offset is drawn towards the others'."""
    fitted = Calibration(usual_slope, np.zeros(y.shape[1]))
    for _ in range(_MOST_NEWTON_STEPS):
        probabilities = sigmoid(fitted.apply(scores))
        errors = (probabilities - y) * weights[:, None]
        curvatures = probabilities * (1 - probabilities) * weights[:, None]
        slope_gradient = (errors * scores).sum() + fitted.slope - usual_slope
        slope_curvature = (curvatures * scores**2).sum() + 1
        offset_gradients = errors.sum(axis=0) + _BORROWED_TEXTS * (fitted.offsets - fitted.offsets.mean())
        offset_curvatures = curvatures.sum(axis=0) + _BORROWED_TEXTS
        cross_curvatures = (curvatures * scores).sum(axis=0)

        # The offsets meet only through the slope, so its step can be solved for first (a Schur complement).
        coupling = cross_curvatures / offset_curvatures
        slope_step = (slope_gradient - coupling @ offset_gradients) / (
            slope_curvature - coupling @ cross_curvatures
        )
        slope_step = float(np.clip(slope_step, -1, 1))
        offset_steps = (offset_gradients / offset_curvatures - coupling * slope_step).clip(-1, 1)
        fitted = Calibration(max(fitted.slope - slope_step, _SMALLEST_SLOPE), fitted.offsets - offset_steps)
        if abs(slope_step) < 0.02:
            break
    return fitted


def _thresholds(probabilities: Array, y: Array, weights: Array) -> Array:
    """Each tag's threshold, shape (n_tags,). A formula is steadier than a search for each."""
    # No threshold is ever this low, so only the cells that are likelier or true need a look.
    rows, tags = np.nonzero((probabilities > _LOWEST_THRESHOLD) | y)
    probabilities, is_true, weights = probabilities[rows, tags], y[rows, tags], weights[rows]

    def total_by_tag(is_counted: Array) -> Array:
        return np.bincount(tags, weights * is_counted, y.shape[1])

    n_actual = total_by_tag(is_true)

    def f1_scores(thresholds: Array) -> tuple[Array, float]:
        """Each tag's F1, drawn towards micro-F1 if the tag is rare, and micro-F1."""
        is_predicted = probabilities >= thresholds[tags]
        numerators = 2 * total_by_tag(is_predicted & is_true)
        denominators = total_by_tag(is_predicted) + n_actual
        micro_f1 = (numerators.sum() + 1) / (denominators.sum() + 2)
        return (numerators + _BORROWED_TEXTS * micro_f1) / (denominators + _BORROWED_TEXTS), micro_f1

    floors = np.empty(len(n_actual))
    for tag, most in enumerate(_MOST_PREDICTED * np.maximum(n_actual, 1)):
        cells = np.flatnonzero(tags == tag)
        likeliest_first = cells[np.argsort(-probabilities[cells])]
        too_many = likeliest_first[weights[likeliest_first].cumsum() > most]
        floors[tag] = (probabilities[too_many] + 1e-4).max(initial=_LOWEST_THRESHOLD)

    usual_f1, _ = f1_scores(np.full(len(n_actual), _USUAL_THRESHOLD))
    options = [
        np.maximum(usual_f1 / 2 * factor, floors).clip(max=_HIGHEST_THRESHOLD)
        for factor in _THRESHOLD_FACTORS
    ]
    totals = [by_tag.mean() + micro_f1 for by_tag, micro_f1 in map(f1_scores, options)]
    # Each factor is judged together with its two neighbours, which evens out the noise.
    return options[1 + int(np.convolve(totals, np.ones(3), "valid").argmax())]
