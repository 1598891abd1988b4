"""What views are built from. Users' text is only shown, never run as markup or control codes."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from rich import box
from rich.table import Table
from rich.text import Text

from termsift.core.wording import as_options, inert


@dataclass(frozen=True)
class Layout:
    """Where a result is shown."""

    width: int  # in characters
    top: int | None = None  # how many entries of a long list to show; None leaves that to the view
    is_command: bool = False

    def hint(self, message: str) -> Text:
        """Advice that names settings: as options on the command line, and else as keywords."""
        return plain(as_options(message) if self.is_command else message)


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


def bracket(interval: Sequence[float], decimals: int = 0) -> str:
    """An interval in percent. Rounding only ever widens it, so it holds the score that it stands beside.

    >>> bracket((0.582, 0.9961)), bracket((0.58, 0.7), 1)
    ('(58–100)', '(58.0–70.0)')
    """
    low, high = (round(end * 10 ** (decimals + 2), 6) for end in interval)
    return f"({math.floor(low) / 10**decimals:.{decimals}f}–{math.ceil(high) / 10**decimals:.{decimals}f})"


def amount(weight: float) -> str:
    """A number of texts, which weights can make fractional."""
    return f"{weight:,.0f}" if weight >= 100 or float(weight).is_integer() else f"{weight:.1f}"
