"""Platt scaling for two classes with soft labels, after which the probability estimates the label itself."""

import numpy as np

from termsift.core.arrays import Array, sigmoid
from termsift.linear.calibration import Calibration

# The slope has a normal prior whose deviation is this share of the usual slope, and it stays above the least.
_SLOPE_DEVIATION, _LEAST_SLOPE = 0.5, 0.01
# The deviation of the prior on the log-odds of an average text.
_OFFSET_DEVIATION = 0.5
_NEWTON_STEPS = 25


def calibrate_soft(scores: Array, y: Array, weights: Array, bias_shares: Array, mean: float) -> Calibration:
    """The slope and the offset with the least log loss. Nothing shifts the result towards a rare class.

    `scores` are those of `SoftSvm`, and `mean` is the mean of the labels that it was fitted to, which lie
    from 0 to 1. `bias_shares` are as in `AnswerRule.starts`.
    """
    # Near the mean, the SVM's margin estimates 2y − 1. The usual slope keeps that estimate.
    usual_slope = 1 / (2 * mean * (1 - mean))
    mean_margin, mean_log_odds = 2 * mean - 1, np.log(mean / (1 - mean))
    margins = scores[:, 1] - scores[:, 0] - bias_shares * mean_margin
    features = np.column_stack([usual_slope * margins, bias_shares])
    factor, shift = _fit(features, mean_log_odds, y, weights) if len(y) else (1.0, 0.0)
    slope = factor * usual_slope
    return Calibration(slope, np.array([0, mean_log_odds + shift - slope * mean_margin]))


def _fit(features: Array, start: float, y: Array, weights: Array) -> tuple[float, float]:
    """The two weights of a logistic regression whose log-odds begin at `start`, by Newton's method."""
    # Soft labels vary less than hard ones, so each tells more (quasi-likelihood).
    mean = sigmoid(np.array(start))
    dispersion = max(np.average((y - mean) ** 2, weights=weights) / (mean * (1 - mean)), 1e-6)
    weights = weights / weights.mean() / dispersion
    usual = np.array([1.0, 0.0])
    precision = np.diag([_SLOPE_DEVIATION**-2, _OFFSET_DEVIATION**-2])

    def loss(coef: Array) -> float:
        log_odds = start + features @ coef
        penalty = (coef - usual) @ precision @ (coef - usual) / 2
        return float(weights @ (np.logaddexp(0, log_odds) - y * log_odds) + penalty)

    coef, step_size = usual, 1.0
    for _ in range(_NEWTON_STEPS):
        predicted = sigmoid(start + features @ coef)
        gradient = (weights * (predicted - y)) @ features + precision @ (coef - usual)
        hessian = (features.T * weights * predicted * (1 - predicted)) @ features + precision
        candidate = np.maximum(coef - step_size * np.linalg.solve(hessian, gradient), [_LEAST_SLOPE, -np.inf])
        coef, step_size = (candidate, 1.0) if loss(candidate) < loss(coef) else (coef, step_size / 2)
    return float(coef[0]), float(coef[1])
