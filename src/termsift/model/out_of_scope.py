"""The rule for "none of these": reject a text that is like its examples, or like no class at all."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from termsift.core.arrays import Label
from termsift.core.errors import TermsiftError
from termsift.model.frozen import frozen
from termsift.model.weighting import bias_share


@dataclass(frozen=True)
class OutOfScopeClass:
    """The weights that were fitted to examples of "none of these". They score a text as a class's do."""

    bias: float
    bare: float  # the score of a text with no term, where a class has the log of its prior
    weights: dict[str, float] = field(default_factory=dict)  # by term

    def __post_init__(self) -> None:
        object.__setattr__(self, "weights", frozen(self.weights))

    def weights_of(self, terms: Sequence[str]) -> list[float]:
        return [float(self.weights.get(term, 0)) for term in terms]

    def description(self, terms: Sequence[str], terms_for_bias: int) -> dict[str, list[float]]:
        """A weight for each of a model's terms, and one more column of its `intercepts`."""
        shares = bias_share(np.arange(terms_for_bias + 1), terms_for_bias)
        intercepts = shares * self.bias + (1 - shares) * self.bare
        return {"weights": self.weights_of(terms), "intercepts": intercepts.tolist()}


@dataclass(frozen=True)
class OutOfScope:
    """A text gets `label` where its fit, from 0 to 1, is under `threshold`. `Scorer` defines the fit.

    All classes together favour the text, as in the energy score (Liu and others, 2020), so a doubt between
    two costs nothing. Unfamiliar words weaken them. Against them stand their own mean score plus `offset`,
    and the score that is `learnt`. With no `offset`, as in formats 1 and 2, the fit is the largest
    probability, weakened in the same way.
    """

    label: Label
    threshold: float
    power: float  # of the familiarity: the idf of the known units, over that of all units plus `smoothing`
    smoothing: float
    unknown_idf: float  # of a unit that is not among `words`
    words: dict[str, float]  # each known unit's idf
    slips: int = 0  # how many unknown units of a text are overlooked
    offset: float | None = None
    learnt: OutOfScopeClass | None = None

    def __post_init__(self) -> None:
        numbers = self.power, self.unknown_idf, self.slips, *self.words.values()
        if not 0 <= self.threshold <= 1 or self.smoothing <= 0 or min(numbers) < 0:
            raise TermsiftError("other has a number that is out of range")
        if self.learnt and self.offset is None:
            raise TermsiftError("other.learnt needs other.offset")
        object.__setattr__(self, "words", frozen(self.words))

    def description(self, terms: Sequence[str], terms_for_bias: int) -> dict[str, Any]:
        """The rule as the scorers read it, for a model of these terms. Its names are those of `scorer.js`."""
        return {
            "threshold": self.threshold,
            "power": self.power,
            "smoothing": self.smoothing,
            "unknownIdf": self.unknown_idf,
            "words": list(self.words),
            "idf": list(self.words.values()),
            "slips": self.slips,
            "offset": self.offset,
            "learnt": self.learnt and self.learnt.description(terms, terms_for_bias),
        }
