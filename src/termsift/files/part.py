"""What every format's reader takes and gives: the user's options, and one file's columns and rows."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, Literal

INPUT_FORMATS = ("csv", "tsv", "xlsx", "xls", "jsonl", "json", "parquet", "fasttext", "lines")
Labels = Literal["required", "optional", "ignored"]
Row = tuple[int, Sequence[Any]]
"""A row's number, as the user's spreadsheet or editor counts it, and its cells."""
_HEAD_ROWS = 1_000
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


@dataclass(frozen=True)
class Part:
    """One file, sheet or folder of texts. It pickles, and every row has one cell for each column."""

    name: str
    columns: list[str]
    rows: Callable[[], Iterator[Row]]
    unit: str = "row"
    has_header: bool = True
    types: Mapping[str, Any] = field(default_factory=dict)
    """Polars types, where the file declares them."""
    constants: Mapping[str, str | None] = field(default_factory=dict)
    """Further columns that the file's path gives, as in `label=spam/part-0.parquet`."""
    as_labelled: "Callable[[], Part | None] | None" = None
    """For lines that look like prose: the table that they may be, where labels are known to be there."""


def head(rows: Iterable[Row]) -> list[Row]:
    """Enough rows from the start to judge a table by."""
    taken, size = [], 0
    for row in islice(rows, _HEAD_ROWS):
        taken.append(row)
        size += sum(len(cell) if isinstance(cell, str) else 1 for cell in row[1]) + len(row[1])
        if size > _HEAD_CHARACTERS and len(taken) > 2:
            break
    return taken
