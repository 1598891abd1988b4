"""Set the least confidence that `max_error` asks for, and record the evidence for each promise."""

from typing import NamedTuple

import numpy as np

from termsift.core import progress
from termsift.core.arrays import Array
from termsift.linear.statistics import upper_bound
from termsift.linear.thresholds import choose_threshold, effective_counts, rows_needed
from termsift.model.answer_rule import AnswerRule
from termsift.model.answers import Scored
from termsift.model.model import Model
from termsift.model.promise import Promise
from termsift.training.calibration.calibrator import Calibrator
from termsift.training.calibration.out_of_scope import ScopeFit
from termsift.training.calibration.overrides import overrule
from termsift.training.features.corpus import Corpus
from termsift.training.sampling_design import SamplingDesign
from termsift.training.settings import Settings
from termsift.training.validation.folds import N_FOLDS

# The share of the rows that each fold's fit has learnt from. The final fit has all of them and is more
# confident, so at one threshold it answers more texts and makes more errors. The threshold allows for errors
# that grow in proportion to the rows.
_FOLD_SHARE = 1 - 1 / N_FOLDS


class _Answers(NamedTuple):
    """The finished model's held-out answers for the rows that are evidence, as `Scored` has them."""

    truth: Array
    predicted: Array
    confidence: Array
    weights: Array


def with_promises(
    model: Model,
    corpus: Corpus,
    settings: Settings,
    design: SamplingDesign,
    calibrator: Calibrator,
    rows: Array,
    scores: Array,
    scope: ScopeFit | None,
) -> Model:
    """The finished model with its `min_confidence`, and with a record of its promises.

    `scores` are the calibrated held-out ones of the corpus's `rows`. Errors are counted after "none of these"
    and the overrides, since those change answers too.
    """
    if settings.max_error is None and not settings.goals:
        return model
    answers = _held_out_answers(model, corpus, design, rows, scores, scope)
    promises = [
        _class_promise(goal, corpus.position_of(label), level, corpus, answers, calibrator.is_supported)
        for goal, label, level in settings.goals
    ]
    if settings.max_error is not None:
        min_confidence, promise = _error_promise(settings.max_error, answers)
        model = model.replace(min_confidence=min_confidence).sealed()
        promises.append(promise)

    for promise in promises:
        if design.is_estimate or not promise.is_supported:
            cause = "were not drawn at random" if design.is_estimate else "do not support it"
            progress.warn(
                f"`{promise.goal}=` of {promise.level:g} is not promised: the labelled texts {cause}."
            )
    return model.recording(promises=[one.as_estimate() if design.is_estimate else one for one in promises])


def _held_out_answers(
    model: Model, corpus: Corpus, design: SamplingDesign, rows: Array, scores: Array, scope: ScopeFit | None
) -> _Answers:
    weights = design.scoring_weights(corpus)[rows]
    truth = corpus.truth[rows]
    if scope:
        predicted = np.where(scope.is_rejected, len(model.classes_), scope.best_class)
        confidence = scope.confidence
    else:
        predicted = AnswerRule(model.bias_, model.priors_, model.thresholds_).calls(scores)
        unused = np.zeros(len(rows))
        confidence = Scored(scores.astype(float), unused, unused, predicted).confidence
    if model.overrides:
        texts = corpus.texts_at(rows)
        predicted = _after_overrides(model, texts, predicted)
        # An override is certain, so no threshold leaves its texts unanswered.
        confidence = np.where(model.score_texts(texts).is_overridden, np.inf, confidence)
    if corpus.unknown is not None:
        predicted = predicted & ~corpus.unknown[rows]
    return _Answers(truth, predicted, confidence, weights)


def _after_overrides(model: Model, texts: list[str], predicted: Array) -> Array:
    """The predictions once the overrides apply, without any tags that only overrides give."""
    n_classes = len(model.classes_)
    if model.gives_tags:
        predicted = np.pad(predicted, [(0, 0), (0, len(model.labels_) - n_classes)])
    everything = np.ones(predicted.shape, bool)
    predicted, _ = overrule(model, texts, predicted, predicted, np.ones(len(texts)), everything)
    return predicted[:, :n_classes] if model.gives_tags else predicted


def _error_promise(max_error: float, answers: _Answers) -> tuple[float, Promise]:
    """The least confidence to answer at, and the promise of `max_error`."""
    is_error = answers.predicted != answers.truth
    if is_error.ndim == 2:
        is_error = is_error.any(axis=1)
    threshold = choose_threshold(answers.confidence, is_error, _FOLD_SHARE * max_error, answers.weights)
    min_confidence = float(np.clip(threshold.value, 0, 1))
    is_answered = answers.confidence >= min_confidence
    counts = effective_counts(answers.weights)
    answered = round(float(counts @ is_answered), 3)
    evidence = _evidence(counts, is_error & is_answered, max_error)
    return min_confidence, Promise("max_error", max_error, *evidence, answered=answered)


def _class_promise(
    goal: str, k: int, level: float, corpus: Corpus, answers: _Answers, passed_test: bool
) -> Promise:
    """The promise of class k's "recall" or "precision"."""
    if answers.truth.ndim == 2:
        has_class, gets_class = answers.truth[:, k], answers.predicted[:, k]
    else:
        has_class, gets_class = answers.truth == k, answers.predicted == k
    if goal == "recall":
        counts = effective_counts(answers.weights * has_class)
    else:
        counts = effective_counts(answers.weights) * gets_class
    evidence = _evidence(counts, has_class != gets_class, 1 - level, passed_test)
    return Promise(goal, float(level), *evidence, label=corpus.classes[k])


def _evidence(
    counts: Array, is_error: Array, max_rate: float, passed_test: bool = True
) -> tuple[float, float, bool, int | None]:
    """The `errors`, `texts`, `is_supported` and `texts_needed` of a `Promise`.

    A threshold that has not `passed_test` was picked for its few errors, so no bound on them holds.
    """
    errors, texts = round(float(counts @ is_error), 3), round(float(counts.sum()), 3)
    if passed_test and upper_bound(errors, texts) <= max_rate:
        return errors, texts, True, None
    needed = rows_needed(errors / texts if texts else 0, max_rate)
    return errors, texts, False, needed and max(needed, int(texts) + 1)
