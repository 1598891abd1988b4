"""Every analysis gives one result, from a command, a file, columns in memory or Dask."""

import logging
import pickle
import re
import warnings

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import termsift

ANALYSES = {
    "train": lambda model, X, y, by: termsift.train(X, y, n_terms=50),
    "evaluate": lambda model, X, y, by: termsift.evaluate(model, X, y),
    "terms": lambda model, X, y, by: termsift.terms(X, y, by, top=5),
    "subjects": lambda model, X, y, by: termsift.subjects(X, y, top=5),
    "audit": lambda model, X, y, by: termsift.audit(X, y, top=10),
    "compare": lambda model, X, y, by: termsift.compare(X, y, methods=["forward", "chi2"], n_terms=[20]),
    "report": lambda model, X, y, by: termsift.report(model, X, y),
}
COMMANDS = {
    "train": "train t.csv -o m.json --terms 50",
    "evaluate": "evaluate MODEL t.csv",
    "terms": "terms t.csv --by by --top 5",
    "subjects": "terms t.csv --subjects --top 5",
    "audit": "audit t.csv --top 10",
    "compare": "compare t.csv --methods forward,chi2 --terms 20",
}


@pytest.fixture(scope="module")
def frame(english):
    texts, labels = english
    return pd.DataFrame({"text": texts, "label": labels, "by": [f"shop {n % 3}" for n in range(len(texts))]})


@pytest.fixture(scope="module")
def model(model_file):
    return termsift.load(model_file)


def placeless(result):
    """All that a result says but where its rows stand, which each kind of input counts in its own way."""
    document = result.to_dict()
    for suspect in document.get("suspects", []):
        del suspect["where"]
    document.pop("files", None)
    return document


@pytest.mark.parametrize("name", ANALYSES)
def test_a_file_columns_and_dask_give_the_same_result(name, frame, model, model_file, cli):
    frame.to_csv("t.csv", index=False)
    result = ANALYSES[name](model, termsift.read("t.csv"), None, "by")
    shuffled = dd.from_pandas(frame, npartitions=3).shuffle("text")
    for table in (frame.to_dict("list"), frame, pl.from_pandas(frame), pa.table(frame), shuffled):
        assert placeless(ANALYSES[name](model, table["text"], table["label"], table["by"])) == placeless(
            result
        )
    if name in COMMANDS:
        arguments = [model_file if word == "MODEL" else word for word in COMMANDS[name].split()]
        assert cli(*arguments, "--json").json == result.to_dict()


@pytest.mark.parametrize("name", ANALYSES)
def test_a_result_shows_itself_and_its_text_stays_text(name, frame, model):
    labels = frame["label"].replace("negative", "<b>\x1b[2J")
    with warnings.catch_warnings(action="ignore"):
        result = ANALYSES[name](model, frame["text"], labels, frame["by"])
    assert "\x1b" not in repr(result) + result._repr_html_()
    assert "<b>" not in result._repr_html_()
    if hasattr(result, "to_polars"):
        assert result.to_polars().shape == result.to_pandas().shape
        assert "<table" in result._repr_html_()


def test_an_explanation_keeps_its_highlights_in_a_notebook(model):
    assert re.search(r"<mark[^>]*>REFUND</mark>", model.explain("<i> REFUND")._repr_html_())


def test_decide_gives_the_columns_that_predict_adds(frame, model, model_file, cli):
    frame.to_csv("t.csv", index=False)
    assert cli("predict", model_file, "t.csv", "-o", "out.parquet", "--top", "2", "--explain").status == 0
    for X in (frame["text"], termsift.read("t.csv")):
        assert model.decide(X, top=2, explain=True).to_polars().equals(pl.read_parquet("out.parquet")[:, 3:])


def test_shuffled_dask_rows_keep_their_labels_and_predictions_join_back(frame):
    shuffled = dd.from_pandas(frame, npartitions=4).shuffle("text")
    fitted = termsift.TermClassifier(50).fit(shuffled["text"], shuffled["label"])
    local = termsift.TermClassifier(50).fit(frame["text"], frame["label"])
    assert np.array_equal(fitted.model_.weights_, local.model_.weights_)
    assert fitted.score(shuffled["text"], shuffled["label"]) == local.score(frame["text"], frame["label"])
    joined = shuffled.assign(prediction=fitted.predict(shuffled["text"])).compute()
    assert joined["prediction"].tolist() == local.predict(joined["text"]).tolist()
    decided = fitted.decide(shuffled["text"]).compute().sort_index()
    assert decided["confidence"].tolist() == local.decide(frame["text"])["confidence"].tolist()


def test_like_carries_the_same_settings_in_python(english, examples, cli, tmp_path):
    first = termsift.TermClassifier(40, ban=["refund"], random_state=3).fit(*english)
    first.save("first.json")
    assert cli("train", examples / "reviews_en.csv", "--like", "first.json", "-o", "cli.json").status == 0
    termsift.TermClassifier.like(first, assess=True).fit(*english).save("python.json")
    ours, theirs = termsift.load("python.json"), termsift.load("cli.json")
    assert ours.terms_ == theirs.terms_ == first.terms_
    assert ours.training.settings == theirs.training.settings


def test_what_needs_action_is_a_warning_and_the_rest_is_logged(english, caplog):
    texts, labels = english
    with caplog.at_level(logging.INFO, "termsift"), pytest.warns(termsift.TermsiftWarning) as heard:
        termsift.train([*texts, texts[0], "x", "y"], [*labels, labels[0], None, "Positive"], n_terms=20)
    for cause in ("no label", "differ only in case"):
        assert sum(cause in str(warning.message) for warning in heard) == 1
    assert heard[0].filename == __file__
    assert "1 repeat" in caplog.text


def test_an_error_names_the_keyword_in_python_and_the_option_on_the_command_line(write_csv, cli):
    path = write_csv("t.csv", [("good", "x", "p"), ("bad", "y", "q")] * 9, ["text", "one", "two"])
    with pytest.raises(termsift.TermsiftError, match="`label=`"):
        termsift.train(termsift.read(path))
    assert "with --label." in cli("train", path, "-o", "m.json").err


def test_a_model_cannot_be_changed_in_place(model):
    for copy in (model, pickle.loads(pickle.dumps(model))):
        with pytest.raises(ValueError, match="read-only"):
            copy.bias_[0] = 1
        with pytest.raises(AttributeError, match="cannot be changed"):
            copy.bias_ = copy.bias_ + 1
        with pytest.raises(TypeError, match="cannot be changed"):
            copy.terms_[0] = "other"
