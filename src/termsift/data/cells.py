"""Cells of any type as text, and the apostrophe that keeps a spreadsheet from running one."""

import json
import re
from collections.abc import Sequence
from datetime import date, time
from decimal import Decimal
from itertools import compress, count
from typing import Any

# Spreadsheets skip leading space, and East Asian versions take the full-width signs too.
FORMULA_START = r"[\s\x00\x1c-\x1f]*[-=+@－＝＋＠]"
_FORMULA = re.compile(rf"{FORMULA_START}\s*+\S")
_SIGNED_NUMBER = re.compile(r"\s*[-+][$€£¥]?(?:[0-9][0-9,. ]*+|\.[0-9]+)(?:[eE][-+]?[0-9]+)?%?\s*|-inf")


def cell_text(cell: Any) -> str:
    """The cell as a person would type it. A missing value is empty, never a word.

    >>> [cell_text(cell) for cell in ("NA", None, float("nan"), 2.5, True, ["好"])]
    ['NA', '', '', '2.5', 'true', '["好"]']
    """
    if isinstance(cell, str):
        return cell
    if cell is None or cell != cell:
        return ""
    if isinstance(cell, bool | list | dict):
        return json.dumps(cell, ensure_ascii=False, default=cell_text)
    if isinstance(cell, Decimal):
        return format(cell, "f")
    if isinstance(cell, bytes):
        return cell.decode(errors="backslashreplace")
    return cell.isoformat().replace("T", " ") if isinstance(cell, date | time) else str(cell)


def column_text(cells: Sequence[Any]) -> list[str]:
    """The `cell_text` of each cell."""
    are_all_strings = set(map(type, cells)) == {str}
    return list(cells) if are_all_strings else list(map(cell_text, cells))


def encodable(text: str) -> str:
    """The text with lone surrogates spelt out, since JSON can hold them and UTF-8 cannot."""
    return text.encode(errors="backslashreplace").decode()


def guarded(text: str) -> str:
    """The text, behind an apostrophe if a spreadsheet would run it.

    >>> [guarded(text) for text in ("=1+1", "-2+3", "-2.5", "-", "a=b")]
    ["'=1+1", "'-2+3", '-2.5', '-', 'a=b']
    """
    return f"'{text}" if _FORMULA.match(text) and not _SIGNED_NUMBER.fullmatch(text) else text


def formulas_among(texts: list[str]) -> list[int]:
    """The positions of the texts that `guarded` changes.

    >>> formulas_among(["a", "=1+1", "-2.5"])
    [1]
    """
    candidates = compress(count(), map(_FORMULA.match, texts))
    return [at for at in candidates if guarded(texts[at]) != texts[at]]


def unguarded(text: str) -> str:
    """The text as it was before `guarded`."""
    return text[1:] if text[:1] == "'" and guarded(text[1:]) == text else text
