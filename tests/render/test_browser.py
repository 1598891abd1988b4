"""The page as a reader uses it, in headless Chromium."""

import pytest

import termsift
from termsift.analysis.performance import Performance


@pytest.fixture
def page(visit, report_file):
    return visit(report_file)


@pytest.fixture
def model(report_file):
    return termsift.load(report_file.with_name("model.json"))


def column(page, table, number):
    return page.locator(f"{table} tbody tr > :nth-child({number})").all_text_contents()


def focused(page, attribute):
    return page.evaluate("name => document.activeElement.getAttribute(name)", attribute)


def test_the_summary_gives_the_held_out_score_and_the_weak_class(page, model):
    assert page.inner_text("#macro_f1") == f"{Performance.held_out(model).macro_f1:.1%}"
    assert "45.5%" in page.inner_text(".versus")
    assert page.locator("#weak li strong").all_inner_texts() == ["negative"]
    assert "Chosen: 200 terms" in page.text_content("#curve .caption")


def test_search_and_the_class_filter_cover_all_terms(page, model):
    page.fill("#term-search", " ＷＯＲＫ")
    expected = {term for term in model.terms_ if "work" in term}
    assert len(expected) > 1
    assert set(column(page, "#term-table", 2)) == expected

    page.select_option("#term-class", label="negative")
    negative = {entry.term for entry in model.terms_by_class()["negative"]}
    assert set(column(page, "#term-table", 2)) == expected & negative != expected

    page.fill("#term-search", "(.*")
    assert page.inner_text("#term-count") == "No term matches."


def test_every_term_can_be_reached(page, model):
    while page.is_visible("#more-terms"):
        page.click("#more-terms")
    assert sorted(column(page, "#term-table", 2)) == sorted(model.terms_)


def test_sorting_goes_by_value_and_reverses(page, model):
    counts = sorted(model.term_texts_.tolist())
    page.click("[data-field=texts] button")
    assert list(map(int, column(page, "#term-table", 5))) == counts[::-1][:15]
    page.click("[data-field=texts] button")
    assert list(map(int, column(page, "#term-table", 5))) == counts[:15]
    assert page.get_attribute("[data-field=texts]", "aria-sort") == "ascending"

    page.click("#class-scores button:text-is('Texts')")
    assert column(page, "#class-scores", 2) == ["300", "60"]


def test_a_term_opens_texts_that_hold_it(page, english):
    page.click("#classes [data-term]:text-is('refund')")
    n_holding = sum("refund" in text.lower().replace("refunded", "") for text in english[0])
    assert f"Texts in the file that hold it: {n_holding}." in page.inner_text("#detail-lead")
    assert {mark.lower() for mark in page.locator("#detail-quotes mark").all_inner_texts()} == {"refund"}
    for quote in page.locator("#detail blockquote").all_inner_texts():
        assert any(quote.strip("…") in text for text in english[0])


def test_a_subject_opens_its_clauses(page):
    page.locator("[data-subject]:text-is('motor')").first.click()
    assert {mark.lower() for mark in page.locator("#detail-quotes mark").all_inner_texts()} == {"motor"}


def test_a_cell_opens_its_rows_with_marks_that_need_no_colour(page, english):
    page.click("[data-cell='0,1']")
    assert page.inner_text("#detail-title") == "Labelled “negative”, predicted “positive”"
    notes = page.locator("#detail-quotes .note").all_inner_texts()
    assert len(notes) > 5
    assert {english[1][int(note.split()[1]) - 2] for note in notes} == {"negative"}
    styles = "marks => marks.map(mark => getComputedStyle(mark).borderBottomStyle)"
    assert set(page.eval_on_selector_all("#detail-quotes mark", styles)) == {"solid", "dashed"}
    page.click("#close")
    assert page.is_hidden("#detail")


def test_the_keyboard_alone_reaches_and_opens_a_cell(page):
    page.focus("#more-terms")
    page.keyboard.press("Tab")
    page.keyboard.press("Tab")
    assert focused(page, "data-cell") == "0,0"
    for key, cell in (("ArrowDown", "1,0"), ("ArrowDown", "1,0"), ("ArrowRight", "1,1"), ("ArrowUp", "0,1")):
        page.keyboard.press(key)
        assert focused(page, "data-cell") == cell
    page.keyboard.press("Enter")
    assert page.is_visible("#detail")
    page.keyboard.press("Escape")
    assert page.is_hidden("#detail")
    assert focused(page, "data-cell") == "0,1"
    page.keyboard.press("Tab")
    assert focused(page, "data-cell") is None


def test_ticked_terms_are_copied_and_saved_as_a_list_that_bans_them(page, cli, examples, tmp_path):
    page.fill("#term-search", "refund")
    page.locator("#term-table").get_by_label("Tick refund", exact=True).press("Space")
    assert page.locator("#classes").get_by_label("Tick refund", exact=True).is_checked()
    page.click("#classes [data-term]:text-is('great')")
    page.check("#detail-tick input")
    page.keyboard.press("Escape")

    page.click("#copy")
    page.wait_for_selector("#tray-status:text('Copied')")
    assert page.evaluate("navigator.clipboard.readText()") == "refund\ngreat\n"
    with page.expect_download() as download:
        page.click("#save")
    download.value.save_as(tmp_path / "ban.txt")
    page.click("#clear")
    assert page.is_hidden("#tray")
    assert page.locator("[data-tick]:checked").count() == 0

    cli("train", examples / "reviews_en.csv", "-o", "new.json", "--terms", 50, "--ban", "ban.txt")
    assert termsift.load(tmp_path / "new.json").training.settings["ban"] == ["great", "refund"]


def test_markup_in_texts_labels_and_file_names_stays_text(visit, cli, write_csv, tmp_path):
    markup = "</script><!--<script>alert(1)</script><img src=x onerror=alert(2)>{{7*7}}{label}$&"
    labels = ['"><img src=x onerror=alert(3)>', "__proto__"]
    rows = [
        (f"{markup} the {word} is {n}", labels[k]) for n in range(20) for k, word in enumerate(["cat", "dog"])
    ]
    table = write_csv("<img src=x>.csv", [*rows, (f"{markup} the cat is odd", labels[1])])
    assert cli("train", table, "-o", "<b>.json", "--report", "page.html").status == 0

    page = visit(tmp_path / "page.html")
    assert page.inner_text("h1") == "<b>.json"
    assert "<img src=x>.csv" in page.inner_text("#privacy")
    assert page.locator(".class summary strong").all_inner_texts() == labels
    assert markup in page.inner_text("#suspects blockquote")
    for opener in ("[data-term]:text-is('cat')", "[data-cell='0,0']"):
        page.locator(opener).first.click()
        assert markup in page.inner_text("#detail blockquote")
        assert labels[0] in page.inner_text("#detail")
        assert page.locator("img, b").count() == 0
        page.keyboard.press("Escape")


def test_the_policy_stops_any_other_script(page, visit):
    page.evaluate("document.body.append(Object.assign(document.createElement('script'), {text: 'ran = 1'}))")
    assert page.evaluate("typeof ran") == "undefined"
    assert "Content Security Policy" in visit.faults.pop()


@pytest.mark.parametrize("language", ["en", "zh"])
def test_many_classes_fit_a_phone_and_can_be_found(visit, cli, write_csv, tmp_path, language):
    def label(k):
        return f"a_long_name_with_no_spaces_for_class_{k}"

    rows = [(f"the topic{k} is number {n}", label(k)) for k in range(14) for n in range(6)]
    table = write_csv("many.csv", [*rows, ("the topic1 is astray", label(2))])
    cli("train", table, "-o", "m.json", "--terms", 25, "--report", "page.html", "--language", language)

    page = visit(tmp_path / "page.html", width=360)
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert page.locator(".class:visible").count() == 12
    page.fill("#class-search", "CLASS_9")
    assert page.locator(".class:visible summary strong").all_inner_texts() == [label(9)]
    page.fill("#class-search", "")
    page.click("#all-classes")
    assert page.locator(".class:visible").count() == 14
    page.locator("#mistakes [data-cell]").first.click()
    assert "astray" in page.inner_text("#detail-quotes")


def test_a_page_without_a_file_still_works(visit, cli, model_file, tmp_path):
    cli("report", model_file, "-o", "page.html")
    page = visit(tmp_path / "page.html")
    page.locator("#term-table [data-term]").first.click()
    assert "Speaks for" in page.inner_text("#detail-lead")
    assert page.locator("blockquote, [data-cell]").count() == 0
