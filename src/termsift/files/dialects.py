"""Work out how a text file separates its cells, if it does."""

from collections import Counter
from dataclasses import replace
from functools import partial
from itertools import islice
from operator import attrgetter
from typing import NamedTuple

from termsift.files.decoding import Text
from termsift.files.delimited import ONE_COLUMN, Dialect, read_rows, split_rows
from termsift.files.grid import Grid, as_text, grid_part, named_header, usual_width
from termsift.files.part import Part
from termsift.files.source import Source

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
    text: Text, lines: list[str], source: Source, separator: str | None, needs_label: bool
) -> Part | None:
    """Open a table whose name suggests `separator`. With no hint, give None for what looks like prose."""
    named = replace(source, header=None)

    def reading(separator: str) -> _Reading:
        grid = as_text(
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
    if not headed and best.regularity < _regularity_needed(best, whole, bool(separator) or needs_label):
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
