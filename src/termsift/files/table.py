"""One table from the user's files, read in batches."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import PurePath
from typing import Any

from termsift.core import progress
from termsift.core.errors import TermsiftError
from termsift.core.limits import MAX_TEXT_CHARACTERS
from termsift.files.cells import column_text
from termsift.files.columns import choose_columns, listed, resolve
from termsift.files.formats import open_parts
from termsift.files.labels import label_key, read_label
from termsift.files.limits import too_long
from termsift.files.names import name_key
from termsift.files.part import Part, head
from termsift.files.source import Labels, Source

BATCH_ROWS = 20_000
BATCH_CHARACTERS = 4_000_000
_SAMPLED_PARTS = 8


@dataclass(frozen=True)
class Batch:
    """Consecutive rows of one file."""

    cells: dict[str, list[Any]]
    """Every input column, unchanged."""
    texts: list[str]
    labels: list[str | None]
    """After the user's mapping, and not yet merged by spelling. None is empty or dropped."""
    _file: str
    _unit: str
    _numbers: Sequence[int]

    def __len__(self) -> int:
        return len(self.texts)

    def place(self, position: int) -> tuple[str, int | None]:
        """The name of a row's file, and its number there unless the whole file is one text."""
        if self._unit == "file":
            return str(self.cells["file"][position]), None
        return PurePath(self._file).name, self._numbers[position]

    def where(self, position: int) -> str:
        """A row's place for a message, as the user's spreadsheet or editor counts it."""
        if self._unit == "file":
            return f"{self.cells['file'][position]} in {self._file}"
        return f"{self._unit} {self._numbers[position]} of {self._file}"


@dataclass(frozen=True)
class Table:
    """Files whose columns are settled. It pickles, and can be read any number of times."""

    name: str
    columns: list[str]
    text_columns: list[str]
    label_column: str | None
    types: dict[str, Any]
    """The column types that Parquet input declares, for `write_table` to keep."""
    label_map: dict[str, str | None]
    _parts: list[Part]

    def column(self, name: str) -> str:
        """The column that the user means by a name or a position."""
        return resolve(self.name, self.columns, name)

    def parts(self) -> list["Table"]:
        """One table for each file, with the same columns."""
        return [replace(self, name=part.name, _parts=[part]) for part in self._parts]

    def batches(self) -> Iterator[Batch]:
        for part in self._parts:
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
        cells = _by_column(part, flat, self.columns)
        pieces = [column_text(cells[name]) for name in self.text_columns]
        if len(pieces) == 1:
            texts = pieces[0]
        else:
            texts = ["\n".join(filter(None, row)) for row in zip(*pieces, strict=True)]
        batch = Batch(cells, texts, [], part.name, part.unit, numbers)
        if len(longest := max(texts, key=len)) > MAX_TEXT_CHARACTERS:
            raise too_long(batch.where(texts.index(longest)))
        return replace(batch, labels=self._labels(batch))

    def _labels(self, batch: Batch) -> list[str | None]:
        if self.label_column is None:
            return [None] * len(batch)
        cells = batch.cells[self.label_column]
        if not {list, dict}.isdisjoint(map(type, cells)):
            cells = [_single_label(cell, batch, position) for position, cell in enumerate(cells)]
        spellings = column_text(cells)
        labels = {spelling: read_label(spelling, self.label_map) for spelling in set(spellings)}
        return list(map(labels.get, spellings))


def open_table(source: Source, labels: Labels = "required") -> Table:
    """Open the files, find the text and label columns, and tell the user which they are."""
    if not source.paths:
        raise TermsiftError("No input was named. Give a file, a folder, or - for standard input.")
    opened = open_parts(source, needs_label=labels == "required" or source.label is not None)
    name = opened[0].name if len(opened) == 1 else _joint_name(source.paths)
    parts = _align([part for part in opened if part.columns])
    if not parts:
        raise TermsiftError(f"There are no rows in {name}. Check that it is the right file.")

    columns = list(dict.fromkeys(column for part in parts for column in (*part.columns, *part.constants)))
    sample: dict[str, list[str]] = {column: [] for column in columns}
    for part in parts[:: -(-len(parts) // _SAMPLED_PARTS)]:
        flat = [cell for _, cells in head(part.rows()) for cell in cells]
        for column, cells in _by_column(part, flat, columns).items():
            sample[column] += filter(None, (text[:500].strip() for text in column_text(cells)))
    has_header = parts[0].has_header
    texts, label = choose_columns(name, sample, source, labels, has_header)

    for part in parts:
        if missing := [one for one in (*texts, label) if one and one not in (*part.columns, *part.constants)]:
            raise TermsiftError(
                f"{part.name} has no column {missing[0]!r}, as the other files do. Its columns are: "
                f"{listed(part.columns)}. Give the files the same header."
            )
    choice = f"text from {' + '.join(map(repr, texts))}" + (f", labels from {label!r}" if label else "")
    doubt = (
        "" if has_header or source.header is False else " The first row is data; if it is not, use --header."
    )
    # Predicting from a column called "text" involves no choice, and a scheduled job should stay silent.
    if labels != "ignored" or texts != ["text"]:
        progress.note(f"{name}: {choice}.{doubt}")

    types = {
        column: kind
        for column, kind in parts[0].types.items()
        if all(part.types.get(column) == kind for part in parts)
    }
    label_map = {label_key(old): new for old, new in source.label_map.items()}
    return Table(name, columns, texts, label, types, label_map, parts)


def _joint_name(paths: Sequence[str]) -> str:
    return " and ".join(paths) if len(paths) <= 2 else f"{paths[0]} and {len(paths) - 1} other files"


def _align(parts: list[Part]) -> list[Part]:
    """Give later files the first file's names, where theirs differ only in spelling or are missing."""
    aligned = parts[:1]
    for part in parts[1:]:
        first = parts[0].columns
        spelling = {name_key(name): name for name in first}
        names = [name if name in first else spelling.get(name_key(name), name) for name in part.columns]
        if not part.has_header and len(names) == len(first):
            names = first
        aligned.append(replace(part, columns=names) if len(set(names)) == len(names) else part)
    return aligned


def _by_column(part: Part, flat: list[Any], columns: list[str]) -> dict[str, list[Any]]:
    """Columns from rows laid end to end, which is quicker than keeping a list for each row."""
    width = len(part.columns)
    own = {name: flat[at::width] for at, name in enumerate(part.columns)}
    height = len(flat) // width
    return {name: own[name] if name in own else [part.constants.get(name)] * height for name in columns}


def _single_label(cell: Any, batch: Batch, position: int) -> Any:
    if isinstance(cell, list | dict) and len(cell) > 1:
        raise TermsiftError(f"There are several labels in {batch.where(position)}. Give each text one label.")
    return next(iter(cell), None) if isinstance(cell, list) else cell
