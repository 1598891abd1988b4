"""Adapt a model to a new domain, and say what changed: the class mix, and the terms kept, gained and lost."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from itertools import chain, zip_longest
from statistics import median
from typing import Any

import numpy as np

from termsift.core.arrays import Label
from termsift.core.results import Result
from termsift.data.dataset import Dataset
from termsift.data.sampling import note_sample
from termsift.learn.corpus import read_corpus
from termsift.model.model import Model
from termsift.teach.domains import Domains
from termsift.teach.encoder import open_teacher
from termsift.teach.target import read_target
from termsift.teach.transfer import ClassMix, Recipe, transfer
from termsift.text.characters import is_punctuation
from termsift.text.matching import Matcher

# A weight under this share of its model's median is too slight to say that a term speaks for a class.
_SLIGHT = 0.5


@dataclass(frozen=True)
class TermWeight:
    """The class that a term speaks for in one model, and its lead over the other classes' mean weight."""

    label: Label
    weight: float


@dataclass(frozen=True)
class TermChange:
    """A term in the source's model and in the adapted one. None is a model that lacks it."""

    term: str
    before: TermWeight | None
    after: TermWeight | None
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
class Adaptation(Result, view="adaptation.show_adaptation"):
    """A model for a new domain.

    Attributes
    ----------
    model
        The adapted `Model`.
    changes
        The class mix that was assumed, and the general, learnt, dropped and flipped terms.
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


def adapt_model(source: Dataset, target: Dataset, labelled: Dataset | None, recipe: Recipe) -> Adaptation:
    """`labelled` has labels for some target texts. The target's own labels are never read."""
    teacher = open_teacher(recipe.settings.teacher, target, recipe.settings.n_jobs)
    corpus = read_corpus(source, recipe.settings)
    if corpus.unsampled:
        note_sample(corpus.repeats.sum(), corpus.n_texts, source)
    texts = read_target(target, labelled, corpus.classes, recipe.new_classes, teacher is not None)
    done = transfer(corpus, texts, recipe, teacher)
    counts = texts.rows.counts
    changes = Changes(
        done.mix,
        *_compare_terms(done.before, done.model, done.domains, done.general_terms),
        new_classes=[label for label in texts.classes if label not in corpus.classes],
        source_texts=round(corpus.n_texts),
        target_texts=round(counts.sum()),
        labelled_texts=round(counts[texts.labelled].sum()),
        relabelled=float(
            np.average(done.before.predict(texts.texts) != done.model.predict(texts.texts), weights=counts)
        ),
    )
    return Adaptation(done.model.recording(reading=dict(source.reading)), changes, target)


def leading_changes(terms: list[TermChange], top: int) -> list[TermChange]:
    """Each class in turn gives its next term that is more than punctuation, and one for a family of words."""
    by_class: dict[object, dict[str, TermChange]] = {}
    for change in terms:
        if (weight := change.after or change.before) and not is_punctuation(change.term):
            by_class.setdefault(weight.label, {}).setdefault(change.in_words, change)
    turns = zip_longest(*(own.values() for own in by_class.values()))
    return list(filter(None, chain.from_iterable(turns)))[:top]


def _compare_terms(
    before: Model, after: Model, domains: Domains, general: Collection[str] | None
) -> tuple[list[TermChange], list[TermChange], list[TermChange], list[TermChange]]:
    """The general, learnt, dropped and flipped terms. A method may name its own `general` terms."""
    old, new = _term_weights(before), _term_weights(after)
    terms = sorted(old.keys() | new.keys())
    counts = Matcher(terms, after.rules).count(domains.texts, after.n_jobs)[0]
    parts = counts[: domains.n_source], counts[domains.n_source :]
    in_source, in_target = (part.getnnz(axis=0).tolist() for part in parts)
    forms = before.forms_ | after.forms_
    changes = [
        TermChange(term, old.get(term), new.get(term), n_source, n_target, (forms.get(term) or [term])[0])
        for term, n_source, n_target in zip(terms, in_source, in_target, strict=True)
    ]
    old_weight, new_weight = _relative_weight(old), _relative_weight(new)

    def rates(change: TermChange) -> tuple[float, float]:
        return change.source_texts / parts[0].shape[0], change.target_texts / parts[1].shape[0]

    def shared_influence(change: TermChange) -> float:
        weights = [new_weight(change.term), *([old_weight(change.term)] if change.before else [])]
        return min(weights) * np.sqrt(min(rates(change))) * (min(weights) >= _SLIGHT)

    def own_influence(change: TermChange) -> float:
        """Large for a strong term that is common in its own domain and rare in the other."""
        own, other = rates(change)[:: 1 if change.before else -1]
        weight = (old_weight if change.before else new_weight)(change.term)
        return weight * np.sqrt(own) * (own / (own + other)) ** 2 if own else 0

    def ranked(chosen: list[TermChange], influence: Callable[[TermChange], float]) -> list[TermChange]:
        return sorted(chosen, key=influence, reverse=True)

    firm = [change for change in changes if change.after and shared_influence(change)]
    flipped = [c for c in firm if c.before and c.after and c.before.label != c.after.label]
    steady = {change.term for change in firm} - {change.term for change in flipped}
    bridging = steady & (old.keys() if general is None else set(general))
    return (
        ranked([change for change in firm if change.term in bridging], shared_influence),
        ranked([change for change in changes if not change.before and change.target_texts], own_influence),
        ranked([change for change in changes if not change.after], own_influence),
        ranked(flipped, shared_influence),
    )


def _term_weights(model: Model) -> dict[str, TermWeight]:
    return {
        entry.term: TermWeight(label, round(entry.weight, 3))
        for label, listed in model.terms_by_class().items()
        for entry in listed
    }


def _relative_weight(weights: dict[str, TermWeight]) -> Callable[[str], float]:
    usual = median([weight.weight for weight in weights.values()] or [1]) or 1
    return lambda term: weights[term].weight / usual
