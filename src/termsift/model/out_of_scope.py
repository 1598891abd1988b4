"""The rule for "none of these": turn away a text that is like its examples, or like no class at all."""

from dataclasses import dataclass, field

from termsift.core.arrays import Label
from termsift.core.errors import TermsiftError
from termsift.model.frozen import frozen


@dataclass(frozen=True)
class Learnt:
    """What the examples of "none of these" have taught. It scores a text as a class does."""

    bias: float
    bare: float  # the score of a text with no term, where a class has the log of its prior
    weights: dict[str, float] = field(default_factory=dict)  # by term

    def __post_init__(self) -> None:
        object.__setattr__(self, "weights", frozen(self.weights))


@dataclass(frozen=True)
class OutOfScope:
    """A text gets `label` where its fit, from 0 to 1, is under `threshold`. `Scorer` defines the fit.

    All classes together speak for the text, as in the energy score (Liu and others, 2020), so a doubt between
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
    learnt: Learnt | None = None

    def __post_init__(self) -> None:
        numbers = self.power, self.unknown_idf, self.slips, *self.words.values()
        if not 0 <= self.threshold <= 1 or self.smoothing <= 0 or min(numbers) < 0:
            raise TermsiftError("other has a number that is out of range")
        if self.learnt and self.offset is None:
            raise TermsiftError("other.learnt needs other.offset")
        object.__setattr__(self, "words", frozen(self.words))
