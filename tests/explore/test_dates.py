import random
from collections import Counter
from datetime import date, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from termsift import TermsiftError, TermsiftWarning
from termsift.explore.grouping import Grouping, dates_of, values_of


def calendar(cells, period=None, day_first=None):
    return Grouping.by_period("day", Counter(dates_of(cells)), period, day_first)


def periods(cells, *options):
    found = calendar(cells, *options)
    return [found.names[at] if at >= 0 else None for at in found.number(cells)]


def groups(cells, day_first=None):
    found = Grouping.by_value("day", Counter(values_of(cells)), day_first)
    return [found.names[at] for at in found.number(cells)]


@pytest.mark.parametrize(
    "cell",
    [
        *(date(2024, 3, 17), datetime(2024, 3, 17, 23, 59), 45368, 45368.75, 20240317, 20240317.0),
        *(1710676800, 1710676800000, 1710676800000000000, "20240317093000"),
        *("2024-03-17T23:30:00-05:00", "2024-03-17T23:30:00.123Z", "2024/3/17 下午3:05", " 2024.3.17"),
        *(
            "2024年3月17日 星期日",
            "２０２４年３月１７号",
            "24年3月17日",
            "2024年03月17日10:30",
            "2024. 3. 17.",
        ),
        *("17/03/2024", "3/17/24 9:30 PM", "17.3.2024", "17-Mar-24", "17th of March 2024", "2024-Mar-17"),
        *("March 17, 2024", "Sun, 17 Mar 2024 10:00:00 GMT", "Sun Mar 17 10:00:00 +0000 2024"),
        *(
            "2024-W11-7",
            "2024W117",
            "2024-077",
            "2024077T0930Z",
            "20240317T09",
            "2024 03 17",
            "+002024-03-17",
        ),
        *("2024-03-17/2024-03-20", "20240317/P3D", "2024-03-17T09:30,5+01", "17/Mar/2024:10:00:00 +0000"),
        *("令和6年3月17日", "R6.3.17", "民國113年3月17日", "17. März 2024", "17 de marzo de 2024"),
        *("17-MAR-24 09.11.12.000000 AM", "09.11.12 17/03/2024", "9:30 17.03.2024", "17MAR2024:09:11:12"),
        *("17Mar24:09:11:12", "17MAR24:09:11", "17/Mar/24:23:00:00 +0000", "17 Mar 24:09:11:12"),
        "Reviewed in Denmark on March 17, 2024",
    ],
)
def test_spellings_of_a_day(cell):
    assert periods([cell], "day") == ["2024-03-17"]


@pytest.mark.parametrize(
    "cell", ["2024-03", "2024年3月", "03/2024", "March 2024", "Mar '24", 202403, "2024.3"]
)
def test_spellings_of_a_month(cell):
    assert periods([cell]) == ["2024-03"]


def test_quarters_years_and_weeks():
    assert periods(["2024Q1", "Q2 2024", "2024年第3季度"]) == ["2024-Q1", "2024-Q2", "2024-Q3"]
    assert periods([2023, "2024年"]) == ["2023", "2024"]
    assert periods(["2024-W10", "2024-W11"]) == ["2024-03-04", "2024-03-11"]


DAYS = (
    *("%Y-%m-%d", "%Y%m%d", "%G-W%V-%u", "%Y-%j", "%Y年%m月%d日", "%d %B %Y", "%a, %b %d, %Y", "%d-%b-%y"),
    *("%y-%b-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%m.%d.%Y", "%d/%m/%y", "%m-%d-%y", "%y/%m/%d"),
    *("%d.%m.%y", "%y.%m.%d"),
)
TIMES = (
    "",
    " %H:%M",
    "T%H:%M:%S+08:00",
    " %I.%M.%S.%f %p",
    " %H.%M.%S",
    " %I:%M %p",
    " %H时%M分",
    " at %H:%M EST",
)


@pytest.mark.parametrize("form", DAYS)
def test_a_column_reads_back_for_every_command(form):
    draw = random.Random(form)
    for time in TIMES:
        start = datetime(draw.randrange(1995, 2040), draw.randint(1, 12), 1)
        moments = [start + timedelta(seconds=draw.randrange(120 * 86_400)) for _ in range(80)]
        cells = [moment.strftime(form + time) for moment in moments]
        assert periods(cells, "day") == [f"{moment:%Y-%m-%d}" for moment in moments]
        assert groups(cells) == [f"{moment:%Y-%m}" for moment in moments]


@pytest.mark.parametrize(
    "form", [*TIMES[1:], "%H%M", "%H%M%S", "%H-%M-%S", "%b %d", "%b-%d", "%d %b %H.%M.%S", "%m/%d"]
)
def test_a_time_or_a_day_with_no_year_is_no_date(form):
    draw = random.Random(form)
    moments = [datetime(2024, 1, 1) + timedelta(seconds=draw.randrange(10**7)) for _ in range(300)]
    with pytest.raises(TermsiftError, match="no dates"):
        calendar([moment.strftime(form) for moment in moments])


@given(st.text("0123456789-/.:年月 qwTmar", max_size=24))
def test_any_cell_is_a_date_or_an_error_of_ours(cell):
    try:
        assert 1900 <= int(periods([cell], "year")[0]) <= 2200
    except TermsiftError:
        assert len(groups([cell])) == 1


def test_months_as_spreadsheets_show_them():
    assert periods(["Nov-23", "Dec-23", "Jan-24"]) == ["2023-11", "2023-12", "2024-01"]


def test_a_year_of_two_digits_may_be_at_either_end():
    with pytest.raises(TermsiftError, match="could be 2007-03-26 or 2026-03-07"):
        calendar(["26/03/07", "26/03/08"])
    assert periods(["26/03/07"], "day", True) == ["2007-03-26"]
    assert periods(["26/03/07"], "day", False) == ["2026-03-07"]
    with pytest.warns(TermsiftWarning, match="for 1 text"):
        assert calendar([*(f"{day}/03/24" for day in range(10, 30)), "31/02/24"], "year").names == ["2024"]


@pytest.mark.parametrize(
    "cells",
    [["1.13.10", "1.14.11"], ["45358", "45359"], ["Mar 2024"], ["lid 2024-03-07"], ["3/7/2024", "4/7/2024"]],
)
def test_values_that_are_not_surely_days_stay_as_written(cells):
    assert groups(cells) == cells


def test_many_dates_to_group_by_need_their_order():
    cells = [f"{day}/{month}/2024" for day in range(1, 13) for month in (1, 2, 3)]
    with pytest.raises(TermsiftError, match="day_first"):
        groups(cells)
    assert set(groups([*cells, "unknown"], True)) == {"2024-01", "2024-02", "2024-03", "unknown"}


def test_one_date_settles_the_order_for_its_column():
    assert periods(["3/7/2024", "25/7/2024"], "month") == ["2024-07", "2024-07"]
    assert periods(["3/7/2024", "7/25/2024"], "month") == ["2024-03", "2024-07"]
    assert periods(["3.7.2024", "3.25.2024"], "month") == ["2024-03", "2024-03"]
    assert periods(["3/7/2024"], "month", False) == ["2024-03"]
    with pytest.raises(TermsiftError, match="could be 2024-07-03 or 2024-03-07"):
        calendar(["3/7/2024", "4/7/2024"])
    with pytest.raises(TermsiftError, match="day first and some the month"):
        calendar(["25/7/2024", "7/25/2024"])


@pytest.mark.parametrize(("span", "period"), [(14, "day"), (60, "week"), (90, "month"), (2000, "quarter")])
def test_the_period_suits_the_span_whatever_stray_dates_there_are(span, period):
    days = [date(2024, 1, 2) + timedelta(at % span) for at in range(4000)]
    assert calendar([*days, "1970-01-01"]).period == period


def test_cells_that_are_no_dates():
    with pytest.warns(TermsiftWarning, match="for 4 texts"):
        assert periods(["2024-03-17", "", None, "2024-02-30", "n/a"]) == ["2024-03-17", *[None] * 4]
    with pytest.raises(TermsiftError, match="no dates in 'day'"):
        calendar(["3月7日", "kettle", 5])
