"""What every format's reader takes and gives: the user's options, and one file's columns and rows."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, Literal, NamedTuple

INPUT_FORMATS = ("csv", "tsv", "xlsx", "xls", "jsonl", "json", "parquet", "fasttext", "lines")
LabelNeed = Literal["required", "optional", "ignored"]
# A row's number, as the user's spreadsheet or editor counts it, and its cells.
Row = tuple[int, Sequence[Any]]
HEAD_ROWS = 1_000
CHUNK_CHARACTERS = 4_000_000
# With `skip_damaged`, readers put this where they met damage. No valid file decodes to it.
DAMAGE = "\udcfd"
_HEAD_CHARACTERS = 2_000_000


@dataclass(frozen=True)
class Source:
    """Files, folders or "-", and the options for reading them. What is left unset is found from the data."""

    paths: tuple[str, ...]
    encoding: str | None = None
    format: str | None = None
    sheet: str | None = None
    header: bool | None = None
    text: tuple[str, ...] = ()
    label: str | None = None
    label_map: Mapping[str, str | None] = field(default_factory=dict)
    tags: bool = False
    whole_labels: bool = False
    separator: str | None = None
    quotes: bool | None = None
    label_from_name: bool = False
    skip_damaged: bool = False
    tag_separator: str | None = None
    finished: bool | None = None
    # A model's tags, which show what joins them in a file too small to.
    known_tags: tuple[str, ...] = ()


class Chunk(NamedTuple):
    """Consecutive rows, by column."""

    numbers: Sequence[int]
    columns: Sequence[Sequence[Any]]
    # From JSON, the rows as they were written, each with its own keys.
    records: Sequence[dict[str, Any]] | None = None


@dataclass(frozen=True)
class Part:
    """One file, sheet or folder of texts. It pickles, and every row has one cell for each column."""

    name: str
    columns: list[str]
    # Reads all the rows, at most the given number at a time.
    chunks: Callable[[int], Iterator[Chunk]]
    unit: str = "row"
    has_header: bool = True
    # Polars types, where the file declares them.
    types: Mapping[str, Any] = field(default_factory=dict)
    # Further columns that the file's path gives, as in `label=spam/part-0.parquet`.
    constants: Mapping[str, str | None] = field(default_factory=dict)
    # For lines that look like prose: the table that they may be, where labels are known to be there.
    as_labelled: "Callable[[], Part | None] | None" = None
    # For a column that the file declares to number classes, their names. There, -1 is no label.
    class_names: Mapping[str, Sequence[str]] = field(default_factory=dict)
    # The path to the rows inside a JSON document.
    root: str = ""
    # Whether this is a format in which we put an apostrophe before a formula.
    may_be_guarded: bool = False
    # Whether the file holds more than these rows, which writing over it would lose.
    holds_more: bool = False

    def rows(self) -> Iterator[Row]:
        for chunk in self.chunks(HEAD_ROWS):
            yield from zip(chunk.numbers, zip(*chunk.columns, strict=True), strict=True)


def chunks_of(rows: Iterable[Row], size: int, measured: bool = True) -> Iterator[Chunk]:
    """Rows of one width, in chunks. `measured` rows are of strings, and long ones make smaller chunks."""
    numbers: list[int] = []
    flat: list[Any] = []  # One list of all the cells is quicker than a list for each row.
    length = 0
    for number, cells in rows:
        numbers.append(number)
        flat += cells
        length += len("".join(cells)) + len(cells) if measured else len(cells)
        if length >= CHUNK_CHARACTERS or len(numbers) == size:
            yield _chunk(numbers, flat)
            numbers, flat, length = [], [], 0
    if numbers:
        yield _chunk(numbers, flat)


def in_chunks(rows: Callable[[], Iterable[Row]], size: int, measured: bool = True) -> Iterator[Chunk]:
    """`Part.chunks`, for a reader that gives a row at a time."""
    return chunks_of(rows(), size, measured)


def _chunk(numbers: list[int], flat: list[Any]) -> Chunk:
    width = len(flat) // len(numbers)
    return Chunk(numbers, [flat[at::width] for at in range(width)])


def head(rows: Iterable[Row]) -> list[Row]:
    """Enough rows from the start to judge a table by."""
    taken, size = [], 0
    for row in islice(rows, HEAD_ROWS):
        taken.append(row)
        size += sum(len(cell) if isinstance(cell, str) else 1 for cell in row[1]) + len(row[1])
        if size > _HEAD_CHARACTERS and len(taken) > 2:
            break
    return taken
