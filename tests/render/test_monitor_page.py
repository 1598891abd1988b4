"""The page of `monitor`, in headless Chromium."""

from datetime import date, timedelta

import pytest

import termsift
from termsift import monitor

HOSTILE = "<img src=x onerror=alert(1)></style>{now}"


@pytest.fixture(scope="module")
def result():
    model = termsift.Model([HOSTILE, "good"], ["差", "好"], [[30, 0], [0, 30]], [0, 0], [0.2, 0.8])
    rows = [
        (f"{text}{HOSTILE} {month} {product[0]} {at}", product, f"2026-0{month}-15")
        for month in range(1, 7)
        for product in ("x" * 80, HOSTILE)
        for complaints in [40 if (month, product) == (6, HOSTILE) else 5]
        for at, text in enumerate(["早餐很好"] * 60 + ["前台差"] * 9 + ["隔音太差"] * complaints)
    ]
    texts, products, days = zip(*rows, strict=True)
    model = model.recording(confusion=[(0, 0, 900), (0, 1, 100), (1, 0, 50), (1, 1, 950)])
    return monitor(model, texts, {HOSTILE: products}, days)


@pytest.mark.parametrize(("language", "word"), [("en", "rose"), ("zh", "升至")])
def test_it_opens_with_what_changed_and_fits_a_phone(visit, result, tmp_path, language, word):
    result.save(tmp_path / "page.html", language)
    page = visit(tmp_path / "page.html", width=360)
    first = page.locator("main h3").first.inner_text()
    for part in (HOSTILE, "隔音", "2026-06", word):
        assert part in first
    assert page.locator(".course li").count() == 6
    assert page.locator(".course .inside").count() == 1
    assert page.locator(".ranking li").count() == 2
    assert page.locator("img, script").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_intervals_are_there_for_whoever_looks(visit, result, tmp_path):
    result.save(tmp_path / "page.html")
    page = visit(tmp_path / "page.html")
    assert not page.locator(".shaded .doubt").first.is_visible()
    page.locator("#intervals").press("Space")
    assert page.locator(".shaded .doubt").first.is_visible()


def test_half_a_year_of_weeks_prints_whole(visit, tmp_path):
    model = termsift.Model(["bad", "good"], ["差", "好"], [[30, 0], [0, 30]], [0, 0], [0.2, 0.8])
    days = [date(2026, 1, 1) + timedelta(at % 180) for at in range(900)]
    result = monitor(model, [f"早餐{'差好好'[at % 3]}{at}" for at in range(900)], date=days, period="week")
    result.save(tmp_path / "page.html")
    page = visit(tmp_path / "page.html", width=720)
    page.emulate_media(media="print")
    assert "2026-01-01 to 2026-06-29" in page.locator(".facts").inner_text()
    assert page.locator(".shaded thead th").all_inner_texts() == [mix.name for mix in result.periods]
    assert page.evaluate(
        "[...document.querySelectorAll('.scroll')].every(one => one.scrollWidth <= one.clientWidth)"
    )
    page.emulate_media(media="screen")
    page.set_viewport_size({"width": 360, "height": 800})
    assert page.evaluate(
        "[...document.querySelectorAll('.by-period')].every(one => one.scrollWidth <= one.clientWidth)"
    )
