"""Open a delimited file: find its separator and its other habits from its first lines."""

from collections import Counter
from dataclasses import replace
from functools import partial
from itertools import islice
from operator import attrgetter
from typing import NamedTuple

from termsift.files.decoding import Text
from termsift.files.delimited import ONE_COLUMN, Dialect, RowSplitter, read_chunks, read_rows
from termsift.files.grid import Grid, find_layout, grid_of, named_header, usual_width
from termsift.files.part import Part, Source, head

# The last is what Hive writes.
_USUAL_SEPARATORS = ["\t", ",", ";", "|", "，", "\x01"]
_SPELT_SEPARATORS = {"\\t": "\t", "tab": "\t", "space": " "}
_SAMPLE_ROWS = 300
_SAMPLE_LINES = 2_000
_SAMPLE_CHARACTERS = 200_000
_MOST_STRAY_PAIRS = 2


class _Trial(NamedTuple):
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
    """The table in a file whose name suggests `separator`. With no hint, None for what looks like prose."""
    named = replace(source, header=None)

    def reading(separator: str) -> _Trial:
        rows = RowSplitter(text.file.name, Dialect(separator, quotes=source.quotes)).rows(lines)
        grid = grid_of(list(islice(rows, _SAMPLE_ROWS)))
        return _Trial(separator, grid, named_header(grid, named))

    whole = reading(ONE_COLUMN)
    if given := _SPELT_SEPARATORS.get(source.separator or "", source.separator):
        if not any(given in line for line in lines):
            return _part(text, _dialect(whole, lines, source), source)
        if len(given) == 1 and given not in ' "\r\n':
            # Any one character may be CSV's separator, where texts that hold it are quoted.
            chosen = reading(given)
            is_quoted = any(line[0] == '"' or f'{given}"' in line for line in lines)
            is_usual = given in _USUAL_SEPARATORS
            fits = all(len(row) <= chosen.width for row in chosen.grid[chosen.header :])
            if (is_quoted or fits) if is_usual else (is_quoted and fits):
                return _part(text, _dialect(chosen, lines, source), source)
        return _part(text, _line_dialect(lines, given, named), source)
    marks = dict.fromkeys(["\t", separator or ",", *_USUAL_SEPARATORS])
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
    return _part(text, _dialect(best, lines, source), source)


def _part(text: Text, dialect: Dialect, source: Source) -> Part:
    layout = find_layout(text.file.name, head(read_rows(text, dialect)), source, padding="")
    part = layout.part(partial(read_chunks, text, replace(dialect, width=len(layout.columns)), layout))
    return replace(part, may_be_guarded=True)


def first_lines(text: Text) -> list[str]:
    lines, size = [], 0
    for line in islice(filter(str.strip, text.lines()), _SAMPLE_LINES):
        lines.append(line[:_SAMPLE_CHARACTERS])
        size += len(line)
        if size > _SAMPLE_CHARACTERS and len(lines) > 2:
            break
    return lines


def _regularity_needed(best: _Trial, whole: _Trial, expects_table: bool) -> float:
    """The share of regular rows that makes a table. It is high where none is expected: prose has commas."""
    if expects_table and whole.header is None:
        return 0.5
    return 0.9 if best.separator == "\t" or len(best.grid) >= 10 else 2.0


def _dialect(reading: _Trial, lines: list[str], source: Source) -> Dialect:
    rows = [row for row in reading.grid[reading.header :] if len(row) == reading.width]
    starts = [cell[0] for row in rows for cell in row[1:] if cell]
    is_spaced = len(rows) > 1 and starts[:1] == [" "] and starts.count(" ") > 0.9 * len(starts)
    columns = [Counter(filter(None, column)) for column in zip(*rows[1:], strict=True)]
    usual = [frozenset(seen if 2 * len(seen) <= seen.total() else ()) for seen in columns]
    usual = usual or [frozenset()] * reading.width
    quotes = source.quotes
    if quotes is None and reading.width == 1:
        has_quoted_header = reading.header == 0 and lines[0].startswith('"')
        quotes = has_quoted_header or _is_written(rows, lines) or None
    # A row of R's may have one more cell than its header.
    return Dialect(reading.separator, is_spaced, reading.width, (*usual, frozenset()), quotes)


def _is_written(rows: Grid, lines: list[str]) -> bool:
    """Whether a program wrote a single column, and so left no stray quote.

    It quotes every cell that holds a quote, or failing those a comma, and a person who types quotes none.
    With neither to go by, stray quotes would not pair off again and again.
    """
    # A sample may end inside a cell, whose first and last lines then pass for rows.
    is_cut = len(lines) == _SAMPLE_LINES or sum(map(len, lines)) >= _SAMPLE_CHARACTERS
    cells = [row[0] for row in (rows[:-2] if is_cut else rows)]
    needing = [cell for cell in cells if '"' in cell] or [
        cell for cell in cells if "," in cell and "\n" not in cell
    ]
    if not needing and sum("\n" in cell for cell in cells) > _MOST_STRAY_PAIRS:
        return True
    return {line.rstrip("\r\n") for line in lines}.isdisjoint(needing or cells)


def _line_dialect(lines: list[str], separator: str, source: Source) -> Dialect:
    """The dialect of a separator that texts may hold unquoted, such as a space or @."""
    grid = [line.strip().split(separator) for line in lines[:_SAMPLE_ROWS] if separator in line.strip()]
    width = min(map(len, grid), default=2)
    at = named_header(grid[:1], source) if grid and len(grid[0]) == width else None
    if at is None and ((separator.isspace() and "\t" not in separator) or usual_width(grid) != width):
        width = 2
    # The text is wherever the cells on both sides of it, which are labels and ids, vary least.
    variety = [
        sum(len(set("".join(column))) + len(set(column)) for column in zip(*others, strict=True))
        for wide in range(width)
        for others in [[row[:wide] + row[len(row) - (width - wide - 1) :] for row in grid]]
    ]
    return Dialect(separator, width=width, wide=variety.index(min(variety)))
