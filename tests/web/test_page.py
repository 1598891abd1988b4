"""The labelling page in Chromium."""

import csv
import socket
import socketserver
import threading
from contextlib import suppress
from urllib.parse import urlsplit

import pytest

import termsift
from termsift.data.dataset import content_keys
from tests.cascade.traffic import TOPICS, Oracle, tickets

pytestmark = pytest.mark.slow

expect = pytest.importorskip("playwright.sync_api").expect
expect.set_options(timeout=20_000)

TEXTS = [
    f"The {thing} is {state}"
    for thing in ("lid", "spout", "handle", "cable")
    for state in ("loose", "fine", "hot")
]
CLASSES = ["good", "bad"]
IN_HAND = ".in-hand:not(.waiting) blockquote"


@pytest.fixture
def site(site_of):
    return site_of(TEXTS, classes=CLASSES)


def in_hand(page):
    return page.locator(IN_HAND).text_content()


def press(page, *keys):
    """Presses the keys on the text in hand, and returns that text."""
    text = in_hand(page)
    for key in keys:
        page.keyboard.press(key)
    return text


def wait_for_count(page, labelled):
    expect(page.locator("header .facts")).to_contain_text(f"{labelled} of ")


def test_one_key_labels_and_others_skip_and_undo(site, visit):
    page = visit(site.url)
    first, skipped, slip = press(page, "1"), press(page, "ArrowRight"), press(page, "1")
    page.keyboard.press("ArrowLeft")
    assert press(page, "2") == slip
    last = press(page, "2")
    wait_for_count(page, 3)
    assert site.given() == {first: "good", slip: "bad", last: "bad"}
    assert len({first, skipped, slip, last}) == 4


def test_progress_shows_what_a_cascade_has_sent_and_its_error(site_of, visit):
    site = site_of([], classes=TOPICS)
    cascade = termsift.Cascade(Oracle(), site.labels, random_state=0)
    for seed in range(3):
        cascade.predict(tickets(1000, seed))
    summary = cascade.summary()

    page = visit(site.url)
    page.get_by_role("link", name="Progress").click()
    section = page.locator("section.cascade")
    expect(section).to_contain_text(f"{summary.sent:,} of 3,000")
    expect(section).to_contain_text(f"{summary.error:.1%}")
    expect(section.locator("tbody tr")).to_have_count(len(summary.periods))


def test_every_text_comes_once_and_a_skipped_one_comes_last(site, visit):
    page = visit(site.url)
    skipped = press(page, "ArrowRight")
    seen = [press(page, "1") for _ in TEXTS[1:]]
    assert press(page, "ArrowRight") == press(page, "2") == skipped
    expect(page.get_by_text("Every text has a label.")).to_be_visible()
    wait_for_count(page, len(TEXTS))
    assert site.given() == dict.fromkeys(seen, "good") | {skipped: "bad"}


@pytest.mark.parametrize(
    "how", [{"isComposing": True}, {"keyCode": 229}, {"repeat": True}, {"ctrlKey": True}]
)
def test_a_key_does_not_fire_while_composing_or_held_down(site, visit, how):
    page = visit(site.url)
    text = in_hand(page)
    page.dispatch_event("body", "keydown", {"key": "1", **how})
    assert in_hand(page) == text
    page.dispatch_event("body", "keydown", {"key": "1"})
    assert in_hand(page) != text


def test_an_input_method_finds_a_class(site_of, visit):
    site = site_of(TEXTS, classes=["物流", "质量"])
    page = visit(site.url)
    text, devtools = press(page, "/"), page.context.new_cdp_session(page)
    devtools.send("Input.imeSetComposition", {"text": "zhi", "selectionStart": 3, "selectionEnd": 3})
    devtools.send("Input.dispatchKeyEvent", {"type": "rawKeyDown", "key": "Enter"})
    devtools.send("Input.insertText", {"text": "质"})
    page.keyboard.press("Enter")
    wait_for_count(page, 1)
    assert (site.given(), list(site.labels.classes)) == ({text: "质量"}, ["物流", "质量"])


def test_typing_finds_one_of_many_classes_or_adds_one(site_of, visit):
    site = site_of(TEXTS, classes=[f"card_{number}" for number in range(76)] + ["top_up_failed"])
    page = visit(site.url)
    found, numbered = press(page, *"up fa", "Enter"), press(page, *"card 12", "Enter")
    added = press(page, *"rust", "Enter")
    wait_for_count(page, 3)
    assert site.given() == {found: "top_up_failed", numbered: "card_12", added: "rust"}
    expect(page.locator(".offer")).to_contain_text("may belong to “rust”")


def test_a_class_that_is_a_digit_has_that_key(site_of, visit):
    site = site_of(TEXTS, classes=[0, 1])
    page = visit(site.url)
    text = press(page, "1")
    wait_for_count(page, 1)
    assert site.given() == {text: 1}


def test_keys_tick_tags_and_enter_saves_them(site_of, visit):
    site = site_of(TEXTS, classes=["heat", "parts", "price"], tags=True)
    page = visit(site.url)
    both, neither = press(page, "1", "2", "3", "2", "Enter"), press(page, "Enter")
    wait_for_count(page, 2)
    assert site.given() == {both: ["heat", "price"], neither: []}


def test_only_texts_that_are_not_random_have_a_suggestion(site_of, visit, english):
    texts, labels = english
    site = site_of(texts[:300], labels[:60] + [None] * 240)
    site.session.wait()
    page, seen = visit(site.url), set()
    for _ in range(20):
        in_hand(page)
        is_random = "at random" in page.locator(".in-hand").text_content()
        seen.add((is_random, page.locator(".choice .tag").count() > 0))
        press(page, "1")
    assert seen == {(True, False), (False, True)}


def test_many_are_searched_unticked_and_accepted_by_keyboard(site, visit):
    site.labels.set("The lid is loose", "good")
    page = visit(site.url + "#find?class=bad")
    page.get_by_role("searchbox").fill("LOOSE")
    page.keyboard.press("Enter")
    expect(page.locator(".tickable mark")).to_have_text(["loose"] * 4)
    texts = page.locator(".tickable blockquote").all_text_contents()
    for key in ("ArrowDown", "Space", "Control+Enter"):
        page.keyboard.press(key)
    wait_for_count(page, 3)
    assert site.given() == {"The lid is loose": "good", texts[1]: "bad", texts[2]: "bad"}
    page.get_by_role("button", name="Undo").click()
    wait_for_count(page, 1)


def test_review_corrects_a_label_and_removes_a_text(site, visit):
    for text in TEXTS[:2]:
        site.labels.set(text, "good")
    page = visit(site.url + "#review?class=good")
    page.locator("li", has_text=TEXTS[0]).get_by_role("combobox").select_option("bad")
    page.on("dialog", lambda dialog: dialog.accept())
    page.locator("li", has_text=TEXTS[1]).get_by_role("button", name="Remove").click()
    wait_for_count(page, 1)
    assert (site.given(), len(site.labels.to_polars())) == ({TEXTS[0]: "bad"}, len(TEXTS) - 1)


def test_a_new_tag_stays_unknown_until_it_is_judged(site_of, visit):
    site = site_of(TEXTS, [["parts"]] + [None] * (len(TEXTS) - 1), tags=True)
    site.labels.describe("heat")
    page = visit(site.url + "#review?class=parts")
    page.get_by_role("button", name="parts ×").click()
    expect(page.locator(".rows .tag")).to_have_count(0)
    expect(page.locator(".rows")).to_contain_text("Not yet judged: heat")
    page.get_by_label("Add a tag").select_option("heat")
    expect(page.locator(".rows")).not_to_contain_text("Not yet judged")
    assert site.given() == {TEXTS[0]: ["heat"]}


def test_classes_start_from_themes_or_nothing_and_every_edit_is_undone(site_of, visit, english):
    site = site_of(english[0][:200])
    page = visit(site.url)
    names = page.locator("li.class-row").get_by_label("Name")
    page.get_by_label("New class").wait_for()
    for key in (*"good", "Tab", *"Praise", "Enter", *"bad", "Enter"):
        page.keyboard.press(key)
    page.locator(".theme input").first.fill("theme")
    page.keyboard.press("Enter")
    expect(names).to_have_count(3)
    before = site.labels.classes
    assert (list(before), before["good"], bool(before["theme"])) == (["good", "bad", "theme"], "Praise", True)

    names.first.fill("fine")
    page.keyboard.press("Tab")
    page.keyboard.type("No complaint\n")
    page.get_by_role("button", name="Merge").last.click()
    page.get_by_label("Merge into").select_option("bad")
    expect(names).to_have_count(2)
    page.get_by_role("button", name="Delete").last.click()
    expect(names).to_have_count(1)
    assert site.labels.classes == {"fine": "No complaint"}
    for _ in range(4):
        page.get_by_role("button", name="Undo").click()
    expect(names.first).to_have_value("good")
    assert site.labels.classes == before


def test_progress_gives_a_language_models_own_score(site_of, visit, english):
    truth = dict(zip(*english, strict=True))
    site = site_of(english[0], classes=["positive", "negative"])
    for text in sorted(truth, key=lambda text: content_keys([text])[0])[:60]:
        site.labels.set(text, truth[text])
    site.labels.ask(lambda strings: list(map(truth.get, strings)), n=120)
    expect(visit(site.url + "#progress").locator(".figure .note", has_text="language model")).to_contain_text(
        "100%"
    )


def test_progress_and_downloads(site_of, visit, english, tmp_path):
    texts, labels = english
    site = site_of(texts[:200], labels[:200])
    page = visit(site.url + "#progress")
    expect(page.locator(".big")).to_have_text(f"{site.session.progress().score.value:.0%}")
    expect(page.locator(".terms .tag").first).to_be_visible()
    page.get_by_role("link", name="Download").click()
    saved = []
    for at in range(3):
        with page.expect_download(timeout=120_000) as download:
            page.locator(".entries button").nth(at).click()
        saved.append(tmp_path / download.value.suggested_filename)
        download.value.save_as(saved[-1])
    sheet, model, report = saved
    with sheet.open(encoding="utf-8-sig", newline="") as stream:
        assert [row["label"] for row in csv.DictReader(stream)] == labels[:200]
    assert set(termsift.load(model).classes_) == set(labels)
    assert report.read_text("utf-8").lstrip().startswith("<!DOCTYPE html>")


def test_a_language_models_labels_are_marked_asked_about_and_discarded(site_of, visit, english):
    texts, labels = english
    truth = dict(zip(texts, labels, strict=True))
    site = site_of(texts, classes={"positive": "Praise", "negative": "Complaint"})
    page = visit(site.url)
    expect(page.locator("li.class-row").get_by_label("What belongs").first).to_have_value("Praise")

    site.labels.ask(lambda asked: [truth.get(text) for text in asked], n=100)
    site.session.wait()
    page.get_by_role("link", name="Label", exact=True).click()
    expect(page.locator("header .tag")).to_have_text("100 model-labelled")
    while in_hand(page) and "at random" in page.locator(".in-hand").text_content():
        expect(page.locator(".choice .tag")).to_have_count(0)
        press(page, "1" if truth[in_hand(page)] == "positive" else "2")
    assert "disagree" in page.locator(".in-hand").text_content()
    expect(page.locator(".choice .tag.warning")).to_have_text("model-labelled")
    mine = press(page, "2")

    page.get_by_role("link", name="Progress").click()
    page.on("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Discard").click()
    expect(page.locator("header .tag")).to_have_count(0)
    assert (site.given()[mine], site.session.runs()) == ("negative", [])


def test_texts_and_names_stay_text(site_of, visit):
    markup = "<img src=x onerror=alert(1)> {n} $& (</blockquote>"
    site = site_of([markup], classes={markup: markup, "__proto__": ""})
    page = visit(site.url)
    assert press(page, "1") == markup
    expect(page.locator("#status")).to_contain_text(markup)
    page.get_by_role("link", name="Find").click()
    page.get_by_role("searchbox").fill("(</")
    page.keyboard.press("Enter")
    expect(page.locator(".tickable blockquote")).to_have_text(markup)
    assert (page.locator("img").count(), site.given()) == (0, {markup: markup})


def test_a_label_waits_while_the_server_is_away(site, visit):
    page = visit(site.url)
    text = lose_a_label(page, site.stop)
    site.start()
    wait_for_count(page, 1)
    expect(page.locator("#gone")).to_be_hidden()
    assert site.given() == {text: "bad"}


def test_the_next_run_saves_a_label_that_the_last_did_not_receive(site, visit):
    page = visit(site.url)
    text = lose_a_label(page, site.stop)
    site.start("another")
    expect(page.locator("#gone")).to_contain_text("started again")
    page.close()
    page = visit(site.url)
    wait_for_count(page, 1)
    assert (site.given(), page.evaluate("localStorage.length")) == ({text: "bad"}, 0)


def test_many_labels_outlive_a_kill_of_the_command(start, visit, tmp_path):
    labels = termsift.Labels(tmp_path / "texts.labels", CLASSES)
    labels.add(TEXTS)
    command = start("label", tmp_path / "texts.labels", "--port", 0, "--no-browser")
    page = visit(command.url + "#find?class=bad&query=loose")
    expect(page.locator(".tickable")).to_have_count(4)
    page.route("**/state?", lambda route: None)  # so that the page cannot learn of the kill before the key
    command.process.kill()
    command.stop()
    page.keyboard.press("Control+Enter")
    expect(page.locator("#gone")).to_be_visible()
    port = urlsplit(command.url).port
    page = visit(start("label", tmp_path / "texts.labels", "--port", port, "--no-browser").url)
    wait_for_count(page, 4)
    assert labels.to_polars()["label"].to_list() == ["bad", None, None] * 4


def lose_a_label(page, stop):
    """Gives a label that is still on its way when the server stops, and then presses a key in vain."""
    held = []
    page.route("**/label", lambda route: held.append(route), times=1)
    with page.expect_request("**/label"):
        text = press(page, "2")
    stop()
    expect(page.locator("#gone")).to_contain_text("No label is lost")
    held[0].abort()
    page.keyboard.press("1")
    return text


def test_a_label_that_is_refused_brings_its_text_back(site, visit):
    page = visit(site.url)
    page.route("**/label", lambda route: route.fulfill(status=400, json={"detail": "The disk is full."}))
    text = press(page, "1")
    expect(page.locator("#status")).to_have_text("Not saved. The disk is full.")
    expect(page.locator(IN_HAND)).to_have_text(text)


def test_two_tabs_lose_nothing_and_undo_only_their_own(site, visit):
    one, other = visit(site.url), visit(site.url)
    in_hand(other)
    first = press(one, "1")
    wait_for_count(one, 1)
    other.evaluate("dispatchEvent(new Event('focus'))")
    expect(other.locator(IN_HAND)).not_to_have_text(first)
    second = press(other, "2")
    wait_for_count(one, 2)
    one.keyboard.press("ArrowLeft")
    wait_for_count(other, 1)
    assert site.given() == {second: "bad"}


def test_it_works_through_a_forwarded_port(site, visit):
    def copy(source, target):
        with suppress(OSError):
            while data := source.recv(65536):
                target.sendall(data)
            target.shutdown(socket.SHUT_WR)

    def forward(near, *_):
        with socket.create_connection(("127.0.0.1", site.port)) as far:
            threading.Thread(target=copy, args=[near, far], daemon=True).start()
            copy(far, near)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), forward) as tunnel:
        tunnel.daemon_threads = True
        threading.Thread(target=tunnel.serve_forever, daemon=True).start()
        page = visit(f"http://localhost:{tunnel.server_address[1]}/token/")
        text = press(page, "1")
        wait_for_count(page, 1)
        tunnel.shutdown()
    assert site.given() == {text: "good"}


def test_a_phone_in_chinese_labels_by_touch_and_no_view_is_too_wide(site_of, visit, chinese):
    texts, labels = chinese
    site = site_of(texts[:100], labels[:40] + [None] * 60, classes=["a_very_long_name_" * 4])
    page = visit(site.url, width=360, locale="zh-CN", has_touch=True, is_mobile=True)
    page.locator(".choice").last.tap()
    expect(page.locator("header .facts")).to_contain_text("已标注 41")
    views = {
        "查找": "form",
        "复核": ".lead",
        "类别": ".class-row",
        "进展": ".terms .tag",
        "下载": ".entries",
        "标注": IN_HAND,
    }
    for name, part in views.items():
        page.locator("nav").get_by_text(name).tap()
        page.locator(part).first.wait_for(timeout=120_000)
        assert page.evaluate("document.documentElement.scrollWidth") == 360, name
    page.get_by_text("English").tap()
    wait_for_count(page, 41)
