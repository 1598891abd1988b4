"""Read the data sheet of an Excel or WPS workbook."""

import re
import zipfile
import zlib
from collections.abc import Iterator
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path
from typing import Any

import fastexcel

from termsift.core.errors import TermsiftError
from termsift.core.limits import MAX_SHEET_CELLS, check_expansion
from termsift.files.grid import grid_of, grid_part, named_header
from termsift.files.names import name_key
from termsift.files.part import Part, Row, Source, head
from termsift.files.streams import File

_FILLED_CELL = re.compile(rb'<(?:\w+:)?c [^<>]*?r="([A-Z]+)(\d+)"[^<>]*(?<!/)>')
_FAILURES = (fastexcel.FastExcelError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError)


def open_workbook(file: File, source: Source) -> Part:
    path = file.plain_path()
    try:
        if zipfile.is_zipfile(path):
            _check_size(file.name, path)
        # Given a path, the library would trust its extension.
        book = fastexcel.read_excel(path.read_bytes())
        sheet = (
            _named_sheet(file.name, book, source.sheet) if source.sheet else _data_sheet(file, book, source)
        )
        rows = list(_typed_rows(book, sheet))
    except _FAILURES:
        raise TermsiftError(
            f"{file.name} cannot be read as a workbook: it is damaged, has a password, or is another kind of "
            "file. Save it again as xlsx or CSV; if it is a zip archive, unpack it."
        ) from None
    name = f"{file.name} (sheet {sheet})" if len(book.sheet_names) > 1 else file.name
    return grid_part(name, partial(iter, rows), source, padding=None)


def _check_size(name: str, path: Path) -> None:
    """The library unpacks a sheet whole, and sets aside memory for every cell up to the farthest one."""
    with zipfile.ZipFile(path) as archive:
        check_expansion(name, path.stat().st_size, sum(member.file_size for member in archive.infolist()))
        for member in archive.infolist():
            height = width = 0
            with archive.open(member) as stream:
                while block := stream.read(2**22):
                    if found := _FILLED_CELL.findall(block):
                        height = max(height, int(found[-1][1]))
                        width = max(width, *map(_column_number, {letters for letters, _ in found}))
            if height * width > MAX_SHEET_CELLS:
                raise TermsiftError(
                    f"A sheet of {name} spans {height:,} rows and {width:,} columns; the limit is "
                    f"{MAX_SHEET_CELLS:,} cells. Delete stray cells far from the table, or save it as CSV."
                )


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**power for power, letter in enumerate(reversed(letters)))


def _named_sheet(name: str, book: fastexcel.ExcelReader, wanted: str) -> str:
    sheets = book.sheet_names
    if wanted in sheets:
        return wanted
    if alike := [sheet for sheet in sheets if name_key(sheet) == name_key(wanted)]:
        return alike[0]
    if wanted.isdecimal() and 1 <= int(wanted) <= len(sheets):
        return sheets[int(wanted) - 1]
    raise TermsiftError(f"{name} has no sheet {wanted!r}. Its sheets are: {', '.join(map(repr, sheets))}.")


def _data_sheet(file: File, book: fastexcel.ExcelReader, source: Source) -> str:
    """The only sheet with cells, or else the only one with a header that we know, or with a table at all."""
    if len(book.sheet_names) == 1:
        return book.sheet_names[0]
    grids = {}
    for name in book.sheet_names:
        sheet = book.load_sheet(name, header_row=None, dtypes="string")
        rows = (row for row in sheet.to_polars().iter_rows() if any(row))
        if sheet.visible == "visible" and (grid := grid_of(head(enumerate(rows)))):
            grids[name] = grid
    headed = [name for name, grid in grids.items() if named_header(grid, source) not in (None, len(grid) - 1)]
    tables = [name for name, grid in grids.items() if sum(sum(map(bool, row)) > 1 for row in grid) > 2]
    # A short sheet of notes may mention "text" too, so a header does not outweigh a far longer sheet.
    longest = max(map(len, grids.values()), default=0)
    found = [name for name in grids if name in (headed or tables or grids)]
    if len(found) == 1 and 10 * len(grids[found[0]]) >= longest:
        return found[0]
    if not grids:
        return book.sheet_names[0]
    raise TermsiftError(
        f"{file.name} has several sheets that could hold the data: {', '.join(map(repr, grids))}. "
        "Choose one with `sheet=`."
    )


def _typed_rows(book: fastexcel.ExcelReader, sheet: str) -> Iterator[Row]:
    """Every cell with its own type.

    The library gives a column one type, which would turn the text `00123` into a number, or numbers into
    rounded text. Reading the sheet as several types shows what each cell is: only numbers and truth values
    can be read as booleans, and only dates and times as durations.
    """
    views = [
        book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes=kind).to_polars().iter_rows()
        for kind in ("string", "boolean", "float", "duration")
    ]
    for number, row in enumerate(zip(*views, strict=True), 1):
        if any(text and text.strip() for text in row[0]):
            yield number, list(map(_cell, *row))


def _cell(text: str | None, truth: bool | None, number: float, elapsed: timedelta | None) -> Any:
    if truth is not None:
        if text in ("true", "false"):
            return truth
        return int(number) if number.is_integer() and abs(number) < 2**63 else number
    if elapsed is None or text is None:
        return text
    if elapsed < timedelta(days=1):
        return (datetime.min + elapsed).time() if elapsed >= timedelta() else elapsed
    # Excel stores a length of time as a date early in 1900.
    if elapsed < timedelta(days=366):
        return elapsed
    moment = datetime.fromisoformat(text)
    return moment if elapsed % timedelta(days=1) else moment.date()
