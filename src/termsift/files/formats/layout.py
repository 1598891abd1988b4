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
from termsift.files.names import LABEL, LIKELY, TEXT, column_names, could_be_name, is_metadata, name_key
from termsift.files.part import DAMAGE, Chunk, Part, Row, Source

Grid = Sequence[Sequence[str]]

# A number, a date or a time.
NUMBER = re.compile(r"[-+]?[\d.][-+\d.,:/ eETZ%]*")

# The first line by which Excel is told the separator of a CSV file.
SEPARATOR_HINT = re.compile(r'"?sep=.?"?')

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
_COLUMN_TYPE = re.compile(
    r"(?:str(?:ing)?|text|(?:n?var)?char|object|(?:big|u)?int(?:eger|\d+)?|float\d*|double|real|num(?:ber|eric)?"
    r"|decimal|bool(?:ean)?|date(?:time)?|time(?:stamp)?|categor(?:y|ical)|factor|enum|nominal|discrete"
    r"|continuous|meta|class|target|label|feature|input|output|ignore|weight|id|required|optional|chr|fct|dbl"
    r"|[cdimstw]|字符串?|文本|整数|数[值字]|日期|类别|枚举|必填|选填)型?(?:\(.*\))?|:?-{3,}:?",
    re.IGNORECASE,
)
_MAX_TYPE_ROWS = 3
_MAX_TITLE_ROWS = 20
_MAX_ONE_COLUMN_TITLE_ROWS = 3
_SAMPLE_ROWS = 200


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
        holds_more = len(self.skipped) > int(has_header)
        return Part(self.name, self.columns, chunks, has_header=has_header, holds_more=holds_more)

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
                    "Put double quotes around a text that contains the separator, name the separator with "
                    '`separator=`, or use `format="lines"` if each line is one text. '
                    "`skip_damaged=True` passes over such rows."
                )


def find_layout(name: str, top: Sequence[Row], source: Source, padding: str | None) -> TableLayout:
    """The layout of a file whose first rows are `top`."""
    hint_rows = [
        number for number, cells in top[:1] if SEPARATOR_HINT.fullmatch("".join(map(cell_text, cells)))
    ]
    top = top[len(hint_rows) :]
    grid, numbers = grid_of(top), [number for number, _ in top]
    check_width(name, max(map(len, grid), default=0))
    at = find_header(grid, source)
    if at is None:
        width = usual_width(grid)
        names = ["text"] if width == 1 else column_names([""] * width)
        return TableLayout(name, names, None, frozenset(hint_rows), padding, source.skip_damaged)

    header = grid[at]
    body_start = at + 1 + _further_header_rows(header, grid[at + 1 :])
    body_start += _type_rows(grid[body_start:][:_SAMPLE_ROWS])
    body = grid[body_start:]
    title_rows = [numbers[position] for position in _title_positions(grid[:at], header, body)]
    if title_rows:
        progress.warn(f"The header of {name} is in row {numbers[at]}; the title above it is left out.")
    if further_rows := numbers[at + 1 : body_start]:
        progress.note(f"The header of {name} goes on in row {first_few(list(map(str, further_rows)), 2)}.")

    names = column_names(["", *header] if _has_unnamed_index(header, body) else header)
    skipped = frozenset([*hint_rows, *title_rows, numbers[at], *further_rows])
    return TableLayout(name, names, top[at][1], skipped, padding, source.skip_damaged)


def _title_positions(above: Grid, header: Sequence[str], body: Grid) -> list[int]:
    """Which of the rows above the header are no data. Sorting or joining files may put data there."""
    if len(above) > _MAX_TITLE_ROWS:
        return []
    return [at for at in range(len(above)) if not _is_data(at, above, header, body[:_SAMPLE_ROWS])]


def _has_unnamed_index(header: Sequence[str], body: Grid) -> bool:
    """Whether each row starts with a row number that the header leaves out, as R writes them."""
    is_numbered = len(body) > 1 and all(len(row) == len(header) + 1 and row[0].isdigit() for row in body)
    return is_numbered and any(row[-1] for row in body)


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
    is_too_wide = _n_filled(row[len(header) :]) > 0
    if is_too_wide or _n_filled(row) < 2 or row[0].strip().endswith((":", "：")):
        return False
    has_known_label = has_new_label = has_other_kind = has_prose = False
    for column, cell in enumerate(row):
        cells = list(filter(str.strip, _column(below, column)))
        if not cell.strip() or not cells:
            continue
        has_other_kind |= kind_of(cell) not in set(map(kind_of, cells))
        values = set(map(label_key, cells))
        if len(values) <= len(cells) / 2:
            # Sorting may have put a whole class above the header.
            is_known = label_key(cell) in values or _column(above, column).count(cell) > 1
            has_known_label |= is_known
            has_new_label |= not is_known
        elif kind_of(cell) == "words":
            has_prose |= not could_be_name(cell) or len(cell) >= median(map(len, cells))
    if has_known_label:
        return True
    is_full = _n_filled(row) >= _n_filled(header)
    return not has_other_kind and (has_prose or (is_full and not has_new_label))


def _further_header_rows(header: Sequence[str], below: Grid) -> int:
    """How many rows below the header describe its columns again, as survey tools and translations do."""
    for at in (1, 0):
        if len(below) > at and any(map(_SURVEY_HEADING.match, below[at])):
            return at + 1
    if len(below) < 3 or len(header) < 2:
        return 0
    evidence = 0
    for column, (name, cell) in enumerate(zip(header, below[0], strict=False)):
        cells = list(filter(str.strip, _column(below[1:_SAMPLE_ROWS], column)))
        if not name_key(cell) or not cells or cell in cells or kind_of(cell) != "words":
            continue
        if name_key(cell) == name_key(name):
            # The column's own name above numbers or dates is enough by itself.
            evidence += 1 if "words" in map(kind_of, cells) else 2
        elif any(role.rank(name) >= LIKELY and role.rank(cell[:500]) >= LIKELY for role in (TEXT, LABEL)):
            evidence += 1
    return 1 if evidence > 1 else 0


def _type_rows(below: Grid) -> int:
    """How many of the first rows give each column's type or role."""
    most = min(_MAX_TYPE_ROWS, max(len(below) - 2, 0))
    for at in range(most):
        if not _names_types(below[at], below[at + 1 :], below[most:], is_first=at == 0):
            return at
    return most


def _names_types(row: Sequence[str], later: Grid, data: Grid, is_first: bool) -> bool:
    """Whether a row is of short words that no later row has: names of types, or any words above numbers."""
    filled = {column: cell.strip() for column, cell in enumerate(row) if cell.strip()}
    is_new = all(
        could_be_name(cell) and cell not in _column(later, column) for column, cell in filled.items()
    )
    if len(row) < 2 or not is_new or any(map(str.isdigit, filled.values())):
        return False
    n_types = sum(bool(_COLUMN_TYPE.fullmatch(cell.strip("<>"))) for cell in filled.values())
    # The first such row has a type for each column. Later ones may mark the roles of only a few.
    n_expected = len(row) if is_first else len(filled)
    if 2 * n_types >= n_expected and (len(filled) > 1 or not is_first):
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
    at = next((at for at, row in enumerate(grid[:_MAX_TITLE_ROWS]) if _n_filled(row) > 1), 0)
    return at if source.header or _looks_like_header(grid[at], grid[at + 1 :]) else None


def named_header(grid: Grid, source: Source) -> int | None:
    """The position of the row that names the most columns in words that we or the user know."""
    asked = {name_key(name) for name in (*source.text, source.label) if name and not name.isdigit()}
    best, most_known = None, 0
    for at, row in enumerate(grid[:_MAX_TITLE_ROWS]):
        known = [column for column, cell in enumerate(row) if _is_known_name(cell, asked)]
        needs_support = len(known) == 1 and name_key(row[known[0]]) not in asked
        if len(known) > most_known and (not needs_support or _can_be_header(grid, at, known[0])):
            best, most_known = at, len(known)
    if best is None and len(grid) > _MAX_TITLE_ROWS and len(grid[0]) > 1:
        # Further down, only the plainest header is told from data.
        return next((at for at, row in enumerate(grid) if _is_plain_header(row)), None)
    return best


def _is_known_name(cell: str, asked: set[str]) -> bool:
    return len(cell) < 500 and (name_key(cell) in asked or max(TEXT.rank(cell), LABEL.rank(cell)) >= LIKELY)


def _is_plain_header(row: Sequence[str]) -> bool:
    is_short = max(map(len, row)) < 20
    return is_short and any(map(TEXT.is_certain, row)) and any(map(LABEL.is_certain, row))


def _can_be_header(grid: Grid, at: int, column: int) -> bool:
    """Whether a row with one known name, in `column`, is a header. "review" may also be a label."""
    row, below = grid[at], grid[at + 1 :]
    other_rows = [other for other in below if other != row]  # Joined files repeat their header.
    is_repeated = row[column] in _column(other_rows, column)
    is_beside_number = any(map(NUMBER.fullmatch, row[column : column + 2]))
    if is_repeated or is_beside_number:
        return False
    if len(row) == usual_width(grid) == 1 and 0 < at <= _MAX_ONE_COLUMN_TITLE_ROWS:
        # Here a title is as wide as the header, but it is longer, and rows follow.
        return len(below) > 1 and (TEXT.is_certain(row[0]) or len(grid[0][0]) > len(row[0]))
    is_below_data = any(_n_filled(above) >= _n_filled(row) for above in grid[:at])
    is_title = _n_filled(row) == 1 and bool(below) and _is_title(row, below)
    return not (is_below_data or is_title)


def _is_title(row: Sequence[str], below: Grid) -> bool:
    # pandas writes an empty name above its index, so a lone name further right is still a header.
    return bool(row[0].strip()) and _n_filled(below[0]) > 1


def _looks_like_header(row: Sequence[str], below: Grid) -> bool:
    """Whether the row is unlike those below it, in the way that a header of unknown words is."""
    # pandas names columns 0, 1, 2 and so on.
    is_counting = [cell for cell in row if cell] == [str(at) for at in range(_n_filled(row))]
    if len(row) > 1 and is_counting:
        is_above_words = any(not NUMBER.fullmatch(cell) for other in below[:1] for cell in other)
        return _n_filled(row) > 1 and is_above_words
    if not below or any(NUMBER.fullmatch(cell.strip()) for cell in row):
        return False

    has_strong_sign = has_weak_sign = False
    for column, cell in enumerate(row):
        values = Counter(filter(None, map(label_key, _column(below, column))))
        if not cell.strip() or not values:
            continue
        if label_key(cell) in values:
            return False
        is_above_numbers = all(map(NUMBER.fullmatch, values))
        is_above_common_values = min(values.values()) >= 10
        has_strong_sign |= is_above_numbers or is_above_common_values
        is_above_repeats = len(values) <= values.total() / 2
        suggests_role = len(cell.split()) <= 2 and bool(TEXT.rank(cell) or LABEL.rank(cell))
        has_weak_sign |= is_above_repeats or is_metadata(cell) or suggests_role
    # In a file sorted by label, the first row may be the only one of its class.
    is_prose = any(re.search(r"[!。！]|\.$", cell) for cell in row)
    are_names = len(row) > 1 and all(map(could_be_name, row))
    return (has_strong_sign and not is_prose) or (has_weak_sign and are_names)


def _n_filled(row: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in row)


def _column(grid: Grid, column: int) -> list[str]:
    return [row[column][:500] for row in grid if column < len(row)]
