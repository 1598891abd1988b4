"""Adapt a model to a new domain, as a choice among the steps of `training.pipeline`.

1. Pseudo-label: a fit to the source labels the target, in the target's class distribution.
2. Fit, and 3. predict out of fold: as in plain training, on both domains. Adapted naive Bayes has its own.
4. Calibrate: on the target texts.

Nothing is evaluated, since the target has no held-out labels.
"""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from termsift.adaptation.bayes import AdaptedBayes
from termsift.adaptation.calibration import calibrate_on_target
from termsift.adaptation.class_distribution import (
    ESTIMATE,
    TargetShares,
    estimate_target_shares,
    read_class_mix,
)
from termsift.adaptation.domains import check_overlap, source_shares
from termsift.adaptation.pseudo_labels import InitialScores, initial_scores, pseudo_label
from termsift.adaptation.settings import AdaptingSettings
from termsift.adaptation.target import read_target
from termsift.core.arrays import Array, Label
from termsift.data.dataset import Dataset
from termsift.data.sampling import note_sample
from termsift.model.model import Model
from termsift.model.overlap import sketch_of
from termsift.semisupervised.encoder import open_teacher
from termsift.training.common_words import count_common_words
from termsift.training.features.corpus import read_labelled
from termsift.training.fitting.learner import Draft
from termsift.training.pipeline import fit_model
from termsift.training.training_set import TrainingSet
from termsift.training.validation.held_out import HeldOut


@dataclass(frozen=True)
class ClassMix:
    """Each class's share of the target, as assumed, and of the source."""

    target: dict[Label, float]
    source: dict[Label, float]
    # "given" by the user, from "labels" on target texts, "estimated" from the texts alone, or left "free".
    origin: Literal["given", "labels", "estimated", "free"]


@dataclass(frozen=True)
class Adapted:
    """An adapted model, with what it was made from."""

    model: Model
    unadapted: Model  # of the source alone
    mix: ClassMix
    data: TrainingSet  # whose labelled rows are the source, and whose pool is the target
    general_terms: list[str] | None  # where the method has its own


class _Fit(NamedTuple):
    """What a method has learnt, before calibration."""

    draft: Draft
    held_out: HeldOut | None
    shares: Array  # the class distribution of the target's pseudo-labels
    general_terms: list[str] | None = None
    teacher: str | None = None


def adapt_model(
    source: Dataset, target: Dataset, labelled: Dataset | None, settings: AdaptingSettings
) -> Adapted:
    """The model for the target. `labelled` has labels for some of its texts; its own are never read."""
    data = _read_domains(source, target, labelled, settings)
    given = read_class_mix(settings.class_mix, data.classes)
    unadapted = fit_model(data.corpus, data.settings.unfinished()).model
    unadapted_scores = unadapted.score_texts(data.pool.texts)

    known = None
    if settings.bayes.hold_mix:
        initial = initial_scores(data)
        source_classes = np.array([data.classes.index(label) for label in data.labelled.classes])
        # A teacher is used where terms do not carry over, so their predictions are no check on it.
        predicted = None if initial.vectors else source_classes[unadapted_scores.predicted]
        known = estimate_target_shares(data, given, initial.scores, predicted)
        if settings.class_mix != ESTIMATE:
            known.check_agreement(data.classes)
    if known and not settings.is_bayes:
        fit = _fit_by_self_training(data, initial, known)
    else:
        fit = _fit_by_bayes(data, known, settings)

    confidence = float(np.average(unadapted_scores.confidence, weights=data.pool.rows.counts))
    model = calibrate_on_target(fit.draft, fit.held_out, data, fit.shares, confidence)
    mix = ClassMix(
        target=_by_class(fit.shares, data),
        source=_by_class(source_shares(data), data),
        origin=known.origin if known else "free",
    )
    return Adapted(
        _with_record(model, data, settings, mix, fit.teacher), unadapted, mix, data, fit.general_terms
    )


def _read_domains(
    source: Dataset, target: Dataset, labelled: Dataset | None, settings: AdaptingSettings
) -> TrainingSet:
    """A training set whose labelled rows are the source, and whose pool is the target."""
    training = settings.training
    teacher = open_teacher(training.teacher, target, training.n_jobs)
    source_sample = read_labelled(source, training, warn_unlabelled=True)
    target_sample = read_target(target, labelled, source_sample.classes, settings.new_classes, training)
    data = TrainingSet(source, source_sample, training, target_sample, teacher, is_new_domain=True)
    if data.corpus.unsampled:
        note_sample(data.corpus.repeats.sum(), data.corpus.n_texts, source)
    check_overlap(data)
    return data


def _fit_by_self_training(data: TrainingSet, initial: InitialScores, known: TargetShares) -> _Fit:
    corpus, shares = pseudo_label(data, initial, known)
    trained = fit_model(corpus, data.settings.unfinished())
    teacher = data.teacher.name if data.teacher and initial.vectors else None
    return _Fit(Draft(trained.model, corpus), trained.held_out, shares, teacher=teacher)


def _fit_by_bayes(data: TrainingSet, known: TargetShares | None, settings: AdaptingSettings) -> _Fit:
    bayes = AdaptedBayes(data, known.combined() if known else None, settings.bayes)
    draft, shares = bayes.fit()
    held_out = bayes.held_out(draft) if data.settings.sets_boundary else None
    return _Fit(draft, held_out, shares, bayes.general_terms)


def _by_class(shares: Array, data: TrainingSet) -> dict[Label, float]:
    return dict(zip(data.classes, shares.round(6).tolist(), strict=True))


def _with_record(
    model: Model, data: TrainingSet, settings: AdaptingSettings, mix: ClassMix, teacher: str | None
) -> Model:
    """The model with the record of how it was made."""
    target = data.pool.rows
    n_target_labels = round(target.counts[target.is_labelled].sum())
    of_target = {
        "class_mix": {str(label): share for label, share in mix.target.items()},
        "class_mix_origin": mix.origin,
        "target_texts": round(target.counts.sum()),
        "target_labels": n_target_labels,
    }
    return model.recording(
        method=settings.method,
        texts=round(data.corpus.n_texts) + n_target_labels,
        texts_fitted=round(data.corpus.repeats.sum()) + n_target_labels,
        settings=settings.record() | of_target,
        reading=dict(data.dataset.reading),
        teaching={"teacher": teacher} if teacher else {},
        sketch=sketch_of(data.rows.keys[data.rows.is_labelled]),
        common_words=count_common_words(data),
    )
