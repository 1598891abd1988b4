"""Train on a training set: with its unlabelled texts or its teacher, unless the labels alone do better.

A model that has learnt from pseudo-labels would look too good on those. So it is calibrated and scored on
labelled rows, and pseudo-labelling is repeated without each fold of them.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from termsift.core import progress
from termsift.core.arrays import Array
from termsift.core.errors import TermsiftError
from termsift.linear.metrics import f1_gaps, macro_f1
from termsift.semisupervised.class_distribution import estimate_class_shares, shares_of_unlabelled
from termsift.semisupervised.pseudo_labels import PseudoLabeller
from termsift.semisupervised.screening import screened
from termsift.semisupervised.word_vectors import WordVectorLearner
from termsift.training.common_words import count_common_words
from termsift.training.features.corpus import Corpus, TrainingRows
from termsift.training.fitting.learner import Learner
from termsift.training.fitting.sizes import sizes_to_try
from termsift.training.notes import note_weak_spots
from termsift.training.pipeline import Trained, Validated, choose_size, cross_validate, fit_final
from termsift.training.sampling_design import SamplingDesign
from termsift.training.training_set import TrainingSet
from termsift.training.validation.folds import MIN_TEXTS, FoldPlan
from termsift.training.validation.score_record import language_model_record, scoring_design

# A class with fewer different texts loses too much of itself when one is held out.
_FEWEST_TO_HOLD_OUT = 3
# The level of the test by which the labels alone win. A few rows often rank two models wrongly, so the
# higher score is not enough, and they seldom reach 5% even where the loss is large.
_TEST_LEVEL = 0.2


def train_model(data: TrainingSet) -> Trained:
    """The finished model. Its `Training.teaching` says what it has learnt from, beside the labels."""
    background = data.dataset.background
    if data.pool.texts or data.teacher:
        validated, design, facts = _with_pool_or_teacher(data)
    else:
        note_weak_spots(data.corpus)
        design = SamplingDesign.of(data.corpus)
        validated, facts = _labels_alone(data, design, data.settings.assess), {}

    corpus = validated.learner.corpus
    design = scoring_design(corpus, design, background)
    trained = fit_final(validated, design)
    facts |= design.record(corpus) | language_model_record(corpus, background, trained.nested)
    common_words = count_common_words(data, with_unlabelled="unlabelled_texts" not in facts.get("unfit", ()))
    model = trained.model.recording(
        teaching=facts, reading=dict(data.dataset.reading), common_words=common_words
    )
    return replace(trained, model=model)


def _with_pool_or_teacher(data: TrainingSet) -> tuple[Validated, SamplingDesign, dict[str, Any]]:
    """The way of learning to use, the design of the labels, and the record of what was compared."""
    settings, can_hold_out = data.settings, _can_hold_out(data.corpus)
    if can_hold_out:
        note_weak_spots(data.corpus)
    elif settings.sets_boundary:
        raise TermsiftError(
            f"A recall, a precision or `other=` is set on held-out labels, which takes {MIN_TEXTS} different "
            f"texts and {_FEWEST_TO_HOLD_OUT} in most classes. Label more, or leave the setting out."
        )
    data, unfit = screened(data)
    facts: dict[str, Any] = {"unfit": unfit} if unfit else {}
    design = SamplingDesign.of(data.corpus)
    only_labels = {"teacher": None, "unlabelled_texts": 0}
    if not data.pool.texts and not data.teacher:
        return _labels_alone(data, design, settings.assess), design, only_labels | {"tried": []} | facts

    progress.advance("Teaching", 0)
    plan = FoldPlan.usual(data.corpus, settings.random_state)
    if data.pool.texts:
        labeller = PseudoLabeller(data)
        if can_hold_out:
            design = replace(design, class_shares=estimate_class_shares(data, labeller, design))
        learner = _self_training_learner(data, labeller, design)
        # Half a fold is enough to calibrate a slope on, but not to set a threshold.
        if plan.can_tune and not settings.goals:
            plan = FoldPlan.in_pairs(data.corpus, settings.random_state, len(plan.splits))
    else:
        learner = WordVectorLearner.of(data)
    sources = {"teacher": data.teacher and data.teacher.name, "unlabelled_texts": len(data.pool.texts)}
    if not can_hold_out:
        unchecked = cross_validate(learner, replace(plan, splits=[]), design, assess=False)
        return unchecked, design, sources | {"tried": []} | facts

    taught = cross_validate(learner, plan, design, assess=True)
    alone = _labels_alone(data, design, assess=True)
    weights = scoring_design(data.corpus, design, data.dataset.background).scoring_weights(data.corpus)
    facts["tried"] = [
        only_labels | {"macro_f1": _macro_f1(alone, weights)},
        sources | {"macro_f1": _macro_f1(taught, weights)},
    ]
    if _is_better(alone, taught, design.calibration_weights(data.corpus)):
        return alone, design, only_labels | facts
    return taught, design, sources | facts


def _labels_alone(data: TrainingSet, design: SamplingDesign, assess: bool) -> Validated:
    corpus, settings = data.corpus, data.settings
    named = data.with_class_names(corpus.everything).corpus
    learner = Learner(corpus, settings, sizes_to_try(named, settings), data.with_class_names)
    return cross_validate(learner, FoldPlan.usual(corpus, settings.random_state), design, assess)


def _self_training_learner(data: TrainingSet, labeller: PseudoLabeller, design: SamplingDesign) -> Learner:
    """A learner of pseudo-labels. Those choose its size, since a few labels cannot tell sizes apart."""
    shares = shares_of_unlabelled(data, design)
    everything = labeller.training_rows(data.corpus.everything, shares)

    def add_rows(is_seen: Array) -> TrainingRows:
        return everything if is_seen.all() else labeller.training_rows(is_seen, shares)

    size = choose_size(everything.corpus, data.settings)
    return Learner(data.corpus, data.settings, size, add_rows, keeps_threshold=True)


def _can_hold_out(corpus: Corpus) -> bool:
    """Whether some labelled texts can be held out, and still leave most classes to learn."""
    sizes = corpus.distinct_class_sizes()
    return bool(2 * sizes[sizes >= _FEWEST_TO_HOLD_OUT].sum() > sizes.sum())


def _is_better(first: Validated, second: Validated, weights: Array) -> bool:
    """Whether the first has the higher held-out macro-F1, by more than chance would give (a paired test)."""
    if first.nested is None or second.nested is None:  # One cannot reach the user's recall or precision.
        return first.calibrator.shortfall < second.calibrator.shortfall
    rows, in_first, in_second = np.intersect1d(first.nested.rows, second.nested.rows, return_indices=True)
    truth = first.learner.corpus.truth[rows]
    gap, _, _ = f1_gaps(
        truth, second.nested.predicted[in_second], first.nested.predicted[in_first], weights[rows]
    )
    return bool(gap.size > 0 and gap.p_value < _TEST_LEVEL)


def _macro_f1(validated: Validated, weights: Array) -> float | None:
    """The held-out score, or None if the user's recall or precision is out of reach."""
    if validated.nested is None:
        return None
    corpus, rows = validated.learner.corpus, validated.nested.rows
    is_known = corpus.known_tags(rows)
    return round(macro_f1(corpus.truth[rows], validated.nested.predicted, weights[rows], is_known), 4)
