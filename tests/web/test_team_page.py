"""Several people and tabs on one page, and slips of the hand, in Chromium."""

from urllib.parse import urlsplit

import httpx
import pytest

import termsift

pytestmark = pytest.mark.slow

expect = pytest.importorskip("playwright.sync_api").expect
expect.set_options(timeout=20_000)

TEXTS = [f"The lid of kettle {number} is loose" for number in range(40)]
CLASSES = ["good", "bad", "odd"]
IN_HAND = ".in-hand:not(.waiting) blockquote"
BLOCK_SITE_DATA = """
for (const name of ["localStorage", "sessionStorage"])
  Object.defineProperty(window, name, { get() { throw new DOMException("denied", "SecurityError"); } });
"""


def join(visit, url, name, **options):
    page = visit(url, person=name, **options)
    page.get_by_label("Your name").fill(name)
    page.keyboard.press("Enter")
    page.locator(IN_HAND).wait_for()
    return page


def press(page, *keys):
    text = page.locator(IN_HAND).text_content()
    for key in keys:
        page.keyboard.press(key)
    return text


def wait_for_count(page, labelled):
    expect(page.locator("header .facts")).to_contain_text(f"{labelled} of ")


def test_three_people_label_at_once_and_a_kill_loses_nothing(start, visit, tmp_path):
    labels = termsift.Labels(tmp_path / "texts.labels", CLASSES)
    labels.add([f"{text}, says buyer {buyer}" for text in TEXTS for buyer in "ab"])
    arguments = "label", labels.name, "--host", "127.0.0.1", "--no-browser", "--port"
    command = start(*arguments, 0)
    phone = {"width": 360, "has_touch": True, "is_mobile": True}
    pages = {"Ann": join(visit, command.url, "Ann"), "Bo": join(visit, command.url, "Bo")}
    pages["晨"] = join(visit, command.url, "晨", **phone)
    labelled = {name: [] for name in pages}

    def label_in_turns(n):
        for _ in range(n):
            for key, (name, page) in zip("123", pages.items(), strict=True):
                if "second opinion" in page.locator(".in-hand:not(.waiting)").text_content():
                    expect(page.locator(".desk .tag")).to_have_count(0)
                labelled[name].append(press(page, key))

    label_in_turns(8)
    command.process.kill()
    command.stop()
    for page in pages.values():
        expect(page.locator("#gone")).to_be_visible()
    url = start(*arguments, urlsplit(command.url).port).url
    for name, page in pages.items():
        page.close()
        pages[name] = visit(url, person=name)
        pages[name].locator(IN_HAND).wait_for()
    label_in_turns(10)
    for page in pages.values():
        page.get_by_role("link", name="Download").click()
        page.locator(".entries").wait_for()

    agreement = labels.agreement()
    assert agreement.labellers == {name: len(set(texts)) for name, texts in labelled.items()}
    assert 2 <= agreement.texts == len(labels.disagreements()) <= 8
    page = pages["晨"]
    page.get_by_role("link", name="Progress").tap()
    expect(page.locator(".team")).to_contain_text("Ann18")
    page.get_by_role("link", name="Disagreements").tap()
    page.locator(".vote").first.tap()
    expect(page.locator(".rows > li").first.locator(".vote")).to_have_count(0)
    assert len(labels.disagreements()) == agreement.texts - 1
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_a_teams_server_wants_its_token_and_a_name_and_writes_once(site_of):
    site = site_of(TEXTS, classes=CLASSES, host="team.example")  # It listens on loopback all the same.
    with httpx.Client(base_url=site.url, trust_env=False, headers={"Host": "team.example"}) as client:
        assert client.get(site.url.replace("token", "guess") + "state").status_code == 403
        assert client.get("state", headers={"Origin": "http://shop.example"}).status_code == 403
        assert client.post("skip", json={"id": 1}).json()["cause"] == "bad_name"
        request = {
            "params": {"labeller": "Ann"},
            "json": {"name": "odd"},
            "headers": {"Idempotency-Key": "1"},
        }
        first, second = (client.post("delete_class", **request) for _ in range(2))
        assert (second.status_code, second.json()) == (200, first.json())


def test_a_second_tab_is_told_in_its_own_language(site_of, visit):
    site = site_of(TEXTS, classes=CLASSES)
    page = visit(site.url + "#find?class=bad&query=loose", locale="zh-CN")
    text = page.locator(".tickable blockquote").first.text_content()
    site.labels.set(text, "good")
    page.keyboard.press("Control+Enter")
    expect(page.locator("#status")).to_contain_text("已在别处被修改")
    assert site.given() == {text: "good"}


def test_two_tabs_each_add_a_tag(site_of, visit):
    site = site_of(TEXTS[:1], [["good"]], classes=CLASSES, tags=True)
    tabs = [visit(site.url + "#review?class=good") for _ in range(2)]
    for page in tabs:
        page.get_by_label("Add a tag").wait_for()
    for page, tag in zip(tabs, ["bad", "odd"], strict=True):
        page.get_by_label("Add a tag").select_option(tag)
        page.get_by_role("button", name=f"{tag} ×").wait_for()
    assert site.given() == {TEXTS[0]: ["bad", "good", "odd"]}


def test_a_double_click_deletes_one_class_and_a_reload_keeps_undo(site_of, visit):
    site = site_of(TEXTS, classes=CLASSES)
    page = visit(site.url + "#classes")
    page.get_by_role("button", name="Delete").first.dblclick(delay=100)
    expect(page.locator("li.class-row")).to_have_count(2)
    page.reload()
    expect(page.locator("li.class-row")).to_have_count(2)
    page.dispatch_event("body", "keydown", {"key": "Z", "ctrlKey": True})  # with Caps Lock
    expect(page.locator("li.class-row")).to_have_count(3)


def test_a_second_accept_labels_nothing_unread_and_undo_brings_back_the_unticked(site_of, visit):
    site = site_of(TEXTS, classes={"bad": "A loose lid", "good": ""})
    page = visit(site.url + "#find?class=bad")
    expect(page.locator(".tickable")).to_have_count(10)
    texts = page.locator(".tickable blockquote").all_text_contents()
    page.get_by_role("checkbox").first.uncheck()
    # The second press comes as soon as the next list does.
    page.evaluate("""() => new Promise((resolve) => {
      const press = () => dispatchEvent(new KeyboardEvent("keydown", { key: "Enter", ctrlKey: true }));
      const first = document.querySelector(".tickable");
      const isOld = () => [first, null].includes(document.querySelector(".tickable"));
      const look = () => (isOld() ? setTimeout(look) : resolve(press()));
      press();
      look();
    })""")
    wait_for_count(page, 9)
    page.get_by_role("button", name="Undo").click()
    wait_for_count(page, 0)
    expect(page.locator(".tickable blockquote")).to_have_text(texts)


def test_arrow_keys_in_a_menu_and_digits_in_the_finder_wait_for_enter(site_of, visit):
    site = site_of(TEXTS, classes=CLASSES)
    page = visit(site.url)
    text = press(page, "/", "2", "4")
    expect(page.locator(".chooser input")).to_have_value("24")
    page.get_by_role("link", name="Classes").click()
    page.get_by_role("button", name="Merge").first.click()
    for key in ("ArrowDown", "ArrowDown"):
        page.keyboard.press(key)
    expect(page.locator("#status")).to_be_empty()
    page.keyboard.press("Enter")
    expect(page.locator("#status")).to_contain_text("Merged “good” into “odd”")
    assert text not in site.given()


def test_commas_part_new_classes_and_a_rename_in_other_case_says_merged(site_of, visit):
    site = site_of(TEXTS, classes=CLASSES)
    page = visit(site.url + "#classes")
    page.get_by_label("New class").fill("好评，差评")
    page.keyboard.press("Enter")
    expect(page.locator("li.class-row")).to_have_count(5)
    page.locator("li.class-row").get_by_label("Name").first.fill("BAD")
    page.keyboard.press("Tab")
    expect(page.locator("#status")).to_contain_text("Merged “good” into “bad”")


def test_undo_brings_back_the_ticks_and_site_data_may_be_blocked(site_of, visit):
    site = site_of(TEXTS, classes=CLASSES, tags=True, host="127.0.0.1")
    page = visit(site.url)
    page.add_init_script(BLOCK_SITE_DATA)
    page.reload()
    page.get_by_label("Your name").fill("Ann")
    page.keyboard.press("Enter")
    press(page, "1", "3", "Enter")
    wait_for_count(page, 1)
    assert site.labels.summary().labellers == {"Ann": 1}
    page.keyboard.press("ArrowLeft")
    expect(page.locator(".choice[aria-pressed=true] .name")).to_have_text(["good", "odd"])


def test_only_random_texts_are_asked_until_the_interval_is_narrow(site_of, visit):
    truth = {f"kettle {number} is {state}": state for number in range(150) for state in ("good", "bad")}
    site = site_of(list(truth), classes=["good", "bad"])
    page = visit(site.url + "#progress")
    page.get_by_role("button", name="Ask only random texts").click()
    page.locator(".offer.above").wait_for()
    while "margin" in page.url and len(site.given()) < 150:
        shown = page.locator(IN_HAND).all_text_contents()
        if shown:
            page.keyboard.press("1" if truth[shown[0]] == "good" else "2")
        page.wait_for_timeout(100)
    expect(page.locator(".big")).to_be_visible()
    low, high = site.session.progress().score.interval
    assert (high - low) / 2 <= 0.1
    assert site.labels.summary().random == site.labels.summary().labelled < 150


def test_a_double_tap_labels_one_text(site_of, visit):
    site = site_of(TEXTS, classes=CLASSES)
    page = visit(site.url, width=360, has_touch=True, is_mobile=True)
    text = page.locator(IN_HAND).text_content()
    box = page.locator(".choice").first.bounding_box()
    for _ in range(2):
        page.touchscreen.tap(box["x"] + 60, box["y"] + 10)
    page.get_by_role("link", name="Download").tap()
    page.locator(".entries").wait_for()
    assert site.given() == {text: "good"}
