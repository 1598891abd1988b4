"""The page of `monitor`, in headless Chromium."""

import pytest

import termsift
from termsift import monitor

HOSTILE = "<img src=x onerror=alert(1)></style>{now}"


@pytest.fixture(scope="module")
def result():
    model = termsift.Model([HOSTILE, "good"], ["差", "好"], [[30, 0], [0, 30]], [0, 0], [0.2, 0.8])
    rows = [
        (f"{text}{HOSTILE} {month}", product, f"2026-0{month}-15")
        for month in range(1, 7)
        for product in ("x" * 80, HOSTILE)
        for text in ["早餐很好"] * 60
        + ["前台差"] * 9
        + ["隔音太差"] * (40 if (month, product) == (6, HOSTILE) else 5)
    ]
    texts, products, days = zip(*rows, strict=True)
    return monitor(model, texts, {HOSTILE: products}, days)


@pytest.mark.parametrize(("language", "word"), [("en", "rose"), ("zh", "升至")])
def test_it_opens_with_three_things_and_fits_a_phone(visit, result, tmp_path, language, word):
    result.save(tmp_path / "page.html", language)
    page = visit(tmp_path / "page.html", width=360)
    first, *others = page.locator(".things h3").all_inner_texts()
    assert len(others) == 2
    for part in (HOSTILE, "隔音", "2026-06", word):
        assert part in first
    assert page.locator(".things .column").count() == 6
    assert page.locator(".things .column.recent").count() == 1
    assert page.locator("img, script").count() == 0
    page.evaluate("document.querySelectorAll('details').forEach(one => one.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_a_subjects_quotes_open_by_keyboard(visit, result, tmp_path):
    result.save(tmp_path / "page.html")
    page = visit(tmp_path / "page.html")
    subject = page.locator("#subjects details", has_text="前台").first
    assert not subject.locator("mark").first.is_visible()
    subject.locator("summary").press("Enter")
    assert subject.locator("mark").first.is_visible()
