"""Find the table in a grid of cells, which may have a title above its header, or no header."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from termsift.core import progress
from termsift.core.errors import TermsiftError
from termsift.core.limits import check_width
from termsift.data.cells import cell_text
from termsift.data.labels import label_key
from termsift.files.names import LABEL, TEXT, column_names, could_be_name, is_bookkeeping, name_key
from termsift.files.part import Part, Row, Source, head

Grid = Sequence[Sequence[str]]

NUMBER = re.compile(r"[-+]?[\d.][-+\d.,:/ eETZ%]*")
"""A number, a date or a time."""

_MOST_TITLE_ROWS = 20


def grid_part(name: str, rows: Callable[[], Iterator[Row]], source: Source, padding: str | None) -> Part:
    """The table among `rows`. A row that stops short is filled with `padding`."""
    top = head(rows())
    grid = grid_of(top)
    check_width(name, max(map(len, grid), default=0))
    at = find_header(grid, source)
    if at is None:
        width = usual_width(grid)
        names = ["text"] if width == 1 else column_names([""] * width)
        return Part(name, names, partial(_body, name, rows, 0, None, width, padding), has_header=False)

    if at:
        progress.warn(f"The header of {name} is in row {top[at][0]}; what stands above it is left out.")
    # R and some databases leave the first column, the row names, out of the header.
    below = grid[at + 1 :]
    numbered = len(below) > 1 and all(len(row) == len(grid[at]) + 1 and row[0].isdigit() for row in below)
    names = column_names([""] * (numbered and any(row[-1] for row in below)) + list(grid[at]))
    return Part(name, names, partial(_body, name, rows, *top[at], len(names), padding))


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


def _body(
    name: str,
    rows: Callable[[], Iterator[Row]],
    header_number: int,
    header: Sequence[object] | None,
    width: int,
    padding: str | None,
) -> Iterator[Row]:
    # Files joined end to end repeat their header. In a single column it could as well be a text.
    repeated = header if width > 1 else None
    for row in rows():
        number, cells = row
        if number <= header_number or cells == repeated:
            continue
        if len(cells) == width:
            yield row
        elif any(cell_text(cell).strip() for cell in cells[width:]):
            raise TermsiftError(
                f"Row {number} of {name} has {len(cells)} cells, but the table has {width} columns. "
                "Put double quotes around a text that holds the separator, "
                'or use `format="lines"` if each line is one text.'
            )
        else:
            yield number, [*cells[:width], *[padding] * (width - len(cells))]
