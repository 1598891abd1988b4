"""The box for trying a model, and an exported module, in Chromium."""

import json
import random
from pathlib import Path

import numpy as np
import pytest

import termsift
from termsift import Model, load
from termsift.model.out_of_scope import OutOfScope
from termsift.model.overrides import Override
from termsift.render.html import rendering
from termsift.render.html.try_box import TryBox
from termsift.render.wording import Wording
from termsift.text.rules import TextRules

MARKUP = "</script><img src=x>"
MODEL = Model(["bad", MARKUP], ["差", "好", "refun*"], [[9, 0], [0, 6], [9, 0]], [0, 0], [0.3, 0.7])
PAGE = """<!DOCTYPE html><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy"
  content="default-src 'none'; script-src {{ try_box.script|digest }}">
{% include "sections/try.html" %}"""


@pytest.fixture
def box(visit, tmp_path):
    def open_box(model, language="en"):
        template = rendering._environment(Wording(language)).from_string(PAGE)
        path = tmp_path / "box.html"
        path.write_text(template.render(try_box=TryBox.of(model)), "utf-8")
        return visit(path)

    return open_box


def test_it_shows_the_answer_and_its_reasons_as_text(box):
    page = box(MODEL)
    assert page.is_hidden("#try-result")
    page.fill("#try-text", text := f"👍🏽 Ｒefunds {MARKUP} 差 好")
    assert page.inner_text("#try-answer") == "bad"
    assert page.inner_text("#try-marked") == text
    assert page.locator("#try-marked mark:not(.against)").all_inner_texts() == ["Ｒefunds", "差"]
    assert page.locator("#try-marked mark.against").all_inner_texts() == ["好"]
    assert page.locator("#try-sums bdi").all_inner_texts() == ["Ｒefunds", "差", "好", "(starting point)"]
    assert page.locator("#try-classes span").first.inner_text() == f"{MODEL.predict_proba([text]).max():.1%}"
    page.fill("#try-text", "nothing known")
    assert (page.inner_text("#try-answer"), page.locator("img").count()) == (MARKUP, 0)
    assert "No term matched" in page.inner_text("#try-reason")
    page.fill("#try-text", "")
    assert page.is_hidden("#try-result")


def test_it_says_what_had_the_last_word(box):
    other = OutOfScope("other", 0.3, 1.0, 0.5, 5.0, {"好": 2.0})
    page = box(MODEL.replace(other=other, overrides=[Override("过敏", "legal")]), "zh")
    for text, answer, reason in [("好，過敏", "legal", "“过敏”决定"), ("asdf", "other", "没有命中任何词")]:
        page.fill("#try-text", text)
        assert (page.inner_text("#try-answer"), reason in page.inner_text("#try-reason")) == (answer, True)
    page = box(MODEL.replace(thresholds=[0.8, 0.8]))
    for text, answer in [("差好", f"bad, {MARKUP}"), ("asdf", "No tag")]:
        page.fill("#try-text", text)
        assert page.inner_text("#try-answer") == answer


@pytest.mark.parametrize("language", ["en", "zh"])
@pytest.mark.parametrize("name", ["reviews", "numbered", "tags"])
def test_it_says_what_explain_prints(box, name, language):
    folder = Path(__file__).parents[1] / "model/version_2"
    model = load(folder / f"{name}.json")
    page = box(model, language)
    for line in (folder / f"{name}.answers.jsonl").read_text("utf-8").splitlines():
        if text := json.loads(line)["text"].strip():
            page.fill("#try-text", text)
            printed = "".join(repr(model.explain(text).in_language(language)).split())
            shown = page.locator("#try-reason p").all_inner_texts()
            assert shown
            assert [words for words in shown if "".join(words.split()) not in printed] == []


def test_a_model_that_needs_the_segmenter_has_no_box():
    assert TryBox.of(MODEL.replace(rules=TextRules("words"))) is None


def test_an_exported_module_gives_the_same_answers_in_a_browser(browser, chinese, english, tmp_path):
    choose = random.Random(0).choice
    pieces = [*"好差質 e\u0301\u0323İß…ﷺ👍🏽\u200d🇨🇳\u1112\u1161ｶﾞ'+", *map(chr, range(0, 0xD800, 41))]
    odd = ["".join(choose(pieces[: choose([24, None])]) for _ in range(12)) for _ in range(300)]
    texts = chinese[0] + english[0] + odd
    model = termsift.TermClassifier(1000).fit(texts, chinese[1] + english[1] + ["odd"] * 300).model_
    model.export(tmp_path / "model.js")
    page = browser.new_page()
    answers = page.evaluate(
        """async ([source, texts]) => {
          const model = await import(URL.createObjectURL(new Blob([source], { type: "text/javascript" })));
          return JSON.stringify(texts.map((text) => [model.predict(text), model.predictProba(text)]));
        }""",
        [(tmp_path / "model.js").read_text("utf-8"), texts],
    )
    page.close()
    labels, probabilities = zip(*json.loads(answers), strict=True)
    assert list(labels) == model.predict(texts).tolist()
    np.testing.assert_allclose(probabilities, model.predict_proba(texts), rtol=0, atol=1e-12)
