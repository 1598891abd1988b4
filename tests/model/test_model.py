import math
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import termsift
from termsift import Model, TermsiftError


@pytest.fixture
def model():
    weights = [[6, 0], [0, 3], [9, 0], [0.1, 0], [2, 0], [0, 2]]
    return Model(
        ["bad", "good"], ["差", "good", "not good", "the", "nan", "123"], weights, [1, 0], [0.1, 0.9]
    )


def test_a_score_follows_the_documented_formula(model):
    explanation = model.explain("Good, good. Not good 差")
    scale = 1 / math.sqrt(7 + 5)
    assert {part.term: part.contribution for part in explanation.contributions} == pytest.approx(
        {"not good": 9 * scale, "差": 6 * scale, "good": -3 * (1 + math.log(3)) * scale}
    )
    assert (explanation.label, explanation.against, explanation.bias) == ("bad", "good", 1)
    assert explanation.confidence == pytest.approx(1 / (1 + math.exp(-explanation.score)))


def test_explanations_are_exact(model_file, english):
    model = termsift.load(model_file)
    for text, label, probabilities in zip(
        english[0], model.predict(english[0]), model.predict_proba(english[0]), strict=True
    ):
        explanation = model.explain(text)
        assert explanation.bias + sum(
            part.contribution for part in explanation.contributions
        ) == pytest.approx(explanation.score)
        assert (explanation.label, explanation.confidence) == (label, probabilities.max())


def test_a_text_with_no_term_gets_the_priors(model):
    np.testing.assert_allclose(model.predict_proba(["something else"]), [[0.1, 0.9]])
    explanation = model.explain("something else")
    assert not explanation.matched
    assert "No term matched" in str(explanation)


def test_a_bias_for_the_rare_class_does_not_decide_a_text_with_weak_terms(model):
    assert model.predict(["the", "the nan 123"]).tolist() == ["good", "bad"]


def test_every_odd_value_gets_one_result(model):
    missing = ["", "  ", None, float("nan"), pd.NA, pd.NaT, "\ud800"]
    assert (
        model.score_texts([*missing, "NaN", 123, 123.0, np.str_("差")]).n_terms.tolist() == [0] * 7 + [1] * 4
    )
    assert model.predict_proba([]).shape == (0, 2)


@pytest.mark.parametrize(
    "column",
    [
        tuple,
        iter,
        np.array,
        pd.Series,
        pd.Categorical,
        pl.Series,
        pa.array,
        lambda texts: pa.chunked_array([texts]),
    ],
)
def test_any_kind_of_column(model, column):
    assert model.predict(column(["差 差", None, "good"])).tolist() == ["bad", "good", "good"]


@pytest.mark.parametrize(
    ("X", "message"),
    [
        ("很好", "one string"),
        (pd.DataFrame({"text": ["a"]}), "one column"),
        (pl.DataFrame({"text": ["a"]}), "one column"),
        (pa.table({"text": ["a"]}), "one column"),
        ([["a"], ["b"]], "each text to be one string"),
        ([b"a"], "bytes"),
        ({"text": ["a"]}, "dict"),
        (None, "NoneType"),
    ],
)
def test_what_is_not_a_column_of_texts_is_refused(model, X, message):
    with pytest.raises(TermsiftError, match=message):
        model.predict(X)


def test_a_model_pickles_after_use(model):
    texts = ["not good 差"] * 10_000
    expected = model.predict_proba(texts)
    assert np.array_equal(pickle.loads(pickle.dumps(model)).predict_proba(texts), expected)


def test_leading_terms_leave_out_fragments_and_punctuation():
    model = Model(
        [0, 1],
        ["!", "一般", "般", "差", "很差"],
        [[1, 0]] * 5,
        [0, 0],
        [0.5, 0.5],
        term_texts=[99, 50, 51, 40, 9],
    )
    assert model.leading_terms(5) == {0: ["一般", "差"], 1: []}
