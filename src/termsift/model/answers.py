"""What a model says about texts: its decisions for many, and its explanation of one."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from termsift.core.arrays import Array, Label, softmax
from termsift.core.results import Result, TableResult

DECIMALS = 4


class Scored(NamedTuple):
    """A model's answers as arrays. Classes are positions in `Model.classes_`."""

    scores: Array  # (n_texts, n_classes)
    n_terms: Array  # (n_texts,): how many different terms of the model each text holds
    predicted: Array  # (n_texts,)

    @property
    def probabilities(self) -> Array:
        return softmax(self.scores)


class Decisions(TableResult, Mapping[str, Array], view="terms.show_decisions"):
    """The columns that `termsift predict` adds, as a mapping from each one's name to an array."""

    def __init__(self, columns: dict[str, Array], n_unmatched: int, n_doubtful: int) -> None:
        self._columns = columns
        self.n_unmatched = n_unmatched  # texts that hold none of the model's terms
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


@dataclass(frozen=True, repr=False)
class Explanation(Result, view="terms.show_explanation"):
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
