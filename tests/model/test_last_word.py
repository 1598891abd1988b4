"""Tags, "none of these" and overrides, as `Model` decides them."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import termsift
from termsift import Model
from termsift.model.out_of_scope import OutOfScope, OutOfScopeClass
from termsift.model.overlap import overlap, sketch_of
from termsift.model.overrides import Override

PLAIN = Model(["bad", "good"], ["差", "好", "refun*"], [[9, 0], [0, 9], [9, 0]], [0, 0], [0.1, 0.9])
OVERRIDES = [
    Override("过敏", "bad", ("不过敏",)),
    Override("lawyer*", "legal", ("joking",)),
    Override("my lawyer", "good"),
]
OTHER = OutOfScope("other", 0.3, 1.0, 0.5, 5.0, {"差": 2.0, "好": 2.0, "很": 1.0})


@pytest.fixture(params=[0, 10**9], ids=["kernels", "plain"], autouse=True)
def either_path(request, monkeypatch):
    monkeypatch.setattr("termsift.text.chunks._PLAIN_BUDGET", request.param)
    monkeypatch.setattr("termsift.text.chunks._plain_work", 0)


def reloaded(model, tmp_path):
    model.save(tmp_path / "model.json")
    return termsift.load(tmp_path / "model.json")


@pytest.mark.parametrize(
    ("text", "label", "decided_by"),
    [
        ("好好好，就是过敏", "bad", "override"),
        ("好，不过敏", "good", "terms"),
        ("好，我不过敏，孩子過敏", "bad", "override"),
        ("好 Lawyers", "legal", "override"),
        ("好 lawyers, only joking", "good", "terms"),
        ("差 过敏 my lawyer", "bad", "override"),
        ("差 my lawyer", "good", "override"),
    ],
)
def test_an_override_wins_unless_it_is_excused(text, label, decided_by, tmp_path):
    model = reloaded(PLAIN.replace(overrides=OVERRIDES), tmp_path)
    decided, explanation = model.decide(["", text]), model.explain(text)
    assert (decided["prediction"][1], decided["decided_by"][1]) == (label, decided_by)
    assert (explanation.label, explanation.decided_by) == (label, decided_by)
    assert np.array_equal(model.predict_proba([text]), PLAIN.predict_proba([text]))


def test_unfamiliar_texts_are_turned_away_whatever_the_prior(tmp_path):
    model = reloaded(PLAIN.replace(other=OTHER, overrides=OVERRIDES), tmp_path)
    assert model.predict(["很好", "asdfgh", "", "lawyer"]).tolist() == ["good", "other", "other", "legal"]
    assert model.explain("asdfgh").decided_by == "none of these"


def test_the_fit_is_the_classes_against_their_mean_and_the_examples(tmp_path):
    other = replace(
        OTHER, threshold=0.5, slips=1, offset=1.0, learnt=OutOfScopeClass(-1.0, -2.0, {"refun*": 30.0})
    )
    model = reloaded(PLAIN.replace(other=other), tmp_path)
    assert model.other == other
    # Two terms among four units, of which two are unknown.
    scores = np.array([6, 0]) + np.log([0.1, 0.9]) / 3
    support, own = np.exp(scores).sum() * 3 / (3 + 5 + 0.5), 10 - 2 / 3 - 2 / 3
    fit = support / (support + np.exp(scores.mean() + 1) + np.exp(own))
    assert model.decide(["很差 refund please"])["confidence"][0] == round(1 - fit, 4)
    assert model.explain("很差 refund please").turned_away.cause == "like examples"


def test_a_doubt_between_two_classes_or_one_slip_keeps_a_text_in_scope():
    other = OutOfScope("other", 0.5, 3.0, 0.5, 9.0, {"card": 3.0, "lost": 3.0, "my": 1.0}, 1, 2.3)
    weights = [[12, 12, 0, 0], [15, 0, 0, 0], [1, 1, 1, 1]]
    model = Model(list("abcd"), ["card", "lost", "my"], weights, [0] * 4, [0.25] * 4, other=other)
    texts = ["my card", "lost my crad", "lost my way home", "my"]
    assert model.predict(texts).tolist() == ["a", "a", "other", "other"]


def test_each_tag_has_its_own_threshold(tmp_path):
    model = reloaded(PLAIN.replace(priors=[0.1, 0.1], thresholds=[0.5, 0.99], overrides=OVERRIDES), tmp_path)
    assert model.predict(["", "Refunded", "好", "差 好好好好好好好好好好 lawyers"]) == [
        [],
        ["bad"],
        [],
        ["bad", "good", "legal"],
    ]
    explanation = model.explain("差好", tag="good")
    assert explanation.score == pytest.approx(
        explanation.bias + sum(part.contribution for part in explanation.contributions)
    )


def test_a_star_in_a_version_1_term_is_just_a_star(tmp_path):
    content = (Path(__file__).with_name("version_1.json")).read_text("utf-8").replace('["good"', '["goo*"')
    (tmp_path / "old.json").write_text(content, "utf-8")
    for model in (old := termsift.load(tmp_path / "old.json"), reloaded(old, tmp_path)):
        assert [model.explain(text).matched for text in ("goods", "goo*")] == [False, True]


def test_an_edit_is_noticed(tmp_path):
    assert reloaded(PLAIN.canonical(), tmp_path).is_edited is False
    path = tmp_path / "model.json"
    path.write_text(path.read_text("utf-8").replace("9.0", "8.0", 1), "utf-8")
    assert termsift.load(path).is_edited is True
    assert PLAIN.is_edited is None


def test_the_sketch_estimates_an_overlap_but_confirms_no_single_text():
    keys = np.random.default_rng(0).integers(2**63, size=6000).astype(np.uint64)
    sketch = sketch_of(keys[:3000])
    for start, share in ((0, 1), (2000, 0.5), (3000, 0)):
        found = overlap(sketch, keys[start : start + 2000])
        assert abs(found.share - share) < 3 * found.error < 0.2
    singles = [overlap(sketch, keys[at : at + 1]) for at in range(300)]
    assert np.mean([one.share > 3 * one.error for one in singles]) < 0.02
