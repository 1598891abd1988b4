"""Reasons are pieces of the text. `test_paths` and `test_export` hold the kernels and exports to them."""

import ast
from collections import Counter
from itertools import pairwise

import numpy as np
import pytest

from termsift import Model
from termsift.model.out_of_scope import OutOfScope
from termsift.model.overrides import Override
from termsift.model.training_record import Training
from termsift.model.weighting import Weighting
from termsift.text.rules import TextRules

PLAIN = Weighting("count", None)


def pulling(weights, **options):
    """A model in which each term adds its number to the log-odds of "bad"."""
    rows = [[weight, 0] for weight in weights.values()]
    return Model(["bad", "good"], list(weights), rows, [9, 0], [0.9, 0.1], weighting=PLAIN, **options)


def tagger(**options):
    weights = np.diag([8.0, 6, 2.8, 1])
    terms, tags = ["charg*", "parcel", "login", "dent"], ["billing", "delivery", "account", "damage"]
    return Model(tags, terms, weights, [-3] * 4, [0.1] * 4, thresholds=[0.5] * 4, weighting=PLAIN, **options)


def test_pieces_are_slices_that_do_not_overlap_and_add_up(arbitrary):
    model, texts = arbitrary
    for text in texts:
        why = model.explain(text)
        for part in [why, *(call for call in why.calls or () if call.score is not None)]:
            amounts = [reason.contribution for reason in part.reasons]
            assert part.bias + sum(amounts) == pytest.approx(part.score, abs=1e-9)
            assert amounts == sorted(amounts, key=abs, reverse=True)
            assert all(one.text and one.text == text[slice(*one.span)] for one in part.reasons)
            spans = sorted(reason.span for reason in part.reasons)
            assert all(before[1] <= after[0] for before, after in pairwise(spans))


@pytest.mark.parametrize(
    ("weights", "text", "reasons"),
    [
        ({"sto*": 1, "worki*": 2, "stopped working": 3}, "It STOPPED  working", {"STOPPED  working": 6}),
        ({"good": -1, "not good": 3, "good ,": 1}, "Not good, sadly", {"Not good": 3}),
        ({"a b": 8, "c d": 6, "b c": 2}, "a b c d", {"a b": 9, "c d": 7}),
        ({"want a": 1, "a refund": 2}, "I want a refund", {"want a refund": 3}),
        ({"would not buy it again": 5, "buy": 1}, "would not buy it again", {"would not buy it again": 6}),
        ({".": 1, "top": 2, "!": 4}, "A top-up of 4.5!", {"!": 4, "top-up": 2, "4.5": 1}),
        ({"隔": 1, "不好": 3, "好": -1}, "位置行，隔音不好。", {"隔音不好": 3}),
        ({"态": 1, "很差": 3}, "我觉得这里的人态度很差", {"很差": 3, "人态度": 1}),
        ({"务": 1, "前台": 2, "让人失望": 3}, "前台服务让人失望", {"让人失望": 3, "前台": 2, "服务": 1}),
        ({"赶": 3, "很方便": -2}, "赶火车很方便", {"赶火车": 3, "很方便": -2}),
        ({"贵": 3, "好": -1}, "好贵", {"贵": 3, "好": -1}),
        ({"nice but": -6, "but broke": 4}, "nice but broke", {"nice but": -4, "broke": 2}),
        ({"质量": 2}, "質量", {"質量": 2}),
        ({"1": 1, "2": 2}, "½", {"½": 3}),
    ],
)
def test_the_pieces_of_a_text(weights, text, reasons):
    found = pulling(weights).explain(text).reasons
    assert [(one.text, pytest.approx(one.contribution)) for one in found] == list(reasons.items())


@pytest.mark.parametrize(
    ("banned", "text", "pieces"), [("火车", "赶火车很累", ["赶", "很累"]), ("acme", "see acme.com", ["com"])]
)
def test_no_piece_contains_a_banned_word_and_no_export_names_it(banned, text, pieces, tmp_path):
    model = pulling({"赶": 3, "很累": 2, "com": 1}, training=Training(settings={"ban": [banned]}))
    assert [one.text for one in model.explain(text).reasons] == pieces
    assert banned not in model.export(tmp_path / "model.js")[0].read_text("utf-8")


def test_the_column_adds_up_repeats_and_leaves_out_what_is_slight():
    model = pulling({"late": 1, "rude": 1.5, "the": 0.1, "tie": 0})
    assert model.decide(["late, the rude, late", "tie", "?"], explain=True)["reasons"].tolist() == [
        "late (+2.00); rude (+1.50)",
        "(no term sways it)",
        "(no term matched)",
    ]


def test_a_segmented_word_is_a_piece():
    model = pulling({"态度": 2, "差": 1}, rules=TextRules("words"))
    assert [one.text for one in model.explain("态度差").reasons] == ["态度", "差"]


def test_each_tag_is_explained_and_so_is_one_that_just_missed():
    text = "Parcel has a dent, login is slow, charged twice"
    calls = tagger().explain(text).calls
    assert [(call.tag, call.given, call.reasons[0].text) for call in calls] == [
        ("billing", True, "charged"),
        ("delivery", True, "Parcel"),
        ("account", False, "login"),
    ]
    assert [call.tag for call in tagger().explain(text, tag="damage").calls] == ["damage"]
    assert tagger().decide([text, "dent"], explain=True)["reasons"].tolist() == [
        "billing: charged (+8.00) | delivery: Parcel (+6.00)",
        "(no tag)",
    ]


def test_each_tag_names_its_own_override():
    model = tagger(overrides=[Override("lawyer", "legal"), Override("smashed", "damage")])
    calls = model.explain("smashed, so I call my lawyer").calls
    assert {call.tag: call.override.phrase for call in calls} == {"damage": "smashed", "legal": "lawyer"}


def test_a_text_that_is_turned_away_names_its_unknown_words():
    model = pulling({"card": 1}, other=OutOfScope("other", 0.5, 1.0, 1.0, 4.0, {"card": 4.0, "my": 1.0}))
    text = "My Tarot card, 塔罗牌"
    why = model.explain(text)
    assert (why.label, why.favoured, why.turned_away.cause) == ("other", "bad", "unknown words")
    assert [(word.text, word.span) for word in why.turned_away.unknown] == [
        ("Tarot", (3, 8)),
        ("塔罗牌", (15, 18)),
    ]
    assert model.decide([text], explain=True)["reasons"][0] == "(unknown words: Tarot, 塔罗牌; nearest: bad)"
    assert model.explain("zebra").turned_away.cause == "no term"
    assert model.explain("my card").turned_away is None


def test_no_two_things_in_the_python_export_share_a_name(tmp_path):
    (path,) = pulling({"bad": 1}).export(tmp_path / "model.py")
    names = Counter(
        ast.unparse(node.targets[0]) if isinstance(node, ast.Assign) else node.name
        for node in ast.parse(path.read_text("utf-8")).body
        if isinstance(node, ast.Assign | ast.FunctionDef | ast.ClassDef)
    )
    assert max(names.values()) == 1
