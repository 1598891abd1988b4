"""Training with "none of these" and with overrides."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import termsift
from termsift import TermClassifier, TermsiftError, TermsiftWarning
from termsift.model.overrides import Override

STRANGE = [f"quantum {word} lattice {n}" for n in range(10) for word in ("flux", "spin", "field")]


def test_gibberish_and_another_language_are_turned_away_with_two_classes(english):
    fitted = TermClassifier(other="oos").fit(*english)
    assert fitted.predict(["asdfgh", "你好", "", "Great, I love it"]).tolist() == [
        "oos",
        "oos",
        "oos",
        "positive",
    ]


@pytest.mark.parametrize("rate", [0.05, 0.3])
def test_the_rate_holds_on_new_texts(english, rate):
    texts, labels = english
    fitted = TermClassifier(other="oos", other_rate=rate).fit(texts[::2], labels[::2])
    assert (fitted.predict(texts[1::2]) == "oos").mean() == pytest.approx(rate, abs=0.02 + rate / 2)


def test_rows_with_the_label_are_no_class_and_measure_the_trade(english):
    model = (
        TermClassifier(other="oos", assess=True).fit(english[0] + STRANGE, english[1] + ["oos"] * 30).model_
    )
    assert model.classes_.tolist() == ["negative", "positive"]
    assert [trade.caught for trade in model.training.tradeoffs][-1] == 1
    assert {(true, guess) for true, guess, _ in model.training.confusion if true == 2} == {(2, 2)}


def test_examples_in_familiar_words_are_learnt(english):
    texts, labels = english
    asking = [f"where can I buy {text.lower()}" for text in texts[:60]]
    rows = texts[60:] + asking[:40], labels[60:] + ["elsewhere"] * 40
    taught = TermClassifier(other="elsewhere").fit(*rows)
    assert taught.predict_proba(asking).shape == (60, 2)
    assert taught.model_.is_edited is False
    assert (taught.predict(asking[40:]) == "elsewhere").mean() >= 0.9
    assert (taught.predict(texts[40:60]) == "elsewhere").mean() <= 0.2
    assert taught.predict(["asdfgh", "你好"]).tolist() == ["elsewhere"] * 2
    assert taught.model_.explain(asking[-1]).turned_away.cause == "like examples"
    with pytest.raises(TermsiftError, match="takes no recall"):
        TermClassifier(other="elsewhere", recall={"elsewhere": 0.9}).fit(*rows)


def test_examples_that_look_like_the_classes_are_caught_as_often_as_a_class_would_be(english):
    texts = english[0]
    # Two in three of the texts of several sentences are out of scope, which no rule can tell from the third.
    labels = [
        "oos" if "." in text[:-1] and at % 3 else label
        for at, (text, label) in enumerate(zip(*english, strict=True))
    ]

    def recall(**settings):
        training = termsift.train(texts, labels, **settings).scores
        return next(entry.recall for entry in training.classes if entry.label == "oos")

    assert recall(other="oos") >= recall() - 0.05 > recall(other="oos", other_rate=0.05)


@pytest.mark.parametrize("other", [0, np.int64(9)])
def test_any_label_for_none_of_these_is_taken_and_carried_over(english, other):
    texts, labels = english
    y = [1 + (label == "positive") for label in labels]
    first = termsift.train(texts, y, other=other, assess=False).model
    second = termsift.train(texts, y, like=first, assess=False).model
    assert first.other.label == second.other.label == other


def test_a_text_that_is_only_just_turned_away_has_a_confidence_of_a_half(english):
    texts, labels = english
    decided = TermClassifier(other="oos", other_rate=0.3).fit(texts[::2], labels[::2]).decide(texts[1::2])
    confidence = decided["confidence"][decided["prediction"] == "oos"]
    assert 0.5 <= confidence.min() < 0.55
    assert np.median(confidence) < 0.9


@pytest.mark.parametrize(
    "given",
    [
        {"Allerg*": ("negative", ["not allergic"])},
        [("allerg*", "Negative", "not allergic")],
        pd.DataFrame({"phrase": ["allerg*"], "class": ["negative"], "unless": [["not allergic"]]}),
        pl.DataFrame(
            {"phrase": ["allerg*"], "class": ["negative"], "unless": ["Not allergic"], "or": [None]}
        ),
    ],
)
def test_overrides_are_a_mapping_or_a_table(english, given):
    fitted = TermClassifier(50, overrides=given).fit(*english)
    assert fitted.model_.overrides == (Override("allerg*", "negative", ("not allergic",)),)


def test_the_score_includes_overrides_and_each_one_says_what_it_did(english):
    plain, overruled = (
        TermClassifier(50, overrides=given, assess=True).fit(*english).model_
        for given in (None, {"the": "negative"})
    )
    right = [
        sum(texts for true, guess, texts in model.training.confusion if true == guess)
        for model in (plain, overruled)
    ]
    (effect,) = overruled.training.override_effects
    assert effect.breaks > 50
    assert right[1] - right[0] == pytest.approx(effect.fixes - effect.breaks, abs=0.02)


def test_the_command_takes_both_and_like_carries_them(cli, examples, write_csv):
    data, overrides = (
        examples / "reviews_zh.csv",
        write_csv("o.csv", [("过敏", "差评", "不过敏")], ["phrase", "class", "unless"]),
    )
    assert (
        cli(
            "train", data, "-o", "a.json", "--overrides", overrides, "--other", "其他", "--other-rate", 0.1
        ).status
        == 0
    )
    assert cli("train", data, "-o", "b.json", "--like", "a.json").status == 0
    model = termsift.load("b.json")
    assert model.predict(["很好，很满意，就是过敏", "asdfgh"]).tolist() == ["差评", "其他"]
    assert model.training.settings["other_rate"] == 0.1


def test_a_class_that_training_lacks_is_pointed_out(english):
    with pytest.warns(TermsiftWarning, match="only overrides will give"):
        assert (
            TermClassifier(50, overrides={"lawyer": "legal"}).fit(*english).predict(["my lawyer"])[0]
            == "legal"
        )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"overrides": ["lawyer"]}, "needs a phrase, its class"),
        ({"overrides": [("a", "positive"), ("A", "negative")]}, "two classes"),
        ({"overrides": {"a": 3}}, "not of the type"),
        ({"other": 3}, "not of the type"),
        ({"other": "positive"}, "only one class"),
        ({"other": "oos", "other_rate": 5}, "from 0 to 1"),
    ],
)
def test_a_bad_setting_is_named(english, options, message):
    with pytest.raises(TermsiftError, match=message):
        TermClassifier(20, **options).fit(*english)


@pytest.mark.parametrize("form", [pd.DataFrame, list])
def test_a_table_of_overrides_is_read_by_its_names(english, form):
    table = form([{"unless": "no lawyer", "class": "negative", "phrase": "lawyer"}])
    (override,) = TermClassifier(20, overrides=table).fit(*english).model_.overrides
    assert (override.phrase, override.label, override.exceptions) == ("lawyer", "negative", ("no lawyer",))


def test_overrides_may_be_a_table_from_read(english, write_csv):
    table = termsift.read(write_csv("overrides.csv", [("negative", "lawyer")], ("class", "phrase")))
    assert TermClassifier(20, overrides=table).fit(*english).predict(["Great lawyer"]).tolist() == [
        "negative"
    ]


@pytest.mark.filterwarnings("ignore::termsift.TermsiftWarning")
def test_rows_that_never_had_the_choice_of_a_tag_are_not_counted(examples):
    tickets = termsift.read(examples / "tickets_en.csv")
    plain, model = (
        termsift.train(tickets, tags=True, overrides=given).model for given in (None, {"my card": "money"})
    )
    assert model.training.override_effects[0].breaks == 0
    assert model.training.tag_confusion == [*plain.training.tag_confusion, (0, 0, 0, 0)]
    before, after = (termsift.evaluate(one, tickets) for one in (plain, model))
    assert (after.micro_f1, after.accuracy) == (before.micro_f1, before.accuracy)

    # Once a row has the tag, the labeller knew of it.
    judged = termsift.evaluate(model, ["my card", "my card too"], [["money"], []])
    assert judged.scores.classes[-1].precision == 0.5


def test_the_strangers_in_a_pool_are_not_taught_as_in_scope():
    random = np.random.default_rng(0)

    def about(topics, n):
        """Texts of five words of their topic's own, and one that all share."""
        words = [[f"{topic}{letter}" for letter in "abcdefghijkl"] for topic in topics] * n
        return [" ".join([*random.choice(own, 5), "please"]) for own in words]

    inside, outside = ["card", "loan", "rate"], ["rain", "song"]
    own = about(inside, 60)
    rows = about(inside, 15), inside * 15
    fitted = TermClassifier(other="oos").fit(*rows, X_unlabelled=own + about(outside, 60))
    assert len(own) / 2 < fitted.model_.training.teaching["tried"][-1]["unlabelled_texts"] <= len(own)
    assert not any(word.startswith(tuple(outside)) for word in fitted.model_.other.words)
    assert set(fitted.predict(about(outside, 50))) == {"oos"}
