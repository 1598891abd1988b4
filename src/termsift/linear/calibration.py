"""Turn class scores into probabilities, and set the boundary between classes, on held-out scores."""

from dataclasses import dataclass, replace

import numpy as np

from termsift.core.arrays import Array
from termsift.linear import kernels
from termsift.linear.metrics import macro_f1

# Macro-F1 is best where rare classes are called somewhat more often than they are most likely. So a power
# of the priors is divided out; held-out rows must give good reason to leave the usual one.
_PRIOR_POWERS = np.linspace(-0.125, 0.75, 8)
_USUAL_POWER = 0.25
_POWER_PENALTY = 0.03
_SMALLEST_SLOPE = 0.01


@dataclass(frozen=True)
class Calibration:
    """Probabilities are softmax(slope · scores + offsets)."""

    slope: float
    offsets: Array

    def apply(self, scores: Array) -> Array:
        return scores * np.float32(self.slope) + self.offsets.astype(np.float32)

    def moved(self, k: int, shift: float) -> "Calibration":
        return replace(self, offsets=self.offsets + shift * (np.arange(len(self.offsets)) == k))


def calibrate(scores: Array, y: Array, weights: Array, priors: Array, usual_slope: float) -> Calibration:
    """Fit a slope for the scores and one for the log priors, then favour the rare classes a little.

    Two parameters serve any number of classes, and a few rows cannot pull them far from their usual values.
    """
    log_priors = np.log(priors) - np.log(priors).mean()
    usual = np.array([usual_slope, 0.5])
    pull = np.diag([16 / usual_slope**2, 4.0])
    weights = weights / weights.mean() if len(weights) else weights
    scores = np.ascontiguousarray(scores, np.float32)

    def objective(at: Array) -> tuple[float, Array]:
        loss, gradient, hessian = kernels.softmax_loss(scores, log_priors, y, weights, *at)
        away = at - usual
        return loss + away @ pull @ away / 2, np.linalg.solve(hessian + pull, gradient + pull @ away)

    at = usual
    loss, step = objective(at)
    for _ in range(60):
        if abs(step / usual).max() < 0.005:
            break
        trial = np.maximum(at - step, [_SMALLEST_SLOPE * usual_slope, -np.inf])
        trial_loss, trial_step = objective(trial)
        at, loss, step = (trial, trial_loss, trial_step) if trial_loss < loss else (at, loss, step / 2)
    fitted = Calibration(float(at[0]), at[1] * log_priors)
    return replace(
        fitted,
        offsets=fitted.offsets - _best_prior_power(fitted.apply(scores), y, weights, log_priors) * log_priors,
    )


def _best_prior_power(log_odds: Array, y: Array, weights: Array, log_priors: Array) -> float:
    if not len(y) or np.ptp(log_priors) < 0.1:
        return _USUAL_POWER
    calls = kernels.best_classes(log_odds, (-_PRIOR_POWERS[:, None] * log_priors).astype(np.float32))
    smooth = np.convolve([macro_f1(y, predicted, weights) for predicted in calls], np.ones(3) / 3, "valid")
    return _PRIOR_POWERS[1:-1][np.argmax(smooth - _POWER_PENALTY * (_PRIOR_POWERS[1:-1] - _USUAL_POWER) ** 2)]


def temper(calibration: Calibration, scores: Array, y: Array, weights: Array) -> Calibration:
    """Scale all log-odds so that the mean confidence is the accuracy. No prediction changes.

    With many classes the log loss is ruled by the long tail of unlikely ones, and leaves the top one off.
    """
    if len(calibration.offsets) == 2 or not len(y):
        return calibration
    log_odds = calibration.apply(scores)
    behind = log_odds - log_odds.max(axis=1, keepdims=True)

    def confidence(factor: float) -> float:
        return np.average(1 / np.exp(behind * np.float32(factor)).sum(axis=1), weights=weights)

    credibility = len(y) / (len(y) + 50)
    target = credibility * np.average(behind.argmax(axis=1) == y, weights=weights) + (
        1 - credibility
    ) * confidence(1)
    low, high = 0.5, 2.0
    for _ in range(7):
        middle = (low + high) / 2
        low, high = (middle, high) if confidence(middle) < target else (low, middle)
    return Calibration(calibration.slope * (low + high) / 2, calibration.offsets * (low + high) / 2)


def shift_for(goal: str, level: float, margins: Array, members: Array, weights: Array) -> tuple[float, float]:
    """The shift of one class's score that brings its "recall" or "precision" nearest `level`, and the gap.

    `margins` are its lead over the best other class, infinite for rows that no shift changes.
    Of the shifts that reach the level, this is the one that is best for the other figure.
    """
    levels, rank = np.unique(-margins, return_inverse=True)
    called, right = np.cumsum(np.bincount(rank, weights)), np.cumsum(np.bincount(rank, weights * members))
    figure = right / (max(right[-1], 1e-300) if goal == "recall" else called)
    gaps = np.where(levels < np.inf, np.maximum(level - figure, 0).round(9), level)
    reached = np.flatnonzero(gaps == gaps.min())
    last = reached[0] if goal == "recall" else reached[np.argmax(right[reached])]
    finite = levels[np.isfinite(levels)]
    edges = np.clip(
        np.append(levels, np.inf)[last : last + 2], finite.min(initial=0) - 1, finite.max(initial=0) + 1
    )
    return float(edges.mean()), float(gaps[last])
