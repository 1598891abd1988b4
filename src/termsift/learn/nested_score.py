"""Honest scores of the whole procedure, by nested cross-validation.

Each fold is scored with a size, a calibration and a boundary that were chosen on other folds, from fits
that had not seen it either.
"""

from dataclasses import dataclass

import numpy as np

from termsift.core.arrays import Array
from termsift.core.threads import map_threads
from termsift.learn.cross_validation import CrossValidation, Hidden
from termsift.learn.model_choice import choose_model
from termsift.linear.metrics import macro_f1
from termsift.model.training_record import CurvePoint


@dataclass(frozen=True)
class NestedScore:
    """Held-out predictions for rows of a corpus, and the score at each size."""

    rows: Array  # positions in the corpus; the next four arrays stand beside them
    predicted: Array
    confidence: Array  # in the predicted class
    label_probability: Array
    n_terms: Array  # (n_rows, n_sizes)
    curve: list[CurvePoint]
    fold_scores: Array  # (n_sizes, n_folds): macro-F1
    tag_probabilities: Array | None = None  # for tags, shape (n_rows, n_tags), which `predicted` has too


def score_nested(trials: CrossValidation, choose: bool) -> NestedScore:
    """Each fold's predictions: with `choose` at the size chosen for it, and else at the largest."""
    corpus, settings, plan = trials.corpus, trials.settings, trials.plan
    trials.run(plan.trials, "Cross-validating")
    trials.run((trial for part in plan.parts() for trial, _ in plan.parts_blind_to(*part)), "Scoring")

    are_tags, lengths = corpus.membership is not None, corpus.vocabulary.found.lengths

    def predict(part: tuple[Hidden, int]) -> tuple[Array, ...]:
        others, own = trials.gather(plan.parts_blind_to(*part)), trials.gather([part])
        choice = choose_model(corpus, settings, others, plan.folds != part[1], choose)
        by_size = np.stack([choice.calls(own, step) for step in range(len(own.scores))], axis=1)
        scored, truth = choice.scored(own, lengths), corpus.truth[own.rows]
        chances = scored.probabilities
        # Of a text's tags, the call for or against one that is least probable.
        of_label = (
            np.where(truth, chances, 1 - chances).min(axis=1)
            if are_tags
            else chances[np.arange(len(truth)), truth]
        )
        return (
            own.rows,
            scored.predicted,
            scored.confidence,
            of_label,
            own.n_terms.T,
            by_size,
            chances if are_tags else of_label,
        )

    results = zip(*map_threads(predict, plan.parts(), settings.n_jobs), strict=True)
    rows, predicted, confidence, label_probability, n_terms, by_size, chances = map(np.concatenate, results)

    y, weights, folds = corpus.truth[rows], corpus.score_weights[rows], plan.folds[rows]
    groups = plan.trials if len(plan.trials) > 1 else [Hidden({fold}) for _, fold in plan.parts()]
    insides, by_size = [np.isin(folds, list(group)) for group in groups], by_size.swapaxes(0, 1)
    fold_scores = np.array(
        [[macro_f1(y[inside], calls[inside], weights[inside]) for inside in insides] for calls in by_size]
    )
    by_terms = trials.sizes.counts and not trials.sizes.count_weights
    counts = trials.sizes.counts if by_terms else [max(len(fit.columns), 1) for fit in trials.first_fits]
    curve = [
        CurvePoint(
            count + len(settings.strengths),
            round(macro_f1(y, calls, weights), 4),
            round(float(scores.std(ddof=1)), 4),
        )
        for count, calls, scores in zip(counts, by_size, fold_scores, strict=True)
    ]
    return NestedScore(
        rows,
        predicted,
        confidence,
        label_probability,
        n_terms,
        curve,
        fold_scores,
        chances if are_tags else None,
    )
