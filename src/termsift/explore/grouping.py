"""Group rows by the values of a column, or by the periods that its dates fall in."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, timedelta
from functools import partial
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from termsift.core import progress
from termsift.core.arrays import Array
from termsift.core.errors import TermsiftError
from termsift.core.wording import counted
from termsift.data.cells import column_text
from termsift.data.dataset import Batch, Dataset
from termsift.data.labels import label_key, whole_number
from termsift.explore.dates import LONGEST_CELL, date_part, is_day, read_dates, without_time

MAX_VALUES = 10_000
MAX_CELLS = 5_000_000
NO_GROUP = -1

_DIGITS = re.compile(r"([0-9]{1,30})")
_LONGEST_MONTH = 31
# A column holds dates if this share of its filled rows do. The others, such as "unknown", are groups too.
_MOSTLY_DATES = 0.5


class Period(NamedTuple):
    start: Callable[[date], date]  # the first day of the period that a day is in
    name: Callable[[date], str]  # of the period that starts on a day
    longest_span: float  # in days: dates that span more take a longer period


PERIODS = {
    "day": Period(lambda day: day, date.isoformat, 20),
    "week": Period(lambda day: day - timedelta(day.weekday()), date.isoformat, 75),
    "month": Period(lambda day: day.replace(day=1), lambda day: f"{day:%Y-%m}", 3 * 366),
    "quarter": Period(
        lambda day: date(day.year, day.month - (day.month - 1) % 3, 1),
        lambda day: f"{day.year}-Q{day.month // 3 + 1}",
        8 * 366,
    ),
    "year": Period(lambda day: date(day.year, 1, 1), lambda day: str(day.year), np.inf),
}
# A few stray dates, such as 1970-01-01, must not stretch the period.
USUAL_DATE_QUANTILES = 0.02, 0.98


@dataclass(frozen=True)
class Grouping:
    """The groups into which one column sorts rows."""

    column: str
    names: list[str]  # in order; each has some text
    positions: dict[str, int]  # in `names`, for the `label_key` of each value
    period: str | None = None  # one of `PERIODS`, if the groups are periods and nothing else
    # The first and last day that occur in each period.
    days: dict[str, tuple[date, date]] = field(default_factory=dict)

    @staticmethod
    def by_value(column: str, values: Mapping[str, int], day_first: bool | None = None) -> "Grouping":
        """A group for each value, in natural order. `values` counts the rows with each of `values_of`.

        Spellings merge under the commonest, as those of a label do. Dates are named by their day or, if they
        are too many to read one by one, by their month.
        """
        usual = {label_key(value): value for value in sorted(values, key=lambda one: (values[one], one))}
        named = {value: usual[label_key(value)] for value in values}
        dates = list(filter(is_day, values))
        n_dated = sum(values[value] for value in dates)
        n_filled = sum(values.values()) - values.get("", 0)
        if n_dated > _MOSTLY_DATES * n_filled:
            named |= _named_days(column, dates, day_first)
        return Grouping._of(column, named)

    @staticmethod
    def by_period(
        column: str, dates: Mapping[str, int], period: str | None = None, day_first: bool | None = None
    ) -> "Grouping":
        """A group for each period, in order. `dates` counts the rows with each of `dates_of`."""
        days = read_dates(column, dates, day_first)
        if not days:
            raise TermsiftError(
                f"Found no dates in {column!r}. Name another column with `date=`, or write them with "
                "their year, as in 2024-03-07."
            )
        if n_undated := sum(n for text, n in dates.items() if text not in days):
            progress.warn(
                f"Found no date in {column!r} for {counted(n_undated, 'text')}. "
                "They count in the totals, but in no period."
            )
        period = period or _fitting_period(list(days.values()), [dates[text] for text in days])
        start, name, _ = PERIODS[period]
        spans: dict[str, tuple[date, date]] = {}
        for day in sorted(set(days.values())):
            own = name(start(day))
            first_day = spans[own][0] if own in spans else day
            spans[own] = first_day, day
        named = {text: name(start(day)) for text, day in days.items()}
        return replace(Grouping._of(column, named, period), days=spans)

    @staticmethod
    def _of(column: str, named: Mapping[str, str], period: str | None = None) -> "Grouping":
        names = sorted(set(named.values()), key=_natural_order)
        place = {name: at for at, name in enumerate(names)}
        return Grouping(column, names, {label_key(value): place[named[value]] for value in named}, period)

    def number(self, cells: Sequence[Any]) -> Array:
        """Each cell's position in `names`, or `NO_GROUP`, shape (n_cells,)."""
        values = dates_of(cells) if self.period else values_of(cells)
        return np.array(_map_distinct(lambda one: self.positions.get(label_key(one), NO_GROUP), values), int)

    def count(self, numbers: Array) -> dict[str, int]:
        """How many of these positions each group has."""
        return dict(zip(self.names, np.bincount(numbers, minlength=len(self.names)).tolist(), strict=True))


def group_rows(
    dataset: Dataset,
    by: Sequence[str],
    date: str | None = None,
    period: str | None = None,
    day_first: bool | None = None,
) -> list[Grouping]:
    """A grouping for each of the columns `by`, and then one for the periods of `date` if that is given.

    It takes one pass, in which rows with no text are left out. `period` and `day_first` are found if None.
    """
    columns, date = list(dict.fromkeys(map(dataset.column, by))), date and dataset.column(date)
    if not columns and not date:
        return []
    values, dates = {column: Counter[str]() for column in columns}, Counter[str]()
    for own_values, own_dates in dataset.map_parts(partial(_count_values, columns, date), "Grouping"):
        dates += own_dates
        for column in columns:
            _add_values(column, values[column], own_values[column])
    groupings = [Grouping.by_value(column, values[column], day_first) for column in columns]
    return [*groupings, Grouping.by_period(date, dates, period, day_first)] if date and dates else groupings


def values_of(cells: Sequence[Any]) -> list[str]:
    """Each cell without surrounding space, the ".0" of a whole number, or the time after a date.

    >>> values_of([" kettle ", 7.0, "2024/3/7 18:05", "gate 9:30"])
    ['kettle', '7', '2024/3/7', 'gate 9:30']
    """
    return _map_distinct(_value, column_text(cells))


def dates_of(cells: Sequence[Any]) -> list[str]:
    """Each cell's `date_part`."""
    return _map_distinct(date_part, column_text(cells))


def _value(cell: str) -> str:
    value = whole_number(cell.strip())
    return day if len(value) <= LONGEST_CELL and is_day(day := without_time(value)) else value


def _map_distinct(function: Callable[[str], Any], texts: list[str]) -> list[Any]:
    return list(map({text: function(text) for text in set(texts)}.__getitem__, texts))


def _count_values(
    columns: list[str], date: str | None, batches: Iterable[Batch]
) -> tuple[dict[str, Counter[str]], Counter[str]]:
    values, dates = {column: Counter[str]() for column in columns}, Counter[str]()
    for batch in batches:
        has_text = batch.has_text.tolist()
        for column in columns:
            _add_values(column, values[column], compress(values_of(batch.cells[column]), has_text))
        if date:
            dates.update(compress(dates_of(batch.cells[date]), has_text))
    return values, dates


def _add_values(column: str, total: Counter[str], values: Iterable[str]) -> None:
    total.update(values)
    if len(total) > MAX_VALUES:
        raise TermsiftError(
            f"{column!r} has over {MAX_VALUES:,} different values. Split by one such as month or product."
        )


def _named_days(column: str, dates: list[str], day_first: bool | None) -> dict[str, str]:
    """The day or the month of each date. A few whose order is in doubt need no name, and stay as written."""
    try:
        days = read_dates(column, dates, day_first)
    except TermsiftError:
        if len(dates) > _LONGEST_MONTH:
            raise
        return {}
    if by_month := len(set(days.values())) > _LONGEST_MONTH:
        progress.note(f"The dates in {column!r} are grouped by month.")
    return {text: PERIODS["month" if by_month else "day"].name(day) for text, day in days.items()}


def _natural_order(name: str) -> tuple[bool, list[Any], str]:
    """A key that puts 2 before 10, and the empty name last."""
    parts = _DIGITS.split(name.casefold())
    return not name, [int(part) if at % 2 else part for at, part in enumerate(parts)], name


def _fitting_period(days: list[date], texts: list[int]) -> str:
    """The shortest of `PERIODS` that makes a readable number of groups, and is no finer than the dates."""
    first, last = np.quantile(
        [day.toordinal() for day in days], USUAL_DATE_QUANTILES, weights=texts, method="inverted_cdf"
    )
    names = list(PERIODS)
    by_span = next(at for at, name in enumerate(names) if last - first <= PERIODS[name].longest_span)
    by_precision = max(
        at for at, name in enumerate(names) if all(PERIODS[name].start(day) == day for day in days)
    )
    return names[max(by_span, by_precision)]
