"""The calibration step of adapting, which is done on the target texts although they have no labels."""

from bisect import bisect_left

import numpy as np

from termsift.core import progress
from termsift.core.arrays import Array, softmax
from termsift.linear.calibration import Calibration
from termsift.model.model import Model
from termsift.training.calibration.calibrator import Calibrator
from termsift.training.calibration.finishing import finish
from termsift.training.fitting.learner import Draft
from termsift.training.training_set import TrainingSet
from termsift.training.validation.folds import MIN_TEXTS
from termsift.training.validation.held_out import HeldOut

_SLOPES = 0.9 ** np.arange(50)
# At a low slope the priors overrule the terms. They may change this share of the predictions.
_MOST_CHANGED = 0.01


def calibrate_on_target(
    draft: Draft, held_out: HeldOut | None, data: TrainingSet, shares: Array, confidence: float
) -> Model:
    """The finished model, with `shares` as its priors and about this mean `confidence` on the target.

    Any recall, precision or "none of these" is set on the target texts too. `held_out` has out-of-fold
    scores for rows of either domain.
    """
    settings = data.settings
    scored = HeldOut.of_model(draft.model, draft.corpus, np.arange(data.n_labelled, len(data.texts)))
    calibrator = _tempered(scored, data.pool.rows.counts, shares, confidence)

    # A fit is surer of its own texts than of new ones, so thresholds are set on held-out ones if possible.
    if held_out and (is_target := held_out.rows >= data.n_labelled).sum() >= MIN_TEXTS:
        scored = held_out.take(is_target)
    calibrator = _with_goals(calibrator, scored, draft, data)

    # The corpus weighs its rows, but the model should say how many texts contain each term.
    term_texts = draft.model.matcher.count(data.texts, settings.n_jobs)[0].getnnz(axis=0)
    counted = Draft(draft.model.replace(term_texts=term_texts, n_jobs=settings.n_jobs), draft.corpus)
    model, _ = finish(counted, settings, calibrator, scored.rows, calibrator.scores(scored))
    return model


def _tempered(scored: HeldOut, weights: Array, priors: Array, confidence: float) -> Calibrator:
    """The calibrator with the lowest slope that keeps the predictions, and this mean confidence.

    This is temperature scaling. A model that has learnt from its own pseudo-labels is too sure of them.
    """
    has_terms = scored.bias_shares[0] > 0

    def calibrator_at(slope: float) -> Calibrator:
        return Calibrator(Calibration(slope, np.zeros(len(priors))), priors)

    if not has_terms.any():
        return calibrator_at(1)
    weights = weights[has_terms]
    predicted = calibrator_at(1).scores(scored)[has_terms].argmax(axis=1)

    def is_too_low(slope: float) -> bool:
        probabilities = softmax(calibrator_at(slope).scores(scored)[has_terms])
        changed = np.average(probabilities.argmax(axis=1) != predicted, weights=weights)
        mean_confidence = np.average(probabilities.max(axis=1), weights=weights)
        return bool(changed > _MOST_CHANGED or mean_confidence < confidence)

    first_too_low = bisect_left(_SLOPES, True, key=is_too_low)
    return calibrator_at(float(_SLOPES[max(first_too_low - 1, 0)]))


def _with_goals(calibrator: Calibrator, scored: HeldOut, draft: Draft, data: TrainingSet) -> Calibrator:
    """The calibrator with thresholds for the user's recall or precision, by the model's own probabilities.

    The model records no promise. The target's own labels are no evidence, as they shaped the pseudo-labels.
    """
    rows, lengths = data.rows.take(scored.rows), draft.corpus.vocabulary.found.lengths
    for goal, label, level in data.settings.goals:
        k = draft.corpus.position_of(label)
        probabilities = calibrator.scored(scored, lengths).probabilities[:, k]
        members = np.where(rows.is_labelled, rows.y == k, probabilities)
        calibrator = calibrator.reaching(goal, level, k, scored, members, rows.counts)
        share = np.average(calibrator.predict(scored) == k, weights=rows.counts)
        progress.warn(
            f"For that {goal}, {share:.1%} of the target is called {label!r}. The {goal} is not promised: it "
            f"rests on the model's own probabilities, so measure the {goal} on labelled target texts that "
            "were drawn at random."
        )
    return calibrator
