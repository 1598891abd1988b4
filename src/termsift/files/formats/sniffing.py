"""Open a delimited file: find its separator and the rest of its dialect from its first lines."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from operator import attrgetter
from typing import NamedTuple

from termsift.files.formats.decoding import Text
from termsift.files.formats.delimited import ONE_COLUMN, Dialect, RowSplitter, read_chunks, read_rows
from termsift.files.formats.layout import (
    SEPARATOR_HINT,
    Grid,
    find_layout,
    grid_of,
    named_header,
    usual_width,
)
from termsift.files.part import Part, Source, head

# The last is what Hive writes.
_USUAL_SEPARATORS = ["\t", ",", ";", "|", "，", "\x01"]
_SPELT_SEPARATORS = {"\\t": "\t", "tab": "\t", "space": " "}
_SAMPLE_ROWS = 300
_SAMPLE_LINES = 2_000
_SAMPLE_CHARACTERS = 200_000
_MAX_STRAY_PAIRS = 2


class _Candidate(NamedTuple):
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
    if len(lines) > 1 and SEPARATOR_HINT.fullmatch(lines[0].strip()):
        lines = lines[1:]
    split_at = partial(_split, text.file.name, lines, source)
    if given := _SPELT_SEPARATORS.get(source.separator or "", source.separator):
        return _part(text, _given_dialect(given, split_at, lines, source), source)

    one_column = split_at(ONE_COLUMN)
    marks = dict.fromkeys(["\t", separator or ",", *_USUAL_SEPARATORS])
    candidates = [split_at(mark) for mark in marks if any(mark in line for line in lines)]
    with_header = [one for one in candidates if one.header is not None and one.width > 1]
    # Chinese prose is full of its comma, so only a header can show that it separates cells.
    eligible = with_header or [one for one in candidates if one.separator != "，"]
    best = max(eligible, key=attrgetter("regularity"), default=one_column)
    needed = _regularity_needed(best, one_column, expects_table=bool(separator) or expects_table)
    if not with_header and best.regularity < needed:
        if separator is None and one_column.header is None:
            return None
        best = one_column
    return _part(text, _dialect(best, lines, source), source)


def _split(name: str, lines: list[str], source: Source, separator: str) -> _Candidate:
    rows = RowSplitter(name, Dialect(separator, quotes=source.quotes)).rows(lines)
    grid = grid_of(list(islice(rows, _SAMPLE_ROWS)))
    return _Candidate(separator, grid, named_header(grid, source))


def _given_dialect(
    separator: str, split_at: Callable[[str], _Candidate], lines: list[str], source: Source
) -> Dialect:
    """The dialect of the user's separator: CSV's where the file bears that out, or else a row to a line."""
    if not any(separator in line for line in lines):
        return _dialect(split_at(ONE_COLUMN), lines, source)
    if len(separator) == 1 and separator not in ' "\r\n':
        # Any one character may be CSV's separator, where texts that contain it are quoted.
        candidate = split_at(separator)
        has_quotes = any(line[0] == '"' or f'{separator}"' in line for line in lines)
        rows_fit = all(len(row) <= candidate.width for row in candidate.grid[candidate.header :])
        is_csv = (has_quotes or rows_fit) if separator in _USUAL_SEPARATORS else (has_quotes and rows_fit)
        if is_csv:
            return _dialect(candidate, lines, source)
    return _line_dialect(lines, separator, source)


def _part(text: Text, dialect: Dialect, source: Source) -> Part:
    layout = find_layout(text.file.name, head(read_rows(text, dialect)), source, padding="")
    part = layout.part(partial(read_chunks, text, replace(dialect, width=len(layout.columns)), layout))
    return replace(part, may_be_guarded=True)


def first_lines(text: Text) -> list[str]:
    """Enough of the first lines that are not blank to tell the format by."""
    lines, size = [], 0
    for line in islice(filter(str.strip, text.lines()), _SAMPLE_LINES):
        lines.append(line[:_SAMPLE_CHARACTERS])
        size += len(line)
        if size > _SAMPLE_CHARACTERS and len(lines) > 2:
            break
    return lines


def _regularity_needed(best: _Candidate, one_column: _Candidate, expects_table: bool) -> float:
    """The share of regular rows that makes a table. It is high where none is expected: prose has commas."""
    if expects_table and one_column.header is None:
        return 0.5
    has_enough_evidence = best.separator == "\t" or len(best.grid) >= 10
    return 0.9 if has_enough_evidence else math.inf


def _dialect(candidate: _Candidate, lines: list[str], source: Source) -> Dialect:
    """The dialect that the first rows show, as the candidate splits them."""
    rows = [row for row in candidate.grid[candidate.header :] if len(row) == candidate.width]
    first_characters = [cell[0] for row in rows for cell in row[1:] if cell]
    is_spaced = (
        len(rows) > 1
        and first_characters[:1] == [" "]
        and first_characters.count(" ") > 0.9 * len(first_characters)
    )
    usual = [_repeating_values(column) for column in zip(*rows[1:], strict=True)]
    usual = usual or [frozenset()] * candidate.width
    quotes = source.quotes
    if quotes is None and candidate.width == 1:
        has_quoted_header = candidate.header == 0 and lines[0].startswith('"')
        quotes = has_quoted_header or _is_machine_written(rows, lines) or None
    # A row of R's may have one more cell than its header.
    return Dialect(candidate.separator, is_spaced, candidate.width, (*usual, frozenset()), quotes)


def _repeating_values(column: Sequence[str]) -> frozenset[str]:
    """The column's values if they repeat as labels do, and otherwise none."""
    counts = Counter(filter(None, column))
    return frozenset(counts if 2 * len(counts) <= counts.total() else ())


def _is_machine_written(rows: Grid, lines: list[str]) -> bool:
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
    if not needing and sum("\n" in cell for cell in cells) > _MAX_STRAY_PAIRS:
        return True
    return {line.rstrip("\r\n") for line in lines}.isdisjoint(needing or cells)


def _line_dialect(lines: list[str], separator: str, source: Source) -> Dialect:
    """The dialect of a separator that texts may hold unquoted, such as a space or @."""
    grid = [line.strip().split(separator) for line in lines[:_SAMPLE_ROWS] if separator in line.strip()]
    width = min(map(len, grid), default=2)
    has_header = bool(grid) and len(grid[0]) == width and named_header(grid[:1], source) is not None
    is_space = separator.isspace() and "\t" not in separator
    if not has_header and (is_space or usual_width(grid) != width):
        width = 2
    # The text is wherever the cells on both sides of it, which are labels and ids, vary least.
    text_column = min(range(width), key=partial(_variety_beside, grid, width))
    return Dialect(separator, width=width, text_column=text_column)


def _variety_beside(grid: list[list[str]], width: int, text_column: int) -> int:
    """How many different characters and values the other columns have, if this one takes the spare cells."""
    n_after = width - text_column - 1
    others = [row[:text_column] + row[len(row) - n_after :] for row in grid]
    return sum(len(set("".join(column))) + len(set(column)) for column in zip(*others, strict=True))
