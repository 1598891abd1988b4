"""Split CSV and TSV into rows, without letting a stray quote merge several rows into one.

`RowSplitter` defines the rows. In a large file, Polars reads each block that needs none of its special rules.
"""

import csv
import re
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from termsift.core.errors import TermsiftError
from termsift.core.limits import MAX_COLUMNS, MAX_TEXT_CHARACTERS, too_long
from termsift.files.formats import polars_columns
from termsift.files.formats.decoding import Text
from termsift.files.formats.layout import TableLayout, kind_of
from termsift.files.formats.polars_columns import frame_chunks, suits_polars
from termsift.files.part import HEAD_ROWS, Chunk, Row, chunks_of

if TYPE_CHECKING:
    import polars as pl

# Decoding never yields this lone surrogate, so as a separator it leaves every line whole.
ONE_COLUMN = "\ud800"
_ID = re.compile(r"[0-9]{1,30}")
_FENCE = re.compile(r"```(csv|tsv)?\s*")
_MAX_POLARS_COLUMNS = 200
# The lines of a quoted cell may be rows if this share of those that are not blank has the table's width.
_MIN_FULL_SHARE = 0.8


@dataclass(frozen=True)
class Dialect:
    separator: str
    # Whether a space follows each separator, as in `text, label`.
    spaced: bool = False
    # The number of columns, or 0 while it is not known.
    width: int = 0
    # For each column, its values in the first rows if they repeat as labels do.
    usual: tuple[frozenset[str], ...] = ()
    # Whether a quoted cell may hold line breaks. None is to judge each one.
    quotes: bool | None = None
    # The column that keeps any further separators, in a file with one row to a line.
    text_column: int | None = None


class RowSplitter:
    """Splits lines into the rows that are not blank, numbered as a spreadsheet would.

    `more` gives further runs of lines, for a quoted cell that runs past those given to `rows`.
    """

    def __init__(self, name: str, dialect: Dialect, more: Iterable[Iterable[str]] = ()) -> None:
        csv.field_size_limit(max(csv.field_size_limit(), MAX_TEXT_CHARACTERS + 1))
        self.name, self.dialect, self.number = name, dialect, 0
        self._more = iter(more)
        self._waiting: deque[str] = deque()
        self._taken: list[str] = []
        self._escaped = False
        self._by_line = dialect.quotes is False or dialect.text_column is not None
        if not self._by_line:
            self._reader = csv.reader(
                self, delimiter=dialect.separator, skipinitialspace=dialect.spaced, strict=True
            )

    def rows(self, lines: Iterable[str]) -> Iterator[Row]:
        dialect, waiting = self.dialect, self._waiting
        separator, is_plain = dialect.separator, not dialect.spaced and dialect.text_column is None
        blank = f"{separator} \t\r\n\x1a"
        waiting.extend(lines)
        while waiting:
            if is_plain and '"' not in waiting[0]:
                line = waiting.popleft()
                self.number += 1
                # A table copied from a chat or a README keeps the fence of its code block.
                if (content := line.lstrip(blank)) and not (content[0] == "`" and _FENCE.fullmatch(line)):
                    yield self.number, line.rstrip("\r\n").split(separator, MAX_COLUMNS)
                continue
            for cells in [split_line(waiting.popleft(), dialect)] if self._by_line else self._quoted_rows():
                self.number += 1
                if "".join(cells).strip() or (cells == [""] and dialect.width == 1 and not self._by_line):
                    yield self.number, cells

    def __iter__(self) -> "RowSplitter":
        return self

    def __next__(self) -> str:
        """The next line, for the `csv` module."""
        if not self._waiting:
            self._waiting.extend(next(self._more))
        self._taken.append(line := self._waiting.popleft())
        return re.sub(r'\\(")|\\(\\)', r"\1\1\2", line) if self._escaped else line

    def _parse_strictly(self, escaped: bool) -> list[str] | None:
        """One row of strict CSV or None, from the start of the lines that the last attempt took."""
        self._waiting.extendleft(reversed(self._taken))
        self._taken, self._escaped = [], escaped
        try:
            return next(self._reader)
        except csv.Error:
            return None

    def _quoted_rows(self) -> list[list[str]]:
        """The next row, or the several rows that a stray quote in it would have merged."""
        dialect, self._taken = self.dialect, []
        cells = self._parse_strictly(escaped=False)
        if not self._is_whole(cells) and any('\\"' in line for line in self._taken):
            # Spark and MySQL write \" for a quote inside quotes.
            if self._is_whole(cells := self._parse_strictly(escaped=True)):
                return [cells or []]
            cells = self._parse_strictly(escaped=False)
        taken = self._taken
        if cells is not None:
            rows = [] if len(taken) == 1 else merged_rows(taken, cells, dialect)
            if rows is None:
                raise TermsiftError(
                    f"A quote in row {self.number + 1} of {self.name} spans {len(taken):,} lines, "
                    "which are either rows or one cell. Use `quotes=False` if each line is a row, "
                    "or `quotes=True` if they are one cell."
                )
            return rows or [cells]

        strays = [split_line(line, dialect) for line in taken[:-1] or taken]
        is_too_long = sum(map(len, taken)) > MAX_TEXT_CHARACTERS
        if is_too_long and (len(taken) == 1 or dialect.width == 1 or not _fit(strays, dialect)):
            raise too_long(f"row {self.number + 1} of {self.name}")
        if len(taken) > 1:
            if not _fit(strays, dialect):
                raise TermsiftError(
                    f"A quote in row {self.number + 1} of {self.name} does not close at the end of a cell. "
                    'Close it, and write each quote inside a quoted cell as "". '
                    "Or use `quotes=False` if each line is a row."
                )
            # The last line ended the attempt, and may open a properly quoted cell of its own.
            self._waiting.appendleft(taken[-1])
        # While a separator is on trial, the lines of a cell that the sample cuts off are not rows.
        return strays if dialect.width else strays[:1]

    def _is_whole(self, cells: list[str] | None) -> bool:
        return cells is not None and self.dialect.width in (0, len(cells))


def split_line(line: str, dialect: Dialect) -> list[str]:
    """The cells of one line. Quotes count only where they enclose a whole cell, and are otherwise text."""
    separator, line = dialect.separator, line.rstrip("\r\n")
    if dialect.text_column is not None:
        *before, rest = line.strip(" ").split(separator, dialect.text_column)
        cells = before + rest.rsplit(separator, dialect.width - dialect.text_column - 1)
        return [re.sub(r'^"((?:[^"]++|"")*+)"$', _unquoted, cell.strip(" ")) for cell in cells]
    if '"' not in line and not dialect.spaced:
        return line.split(separator, MAX_COLUMNS)
    mark = re.escape(separator)
    found = re.findall(
        rf'{" *" * dialect.spaced}(?:"((?:[^"]++|"")*+)" *|([^{mark}]*)){mark}', line + separator
    )
    return [bare or quoted.replace('""', '"') for quoted, bare in found]


def _unquoted(match: re.Match[str]) -> str:
    return match[1].replace('""', '"')


def _fit(rows: Iterable[list[str]], dialect: Dialect) -> bool:
    return not dialect.width or all(len(row) == dialect.width or row == [""] for row in rows)


def merged_rows(lines: list[str], cells: list[str], dialect: Dialect) -> list[list[str]] | None:
    """The lines as rows of their own, if what looks like one quoted cell lies between two stray quotes.

    It is empty if they are one cell, and None if nothing tells.
    """
    # Two strays make exactly one quoted cell. A row with more was quoted on purpose, as ours are.
    quotes = sum(line.count('"') for line in lines) - 2 * sum(cell.count('"') for cell in cells)
    if dialect.quotes or not dialect.width or quotes > 2:
        return []
    if dialect.width == 1:
        return [] if any('"' in cell for cell in cells) else None

    rows = [split_line(line, dialect) for line in lines]
    full = [row for row in rows if len(row) == dialect.width]
    if len(full) < max(2, _MIN_FULL_SHARE * (len(rows) - rows.count([""]))):
        return []
    if len(cells) != dialect.width:
        return rows
    quoted = next(column for column, cell in enumerate(cells) if "\n" in cell or "\r" in cell)
    others = [column for column in range(dialect.width) if column != quoted]
    for column in others:
        pieces = [row[column] for row in (full[1:] if column < quoted else full[:-1])]
        if _fit_column(pieces, cells[column], column, column < quoted, dialect):
            return rows
    # Commas are common in prose, but a tab on every line is not.
    if dialect.separator == "\t" and not any(dialect.usual) and _fit(rows, dialect):
        return rows
    can_tell = any(dialect.usual[column] or kind_of(cells[column]) != "words" for column in others)
    return [] if can_tell or len(full) < 3 else None


def _fit_column(pieces: list[str], own: str, column: int, follow: bool, dialect: Dialect) -> bool:
    """Whether these pieces of a quoted cell's lines are like the cells of a column, such as `own`."""
    ids = [own, *pieces]
    if follow and all(map(_ID.fullmatch, ids)) and all(map(_are_neighbouring_ids, ids, pieces)):
        return True
    # A line of prose may well end in "sizes 2,3", so one number is no sign of a row.
    if dialect.separator != "\t" and len(pieces) == 1 and pieces[0].strip().isdigit():
        return False
    kind = kind_of(own)
    tells = kind in ("date", "code") or (kind == "number" and len(pieces) > 2)
    alike = sum(
        bool(cell) and (cell in dialect.usual[column] or cell == own or (tells and kind_of(cell) == kind))
        for cell in pieces
    )
    return 2 * alike >= len(pieces)


def _are_neighbouring_ids(first: str, second: str) -> bool:
    """Whether two numbers look like the ids of neighbouring rows."""
    return abs(int(second) - int(first)) == 1 or len(first) == len(second) > 3


def read_rows(text: Text, dialect: Dialect) -> Iterator[Row]:
    runs = map(text.lines_in, text.blocks())
    splitter = RowSplitter(text.file.name, dialect, runs)
    for lines in runs:
        yield from splitter.rows(lines)


def read_chunks(text: Text, dialect: Dialect, layout: TableLayout, size: int) -> Iterator[Chunk]:
    """The table's rows, at most `size` at a time. Polars reads the regular blocks of a large file."""
    is_standard = not dialect.spaced and dialect.text_column is None and dialect.width <= _MAX_POLARS_COLUMNS
    if not (is_standard and size > HEAD_ROWS and suits_polars(text.file)):
        yield from chunks_of(layout.body(read_rows(text, dialect)), size)
        return
    blocks = _between_rows(text.blocks(polars_columns.LARGE_BLOCK_BYTES))
    splitter = RowSplitter(text.file.name, dialect, map(text.lines_in, blocks))
    for block in blocks:
        is_body = splitter.number >= max(layout.skipped, default=0)
        if is_body and (frame := _regular_rows(block, dialect, layout)) is not None:
            yield from frame_chunks(frame, range(splitter.number + 1, splitter.number + 1 + len(frame)), size)
            splitter.number += len(frame)
        else:
            yield from chunks_of(layout.body(splitter.rows(text.lines_in(block))), size)


def _between_rows(blocks: Iterable[bytes]) -> Iterator[bytes]:
    """The same lines, cut where no quote is open if that is near the end of a block."""
    rest = b""
    for block in blocks:
        block = rest + block
        end = len(block)
        is_open = b'"' in block and block.count(b'"') % 2
        while is_open and end > max(0, len(block) - 2**16):
            start = block.rfind(b"\n", 0, end - 1) + 1
            # A line with an odd number of quotes is the one that opened the quote.
            is_open = block.count(b'"', start, end) % 2 == 0
            end = start
        end = len(block) if is_open or not end else end
        yield block[:end]
        rest = block[end:]
    if rest:
        yield rest


def _regular_rows(block: bytes, dialect: Dialect, layout: TableLayout) -> "pl.DataFrame | None":
    """The rows of a block, if each is standard CSV of the table's width and none is to be left out."""
    import polars as pl

    separator = "\x1f" if dialect.separator == ONE_COLUMN else dialect.separator
    if not separator.isascii() or block.startswith("\ufeff".encode()) or len(block) > MAX_TEXT_CHARACTERS:
        return None
    whole = pl.Series([block]).cast(pl.String, strict=False)
    mark = rf"\x{ord(separator):02x}"
    inside = r'[^"\r\n]|""' if dialect.quotes is False else r'[^"\r]|""|\r\n'
    standard = rf'(?:"(?:{inside})*"|[^"{mark}\r\n]*)'
    unquoted = rf'(?:[^"{mark}\r\n][^{mark}\r\n]*)?'  # Here a quote after the first character is text.

    def all_cells_match(cell: str) -> bool:
        row = rf"{cell}(?:{mark}{cell}){{{dialect.width - 1}}}\r?\n"
        return bool(whole.str.contains(rf"\A(?:{row})*\z").item())

    is_quoted = all_cells_match(standard)
    if not is_quoted and not all_cells_match(unquoted):
        return None
    frame = pl.read_csv(
        block,
        has_header=False,
        separator=separator,
        quote_char='"' if is_quoted else None,
        schema={str(at): pl.String for at in range(dialect.width)},
    ).fill_null("")
    if frame.is_empty() or _holds_other_rows(frame, layout):
        return None
    has_breaks = is_quoted and whole.str.count_matches("\n", literal=True).item() > len(frame)
    return None if has_breaks and _may_merge_rows(frame, whole, dialect) else frame


def _holds_other_rows(frame: "pl.DataFrame", layout: TableLayout) -> bool:
    """Whether any row may be blank, a code fence or the header again."""
    if layout.header and frame.width > 1 and (frame.to_series() == layout.header[0]).any():
        return True
    for name in frame.columns:
        if (frame := frame.filter(frame[name].str.contains(r"\A(?:[\s\x00-\x1f]*\z|```)"))).is_empty():
            return False
    return True


def _may_merge_rows(frame: "pl.DataFrame", whole: "pl.Series", dialect: Dialect) -> bool:
    """Whether any cell of several lines may lie between stray quotes. `whole` holds the frame's block."""
    import polars as pl

    heights = frame.select(pl.sum_horizontal(pl.all().str.count_matches("\n", literal=True)) + 1).to_series()
    ends = heights.cum_sum()
    lines = whole.str.split("\n", inclusive=True)[0]
    is_doubtful = heights > 1
    if dialect.width > 1:
        is_doubtful &= _may_be_full(lines, ends, dialect)
    doubtful = is_doubtful.arg_true()
    rows = zip(ends[doubtful], heights[doubtful], frame[doubtful].rows(), strict=True)
    return any(
        merged_rows(lines[end - height : end].to_list(), list(cells), dialect) != []
        for end, height, cells in rows
    )


def _may_be_full(lines: "pl.Series", ends: "pl.Series", dialect: Dialect) -> "pl.Series":
    """For each row, whether enough of its lines may have the table's width for `merged_rows` to doubt it.

    `ends` are the numbers of the rows' last lines. Counting separators settles nearly every text of prose.
    """
    n_pieces = lines.str.count_matches(dialect.separator, literal=True) + 1
    # Quotes can only hide separators.
    may_fit = (n_pieces == dialect.width) | (n_pieces > dialect.width) & lines.str.contains('"', literal=True)
    is_filled = lines.str.contains(r'[^" \r\n]')

    def count_in_each_row(is_counted: "pl.Series") -> "pl.Series":
        so_far = is_counted.cum_sum().gather(ends - 1)
        return so_far - so_far.shift(fill_value=0)

    return count_in_each_row(may_fit) >= _MIN_FULL_SHARE * count_in_each_row(is_filled)
