"""What a model says about itself and about one text."""

from dataclasses import dataclass, field
from typing import Any, TypeAlias

from termsift.core.version import __version__

Label: TypeAlias = str | bool | int | float


@dataclass(frozen=True)
class CurvePoint:
    """Held-out macro-F1 with so many terms, and its standard deviation over the folds."""

    terms: int
    macro_f1: float
    spread: float


@dataclass(frozen=True)
class Training:
    """How a model was made. It holds no training text and no discarded term."""

    method: str = "supervised"
    termsift: str = __version__
    texts: int = 0  # labelled rows
    texts_fitted: int = 0  # fewer where the weights were fitted on a sample
    settings: dict[str, Any] = field(default_factory=dict)
    folds: int = 0  # behind the held-out figures: 1 for a single holdout, 0 where there are none
    curve: list[CurvePoint] = field(default_factory=list)
    # Held-out predictions as (true class, predicted class, weight of texts); empty if none were made.
    confusion: list[tuple[int, int, float]] = field(default_factory=list)


@dataclass(frozen=True)
class ListedTerm:
    """A term, under the class that it speaks for most."""

    term: str
    weight: float  # its lead over the mean of the other classes' weights
    texts: int  # training texts that hold it


@dataclass(frozen=True)
class Contribution:
    """What one term adds to an explanation's score. `spans` index the original text."""

    term: str
    contribution: float
    spans: list[tuple[int, int]]


@dataclass(frozen=True)
class Explanation:
    """Why a text got its label. `score` is the log-odds of `label` against the runner-up, `against`.

    It equals `bias` plus the contributions, which come largest first. Where no term `matched`, there are
    none, and `bias` is the log-odds of the two classes' priors.
    """

    text: str
    label: Label
    confidence: float
    against: Label
    score: float
    bias: float
    matched: bool
    contributions: list[Contribution]

    def __str__(self) -> str:
        head = f"{self.label!r} ({self.confidence:.1%}) rather than {self.against!r}"
        if not self.matched:
            return f"{head}\nNo term matched, so these are the class priors."
        rows = [(part.contribution, part.term) for part in self.contributions]
        rows += [(self.bias, "(bias)"), (self.score, "(score)")]
        return "\n".join([head, *(f"{value:+8.3f}  {name}" for value, name in rows)])
