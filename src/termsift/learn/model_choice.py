"""Choose the size of the model, its calibration and its boundaries from held-out scores."""

from dataclasses import dataclass, replace

import numpy as np

from termsift.core.arrays import Array, sigmoid
from termsift.learn.corpus import Corpus
from termsift.learn.cross_validation import MIN_TEXTS, HeldOut
from termsift.learn.saturation import fit_saturation
from termsift.learn.settings import Settings
from termsift.learn.size_choice import best_size
from termsift.linear.calibration import Calibration, calibrate, calibrate_tags, shift_for
from termsift.linear.learners import LEARNERS
from termsift.model.answer_rule import AnswerRule
from termsift.model.answers import Scored
from termsift.model.saturation import Saturation


@dataclass(frozen=True)
class Choice:
    """A calibration for each size, and the position of the chosen size."""

    calibrations: list[Calibration]
    priors: Array
    step: int
    shortfall: float = 0.0  # how far the best boundary stays under the user's recall or precision
    saturation: Saturation | None = None  # at the chosen size

    def rule(self, step: int) -> AnswerRule:
        """The rule of a finished model of this size. Its bias is only what calibration adds to the fit's."""
        return AnswerRule(self.calibrations[step].offsets, self.priors, self.calibrations[step].thresholds)

    def scores(self, held_out: HeldOut, step: int) -> Array:
        """The scores that such a model would give, shape (n_rows, n_classes)."""
        shares, share_of_row = np.unique(held_out.bias_shares[step], return_inverse=True)
        starts = self.rule(step).starts(shares).astype(np.float32)
        return held_out.scores[step] * np.float32(self.calibrations[step].slope) + starts[share_of_row]

    def calls(self, held_out: HeldOut, step: int) -> Array:
        """Its predictions, as `Scored.predicted` has them."""
        return self.rule(step).calls(self.scores(held_out, step))

    def scored(self, held_out: HeldOut, lengths: Array) -> Scored:
        """Its answers at the chosen size. `lengths` are those of all the corpus's rows."""
        scores = self.scores(held_out, self.step)
        calls = self.rule(self.step).calls(scores)
        n_terms = held_out.n_terms[self.step]
        bent = self.saturation.applied(scores, n_terms) if self.saturation else None
        return Scored(scores, n_terms, lengths[held_out.rows], calls, saturated=bent)

    def applied(self, held_out: HeldOut) -> HeldOut:
        """The rows at the chosen size alone, with the calibration folded in as a finished model has it."""
        calibration, step = self.calibrations[self.step], slice(self.step, self.step + 1)
        shares, offsets = held_out.bias_shares[step], calibration.offsets.astype(np.float32)
        scores = held_out.scores[step] * np.float32(calibration.slope) + shares[..., None] * offsets
        return HeldOut(held_out.rows, scores, shares, held_out.n_terms[step])

    def reaching(
        self, goal: str, level: float, k: int, held_out: HeldOut, step: int, members: Array, weights: Array
    ) -> tuple[Calibration, float]:
        """The calibration that brings class k's "recall" or "precision" nearest to `level`, and the gap.

        `members` says whether each row is in the class, or how likely that is.
        """
        calibration, scores = self.calibrations[step], self.scores(held_out, step).astype(float)
        if calibration.thresholds is not None:
            shift, gap = shift_for(goal, level, scores[:, k], members, weights)
            thresholds = calibration.thresholds.copy()
            thresholds[k] = sigmoid(np.array(-shift)).clip(1e-4, 1)
            return replace(calibration, thresholds=thresholds), gap
        # How far the class's bias could fall before each row went to another class.
        shares, leads = held_out.bias_shares[step], scores[:, k] - np.delete(scores, k, axis=1).max(axis=1)
        fixed = np.full(len(leads), np.inf if self.priors.argmax() == k else -np.inf)
        margins = np.divide(leads, shares, out=fixed, where=shares > 0)
        shift, gap = shift_for(goal, level, margins, members, weights)
        return calibration.moved(k, shift), gap


def choose_model(corpus: Corpus, settings: Settings, held_out: HeldOut, known: Array, choose: bool) -> Choice:
    """The calibrations, and the last size or, with `choose`, the one that `best_size` picks.

    The priors come from the rows in the mask `known`.
    """
    y, weights = corpus.truth[held_out.rows], corpus.choosing_weights(known)[held_out.rows]
    steps, usual_slope = range(len(held_out.scores)), LEARNERS[settings.learner].usual_slope

    def with_terms(step: int) -> tuple[Array, Array, Array]:
        matched = held_out.bias_shares[step] > 0
        rows = slice(None) if matched.all() else matched  # A slice copies nothing.
        return held_out.scores[step][rows], y[rows], weights[rows]

    if corpus.membership is not None:
        calibrations = [calibrate_tags(*with_terms(step), usual_slope) for step in steps]
    else:
        calibrations = [
            calibrate(*with_terms(step), corpus.priors(known, damped=True), usual_slope) for step in steps
        ]
    choice, shortfalls = Choice(calibrations, corpus.priors(known), steps[-1]), np.zeros(len(steps))
    for goal, label, level in settings.goals:
        k = corpus.position_of(label)
        members = y[:, k] if y.ndim == 2 else y == k
        for step in steps:
            calibrations[step], shortfalls[step] = choice.reaching(
                goal, level, k, held_out, step, members, weights
            )

    chosen = steps[-1]
    if choose and len(y) >= MIN_TEXTS:
        calls = [choice.calls(held_out, step) for step in steps]
        chosen = best_size(calls, y, weights, allowed=shortfalls == shortfalls.min())
    if y.ndim == 1 and not settings.sets_boundary:
        saturation = fit_saturation(choice.scores(held_out, chosen), held_out.n_terms[chosen], y, weights)
        choice = replace(choice, saturation=saturation)
    return replace(choice, step=chosen, shortfall=float(shortfalls[chosen]))
