"""Write a workbook in which text is never a formula, a link or a number."""

import math
import shutil
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from pathlib import Path
from typing import Any, BinaryIO

import xlsxwriter
from xlsxwriter.exceptions import FileCreateError

from termsift.core.errors import TermsiftError
from termsift.data.cells import cell_text, encodable

_MAX_ROWS = 1_048_576
_MAX_COLUMNS = 16_384
_MAX_CHARACTERS = 32_767
_EXACT_DIGITS = 15
_TIME_FORMATS = {
    datetime: "yyyy-mm-dd hh:mm:ss",
    date: "yyyy-mm-dd",
    time: "hh:mm:ss",
    timedelta: "[h]:mm:ss",
}


@contextmanager
def write_xlsx(
    stream: BinaryIO, columns: Sequence[str]
) -> Iterator[Callable[[Sequence[Sequence[Any]]], None]]:
    if len(columns) > _MAX_COLUMNS:
        raise _too_much(f"A sheet holds at most {_MAX_COLUMNS:,} columns")
    with tempfile.TemporaryDirectory(prefix="termsift-", ignore_cleanup_errors=True) as folder:
        # After a failed write the library leaves its archive open, so it never gets the real stream.
        draft = Path(folder, "draft.xlsx")
        book = xlsxwriter.Workbook(draft, {"constant_memory": True, "tmpdir": folder, "use_zip64": True})
        sheet = _Sheet(book)
        try:
            sheet.write([[name] for name in columns])
            yield sheet.write
            book.close()
        except FileCreateError as error:
            raise error.args[0] from None
        finally:
            sheet.cells.row_data_fh.close()
        with draft.open("rb") as finished:
            shutil.copyfileobj(finished, stream)


class _Sheet:
    def __init__(self, book: Any) -> None:
        self.cells = book.add_worksheet()
        self.cells.freeze_panes(1, 0)
        self._formats = {kind: book.add_format({"num_format": code}) for kind, code in _TIME_FORMATS.items()}
        self._row = 0

    def write(self, columns: Sequence[Sequence[Any]]) -> None:
        for row in zip(*columns, strict=True):
            if self._row == _MAX_ROWS:
                raise _too_much(f"A sheet holds at most {_MAX_ROWS:,} rows")
            for column, cell in enumerate(row):
                if isinstance(cell, bool):
                    self.cells.write_boolean(self._row, column, cell)
                elif _is_exact_number(cell):
                    self.cells.write_number(self._row, column, cell)
                elif type(cell) in self._formats and _is_excel_time(cell):
                    self.cells.write_datetime(self._row, column, cell, self._formats[type(cell)])
                elif text := encodable(cell_text(cell)):
                    self._write_text(column, text)
            self._row += 1

    def _write_text(self, column: int, text: str) -> None:
        if len(text.encode("utf-16-le")) > 2 * _MAX_CHARACTERS:
            raise _too_much(
                f"Row {self._row + 1} has a text longer than a cell's {_MAX_CHARACTERS:,} characters"
            )
        self.cells.write_string(self._row, column, text)


def _is_exact_number(cell: Any) -> bool:
    if isinstance(cell, float):
        return math.isfinite(cell)
    if isinstance(cell, Decimal):
        return len(cell.normalize().as_tuple().digits) <= _EXACT_DIGITS
    return isinstance(cell, int) and abs(cell) < 10**_EXACT_DIGITS


def _is_excel_time(cell: Any) -> bool:
    """Excel has no time zones, and no dates before 1900."""
    return getattr(cell, "tzinfo", None) is None and getattr(cell, "year", 2000) > 1900


def _too_much(cause: str) -> TermsiftError:
    return TermsiftError(f"{cause}. Write a .csv or .parquet file instead of a workbook.")
