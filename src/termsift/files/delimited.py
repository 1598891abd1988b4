"""CSV and TSV: find the separator, and split rows without letting a stray quote swallow its neighbours."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from operator import attrgetter
from typing import NamedTuple

from termsift.core.errors import TermsiftError
from termsift.core.limits import MAX_COLUMNS, MAX_TEXT_CHARACTERS, too_long
from termsift.files.decoding import Text
from termsift.files.grid import Grid, grid_of, grid_part, named_header, usual_width
from termsift.files.part import Part, Row, Source

# Strict decoding never yields a lone surrogate, so this separator leaves every line whole.
ONE_COLUMN = "\ud800"
_ID = re.compile(r"[0-9]{1,30}")
_FENCE = re.compile(r"```(csv|tsv)?\s*")


@dataclass(frozen=True)
class Dialect:
    separator: str
    spaced: bool = False
    """Whether a space follows each separator, as in `text, label`."""
    width: int = 0
    """The number of columns, or 0 while it is not known."""
    usual: tuple[frozenset[str], ...] = ()
    """For each column, its values in the first rows if they repeat as labels do."""


def read_rows(text: Text, dialect: Dialect) -> Iterator[Row]:
    return split_rows(text.file.name, text.lines(), dialect)


def split_rows(name: str, lines: Iterator[str], dialect: Dialect) -> Iterator[Row]:
    """The rows that are not blank, numbered as a spreadsheet would."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_TEXT_CHARACTERS + 1))
    separator, spaced = dialect.separator, dialect.spaced
    blank = f"{separator} \t\r\n\x1a"
    number = 0
    for line in lines:
        if '"' in line or spaced:
            for cells in _quoted_rows(name, number, line, lines, dialect):
                number += 1
                if "".join(cells).strip() or (cells == [""] and dialect.width == 1):
                    yield number, cells
        else:
            number += 1
            # A table copied from a chat or a README keeps the fence of its code block.
            if (content := line.lstrip(blank)) and not (content[0] == "`" and _FENCE.fullmatch(line)):
                yield number, line.rstrip("\r\n").split(separator, MAX_COLUMNS)


def _quoted_rows(
    name: str, number: int, line: str, following: Iterator[str], dialect: Dialect
) -> list[list[str]]:
    """The row that starts at `line`, or the several rows that a stray quote in it would have merged."""
    rows: list[list[str]] = []
    while True:
        taken = [line]
        reader = csv.reader(
            _feed(taken, following), delimiter=dialect.separator, skipinitialspace=dialect.spaced, strict=True
        )
        try:
            cells = next(reader)
        except csv.Error:
            is_too_long = sum(map(len, taken)) > MAX_TEXT_CHARACTERS
        else:
            return rows + (_merged_rows(taken, cells, dialect) or [cells])

        # The last line ended the attempt, and may open a properly quoted cell of its own.
        strays = [_split_line(line, dialect) for line in taken[:-1] or taken]
        if is_too_long and (len(taken) == 1 or dialect.width == 1 or not _fit(strays, dialect)):
            raise too_long(f"row {number + len(rows) + 1} of {name}")
        if len(taken) > 1 and not _fit(strays, dialect):
            raise TermsiftError(
                f"A quote in row {number + len(rows) + 1} of {name} does not close at the end of a cell. "
                'Close it, and write each quote inside a quoted cell as "".'
            )
        # While a separator is on trial, the lines of a cell that the sample cuts off are not rows.
        rows += strays if dialect.width else strays[:1]
        if len(taken) == 1:
            return rows
        line = taken[-1]


def _feed(taken: list[str], following: Iterator[str]) -> Iterator[str]:
    yield taken[0]
    for line in following:
        taken.append(line)
        yield line


def _split_line(line: str, dialect: Dialect) -> list[str]:
    """Split one line. Quotes count only where they enclose a whole cell; others are part of the text."""
    mark = re.escape(dialect.separator)
    cell = rf'{" *" * dialect.spaced}(?:"((?:[^"]++|"")*+)" *|([^{mark}]*)){mark}'
    found = re.findall(cell, line.rstrip("\r\n") + dialect.separator)
    return [bare or quoted.replace('""', '"') for quoted, bare in found]


def _fit(rows: Iterable[list[str]], dialect: Dialect) -> bool:
    return not dialect.width or all(len(row) == dialect.width or row == [""] for row in rows)


def _merged_rows(lines: list[str], cells: list[str], dialect: Dialect) -> list[list[str]]:
    """The lines as rows of their own, if what looks like one quoted cell lies between two stray quotes."""
    if len(lines) == 1 or dialect.width < 2:
        return []
    # Two strays make exactly one quoted cell. A row with more was quoted on purpose, as ours are.
    quotes = sum(line.count('"') for line in lines) - 2 * sum(cell.count('"') for cell in cells)
    if quotes > 2 or not _fit((_split_line(line, dialect) for line in lines), dialect):
        return []
    rows = [_split_line(line, dialect) for line in lines]
    if len(cells) != dialect.width:
        return rows

    full = [row for row in rows if row != [""]]
    quoted = next(column for column, cell in enumerate(cells) if "\n" in cell or "\r" in cell)
    for column, usual in enumerate(dialect.usual):
        swallowed = [row[column] for row in (full[1:] if column < quoted else full[:-1])]
        ids = [cells[column], *swallowed]
        if column < quoted and all(map(_ID.fullmatch, ids)) and all(map(_follows, ids, swallowed)):
            return rows
        # A line of prose may well end in "sizes 2,3", so one number is no sign of a row.
        if dialect.separator != "\t" and len(swallowed) == 1 and swallowed[0].strip().isdigit():
            continue
        alike = sum(bool(cell) and (cell in usual or cell == cells[column]) for cell in swallowed)
        if column != quoted and 2 * alike >= len(swallowed):
            return rows
    # Commas are common in prose, but a tab on every line is not.
    return rows if dialect.separator == "\t" and not any(dialect.usual) else []


def _follows(first: str, second: str) -> bool:
    """Whether two numbers look like the ids of neighbouring rows."""
    return abs(int(second) - int(first)) == 1 or len(first) == len(second) > 3


_SAMPLE_ROWS = 300
_SAMPLE_LINES = 2_000
_SAMPLE_CHARACTERS = 200_000


class _Reading(NamedTuple):
    """The start of a file as one separator would split it."""

    separator: str
    grid: Grid
    header: int | None

    @property
    def width(self) -> int:
        return usual_width(self.grid) if self.header is None else len(self.grid[self.header])

    @property
    def regularity(self) -> float:
        """The share of rows that have the table's width."""
        rows = self.grid[self.header :]
        return sum(len(row) == self.width for row in rows) / len(rows) if self.width > 1 else 0.0


def open_delimited(
    text: Text, lines: list[str], source: Source, separator: str | None, expects_table: bool = False
) -> Part | None:
    """Open a table whose name suggests `separator`. With no hint, give None for what looks like prose."""
    named = replace(source, header=None)

    def reading(separator: str) -> _Reading:
        grid = grid_of(
            list(islice(split_rows(text.file.name, iter(lines), Dialect(separator)), _SAMPLE_ROWS))
        )
        return _Reading(separator, grid, named_header(grid, named))

    whole = reading(ONE_COLUMN)
    marks = dict.fromkeys(["\t", separator or ",", ",", ";", "|", "，"])
    readings = [reading(mark) for mark in marks if any(mark in line for line in lines)]
    headed = [one for one in readings if one.header is not None and one.width > 1]
    best = max(
        headed or [one for one in readings if one.separator != "，"],
        key=attrgetter("regularity"),
        default=whole,
    )
    if not headed and best.regularity < _regularity_needed(best, whole, bool(separator) or expects_table):
        if separator is None and whole.header is None:
            return None
        best = whole
    return grid_part(text.file.name, partial(read_rows, text, _dialect(best)), source, padding="")


def first_lines(text: Text) -> list[str]:
    lines, size = [], 0
    for line in islice(filter(str.strip, text.lines()), _SAMPLE_LINES):
        lines.append(line[:_SAMPLE_CHARACTERS])
        size += len(line)
        if size > _SAMPLE_CHARACTERS and len(lines) > 2:
            break
    return lines


def _regularity_needed(best: _Reading, whole: _Reading, expects_table: bool) -> float:
    """Prose has commas too, so a few regular lines make a table only where one is expected."""
    if expects_table and whole.header is None:
        return 0.5
    return 0.9 if best.separator == "\t" or len(best.grid) >= 10 else 2.0


def _dialect(reading: _Reading) -> Dialect:
    rows = [row for row in reading.grid[reading.header :] if len(row) == reading.width]
    starts = [cell[0] for row in rows for cell in row[1:] if cell]
    is_spaced = len(rows) > 1 and starts[:1] == [" "] and starts.count(" ") > 0.9 * len(starts)
    columns = [Counter(filter(None, column)) for column in zip(*rows[1:], strict=True)]
    usual = [frozenset(seen if 2 * len(seen) <= seen.total() else ()) for seen in columns]
    return Dialect(reading.separator, is_spaced, reading.width, tuple(usual or [frozenset()] * reading.width))
