"""Lay out scores against term counts. Places are percentages, so that a chart fits any width."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from termsift.model.training_record import CurvePoint
from termsift.render.words import Words

_STEPS = (1, 2, 5, 10, 20, 25)
_MOST_STEPS = 5
_SIDE = 4
# The least room between two labels on a wide screen, and on a narrow one.
_WIDE_GAP, _NARROW_GAP = 4.5, 13


class Tick(NamedTuple):
    place: float
    label: Words
    is_minor: bool = False  # left out on a narrow screen


class Dot(NamedTuple):
    x: float
    y: float
    point: CurvePoint


@dataclass(frozen=True)
class Line:
    name: str
    dots: list[Dot]
    path: str
    band: str  # the outline of one standard deviation either way


@dataclass(frozen=True)
class Chart:
    lines: list[Line]
    x_ticks: list[Tick]
    y_ticks: list[Tick]
    chosen_line: Line
    chosen: Dot

    @staticmethod
    def of(curves: Mapping[str, Sequence[CurvePoint]], name: str, terms: int) -> "Chart":
        """The chosen point is the one nearest to `terms` on the curve called `name`."""
        points = [point for curve in curves.values() for point in curve]
        counts = sorted({point.terms for point in points})
        levels = _levels(
            100 * max(min(point.macro_f1 - point.spread for point in points), 0),
            100 * min(max(point.macro_f1 + point.spread for point in points), 1),
        )

        def x(count: int) -> float:
            span = math.log(counts[-1] / counts[0])
            return round(_SIDE + (100 - 2 * _SIDE) * math.log(count / counts[0]) / span, 2) if span else 50

        def y(score: float) -> float:
            return round(100 * (levels[-1] - 100 * min(max(score, 0), 1)) / (levels[-1] - levels[0]), 2)

        def trace(curve: Sequence[CurvePoint], spreads: int) -> str:
            return " ".join(f"{x(p.terms)},{y(p.macro_f1 + spreads * p.spread)}" for p in curve)

        lines = {
            key: Line(
                key,
                [Dot(x(point.terms), y(point.macro_f1), point) for point in curve],
                trace(curve, 0),
                f"{trace(curve, 1)} {trace(curve[::-1], -1)}",
            )
            for key, curve in curves.items()
        }
        narrow = _spaced([x(count) for count in counts], _NARROW_GAP)
        wide = _spaced([x(count) for count in counts], _WIDE_GAP) | narrow
        return Chart(
            list(lines.values()),
            [Tick(x(count), f"{count:,}", x(count) not in narrow) for count in counts if x(count) in wide],
            [Tick(y(level / 100), f"{level}%") for level in levels],
            lines[name],
            min(lines[name].dots, key=lambda dot: abs(dot.point.terms - terms)),
        )


def _levels(low: float, high: float) -> range:
    """Round percentages that enclose these two.

    >>> list(_levels(78.2, 87.5)), list(_levels(100, 100))
    ([78, 80, 82, 84, 86, 88], [99, 100])
    """
    step = next(step for step in _STEPS if math.ceil(high / step) - math.floor(low / step) <= _MOST_STEPS)
    last = max(math.ceil(high / step), 1)
    return range(min(math.floor(low / step), last - 1) * step, last * step + 1, step)


def _spaced(places: list[float], gap: float) -> set[float]:
    kept = places[:1]
    for place in places:
        if place - kept[-1] >= gap:
            kept.append(place)
    return set(kept)
