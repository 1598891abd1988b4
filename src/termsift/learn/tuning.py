"""Choose the term count, the calibration and the boundary from held-out scores."""

from dataclasses import dataclass

import numpy as np

from termsift.core.arrays import Array
from termsift.core.errors import TermsiftError
from termsift.learn.corpus import Corpus
from termsift.learn.settings import Settings
from termsift.learn.trials import HeldOut
from termsift.linear.calibration import Calibration, calibrate, shift_for, temper
from termsift.linear.learners import LEARNERS
from termsift.linear.metrics import macro_f1, macro_f1_error

# Counts are compared on the same texts, so a difference is about this share as noisy as either score.
_PAIRED_NOISE = 0.5


@dataclass(frozen=True)
class Tuning:
    """A calibration for each term count, and the position of the chosen count."""

    calibrations: list[Calibration]
    priors: Array
    step: int

    def log_odds(self, held_out: HeldOut, step: int) -> Array:
        """The scores that a finished model would give."""
        calibration, log_priors = self.calibrations[step], np.log(self.priors)
        scores = calibration.apply(held_out.scores[step])
        few = held_out.trust[step] < 1
        scores[few] += np.outer(1 - held_out.trust[step][few], log_priors - calibration.offsets)
        return scores


def tune(corpus: Corpus, settings: Settings, held_out: HeldOut, priors: Array, choose: bool) -> Tuning:
    """With `choose`, take the smallest count that is as good as the best within noise; else the last."""
    y, weights = corpus.y[held_out.rows], corpus.weights[held_out.rows]
    slope = LEARNERS[settings.learner].usual_slope
    # With nothing held out, even priors keep every class within reach.
    assumed = priors if len(y) else np.ones_like(priors)
    calibrations = [
        calibrate(scores[matched], y[matched], weights[matched], assumed, slope)
        for scores, matched in zip(held_out.scores, held_out.trust > 0, strict=True)
    ]
    tuning = Tuning(calibrations, priors, len(calibrations) - 1)
    if not choose or not len(y):
        return tuning
    calls = [tuning.log_odds(held_out, step).argmax(axis=1) for step in range(len(calibrations))]
    # The true curve is smooth, so a point's neighbours say something about it too.
    curve = (
        np.convolve(np.pad([macro_f1(y, called, weights) for called in calls], 1, "edge"), [1, 2, 1], "valid")
        / 4
    )
    noise = _PAIRED_NOISE * macro_f1_error(y, calls[curve.argmax()], weights)
    return Tuning(calibrations, priors, int(np.argmax(curve >= curve.max() - noise - 1e-9)))


def settle(corpus: Corpus, settings: Settings, held_out: HeldOut, tuning: Tuning) -> Tuning:
    """Finish the chosen count's calibration, and move a boundary to the user's recall or precision."""
    calibrations, matched = list(tuning.calibrations), held_out.trust[tuning.step] > 0
    rows = held_out.rows[matched]
    scored = held_out.scores[tuning.step][matched], corpus.y[rows], corpus.weights[rows]
    calibrations[tuning.step] = temper(calibrations[tuning.step], *scored)
    tuning = Tuning(calibrations, tuning.priors, tuning.step)
    for goal, label, level in settings.goals:
        k = corpus.position_of(label)
        scores = tuning.log_odds(held_out, tuning.step).astype(float)
        margins = scores[:, k] - np.delete(scores, k, axis=1).max(axis=1)
        margins[matched] /= held_out.trust[tuning.step][matched]
        margins[~matched] = np.inf if tuning.priors.argmax() == k else -np.inf
        shift = shift_for(goal, level, margins, corpus.y[held_out.rows] == k, corpus.weights[held_out.rows])
        if shift is None:
            raise TermsiftError(
                f"No boundary gives {label!r} a {goal} of {level} on held-out texts. Ask for less."
            )
        calibrations[tuning.step] = calibrations[tuning.step].moved(k, shift)
    return tuning
