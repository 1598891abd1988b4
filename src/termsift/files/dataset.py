"""A table's files as a `Dataset`: read here in batches, or by the workers of a Dask cluster."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import PurePath
from typing import Any, TypeVar

import numpy as np

from termsift.core import cluster
from termsift.core.arrays import Array
from termsift.core.errors import TermsiftError
from termsift.core.limits import MAX_TEXT_CHARACTERS, too_long
from termsift.data.cells import column_text
from termsift.data.dataset import BATCH_ROWS, Batch, Dataset
from termsift.files.columns import resolve
from termsift.files.label_cells import LabelReader
from termsift.files.part import Part

Value = TypeVar("Value")
BATCH_CHARACTERS = 4_000_000


@dataclass
class FileDataset(Dataset):
    """Files whose text and label columns are settled. It pickles, and can be read any number of times."""

    name: str
    columns: list[str]
    text_columns: list[str]
    label_column: str | None
    weight_column: str | None
    types: dict[str, Any]  # those that Parquet input declares, for `write_table` to keep
    labels: LabelReader
    parts: list[Part]
    scheduler: str | None = None
    reading: Mapping[str, Any] = field(default_factory=dict)
    tag_columns: list[str] = field(default_factory=list)

    merges_labels = True

    def column(self, name: str) -> str:
        """The column that the user means by a name in any letter case, or by a position from 1."""
        return resolve(self.name, self.columns, name)

    @property
    def file_names(self) -> list[str]:
        return list(dict.fromkeys(PurePath(part.name).name for part in self.parts))

    def map_parts(self, work: Callable[[Iterable[Batch]], Value], stage: str) -> Iterator[Value]:
        """Locally the whole table is one part. On a cluster each file is, and its worker reads it."""
        if self.scheduler is None:
            yield from super().map_parts(work, stage)
            return
        files = [replace(self, name=part.name, parts=[part]) for part in self.parts]
        with cluster.connect(self.scheduler) as client:
            yield from cluster.map_parts(client, partial(_work_on, work), files, stage)

    def batches(self) -> Iterator[Batch]:
        for part in self.parts:
            measured = [at for at, name in enumerate(part.columns) if name in self.text_columns]
            numbers: list[int] = []
            flat: list[Any] = []
            size = 0
            for number, cells in part.rows():
                numbers.append(number)
                flat += cells
                for at in measured:
                    if type(cell := cells[at]) is str:
                        size += len(cell)
                if size >= BATCH_CHARACTERS or len(numbers) == BATCH_ROWS:
                    yield self._batch(part, numbers, flat)
                    numbers, flat, size = [], [], 0
            if numbers:
                yield self._batch(part, numbers, flat)

    def _batch(self, part: Part, numbers: list[int], flat: list[Any]) -> Batch:
        cells = by_column(part, flat, self.columns)
        pieces = [column_text(cells[name]) for name in self.text_columns]
        if len(pieces) == 1:
            texts = pieces[0]
        else:
            texts = ["\n".join(filter(None, row)) for row in zip(*pieces, strict=True)]
        batch = Batch(
            texts, [], cells, part.name, part.unit, cells["file"] if part.unit == "file" else numbers
        )
        if len(longest := max(texts, key=len)) > MAX_TEXT_CHARACTERS:
            raise too_long(str(batch.place(texts.index(longest))))
        batch = replace(batch, labels=self._labels(batch))
        return replace(batch, weights=_weights(batch, self.weight_column)) if self.weight_column else batch

    def _labels(self, batch: Batch) -> list[Any]:
        if self.label_column is None:
            return [None] * len(batch)
        if self.tag_columns:
            return self.labels.read_ticks({name: batch.cells[name] for name in self.tag_columns}, batch.place)
        return self.labels.read(batch.cells[self.label_column], batch.place)


def by_column(part: Part, flat: list[Any], columns: list[str]) -> dict[str, list[Any]]:
    """Columns from rows laid end to end, which is quicker than keeping a list for each row."""
    width = len(part.columns)
    own = {name: flat[at::width] for at, name in enumerate(part.columns)}
    height = len(flat) // width
    return {name: own[name] if name in own else [part.constants.get(name)] * height for name in columns}


def _work_on(work: Callable[[Iterable[Batch]], Value], file: FileDataset) -> Value:
    return work(file.batches())


def _weights(batch: Batch, column: str) -> Array:
    """A row with no label needs no weight."""
    weights = np.zeros(len(batch))
    for at, (label, cell) in enumerate(zip(batch.labels, batch.cells[column], strict=True)):
        try:
            weights[at] = 0 if label is None else float(cell)
        except (TypeError, ValueError, OverflowError):
            weights[at] = math.nan
        if not 0 <= weights[at] < 1e100:
            raise TermsiftError(
                f"The weight in {batch.place(at)} is {cell!r}. Write a number of 0 or more, such as 0.5."
            )
    return weights
