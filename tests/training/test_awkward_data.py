"""Small and odd training sets. `test_bounds` runs this file again with bounds checking on."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from termsift import TermClassifier, TermsiftError, load


@pytest.mark.parametrize("repeats", [1, 10])
@pytest.mark.parametrize(
    "labelled",
    [
        {"服务好": 1, "服务差": 0},
        {"服务 好": 1, "服务 差": 0},
        {"I use C++ daily": 0, "I use C# daily": 1, "I use R daily": 2, "I use C daily": 3},
        {"到了👍": 1, "到了👎": 0},
        {"บริการดีมาก": 1, "บริการแย่มาก": 0, "とても良いです": 1, "とても悪いです": 0},
        {
            "सेवा अच्छी है": 1,
            "सेवा खराब है": 0,
            "خدمة ممتازة": 1,
            "خدمة سيئة": 0,
            "정말 좋아요": 1,
            "정말 나빠요": 0,
        },
    ],
)
def test_the_only_clue_decides(labelled, repeats):
    classifier = TermClassifier().fit(list(labelled) * repeats, list(labelled.values()) * repeats)
    assert classifier.predict(list(labelled)).tolist() == list(labelled.values())


@pytest.mark.parametrize("repeats", [2, 10])
def test_a_phrase_decides_once_it_is_in_two_rows(repeats):
    labelled = {
        "good": 1,
        "not good": 0,
        "bad": 0,
        "not bad": 1,
        "高兴": 1,
        "不高兴": 0,
        "难过": 0,
        "不难过": 1,
    }
    classifier = TermClassifier().fit(list(labelled) * repeats, list(labelled.values()) * repeats)
    assert classifier.predict(list(labelled)).tolist() == list(labelled.values())


@pytest.mark.parametrize(
    "repeats",
    [
        {("good", 1): 5000, ("bad", 0): 5},
        {("good", 1): 100, ("not good", 0): 10, ("bad", 0): 10, ("not bad", 1): 10},
        {("C++", 0): 200, ("C#", 1): 10, ("R", 2): 5},
    ],
)
def test_a_sure_term_beats_the_prior(repeats):
    texts, labels = zip(*repeats, strict=True)
    assert TermClassifier().fit(texts, labels, list(repeats.values())).score(texts, labels) == 1


@pytest.mark.parametrize("n_classes", [2, 4, 100])
def test_a_table_of_keywords_is_learnt(n_classes):
    texts, labels = [f"please w{n}x" for n in range(200)], [n % n_classes for n in range(200)]
    assert TermClassifier().fit(texts * 10, labels * 10).score(texts, labels) == 1


@pytest.mark.parametrize("weights", [[1e-45] + [1] * 359, np.exp(-np.arange(360) / 3), [1e9] * 360])
@pytest.mark.filterwarnings("error")
def test_extreme_weights_give_a_working_model(english, weights, tmp_path):
    TermClassifier(assess=True).fit(*english, weights).save(tmp_path / "model.json")
    assert np.isfinite(load(tmp_path / "model.json").predict_proba(english[0])).all()


def test_what_is_learnt_with_spaces_applies_without():
    classifier = TermClassifier().fit(["服务 好", "服务 差"] * 5, ["good", "bad"] * 5)
    assert classifier.predict(["质量好", "质量差", "服务差"]).tolist() == ["good", "bad", "bad"]


def test_tiny_classes_are_kept():
    texts = [f"{word} number {n}" for word in ("apple", "banana") for n in range(20)] + [
        "cherry pie",
        "cherry jam",
        "date palm",
    ]
    labels = ["a"] * 20 + ["b"] * 20 + ["c", "c", "d"]
    classifier = TermClassifier(assess=True).fit(texts, labels)
    assert classifier.classes_.tolist() == ["a", "b", "c", "d"]
    assert classifier.predict(texts).tolist() == labels


def test_rows_with_no_label_or_no_text_are_left_out():
    classifier = TermClassifier().fit(
        ["good", "bad", "x", "y", "z", " ", None], ["a", "b", None, " ", np.nan, "c", "d"]
    )
    assert classifier.classes_.tolist() == ["a", "b"]
    assert classifier.model_.training.texts == 2


@pytest.mark.parametrize(
    ("texts", "labels", "message"),
    [
        ([], [], "no rows"),
        (["a", "b"], ["x", "x"], "only one class, 'x'"),
        (["a", "b"], ["x"], "2 texts but 1 labels"),
        (["a", "b"], None, "y is None"),
        (["a", "b"], ["x", 1], "mix int and str"),
        (["a", "b"], [0.5, 1.5], "measurement"),
        (["a", "b"], [["x"], ["y"]], "exactly one label"),
        (["a"] * 50, list(range(50)), "right label column"),
        ([f"w{n}" for n in range(2400)], [0, 1] * 1200, "No usable term"),
    ],
)
def test_what_cannot_be_learnt_is_refused(texts, labels, message):
    with pytest.raises(TermsiftError, match=message):
        TermClassifier().fit(texts, labels)


@settings(max_examples=80)
@given(
    st.lists(st.tuples(st.text("ab 好差!", max_size=5), st.integers(0, 3)), min_size=2, max_size=60),
    st.sampled_from(["auto", 1, 7]),
    st.sampled_from(["svm", "logistic", "naive-bayes"]),
)
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_any_small_table_gives_probabilities_or_our_error(rows, n_terms, learner):
    texts, labels = zip(*rows, strict=True)
    try:
        classifier = TermClassifier(n_terms, learner=learner, assess=True, n_jobs=1).fit(texts, labels)
    except TermsiftError:
        assert len({label for text, label in rows if text.strip()}) < 2
    else:
        np.testing.assert_allclose(classifier.predict_proba(texts).sum(axis=1), 1)
