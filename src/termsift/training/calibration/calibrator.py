"""Fit the probabilities and thresholds of each size of model to held-out scores, and choose a size."""

from dataclasses import dataclass, replace

import numpy as np

from termsift.core.arrays import Array, sigmoid, softmax
from termsift.linear.calibration import Calibration, calibrate, calibrate_slope
from termsift.linear.learners import LEARNERS
from termsift.linear.metrics import macro_f1
from termsift.linear.ordered_metrics import spearman
from termsift.linear.soft_calibration import calibrate_soft
from termsift.linear.tag_calibration import calibrate_tags
from termsift.linear.thresholds import Threshold, choose_threshold, likeliest_start
from termsift.model.answer_rule import AnswerRule
from termsift.model.answers import Scored
from termsift.model.saturation import Saturation
from termsift.model.scale import Scale
from termsift.training.calibration.saturation import fit_saturation
from termsift.training.calibration.size_choice import best_size
from termsift.training.fitting.learner import Learner
from termsift.training.sampling_design import SamplingDesign
from termsift.training.validation.folds import MIN_TEXTS
from termsift.training.validation.held_out import HeldOut


@dataclass(frozen=True)
class Calibrator:
    """Turns the uncalibrated scores of one size of model into those of a finished model."""

    calibration: Calibration
    priors: Array
    step: int = 0  # the position of the size
    shortfall: float = 0.0  # how far the best threshold stays under the user's recall or precision
    saturation: Saturation | None = None
    is_supported: bool = True  # whether the exact bound holds for that recall or precision
    scale: Scale | None = None  # of ordered labels

    def scores(self, held_out: HeldOut) -> Array:
        """The calibrated scores, shape (n_rows, n_classes)."""
        distinct_shares, share_of_row = np.unique(held_out.bias_shares[self.step], return_inverse=True)
        starts = self._rule.starts(distinct_shares).astype(np.float32)
        return held_out.scores[self.step] * np.float32(self.calibration.slope) + starts[share_of_row]

    def predict(self, held_out: HeldOut) -> Array:
        """The predictions, as `Scored.predicted` has them, or for ordered labels the numbers."""
        scores = self.scores(held_out)
        return (
            self.scale.score(softmax(scores.astype(float))[:, 1]) if self.scale else self._rule.calls(scores)
        )

    def scored(self, held_out: HeldOut, lengths: Array) -> Scored:
        """The predictions with their scores. `lengths` are those of all the corpus's rows."""
        scores = self.scores(held_out)
        n_terms = held_out.n_terms[self.step]
        saturated = self.saturation.applied(scores, n_terms) if self.saturation else None
        return Scored(scores, n_terms, lengths[held_out.rows], self._rule.calls(scores), saturated=saturated)

    def folded_into(self, held_out: HeldOut) -> HeldOut:
        """The rows at this size alone, as a model with the calibration in its weights would score them."""
        own_size = slice(self.step, self.step + 1)
        bias_shares = held_out.bias_shares[own_size]
        offsets = bias_shares[..., None] * self.calibration.offsets.astype(np.float32)
        scores = held_out.scores[own_size] * np.float32(self.calibration.slope) + offsets
        return HeldOut(held_out.rows, scores, bias_shares, held_out.n_terms[own_size])

    def reaching(
        self, goal: str, level: float, k: int, held_out: HeldOut, members: Array, weights: Array
    ) -> "Calibrator":
        """The calibrator whose threshold gives class k a "recall" or "precision" of `level`, if any does.

        `members` says whether each row is in the class. A row that is no evidence has a weight of 0.
        """
        scores = self.scores(held_out).astype(float)
        tag_thresholds = self.calibration.thresholds
        if tag_thresholds is None:
            margins, probabilities = self._margins(scores, k, held_out), softmax(scores)[:, k]
        else:
            margins, probabilities = scores[:, k], sigmoid(scores[:, k])
        threshold = _least_margin(goal, level, margins, probabilities, members, weights)

        if tag_thresholds is None:
            calibration = self.calibration.moved(k, -threshold.value)
        else:
            tag_thresholds = tag_thresholds.copy()
            tag_thresholds[k] = sigmoid(np.array(threshold.value)).clip(1e-4, 1)
            calibration = replace(self.calibration, thresholds=tag_thresholds)
        shortfall = round(max(threshold.error_rate - (1 - level), 0), 9)
        return replace(
            self, calibration=calibration, shortfall=shortfall, is_supported=threshold.is_supported
        )

    def _margins(self, scores: Array, k: int, held_out: HeldOut) -> Array:
        """How far class k's bias could fall before each row went to another class.

        It is infinite for a row with no term, which gets the commonest class whatever the bias.
        """
        bias_shares = held_out.bias_shares[self.step]
        leads = scores[:, k] - np.delete(scores, k, axis=1).max(axis=1)
        without_terms = np.full(len(leads), np.inf if self.priors.argmax() == k else -np.inf)
        return np.divide(leads, bias_shares, out=without_terms, where=bias_shares > 0)

    @property
    def _rule(self) -> AnswerRule:
        """The rule of the finished model. Its bias is only what calibration adds to the fit's."""
        return AnswerRule(self.calibration.offsets, self.priors, self.calibration.thresholds)


def _least_margin(
    goal: str, level: float, margins: Array, probabilities: Array, members: Array, weights: Array
) -> Threshold:
    """The margin from which rows get the class."""
    if goal == "precision":
        start = likeliest_start(margins, 1 - probabilities, weights)
        return choose_threshold(margins, 1.0 - members, 1 - level, weights, among_accepted=True, start=start)
    # Recall limits the rate at which the class's own rows are refused, and those have the lowest margins.
    refusal = choose_threshold(-margins, np.ones(len(margins)), 1 - level, weights * members)
    return refusal._replace(value=-refusal.value)


def calibrate_sizes(
    learner: Learner, design: SamplingDesign, held_out: HeldOut, is_seen: Array
) -> list[Calibrator]:
    """A calibrator for each of the learner's sizes. The priors come from the rows in the mask `is_seen`."""
    corpus, settings = learner.corpus, learner.settings
    y = corpus.truth[held_out.rows]
    weights = design.calibration_weights(corpus)[held_out.rows]
    usual_slope = LEARNERS[settings.learner].usual_slope
    priors = design.priors(corpus, is_seen)

    def calibration_at(step: int) -> Calibration:
        has_terms = held_out.bias_shares[step] > 0
        rows = slice(None) if has_terms.all() else has_terms  # A slice copies nothing.
        evidence = held_out.scores[step][rows], y[rows], weights[rows]
        if corpus.membership is not None:
            return calibrate_tags(*evidence, usual_slope)
        if corpus.scale:
            low, high = design.calibration_priors(corpus, is_seen)
            mean = high / (low + high)  # Where one side has only a trace, they add up to more than 1.
            return calibrate_soft(*evidence, held_out.bias_shares[step][rows], mean)
        if learner.keeps_threshold:
            return calibrate_slope(*evidence, usual_slope)
        return calibrate(*evidence, design.calibration_priors(corpus, is_seen), usual_slope)

    calibrators = [
        Calibrator(calibration_at(step), priors, step, scale=corpus.scale)
        for step in range(len(held_out.scores))
    ]
    for goal, label, level in settings.goals:
        k = corpus.position_of(label)
        members = y[:, k] if y.ndim == 2 else y == k
        evidence = design.scoring_weights(corpus)[held_out.rows]
        if not (evidence * members).any():
            # The promise will say that no random text supports it, but the other rows still give a threshold.
            evidence = weights
        calibrators = [one.reaching(goal, level, k, held_out, members, evidence) for one in calibrators]
    return calibrators


def choose_calibrator(
    calibrators: list[Calibrator], learner: Learner, design: SamplingDesign, held_out: HeldOut
) -> Calibrator:
    """The calibrator of the best size, or of the largest where the user has set the size."""
    corpus, settings = learner.corpus, learner.settings
    y = corpus.truth[held_out.rows]
    weights = design.calibration_weights(corpus)[held_out.rows]
    chosen = calibrators[-1]
    if settings.chooses_size and len(calibrators) > 1 and len(y) >= MIN_TEXTS:
        predictions = [calibrator.predict(held_out) for calibrator in calibrators]
        scores = [
            spearman(y, predicted, weights).value if corpus.scale else macro_f1(y, predicted, weights)
            for predicted in predictions
        ]
        failings = [(calibrator.shortfall, not calibrator.is_supported) for calibrator in calibrators]
        allowed = np.array([failing == min(failings) for failing in failings])
        chosen = calibrators[best_size(np.array(scores), y, allowed)]
    if y.ndim == 2 or settings.sets_boundary:
        return chosen
    saturation = fit_saturation(chosen.scores(held_out), held_out.n_terms[chosen.step], y, weights)
    return replace(chosen, saturation=saturation)
