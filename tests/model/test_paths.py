"""The kernels against the plain scorer, and Arrow columns against lists. `test_bounds` runs these too."""

import gc
from dataclasses import astuple

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from termsift import Model, TermsiftError
from termsift.model.explain.explainer import MAX_SPANS
from termsift.model.overrides import Override
from termsift.text import chunks
from termsift.text.arrow import Utf8Texts, utf8_texts

MODEL = Model(
    ["bad", "good"],
    ["差", "好", "é", "👍", "ab"],
    [[4, 0], [0, 3], [2, 0], [0, 5], [1, 0]],
    [0, 0],
    [0.2, 0.8],
)
TEXTS = [
    "差",
    None,
    "",
    "好 ab" * 9,
    "twelve bytes",
    "thirteen ab b",
    "e\u0301",
    "É👍🏽",
    None,
    "…好𠮷",
    "ab",
] * 3
COLUMNS = {
    "polars": pl.Series,
    "polars, in pieces": lambda texts: pl.concat([pl.Series(texts[:4]), pl.Series(texts[4:])], rechunk=False),
    "polars, gathered": lambda texts: pl.Series(texts[::-1]).reverse(),
    "arrow": pa.array,
    "arrow, large": lambda texts: pa.array(texts, pa.large_string()),
    "arrow, views": lambda texts: pa.array(texts, pa.string_view()),
    "arrow, in pieces": lambda texts: pa.chunked_array([texts[:4], [], texts[4:]], pa.string()),
    "pandas": lambda texts: pd.Series(texts, dtype="string[pyarrow]"),
    "pandas, any Arrow type": lambda texts: pd.Series(texts, dtype=pd.ArrowDtype(pa.string())),
}


@pytest.fixture
def use_kernels(monkeypatch):
    def use(compiled):
        monkeypatch.setattr(chunks, "_PLAIN_BUDGET", 0 if compiled else 10**12)
        monkeypatch.setattr(chunks, "_plain_work", 0)

    return use


def everything(model, X):
    scored, decided = model.score_texts(X), model.decide(X, top=3, explain=True, probabilities=True)
    arrays = [*astuple(scored), model.predict_proba(X), model.predict(X)]
    return [part.tolist() if isinstance(part, np.ndarray) else part for part in arrays], [
        decided.to_dict(),
        model.decide(X).to_dict(),
    ]


def test_the_kernels_agree_to_the_last_bit(arbitrary, use_kernels, monkeypatch):
    model, texts = arbitrary
    texts = [*texts, "好 ab " * 1500]
    use_kernels(False)
    plain = everything(model, texts)
    use_kernels(True)
    monkeypatch.setattr("termsift.model.model.CHUNK_CHARACTERS", 900)
    assert everything(model, texts) == plain


def test_confidence_is_right_where_the_terms_sink_the_commonest_class(use_kernels):
    use_kernels(True)
    weights = np.zeros((2, 50))
    weights[0, 0], weights[1, 7] = -200, 9
    model = Model(range(50), ["差", "好"], weights, [60] + [0] * 49, [1 - 49e-20] + [1e-20] * 49)
    texts = ["差", "好", "差好", ""]
    assert (
        model.decide(texts)["confidence"].tolist() == model.predict_proba(texts).max(axis=1).round(4).tolist()
    )


def test_the_column_of_terms_is_the_start_of_each_explanation(arbitrary, use_kernels):
    model, texts = arbitrary
    use_kernels(True)
    for text, brief in zip(texts, model.decide(texts, explain=True)["terms"], strict=True):
        why = model.explain(text)
        parts = "; ".join(f"{part.term} ({part.contribution:+.2f})" for part in why.contributions[:5])
        assert brief == (
            f"{why.override.phrase} (override)" if why.override else parts or "(no term matched)"
        )


@pytest.mark.parametrize("compiled", [False, True])
@pytest.mark.parametrize("kind", COLUMNS)
def test_an_arrow_column_gives_what_a_list_gives(kind, compiled, use_kernels):
    use_kernels(compiled)
    for part in (slice(None), slice(9, 21), slice(1, 2), slice(0, 0)):
        column = COLUMNS[kind](TEXTS)[part]
        assert list(utf8_texts(column)) == [text or "" for text in TEXTS[part]]
        assert everything(MODEL, column) == everything(MODEL, TEXTS[part])


@pytest.mark.parametrize("kind", COLUMNS)
def test_the_kernels_make_no_python_string_of_an_arrow_column(kind, use_kernels, monkeypatch):
    use_kernels(True)
    taken, take = [], Utf8Texts.__getitem__
    monkeypatch.setattr(Utf8Texts, "__getitem__", lambda texts, at: taken.append(type(at)) or take(texts, at))
    model = MODEL.replace(overrides=[Override("好", "good", ("不好",))])
    everything(model, COLUMNS[kind](["不好", "差", None, "很好 ab"] * 3))
    assert set(taken) == {slice}


def test_a_column_lives_as_long_as_its_texts_and_no_longer():
    gc.collect()
    before = pa.total_allocated_bytes()
    for make in (pa.array, lambda texts: pa.chunked_array([texts])):
        texts = utf8_texts(make(["好" * 1000] * 100))[50:]
        assert pa.total_allocated_bytes() > before + 300_000
        assert texts[49] == "好" * 1000
        del texts
        assert pa.total_allocated_bytes() == before


@pytest.mark.parametrize(
    "column",
    [
        pl.Series([1, 2]),
        pl.Series(["ab", "好"], dtype=pl.Categorical),
        pl.Series(["ab", 2], dtype=pl.Object),
        pl.Series([None, None]),
        pa.array(["ab", "好"]).dictionary_encode(),
        pd.Series(["ab", 2]),
        pd.Index(["ab", "好"]),
    ],
)
def test_other_columns_are_read_as_values(column):
    assert everything(MODEL, column) == everything(MODEL, list(column))


def test_any_unicode_is_decoded(arbitrary, use_kernels):
    model, texts = arbitrary
    use_kernels(True)
    texts = [text.encode(errors="replace").decode() for text in texts]
    assert np.array_equal(model.predict_proba(pa.array(texts)), model.predict_proba(texts))


def test_the_limit_on_an_arrow_text_is_in_characters(use_kernels, monkeypatch):
    use_kernels(True)
    monkeypatch.setattr(chunks, "MAX_TEXT_CHARACTERS", 10)
    assert MODEL.predict(pa.array(["差" * 10])).tolist() == ["bad"]
    with pytest.raises(TermsiftError, match="11 characters"):
        MODEL.predict(pa.array(["差" * 11]))


def test_every_use_counts_though_only_the_first_are_located():
    (part,) = MODEL.explain("差" * 5000).contributions
    assert part.contribution == pytest.approx(-4 * (1 + np.log(5000)) / np.sqrt(5005))
    assert part.spans == [(at, at + 1) for at in range(MAX_SPANS)]
