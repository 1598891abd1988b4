"""The rule for "none of these": turn a text away if the model is unsure of it, or knows few of its words."""

from dataclasses import dataclass

from termsift.core.arrays import Array, Label
from termsift.core.errors import TermsiftError
from termsift.model.frozen import frozen


@dataclass(frozen=True)
class OutOfScope:
    """A text gets `label` where confidence × familiarity ** `power` is under `threshold`.

    Familiarity is the idf of the text's known units, as a share of that of all its units plus `smoothing`.
    """

    label: Label
    threshold: float
    power: float
    smoothing: float
    unknown_idf: float  # of a unit that is not among `words`
    words: dict[str, float]  # each known unit's idf

    def __post_init__(self) -> None:
        numbers = self.power, self.unknown_idf, *self.words.values()
        if not 0 <= self.threshold <= 1 or self.smoothing <= 0 or min(numbers) < 0:
            raise TermsiftError("other has a number that is out of range")
        object.__setattr__(self, "words", frozen(self.words))

    def fit_of(self, confidence: Array, familiarity: Array) -> Array:
        """How well each text fits the model, from 0 to 1: what `threshold` is compared with."""
        return confidence * familiarity**self.power
