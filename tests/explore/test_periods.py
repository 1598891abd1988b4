from collections import Counter
from datetime import date, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from termsift import TermsiftError, TermsiftWarning
from termsift.explore.periods import Calendar, read_dates


def calendar(cells, period=None, day_first=None):
    return Calendar.of("day", Counter(read_dates(cells)), period, day_first)


def periods(cells, *options):
    found = calendar(cells, *options)
    return [found.names[at] if at >= 0 else None for at in found.number(cells)]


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
        "Reviewed in Denmark on March 17, 2024",
    ],
)
def test_spellings_of_a_day(cell):
    assert periods([cell], "day") == ["2024-03-17"]


@pytest.mark.parametrize(
    "cell", ["2024-03", "2024年3月", "03/2024", "March 2024", "Mar-24", 202403, "2024.3"]
)
def test_spellings_of_a_month(cell):
    assert periods([cell]) == ["2024-03"]


def test_quarters_years_and_weeks():
    assert periods(["2024Q1", "Q2 2024", "2024年第3季度"]) == ["2024-Q1", "2024-Q2", "2024-Q3"]
    assert periods([2023, "2024年"]) == ["2023", "2024"]
    assert periods(["2024-W10", "2024-W11"]) == ["2024-03-04", "2024-03-11"]


@given(
    st.dates(date(1970, 1, 1), date(2068, 12, 31)),
    st.sampled_from(["%d/%m/%y", "%d %B %Y", "%b %d, %Y", "%Y%m%d"]),
)
def test_any_day_reads_back(day, form):
    assert read_dates([day.strftime(form)])[0].day_first == day


@given(st.text("0123456789-/.:年月 qwTmar", max_size=24))
def test_any_cell_is_a_date_or_none(cell):
    assert all(day is None or 1900 <= day.year < 2200 for day in read_dates([cell])[0])


def test_one_date_settles_the_order_for_its_column():
    assert periods(["3/7/2024", "25/7/2024"], "month") == ["2024-07", "2024-07"]
    assert periods(["3/7/2024", "7/25/2024"], "month") == ["2024-03", "2024-07"]
    assert periods(["3.7.2024"], "month") == ["2024-07"]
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
