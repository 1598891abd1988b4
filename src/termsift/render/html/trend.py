"""Lay out shares over time. Places are percentages, so that a chart fits any width."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from termsift.render.html.chart import Tick
from termsift.render.words import Words

MOST_POINTS = 36
_STEPS = (0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 25)
_MOST_STEPS = 4
# How many periods are named on a wide screen, and on a narrow one.
_WIDE_NAMES, _NARROW_NAMES = 6, 3


class Point(NamedTuple):
    name: Words
    share: float
    low: float = 0
    high: float = 0
    is_marked: bool = False


class PlacedPoint(NamedTuple):
    """A point's place. `top` and `bottom` are those of its interval."""

    x: float
    y: float
    top: float
    bottom: float
    point: Point


@dataclass(frozen=True)
class Trend:
    marks: list[PlacedPoint]
    x_ticks: list[Tick]
    y_ticks: list[Tick]

    @staticmethod
    def of(points: Sequence[Point]) -> "Trend":
        """Of the latest points, on a scale from 0 that holds their intervals."""
        points = points[-MOST_POINTS:]
        highest = max(point.share for point in points)
        # The wide interval of a period with a handful of texts must not flatten the rest.
        reach = 100 * (min(max(max(point.high, point.share) for point in points), 1.5 * highest) or 0.01)
        step = next(step for step in _STEPS if reach / step <= _MOST_STEPS or step == _STEPS[-1])
        n_steps = math.ceil(reach / step)

        def y(share: float) -> float:
            return round(max(100 - 1e4 * share / (n_steps * step), 0), 2)

        marks = [
            PlacedPoint(
                round(100 * (at + 0.5) / len(points), 2), y(point.share), y(point.high), y(point.low), point
            )
            for at, point in enumerate(points)
        ]
        wide = math.ceil(len(marks) / _WIDE_NAMES)
        narrow = wide * math.ceil(len(marks) / wide / _NARROW_NAMES)
        return Trend(
            marks,
            [
                Tick(mark.x, mark.point.name, back % narrow > 0)
                for back, mark in enumerate(marks[::-1])
                if not back % wide
            ],
            [Tick(y(at * step / 100), f"{at * step:g}%") for at in range(n_steps + 1)],
        )

    @property
    def path(self) -> str:
        return " ".join(f"{mark.x},{mark.y}" for mark in self.marks)

    @property
    def band(self) -> str:
        """The outline of the intervals."""
        corners = [(mark.x, mark.top) for mark in self.marks] + [
            (mark.x, mark.bottom) for mark in self.marks[::-1]
        ]
        return " ".join(f"{x},{y}" for x, y in corners)
