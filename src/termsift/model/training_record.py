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
class Tradeoff:
    """For "none of these", on held-out texts: what one threshold costs and what it catches."""

    given_up: float  # the share of in-scope texts that are turned away
    caught: float | None  # the share of out-of-scope texts, where training had examples


@dataclass(frozen=True)
class OverrideEffect:
    """How many held-out texts an override puts right, and how many it puts wrong."""

    phrase: str
    fixes: float
    breaks: float


@dataclass(frozen=True)
class Training:
    """How a model was made. It holds no training text, and plays no part in predictions."""

    method: str = "supervised"
    termsift: str = __version__
    texts: int = 0  # labelled rows
    texts_fitted: int = 0  # fewer where the weights were fitted on a sample
    settings: dict[str, Any] = field(default_factory=dict)
    reading: dict[str, Any] = field(default_factory=dict)  # the columns and the map that the user chose
    folds: int = 0  # behind the held-out figures: 1 for a single holdout, 0 where there are none
    curve: list[CurvePoint] = field(default_factory=list)
    # Held-out predictions as (true, predicted, weight of texts), by position in `Model.labels_`.
    confusion: list[tuple[int, int, float]] = field(default_factory=list)
    # In its place for tags: each one's true positives, false positives, false negatives and true negatives.
    tag_confusion: list[tuple[float, float, float, float]] = field(default_factory=list)
    # Where those were reweighted to stand for unlabelled texts, the usual weight of each label's rows.
    usual_weights: list[float] = field(default_factory=list)
    # For "confidence" and `Scored.term_rates` as "term_rate", evenly spaced quantiles on held-out texts.
    quantiles: dict[str, list[float]] = field(default_factory=dict)
    tradeoffs: list[Tradeoff] = field(default_factory=list)
    override_effects: list[OverrideEffect] = field(default_factory=list)
    teaching: dict[str, Any] = field(default_factory=dict)  # what unlabelled text or a teacher did
    sketch: list[int] = field(default_factory=list)  # of the labelled texts: see `overlap`
    checksum: str = ""  # of the terms and numbers as training left them: see `Model.is_edited`

    def __post_init__(self) -> None:
        for member in fields(self):
            object.__setattr__(self, member.name, frozen(getattr(self, member.name)))
