"""The page as a reader uses it, in headless Chromium."""

import re

import numpy as np
import pytest

import termsift
from termsift.evaluation.performance import Performance
from termsift.model.out_of_scope import OutOfScope
from termsift.model.overrides import Override

TERMS = ["refun*", "top up", "空调", "card arriv*", "班", "c++", "lovely", "great"]
HANDMADE = termsift.Model(
    ["bad", "good"],
    TERMS,
    [[9, 0]] * 6 + [[0, 9]] * 2,
    [0, 0],
    [0.4, 0.6],
    term_texts=[9, 8, 7, 6, 5, 4, 0, 3],
    forms={"refun*": {"refund": 9, "refunded": 2}, "班": {"值班经理": 5}},
)


@pytest.fixture
def page(visit, report_file):
    return visit(report_file)


@pytest.fixture
def model(report_file):
    return termsift.load(report_file.with_name("model.json"))


@pytest.fixture
def page_of(visit, tmp_path):
    def open_report(*arguments, width=1200):
        termsift.report(*arguments).save(tmp_path / "page.html")
        return visit(tmp_path / "page.html", width)

    return open_report


def listed_terms(page):
    return page.locator("#term-table [data-term]").all_text_contents()


def all_words(model):
    return [entry for words in model.words_by_class().values() for entry in words]


def words_broken(page, selector):
    """The runs of letters, in the elements that can be seen, that stand on more than one line."""
    script = """elements => elements.flatMap(element => {
      const walker = document.createTreeWalker(element, NodeFilter.SHOW_TEXT), broken = [];
      while (walker.nextNode()) for (const word of walker.currentNode.data.matchAll(/[a-z]+/gi)) {
        const range = new Range();
        range.setStart(walker.currentNode, word.index);
        range.setEnd(walker.currentNode, word.index + word[0].length);
        if (range.getClientRects().length > 1) broken.push(word[0]);
      }
      return broken;
    })"""
    return page.eval_on_selector_all(selector, script)


def column(page, table, number):
    return page.locator(f"{table} tbody tr > :nth-child({number})").all_text_contents()


def focused(page, attribute):
    return page.evaluate("name => document.activeElement.getAttribute(name)", attribute)


def test_the_summary_names_the_weak_class(page_of, model, english):
    texts, labels = english
    disputed = ["negative" if at % 3 == 0 else label for at, label in enumerate(labels)]
    assert page_of(model, texts, disputed).locator("#weak li strong").all_inner_texts() == ["negative"]


def test_the_summary_gives_the_held_out_score(page, model):
    assert page.inner_text("#macro_f1") == f"{Performance.held_out(model).macro_f1:.1%}"
    assert "83.3%" in page.inner_text(".versus >> nth=0")
    assert "45.5%" in page.inner_text(".versus >> nth=1")
    assert page.inner_text(".interval >> nth=0").startswith("95% interval: ")
    assert f"Chosen: {len(model.terms_):,} terms" in page.text_content("#curve .caption")


def test_search_and_the_class_filter_cover_all_terms(page, model):
    page.fill("#term-search", " ＷＯＲＫ")
    expected = set(listed_terms(page))
    assert expected >= {entry.word for entry in all_words(model) if "work" in entry.word}
    assert len(expected) > 1

    page.select_option("#term-class", label="negative")
    negative = {entry.word for entry in model.words_by_class()["negative"]}
    assert set(listed_terms(page)) == expected & negative != expected

    page.fill("#term-search", "(.*qq")
    assert page.inner_text("#term-count") == "No word matches."


def test_every_term_can_be_reached(page, model):
    while page.is_visible("#more-terms"):
        page.click("#more-terms")
    assert sorted(listed_terms(page)) == sorted(entry.word for entry in all_words(model))


def test_sorting_goes_by_value_and_reverses(page, model):
    counts = sorted(entry.texts for entry in all_words(model))
    page.click("[data-field=texts] button")
    assert list(map(int, column(page, "#term-table", 5))) == counts[::-1][:15]
    page.click("[data-field=texts] button")
    assert list(map(int, column(page, "#term-table", 5))) == counts[:15]
    assert page.get_attribute("[data-field=texts]", "aria-sort") == "ascending"

    page.click("#class-scores button:text-is('Distinct texts')")
    assert column(page, "#class-scores", 1)[0] == "positive"


def test_a_term_opens_texts_that_hold_it(page_of, english):
    page = page_of(HANDMADE.replace(terms=["refund", *HANDMADE.terms_[1:]]), english[0])
    page.click("#classes [data-term]:text-is('refund')")
    n_holding = sum("refund" in text.lower().replace("refunded", "") for text in english[0])
    assert f"Texts in the file that contain it: {n_holding}." in page.inner_text("#detail-lead")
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
    first, second = page.locator("#classes [data-term]").all_text_contents()[:2]
    page.fill("#term-search", first)
    page.locator("#term-table").get_by_label(f"Tick {first}", exact=True).press("Space")
    assert page.locator("#classes").get_by_label(f"Tick {first}", exact=True).is_checked()
    page.click("#classes [data-term] >> nth=1")
    page.check("#detail-tick input")
    page.keyboard.press("Escape")

    page.click("#copy")
    page.wait_for_selector("#tray-status:text('Copied')")
    assert page.evaluate("navigator.clipboard.readText()") == f"{first}\n{second}\n"
    with page.expect_download() as download:
        page.click("#save")
    download.value.save_as(tmp_path / "ban.txt")
    page.click("#clear")
    assert page.is_hidden("#tray")
    assert page.locator("[data-tick]:checked").count() == 0

    cli("train", examples / "reviews_en.csv", "-o", "new.json", "--terms", 50, "--ban", "ban.txt")
    assert termsift.load(tmp_path / "new.json").training.settings["ban"] == sorted([first, second])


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
    for opener in ("[data-term]:text-matches('^cat')", "[data-cell='0,0']"):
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
    assert re.findall(r"\d+", page.inner_text("#class-count")) == ["12", "14"]
    assert not words_broken(page, "table:not(#grid), summary strong, #weak strong")
    page.fill("#class-search", "CLASS 9")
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
    assert "Favours" in page.inner_text("#detail-lead")
    assert page.locator("blockquote:not(#try-marked), [data-cell]").count() == 0


@pytest.mark.parametrize(
    ("query", "found"),
    [
        ("top-up", ["top up"]),
        ("空調", ["空调"]),
        ("空 調太吵", ["空调"]),
        ("Card arrival", ["card arriv*"]),
        ("refunding", ["refund"]),
        ("refun*", ["refund"]),
        ("经理", ["值班经理"]),
        ("C++", ["c++"]),
        ("greater", []),
    ],
)
def test_search_follows_the_text_rules_and_finds_beginnings(page_of, query, found):
    page = page_of(HANDMADE)
    page.fill("#term-search", query)
    assert listed_terms(page) == found


def test_a_row_is_a_word_whose_parts_open_on_request(page_of):
    page = page_of(HANDMADE.replace(terms=["refun*", "ref*", *TERMS[2:]]))
    for place in ("#classes li", "#term-table tbody tr"):
        rows = [" ".join(row.split()) for row in page.locator(place).all_inner_texts()]
        assert [row for row in rows if "ref" in row and "18.0" in row and "*" not in row]
        assert [row.split()[0] for row in rows if "not seen in training" in row] == ["lovely"]
    page.click("#classes [data-term]:text-is('refund')")
    assert "ref*" not in page.inner_text("#detail")
    page.click("#detail-parts summary")
    assert "refun* +9.00 · ref* +9.00" in page.inner_text("#detail-parts")


def test_closing_a_panel_after_following_a_link_keeps_the_readers_place(page):
    page.click("nav a[href='#summary']")
    page.click("#term-table [data-term] >> nth=3")
    place = page.evaluate("scrollY")
    page.keyboard.press("Escape")
    page.wait_for_function("() => history.state === null")
    assert page.evaluate("scrollY") == place > 1000
    assert focused(page, "data-term") == page.get_attribute("#term-table [data-term] >> nth=3", "data-term")


def test_what_is_ticked_is_what_is_saved_and_it_survives(page_of):
    page = page_of(HANDMADE)
    page.check("#classes [data-tick='1']")
    page.check("#term-table [data-tick='2']")

    def leave_and_come_back():
        page.goto("about:blank")
        page.go_back()

    for interrupt in (leave_and_come_back, page.reload):
        interrupt()
        boxes = page.eval_on_selector_all("[data-tick]:checked", "all => all.map(box => box.dataset.tick)")
        assert sorted(boxes) == ["1", "1", "2", "2"]
        with page.expect_download() as download:
            page.keyboard.press("Control+s")
        assert download.value.path().read_text("utf-8") == "top up\n空调\n"

    reweighted = page_of(HANDMADE.replace(weights=HANDMADE.weights_[::-1, ::-1]))
    assert reweighted.input_value("#tray-list") == "top up\n空调\n"
    assert reweighted.locator("#term-table").get_by_label("Tick 空调", exact=True).is_checked()


def test_save_is_a_few_keys_from_the_top(page):
    page.check("[data-tick] >> nth=0")
    page.focus("nav a >> nth=-1")
    for _ in range(3):
        page.keyboard.press("Tab")
    assert focused(page, "id") == "save"


def test_a_panel_stays_open_through_a_double_click_and_a_drag(page):
    page.dblclick("#classes [data-term] >> nth=0")
    assert page.is_visible("#detail")
    page.hover("#detail-lead")
    page.mouse.down()
    page.mouse.move(20, 300)
    page.mouse.up()
    assert page.is_visible("#detail")
    page.mouse.click(20, 300)
    assert page.is_hidden("#detail")


def test_back_closes_a_panel_and_a_closed_panel_leaves_no_step_behind(page, report_file):
    page.click("#classes [data-term] >> nth=0")
    page.go_back()
    page.wait_for_selector("#detail", state="hidden")
    assert page.url == report_file.as_uri()
    page.click("#classes [data-term] >> nth=0")
    page.keyboard.press("Escape")
    page.wait_for_function("() => history.state === null")
    page.go_back()
    assert page.url == "about:blank"


@pytest.mark.parametrize("n_classes", [20, 21])
def test_paper_gets_the_whole_matrix_or_none_and_says_what_is_left_out(page_of, n_classes):
    labels, names = (
        [f"a_long_name_for_class_{k}" for k in range(n_classes)],
        [f"t{k}" for k in range(n_classes)],
    )
    model = termsift.Model(labels, names, np.eye(n_classes), [0] * n_classes, [1 / n_classes] * n_classes)
    confusion = [
        (true, guess, 1200 if true == guess else 34) for true, guess in np.ndindex(n_classes, n_classes)
    ]
    page = page_of(model.recording(confusion=confusion), width=700)
    page.emulate_media(media="print")
    assert page.is_visible("#grid") == (n_classes == 20) != page.is_visible("text=too large to show")
    assert page.evaluate("document.documentElement.scrollWidth") == 700
    for note in (f"Showing 15 of {n_classes}", f"Showing 12 of {n_classes}", "The 12 commonest of"):
        assert page.is_visible(f"text={note}")


def test_a_phone_keeps_the_names_of_methods_in_sight(page_of, english):
    comparison = termsift.compare(
        *english, methods=["information_gain", "chi2"], n_terms=[10, 20, 40, 80, 160]
    )
    page = page_of(comparison, width=360)
    page.eval_on_selector(".scroll", "table => table.scrollLeft = 1000")
    assert page.eval_on_selector(".scroll", "table => table.scrollLeft") > 50
    assert page.locator("#methods tbody th").first.bounding_box()["x"] > 0
    assert not words_broken(page, "#methods")


def test_no_quote_is_cut_before_its_subject(page):
    assert page.locator(".subjects q").count() == page.locator(".subjects q:has(mark)").count() > 0
    assert page.eval_on_selector_all(".subjects q", "all => all.every(q => q.scrollWidth <= q.clientWidth)")


def test_the_page_lists_overrides_and_says_when_one_decided(page_of):
    model = HANDMADE.replace(
        other=OutOfScope("oos", 0.3, 1.0, 0.5, 5.0, {"great": 9.0, "refund": 9.0}),
        overrides=[Override("lawyer*", "legal", ("joking",))],
    )
    page = page_of(model, ["great Lawyers", "great", "refund", "qwerty"], ["good", "good", "oos", "oos"])
    assert page.inner_text("#overrides tbody tr").split() == ["lawyer*", "unless", "joking", "legal", "1"]
    assert "50.0%" in page.inner_text("#scope p:has-text('let through')")
    page.click("[data-cell='1,3']")
    assert "decided by the override “lawyer*”" in page.inner_text("#detail-quotes")
    assert page.inner_text("#detail-quotes mark") == "Lawyers"


def test_a_page_of_tags_opens_the_texts_where_each_is_missed_or_wrong(page_of):
    model = HANDMADE.replace(bias=[-2, -2], priors=[0.2, 0.2], thresholds=[0.5, 0.5])
    rows = [("refund great", ["bad", "good"]), ("hm", ["good"]), ("top up", []), ("hello", [])]
    page = page_of(model, *zip(*rows, strict=True), width=360)
    assert page.inner_text("#micro_f1") == "66.7%"
    for cell, title, text in (
        ("1,-1", "Labelled “good”, but not given it", "hm"),
        ("-1,0", "Given “bad”", "top up"),
    ):
        page.click(f"[data-cell='{cell}']")
        assert page.inner_text("#detail-title").startswith(title)
        assert page.inner_text("#detail blockquote") == text
        page.click("#close")
    assert page.locator("#suspects blockquote").count() == 2
