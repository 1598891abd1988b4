"""What is known of a label beside its value: who gave it, and how its text came to be asked about."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from termsift.core.arrays import Array, Label

# The log-likelihood ratio that shows an excess of low keys. Chance reaches it about once in 10,000 files.
_MIN_LOG_LIKELIHOOD_RATIO = 10


class Origin(IntEnum):
    """Who gave a label, the most trusted first."""

    PERSON = 0
    LANGUAGE_MODEL = 1


class Provenance(NamedTuple):
    """Where one row's label came from. The defaults are those of a row in a plain file."""

    origin: Origin = Origin.PERSON
    is_random: bool = False  # whether the text is known to have been drawn at random
    unknown_tags: frozenset[Label] = frozenset()  # nobody judged these, so their absence is not a "no"

    def merged(self, other: "Provenance") -> "Provenance":
        """The provenance of a text which stands in both rows.

        >>> logged = Provenance(Origin.LANGUAGE_MODEL, True, frozenset("ab"))
        >>> logged.merged(Provenance(unknown_tags=frozenset("b")))
        Provenance(origin=<Origin.PERSON: 0>, is_random=True, unknown_tags=frozenset({'b'}))
        """
        return Provenance(
            min(self.origin, other.origin),
            self.is_random or other.is_random,
            self.unknown_tags & other.unknown_tags,
        )


def drawn_by_key(keys: Array) -> Array:
    """A mask of the labelled texts that were drawn at random, from their `content_keys` alone.

    A sheet or a store draws texts in rising order of their keys. Those keys crowd the bottom of the range,
    whereas the keys of texts chosen in any other way are uniform. The mask ends at the change point that has
    the greatest binomial likelihood ratio against uniform keys.

    >>> drawn_by_key(np.array([2**63, 5, 2**62, 9, 2], np.uint64)).tolist()
    [False, True, False, True, True]
    """
    distinct = np.unique(keys)
    n_below = np.arange(1, len(distinct) + 1)
    n_above = len(distinct) - n_below
    observed = n_below / len(distinct)
    expected = (distinct / 2.0**64).clip(1e-19, 1 - 1e-15)

    from_below = n_below * np.log(observed / expected)
    from_above = n_above * np.log(np.maximum(1 - observed, 1e-19) / (1 - expected))
    log_ratios = np.where(observed > expected, from_below + from_above, 0)
    if log_ratios.max(initial=0) < _MIN_LOG_LIKELIHOOD_RATIO:
        return np.zeros(len(keys), bool)
    return keys <= distinct[log_ratios.argmax()]
