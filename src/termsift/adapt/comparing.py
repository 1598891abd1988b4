"""Compare the adapted model's terms with those of the source's model."""

from collections.abc import Callable, Collection
from statistics import median

import numpy as np

from termsift.adapt.changes import Leaning, TermChange
from termsift.adapt.domains import Domains
from termsift.model.model import Model
from termsift.text.matching import Matcher

# A weight under this share of its model's median is too slight to say that a term speaks for a class.
_SLIGHT = 0.5


def compare_terms(
    before: Model, after: Model, domains: Domains, general: Collection[str] | None
) -> tuple[list[TermChange], list[TermChange], list[TermChange], list[TermChange]]:
    """The general, learnt, dropped and flipped terms. A method may name its own `general` terms."""
    old, new = _leanings(before), _leanings(after)
    terms = sorted(old.keys() | new.keys())
    counts = Matcher(terms, after.rules).count(domains.texts, after.n_jobs)[0]
    parts = counts[: domains.n_source], counts[domains.n_source :]
    in_source, in_target = (part.getnnz(axis=0).tolist() for part in parts)
    changes = [
        TermChange(term, old.get(term), new.get(term), *texts)
        for term, *texts in zip(terms, in_source, in_target, strict=True)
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


def _leanings(model: Model) -> dict[str, Leaning]:
    return {
        entry.term: Leaning(label, round(entry.weight, 3))
        for label, listed in model.terms_by_class().items()
        for entry in listed
    }


def _relative_weight(leanings: dict[str, Leaning]) -> Callable[[str], float]:
    usual = median([leaning.weight for leaning in leanings.values()] or [1]) or 1
    return lambda term: leanings[term].weight / usual
