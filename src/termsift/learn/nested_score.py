"""Honest scores of the whole procedure, by nested cross-validation.

Each fold is scored with a count, a calibration and a boundary that were chosen on other folds, from fits
that had not seen it either.
"""

from dataclasses import dataclass

import numpy as np

from termsift.core.arrays import Array, softmax
from termsift.learn.cross_validation import CrossValidation, Hidden
from termsift.learn.model_choice import choose_model
from termsift.linear.metrics import macro_f1
from termsift.model.training_record import CurvePoint


@dataclass(frozen=True)
class NestedScore:
    """Held-out predictions for rows of a corpus, and the score at each term count."""

    rows: Array  # positions in the corpus; the next four arrays stand beside them
    predicted: Array
    confidence: Array  # in the predicted class
    label_probability: Array
    n_terms: Array
    curve: list[CurvePoint]
    fold_scores: Array  # (n_counts, n_folds): macro-F1


def score_nested(trials: CrossValidation, choose: bool) -> NestedScore:
    """With `choose`, each fold is predicted at the term count chosen for it; else at the largest."""
    corpus, settings, plan = trials.corpus, trials.settings, trials.plan
    trials.run(plan.trials, "Cross-validating")
    trials.run((trial for part in plan.parts() for trial, _ in plan.parts_blind_to(*part)), "Scoring")

    def predict(hidden: Hidden, fold: int) -> tuple[Array, ...]:
        others, own = trials.gather(plan.parts_blind_to(hidden, fold)), trials.gather([(hidden, fold)])
        choice = choose_model(corpus, settings, others, plan.folds != fold, choose)
        by_count = np.column_stack(
            [choice.log_odds(own, step).argmax(axis=1) for step in range(len(own.scores))]
        )
        chances = softmax(choice.log_odds(own, choice.step))
        label_probability = chances[np.arange(len(own.rows)), corpus.y[own.rows]]
        return (
            own.rows,
            chances.argmax(axis=1),
            chances.max(axis=1),
            label_probability,
            own.n_terms[choice.step],
            by_count,
        )

    results = zip(*(predict(*part) for part in plan.parts()), strict=True)
    rows, predicted, confidence, label_probability, n_terms, by_count = map(np.concatenate, results)

    y, weights, folds = corpus.y[rows], corpus.score_weights[rows], plan.folds[rows]
    groups = plan.trials if len(plan.trials) > 1 else [Hidden({fold}) for _, fold in plan.parts()]
    insides = [np.isin(folds, list(group)) for group in groups]
    fold_scores = np.array(
        [
            [macro_f1(y[inside], guesses[inside], weights[inside]) for inside in insides]
            for guesses in by_count.T
        ]
    )
    counts = trials.counts or [len(trials.first_fits[0].columns)]
    curve = [
        CurvePoint(count, round(macro_f1(y, guesses, weights), 4), round(float(scores.std(ddof=1)), 4))
        for count, guesses, scores in zip(counts, by_count.T, fold_scores, strict=True)
    ]
    return NestedScore(rows, predicted, confidence, label_probability, n_terms, curve, fold_scores)
