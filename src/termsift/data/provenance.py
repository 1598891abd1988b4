"""What is known of a label beside its value: who gave it, and how its text came to be asked about."""

from enum import IntEnum
from typing import NamedTuple

from termsift.core.arrays import Label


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
        """That of a text which stands in both rows.

        >>> Provenance(Origin.GUESS, True, frozenset("ab")).merged(Provenance(unknown_tags=frozenset("b")))
        Provenance(origin=<Origin.PERSON: 0>, is_random=True, unknown_tags=frozenset({'b'}))
        """
        return Provenance(
            min(self.origin, other.origin),
            self.is_random or other.is_random,
            self.unknown_tags & other.unknown_tags,
        )
