"""What a model says about texts: its decisions for many, and its explanation of one."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, Literal

import numpy as np

from termsift.core.arrays import Array, Label, sigmoid, softmax
from termsift.core.results import Result, TableResult
from termsift.model.explain.pieces import MAIN_REASONS, main_reasons
from termsift.model.overrides import NO_OVERRIDE

DECIMALS = 4


@dataclass(frozen=True)
class Scored:
    """A model's answers for some texts, as arrays."""

    scores: Array  # (n_texts, n_classes)
    n_terms: Array  # (n_texts,): how many different terms of the model each text contains
    lengths: Array  # (n_texts,), in units
    # (n_texts,): positions in `Model.labels_`. For tags (n_texts, n_labels): whether the text has each.
    predicted: Array
    overrides: Array | None = None  # (n_texts,): the position of the override that wins, or `NO_OVERRIDE`
    fit: Array | None = None  # (n_texts,): what the threshold of "none of these" is compared with
    saturated: Array | None = None  # (n_texts, n_classes): see `Saturation.applied`

    @staticmethod
    def joined(parts: Sequence["Scored"]) -> "Scored":
        columns: dict[str, Any] = {}
        for member in fields(Scored):
            pieces = [getattr(part, member.name) for part in parts]
            columns[member.name] = None if pieces[0] is None else np.concatenate(pieces)
        return Scored(**columns)

    @cached_property
    def probabilities(self) -> Array:
        """Each class's probability from the terms alone, shape (n_texts, n_classes). Tags are independent."""
        scores = self.scores if self.saturated is None else self.saturated
        return softmax(scores) if self.predicted.ndim == 1 else sigmoid(scores)

    @property
    def is_overridden(self) -> Array:
        return np.zeros(len(self.scores), bool) if self.overrides is None else self.overrides != NO_OVERRIDE

    @cached_property
    def confidence(self) -> Array:
        """How sure each answer is, shape (n_texts,).

        It is 1 for an override, and for "none of these" it is 1 less the text's fit. For tags it is the
        probability of the least certain decision for or against a tag.
        """
        probabilities = self.probabilities
        if self.predicted.ndim == 2:
            calls = np.where(self.predicted[:, : probabilities.shape[1]], probabilities, 1 - probabilities)
            return np.where(self.is_overridden, 1.0, calls.min(axis=1))
        return confidence_of(
            probabilities.max(axis=1), self.fit, self.predicted == probabilities.shape[1], self.overrides
        )


def confidence_of(
    top_probability: Array, fit: Array | None, is_other: Array, overrides: Array | None
) -> Array:
    """`Scored.confidence` for one class to a text, from the largest probability."""
    confidence = top_probability if fit is None else np.where(is_other, 1 - fit, top_probability)
    return confidence if overrides is None else np.where(overrides == NO_OVERRIDE, confidence, 1.0)


class Decisions(TableResult, Mapping[str, Array], view="decisions"):
    """The columns that `termsift predict` adds, as a mapping from each one's name to an array."""

    def __init__(self, columns: dict[str, Array], n_unmatched: int, n_doubtful: int) -> None:
        self._columns = columns
        self.n_unmatched = n_unmatched  # texts that contain none of the model's terms
        self.n_doubtful = n_doubtful  # texts left without a prediction, under `min_confidence`

    @staticmethod
    def joined(parts: Sequence["Decisions"]) -> "Decisions":
        columns = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
        return Decisions(
            columns, sum(part.n_unmatched for part in parts), sum(part.n_doubtful for part in parts)
        )

    def __getitem__(self, name: str) -> Array:
        return self._columns[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._columns)

    def __len__(self) -> int:
        return len(self._columns)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Decisions) and self.to_dict() == other.to_dict()

    def to_columns(self) -> Mapping[str, Any]:
        return self._columns

    _document = to_columns


@dataclass(frozen=True)
class Contribution:
    """What one term adds to an explanation's score. `spans` index the original text."""

    term: str
    contribution: float
    spans: list[tuple[int, int]]


@dataclass(frozen=True)
class Phrase:
    """The phrase of an override. `spans` index the original text."""

    phrase: str
    spans: list[tuple[int, int]]


@dataclass(frozen=True)
class Stretch:
    """A part of a text, as it was typed. `span` is its start and stop."""

    text: str
    span: tuple[int, int]


@dataclass(frozen=True)
class Reason(Stretch):
    """A word or a phrase of a text, as it was typed, and what it adds to an explanation's score."""

    contribution: float


def leading_reasons(reasons: Iterable[Reason], most: int = MAIN_REASONS) -> dict[str, float]:
    """The text and the contribution of the few that matter, largest first, with repeats added up."""
    in_order = sorted(reasons, key=lambda reason: reason.span)
    return main_reasons(((reason.text, reason.contribution) for reason in in_order), most)


def only_leading(reasons: Sequence[Reason], most: int = MAIN_REASONS) -> list[Reason]:
    """Those of the reasons that `leading_reasons` names, each repeat by itself."""
    leading = leading_reasons(reasons, most)
    return [reason for reason in reasons if reason.text in leading]


@dataclass(frozen=True)
class TurnedAway:
    """Why a text is "none of these". `probability` is that of the nearest class."""

    cause: Literal["no term", "unknown words", "weak evidence", "doubt", "like examples"]
    probability: float
    unknown: list[Stretch]


@dataclass(frozen=True)
class TagCall:
    """Why a text has a tag, or lacks it. Its figures are None for a tag that only overrides give."""

    tag: Label
    given: bool
    override: Phrase | None  # that adds the tag
    probability: float | None
    threshold: float | None
    score: float | None  # the log-odds: `bias` plus the contributions of `reasons`
    bias: float | None
    reasons: list[Reason]


@dataclass(frozen=True, repr=False)
class Explanation(Result, view="explanation"):
    """Why a text got its label.

    Attributes
    ----------
    text, label, confidence
        The text and its answer. For tags, they are the tag that is explained and its probability.
    decided_by
        "terms", "override" or "none of these".
    override
        The phrase of the override that decided, and where it stands.
    favoured, against
        The class that the terms favour, and their runner-up. `against` is None for a tag.
    score, bias, reasons
        The log-odds of `favoured` against that, which is `bias` plus the contributions of the reasons. Those
        are pieces of the text that do not overlap, largest first.
    contributions
        The same sum by the model's terms, largest first.
    matched
        Whether the text contains any term. If not, `bias` is the log-odds of the priors, except for a tag.
    tags
        All the text's tags, if the model gives tags.
    calls
        For tags: why the text has each, and then why it lacks those that just missed.
    turned_away
        For "none of these": the cause, and the words that the model has never seen.
    answered
        False if `predict` leaves the text unanswered, for `max_error`. The rest is then its likeliest answer.
    scale
        For ordered labels, the lowest and the highest. `label` is then the text's score and `confidence` is
        None. `favoured` is always "high", so a reason that raises the score is positive.
    """

    text: str
    label: Label | float
    confidence: float | None
    against: Label | None
    score: float
    bias: float
    matched: bool
    contributions: list[Contribution]
    favoured: Label
    decided_by: Literal["terms", "override", "none of these"]
    override: Phrase | None
    tags: list[Label] | None
    reasons: list[Reason]
    turned_away: TurnedAway | None
    calls: list[TagCall] | None
    answered: bool = True
    scale: tuple[float, float] | None = None
