"""Read the data sheet of an Excel or WPS workbook."""

import io
import re
import zipfile
import zlib
from dataclasses import replace
from datetime import timedelta
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

from python_calamine import (
    CalamineError,
    CalamineWorkbook,
    MergedCellsNotSupported,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from termsift.core import progress
from termsift.core.errors import TermsiftError
from termsift.core.limits import FREE_SHEET_CELLS, MAX_SHEET_CELLS, MAX_SHEET_SPARSITY, check_expansion
from termsift.core.wording import counted, first_few
from termsift.files.formats.layout import find_layout, grid_of, named_header
from termsift.files.formats.streams import File
from termsift.files.names import name_key
from termsift.files.part import Part, Row, Source, head, in_chunks

_FILLED_CELL = re.compile(rb'<(?:\w+:)?c [^<>]*?r="([A-Z]+)(\d+)"[^<>]*(?<!/)>')
_STYLED_NUMBER = re.compile(
    rb'<(?:\w+:)?c\b[^<>]*?(?P<style> s="\d+")[^<>]*(?<!/)>(?:<(?:\w+:)?f\b[^<>]*>(?:[^<>]*</[\w:]+>)?)?'
    rb"<(?:\w+:)?v>(?P<number>-?\d+(?:\.\d*)?(?:[eE][-+]?\d+)?)<"
)
_MOST_DAYS = timedelta.max.days
_FAILURES = (CalamineError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError)


def open_workbook(file: File, source: Source) -> Part:
    """The table on the sheet that `source` names, or else on the one that holds the data."""
    path = file.plain_path()
    try:
        if zipfile.is_zipfile(path):
            _check_size(file.name, path)
        try:
            # Given a path, the library would trust its extension.
            with path.open("rb") as stream:
                name, rows = _read_sheet(file.name, stream, source)
        except BaseException as error:
            # A panic in Rust arrives as a class that no module exports.
            if type(error).__name__ not in ("OverflowError", "PanicException"):
                raise
            name, rows = _read_sheet(file.name, _with_huge_numbers_unformatted(file.name, path), source)
    except _FAILURES:
        raise TermsiftError(
            f"{file.name} cannot be read as a workbook: it is damaged, has a password, or is another kind of "
            "file. Save it again as xlsx or CSV; if it is a zip archive, unpack it."
        ) from None
    layout = find_layout(name, head(rows), source, padding=None)
    return replace(
        layout.part(partial(in_chunks, partial(layout.body, rows), measured=False)), holds_more=True
    )


def _read_sheet(name: str, stream: BinaryIO, source: Source) -> tuple[str, list[Row]]:
    """What messages call the data sheet, and its rows."""
    with CalamineWorkbook.from_filelike(stream) as book:
        if source.sheet:
            sheet = _named_sheet(name, book.sheet_names, source.sheet)
            rows = _rows(book, sheet)
        else:
            sheet, rows = _data_sheet(name, book, source)
        return f"{name} (sheet {sheet})" if len(book.sheet_names) > 1 else name, rows


def _with_huge_numbers_unformatted(name: str, path: Path) -> BinaryIO:
    """A copy of the workbook in which no number too large for a `timedelta` is shown as a duration.

    The library fails on such a cell, and has no way to give its number.
    """

    def unformatted(cell: re.Match[bytes]) -> bytes:
        return cell[0].replace(cell["style"], b"", 1) if abs(float(cell["number"])) >= _MOST_DAYS else cell[0]

    copy, is_mended = io.BytesIO(), False
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as old, zipfile.ZipFile(copy, "w") as new:
            for member in old.namelist():
                mended = _STYLED_NUMBER.sub(unformatted, content := old.read(member))
                new.writestr(member, mended)
                is_mended |= mended != content
    if not is_mended:
        raise TermsiftError(
            f"A cell of {name} cannot be read, as when a huge number is shown as a duration. "
            "Save the file as CSV."
        )
    copy.seek(0)
    return copy


def _check_size(name: str, path: Path) -> None:
    """Refuse a sheet that spans too many cells: the library sets aside memory for all up to the farthest."""
    with zipfile.ZipFile(path) as archive:
        check_expansion(name, path.stat().st_size, sum(member.file_size for member in archive.infolist()))
        for member in archive.infolist():
            height = width = filled = 0
            with archive.open(member) as stream:
                while block := stream.read(2**22):
                    if found := _FILLED_CELL.findall(block):
                        filled += len(found)
                        height = max(height, int(found[-1][1]))
                        width = max(width, *map(_column_number, {letters for letters, _ in found}))
            most = min(MAX_SHEET_CELLS, max(FREE_SHEET_CELLS, MAX_SHEET_SPARSITY * filled))
            if height * width > most:
                raise TermsiftError(
                    f"A sheet of {name} spans {height:,} rows and {width:,} columns; with {filled:,} cells "
                    f"filled, the limit is {most:,}. Delete cells far from the table, or save it as CSV."
                )


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**power for power, letter in enumerate(reversed(letters)))


def _named_sheet(name: str, sheets: list[str], wanted: str) -> str:
    if wanted in sheets:
        return wanted
    if alike := [sheet for sheet in sheets if name_key(sheet) == name_key(wanted)]:
        return alike[0]
    if wanted.isdecimal() and 1 <= int(wanted) <= len(sheets):
        return sheets[int(wanted) - 1]
    raise TermsiftError(f"{name} has no sheet {wanted!r}. Its sheets are: {', '.join(map(repr, sheets))}.")


def _data_sheet(name: str, book: CalamineWorkbook, source: Source) -> tuple[str, list[Row]]:
    """The only sheet with cells, or else the only one with a header that we know, or with a table at all."""
    sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    filled = {sheet.name: rows for sheet in sheets if (rows := _rows(book, sheet.name))}
    if len(filled) <= 1:
        return next(iter(filled.items()), ("1", []))
    hidden = {sheet.name for sheet in sheets if sheet.visible != SheetVisibleEnum.Visible}
    grids = {sheet: grid_of(head(rows)) for sheet, rows in filled.items() if sheet not in hidden}
    headed = [
        sheet for sheet, grid in grids.items() if named_header(grid, source) not in (None, len(grid) - 1)
    ]
    tables = [sheet for sheet, grid in grids.items() if sum(sum(map(bool, row)) > 1 for row in grid) > 2]
    found = headed or tables or list(grids)
    # A short sheet of notes may mention "text" too, so a header does not outweigh a far longer sheet.
    if len(found) != 1 or 10 * len(grids[found[0]]) < max(map(len, grids.values())):
        raise TermsiftError(
            f"{name} has several sheets that could hold the data: {', '.join(map(repr, filled))}. "
            "Choose one with `sheet=`."
        )
    rows = filled.pop(found[0])
    others = [f"{sheet!r} ({counted(len(left), 'row')})" for sheet, left in filled.items()]
    progress.warn(
        f"Read the sheet {found[0]!r} of {name}, and left out {first_few(others, 10)}. "
        "Choose a sheet with `sheet=`."
    )
    return found[0], rows


def _rows(book: CalamineWorkbook, name: str) -> list[Row]:
    """The rows that are not blank. Each cell has its own type."""
    is_open_document = False
    try:
        sheet = book.get_sheet_by_name(name, load_merged_cells=True)
    except MergedCellsNotSupported:
        sheet, is_open_document = book.get_sheet_by_name(name, load_merged_cells=False), True
    if sheet.start is None:
        return []
    (top, left), rows = sheet.start, {}
    for at, cells in enumerate(sheet.to_python(empty_as_none=True), top):
        if any(cell.strip() if type(cell) is str else cell is not None for cell in cells):
            rows[at] = list(map(_whole, cells))
    # A cell that is merged downwards, such as a label, holds for each of its rows.
    for (first, column), (last, _) in [] if is_open_document else sheet.merged_cell_ranges:
        if first in rows and 0 <= column - left < sheet.width:
            for at in filter(rows.__contains__, range(first + 1, min(last + 1, top + sheet.height))):
                rows[at][column - left] = rows[first][column - left]
    return [(at + 1, cells) for at, cells in rows.items()]


def _whole(cell: Any) -> Any:
    """The cell, as an int if it is a whole number. A workbook stores every number as a float."""
    return int(cell) if type(cell) is float and cell.is_integer() and abs(cell) < 2**63 else cell
