"""Turn class scores into probabilities, and set the boundary between classes, on held-out scores."""

from dataclasses import dataclass, replace

import numpy as np

from termsift.core.arrays import Array, sigmoid
from termsift.linear import kernels
from termsift.linear.metrics import macro_f1

# Macro-F1 is best where rare classes are called somewhat more often than they are most likely. So a power
# of the priors is divided out; held-out rows must give good reason to leave the usual one.
_PRIOR_POWERS = np.linspace(-0.125, 0.75, 8)
_USUAL_POWER = 0.25
_POWER_PENALTY = 0.03
# With two classes this is the most by which that may move the log-odds, or the rare class's probability
# would be stated well above how often it comes true.
_MOST_SHIFT = 0.42
_SMALLEST_SLOPE = 0.01
# With no more rows than the first, scores are centred. With fewer than the second, nothing else is fitted.
_FEW_ROWS, _LEAST_ROWS = 500, 20
_TAG_STEPS = 10
# How many texts' worth a tag borrows from the others.
_TAG_PULL = 2.0
_USUAL_THRESHOLD, _LOWEST_THRESHOLD = 0.3, 0.02
# F1 alone would put a tag that cannot be learnt on every text. None goes on more than this times its own.
_MOST_GIVEN = 1.5
_THRESHOLD_FACTORS = np.linspace(0.3, 1.35, 8)


@dataclass(frozen=True)
class Calibration:
    """Probabilities are softmax(slope · scores + offsets), or for tags the sigmoid of the same."""

    slope: float
    offsets: Array
    thresholds: Array | None = None  # for tags: the probability at which each is given

    def apply(self, scores: Array) -> Array:
        return scores * np.float32(self.slope) + self.offsets.astype(np.float32)

    def moved(self, k: int, shift: float) -> "Calibration":
        return replace(self, offsets=self.offsets + shift * (np.arange(len(self.offsets)) == k))


def calibrate(scores: Array, y: Array, weights: Array, priors: Array, usual_slope: float) -> Calibration:
    """A calibration with one slope for the scores and one for the log priors, that favours rare classes.

    Two parameters serve any number of classes, and a few rows cannot pull them far from their usual values.
    `scores` has shape (n_rows, n_classes).
    """
    if len(y) > _FEW_ROWS:
        return _fit_slopes(scores, y, weights, priors, usual_slope)
    # With few texts, common words all speak for the larger classes, and every new text holds those. So each
    # class's scores are first centred on their mean over texts in which all classes count alike.
    centres = np.average(scores, axis=0, weights=1 / np.bincount(y)[y]) if len(y) else np.zeros(len(priors))
    fitted = Calibration(usual_slope, np.zeros(len(priors)))
    if len(y) >= _LEAST_ROWS:
        fitted = _fit_slopes(scores - centres, y, weights, priors, usual_slope)
    return replace(fitted, offsets=fitted.offsets - fitted.slope * centres)


def _fit_slopes(scores: Array, y: Array, weights: Array, priors: Array, usual_slope: float) -> Calibration:
    log_priors = np.log(priors) - np.log(priors).mean()
    usual = np.array([usual_slope, 0.5])
    pull = np.diag([16 / usual_slope**2, 4.0])
    weights = weights / weights.mean()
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
    moves = _best_prior_power(fitted.apply(scores), y, weights, log_priors) * log_priors
    return replace(fitted, offsets=fitted.offsets - moves)


def _best_prior_power(log_odds: Array, y: Array, weights: Array, log_priors: Array) -> float:
    if np.ptp(log_priors) < 0.1:
        return _USUAL_POWER
    if len(log_priors) == 2 and len(y) > _FEW_ROWS:
        return min(_USUAL_POWER, _MOST_SHIFT / np.ptp(log_priors))
    calls = kernels.best_classes(log_odds, (-_PRIOR_POWERS[:, None] * log_priors).astype(np.float32))
    smooth = np.convolve([macro_f1(y, predicted, weights) for predicted in calls], np.ones(3) / 3, "valid")
    return _PRIOR_POWERS[1:-1][np.argmax(smooth - _POWER_PENALTY * (_PRIOR_POWERS[1:-1] - _USUAL_POWER) ** 2)]


def calibrate_tags(scores: Array, y: Array, weights: Array, usual_slope: float) -> Calibration:
    """One slope, and an offset and a threshold for each tag. `y` has shape (n_rows, n_tags)."""
    n_tags = y.shape[1]
    slope = usual_slope
    offsets = np.zeros(n_tags)
    weights = (weights / weights.mean() if len(y) else weights).astype(np.float32)
    for _ in range(_TAG_STEPS if len(y) else 0):
        # Newton's method. An offset is drawn towards the others', so that a rare tag can borrow theirs.
        chances = sigmoid(scores * np.float32(slope) + offsets.astype(np.float32))
        errors, bends = (chances - y) * weights[:, None], chances * (1 - chances) * weights[:, None]
        gradient = errors.sum(axis=0) + _TAG_PULL * (offsets - offsets.mean())
        own, mixed = bends.sum(axis=0) + _TAG_PULL, (bends * scores).sum(axis=0)
        slope_gradient = (errors * scores).sum() + (slope - usual_slope) - (mixed * gradient / own).sum()
        step = float(
            np.clip(slope_gradient / ((bends * scores**2).sum() + 1 - (mixed**2 / own).sum()), -1, 1)
        )
        slope = max(slope - step, _SMALLEST_SLOPE)
        offsets = offsets - ((gradient - mixed * step) / own).clip(-1, 1)
        if abs(step) < 0.02:
            break

    fitted = Calibration(slope, offsets, np.full(n_tags, _USUAL_THRESHOLD))
    return (
        replace(fitted, thresholds=_thresholds(sigmoid(fitted.apply(scores)), y, weights))
        if len(y)
        else fitted
    )


def _thresholds(chances: Array, y: Array, weights: Array) -> Array:
    """Each tag's threshold, shape (n_tags,): half its F1, times one factor that is searched for.

    With true probabilities that is best (Lipton and others 2014), and it is steadier than a search for each.
    """
    # No threshold is ever this low, so only the cells that are likelier or true need a look.
    rows, tags = np.nonzero((chances > _LOWEST_THRESHOLD) | y)
    chances, is_true, weights = chances[rows, tags], y[rows, tags], weights[rows]
    actual = np.bincount(tags, weights * is_true, y.shape[1])

    def f1_scores(thresholds: Array) -> tuple[Array, float]:
        """Each tag's, drawn towards that of all tags if it is rare, and that of all tags."""
        given = weights * (chances >= thresholds[tags])
        right = 2 * np.bincount(tags, given * is_true, len(actual))
        both = np.bincount(tags, given, len(actual)) + actual
        overall = (right.sum() + 1) / (both.sum() + 2)
        return (right + _TAG_PULL * overall) / (both + _TAG_PULL), overall

    halves = f1_scores(np.full(len(actual), _USUAL_THRESHOLD))[0] / 2
    floors = np.empty(len(actual))
    for tag, most in enumerate(_MOST_GIVEN * np.maximum(actual, 1)):
        cells = np.flatnonzero(tags == tag)
        cells = cells[np.argsort(-chances[cells])]
        floors[tag] = (chances[cells[weights[cells].cumsum() > most]] + 1e-4).max(initial=_LOWEST_THRESHOLD)
    options = [np.maximum(halves * factor, floors).clip(max=0.9) for factor in _THRESHOLD_FACTORS]
    merits = [own.mean() + overall for own, overall in map(f1_scores, options)]
    return options[1 + int(np.convolve(merits, np.ones(3), "valid").argmax())]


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
