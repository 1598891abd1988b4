"""Find the table in a grid of cells, which may have a title above its header, or no header."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from statistics import median
from typing import Any, Literal

from termsift.core import progress
from termsift.core.errors import TermsiftError
from termsift.core.limits import check_width
from termsift.core.wording import first_few
from termsift.data.cells import cell_text
from termsift.data.labels import label_key
from termsift.files.names import LABEL, TEXT, column_names, could_be_name, is_bookkeeping, name_key
from termsift.files.part import DAMAGE, Chunk, Part, Row, Source

Grid = Sequence[Sequence[str]]

# A number, a date or a time.
NUMBER = re.compile(r"[-+]?[\d.][-+\d.,:/ eETZ%]*")

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_DATE = re.compile(
    r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]{0,6},? )?"
    r"(?:\d{1,4}[-/.年] ?\d\d?[-/.月] ?\d{1,4}日?|(?:19|20)\d\d[01]\d[0-3]\d"
    r"|\d{4}[-/]\d\d|\d{4}年\d\d?月|\d\d?月\d\d?日|\d\d?:\d\d"
    rf"|\d\d?(?:st|nd|rd|th)?[- /]?{_MONTH}|{_MONTH}[- /]\d{{1,4}}(?:st|nd|rd|th)?)"
    r"(?:[-+\d.,:/ TZ时分秒]|[ap]m|at|utc|gmt|[a-z]{1,2}[sd]t|[上下]午)*+",
    re.IGNORECASE,
)
_CODE = re.compile(r"https?://\S+|[\w.+-]+@[\w.-]+|(?=\D*\d)[\w.:/#-]+", re.ASCII)
# What Qualtrics and SurveyMonkey write below the names of the columns.
_SURVEY_HEADING = re.compile(r'\{"ImportId":|Open-Ended Response$')
_COLUMN_KIND = re.compile(
    r"(?:str(?:ing)?|text|(?:n?var)?char|object|(?:big|u)?int(?:eger|\d+)?|float\d*|double|real|num(?:ber|eric)?"
    r"|decimal|bool(?:ean)?|date(?:time)?|time(?:stamp)?|categor(?:y|ical)|factor|enum|nominal|discrete"
    r"|continuous|meta|class|target|label|feature|input|output|ignore|weight|id|required|optional|chr|fct|dbl"
    r"|[cdimstw]|字符串?|文本|整数|数[值字]|日期|类别|枚举|必填|选填)型?(?:\(.*\))?|:?-{3,}:?",
    re.IGNORECASE,
)
_MOST_KIND_ROWS = 3
_MOST_TITLE_ROWS = 20
_JUDGED_ROWS = 200


@dataclass(frozen=True)
class TableLayout:
    """Where the table lies among a file's rows."""

    name: str
    columns: list[str]
    header: Sequence[Any] | None
    skipped: frozenset[int]  # the numbers of the rows of the title and the header
    padding: str | None  # what fills a row that stops short
    marks_damage: bool

    def part(self, chunks: Callable[[int], Iterator[Chunk]]) -> Part:
        has_header = self.header is not None
        return Part(self.name, self.columns, chunks, has_header=has_header, holds_more=len(self.skipped) > 1)

    def body(self, rows: Iterable[Row]) -> Iterator[Row]:
        """The rows of data, each with one cell for each column."""
        width, skipped = len(self.columns), self.skipped
        # Files joined end to end repeat their header. In a single column it could as well be a text.
        repeated = self.header if width > 1 else None
        for row in rows:
            number, cells = row
            if number in skipped or cells == repeated:
                continue
            if len(cells) == width:
                yield row
            elif not any(cell_text(cell).strip() for cell in cells[width:]):
                yield number, [*cells[:width], *[self.padding] * (width - len(cells))]
            elif self.marks_damage:
                yield number, [*cells[: width - 1], DAMAGE.join(map(cell_text, cells[width - 1 :]))]
            else:
                raise TermsiftError(
                    f"Row {number} of {self.name} has {len(cells)} cells, but the table has {width} columns. "
                    "Put double quotes around a text that holds the separator, name the separator with "
                    '`separator=`, or use `format="lines"` if each line is one text. '
                    "`skip_damaged=True` passes over such rows."
                )


def find_layout(name: str, top: Sequence[Row], source: Source, padding: str | None) -> TableLayout:
    """The layout of a file whose first rows are `top`."""
    grid = grid_of(top)
    check_width(name, max(map(len, grid), default=0))
    at = find_header(grid, source)
    if at is None:
        width = usual_width(grid)
        names = ["text"] if width == 1 else column_names([""] * width)
        return TableLayout(name, names, None, frozenset(), padding, source.skip_damaged)

    n_more = _further_header_rows(grid[at], grid[at + 1 :])
    n_more += _kind_rows(grid[at + 1 + n_more :][:_JUDGED_ROWS])
    below = grid[at + 1 + n_more :]
    # Sorting a sheet, or joining files, leaves the header among the rows.
    titles = [
        top[above][0]
        for above in range(at)
        if at <= _MOST_TITLE_ROWS and not _is_data(above, grid[:at], grid[at], below[:_JUDGED_ROWS])
    ]
    if titles:
        progress.warn(f"The header of {name} is in row {top[at][0]}; the title above it is left out.")
    if more := [number for number, _ in top[at + 1 :][:n_more]]:
        progress.note(f"The header of {name} goes on in row {first_few(list(map(str, more)), 2)}.")
    # R and some databases leave the first column, the row names, out of the header.
    numbered = len(below) > 1 and all(len(row) == len(grid[at]) + 1 and row[0].isdigit() for row in below)
    names = column_names([""] * (numbered and any(row[-1] for row in below)) + list(grid[at]))
    skipped = frozenset([*titles, top[at][0], *more])
    return TableLayout(name, names, top[at][1], skipped, padding, source.skip_damaged)


def kind_of(cell: str) -> Literal["date", "number", "code", "words"]:
    """What a cell holds. A code is an id, a link or an address.

    >>> [kind_of(cell) for cell in ("5 March 2024", "3.5", "R_01x", "March on")]
    ['date', 'number', 'code', 'words']
    """
    cell = cell[:200].strip()
    if _DATE.fullmatch(cell):
        return "date"
    return "number" if NUMBER.fullmatch(cell) else "code" if _CODE.fullmatch(cell) else "words"


def _is_data(at: int, above: Grid, header: Sequence[str], below: Grid) -> bool:
    """Whether one of the rows above the header is like those below it."""
    row = above[at]
    if _filled(row[len(header) :]) or _filled(row) < 2 or row[0].strip().endswith((":", "：")):
        return False
    is_alike = is_new = is_odd = is_prose = False
    for column, cell in enumerate(row):
        if not cell.strip() or not (cells := list(filter(str.strip, _column(below, column)))):
            continue
        kinds, values = set(map(kind_of, cells)), set(map(label_key, cells))
        is_odd |= kind_of(cell) not in kinds
        if len(values) <= len(cells) / 2:
            # Sorting may have put a whole class above the header.
            is_known = label_key(cell) in values or _column(above, column).count(cell) > 1
            is_alike, is_new = is_alike or is_known, is_new or not is_known
        elif kind_of(cell) == "words":
            is_prose |= not could_be_name(cell) or len(cell) >= median(map(len, cells))
    return is_alike or (not is_odd and (is_prose or (not is_new and _filled(row) >= _filled(header))))


def _further_header_rows(header: Sequence[str], below: Grid) -> int:
    """How many rows below the header describe its columns again, as survey tools and translations do."""
    for at in (1, 0):
        if len(below) > at and any(map(_SURVEY_HEADING.match, below[at])):
            return at + 1
    if len(below) < 3 or len(header) < 2:
        return 0
    n_names, below = 0, below[:_JUDGED_ROWS]
    for column, (name, cell) in enumerate(zip(header, below[0], strict=False)):
        cells = list(filter(str.strip, _column(below[1:], column)))
        if not name_key(cell) or not cells or cell in cells or kind_of(cell) != "words":
            continue
        is_same = name_key(cell) == name_key(name)
        if is_same or any(min(role.rank(name), role.rank(cell[:500])) > 1 for role in (TEXT, LABEL)):
            n_names += 1 + (is_same and "words" not in map(kind_of, cells))
    return int(n_names > 1)


def _kind_rows(below: Grid) -> int:
    """How many of the first rows give each column's type or role."""
    most = min(_MOST_KIND_ROWS, max(len(below) - 2, 0))
    if most and len("".join(below[0]).strip()) == 1:
        return 0  # One letter among blanks is a grade. A first row of types has one for each column.
    for at in range(most):
        if not _gives_kinds(below[at], below[at + 1 :], below[most:]):
            return at
    return most


def _gives_kinds(row: Sequence[str], later: Grid, data: Grid) -> bool:
    """Whether a row is of short words that no later row has: names of types, or any words above numbers."""
    filled = {column: cell.strip() for column, cell in enumerate(row) if cell.strip()}
    is_new = all(
        could_be_name(cell) and cell not in _column(later, column) for column, cell in filled.items()
    )
    if len(row) < 2 or not is_new:
        return False
    if 2 * sum(bool(_COLUMN_KIND.fullmatch(cell.strip("<>"))) for cell in filled.values()) >= len(filled):
        return True
    are_words = len(filled) > 2 and all(kind_of(cell) == "words" for cell in filled.values())
    return are_words and any(set(map(kind_of, _column(data, at))) in ({"number"}, {"date"}) for at in filled)


def grid_of(rows: Sequence[Row]) -> Grid:
    return [[cell_text(cell) for cell in cells] for _, cells in rows]


def usual_width(grid: Grid) -> int:
    widths = Counter(map(len, grid))
    return max(widths, key=lambda width: (widths[width], width), default=0)


def find_header(grid: Grid, source: Source) -> int | None:
    """The position of the header among the rows, if there is one."""
    if source.header is False or not grid:
        return None
    if (at := named_header(grid, source)) is not None:
        return at
    # A lone cell above the table is a title only if a header follows; otherwise it is a row with gaps.
    at = next((at for at, row in enumerate(grid[:_MOST_TITLE_ROWS]) if _filled(row) > 1), 0)
    return at if source.header or _stands_out(grid[at], grid[at + 1 :]) else None


def named_header(grid: Grid, source: Source) -> int | None:
    """The position of the row that names the most columns in words that we or the user know."""
    asked = {name_key(name) for name in (*source.text, source.label) if name and not name.isdigit()}
    best, most = None, (0, 0)
    for at, row in enumerate(grid[:_MOST_TITLE_ROWS]):
        known = [
            column
            for column, cell in enumerate(row)
            if len(cell) < 500 and (name_key(cell) in asked or max(TEXT.rank(cell), LABEL.rank(cell)) > 1)
        ]
        if len(known) == 1 and name_key(row[known[0]]) not in asked:
            # One word may be a label such as "review", a short text or a title, so it needs support.
            others = [other for other in grid[at + 1 :] if other != row]  # Joined files repeat their header.
            is_repeated = row[known[0]] in _column(others, known[0])
            is_below_data = any(_filled(above) >= _filled(row) for above in grid[:at])
            is_title = _filled(row) == 1 and len(grid) > at + 1 and _is_title(row, grid[at + 1 :])
            if is_repeated or is_below_data or is_title or any(map(NUMBER.fullmatch, row[known[0] :][:2])):
                continue
        if known and (merit := (len(known), _filled(row))) > most and (best is None or merit[0] > most[0]):
            best, most = at, merit
    if best is None and len(grid) > _MOST_TITLE_ROWS and len(grid[0]) > 1:
        # Further down, only the plainest header is told from data.
        short = ((at, row) for at, row in enumerate(grid) if max(map(len, row)) < 20)
        plain = (
            at for at, row in short if any(map(TEXT.is_certain, row)) and any(map(LABEL.is_certain, row))
        )
        return next(plain, None)
    return best


def _is_title(row: Sequence[str], below: Grid) -> bool:
    # pandas writes an empty name above its index, so a lone name further right is still a header.
    return bool(row[0].strip()) and _filled(below[0]) > 1


def _stands_out(row: Sequence[str], below: Grid) -> bool:
    """Whether the row is unlike those below it, in the way that a header of unknown words is."""
    if len(row) > 1 and [cell for cell in row if cell] == [str(at) for at in range(_filled(row))]:
        return _filled(row) > 1 and not all(NUMBER.fullmatch(cell) for other in below[:1] for cell in other)
    if not below or any(NUMBER.fullmatch(cell.strip()) for cell in row):
        return False
    is_surprising = is_new = False
    for column, cell in enumerate(row):
        values = Counter(filter(None, map(label_key, _column(below, column))))
        if not cell.strip() or not values:
            continue
        if label_key(cell) in values:
            return False
        is_surprising |= all(map(NUMBER.fullmatch, values)) or min(values.values()) >= 10
        is_new |= len(values) <= values.total() / 2 or is_bookkeeping(cell)
        is_new |= len(cell.split()) <= 2 and max(TEXT.rank(cell), LABEL.rank(cell)) > 0
    # In a file sorted by label, the first row may be the only one of its class.
    is_prose = any(re.search(r"[!。！]|\.$", cell) for cell in row)
    return (is_surprising and not is_prose) or (is_new and len(row) > 1 and all(map(could_be_name, row)))


def _filled(row: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in row)


def _column(grid: Grid, column: int) -> list[str]:
    return [row[column][:500] for row in grid if column < len(row)]
