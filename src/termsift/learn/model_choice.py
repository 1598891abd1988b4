"""Choose the size of the model, its calibration and its boundaries from held-out scores."""

from dataclasses import dataclass, replace

import numpy as np

from termsift.core.arrays import Array, sigmoid
from termsift.learn.corpus import Corpus
from termsift.learn.cross_validation import MIN_TEXTS, HeldOut
from termsift.learn.settings import Settings
from termsift.linear.calibration import Calibration, calibrate, calibrate_tags, shift_for, temper
from termsift.linear.learners import LEARNERS
from termsift.linear.metrics import difference_error, macro_f1
from termsift.model.answers import Scored
from termsift.model.weighting import intercepts, prior_scores

# A smaller model must be shown to lose less macro-F1 than this, with so many standard errors to spare. So
# where the folds cannot tell the sizes apart, the largest stays.
_TOLERATED_LOSS = 0.005
_DOUBT = 0.3
# With so few rows a small model often leads by luck, and must be a whole standard error clear.
_FEW_ROWS = 300


@dataclass(frozen=True)
class Choice:
    """A calibration for each size, and the position of the chosen size."""

    calibrations: list[Calibration]
    priors: Array
    step: int
    shortfall: float = 0.0  # how far the best boundary stays under the user's recall or precision

    def log_odds(self, held_out: HeldOut, step: int) -> Array:
        """The scores that a finished model would give, shape (n_rows, n_classes)."""
        calibration = self.calibrations[step]
        scores, from_priors = (
            calibration.apply(held_out.scores[step]),
            prior_scores(self.priors, calibration.thresholds is not None),
        )
        # The offsets join the bias, so where the priors stand in for that, they stand in for the offsets too.
        few = held_out.bias_shares[step] < 1
        scores[few] += intercepts(
            held_out.bias_shares[step][few], log_priors=from_priors - calibration.offsets
        )
        return scores

    def calls(self, held_out: HeldOut, step: int) -> Array:
        """Its predictions, as `Scored.predicted` has them."""
        return self.calibrations[step].calls(self.log_odds(held_out, step))

    def scored(self, held_out: HeldOut, lengths: Array) -> Scored:
        """Its answers at the chosen size. `lengths` are those of all the corpus's rows."""
        scores = self.log_odds(held_out, self.step)
        return Scored(
            scores,
            held_out.n_terms[self.step],
            lengths[held_out.rows],
            self.calibrations[self.step].calls(scores),
        )


def choose_model(corpus: Corpus, settings: Settings, held_out: HeldOut, known: Array, choose: bool) -> Choice:
    """With `choose`, take the smallest size that is shown to be about as good as the best; else the last.

    The priors come from the rows in the mask `known`.
    """
    y, weights = corpus.truth[held_out.rows], corpus.weights[held_out.rows]
    steps, usual_slope = range(len(held_out.scores)), LEARNERS[settings.learner].usual_slope

    def with_terms(step: int) -> tuple[Array, Array, Array]:
        matched = held_out.bias_shares[step] > 0
        return (
            (held_out.scores[step], y, weights)
            if matched.all()
            else (held_out.scores[step][matched], y[matched], weights[matched])
        )

    if corpus.membership is not None:
        calibrations = [calibrate_tags(*with_terms(step), usual_slope) for step in steps]
    else:
        calibrations = [
            calibrate(*with_terms(step), corpus.priors(known, damped=True), usual_slope) for step in steps
        ]
    choice, shortfalls = Choice(calibrations, corpus.priors(known), steps[-1]), np.zeros(len(steps))
    for goal, label, level in settings.goals:
        for step in steps:
            calibrations[step], shortfalls[step] = _reaching(
                goal, level, corpus.position_of(label), choice, held_out, step, y, weights
            )

    chosen = steps[-1]
    if choose and len(y) >= MIN_TEXTS:
        calls = [choice.calls(held_out, step) for step in steps]
        chosen = _smallest_as_good(calls, y, weights, allowed=shortfalls == shortfalls.min())
    if len(y) >= MIN_TEXTS and not settings.goals and corpus.membership is None:
        calibrations[chosen] = temper(calibrations[chosen], *with_terms(chosen))
    return replace(choice, step=chosen, shortfall=float(shortfalls[chosen]))


def _reaching(
    goal: str, level: float, k: int, choice: Choice, held_out: HeldOut, step: int, y: Array, weights: Array
) -> tuple[Calibration, float]:
    """The calibration that brings class k's "recall" or "precision" nearest to `level`, and the gap."""
    calibration, scores = choice.calibrations[step], choice.log_odds(held_out, step).astype(float)
    if calibration.thresholds is not None:
        shift, gap = shift_for(goal, level, scores[:, k], y[:, k], weights)
        is_own = np.arange(y.shape[1]) == k
        return replace(
            calibration,
            thresholds=np.where(is_own, sigmoid(np.array(-shift)).clip(1e-4, 1), calibration.thresholds),
        ), gap
    # How far the class's bias could fall before each row went to another class.
    shares, leads = held_out.bias_shares[step], scores[:, k] - np.delete(scores, k, axis=1).max(axis=1)
    fixed = np.full(len(leads), np.inf if choice.priors.argmax() == k else -np.inf)
    shift, gap = shift_for(
        goal, level, np.divide(leads, shares, out=fixed, where=shares > 0), y == k, weights
    )
    return calibration.moved(k, shift), gap


def _smallest_as_good(calls: list[Array], y: Array, weights: Array, allowed: Array) -> int:
    scores = [macro_f1(y, called, weights) for called in calls]
    # The true curve is smooth, so a point's neighbours say something about it too.
    curve = np.where(
        allowed, np.convolve(np.pad(scores, 1, "reflect", reflect_type="odd"), [0.25, 0.5, 0.25], "valid"), -1
    )

    def assured(rival: int) -> Array:
        """Each size's score, less what chance may have given it over the rival's."""
        errors = [
            0 if step == rival else difference_error(y, called, calls[rival])
            for step, called in enumerate(calls)
        ]
        return curve - (_DOUBT if len(y) > _FEW_ROWS else 1) * np.array(errors)

    best = int(assured(int(np.flatnonzero(allowed)[-1])).argmax())
    # The largest size that is tried for tags is small already.
    return int(np.argmax(assured(best) >= curve[best] - _TOLERATED_LOSS * (y.ndim == 1)))
