"""Rows as CSV, TSV or JSON Lines text."""

import json
import math
import re
from collections.abc import Sequence
from typing import Any

from termsift.files.cells import cell_text, column_text

# Spreadsheets skip leading space, and East Asian versions take the full-width signs too.
_FORMULA = re.compile(r"[\s\0]*+[-=+@－＝＋＠]\s*+\S")
_SIGNED_NUMBER = re.compile(r"\s*[-+][$€£¥]?(?:[0-9][0-9,. ]*+|\.[0-9]+)(?:[eE][-+]?[0-9]+)?%?\s*|-inf")
# Any separator is quoted, so that a spreadsheet set to another one cannot start a cell in mid-text.
_NEEDS_QUOTES = re.compile(r'[",;\t\r\n]|^[ `]')
_CONTROL = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def guarded(text: str) -> str:
    """Put an apostrophe before what a spreadsheet would run.

    >>> [guarded(text) for text in ("=1+1", "-2+3", "-2.5", "-", "a=b")]
    ["'=1+1", "'-2+3", '-2.5', '-', 'a=b']
    """
    return f"'{text}" if _FORMULA.match(text) and not _SIGNED_NUMBER.fullmatch(text) else text


def inert(text: str) -> str:
    """Spell out the control codes that a terminal would act on."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)


def delimited_lines(columns: Sequence[Sequence[Any]], separator: str, guard: bool) -> str:
    texts = [list(map(guarded, column)) if guard else column for column in map(column_text, columns)]
    fields = [[_quoted(text) if _NEEDS_QUOTES.search(text) else text for text in column] for column in texts]
    lines = list(map(separator.join, zip(*fields, strict=True)))
    for at, line in enumerate(lines):
        # Quoting the whole row shows a reader that its line breaks do not lie between stray quotes.
        if not line or "\n" in line or "\r" in line:
            lines[at] = separator.join(_quoted(column[at]) for column in texts)
    return "\n".join([*lines, ""])


def json_lines(names: Sequence[str], columns: Sequence[Sequence[Any]]) -> str:
    encode = json.JSONEncoder(ensure_ascii=False, default=cell_text).encode
    rows = zip(*(map(_finite, cells) for cells in columns), strict=True)
    lines = "".join(encode(dict(zip(names, row, strict=True))) + "\n" for row in rows)
    # Many readers would end a line at these.
    return lines.replace("\x85", r"\u0085").replace("\u2028", r"\u2028").replace("\u2029", r"\u2029")


def _quoted(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'


def _finite(cell: Any) -> Any:
    """JSON has no NaN and no infinity."""
    if isinstance(cell, float) and not math.isfinite(cell):
        return cell_text(cell) or None
    if isinstance(cell, dict):
        return {key: _finite(value) for key, value in cell.items()}
    return list(map(_finite, cell)) if isinstance(cell, list) else cell
