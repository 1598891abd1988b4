"""From a labelled source and a target to a finished model."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from termsift.adapt.bayes import AdaptedBayes, BayesOptions
from termsift.adapt.changes import Changes, ClassMix
from termsift.adapt.comparing import compare_terms
from termsift.adapt.domains import Domains
from termsift.adapt.finishing import finish
from termsift.adapt.holding import shares
from termsift.adapt.mix import MixEstimate, read_mix
from termsift.adapt.self_training import self_train
from termsift.adapt.target import Target
from termsift.core.arrays import Array
from termsift.core.errors import TermsiftError, check_choice
from termsift.learn.corpus import Corpus
from termsift.learn.settings import Settings
from termsift.learn.training import train
from termsift.model.model import Model, softmax
from termsift.model.records import Label, Training

METHODS = ("self-training", "adapted-bayes")


@dataclass(frozen=True)
class Recipe:
    """How to adapt, checked before any text is read. `DomainAdapter` says what each part means."""

    method: str = METHODS[0]
    class_mix: Any = None
    settings: Settings = field(default_factory=Settings)
    bayes: BayesOptions = field(default_factory=BayesOptions)

    def __post_init__(self) -> None:
        check_choice("method", self.method, METHODS)
        if not self.is_bayes and (changed := self.bayes.changed()):
            raise TermsiftError(
                f"Only the method adapted-bayes takes {', '.join(changed)}. Choose that method."
            )
        if self.is_bayes and (self.settings.selector, self.settings.learner) != ("auto", "svm"):
            raise TermsiftError("adapted-bayes chooses and weighs its own terms. Set no selector or learner.")
        if self.settings.learner == "naive-bayes":
            raise TermsiftError("Self-training cannot end in naive Bayes. Choose the method adapted-bayes.")
        if self.class_mix is not None and not self.bayes.hold_mix:
            raise TermsiftError("A class mix is of no use unless it is held. Drop one of the two settings.")

    @property
    def is_bayes(self) -> bool:
        return self.method == "adapted-bayes"


def adapt(source: Corpus, source_texts: list[str], target: Target, recipe: Recipe) -> tuple[Model, Changes]:
    """`source_texts` stand for the rows of `source`."""
    given = read_mix(recipe.class_mix, target.classes)
    domains = Domains(source, source_texts, target, recipe.settings)
    before = train(source, recipe.settings).model
    chances, counts = softmax(before.score_texts(target.texts)[0]), target.rows.counts
    calls = np.array([target.classes.index(label) for label in source.classes])[chances.argmax(axis=1)]
    unadapted = shares(calls, counts, domains.n_classes)
    estimate = MixEstimate(domains, given, unadapted) if recipe.bayes.hold_mix else None
    if estimate and not recipe.is_bayes:
        general, (draft, mix) = None, self_train(domains, estimate)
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
    )
    confidence = float(np.average(chances.max(axis=1), weights=counts))
    model = finish(draft, domains, mix, recipe.bayes.hold_mix, confidence, training)

    differs = model.score_texts(target.texts)[0].argmax(axis=1) != calls
    return model, Changes(
        assumed,
        *compare_terms(before, model, domains, general),
        new_classes=[label for label in target.classes if label not in source.classes],
        source_texts=round(source.n_texts),
        target_texts=round(counts.sum()),
        labelled_texts=n_labelled,
        relabelled=float(np.average(differs, weights=counts)),
    )


def _record(recipe: Recipe, mix: ClassMix, n_target: int, n_labelled: int) -> dict[str, Any]:
    record = recipe.settings.record()
    if recipe.is_bayes:
        record |= {"learner": "naive-bayes", "adapted_bayes": recipe.bayes.changed()}
    return record | {
        "class_mix": {str(label): share for label, share in mix.target.items()},
        "class_mix_origin": mix.origin,
        "target_texts": n_target,
        "target_labels": n_labelled,
    }
