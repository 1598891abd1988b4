"""Choose the term count, the calibration and the boundary from held-out scores."""

from dataclasses import dataclass

import numpy as np

from termsift.core.arrays import Array
from termsift.learn.corpus import Corpus
from termsift.learn.cross_validation import HeldOut
from termsift.learn.settings import Settings
from termsift.linear.calibration import Calibration, calibrate, shift_for, temper
from termsift.linear.learners import LEARNERS
from termsift.linear.metrics import beats_chance, macro_f1, macro_f1_error
from termsift.model.weighting import intercepts

# Counts are compared on the same texts, so a difference is about this share as noisy as either score.
_PAIRED_NOISE = 0.4
_BLIND_COUNT = 2000


@dataclass(frozen=True)
class Choice:
    """A calibration for each term count, and the position of the chosen count."""

    calibrations: list[Calibration]
    priors: Array
    step: int
    shortfall: float = 0.0  # how far the best boundary stays under the user's recall or precision

    def log_odds(self, held_out: HeldOut, step: int) -> Array:
        """The scores that a finished model would give."""
        calibration, log_priors = self.calibrations[step], np.log(self.priors)
        scores = calibration.apply(held_out.scores[step])
        # The offsets join the bias, so where the priors stand in for that, they stand in for the offsets too.
        few = held_out.bias_shares[step] < 1
        scores[few] += intercepts(
            held_out.bias_shares[step][few], log_priors=log_priors - calibration.offsets
        )
        return scores


def choose_model(corpus: Corpus, settings: Settings, held_out: HeldOut, known: Array, choose: bool) -> Choice:
    """With `choose`, take the smallest count that is as good as the best within noise; else the last.

    The priors come from the rows in the mask `known`.
    """
    priors = corpus.priors(known)
    y, weights = corpus.y[held_out.rows], corpus.weights[held_out.rows]
    steps = range(len(held_out.scores))

    def with_terms(step: int) -> tuple[Array, Array, Array]:
        matched = held_out.bias_shares[step] > 0
        return held_out.scores[step][matched], y[matched], weights[matched]

    # With nothing held out, even priors keep every class within reach.
    assumed = corpus.priors(known, damped=True) if len(y) else np.ones_like(priors)
    calibrations = [
        calibrate(*with_terms(step), assumed, LEARNERS[settings.learner].usual_slope) for step in steps
    ]
    choice, shortfalls = Choice(calibrations, priors, steps[-1]), np.zeros(len(steps))
    for goal, label, level in settings.goals:
        k = corpus.position_of(label)
        for step in steps:
            shift, shortfalls[step] = shift_for(
                goal, level, _margins(choice, held_out, step, k), y == k, weights
            )
            calibrations[step] = calibrations[step].moved(k, shift)

    chosen = steps[-1]
    if choose and len(y):
        calls = [choice.log_odds(held_out, step).argmax(axis=1) for step in steps]
        chosen = _fewest_within_noise(calls, y, weights, allowed=shortfalls == shortfalls.min())
        # Where texts share no useful term, as in a table of keywords, the folds cannot say how many to keep.
        if not settings.goals and not beats_chance(y, calls[chosen]):
            chosen = max(step for step in steps if not step or held_out.counts[step] <= _BLIND_COUNT)
    if not settings.goals:
        calibrations[chosen] = temper(calibrations[chosen], *with_terms(chosen))
    return Choice(calibrations, priors, chosen, float(shortfalls[chosen]))


def _margins(choice: Choice, held_out: HeldOut, step: int, k: int) -> Array:
    """How far class k's bias could fall before each row went to another class."""
    scores, shares = choice.log_odds(held_out, step).astype(float), held_out.bias_shares[step]
    leads = scores[:, k] - np.delete(scores, k, axis=1).max(axis=1)
    fixed = np.full(len(leads), np.inf if choice.priors.argmax() == k else -np.inf)
    return np.divide(leads, shares, out=fixed, where=shares > 0)


def _fewest_within_noise(calls: list[Array], y: Array, weights: Array, allowed: Array) -> int:
    scores = [macro_f1(y, called, weights) for called in calls]
    # The true curve is smooth, so a point's neighbours say something about it too.
    curve = np.where(allowed, np.convolve(np.pad(scores, 1, "edge"), [0.25, 0.5, 0.25], "valid"), -1)
    noise = _PAIRED_NOISE * macro_f1_error(y, calls[curve.argmax()], weights)
    return int(np.argmax(curve >= curve.max() - noise - 1e-9))
