"""Rows as lines of CSV, TSV or JSON Lines."""

import json
import math
import re
from collections.abc import Iterable, Sequence
from typing import Any

from termsift.data.cells import cell_text, column_text, guarded

# Any separator is quoted, so that a spreadsheet set to another one cannot start a cell in mid-text, and run
# it as a formula. The `csv` module quotes only its own.
_NEEDS_QUOTES = re.compile(r'[",;\t\r\n]|^[ `]')


def as_cells(column: Any) -> Sequence[Any]:
    """A list, from a list or a NumPy array."""
    return column.tolist() if hasattr(column, "tolist") else column


def delimited_lines(columns: Sequence[Any], separator: str, guards: Sequence[bool]) -> tuple[bytes, int]:
    """The rows as UTF-8, and how many cells were guarded, in the columns for which `guards` is true.

    A row with a line break has every cell quoted, which shows a reader that it holds no stray quotes.
    """
    plain = [column_text(as_cells(column)) for column in columns]
    texts = [
        list(map(guarded, column)) if guard else column for column, guard in zip(plain, guards, strict=True)
    ]
    n_guarded = sum(
        sum(map(str.__ne__, old, new)) for old, new in zip(plain, texts, strict=True) if old != new
    )
    fields = [[_quoted(text) if _NEEDS_QUOTES.search(text) else text for text in column] for column in texts]
    lines = list(map(separator.join, zip(*fields, strict=True)))
    for at, line in enumerate(lines):
        if not line or "\n" in line or "\r" in line:
            lines[at] = separator.join(_quoted(column[at]) for column in texts)
    return "\n".join([*lines, ""]).encode(errors="backslashreplace"), n_guarded


def _quoted(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'


def json_lines(records: Iterable[dict[str, Any]]) -> bytes:
    """A line of strict JSON for each record, as UTF-8."""
    encode = json.JSONEncoder(ensure_ascii=False, allow_nan=False, default=cell_text).encode
    text = "".join(f"{encode(_finite(record))}\n" for record in records)
    # Many readers would end a line at these.
    text = text.replace("\x85", r"\u0085").replace("\u2028", r"\u2028").replace("\u2029", r"\u2029")
    return text.encode(errors="backslashreplace")


def _finite(cell: Any) -> Any:
    """The cell with NaN as None and an infinity as text, at any depth. JSON has neither."""
    if isinstance(cell, float) and not math.isfinite(cell):
        return cell_text(cell) or None
    if isinstance(cell, dict):
        return {key: _finite(value) for key, value in cell.items()}
    return list(map(_finite, cell)) if isinstance(cell, list) else cell
