"""`Dataset` and `Batch`: how training and every analysis read rows, from any source."""

import operator
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property, partial, reduce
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
_MAX_CACHED_BATCHES = 5


class Place(NamedTuple):
    """A row's position, as the user's spreadsheet, editor or program counts."""

    source: str  # a file, a folder, or the name of a Python argument
    unit: str  # "row", "line" or "item"; "file" where each file is one text; "index" in a Python column
    number: int | str  # the file's name, for "file"

    def __str__(self) -> str:
        if self.unit == "index":
            return f"{self.source}[{self.number}]"
        if self.unit == "file":
            return f"{self.number} in {self.source}"
        return f"{self.unit} {self.number} of {self.source}"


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


class _BatchCache:
    """Keeps the batches of a small dataset after the first complete pass over it."""

    def __init__(self) -> None:
        self._batches: list[Batch] | None = None

    def batches_of(self, dataset: "Dataset") -> Iterator[Batch]:
        if self._batches is not None:
            yield from self._batches
            return
        seen: list[Batch] = []
        n_batches = 0
        for batch in dataset.batches():
            n_batches += 1
            if n_batches <= _MAX_CACHED_BATCHES:
                seen.append(batch)
            else:
                seen.clear()
            yield batch
        if n_batches <= _MAX_CACHED_BATCHES:
            self._batches = seen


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
    # Whether a row's label stands for a number on a scale, which `numbers_of` reads.
    is_ordered = False
    # Whether its rows without a label are there to be learnt from, as those of a store are.
    holds_pool = False
    # Whether a person chose its classes, so that many classes in few rows are no sign of a wrong column.
    has_chosen_classes = False
    # The columns and the map by which the rows were read, which a model of these rows remembers.
    reading: Mapping[str, Any] = MappingProxyType({})
    background = Background()
    _cache: _BatchCache | None = None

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
        """All the rows, while their count is reported as the progress of `stage`."""
        batches = self.batches() if self._cache is None else self._cache.batches_of(self)
        n_rows = 0
        for batch in batches:
            yield batch
            n_rows += len(batch)
            progress.advance(stage, n_rows)

    def for_several_passes(self) -> Self:
        """A copy for one job, which reads its rows only once if they are few enough to hold."""
        cached = copy(self)
        cached._cache = _BatchCache()
        return cached

    def column(self, name: str) -> str:
        """The column that the user means by `name`."""
        check_choice("column", name, self.columns)
        return name

    @property
    def file_names(self) -> list[str]:
        """The files that the rows come from, without their folders."""
        return []


class WithoutLabels(Dataset):
    """Another dataset's rows, of which none has a label."""

    def __init__(self, dataset: Dataset) -> None:
        self._dataset = dataset
        self.name, self.columns, self.text_columns = dataset.name, dataset.columns, dataset.text_columns
        self.label_column = None
        self.is_in_memory = dataset.is_in_memory

    def batches(self) -> Iterator[Batch]:
        return map(_without_labels, self._dataset.batches())

    def map_parts(self, work: Callable[[Iterable[Batch]], Value], stage: str) -> Iterator[Value]:
        return self._dataset.map_parts(partial(_work_without_labels, work), stage)

    @property
    def file_names(self) -> list[str]:
        return self._dataset.file_names


def _without_labels(batch: Batch) -> Batch:
    return replace(batch, labels=[None] * len(batch))


def _work_without_labels(work: Callable[[Iterable[Batch]], Value], batches: Iterable[Batch]) -> Value:
    return work(map(_without_labels, batches))


def content_keys(texts: list[str]) -> Array:
    """A 64-bit hash of each text that is the same in every process."""
    digests = [blake2b(text.encode("utf-8", "surrogatepass"), digest_size=8).digest() for text in texts]
    return np.frombuffer(b"".join(digests), "<u8")


def is_blank(texts: list[str]) -> Array:
    return np.array([not text or text.isspace() for text in texts], bool)
