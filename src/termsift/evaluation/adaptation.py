"""What adapting changed: the class distribution, and the terms kept, gained and lost."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from statistics import median
from typing import Any

import numpy as np

from termsift.adaptation.pipeline import Adapted, ClassMix
from termsift.core.arrays import Array, Label
from termsift.core.interleaving import interleave
from termsift.core.results import Result
from termsift.data.dataset import Dataset
from termsift.evaluation.diff.model_changes import Leaning, paired_terms
from termsift.linear.statistics import ratio
from termsift.model.model import Model
from termsift.text.characters import is_punctuation
from termsift.text.terms.matching import Matcher
from termsift.training.training_set import TrainingSet

# A weight under this share of its model's median is too slight to say that a term favours a class.
_SLIGHT = 0.5


@dataclass(frozen=True)
class TermChange:
    """A term in the source's model and in the adapted one. None is a model that lacks it."""

    term: str
    before: Leaning | None
    after: Leaning | None
    source_texts: int
    target_texts: int
    in_words: str  # a beginning or a fragment as the word or the phrase that it mostly stands for


@dataclass(frozen=True)
class Changes:
    """Each list has the most influential term first."""

    mix: ClassMix
    general: list[TermChange]  # common in both domains, and for the same class in both
    learnt: list[TermChange]  # only in the adapted model
    dropped: list[TermChange]  # only in the source's model
    flipped: list[TermChange]  # in both, for different classes
    new_classes: list[Label]  # labels of target texts that the source lacks
    source_texts: int
    target_texts: int
    labelled_texts: int  # of the target texts
    relabelled: float  # the share of target texts on which the two models differ


@dataclass(frozen=True, repr=False)
class Adaptation(Result, view="adaptation"):
    """A model for a new domain.

    Attributes
    ----------
    model
        The adapted `Model`.
    changes
        The class distribution that was assumed, and the general, learnt, dropped and flipped terms.
    """

    model: Model
    changes: Changes
    target: Dataset  # for a report to quote

    def _document(self) -> Mapping[str, Any]:
        model, changes = self.model, self.changes
        mix = [
            {"label": label, "source": changes.mix.source[label], "target": share}
            for label, share in changes.mix.target.items()
        ]
        head = {
            "method": model.training.method,
            "terms": len(model.terms_),
            "teacher": model.training.teaching.get("teacher"),
        }
        rest = {name: value for name, value in vars(changes).items() if name != "mix"}
        return head | {"class_mix": mix, "class_mix_origin": changes.mix.origin} | rest


def describe_adaptation(adapted: Adapted, target: Dataset) -> Adaptation:
    """The adapted model, with how it differs from the model of the source alone."""
    data, pool = adapted.data, adapted.data.pool
    differs = adapted.unadapted.predict(pool.texts) != adapted.model.predict(pool.texts)
    changes = Changes(
        adapted.mix,
        *_compare_terms(adapted.unadapted, adapted.model, data, adapted.general_terms),
        new_classes=[label for label in data.classes if label not in data.labelled.classes],
        source_texts=round(data.corpus.n_texts),
        target_texts=round(pool.rows.counts.sum()),
        labelled_texts=round(pool.rows.counts[pool.rows.is_labelled].sum()),
        relabelled=float(np.average(differs, weights=pool.rows.counts)),
    )
    return Adaptation(adapted.model, changes, target)


def leading_changes(terms: list[TermChange], top: int) -> list[TermChange]:
    """The first `top` terms, from each class in turn, with no punctuation and one for a family of words."""
    by_class: dict[object, dict[str, TermChange]] = {}
    for change in terms:
        if (weight := change.after or change.before) and not is_punctuation(change.term):
            by_class.setdefault(weight.label, {}).setdefault(change.in_words, change)
    return list(interleave(*(own.values() for own in by_class.values())))[:top]


def _compare_terms(
    before: Model, after: Model, data: TrainingSet, general: Collection[str] | None
) -> tuple[list[TermChange], list[TermChange], list[TermChange], list[TermChange]]:
    """The general, learnt, dropped and flipped terms. A method may name its own `general` terms."""
    paired = sorted(paired_terms(before, after), key=lambda one: one.term)
    counts = Matcher([one.term for one in paired], after.rules).count(data.texts, after.n_jobs)[0]
    parts = counts[: data.n_labelled], counts[data.n_labelled :]
    text_counts = np.array([part.getnnz(axis=0) for part in parts])
    forms = before.forms_ | after.forms_
    changes = [
        TermChange(one.term, one.old, one.new, n_source, n_target, (forms.get(one.term) or [one.term])[0])
        for one, n_source, n_target in zip(paired, *text_counts.tolist(), strict=True)
    ]

    def ranked(chosen: Array, influence: Array) -> list[TermChange]:
        return [changes[at] for at in np.argsort(-influence, kind="stable") if chosen[at]]

    kinds = np.array([one.kind for one in paired])
    is_added, is_flipped = kinds == "added", kinds == "flipped"
    is_general = ~is_added if general is None else np.isin([one.term for one in paired], list(general))

    # Arrays of shape (2, n_terms) are for the source and for the target.
    rates = text_counts / [[part.shape[0]] for part in parts]
    weights = np.array(
        [_relative_weights([one.old for one in paired]), _relative_weights([one.new for one in paired])]
    )
    # A term is typical of a domain if it is strong and common there, and rare in the other.
    typical_of_source, typical_of_target = weights * np.sqrt(rates) * ratio(rates, rates.sum(axis=0)) ** 2
    # A term matters in both domains as far as it does in the one where it matters less.
    lesser_weight = np.where(is_added, weights[1], weights.min(axis=0))
    in_both = lesser_weight * np.sqrt(rates.min(axis=0)) * (lesser_weight >= _SLIGHT)
    return (
        ranked((in_both > 0) & is_general & ~is_flipped, in_both),
        ranked(is_added & (text_counts[1] > 0), typical_of_target),
        ranked(kinds == "removed", typical_of_source),
        ranked((in_both > 0) & is_flipped, in_both),
    )


def _relative_weights(leanings: list[Leaning | None]) -> Array:
    """Each term's weight in one model as a multiple of the median, or 0 if the model lacks the term."""
    usual = median([one.weight for one in leanings if one] or [1]) or 1
    return np.array([one.weight / usual if one else 0 for one in leanings])
