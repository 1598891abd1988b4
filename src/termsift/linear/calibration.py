"""Turn class scores into probabilities, and set the decision thresholds between classes, on held-out scores.

`scores` always has shape (n_rows, n_classes). `usual_slope` is what such scores are typically multiplied by
to give log-odds. The fitted slope is drawn towards it, so that a few rows cannot make it extreme.
"""

from dataclasses import dataclass, replace

import numpy as np

from termsift.core.arrays import Array
from termsift.linear import kernels
from termsift.linear.metrics import macro_f1

# Macro-F1 is best where rare classes are predicted somewhat more often than they are most likely. So a power
# of the priors is divided out (logit adjustment). Held-out rows must give good reason to leave the usual one.
_PRIOR_POWERS = np.linspace(-0.125, 0.75, 8)
_USUAL_POWER = 0.25
_POWER_PENALTY = 0.03
# With two classes this is the most by which that may move the log-odds, or the rare class's probability
# would be stated well above how often it comes true.
_MOST_SHIFT = 0.42
# With no more rows than this, scores are centred.
_FEW_ROWS = 500
# With fewer rows than this, no slope is fitted.
_FEWEST_ROWS = 20
# The slope for the log priors, as it is expected to be.
_USUAL_PRIOR_SLOPE = 0.5
_SMALLEST_SLOPE = 0.01
_MOST_NEWTON_STEPS = 60


@dataclass(frozen=True)
class Calibration:
    """Probabilities are softmax(slope · scores + offsets), or for tags the sigmoid of the same."""

    slope: float
    offsets: Array
    thresholds: Array | None = None  # for tags: the probability at which each is given

    def apply(self, scores: Array) -> Array:
        return scores * np.float32(self.slope) + self.offsets.astype(np.float32)

    def moved(self, k: int, shift: float) -> "Calibration":
        """The calibration with `shift` added to the score of class k."""
        return replace(self, offsets=self.offsets + shift * (np.arange(len(self.offsets)) == k))


def calibrate(scores: Array, y: Array, weights: Array, priors: Array, usual_slope: float) -> Calibration:
    """A calibration with one slope for the scores and one for the log priors, that favours rare classes.

    Two parameters serve any number of classes.
    """
    if len(y) > _FEW_ROWS:
        return _fit_with_priors(scores, y, weights, priors, usual_slope)
    # With few texts, common words all favour the larger classes, and every new text contains those. So
    # each class's scores are first centred on their mean over texts in which all classes count alike.
    centres = np.average(scores, axis=0, weights=1 / np.bincount(y)[y]) if len(y) else np.zeros(len(priors))
    fitted = Calibration(usual_slope, np.zeros(len(priors)))
    if len(y) >= _FEWEST_ROWS:
        fitted = _fit_with_priors(scores - centres, y, weights, priors, usual_slope)
    return replace(fitted, offsets=fitted.offsets - fitted.slope * centres)


def calibrate_slope(scores: Array, y: Array, weights: Array, usual_slope: float) -> Calibration:
    """A calibration that only scales the scores (temperature scaling)."""
    zeros = np.zeros(scores.shape[1])
    if len(y) < _FEWEST_ROWS:
        return Calibration(usual_slope, zeros)
    slope, _ = _fit_slopes(scores, y, weights, zeros, usual_slope)
    return Calibration(slope, zeros)


def _fit_with_priors(
    scores: Array, y: Array, weights: Array, priors: Array, usual_slope: float
) -> Calibration:
    log_priors = np.log(priors) - np.log(priors).mean()
    slope, prior_slope = _fit_slopes(scores, y, weights, log_priors, usual_slope)
    log_odds = Calibration(slope, prior_slope * log_priors).apply(np.ascontiguousarray(scores, np.float32))
    power = _best_prior_power(log_odds, y, weights, log_priors)
    return Calibration(slope, (prior_slope - power) * log_priors)


def _fit_slopes(
    scores: Array, y: Array, weights: Array, log_priors: Array, usual_slope: float
) -> tuple[float, float]:
    """The slopes for the scores and for the log priors with the least log loss, by Newton's method."""
    usual = np.array([usual_slope, _USUAL_PRIOR_SLOPE])
    # A normal prior, whose deviations are a quarter of the usual slope, and a half.
    precision = np.diag([16 / usual_slope**2, 4.0])
    lowest = np.array([_SMALLEST_SLOPE * usual_slope, -np.inf])
    weights = weights / weights.mean()
    scores = np.ascontiguousarray(scores, np.float32)

    def loss_and_step(slopes: Array) -> tuple[float, Array]:
        loss, gradient, hessian = kernels.softmax_loss(scores, log_priors, y, weights, *slopes)
        deviation = slopes - usual
        penalty = deviation @ precision @ deviation / 2
        return loss + penalty, np.linalg.solve(hessian + precision, gradient + precision @ deviation)

    slopes = usual
    loss, step = loss_and_step(slopes)
    for _ in range(_MOST_NEWTON_STEPS):
        if abs(step / usual).max() < 0.005:
            break
        candidate = np.maximum(slopes - step, lowest)
        candidate_loss, candidate_step = loss_and_step(candidate)
        if candidate_loss < loss:
            slopes, loss, step = candidate, candidate_loss, candidate_step
        else:
            step = step / 2
    return float(slopes[0]), float(slopes[1])


def _best_prior_power(log_odds: Array, y: Array, weights: Array, log_priors: Array) -> float:
    """The power of the priors to divide out, by the macro-F1 that each gives."""
    prior_range = np.ptp(log_priors)
    if prior_range < 0.1:  # The classes are about even, so no power changes anything.
        return _USUAL_POWER
    if len(log_priors) == 2 and len(y) > _FEW_ROWS:
        return min(_USUAL_POWER, _MOST_SHIFT / prior_range)
    offsets = (-_PRIOR_POWERS[:, None] * log_priors).astype(np.float32)
    f1_scores = [macro_f1(y, predicted, weights) for predicted in kernels.best_classes(log_odds, offsets)]
    # Each power is judged together with its two neighbours, which evens out the noise.
    smoothed = np.convolve(f1_scores, np.ones(3) / 3, "valid")
    powers = _PRIOR_POWERS[1:-1]
    return powers[np.argmax(smoothed - _POWER_PENALTY * (powers - _USUAL_POWER) ** 2)]
