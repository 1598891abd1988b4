"""What a printed explanation says."""

import re

import numpy as np
import pytest

from termsift import Model, read
from termsift.evaluation.review import review_model
from termsift.model.out_of_scope import OutOfScope
from termsift.model.weighting import Weighting
from termsift.render.html.content import grounds
from termsift.render.wording import Wording

PLAIN = Weighting("count", None)
PULLS = {"sto*": 1, "stopped working": 3, "refu*": 2, "great": -1.5, "the": 0.05, "it": 0.1, ",": 1.9}
MODEL = Model(
    ["bad", "good"], list(PULLS), [[w, 0] for w in PULLS.values()], [0, 1], [0.3, 0.7], weighting=PLAIN
)
TAGGER = Model(
    ["billing", "delivery", "account"],
    ["charg*", "parcel", "login"],
    np.diag([8, 6, 2.8]),
    [-3] * 3,
    [0.1] * 3,
    thresholds=[0.5] * 3,
    weighting=PLAIN,
)


def printed(explanation, language="en"):
    return " ".join(repr(explanation.in_language(language)).split())


def test_it_opens_with_a_sentence_and_its_rows_add_up():
    why = MODEL.explain("Great until it stopped working and the shop refused")
    assert printed(why).startswith(
        "The answer is bad (97.5%) rather than good, mainly because of “stopped working” and “refused”, "
        "despite “Great”."
    )
    assert printed(why, "zh").startswith(
        "判为“bad”（97.5%）而非“good”，主要是因为“stopped working”和“refused”"
    )
    rows = {name: float(figure) for name, figure in re.findall(r"(?m)^(.+?) +([+-]\d\.\d\d)$", repr(why))}
    assert rows == {
        "stopped working": 4,
        "refused": 2,
        "Great": -1.5,
        "(the rest of the text)": 0.15,
        "(starting point)": -1,
        "(total, in log-odds)": 3.65,
    }


def test_a_comma_is_named_only_if_nothing_weighs_more():
    assert "because of “refund”." in printed(MODEL.explain("Oh, refund"))
    assert "because of “,”." in printed(MODEL.explain("Oh, dear"))


def test_it_gives_no_word_the_credit_for_what_the_bias_decided():
    assert "mainly because the model leans that way" in printed(MODEL.explain("it is the one"))


def test_it_says_so_where_no_piece_stands_out():
    text = "great " + " ".join(f"w{n}" for n in range(30))
    terms = {"great": -2} | {f"w{n}": 0.1 for n in range(30)}
    model = MODEL.replace(
        terms=list(terms), weights=[[w, 0] for w in terms.values()], bias=[0, 0], term_texts=None
    )
    assert "because slight reasons add up, despite “great”" in printed(model.explain(text))


def test_a_text_with_no_term_has_no_nearest_class():
    model = MODEL.replace(other=OutOfScope("other", 0.5, 1.0, 1.0, 4.0, {"refund": 4.0}))
    assert "because no term matched" in printed(model.explain("zebra"))
    assert "nearest" not in printed(model.explain("zebra"))
    shown = printed(model.explain("refund tarot zebra"))
    assert "because the model does not know “tarot” and “zebra”" in shown
    assert "The nearest class is bad" in shown


@pytest.mark.parametrize(
    "sentence",
    [
        "The text is tagged billing and delivery.",
        "It gets billing (99.3%), mainly because of “charged”.",
        "It gets delivery (95.3%), mainly because of “Parcel”.",
        "It does not get account (45.0%, where 50.0% is needed), despite “login”.",
    ],
)
def test_each_tag_has_a_sentence(sentence):
    assert sentence in printed(TAGGER.explain("Parcel late, login slow, charged twice"))


def test_the_command_explains_one_tag(cli, tmp_path):
    TAGGER.save(tmp_path / "tags.json")
    shown = cli("explain", tmp_path / "tags.json", "parcel, login", "--tag", "account").out
    assert re.search(r"login +\+2\.80", shown)
    assert "It gets delivery" not in shown


def test_any_explanation_can_be_printed():
    for text in ["", "\n", "refund\n\n" * 3000, "refu" + "x" * 1000, "\ud800 {pieces} refund"]:
        for model in (MODEL, TAGGER):
            assert len(printed(model.explain(text), "zh")) < 3000


def test_the_report_says_why_a_mistake_was_turned_away(write_csv):
    model = MODEL.replace(other=OutOfScope("other", 0.5, 1.0, 1.0, 4.0, {"refund": 4.0, "great": 4.0}))
    table = read(write_csv("t.csv", [("refund tarot zebra", "bad"), ("refund", "bad"), ("great", "good")]))
    (case,) = review_model(model, table.dataset()).evidence.outcomes.cells[0, 2]
    assert grounds(case, Wording()) == "unknown words; nearest is bad"
    assert [piece.text for piece in case.excerpt.pieces if piece.side > 0] == ["tarot", "zebra"]
