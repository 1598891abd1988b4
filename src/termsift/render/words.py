"""What stands inside a block: messages, users' text, styles and figures. None of it has a language yet."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import Any, Literal, NamedTuple, TypeAlias

# A `Message`, a `Styled`, a `Series`, or any other value, which is shown as its `str` and is never markup.
Words: TypeAlias = object
Style = Literal["", "strong", "quiet", "for", "against", "phrase", "best", "warning"]


class Message(NamedTuple):
    """The key of some wording in `messages/`, and the values for its blanks, which may be any words."""

    key: str
    values: dict[str, Any]


class Styled(NamedTuple):
    """Words one after another, in a style."""

    parts: Sequence[Words]
    style: Style = ""


class Series(NamedTuple):
    """Words with a language's own separator between them. Those past `limit` are only counted."""

    parts: Sequence[Words]
    limit: int | None = None
    separator: str = "common.comma"


def say(key: str, /, **values: Any) -> Message:
    return Message(key, values)


def say_each(*keys: str) -> list[Words]:
    return [Message(key, {}) for key in keys]


def count(n: float, noun: str) -> Message:
    """A number with its noun from `messages/count.toml`."""
    return say(f"count.{noun}", n=n)


def styled(style: Style, *parts: Words) -> Styled:
    return Styled(parts, style)


def marked(pieces: Iterable[tuple[str, float]]) -> Styled:
    """A text with its pieces marked by the sign of their numbers: for something, against it, or neither."""
    return Styled(
        [styled("for" if side > 0 else "against" if side < 0 else "", text) for text, side in pieces]
    )


def dotted(terms: Iterable[str]) -> str:
    """Terms side by side. They may hold commas and spaces, so those cannot part them."""
    return " · ".join(terms)


def percent(share: float) -> str:
    return f"{share:.1%}"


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


def on_scale(value: float, scale: Sequence[float], sign: str = "") -> str:
    """A score or an error, to about a thousandth of the length of its scale. `sign` is as in a format.

    >>> on_scale(3.14159, (1, 5)), on_scale(3.14159, (0, 100)), on_scale(0.1, (0, 1), "+")
    ('3.14', '3.1', '+0.100')
    """
    decimals = max(0, 3 - math.ceil(math.log10(scale[1] - scale[0])))
    return f"{value:{sign},.{decimals}f}"
