"""What a model records of how it was made."""

from dataclasses import dataclass, field, fields
from typing import Any

from termsift.core.version import __version__
from termsift.model.frozen import frozen
from termsift.model.promise import Promise

# A word in fewer different texts is not recorded, since it could identify one of them.
MIN_WORD_TEXTS = 10


@dataclass(frozen=True)
class CurvePoint:
    """Held-out macro-F1 at one size, and its standard deviation over the folds."""

    terms: int
    macro_f1: float
    spread: float


@dataclass(frozen=True)
class Tradeoff:
    """For "none of these", on held-out texts: what one threshold costs and what it catches."""

    given_up: float  # the share of in-scope texts that are rejected
    caught: float | None  # the share of out-of-scope texts, where training had examples


@dataclass(frozen=True)
class OverrideEffect:
    """How many held-out texts an override puts right, and how many it puts wrong."""

    phrase: str
    fixes: float
    breaks: float


@dataclass(frozen=True)
class ConstantBaseline:
    """Giving every text the median label, which is the constant with the least error."""

    prediction: float
    mae: float


@dataclass(frozen=True)
class Level:
    """The texts whose ordered labels run from `low` to `high`, and the scores that they get."""

    low: float
    high: float
    texts: float
    mean_prediction: float
    mae: float


@dataclass(frozen=True)
class OrderedScores:
    """Spearman's correlation and the mean absolute error of some predictions, with 95% intervals."""

    spearman: float | None  # None if all the labels are equal
    spearman_interval: tuple[float, float] | None
    mae: float
    mae_interval: tuple[float, float] | None  # None for a single text
    baseline: ConstantBaseline
    levels: tuple[Level, ...]
    texts: float

    def to_dict(self) -> dict[str, Any]:
        """Its part of a result's `to_dict`."""
        members = dict(vars(self))
        members["scored_texts"] = members.pop("texts")
        return members


@dataclass(frozen=True)
class CommonWords:
    """How many of a sample of training's different texts contain each word, for the common words.

    >>> common = CommonWords.of(100, {"lid": 12, "the": 80, "cup": 12})
    >>> common.by_count, common.counts()["lid"]
    (((80, 'the'), (12, 'cup lid')), 12)
    """

    texts: int  # in the sample
    by_count: tuple[tuple[int, str], ...]  # words with one count are joined by spaces, which loads quickly

    @staticmethod
    def of(n_texts: int, counts: dict[str, int]) -> "CommonWords":
        words_by_count: dict[int, list[str]] = {}
        for word in sorted(counts, key=lambda word: (-counts[word], word)):
            words_by_count.setdefault(counts[word], []).append(word)
        return CommonWords(n_texts, tuple((n, " ".join(words)) for n, words in words_by_count.items()))

    def counts(self) -> dict[str, int]:
        return {word: n for n, words in self.by_count for word in words.split()}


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
    ordered_scores: OrderedScores | None = None  # in its place for ordered labels
    # Where those were reweighted to stand for unlabelled texts, the usual weight of each label's rows.
    usual_weights: list[float] = field(default_factory=list)
    # Under "confidence", its evenly spaced quantiles on held-out texts.
    quantiles: dict[str, list[float]] = field(default_factory=dict)
    tradeoffs: list[Tradeoff] = field(default_factory=list)
    promises: list[Promise] = field(default_factory=list)
    override_effects: list[OverrideEffect] = field(default_factory=list)
    teaching: dict[str, Any] = field(default_factory=dict)  # what unlabelled text or a teacher did
    sketch: list[int] = field(default_factory=list)  # of the labelled texts: see `overlap`
    common_words: CommonWords | None = None
    checksum: str = ""  # of the terms and numbers as training left them: see `Model.is_edited`

    def __post_init__(self) -> None:
        for member in fields(self):
            object.__setattr__(self, member.name, frozen(getattr(self, member.name)))
