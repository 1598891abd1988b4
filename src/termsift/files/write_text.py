"""Rows as lines of CSV, TSV or JSON Lines."""

import json
import math
from collections.abc import Iterable, Sequence
from itertools import compress
from typing import Any

import numpy as np

from termsift.data.cells import cell_text, column_text, formulas_among, guarded

# Any separator is quoted, so that a spreadsheet set to another one cannot start a cell in mid-text, and run
# it as a formula. The `csv` module quotes only its own.
_QUOTED_ANYWHERE, _QUOTED_FIRST = '",;\t\r\n', (" ", "`")


def as_cells(column: Any) -> Sequence[Any]:
    """A list, from a list or a NumPy array."""
    return column.tolist() if hasattr(column, "tolist") else column


def delimited_lines(columns: Sequence[Any], separator: str, guards: Sequence[bool]) -> tuple[bytes, int]:
    """The rows as UTF-8, and how many cells were guarded, in the columns for which `guards` is true.

    A row with a line break has every cell quoted, which shows a reader that it holds no stray quotes.
    """
    texts, n_guarded = list(map(_as_text, columns)), 0
    for column in compress(texts, guards):
        for at in formulas_among(column):
            column[at], n_guarded = guarded(column[at]), n_guarded + 1
    fields = list(map(_as_fields, texts))
    lines = list(map(separator.join, zip(*fields, strict=True)))
    for at, line in enumerate(lines):
        if not line or "\n" in line or "\r" in line:
            lines[at] = separator.join(_quoted(column[at]) for column in texts)
    return "\n".join([*lines, ""]).encode(errors="backslashreplace"), n_guarded


def _as_text(column: Any) -> list[str]:
    """The cells as a new list of texts. Confidences are rounded, so each different float is spelt once."""
    if getattr(column, "dtype", None) != np.float64:
        return column_text(as_cells(column))
    bits, positions = np.unique(column.view(np.int64), return_inverse=True)
    return list(map(column_text(bits.view(np.float64).tolist()).__getitem__, positions.tolist()))


def _as_fields(texts: list[str]) -> list[str]:
    """The texts, with quotes around those that need them. A mark that none has is sought only once."""
    whole, needing = "".join(texts), set[int]()
    for mark in filter(whole.__contains__, _QUOTED_ANYWHERE):
        needing.update([at for at, text in enumerate(texts) if mark in text])
    if any(map(whole.__contains__, _QUOTED_FIRST)):
        needing.update([at for at, text in enumerate(texts) if text.startswith(_QUOTED_FIRST)])
    fields = list(texts)
    for at in needing:
        fields[at] = _quoted(texts[at])
    return fields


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
