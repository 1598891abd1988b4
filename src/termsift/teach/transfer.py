"""From a labelled source and a target to a finished model."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import count
from typing import Any, Literal

import numpy as np

from termsift.core import progress
from termsift.core.arrays import Array, Label
from termsift.core.errors import TermsiftError, check_choice
from termsift.data.labels import UNLABELLED
from termsift.learn.corpus import Corpus
from termsift.learn.parameters import AdaptingParameters, BayesParameters, ModelParameters, names_of
from termsift.learn.settings import Settings, settings_like
from termsift.learn.supervised import fit_model
from termsift.linear.metrics import macro_f1
from termsift.model.model import Model
from termsift.model.overlap import sketch_of
from termsift.model.training_record import Training
from termsift.teach.bayes import AdaptedBayes, BayesOptions
from termsift.teach.boundaries import class_shares, offsets_for
from termsift.teach.class_mix import MixEstimate, read_mix, transferred_scores
from termsift.teach.confidence import settle_on_target
from termsift.teach.domains import Domains
from termsift.teach.encoder import Teacher, is_able
from termsift.teach.scorers import BayesScorer, Scorer, SvmScorer, VectorScorer, standardised
from termsift.teach.self_training import CAUTIOUS, LABELLED_WEIGHT, QUICK, self_train
from termsift.teach.target import Target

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
        if unfit := [name for name in ("tags", "other", "other_rate") if name in given]:
            raise TermsiftError(
                f"`{unfit[0]}=` does not apply to adapting, which gives each text one class. "
                "Label some of the new texts, and train on those with `X_unlabelled=`."
            )
        for name in given:
            check_choice("setting", name, names_of(AdaptingParameters))
        chosen = AdaptingParameters(**given)
        settings, bayes = (
            {name: getattr(chosen, name) for name in names_of(group)}
            for group in (ModelParameters, BayesParameters)
        )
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
    domains: Domains
    general_terms: list[str] | None  # where the method has its own


def transfer(source: Corpus, target: Target, recipe: Recipe, teacher: Teacher | None) -> Transfer:
    given = read_mix(recipe.class_mix, target.classes)
    # Terms of one source text would add to naive Bayes's smoothing, and to nothing else.
    domains = Domains(source, target, recipe.settings, strict=recipe.is_bayes)
    before = fit_model(source, recipe.settings).model
    chances, counts = before.score_texts(target.texts).probabilities, target.rows.counts
    calls = np.array([target.classes.index(label) for label in source.classes])[chances.argmax(axis=1)]
    unadapted = class_shares(calls, counts, domains.n_classes)
    estimate = vectors = None
    if recipe.bayes.hold_mix:
        first, vectors = _first_scores(domains, teacher)
        estimate = MixEstimate(domains, given, unadapted, first, are_clustered=vectors is not None)
    if estimate and not recipe.is_bayes:
        general, draft = None, _self_trained(domains, estimate, first[domains.n_source :], vectors)
        mix = estimate.mix
    else:
        bayes = AdaptedBayes(domains, estimate, recipe.bayes)
        general, (draft, mix) = bayes.general_terms, bayes.fit()

    def by_class(mix: Array) -> dict[Label, float]:
        return dict(zip(target.classes, mix.round(6).tolist(), strict=True))

    assumed = ClassMix(by_class(mix), by_class(domains.source_mix), estimate.origin if estimate else "free")
    n_labelled = round(counts[target.labelled].sum())
    training = Training(
        method=recipe.method,
        texts=round(source.n_texts) + n_labelled,
        texts_fitted=round(source.repeats.sum()) + n_labelled,
        settings=_record(recipe, assumed, round(counts.sum()), n_labelled),
        teaching={"teacher": teacher.name} if teacher and vectors else {},
        sketch=sketch_of(np.concatenate([source.rows.keys, target.rows.keys[target.labelled]])),
    )
    confidence = float(np.average(chances.max(axis=1), weights=counts))
    model = settle_on_target(draft, domains, mix, recipe.bayes.hold_mix, confidence, training)
    return Transfer(model, before, assumed, domains, general)


def _first_scores(domains: Domains, teacher: Teacher | None) -> tuple[Array, VectorScorer | None]:
    """All texts' scores by a fit to the source, and the teacher's vectors if they are worth having."""
    n_source, y, weights = domains.n_source, domains.source_y, domains.source_weights

    def in_source_mix(scores: Array) -> Array:
        scores = standardised(scores)
        return scores + offsets_for(scores[:n_source], domains.source_mix, weights)

    def on_source(scores: Array) -> float:
        return macro_f1(y, scores[:n_source].argmax(axis=1), weights)

    by_terms = in_source_mix(transferred_scores(domains))
    if teacher:
        vectors, rest = (
            VectorScorer.of(teacher, domains.texts, y, domains.n_classes),
            len(by_terms) - n_source,
        )
        by_vectors = in_source_mix(vectors(np.pad(y, (0, rest)), np.pad(weights, (0, rest))))
        if is_able(on_source(by_vectors), on_source(by_terms), len(np.unique(y)), _ABLE):
            return by_vectors, vectors
        progress.warn(
            f"The teacher {teacher.name} is not used: on held-out source texts it does worse than their "
            "terms. Choose one that knows their language and their subject."
        )
    return by_terms, None


def _self_trained(
    domains: Domains, estimate: MixEstimate, first: Array, vectors: VectorScorer | None
) -> Model:
    """A model of the source and the last guesses, whose boundaries are not yet set."""
    target, settings, n_source = domains.target, domains.settings, domains.n_source
    # Across domains the vectors carry over better than the terms do, and get twice their say.
    scorers: list[Scorer] = (
        [BayesScorer(domains.values, domains.n_classes), vectors, vectors]
        if vectors
        else [SvmScorer(domains.values, domains.n_classes, n_source, domains.vocabulary.groups, settings)]
    )
    rounds = count()

    def hold(scores: Array) -> Array:
        if next(rounds):
            estimate.update(scores)
        return estimate.hold(scores)

    weights = np.concatenate(
        [_SOURCE_WEIGHT * domains.source_weights, np.where(target.labelled, LABELLED_WEIGHT, 1)]
    )
    known = np.concatenate([domains.source_y, target.rows.y])
    schedule = QUICK if vectors else CAUTIOUS
    y = self_train(scorers, known, weights, known != UNLABELLED, first, hold, schedule, "Adapting")[n_source:]
    return fit_model(domains.corpus(y, weights, domains.vocabulary_for(y)), settings).model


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
    unused: list[str] = [goal for goal in ("recall", "precision", "other") if goal in recorded]
    unused += ["overrides"] * bool(model.overrides) + ["teacher"] * (is_bayes and "teacher" in recorded)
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
