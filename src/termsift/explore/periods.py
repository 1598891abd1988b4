"""Read dates as people write them, and sort them into days, weeks, months, quarters or years."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from termsift.core import progress
from termsift.core.errors import TermsiftError
from termsift.core.wording import counted
from termsift.data.cells import column_text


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
_USUAL_DATES = 0.02, 0.98
_YEARS = range(1900, 2200)
_SPREADSHEET_EPOCH, _UNIX_EPOCH = date(1899, 12, 30), date(1970, 1, 1)

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_TIME = re.compile(r"(?:(?<=\d)T|(?<!\d))\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[+-]\d\d(?::?\d\d)?(?!\d))?")
_NAME = rf"(?<![a-z])(?P<name>{'|'.join(_MONTHS)})[a-z]*"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
# The first that is found decides. A form with `first` and `second` does not say which of them is the day.
_FORMS = [
    re.compile(rf"(?<!\d){form}(?!\d)")
    for form in (
        r"(?P<year>\d{4}) ?[-/.年년_] ?(?P<month>\d\d?) ?[-/.月월_] ?(?P<day>\d\d?)",
        r"(?P<year>\d\d)年(?P<month>\d\d?)月(?:(?P<day>\d\d?))?",
        r"(?P<first>\d\d?)(?P<mark>[-/.]) ?(?P<second>\d\d?)(?P=mark) ?(?P<year>\d{4}|\d\d)",
        rf"(?P<year>\d{{4}})\W*{_NAME}(?:\W*{_DAY})?",
        rf"{_DAY}(?: of)?\W*{_NAME}\W*(?P<year>\d{{4}}|\d\d)",
        rf"{_NAME}\W*{_DAY}\W\D*(?P<year>\d{{4}}|\d\d)",
        rf"{_NAME}\W*(?P<year>\d{{4}}|\d\d)",
        r"(?P<year>\d{4})\W?(?:年?q|年第?)(?P<quarter>[1-4])(?!月| 月)",
        r"q(?P<quarter>[1-4])\W*(?P<year>\d{4})",
        r"(?P<year>\d{4})\W?w(?P<week>\d\d?)",
        r"^(?P<year>\d{4}) ?[-/.年] ?(?P<month>\d\d?) ?月?份?$",
        r"^(?P<month>\d\d?)[-/.](?P<year>\d{4})$",
        r"^(?P<year>(?:19|20)\d\d)(?:(?P<month>\d\d)(?:(?P<day>\d\d)(?:t?\d{6}z?)?)?)?(?:\.0+|年)?$",
    )
]
_NUMBER = re.compile(r"(\d{5}|\d{10}|\d{13}|\d{16}|\d{19})(?:\.\d+)?")


class Readings(NamedTuple):
    """What a cell means if days come before months, and if they come after. None is no date."""

    day_first: date | None
    month_first: date | None


_NO_DATE = Readings(None, None)


def read_dates(cells: Sequence[Any]) -> list[Readings]:
    """The time of day and its zone play no part: a text belongs to the day that is written.

    >>> [str(day) for day, _ in read_dates(["2024年3月7日 9:30", "Mar 7th, 2024", "7/3/24", 45358, "soon"])]
    ['2024-03-07', '2024-03-07', '2024-03-07', '2024-03-07', 'None']
    """
    texts = column_text(cells)
    return list(map({text: _read(_TIME.sub(" ", text[:100])) for text in set(texts)}.__getitem__, texts))


@lru_cache(maxsize=1 << 14)
def _read(text: str) -> Readings:
    text = unicodedata.normalize("NFKC", text).casefold().strip()
    if match := next(filter(None, (form.search(text) for form in _FORMS)), None):
        parts = {name: value for name, value in match.groupdict().items() if value}
        if "first" not in parts:
            return Readings(*[_day(parts)] * 2)
        day_first = _day(parts | {"day": parts["first"], "month": parts["second"]})
        month_first = _day(parts | {"month": parts["first"], "day": parts["second"]})
        # Those who write 7.3.2024 put the day first.
        return Readings(day_first, day_first or month_first if parts["mark"] == "." else month_first)
    if not (match := _NUMBER.fullmatch(text)):
        return _NO_DATE
    # A spreadsheet counts days. Unix time is seconds in ten digits, and any more are fractions of them.
    digits = match[1]
    is_serial = len(digits) == 5
    day = (
        _SPREADSHEET_EPOCH + timedelta(int(digits))
        if is_serial
        else _UNIX_EPOCH + timedelta(0, int(digits[:10]))
    )
    return Readings(day, day) if day.year in _YEARS else _NO_DATE


def _day(parts: dict[str, str]) -> date | None:
    year = int(parts["year"])
    if len(parts["year"]) == 2:
        year += 2000 if year < 69 else 1900
    month = _MONTHS.index(parts["name"]) + 1 if "name" in parts else int(parts.get("month", 1))
    try:
        if "week" in parts:
            day = date.fromisocalendar(year, int(parts["week"]), 1)
        else:
            day = date(year, month + 3 * (int(parts.get("quarter", 1)) - 1), int(parts.get("day", 1)))
    except ValueError:
        return None
    return day if year in _YEARS else None


@dataclass(frozen=True)
class Calendar:
    """The periods that a column's dates fall in, in order. Those with no text are left out."""

    period: str
    names: list[str]
    positions: dict[Readings, int]

    @staticmethod
    def of(column: str, dates: Counter[Readings], period: str | None, day_first: bool | None) -> "Calendar":
        """`dates` has the number of texts with each date. `period` and `day_first` are found if None."""
        if day_first is None:
            day_first = _is_day_first(column, dates)
        days = {readings: day for readings in dates if (day := readings[0 if day_first else 1])}
        if not days:
            raise TermsiftError(
                f"Found no dates in {column!r}. Name another column with `date=`, or write them with "
                "their year, as in 2024-03-07."
            )
        if n_undated := dates.total() - sum(dates[readings] for readings in days):
            progress.warn(
                f"Found no date in {column!r} for {counted(n_undated, 'text')}. "
                "They count in the totals, but in no period."
            )
        period = period or _fitting_period(list(days.values()), [dates[readings] for readings in days])
        start, name, _ = PERIODS[period]
        place = {first: at for at, first in enumerate(sorted(set(map(start, days.values()))))}
        positions = {readings: place[start(day)] for readings, day in days.items()}
        return Calendar(period, list(map(name, place)), positions)

    def number(self, cells: Sequence[Any]) -> list[int]:
        """Each cell's position in `names`, or -1."""
        return [self.positions.get(readings, -1) for readings in read_dates(cells)]


def _is_day_first(column: str, dates: Counter[Readings]) -> bool:
    """One date such as 25/3/2024 settles the order for the whole column."""
    orders = {bool(one) for one, other in dates if bool(one) != bool(other)}
    if len(orders) > 1:
        raise TermsiftError(
            f"Some dates in {column!r} have the day first and some the month. Write them one way, or choose "
            "with `day_first=True` or `day_first=False`, which leaves the others without a date."
        )
    if not orders and (unclear := sorted(readings for readings in dates if readings[0] != readings[1])):
        raise TermsiftError(
            f"A date in {column!r} could be {unclear[0].day_first} or {unclear[0].month_first}, and no other "
            "settles it. Choose with `day_first=True` or `day_first=False`."
        )
    return orders != {False}


def _fitting_period(days: list[date], texts: list[int]) -> str:
    """The shortest that makes a readable number of periods, and is no finer than the dates themselves."""
    first, last = np.quantile(
        [day.toordinal() for day in days], _USUAL_DATES, weights=texts, method="inverted_cdf"
    )
    names = list(PERIODS)
    by_span = next(at for at, name in enumerate(names) if last - first <= PERIODS[name].longest_span)
    by_precision = max(
        at for at, name in enumerate(names) if all(PERIODS[name].start(day) == day for day in days)
    )
    return names[max(by_span, by_precision)]
