"""From a labelled source and a target to a finished model."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import count
from typing import Any, Literal

import numpy as np

from termsift.core import progress
from termsift.core.arrays import Array, Label
from termsift.core.errors import TermsiftError, check_choice
from termsift.data.dataset import Dataset
from termsift.data.sampling import note_sample
from termsift.learn.corpus import Corpus, read_labelled
from termsift.learn.cross_validation import MIN_TEXTS, HeldOut
from termsift.learn.finishing import finish
from termsift.learn.model_choice import Choice
from termsift.learn.parameters import AdaptingParameters, BayesParameters, names_of
from termsift.learn.settings import Settings, settings_like
from termsift.learn.supervised import fit_model
from termsift.learn.training_set import TrainingSet
from termsift.linear.metrics import macro_f1
from termsift.model.model import Model
from termsift.model.overlap import sketch_of
from termsift.teach.bayes import AdaptedBayes, BayesOptions
from termsift.teach.boundaries import offsets_for
from termsift.teach.confidence import calibrate_on_target
from termsift.teach.domains import (
    check_overlap,
    source_labels,
    source_mix,
    target_vocabulary,
    transferred_scores,
)
from termsift.teach.encoder import is_able, open_teacher
from termsift.teach.scorers import BayesScorer, Scorer, SvmScorer, VectorScorer, standardised
from termsift.teach.self_training import CAUTIOUS, LABELLED_WEIGHT, QUICK, self_train
from termsift.teach.target import read_target
from termsift.teach.target_mix import TargetMix, read_mix

METHODS = ("self-training", "adapted-bayes")

# Against 1 for a target text with a guess.
_SOURCE_WEIGHT = 0.3
# No target labels would show the harm that a weak teacher does, so it must nearly match the terms.
_ABLE = 0.9


@dataclass(frozen=True)
class Recipe:
    """How to adapt, checked before any text is read. `DomainAdapter` says what each part means."""

    method: str
    class_mix: Any
    new_classes: list[Label]
    settings: Settings
    bayes: BayesOptions

    @staticmethod
    def of(given: Mapping[str, Any]) -> "Recipe":
        """From any of the `AdaptingParameters`."""
        if "tags" in given:
            raise TermsiftError(
                "`tags=` does not apply to adapting, which gives each text one class. "
                "Label some of the new texts, and train on those with `X_unlabelled=`."
            )
        for name in given:
            check_choice("setting", name, names_of(AdaptingParameters))
        chosen = AdaptingParameters(**given)
        bayes = {name: getattr(chosen, name) for name in names_of(BayesParameters)}
        settings = {name: getattr(chosen, name) for name in names_of(Settings) if hasattr(chosen, name)}
        if chosen.method == "adapted-bayes":  # A published method keeps to whole terms.
            settings["beginnings"] = False
        declared = [] if chosen.new_classes is None else list(chosen.new_classes)
        return Recipe(chosen.method, chosen.class_mix, declared, Settings(**settings), BayesOptions(**bayes))

    def __post_init__(self) -> None:
        check_choice("method", self.method, METHODS)
        if not self.is_bayes and (changed := self.bayes.changed()):
            raise TermsiftError(
                f"Only the method adapted-bayes takes {', '.join(changed)}. Choose that method."
            )
        if self.is_bayes and (self.settings.selector, self.settings.learner) != ("auto", "svm"):
            raise TermsiftError("adapted-bayes chooses and weighs its own terms. Set no selector or learner.")
        if self.is_bayes and self.settings.teacher is not None:
            raise TermsiftError("adapted-bayes learns from counts alone. Set no `teacher=`, or no `method=`.")
        if self.settings.learner == "naive-bayes":
            raise TermsiftError("Self-training cannot end in naive Bayes. Choose the method adapted-bayes.")
        if self.class_mix is not None and not self.bayes.hold_mix:
            raise TermsiftError("A class mix is of no use unless it is held. Drop one of the two settings.")

    @property
    def is_bayes(self) -> bool:
        return self.method == "adapted-bayes"


@dataclass(frozen=True)
class ClassMix:
    """Each class's share of the target, as assumed, and of the source."""

    target: dict[Label, float]
    source: dict[Label, float]
    # "given" by the user, from "labels" on target texts, "estimated" from the texts alone, or left "free".
    origin: Literal["given", "labels", "estimated", "free"]


@dataclass(frozen=True)
class Transfer:
    """An adapted model, with what it was made from."""

    model: Model
    before: Model  # of the source alone
    mix: ClassMix
    data: TrainingSet  # whose labelled rows are the source, and whose pool is the target
    general_terms: list[str] | None  # where the method has its own


def transfer(source: Dataset, target: Dataset, labelled: Dataset | None, recipe: Recipe) -> Transfer:
    """The model for the target. `labelled` has labels for some of its texts; its own are never read."""
    settings = recipe.settings
    teacher = open_teacher(settings.teacher, target, settings.n_jobs)
    sample = read_labelled(source, settings, warn_unlabelled=True)
    pool = read_target(target, labelled, sample.classes, recipe.new_classes, settings)
    given, rows = read_mix(recipe.class_mix, pool.classes), pool.rows
    data = TrainingSet(source, sample, settings, pool, teacher, is_new_domain=True)
    if data.corpus.unsampled:
        note_sample(data.corpus.repeats.sum(), data.corpus.n_texts, source)
    check_overlap(data)

    before = fit_model(data.corpus, settings.unfinished())
    unadapted = before.model.score_texts(pool.texts)
    estimate = vectors = held_out = None
    if recipe.bayes.hold_mix:
        first, vectors = _first_scores(data)
        estimate = TargetMix(data, given, before, unadapted.predicted, first, are_clustered=bool(vectors))
    if estimate and not recipe.is_bayes:
        general, corpus = None, _self_trained(data, estimate, first[data.n_labelled :], vectors)
        trained = fit_model(corpus, settings.unfinished())
        draft, held_out, mix = trained.model, trained.held_out, estimate.mix
    else:
        bayes = AdaptedBayes(data, estimate, recipe.bayes)
        general, (draft, corpus, mix) = bayes.general_terms, bayes.fit()
        held_out = bayes.held_out(draft, corpus) if settings.sets_boundary else None
    confidence = float(np.average(unadapted.confidence, weights=rows.counts))
    scored = HeldOut.of(draft, corpus, np.arange(data.n_labelled, len(data.texts)))
    choice = calibrate_on_target(scored, rows.counts, mix, recipe.bayes.hold_mix, confidence)
    # A fit is surer of its own texts than of new ones, so boundaries are set on held-out ones if possible.
    if held_out and (is_target := held_out.rows >= data.n_labelled).sum() >= MIN_TEXTS:
        scored = held_out.take(is_target)
    model = _finished(draft, corpus, data, choice, scored)

    def by_class(mix: Array) -> dict[Label, float]:
        return dict(zip(data.classes, mix.round(6).tolist(), strict=True))

    assumed = ClassMix(by_class(mix), by_class(source_mix(data)), estimate.origin if estimate else "free")
    n_labelled = round(rows.counts[rows.is_labelled].sum())
    model = model.recording(
        method=recipe.method,
        texts=round(data.corpus.n_texts) + n_labelled,
        texts_fitted=round(data.corpus.repeats.sum()) + n_labelled,
        settings=_record(recipe, assumed, round(rows.counts.sum()), n_labelled),
        reading=dict(source.reading),
        teaching={"teacher": teacher.name} if teacher and vectors else {},
        sketch=sketch_of(data.rows.keys[data.rows.is_labelled]),
    )
    return Transfer(model, before.model, assumed, data, general)


def _finished(draft: Model, corpus: Corpus, data: TrainingSet, choice: Choice, scored: HeldOut) -> Model:
    """The finished model, with any recall, precision or "none of these" set on the `scored` target texts."""
    settings, rows, lengths = data.settings, data.rows.take(scored.rows), corpus.vocabulary.found.lengths
    # The corpus weighs its rows, but the model should say how many texts hold each term.
    term_texts = draft.matcher.count(data.texts, settings.n_jobs)[0].getnnz(axis=0)
    draft = draft.replace(term_texts=term_texts, n_jobs=settings.n_jobs)
    for goal, label, level in settings.goals:
        k = corpus.position_of(label)
        members = np.where(rows.is_labelled, rows.y == k, choice.scored(scored, lengths).probabilities[:, k])
        calibration, gap = choice.reaching(goal, level, k, scored, 0, members, rows.counts)
        choice = Choice([calibration], choice.priors, 0, gap)
        share = np.average(choice.calls(scored, 0) == k, weights=rows.counts)
        progress.warn(
            f"For that {goal}, {share:.1%} of the target is called {label!r}. This rests on the model's own "
            f"probabilities, so measure the {goal} on labelled target texts."
        )
    return finish(draft, corpus, settings, choice, scored.rows, choice.scored(scored, lengths))[0]


def _first_scores(data: TrainingSet) -> tuple[Array, VectorScorer | None]:
    """All texts' scores by a fit to the source, and the teacher's vectors if they are worth having."""
    n_source, (y, weights) = data.n_labelled, source_labels(data)

    def in_source_mix(scores: Array) -> Array:
        scores = standardised(scores)
        return scores + offsets_for(scores[:n_source], source_mix(data), weights)

    def on_source(scores: Array) -> float:
        return macro_f1(y, scores[:n_source].argmax(axis=1), weights)

    by_terms = in_source_mix(transferred_scores(data))
    if data.teacher:
        vectors, rest = VectorScorer.of(data), len(data.pool.texts)
        by_vectors = in_source_mix(vectors(np.pad(y, (0, rest)), np.pad(weights, (0, rest))))
        if is_able(on_source(by_vectors), on_source(by_terms), len(np.unique(y)), _ABLE):
            return by_vectors, vectors
        progress.warn(
            f"The teacher {data.teacher.name} is not used: on held-out source texts it does worse than their "
            "terms. Choose one that knows their language and their subject."
        )
    return by_terms, None


def _self_trained(
    data: TrainingSet, estimate: TargetMix, first: Array, vectors: VectorScorer | None
) -> Corpus:
    """The source and the target, with the last guesses for its labels."""
    n_classes, rounds = len(data.classes), count()
    # Across domains the vectors carry over better than the terms do, and get twice their say.
    scorers: list[Scorer] = (
        [BayesScorer(data.values, n_classes), vectors, vectors]
        if vectors
        else [SvmScorer(data.values, n_classes, data.n_labelled, data.vocabulary.groups, data.settings)]
    )

    def hold(scores: Array) -> Array:
        if next(rounds):
            estimate.update(scores)
        return estimate.hold(scores)

    in_target = np.where(data.pool.rows.is_labelled, LABELLED_WEIGHT, 1)
    weights = np.concatenate([_SOURCE_WEIGHT * source_labels(data)[1], in_target])
    schedule = QUICK if vectors else CAUTIOUS
    y = self_train(scorers, data.rows.y, weights, data.rows.is_labelled, first, hold, schedule, "Adapting")
    return data.with_guesses(y, weights, target_vocabulary(data))


def _record(recipe: Recipe, mix: ClassMix, n_target: int, n_labelled: int) -> dict[str, Any]:
    record = recipe.settings.record()
    if recipe.is_bayes:
        record.pop("beginnings", None)  # That was the method's choice, which `like` must not pass on.
        record |= {"learner": "naive-bayes", "adapted_bayes": recipe.bayes.changed()}
    return record | {
        "class_mix": {str(label): share for label, share in mix.target.items()},
        "class_mix_origin": mix.origin,
        "target_texts": n_target,
        "target_labels": n_labelled,
    }


def adapting_settings_like(model: Model, given: Mapping[str, Any]) -> dict[str, Any]:
    """The settings `given`, on top of whichever of the model's apply to the method."""
    if model.gives_tags:
        raise TermsiftError("That model gives tags, and adapting does not apply to those. Leave out `like=`.")
    recorded = model.training.settings
    method = given.get("method", model.training.method if model.training.method in METHODS else METHODS[0])
    is_bayes = method == "adapted-bayes"
    unused = ["teacher"] * (is_bayes and "teacher" in recorded)
    unused += ["lexicon"] * ("lexicon_terms" in recorded)
    unused += ["selector"] * (
        "selector_object" in recorded or (is_bayes and recorded.get("selector", "auto") != "auto")
    )
    unused += ["learner"] * (recorded.get("learner") == ("logistic" if is_bayes else "naive-bayes"))
    if unused:
        progress.note(
            f"Not taken over from that model, since {method} has no use for it: {', '.join(unused)}."
        )
    dropped = {*unused, *(["learner"] if is_bayes else [])} - given.keys()
    carried = settings_like(model, {**given, **dict.fromkeys(dropped)})
    if is_bayes and isinstance(own := recorded.get("adapted_bayes"), Mapping):
        carried = {name: own[name] for name in names_of(BayesParameters) if name in own} | carried
    applying = {*given, *names_of(AdaptingParameters)} - dropped
    return {name: value for name, value in carried.items() if name in applying} | {"method": method}
