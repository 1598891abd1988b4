"""A table's files as a `Dataset`: read here in batches, or by the workers of a Dask cluster."""

import math
import re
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
from termsift.data.labels import label_key, whole_number
from termsift.files.columns import resolve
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
    label_map: dict[str, str | None]  # by `label_key`
    parts: list[Part]
    scheduler: str | None = None
    reading: Mapping[str, Any] = field(default_factory=dict)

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

    def _labels(self, batch: Batch) -> list[str | None]:
        if self.label_column is None:
            return [None] * len(batch)
        cells = batch.cells[self.label_column]
        if not {list, dict}.isdisjoint(map(type, cells)):
            cells = [_single_label(cell, batch, position) for position, cell in enumerate(cells)]
        spellings = column_text(cells)
        labels = {spelling: read_label(spelling, self.label_map) for spelling in set(spellings)}
        return list(map(labels.get, spellings))


def by_column(part: Part, flat: list[Any], columns: list[str]) -> dict[str, list[Any]]:
    """Columns from rows laid end to end, which is quicker than keeping a list for each row."""
    width = len(part.columns)
    own = {name: flat[at::width] for at, name in enumerate(part.columns)}
    height = len(flat) // width
    return {name: own[name] if name in own else [part.constants.get(name)] * height for name in columns}


def _work_on(work: Callable[[Iterable[Batch]], Value], file: FileDataset) -> Value:
    return work(file.batches())


def _single_label(cell: Any, batch: Batch, position: int) -> Any:
    if isinstance(cell, list | dict) and len(cell) > 1:
        raise TermsiftError(f"There are several labels in {batch.place(position)}. Give each text one label.")
    return next(iter(cell), None) if isinstance(cell, list) else cell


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


def read_label(spelling: str, by_key: Mapping[str, str | None]) -> str | None:
    """The cell's label after the mapping, or None if it is empty or dropped."""
    label = whole_number(spelling)
    key = label_key(label)
    return by_key.get(key, label) if key else None


def parse_label_map(text: str) -> dict[str, str | None]:
    r"""Read a map from text. Nothing after `=` drops the label's rows; a backslash protects `,` or `=`.

    >>> parse_label_map(r"1=bad, 3=, a\,b=good")
    {'1': 'bad', '3': None, 'a,b': 'good'}
    """
    mapping: dict[str, str | None] = {}
    by_key: dict[str, str | None] = {}
    for pair in filter(str.strip, re.split(r"(?<!\\)[,，]", text)):
        sides = [re.sub(r"\\([,，=＝])", r"\1", side).strip() for side in re.split(r"(?<!\\)[=＝]", pair)]
        if len(sides) != 2 or not sides[0]:
            raise TermsiftError(
                f"Cannot read {pair.strip()!r} in `map=`. Write OLD=NEW pairs, as in 1=bad,2=bad,3=,4=good; "
                "nothing after = drops those rows."
            )
        old, new = sides[0], sides[1] or None
        if by_key.setdefault(label_key(old), new) != new:
            raise TermsiftError(f"`map=` gives the label {old!r} two meanings. Keep one.")
        mapping[old] = new
    return mapping
