"""A model's terms as people read them: each under the class that it favours, the strongest first."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from termsift.core.arrays import Array
from termsift.model.term_weights import TermWeights

_SEVERAL_TEXTS = 10


@dataclass(frozen=True)
class ListedTerm:
    """A term, under the class that it favours most."""

    term: str
    weight: float  # its lead over the mean of the other classes' weights
    texts: int  # training texts that contain it; 0 for a term from a teacher, a lexicon or a person
    # The commonest words that a beginning stands for, or the phrase that another term mostly stands in.
    forms: list[str] = field(default_factory=list)

    @property
    def in_words(self) -> str:
        """The term as people would say it: the first of its forms, if it has any."""
        return self.forms[0] if self.forms else self.term


class Influence(NamedTuple):
    """What each term does in a model. Every array has shape (n_terms,)."""

    favoured: Array  # the class with the term's largest weight
    lead: Array  # that weight, less the mean of the other classes'
    strength: Array  # the lead, scaled up for a term that is in many texts

    @staticmethod
    def of(weights: TermWeights, term_texts: Array) -> "Influence":
        """The influence of each term. `term_texts` says how many training texts contain it."""
        n_classes = weights.n_classes
        favoured_by_block, lead_by_block = [], []
        for rows in weights.blocks():
            favoured_by_block.append(rows.argmax(axis=1))
            lead_by_block.append((rows.max(axis=1) * n_classes - rows.sum(axis=1)) / (n_classes - 1))
        favoured, lead = np.concatenate(favoured_by_block), np.concatenate(lead_by_block)
        return Influence(favoured, lead, Influence.strength_of(lead, term_texts, n_classes))

    @staticmethod
    def strength_of(lead: Array, texts: Array, n_classes: int) -> Array:
        """Each lead, scaled up by the number of texts that it applies to."""
        # A term that is in more texts than one class has must be in others' too, as "a" and "are" are.
        most = max(texts.max(initial=0) / n_classes, _SEVERAL_TEXTS)
        return lead * np.sqrt(np.minimum(texts, most) + 0.25)

    def order(self) -> Array:
        """The terms class by class, the strongest first."""
        return np.lexsort((-self.strength, self.favoured))
