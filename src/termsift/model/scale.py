"""The scale of a model of ordered labels, which turns the probability of its high class into a score."""

import math
from collections.abc import Sequence
from typing import NamedTuple, TypeVar

from termsift.core.arrays import Array, Label
from termsift.core.errors import TermsiftError

# The two classes of such a model. A term favours one or the other.
ORDERED_CLASSES = ("low", "high")
_DIGITS = 4

Numbers = TypeVar("Numbers", float, Array)


class Scale(NamedTuple):
    """The lowest and the highest label. Every score lies between them.

    >>> Scale(1, 5).score(0.75), Scale(1, 5).share(2), Scale(1, 5).decimals, Scale(0, 0.02).decimals
    (4.0, 0.25, 4, 6)
    """

    low: float
    high: float

    def score(self, share: Numbers) -> Numbers:
        """The score that lies this share of the way from `low` to `high`."""
        return self.low + (self.high - self.low) * share

    def share(self, score: Numbers) -> Numbers:
        """The inverse of `score`."""
        return (score - self.low) / (self.high - self.low)

    @property
    def decimals(self) -> int:
        """How many decimals a written score has: four, or more on a scale that is shorter than 1."""
        return _DIGITS + max(0, -math.floor(math.log10(self.high - self.low)))


def check_ordered(scale: Scale, classes: Sequence[Label], has_rules: bool) -> None:
    """Raise an error unless the scale rises, and the model has only `ORDERED_CLASSES`.

    `has_rules` says whether it has any setting that applies to classes alone, such as a threshold.
    """
    if not -math.inf < scale.low < scale.high < math.inf:
        raise TermsiftError("A scale is two numbers, the lower one first.")
    if tuple(classes) != ORDERED_CLASSES or has_rules:
        raise TermsiftError(
            "A model with a scale has the classes 'low' and 'high', in that order, and none of the fields "
            "'thresholds', 'min_confidence', 'saturation', 'other' and 'overrides'."
        )


def needs_classes(what: str) -> TermsiftError:
    """The error for using `what` with a model of ordered labels."""
    return TermsiftError(
        f"{what} needs a model of classes, and this one gives each text a score. "
        "Use the score, which is its `prediction` column, or train without `ordered=True`."
    )
