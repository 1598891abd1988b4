"""The settings by which a user steers a model."""

import numpy as np
import pytest

import termsift
from termsift import TermClassifier
from termsift.evaluation.performance import Performance
from termsift.text.rules import TextRules
from termsift.text.terms.matching import Matcher
from termsift.training.features.lexicon import lexicon_terms


def test_a_ban_takes_in_longer_terms_but_not_longer_words(english, chinese):
    before = TermClassifier(9000, beginnings=False).fit(*english).terms_
    after = TermClassifier(9000, beginnings=False, ban=["Stopped", "use"]).fit(*english).terms_
    assert {"stopped", "stopped working", "to use", "used"} <= set(before)
    assert set(after) == {term for term in before if not {"stopped", "use"} & set(term.split())}
    assert not [term for term in TermClassifier(2000, ban=["服務"]).fit(*chinese).terms_ if "服务" in term]


@pytest.mark.parametrize("selector", ["auto", "chi2"])
def test_kept_terms_are_in_the_model_and_its_count(english, selector):
    keep = ["the", "Waste of money", "never seen before", "refund"]
    model = TermClassifier(10, selector, keep=keep).fit(*english).model_
    assert len(set(model.terms_)) == 10
    assert set(model.training.settings["keep"]) == {term.lower() for term in keep} <= set(model.terms_)
    assert "waste of money" in [
        entry.term for entry in model.terms_by_class()["negative"] if entry.weight > 0
    ]


def test_a_kept_phrase_is_segmented_as_the_texts_are(chinese):
    model = TermClassifier(5, split="words", keep=["很干净"]).fit(*chinese).model_
    assert model.term_texts_[model.terms_.index("很 干净")] > 5


def test_whole_words_leaves_out_parts_of_words(chinese):
    assert "务" in TermClassifier(5000).fit(*chinese).terms_
    terms = TermClassifier(5000, whole_words=True).fit(*chinese).terms_
    assert "务" not in terms
    assert {"服务", "很"} <= set(terms)


@pytest.mark.parametrize(("goal", "other"), [("recall", "precision"), ("precision", "recall")])
def test_a_goal_moves_the_boundary(english, goal, other):
    usual, moved = (
        Performance.held_out(TermClassifier(200, assess=True, **options).fit(*english).model_).classes[0]
        for options in ({}, {goal: {"negative": 0.9}})
    )
    assert getattr(moved, goal) == pytest.approx(0.9, abs=0.1)
    assert getattr(moved, goal) > getattr(usual, goal)
    assert getattr(moved, other) < getattr(usual, other)


def test_auto_keeps_enough_terms_to_reach_a_recall(english):
    """A text with no term always goes to the commonest class, so a short list has a ceiling."""
    with pytest.raises(termsift.TermsiftError, match=r"a recall above 0\.[0-8]"):
        TermClassifier(5, recall={"negative": 0.95}).fit(*english)
    assert len(TermClassifier(recall={"negative": 0.95}).fit(*english).terms_) > 25


@pytest.mark.parametrize("learner", ["svm", "logistic", "naive-bayes"])
@pytest.mark.parametrize("split", ["units", "words"])
def test_each_learner_and_split_learns(chinese, learner, split):
    model = (
        TermClassifier(200, learner=learner, split=split, stop_words=["的"], assess=True).fit(*chinese).model_
    )
    assert Performance.held_out(model).macro_f1 > 0.7
    assert "的" not in model.terms_


def test_a_lexicon_word_that_training_never_saw_counts(english, tmp_path):
    lexicon = dict.fromkeys(["great", "love", "excellent", "perfect", "splendiferous"], 1)
    lexicon |= dict.fromkeys(["broke", "waste", "disappointed", "terrible", "execrable"], -1)
    TermClassifier(50, lexicon=lexicon).fit(*english).save(tmp_path / "model.json")
    model = termsift.load(tmp_path / "model.json")
    texts = ["not splendiferous", "zzz zzz", "slightly splendiferous", "very splendiferous", "execrable"]
    counts = model.matcher.count(texts)[0]
    negated, neutral, slight, strong, opposite = counts @ (model.weights_[:, 1] - model.weights_[:, 0])
    assert opposite < neutral == 0 < slight < strong
    assert negated < 0


def test_the_longest_lexicon_entry_decides():
    strengths = lexicon_terms({"高兴": 1, "不高兴": -1, "好": 1, "好贵": -1}, TextRules())
    texts = ["高兴", "不高兴", "很高兴", "好贵", "不好", "不太好", "不是很好"]
    totals = Matcher(list(strengths)).count(texts)[0] @ np.array(list(strengths.values()))
    assert totals.tolist() == [1, -1, 1.5, -1, -1, -1, -1]
