"""What is known of a label beside its value: who gave it, and how its text came to be asked about."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from termsift.core.arrays import Array, Label

# The log-likelihood ratio at which low keys are no accident. Chance reaches it about once in 10,000 files.
_NO_ACCIDENT = 10


class Origin(IntEnum):
    """Who gave a label, the most trusted first."""

    PERSON = 0
    LANGUAGE_MODEL = 1
    GUESS = 2


class Provenance(NamedTuple):
    """The defaults are those of a row in a plain file."""

    origin: Origin = Origin.PERSON
    is_random: bool = False  # whether the text is known to have been drawn at random
    unknown_tags: frozenset[Label] = frozenset()  # nobody judged these, so their absence is not a "no"

    def merged(self, other: "Provenance") -> "Provenance":
        """The provenance of a text which stands in both rows.

        >>> Provenance(Origin.GUESS, True, frozenset("ab")).merged(Provenance(unknown_tags=frozenset("b")))
        Provenance(origin=<Origin.PERSON: 0>, is_random=True, unknown_tags=frozenset({'b'}))
        """
        return Provenance(
            min(self.origin, other.origin),
            self.is_random or other.is_random,
            self.unknown_tags & other.unknown_tags,
        )


def drawn_by_key(keys: Array) -> Array:
    """A mask of the labelled texts that were drawn at random, from their `content_keys` alone.

    A sheet or a store draws texts in rising order of their keys. Those crowd the bottom of the range, where
    any other choice of texts is spread evenly. The mask ends at the likeliest point of change.

    >>> drawn_by_key(np.array([2**63, 5, 2**62, 9, 2], np.uint64)).tolist()
    [False, True, False, True, True]
    """
    distinct = np.unique(keys)
    below = np.arange(1, len(distinct) + 1)
    seen, even = below / len(distinct), (distinct / 2.0**64).clip(1e-19, 1 - 1e-15)
    evidence = below * np.log(seen / even) + (below[::-1] - 1) * np.log(
        np.maximum(1 - seen, 1e-19) / (1 - even)
    )
    evidence[seen <= even] = 0
    if evidence.max(initial=0) < _NO_ACCIDENT:
        return np.zeros(len(keys), bool)
    return keys <= distinct[evidence.argmax()]
