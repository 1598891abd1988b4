"""Typed cells as text."""

import json
from collections.abc import Sequence
from datetime import date, time
from typing import Any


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
    if isinstance(cell, bytes):
        return cell.decode(errors="backslashreplace")
    return cell.isoformat().replace("T", " ") if isinstance(cell, date | time) else str(cell)


def column_text(cells: Sequence[Any]) -> list[str]:
    return list(cells if set(map(type, cells)) == {str} else map(cell_text, cells))


def encodable(text: str) -> str:
    """Spell out lone surrogates, which JSON can hold and UTF-8 cannot."""
    return text.encode(errors="backslashreplace").decode()
