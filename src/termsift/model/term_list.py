"""A model's terms as people read them: each under the class that it speaks for, the strongest first."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from termsift.core.arrays import Array
from termsift.model.term_weights import TermWeights
from termsift.text.characters import is_punctuation

# A term is left out of the leading ones if a longer term is in this share of its texts.
_MOSTLY_INSIDE = 0.8


@dataclass(frozen=True)
class ListedTerm:
    """A term, under the class that it speaks for most."""

    term: str
    weight: float  # its lead over the mean of the other classes' weights
    texts: int  # training texts that hold it; 0 for a term from a teacher, a lexicon or a person
    # The commonest words that a beginning stands for, or the phrase that another term mostly stands in.
    forms: list[str] = field(default_factory=list)


class Influence(NamedTuple):
    """What each term does in a model. Every array has shape (n_terms,)."""

    favoured: Array  # the class with the term's largest weight
    lead: Array  # that weight, less the mean of the other classes'
    strength: Array  # the lead, scaled up for a term that is in many texts

    @staticmethod
    def of(weights: TermWeights, term_texts: Array) -> "Influence":
        """`term_texts` says how many training texts hold each term."""
        n_classes = weights.n_classes
        parts = (
            (rows.argmax(axis=1), rows.max(axis=1) * n_classes - rows.sum(axis=1))
            for rows in weights.blocks()
        )
        favoured, lead = map(np.concatenate, zip(*parts, strict=True))
        lead = lead / (n_classes - 1)
        return Influence(favoured, lead, lead * np.sqrt(term_texts + 0.25))

    def order(self) -> Array:
        """The terms class by class, the strongest first."""
        return np.lexsort((-self.strength, self.favoured))


def leading(listed: list[ListedTerm], n: int) -> list[str]:
    """The first `n` of a class's terms, less punctuation and what is nearly always part of a longer one."""
    front = [entry for entry in listed[: 4 * n] if not is_punctuation(entry.term)]

    def is_fragment(entry: ListedTerm) -> bool:
        return any(
            entry.term in other.term and other is not entry and other.texts > _MOSTLY_INSIDE * entry.texts
            for other in front
        )

    return [entry.term for entry in front if not is_fragment(entry)][:n]
