"""Rows as lines of CSV, TSV or JSON Lines, in plain Python. `write_polars` is the twin for large tables."""

import json
import math
import re
from collections.abc import Iterable, Sequence
from itertools import compress
from typing import Any

from termsift.data.cells import cell_text, column_text, formulas_among, guarded

# Any separator is quoted, so that a spreadsheet set to another one cannot start a cell in mid-text, and run
# it as a formula. The `csv` module quotes only its own.
QUOTED_ANYWHERE = re.compile(r'[",;\t\r\n]')
# A reader may skip a space after a separator, or take a row for the fence of a code block.
QUOTED_FIRST = (" ", "`")
# JSON allows these in a string, but many readers would end a line at them.
LINE_END_ESCAPES = {"\x85": r"\u0085", "\u2028": r"\u2028", "\u2029": r"\u2029"}

_encode = json.JSONEncoder(ensure_ascii=False, allow_nan=False, default=cell_text).encode


def as_cells(column: Any) -> Sequence[Any]:
    """A list, from a list or a NumPy array."""
    return column.tolist() if hasattr(column, "tolist") else column


def delimited_lines(columns: Sequence[Any], separator: str, guards: Sequence[bool]) -> tuple[bytes, int]:
    """The rows as UTF-8, and how many cells were guarded, in the columns for which `guards` is true.

    A row with a line break has every cell quoted, which shows a reader that it holds no stray quotes.
    """
    texts = [column_text(as_cells(column)) for column in columns]
    n_guarded = 0
    for column in compress(texts, guards):
        for at in formulas_among(column):
            column[at] = guarded(column[at])
            n_guarded += 1
    fields = list(map(_as_fields, texts))
    lines = list(map(separator.join, zip(*fields, strict=True)))
    for at, line in enumerate(lines):
        if not line or "\n" in line or "\r" in line:
            lines[at] = separator.join(_quoted(column[at]) for column in texts)
    return "\n".join([*lines, ""]).encode(errors="backslashreplace"), n_guarded


def _as_fields(texts: list[str]) -> list[str]:
    """The texts, with quotes around those that need them."""
    has_mark = QUOTED_ANYWHERE.search
    return [_quoted(text) if has_mark(text) or text.startswith(QUOTED_FIRST) else text for text in texts]


def _quoted(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'


def json_lines(records: Iterable[dict[str, Any]]) -> bytes:
    """A line of strict JSON for each record, as UTF-8."""
    text = "".join(f"{json_text(record)}\n" for record in records)
    for character, escape in LINE_END_ESCAPES.items():
        text = text.replace(character, escape)
    return text.encode(errors="backslashreplace")


def json_text(value: Any) -> str:
    """A value as strict JSON."""
    try:
        return _encode(value)
    except ValueError:
        return _encode(_finite(value))


def _finite(cell: Any) -> Any:
    """The cell with NaN as None and an infinity as text, at any depth. JSON has neither."""
    if isinstance(cell, float) and not math.isfinite(cell):
        return cell_text(cell) or None
    if isinstance(cell, dict):
        return {key: _finite(value) for key, value in cell.items()}
    return list(map(_finite, cell)) if isinstance(cell, list) else cell
