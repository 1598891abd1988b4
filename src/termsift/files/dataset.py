"""A table's files as a `Dataset`: read here in batches, or by the workers of a Dask cluster."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice
from pathlib import PurePath
from typing import Any, NamedTuple, TypeVar

import numpy as np

from termsift.core import cluster
from termsift.core.arrays import Array
from termsift.core.errors import TermsiftError
from termsift.core.limits import MAX_CLASSES, MAX_TEXT_CHARACTERS, too_long
from termsift.data.cells import column_text, unguarded
from termsift.data.dataset import BATCH_ROWS, Batch, Dataset, Place
from termsift.files.columns import listed, resolve
from termsift.files.formats.polars_columns import strings_of
from termsift.files.labels.cells import NO_ANSWER, LabelReader, refuse_combinations
from termsift.files.labels.tag_rows import TagRows
from termsift.files.labels.verdicts import read_verdicts
from termsift.files.nesting import ValuePath, flattened, parse_path, paths_in
from termsift.files.part import DAMAGE, HEAD_ROWS, Chunk, Part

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
    """Files whose text and label columns are chosen. It pickles, and can be read any number of times."""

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
    is_text_named: bool = False  # whether the user or a model named the text columns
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
        if [column] == self.text_columns and not self.is_text_named:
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
        # More labels than this mean a wrong column, which the caller reports.
        if len(seen) <= MAX_CLASSES:
            refuse_combinations(self.name, seen - {None, *self.labels.by_key.values()})

    def first_row(self) -> tuple[Place, str, Any] | None:
        """The place, text and label of the first row with both, or failing that of the first with a text.

        Only the first rows are searched.
        """
        for piece in islice(self.pieces(HEAD_ROWS), 1):
            rows = enumerate(zip(self.texts(piece), self._labels(piece), strict=True))
            filled = [(piece.place(at), text, label) for at, (text, label) in rows if text.strip()]
            return min(filled, key=lambda row: not row[2], default=None)
        return None

    def pieces(self, size: int | None = None) -> Iterator[TableRows]:
        """All the rows as cells, at most `size` at a time, before their texts and labels are read."""
        for part in self.parts:
            for chunk in part.chunks(size or BATCH_ROWS):
                cells = by_column(part, chunk, self.columns)
                damaged = _replace_damage(cells) if self.finds_damage else []
                cells |= {name: path.follow(cells[path.column]) for name, path in self.paths.items()}
                numbers = cells["file"] if part.unit == "file" else chunk.numbers
                yield TableRows(part, cells, numbers, None if damaged else chunk.records, damaged)

    def texts(self, piece: TableRows) -> Any:
        """A list of strings, or a Polars column where they have not left Polars."""
        series = strings_of(piece.cells[self.text_columns[0]]) if len(self.text_columns) == 1 else None
        if series is not None:
            series = _cleaned_series(series.fill_null(""), piece.part.may_be_guarded)
            if not (series.str.len_bytes() > MAX_TEXT_CHARACTERS).any():
                return series
        strings = [_strings(piece, name) for name in self.text_columns]
        texts = strings[0]
        if len(strings) > 1:
            texts = ["\n".join(filter(None, row)) for row in zip(*strings, strict=True)]
        longest = max(texts, key=len)
        if len(longest) > MAX_TEXT_CHARACTERS:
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
            replacements: dict[str, Any] = {"ignore": None}
            if self.verdict_column != self.label_column:
                # A rejected tag leaves a labelled text without that tag. A rejected class leaves no label.
                replacements["reject"] = () if self.has_tags and self.label_column != "accept" else None
            verdicts = read_verdicts(piece.cells[self.verdict_column])
            labels = [
                replacements.get(verdict, label) for verdict, label in zip(verdicts, labels, strict=True)
            ]
        damaged = set(piece.damaged)
        return [None if at in damaged else one for at, one in enumerate(labels)] if damaged else labels


def by_column(part: Part, chunk: Chunk, columns: list[str]) -> dict[str, Any]:
    """A file's cells under the table's names. A column that the file lacks is empty."""
    own, height = dict(zip(part.columns, chunk.columns, strict=True)), len(chunk.numbers)
    return {name: own[name] if name in own else [part.constants.get(name)] * height for name in columns}


def _work_on(work: Callable[[Iterable[Batch]], Value], file: FileDataset) -> Value:
    return work(file.batches())


def _cleaned_series(series: Any, may_be_guarded: bool) -> Any:
    """What `_strings` does, for a Polars column of strings."""
    if may_be_guarded:
        positions = series.str.starts_with("'").arg_true()
        if len(positions):
            series = series.clone().scatter(positions, list(map(unguarded, series[positions])))
    return series.replace(NO_ANSWER, "") if series.is_in(NO_ANSWER).any() else series


def _strings(piece: TableRows, name: str) -> list[str]:
    """A column's cells as texts, without formula guards or the placeholders of unanswered questions."""
    cells = piece.cells[name]
    if not {list, dict}.isdisjoint(map(type, cells)):
        cells = [_joined_text(cell, piece, name, at) for at, cell in enumerate(cells)]
    texts = ["" if text in NO_ANSWER else text for text in column_text(cells)]
    if piece.part.may_be_guarded:
        return [unguarded(text) if text[:1] == "'" else text for text in texts]
    return texts


def _joined_text(cell: Any, piece: TableRows, name: str, position: int) -> str:
    """A list of strings as one text. An object is an error, since its keys and brackets are no text."""
    items = flattened(cell)
    if dict in map(type, items):
        paths = list(dict.fromkeys(paths_in(name, cell)))
        raise TermsiftError(
            f"{name!r} in {piece.place(position)} is a nested value, not a text. "
            f"Give `text=` the path to the text inside it: {listed(paths) or 'it has none'}."
        )
    return "\n".join(column_text(items))


def _replace_damage(cells: dict[str, Any]) -> list[int]:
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
