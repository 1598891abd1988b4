"""What a model records of how it was made."""

from dataclasses import dataclass, field, fields
from typing import Any

from termsift.core.version import __version__
from termsift.model.frozen import frozen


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

    def __post_init__(self) -> None:
        for member in fields(self):
            object.__setattr__(self, member.name, frozen(getattr(self, member.name)))
