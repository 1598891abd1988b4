"""The one form in which training and every analysis get their rows."""

import operator
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from functools import cached_property, reduce
from hashlib import blake2b
from types import MappingProxyType
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np

from termsift.core import progress
from termsift.core.arrays import Array
from termsift.core.errors import check_choice
from termsift.data.background import Background
from termsift.data.provenance import Provenance

Value = TypeVar("Value")

BATCH_ROWS = 20_000
_HELD_BATCHES = 5


class Place(NamedTuple):
    """Where a row stands, as the user's spreadsheet, editor or program counts."""

    source: str  # a file, a folder, or the name of a Python argument
    unit: str  # "row", "line" or "item"; "file" where each file is one text; "index" in a Python column
    number: int | str  # the file's name, for "file"

    def __str__(self) -> str:
        if self.unit == "index":
            return f"{self.source}[{self.number}]"
        return (
            f"{self.number} in {self.source}"
            if self.unit == "file"
            else f"{self.unit} {self.number} of {self.source}"
        )


@dataclass(frozen=True)
class Batch:
    """Consecutive rows of one file or one partition."""

    texts: list[str]
    labels: list[Any]  # after the user's map, and not yet merged by spelling; None is no label
    cells: dict[str, list[Any]]  # every column, unchanged
    source: str
    unit: str
    numbers: Sequence[int | str]
    weights: Array | None = None
    provenance: Sequence[Provenance] | None = None  # beside the texts, where the source knows it

    def __len__(self) -> int:
        return len(self.texts)

    def place(self, position: int) -> Place:
        return Place(self.source, self.unit, self.numbers[position])

    def texts_at(self, positions: Array) -> list[str]:
        return self.texts if len(positions) == len(self) else [self.texts[at] for at in positions.tolist()]

    @cached_property
    def keys(self) -> Array:
        """The `content_keys` of the texts."""
        return content_keys(self.texts)

    @cached_property
    def has_text(self) -> Array:
        return ~is_blank(self.texts)

    @property
    def row_weights(self) -> Array:
        return np.ones(len(self)) if self.weights is None else self.weights


class _Memory:
    """The batches of a small dataset, from the end of the first pass over it."""

    def __init__(self) -> None:
        self._held: list[Batch] | None = None

    def batches_of(self, dataset: "Dataset") -> Iterator[Batch]:
        if self._held is not None:
            yield from self._held
            return
        seen: list[Batch] | None = []
        for batch in dataset.batches():
            seen = [*seen, batch] if seen is not None and len(seen) < _HELD_BATCHES else None
            yield batch
        self._held = seen


class Dataset(ABC):
    """Rows that can be read any number of times, a batch at a time, and that may lie in several parts."""

    name: str
    columns: list[str]
    text_columns: list[str]
    label_column: str | None
    # Whether labels were typed into cells, so that spellings which differ only in case or spacing are one.
    merges_labels = False
    # Whether all the rows are in memory already, so that a sample of them would save nothing.
    is_in_memory = False
    # Whether a row's label is a sorted tuple of any number of tags.
    has_tags = False
    # Whether its rows without a label are there to be learnt from, as those of a store are.
    holds_pool = False
    # The columns and the map that the user chose, which a model of these rows remembers.
    reading: Mapping[str, Any] = MappingProxyType({})
    background = Background()
    _memory: _Memory | None = None

    @abstractmethod
    def batches(self) -> Iterator[Batch]:
        """All the rows, in order, in this process."""

    def map_parts(self, work: Callable[[Iterable[Batch]], Value], stage: str) -> Iterator[Value]:
        """The results, in order, of `work` on the batches of each part. It runs where that part is."""
        return iter([work(self.batches_with_progress(stage))])

    def total(self, work: Callable[[Iterable[Batch]], Value], stage: str) -> Value:
        """The sum of the results of `map_parts`."""
        return reduce(operator.add, self.map_parts(work, stage))

    def batches_with_progress(self, stage: str) -> Iterator[Batch]:
        done = 0
        for batch in self.batches() if self._memory is None else self._memory.batches_of(self):
            yield batch
            progress.advance(stage, done := done + len(batch))

    def for_several_passes(self) -> Self:
        """A copy for one job, which reads its rows only once if they are few enough to hold."""
        remembering = copy(self)
        remembering._memory = _Memory()
        return remembering

    def column(self, name: str) -> str:
        """The column that the user means by `name`."""
        check_choice("column", name, self.columns)
        return name

    @property
    def file_names(self) -> list[str]:
        """The files that the rows come from, without their folders."""
        return []


def content_keys(texts: list[str]) -> Array:
    """A 64-bit hash of each text that is the same in every process."""
    digests = [blake2b(text.encode("utf-8", "surrogatepass"), digest_size=8).digest() for text in texts]
    return np.frombuffer(b"".join(digests), "<u8")


def is_blank(texts: list[str]) -> Array:
    return np.array([not text or text.isspace() for text in texts], bool)
