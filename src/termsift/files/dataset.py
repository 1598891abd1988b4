"""A table's files as a `Dataset`: read here in batches, or by the workers of a Dask cluster."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import PurePath
from typing import Any, NamedTuple, TypeVar

import numpy as np

from termsift.core import cluster
from termsift.core.arrays import Array
from termsift.core.errors import TermsiftError
from termsift.core.limits import MAX_CLASSES, MAX_TEXT_CHARACTERS, too_long
from termsift.data.cells import column_text, unguarded
from termsift.data.dataset import BATCH_ROWS, Batch, Dataset, Place
from termsift.files.columns import resolve
from termsift.files.label_cells import NO_ANSWER, LabelReader, refuse_combinations
from termsift.files.nesting import ValuePath, parse_path
from termsift.files.part import DAMAGE, Chunk, Part
from termsift.files.stored import strings_of
from termsift.files.tag_rows import TagRows

Value = TypeVar("Value")


class TableRows(NamedTuple):
    """A chunk of one file, with the columns of the whole table. Its labels are not yet read."""

    part: Part
    cells: dict[str, Any]
    numbers: Sequence[int | str]
    records: Sequence[dict[str, Any]] | None
    damaged: Sequence[int] = ()  # positions

    def place(self, position: int) -> Place:
        return Place(self.part.name, self.part.unit, self.numbers[position])


@dataclass
class FileDataset(Dataset):
    """Files whose text and label columns are settled. It pickles, and can be read any number of times."""

    name: str
    columns: list[str]
    text_columns: list[str]
    label_column: str | None
    parts: list[Part]
    labels: LabelReader = field(default_factory=LabelReader)
    label_columns: list[str] = field(default_factory=list)  # one or several, which `label_column` lists
    tag_rows: TagRows | None = None
    has_tags: bool = False
    verdict_column: str | None = None  # where an annotator accepted or rejected each row's label
    weight_column: str | None = None
    paths: dict[str, ValuePath] = field(default_factory=dict)  # nested values that serve as columns
    finds_damage: bool = False
    scheduler: str | None = None
    reading: Mapping[str, Any] = field(default_factory=dict)

    merges_labels = True

    def column(self, name: str) -> str:
        """The column that the user means by a name in any letter case, a position from 1, or a path."""
        if path := parse_path(name, self.columns):
            self.paths[name] = path
            return name
        column = resolve(self.name, self.columns, name)
        if [column] == self.text_columns and "text" not in self.reading:
            raise TermsiftError(
                f"Found no text column in {self.name} other than {column!r}. Name one with `text=`."
            )
        return column

    @property
    def file_names(self) -> list[str]:
        return list(dict.fromkeys(PurePath(part.name).name for part in self.parts))

    @property
    def types(self) -> dict[str, Any]:
        """The column types that Parquet input declares, for `write_table` to keep."""
        return {
            column: kind
            for column, kind in self.parts[0].types.items()
            if all(part.types.get(column) == kind for part in self.parts)
        }

    def map_parts(self, work: Callable[[Iterable[Batch]], Value], stage: str) -> Iterator[Value]:
        """The result of `work` on each part: locally the whole table, and on a cluster each file."""
        if self.scheduler is None:
            yield from super().map_parts(work, stage)
            return
        files = [replace(self, name=part.name, parts=[part]) for part in self.parts]
        with cluster.connect(self.scheduler) as client:
            yield from cluster.map_parts(client, partial(_work_on, work), files, stage)

    def batches(self) -> Iterator[Batch]:
        seen: set[Any] = set()
        for piece in self.pieces():
            texts = self.texts(piece)
            batch = Batch(
                texts if isinstance(texts, list) else texts.to_list(),
                self._labels(piece),
                piece.cells,
                piece.part.name,
                piece.part.unit,
                piece.numbers,
            )
            if len(seen) <= MAX_CLASSES and not (self.labels.tags or self.labels.whole):
                seen.update(batch.labels)
            batch = self.tag_rows.correct(batch) if self.tag_rows else batch
            if self.weight_column:
                batch = replace(batch, weights=_weights(batch, self.weight_column))
            if len(batch):
                yield batch
        # So many labels are some other column, and whatever reads them says so.
        if len(seen) <= MAX_CLASSES:
            refuse_combinations(self.name, seen - {None, *self.labels.by_key.values()})

    def pieces(self, size: int | None = None) -> Iterator[TableRows]:
        """All the rows, with no more work than reading them takes."""
        for part in self.parts:
            for chunk in part.chunks(size or BATCH_ROWS):
                cells = by_column(part, chunk, self.columns)
                damaged = _mend(cells) if self.finds_damage else []
                cells |= {name: path.follow(cells[path.column]) for name, path in self.paths.items()}
                numbers = cells["file"] if part.unit == "file" else chunk.numbers
                yield TableRows(part, cells, numbers, None if damaged else chunk.records, damaged)

    def texts(self, piece: TableRows) -> Any:
        """A list of strings, or a Polars column where they have not left Polars."""
        columns = [piece.cells[name] for name in self.text_columns]
        if len(columns) == 1 and (series := strings_of(columns[0])) is not None:
            if piece.part.may_be_guarded and len(marked := series.str.starts_with("'").arg_true()):
                series = series.clone().scatter(marked, list(map(unguarded, series[marked])))
            if series.is_in(NO_ANSWER).any():
                series = series.replace(NO_ANSWER, "")
            if not (series.str.len_bytes() > MAX_TEXT_CHARACTERS).any():
                return series
        strings = [_strings(piece, name) for name in self.text_columns]
        rows = zip(*strings, strict=True)
        texts = strings[0] if len(strings) == 1 else ["\n".join(filter(None, row)) for row in rows]
        if len(longest := max(texts, key=len)) > MAX_TEXT_CHARACTERS:
            raise too_long(str(piece.place(texts.index(longest))))
        return texts

    def label_cells(self, piece: TableRows) -> Sequence[Any]:
        """Each row's cell of the label column, or the tuple of its texts in several."""
        if len(self.label_columns) > 1:
            return list(zip(*(column_text(piece.cells[name]) for name in self.label_columns), strict=True))
        cells: Sequence[Any] = piece.cells[self.label_columns[0]]
        if self.label_columns[0] in piece.part.class_names:
            return [None if cell == -1 else cell for cell in cells]
        return cells

    def label_spellings(self) -> Iterator[set[str]]:
        """The labels of each piece, before the map."""
        return (self.labels.spellings(self.label_cells(piece), piece.place) for piece in self.pieces())

    def _labels(self, piece: TableRows) -> list[Any]:
        if self.label_column is None:
            return [None] * len(piece.numbers)
        labels = self.labels.read(self.label_cells(piece), piece.place)
        if self.verdict_column:
            overruled: dict[str, Any] = {"ignore": None}
            if self.verdict_column != self.label_column:
                # To reject one tag is to judge the text. To reject a whole answer says nothing of it.
                overruled["reject"] = () if self.has_tags and self.label_column != "accept" else None
            labels = list(map(overruled.get, column_text(piece.cells[self.verdict_column]), labels))
        damaged = set(piece.damaged)
        return [None if at in damaged else one for at, one in enumerate(labels)] if damaged else labels


def by_column(part: Part, chunk: Chunk, columns: list[str]) -> dict[str, Any]:
    """A file's cells under the table's names. A column that the file lacks is empty."""
    own, height = dict(zip(part.columns, chunk.columns, strict=True)), len(chunk.numbers)
    return {name: own[name] if name in own else [part.constants.get(name)] * height for name in columns}


def _work_on(work: Callable[[Iterable[Batch]], Value], file: FileDataset) -> Value:
    return work(file.batches())


def _strings(piece: TableRows, name: str) -> list[str]:
    cells = piece.cells[name]
    if not {list, dict}.isdisjoint(map(type, cells)):
        cells = [_sentences(cell, piece, name, at) for at, cell in enumerate(cells)]
    texts = ["" if text in NO_ANSWER else text for text in column_text(cells)]
    if piece.part.may_be_guarded:
        return [unguarded(text) if text[:1] == "'" else text for text in texts]
    return texts


def _sentences(cell: Any, piece: TableRows, name: str, position: int) -> Any:
    """A list of strings as one text. Anything deeper is an error, since keys and brackets are no text."""
    items = cell if isinstance(cell, list) else [cell]
    if not {list, dict}.isdisjoint(map(type, items)):
        raise TermsiftError(
            f"{name!r} in {piece.place(position)} is a nested value, not a text. "
            f'Give the path to the text inside it, as in `text="{name}.text"`.'
        )
    return "\n".join(column_text(items))


def _mend(cells: dict[str, Any]) -> list[int]:
    """The positions of the rows that have a mark of damage. Each mark in `cells` becomes U+FFFD."""
    damaged: set[int] = set()
    for name, column in cells.items():
        if isinstance(column, list):
            texts = column_text(column)
            if found := [at for at, text in enumerate(texts) if DAMAGE in text]:
                cells[name] = column = list(column)
                for at in found:
                    column[at] = texts[at].replace(DAMAGE, "\ufffd")
                damaged.update(found)
    return sorted(damaged)


def _weights(batch: Batch, column: str) -> Array:
    """Each row's weight, which is 0 where it has no label."""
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
