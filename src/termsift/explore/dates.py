"""Read a column of dates as people and programs write them.

The date libraries judge each cell alone, fill in a missing year or day from today's, and lack ISO 8601's
weeks. Here a cell says only what it spells out, and the whole column settles the order of its parts.
"""

import re
from collections.abc import Collection, Mapping
from datetime import date, timedelta
from functools import lru_cache
from typing import NamedTuple

from termsift.core.errors import TermsiftError
from termsift.core.unicode import unicode_form

# Programs put a time that has no date on the first day of 1900, or just before it.
_YEARS = range(1901, 2200)
_SPREADSHEET_EPOCH, _UNIX_EPOCH = date(1899, 12, 30), date(1970, 1, 1)
LONGEST_CELL = 100
# An order that reads this share of what the best one does is still in question, since a typo may cost it.
_NEARLY_ALL = 0.9
# An order that makes this many more different years than another has taken the days for years.
_MORE_YEARS = 8

# In English, German, French, Spanish, Portuguese, Italian and Dutch.
_MONTH_NAMES = (
    "january januar janvier enero janeiro gennaio januari",
    "february februar février febrero fevereiro febbraio februari",
    "march märz mrz mars marzo março maart mrt",
    "april avril abril aprile",
    "may mai mayo maio maggio mei",
    "june juni juin junio junho giugno",
    "july juli juillet julio julho luglio",
    "august août agosto augustus",
    "september septembre septiembre setembro settembre",
    "october oktober octobre octubre outubro ottobre",
    "november novembre noviembre novembro",
    "december dezember décembre diciembre dezembro dicembre",
)
# A name may be cut to three letters or more, but "jui" is both June and July.
_MONTHS = {
    name[:length]: month
    for month, names in enumerate(_MONTH_NAMES, 1)
    for name in names.split()
    for length in range(3, len(name) + 1)
    if name[:length] != "jui"
}
# The year before the first of each era.
_ERAS = {"令和": 2018, "r": 2018, "平成": 1988, "h": 1988, "昭和": 1925, "民国": 1911, "民國": 1911}

_TIME = re.compile(
    r"""(?ix)
    (?=[\dt])
    (?: (?<=[\d日])t\d\d(?:[:.]?\d\d){0,2}                          # T09:30 and T0930
      | (?:(?<=\d{4}):|(?<!\d))\d\d?[:：]\d\d(?:[:：]\d\d)?         # 9:30, also after a log's "2024:"
      | (?<![\d./-])\d\d?(?:\.\d\d){0,2}(?=(?:\.\d+)?\ ?[ap]\.?m\b)  # 9.30 pm
      | (?<=[\d日]\ )\d\d?\.\d\d(?:\.\d\d)?(?![\d./-])              # 9.30 after a date
      | (?<!\d)\d\d?(?:[时時点](?:\d\d?分?(?:\d\d?秒)?)?|h\d\d)     # 9时30分 and 9h30
    )
    (?:[.,]\d+(?![\d./-]*[./]))? (?:\ ?[ap]\.?m\b\.?)?            # a fraction, and the half of the day
    (?:\ ?(?:z|utc|gmt|cet|[a-z]{1,2}[sd]t)\b)?                     # the zone, by name or by offset
    (?:\ ?[+-]\d\d(?::?\d\d)?(?![\d./-]))? (?:\[[\w/]+\])?
    """
)
# The colon between a short year and a time, as in 01Jan26:09:30. Left there, it makes the year an hour.
_COLON_AFTER_YEAR = re.compile(
    r"""(?ix)
    ^(\W*\d\d? (?: [-/.]?[a-z]{3,9}[-/.]? | [-/.]\d\d?[-/.] | \ [a-z]{3,9}\ (?=(?:\d\d:){3}) ) \d\d)
    :(?=(?:[01]?\d|2[0-3]):\d\d)
    """
)
_ISO_MOMENT = re.compile(r"(\d{4}-\d\d-\d\d)[T ]\d\d:[\d:.]+Z?")
# Weekdays, and words that lead to a time.
_ASIDE = re.compile(r"\b(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*|at)\b|(?:星期|周|週).|\(\D\)|[上下]午")
_NAME = rf"(?<![^\W\d])(?P<name>{'|'.join(_MONTHS)})(?![^\W\d])"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th|er)?"
_OF = r"(?: of| de)?\W*"
_MONTH_AND_DAY = r" ?[-/.年년_] ?(?P<month>\d\d?) ?[-/.月월_] ?(?P<day>\d\d?)(?: ?[日号號일])?"
_YEAR = r"(?P<year>(?:19|2[01])\d\d)"
# The first that is found decides. `first`, `second` and `last` are parts whose order the column must settle.
_FORMS = [
    re.compile(rf"(?<!\d){form}(?!\d)")
    for form in (
        rf"(?<![a-z])(?P<era>{'|'.join(_ERAS)}) ?(?P<year>\d{{1,3}}|元){_MONTH_AND_DAY}",
        rf"(?:\+0+)?{_YEAR}{_MONTH_AND_DAY}",
        rf"^{_YEAR} (?P<month>\d\d?) (?P<day>\d\d?)",
        r"^(?P<year>\d\d)[年년] ?(?P<month>\d\d?)[月월] ?(?:(?P<day>\d\d?)[日号號일]?)?",
        r"(?P<first>\d\d?)(?P<mark>[-/. ]) ?(?P<second>\d\d?)(?P=mark) ?(?P<last>\d{4})",
        rf"{_DAY}{_OF}{_NAME}{_OF}{_YEAR}",
        rf"{_NAME}\W*{_DAY}\W\D*{_YEAR}",
        rf"{_YEAR}\W*{_NAME}(?:\W*{_DAY})?",
        rf"(?P<first>\d\d?)(?:st|nd|rd|th)?{_OF}{_NAME}\W*(?P<last>\d\d)(?!\.\d)",
        rf"{_NAME}\W*{_DAY}\W+(?P<year>\d\d)(?!\.\d)",
        r"(?P<first>\d\d?)(?P<mark>[-/])(?P<second>\d\d?)(?P=mark)(?P<last>\d\d)",
        r"^\W*(?P<first>\d\d?)\. ?(?P<second>\d\d?)\. ?(?P<last>\d\d)(?!\.\d)",
        rf"{_NAME}{_OF}{_YEAR}",
        rf"{_NAME} ?['’](?P<year>\d\d)",
        rf"^{_NAME}-(?P<year_or_day>\d\d)$",
        rf"{_YEAR}\W?(?:年?q|年第?(?=[1-4]季))(?P<quarter>[1-4])",
        rf"q(?P<quarter>[1-4])\W*{_YEAR}",
        rf"{_YEAR}\W?w(?P<week>\d\d?)(?:-?(?P<weekday>\d))?",
        rf"^{_YEAR}-?(?P<ordinal>\d{{3}})(?=$|/)",
        rf"^{_YEAR} ?[-/.年] ?(?P<month>0?[1-9]|1[0-2]) ?月?份?(?=$|/\d{{4}})",
        rf"^(?P<month>\d\d?)[-/.]{_YEAR}$",
        rf"^{_YEAR}(?:(?P<month>\d\d)(?:(?P<day>\d\d)(?: ?\d{{6}}| ?\d{{4}})?)?)?(?:\.0+|年)?(?=$|/\w{{3}})",
    )
]
_SERIAL_NUMBER = re.compile(r"([2-5]\d{4})(?:\.\d+)?")
_UNIX_TIME = re.compile(r"(?!(?:19|20)\d\d[01]\d[0-3]\d[0-2]\d$)(\d{10})(?:\d{3}){0,3}(?:\.\d+)?")
# These could as well be times of day, amounts or versions.
_BARE_NUMBER = re.compile(r"\d{1,6}|\d\d?[-.]\d\d?[-.]\d\d?")
_VERSION = re.compile(r"\d\.\d\d?\.\d\d|\d\d\.\d\.\d\d")


class _Readings(NamedTuple):
    """What a date means under each order of its parts. None is no date."""

    day_first: date | None
    month_first: date | None
    year_first: date | None


def date_part(cell: str) -> str:
    """The cell without its time of day, or a count of days or seconds as its day.

    A column has few different ones, however many rows it has. The zone plays no part.

    >>> date_part("07-MAR-24 09.11.12.000000 AM"), date_part("45358.5"), date_part("1709800000")
    ('07-MAR-24', '2024-03-07', '2024-03-07')
    """
    text = cell.strip()[:LONGEST_CELL]
    if match := _SERIAL_NUMBER.fullmatch(text):
        return str(_SPREADSHEET_EPOCH + timedelta(int(match[1])))
    if match := _UNIX_TIME.fullmatch(text):
        return str(_UNIX_EPOCH + timedelta(seconds=int(match[1])))
    return _if_date_like(without_time(text))


def without_time(text: str) -> str:
    """The text less any time of day. The commonest spelling is tried first, since it is quick to find."""
    if match := _ISO_MOMENT.fullmatch(text):
        return match[1]
    return _TIME.sub(" ", _COLON_AFTER_YEAR.sub(r"\1 ", text)).strip()


@lru_cache(maxsize=1 << 14)
def is_day(text: str) -> bool:
    """Whether a text spells out one day and says nothing else.

    >>> is_day("Thu, 7 Mar 2024"), is_day("March 2024"), is_day("sale of 2024-03-07"), is_day("1.2.10")
    (True, False, False, False)
    """
    match = _match(text)
    names_day = {"day", "first", "weekday", "ordinal"} & _parts(match).keys()
    if not match or not names_day or _VERSION.fullmatch(text):
        return False
    rest = match.string[: match.start()] + match.string[match.end() :]
    return any(_readings(text)) and not any(map(str.isalnum, rest))


def read_dates(column: str, texts: Collection[str], day_first: bool | None = None) -> dict[str, date]:
    """The day of each text that has one, from all the different `date_part`s of a column.

    With `day_first` False the month comes before the day, and the year may be first or last. With None, the
    order is the one that fits the column, and it is an error if several do, or none.

    >>> [str(day) for day in read_dates("day", ["3/7/2024", "3/25/2024", "7 Mar 2024", "soon"]).values()]
    ['2024-03-07', '2024-03-25', '2024-03-07']
    """
    readings = {text: own for text in texts if any(own := _readings(text))}
    for text in _lookalikes(texts, readings):
        del readings[text]
    order = _order(column, {text: own for text, own in readings.items() if len(set(own)) > 1}, day_first)
    return {text: day for text, own in readings.items() if (day := getattr(own, order))}


def _lookalikes(texts: Collection[str], dates: Collection[str]) -> list[str]:
    """Those of the `dates` that the rest of the column shows to be something else."""
    # Among times such as 09.11.12 or 2015, a few would pass for dates.
    numbers = list(filter(_BARE_NUMBER.fullmatch, texts))
    passing = [text for text in numbers if text in dates]
    found = passing if 2 * len(passing) < len(numbers) else []
    # Mar-24 is a month where the names vary more than the numbers. Elsewhere it is a day with no year.
    short = {text: parts for text in dates if "year_or_day" in (parts := _parts(_match(text)))}
    names, years = ({parts[name] for parts in short.values()} for name in ("name", "year_or_day"))
    return found if len(names) > len(years) else [*found, *short]


def _order(column: str, unsettled: Mapping[str, _Readings], day_first: bool | None) -> str:
    """The field of `_Readings` that holds for the column, from the dates whose meaning depends on it."""
    days = {
        order: {text: day for text, own in unsettled.items() if (day := getattr(own, order))}
        for order in _Readings._fields
    }
    orders = [order for order in days if day_first in (None, order == "day_first")]
    most = max(len(days[order]) for order in orders)
    years = {
        order: len({day.year for day in days[order].values()})
        for order in orders
        if len(days[order]) >= _NEARLY_ALL * most
    }
    likely = [order for order in years if years[order] < min(years.values()) + _MORE_YEARS]
    best = max(likely, key=lambda order: len(days[order]))
    if day_first is not None:
        return best

    if best != "year_first" and (days["day_first"] | days["month_first"]).keys() - days[best].keys():
        raise TermsiftError(
            f"Some dates in {column!r} have the day first and some the month. Write them one way, or choose "
            "with `day_first=True` or `day_first=False`, which leaves the others without a date."
        )
    rivals = [order for order in likely if days[order].keys() >= days[best].keys()]
    for text in sorted(days[best]):
        meanings = list(dict.fromkeys(str(days[order][text]) for order in rivals))
        # With the name of its month, as in 07-Mar-24, a date has the day first unless the column denies it.
        if len(meanings) > 1 and "name" not in _parts(_match(text)):
            raise TermsiftError(
                f"The date {text!r} in {column!r} could be {' or '.join(meanings)}, and no other settles it. "
                "Choose with `day_first=True`, or with `day_first=False` if the month comes before the day."
            )
    return best


@lru_cache(maxsize=1 << 14)
def _if_date_like(text: str) -> str:
    """The text, or nothing if it can be no date, so that a wrong column takes no memory."""
    return text if _match(text) or _BARE_NUMBER.fullmatch(text) else ""


@lru_cache(maxsize=1 << 14)
def _match(text: str) -> re.Match[str] | None:
    folded = _ASIDE.sub(" ", unicode_form("NFKC", text).casefold()).strip()
    return next(filter(None, (form.search(folded) for form in _FORMS)), None)


def _parts(match: re.Match[str] | None) -> dict[str, str]:
    return {name: value for name, value in match.groupdict().items() if value} if match else {}


def _readings(text: str) -> _Readings:
    parts = _parts(_match(text))
    if "first" not in parts:
        return _Readings(*[_day(parts) if parts else None] * 3)
    first, second, last = parts["first"], parts.get("second", ""), parts["last"]
    day_first = _day(parts | {"day": first, "month": second, "year": last})
    month_first = _day(parts | {"month": first, "day": second, "year": last}) if second else day_first
    year_first = _day(parts | {"year": first, "month": second, "day": last}) if len(first) == 2 else None
    return _Readings(day_first, month_first, year_first)


def _day(parts: Mapping[str, str]) -> date | None:
    """The first day that the groups of one of `_FORMS` stand for, if there is such a day."""
    written = parts.get("year") or parts["year_or_day"]
    year = 1 if written == "元" else int(written)
    if "era" in parts:
        year += _ERAS[parts["era"]]
    elif len(written) == 2:
        year += 2000 if year < 69 else 1900
    month = _MONTHS[parts["name"]] if "name" in parts else int(parts.get("month", 1))
    if year not in _YEARS:
        return None
    if "ordinal" in parts:
        day = date(year, 1, 1) + timedelta(int(parts["ordinal"]) - 1)
        return day if day.year == year else None
    try:
        if "week" in parts:
            return date.fromisocalendar(year, int(parts["week"]), int(parts.get("weekday", 1)))
        return date(year, month + 3 * (int(parts.get("quarter", 1)) - 1), int(parts.get("day", 1)))
    except ValueError:
        return None
