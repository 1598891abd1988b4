"""The building blocks of terminal output. Users' text is only shown, never run as markup or control codes."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from typing import Any

from rich import box
from rich.table import Table
from rich.text import Text

from termsift.files import inert


def plain(value: object, style: str = "") -> Text:
    """Any value as one line of inert text."""
    return Text(inert(str(value)).replace("\n", "\\n").replace("\t", " "), style)


def table(head: Sequence[object], rows: Iterable[Sequence[object]], align: str) -> Table:
    """`align` has a letter for each column, l or r. Its last letter serves for any further columns."""
    drawn = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for name, side in zip(head, align.ljust(len(head), align[-1]), strict=False):
        drawn.add_column(plain(name), justify="left" if side == "l" else "right", overflow="fold")
    for row in rows:
        drawn.add_row(*(cell if isinstance(cell, Text) else plain(cell) for cell in row))
    return drawn


def percent(share: float) -> str:
    return f"{100 * share:.1f}%"


def amount(weight: float) -> str:
    """A number of texts, which weights can make fractional."""
    return f"{weight:,.0f}" if weight >= 100 or float(weight).is_integer() else f"{weight:.1f}"


def to_json(document: Any, encoding: str = "utf-8") -> str:
    """JSON of dictionaries and dataclasses. It is readable Unicode where that is safe to print."""
    text = json.dumps(document, default=asdict, ensure_ascii=False, indent=2)
    is_safe = encoding.lower() == "utf-8" and text.replace("\n", "").isprintable()
    return text if is_safe else json.dumps(document, default=asdict, indent=2)
