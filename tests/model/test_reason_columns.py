"""The column of reasons, from the kernels, says what `explain` does."""

import pytest

from termsift import Model
from termsift.model.answers import leading_reasons
from termsift.model.explain.columns import in_brief
from termsift.text import chunks
from termsift.text.rules import TextRules


@pytest.fixture(autouse=True)
def kernels(monkeypatch):
    monkeypatch.setattr(chunks, "_PLAIN_BUDGET", 0)


def test_it_has_the_leading_reasons_of_each_explanation(arbitrary):
    model, texts = arbitrary
    n_checked = 0
    for text, cell in zip(texts, model.decide(texts, explain=True)["reasons"], strict=True):
        why = model.explain(text)
        if why.calls:
            parts = [(f"{call.tag}: ", call) for call in why.calls if call.given and not call.override]
        else:
            parts = [("", why)] if why.decided_by == "terms" else []
        for prefix, part in parts:
            n_checked += bool(part.reasons)
            assert prefix + in_brief(leading_reasons(part.reasons).items()) in cell
    assert n_checked or model.other


def test_segmented_words_are_found_where_they_were_typed():
    model = Model(
        ["bad", "good"], ["态度", "差"], [[4, 0], [2, 0]], [0, 0], [0.5, 0.5], rules=TextRules("words")
    )
    texts = ["……態度差", "", "好，差"]
    expected = [in_brief(leading_reasons(model.explain(text).reasons).items()) for text in texts]
    assert expected[0].startswith("態度 (")
    assert model.decide(texts, explain=True)["reasons"].tolist() == [
        cell or "(no term matched)" for cell in expected
    ]
