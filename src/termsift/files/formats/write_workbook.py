"""Write a workbook of one sheet, in which text is never a formula, a link or a number."""

import math
import re
import shutil
import tempfile
import zipfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from pathlib import Path
from typing import Any, BinaryIO

from termsift.core.errors import TermsiftError
from termsift.core.limits import MAX_COLUMNS, MAX_SHEET_ROWS
from termsift.data.cells import cell_text, encodable

_EXACT_DIGITS = 15
_TIME_FORMATS = {
    datetime: "yyyy-mm-dd hh:mm:ss",
    date: "yyyy-mm-dd",
    time: "hh:mm:ss",
    timedelta: "[h]:mm:ss",
}
# With a fixed date the same rows give the same bytes, and a program that saves the workbook puts in its own.
_SAVED = datetime(2000, 1, 1)
# A workbook spells control codes as _x001B_. XlsxWriter escapes text that looks so, unless two overlap.
_OVERLAPPING_ESCAPES = re.compile(r"(?:_x[0-9A-Fa-f]{4}){2}_")


def check_sheet_rows(n_rows: int) -> None:
    """Refuse more rows than fit below a header."""
    if n_rows >= MAX_SHEET_ROWS:
        raise _too_much(f"A sheet holds at most {MAX_SHEET_ROWS:,} rows")


def is_as_written(path: str) -> bool:
    """Whether this is a workbook from `write_xlsx` that no other program has saved since."""
    try:
        with zipfile.ZipFile(path) as archive:
            return f">{_SAVED.isoformat()}Z</dcterms:modified>".encode() in archive.read("docProps/core.xml")
    except (zipfile.BadZipFile, KeyError):
        return False


@contextmanager
def write_xlsx(
    stream: BinaryIO, columns: Sequence[str]
) -> Iterator[Callable[[Sequence[Sequence[Any]]], None]]:
    """A function that adds rows, given as the cells of each column. The rows wait on disk."""
    from xlsxwriter import Workbook
    from xlsxwriter.exceptions import FileCreateError

    if len(columns) > MAX_COLUMNS:
        raise _too_much(f"A sheet holds at most {MAX_COLUMNS:,} columns")
    with tempfile.TemporaryDirectory(prefix="termsift-", ignore_cleanup_errors=True) as folder:
        path = Path(folder, "book.xlsx")
        book = Workbook(path, {"constant_memory": True, "tmpdir": folder, "use_zip64": True})
        book.set_properties({"created": _SAVED})
        sheet = _Sheet(book)
        sheet.append([[name] for name in columns])
        yield sheet.append
        try:
            book.close()
        except FileCreateError as error:  # It wraps the `OSError`, such as a full disk.
            raise error.args[0] from None
        with path.open("rb") as written:
            shutil.copyfileobj(written, stream)


class _Sheet:
    def __init__(self, book: Any) -> None:
        self._sheet, self._row = book.add_worksheet(), 0
        self._sheet.freeze_panes(1, 0)
        self._formats = {kind: book.add_format({"num_format": code}) for kind, code in _TIME_FORMATS.items()}

    def append(self, columns: Sequence[Sequence[Any]]) -> None:
        for cells in zip(*columns, strict=True):
            check_sheet_rows(self._row)
            for column, cell in enumerate(cells):
                self._write(column, cell)
            self._row += 1

    def _write(self, column: int, cell: Any) -> None:
        """Write a value as itself where a workbook has a type for it, and else as text."""
        if isinstance(cell, bool):
            self._sheet.write_boolean(self._row, column, cell)
        elif _is_exact_number(cell):
            self._sheet.write_number(self._row, column, cell)
        elif _is_exact_time(cell):
            self._sheet.write_datetime(self._row, column, cell, self._formats[type(cell)])
        elif text := encodable(cell_text(cell)):
            self._write_text(column, text)

    def _write_text(self, column: int, text: str) -> None:
        if _OVERLAPPING_ESCAPES.search(text):
            # Each run of a rich string is escaped by itself, so the text is split between the escapes.
            status = self._sheet.write_rich_string(self._row, column, *re.split("(?<=_)(?=x)", text))
        else:
            status = self._sheet.write_string(self._row, column, text)
        if status:  # The row and the column have been checked, which leaves the length.
            raise _too_much(f"Row {self._row + 1} has a text longer than a cell's 32,767 characters")


def _is_exact_number(cell: Any) -> bool:
    if isinstance(cell, float):
        return math.isfinite(cell)
    if isinstance(cell, Decimal):
        return cell.is_finite() and len(cell.normalize().as_tuple().digits) <= _EXACT_DIGITS
    return isinstance(cell, int) and abs(cell) < 10**_EXACT_DIGITS


def _is_exact_time(cell: Any) -> bool:
    # Excel has no time zones or negative durations, and its calendar is right only after 1900.
    if isinstance(cell, timedelta):
        return cell >= timedelta()
    is_naive = type(cell) in _TIME_FORMATS and not getattr(cell, "tzinfo", None)
    return is_naive and getattr(cell, "year", 2000) > 1900


def _too_much(cause: str) -> TermsiftError:
    return TermsiftError(f"{cause}. Write a .csv or .parquet file instead of a workbook.")
