"""Write a workbook of one sheet, in which text is never a formula, a link or a number.

The XML is written here, a column at a time, because a library's call for each cell is several times as slow.
"""

import math
import re
import shutil
import tempfile
import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import IO, Any, BinaryIO

from termsift.core.errors import TermsiftError
from termsift.core.limits import MAX_COLUMNS, MAX_SHEET_ROWS
from termsift.data.cells import cell_text, encodable

_MAX_CHARACTERS = 32_767
_EXACT_DIGITS = 15
_EPOCH = datetime(1899, 12, 30)
_TIME_FORMATS = {
    datetime: "yyyy-mm-dd hh:mm:ss",
    date: "yyyy-mm-dd",
    time: "hh:mm:ss",
    timedelta: "[h]:mm:ss",
}
_STYLES = {kind: style for style, kind in enumerate(_TIME_FORMATS, 1)}
# XML cannot hold control codes, so a workbook spells them as _x001B_, and escapes text that looks so.
_SPECIAL = re.compile(r"[&<>_\0-\x08\x0b-\x1f\ufffe\uffff](?:(?<!_)|(?=x[0-9A-Fa-f]{4}))")
_ENTITIES = {"&": "&amp;", "<": "&lt;", ">": "&gt;"}

_DECLARATION = '<?xml version="1.0" encoding="UTF-8" standalone="yes"?>\n'
_SCHEMAS = "http://schemas.openxmlformats.org"
_MAIN = f'xmlns="{_SCHEMAS}/spreadsheetml/2006/main"'
_RELATION = f"{_SCHEMAS}/officeDocument/2006/relationships"
_CONTENT = "application/vnd.openxmlformats"
_SHEET = "xl/worksheets/sheet1.xml"


def _relationships(**targets: str) -> str:
    links = "".join(
        f'<Relationship Id="{kind}" Type="{_RELATION}/{kind}" Target="{to}"/>' for kind, to in targets.items()
    )
    return f'<Relationships xmlns="{_SCHEMAS}/package/2006/relationships">{links}</Relationships>'


_OTHER_MEMBERS = {
    "[Content_Types].xml": (
        f'<Types xmlns="{_SCHEMAS}/package/2006/content-types">'
        f'<Default Extension="rels" ContentType="{_CONTENT}-package.relationships+xml"/>'
        '<Default Extension="xml" ContentType="application/xml"/>'
        + "".join(
            f'<Override PartName="/{name}" ContentType="{_CONTENT}-officedocument.spreadsheetml.{kind}+xml"/>'
            for name, kind in [
                ("xl/workbook.xml", "sheet.main"),
                (_SHEET, "worksheet"),
                ("xl/styles.xml", "styles"),
            ]
        )
        + "</Types>"
    ),
    "_rels/.rels": _relationships(officeDocument="xl/workbook.xml"),
    "xl/_rels/workbook.xml.rels": _relationships(worksheet="worksheets/sheet1.xml", styles="styles.xml"),
    "xl/workbook.xml": (
        f'<workbook {_MAIN} xmlns:r="{_RELATION}"><bookViews><workbookView/></bookViews>'
        '<sheets><sheet name="Sheet1" sheetId="1" r:id="worksheet"/></sheets></workbook>'
    ),
    # Formats of one's own are numbered from 164.
    "xl/styles.xml": (
        f"<styleSheet {_MAIN}><numFmts>"
        + "".join(
            f'<numFmt numFmtId="{163 + at}" formatCode="{_TIME_FORMATS[kind]}"/>'
            for kind, at in _STYLES.items()
        )
        + '</numFmts><fonts><font><sz val="11"/><name val="Calibri"/></font></fonts><fills>'
        '<fill><patternFill patternType="none"/></fill>'
        '<fill><patternFill patternType="gray125"/></fill></fills>'
        '<borders><border/></borders><cellStyleXfs><xf numFmtId="0"/></cellStyleXfs><cellXfs><xf xfId="0"/>'
        + "".join(f'<xf numFmtId="{163 + at}" xfId="0" applyNumberFormat="1"/>' for at in _STYLES.values())
        + '</cellXfs><cellStyles><cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles></styleSheet>'
    ),
}


def check_sheet_rows(n_rows: int) -> None:
    """Refuse more rows than fit below a header."""
    if n_rows >= MAX_SHEET_ROWS:
        raise _too_much(f"A sheet holds at most {MAX_SHEET_ROWS:,} rows")


@contextmanager
def write_xlsx(
    stream: BinaryIO, columns: Sequence[str]
) -> Iterator[Callable[[Sequence[Sequence[Any]]], None]]:
    if len(columns) > MAX_COLUMNS:
        raise _too_much(f"A sheet holds at most {MAX_COLUMNS:,} columns")
    # The rows wait on disk, because the sheet states its size before them.
    with tempfile.TemporaryFile(prefix="termsift-") as rows:
        sheet = _Sheet(rows, len(columns))
        sheet.write([[name] for name in columns])
        yield sheet.write
        with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED, compresslevel=2) as archive:
            for name, content in _OTHER_MEMBERS.items():
                with archive.open(name, "w") as member:
                    member.write((_DECLARATION + content).encode())
            with archive.open(_SHEET, "w", force_zip64=rows.tell() > 2**31 - 2**20) as member:
                sheet.copy_to(member)


class _Sheet:
    def __init__(self, rows: IO[bytes], width: int) -> None:
        self._rows, self._height = rows, 0
        self._letters = list(map(_letters, range(1, width + 1)))

    def write(self, columns: Sequence[Sequence[Any]]) -> None:
        first, self._height = self._height + 1, self._height + len(columns[0])
        check_sheet_rows(self._height - 1)
        numbers = list(map(str, range(first, self._height + 1)))
        cells = [
            [
                body and f'<c r="{letter}{row}"{body}</c>'
                for row, body in zip(numbers, _bodies(column, first), strict=True)
            ]
            for letter, column in zip(self._letters, columns, strict=True)
        ]
        rows = zip(numbers, map("".join, zip(*cells, strict=True)), strict=True)
        self._rows.write(
            "".join([f'<row r="{row}">{content}</row>' for row, content in rows]).encode(
                errors="backslashreplace"
            )
        )

    def copy_to(self, member: IO[bytes]) -> None:
        member.write(
            f'{_DECLARATION}<worksheet {_MAIN}><dimension ref="A1:{self._letters[-1]}{self._height}"/>'
            '<sheetViews><sheetView workbookViewId="0"><pane ySplit="1" topLeftCell="A2" '
            'activePane="bottomLeft" state="frozen"/></sheetView></sheetViews><sheetData>'.encode()
        )
        self._rows.seek(0)
        shutil.copyfileobj(self._rows, member)
        member.write(b"</sheetData></worksheet>")


def _letters(column: int) -> str:
    before, last = divmod(column - 1, 26)
    return (_letters(before) if before else "") + chr(ord("A") + last)


def _bodies(cells: Sequence[Any], first_row: int) -> Iterable[str]:
    """The XML of each cell after its address, or "" for an empty one."""
    kinds = set(map(type, cells)) - {type(None)}
    # Labels and confidences repeat. Cells of two types may be equal, as 1 and True are.
    is_plain = len(kinds) == 1 and kinds <= {str, int, float}
    distinct = list(dict.fromkeys(cells)) if is_plain else cells
    bodies = [(type(cell) is not str and _value(cell)) or _text(cell_text(cell)) for cell in distinct]
    for cell, body in zip(distinct, bodies, strict=True):
        if 2 * len(body) > _MAX_CHARACTERS < len(encodable(cell_text(cell)).encode("utf-16-le")) / 2:
            row = first_row + cells.index(cell)
            raise _too_much(f"Row {row} has a text longer than a cell's {_MAX_CHARACTERS:,} characters")
    return map(dict(zip(distinct, bodies, strict=True)).__getitem__, cells) if is_plain else bodies


def _text(text: str) -> str:
    space = "" if text == text.strip() else ' xml:space="preserve"'
    return text and f' t="inlineStr"><is><t{space}>{_SPECIAL.sub(_escape, text)}</t></is>'


def _escape(match: re.Match[str]) -> str:
    return _ENTITIES.get(match[0]) or f"_x{ord(match[0]):04X}_"


def _value(cell: Any) -> str | None:
    """The XML of a number, a truth value or a time, if a workbook holds it exactly."""
    if isinstance(cell, bool):
        return f' t="b"><v>{cell:d}</v>'
    if _is_exact_number(cell):
        return f"><v>{cell}</v>"
    # Excel has no time zones, and no dates before 1900.
    if type(cell) not in _STYLES or getattr(cell, "tzinfo", None) or getattr(cell, "year", 2000) <= 1900:
        return None
    style = _STYLES[type(cell)]
    if type(cell) is date:
        cell = datetime.combine(cell, time())
    elif type(cell) is time:
        cell = datetime.combine(_EPOCH, cell)
    elapsed = cell if isinstance(cell, timedelta) else cell - _EPOCH
    return f' s="{style}"><v>{elapsed / timedelta(days=1)}</v>'


def _is_exact_number(cell: Any) -> bool:
    if isinstance(cell, float):
        return math.isfinite(cell)
    if isinstance(cell, Decimal):
        return len(cell.normalize().as_tuple().digits) <= _EXACT_DIGITS
    return isinstance(cell, int) and abs(cell) < 10**_EXACT_DIGITS


def _too_much(cause: str) -> TermsiftError:
    return TermsiftError(f"{cause}. Write a .csv or .parquet file instead of a workbook.")
