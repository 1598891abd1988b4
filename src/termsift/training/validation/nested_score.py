"""Predictions by which to score the whole of training, from nested cross-validation.

Each fold is predicted with a size, a calibration and thresholds that were chosen on other folds, from fits
that had not seen it either.
"""

from dataclasses import dataclass

import numpy as np

from termsift.core.arrays import Array
from termsift.core.threads import map_threads
from termsift.linear.metrics import macro_f1
from termsift.model.answers import Scored
from termsift.model.training_record import CurvePoint
from termsift.training.calibration.calibrator import calibrate_sizes, choose_calibrator
from termsift.training.sampling_design import SamplingDesign
from termsift.training.validation.cross_validation import CrossValidation
from termsift.training.validation.folds import HeldOutFold, Split


@dataclass(frozen=True)
class NestedScore:
    """Held-out predictions for rows of a corpus, and the score at each size."""

    rows: Array  # positions in the corpus; the next three arrays stand beside them
    predicted: Array
    confidence: Array  # in the prediction
    label_probability: Array
    curve: list[CurvePoint]
    fold_scores: Array  # (n_sizes, n_folds): macro-F1
    tag_probabilities: Array | None = None  # for tags, shape (n_rows, n_tags), which `predicted` has too


@dataclass(frozen=True)
class _FoldPredictions:
    """One fold's part of a `NestedScore`."""

    rows: Array
    predicted: Array
    confidence: Array
    label_probability: Array
    predicted_by_size: Array  # (n_rows, n_sizes), with a further axis for tags
    tag_probabilities: Array  # with no columns for classes


def score_nested(validation: CrossValidation, design: SamplingDesign) -> NestedScore:
    """The predictions for every fold of the plan."""
    learner, plan = validation.learner, validation.plan
    corpus = learner.corpus
    validation.run(plan.splits, "Cross-validating")
    validation.run(
        (inner.split for outer in plan.outer_folds() for inner in plan.inner_folds(outer)), "Scoring"
    )

    def predict_fold(outer: HeldOutFold) -> _FoldPredictions:
        inner = validation.scores_of(plan.inner_folds(outer))
        calibrators = calibrate_sizes(learner, design, inner, is_seen=plan.folds != outer.fold)
        own = validation.scores_of([outer])
        chosen = choose_calibrator(calibrators, learner, design, inner)
        scored = chosen.scored(own, corpus.vocabulary.found.lengths)
        has_tags = corpus.membership is not None
        return _FoldPredictions(
            own.rows,
            chosen.predict(own),
            scored.confidence,
            _label_probability(scored, (corpus.truth if has_tags else corpus.y)[own.rows]),
            np.stack([calibrator.predict(own) for calibrator in calibrators], axis=1),
            scored.probabilities if has_tags else np.empty((len(own.rows), 0)),
        )

    folds = map_threads(predict_fold, plan.outer_folds(), learner.settings.n_jobs)
    joined = _FoldPredictions(
        *map(np.concatenate, zip(*(vars(fold).values() for fold in folds), strict=True))
    )
    curve, fold_scores = _learning_curve(validation, joined)
    return NestedScore(
        joined.rows,
        joined.predicted,
        joined.confidence,
        joined.label_probability,
        curve,
        fold_scores,
        None if corpus.membership is None else joined.tag_probabilities,
    )


def _label_probability(scored: Scored, truth: Array) -> Array:
    """The probability of each row's class or, for tags, of its least probable tag or absence of one."""
    probabilities = scored.probabilities
    if truth.ndim == 2:
        return np.where(truth, probabilities, 1 - probabilities).min(axis=1)
    return probabilities[np.arange(len(truth)), truth]


def _learning_curve(
    validation: CrossValidation, predictions: _FoldPredictions
) -> tuple[list[CurvePoint], Array]:
    """The macro-F1 of each size over all the rows, and in each fold, shape (n_sizes, n_folds)."""
    if not validation.first_fits:  # The learner does more than select terms, and has no sizes to compare.
        return [], np.empty((0, 0))
    learner, plan = validation.learner, validation.plan
    if learner.corpus.scale:  # The curve is of macro-F1.
        return [], np.empty((0, 0))
    y = learner.corpus.truth[predictions.rows]
    weights = learner.corpus.score_weights[predictions.rows]
    # A single holdout has two halves, whose scores give the spread.
    splits = plan.splits if len(plan.splits) > 1 else [Split({fold}) for _, fold in plan.outer_folds()]
    masks = [plan.rows_in(split)[predictions.rows] for split in splits]
    term_counts = learner.sizes.counts
    if learner.sizes.count_weights or not term_counts:
        term_counts = [max(len(fit.columns), 1) for fit in validation.first_fits]

    curve, fold_scores = [], []
    for n_terms, predicted in zip(term_counts, predictions.predicted_by_size.swapaxes(0, 1), strict=True):
        in_folds = [macro_f1(y[mask], predicted[mask], weights[mask]) for mask in masks]
        overall = round(macro_f1(y, predicted, weights), 4)
        spread = round(float(np.std(in_folds, ddof=1)), 4)
        curve.append(CurvePoint(n_terms + len(learner.settings.strengths), overall, spread))
        fold_scores.append(in_folds)
    return curve, np.array(fold_scores)
