"""Ordered labels, from reading them to every command that takes their model."""

import csv
import io

import numpy as np
import pandas as pd
import pytest
from fastapi.testclient import TestClient
from scipy import sparse
from scipy.stats import spearmanr

import termsift
from termsift import TermsiftError, TermsiftWarning
from termsift.data.ordered import as_number, without_outliers
from termsift.linear.svm import SoftSvm, Svm
from termsift.web.prediction import prediction_app
from termsift.web.served_model import ServedModel


@pytest.fixture(scope="module")
def stars(examples):
    frame = pd.read_csv(examples / "stars_en.csv")
    return frame["text"].tolist(), frame["stars"].tolist()


@pytest.fixture(scope="module")
def parts(stars):
    """Training rows and test rows."""
    return [[column[rows] for column in stars] for rows in (slice(200), slice(200, None))]


@pytest.fixture(scope="module")
def model(parts):
    return termsift.train(*parts[0], ordered=True).model


@pytest.fixture
def saved(model, parts, tmp_path):
    model.save(tmp_path / "model.json")
    pd.DataFrame({"text": parts[1][0], "stars": parts[1][1]}).to_csv(tmp_path / "test.csv", index=False)


def fit(texts, labels, *weights, **settings):
    return termsift.train(texts, labels, *weights, ordered=True, assess=False, **settings).model


def test_it_learns_one_weight_for_each_term_and_beats_the_baseline(model, parts):
    texts, labels = parts[1]
    result, predicted = termsift.evaluate(model, texts, labels), model.predict(texts)
    assert model.scale == (1, 5)
    assert model.n_weights_ <= len(model.terms_)
    assert result.spearman == pytest.approx(spearmanr(labels, predicted).statistic)
    assert result.mae == pytest.approx(abs(predicted - labels).mean())
    assert result.scores.baseline.mae == pytest.approx(abs(np.median(labels) - np.array(labels)).mean())
    assert result.mae < 0.6 * result.scores.baseline.mae
    assert model.predict([""])[0] == pytest.approx(np.mean(parts[0][1]))


def test_labels_that_say_nothing_get_no_credit(stars):
    labels = np.random.default_rng(0).random(300)
    scores = termsift.train(stars[0], labels, ordered=True).scores
    assert scores.spearman_interval[0] < 0
    assert scores.mae_interval[1] > scores.baseline.mae
    assert len(scores.levels) == 5


def test_the_unit_of_the_labels_plays_no_part(model, parts):
    other = fit(parts[0][0], np.array(parts[0][1]) * 25 - 75)
    np.testing.assert_allclose(other.predict(parts[1][0]), model.predict(parts[1][0]) * 25 - 75, atol=1e-6)


def test_row_order_and_writing_out_weights_change_nothing(stars):
    random = np.random.default_rng(0)
    texts, labels = np.array(stars[0] + stars[0][:20]), random.normal(stars[1] + stars[1][:20])
    weights = random.integers(1, 4, len(texts))
    rows = random.permutation(np.arange(len(texts)).repeat(weights))
    assert fit(texts, labels, weights).portable() == fit(texts[rows], labels[rows]).portable()


def test_a_text_with_a_middling_label_counts_once(stars):
    model = fit([*stars[0], "Sold by Quixote"], [*stars[1], 3], keep=["sold"])
    assert not [term for term in model.terms_ if "quixo" in term]
    assert model.term_texts_[model.terms_.index("sold")] == 1
    assert model.training.texts == 301


def test_rare_low_labels_are_not_weighted_up(stars):
    labels = np.where(np.array(stars[1]) == 1, np.arange(300) % 3 * 0.5, 1)
    assert fit(stars[0], labels).predict(stars[0]).mean() == pytest.approx(labels.mean(), abs=0.02)


def test_soft_labels_of_0_and_1_are_two_classes():
    rows, y = sparse.random(60, 8, 0.4, "csc", random_state=0), np.arange(60) % 2
    soft, hard = SoftSvm(y * 1.0, np.ones(60)), Svm(y, 2, np.ones(60))
    np.testing.assert_allclose(soft.fit(rows[:, :4]).coef, hard.fit(rows[:, :4]).coef, atol=1e-5)
    np.testing.assert_allclose(
        soft.gains(rows, np.arange(4, 8)), hard.gains(rows, np.arange(4, 8)), atol=1e-5
    )


@pytest.mark.parametrize("labels", [[5, 1], [5] * 29 + [1], [1] * 29 + [5]])
def test_a_fold_may_have_only_one_label(stars, labels):
    texts = stars[0][: len(labels)]
    predicted = termsift.train(texts, labels, ordered=True).model.predict(texts)
    assert ((predicted >= 1) & (predicted <= 5)).all()


def test_a_large_file_is_sampled_evenly(stars, examples, monkeypatch):
    monkeypatch.setattr("termsift.data.sampling.SAMPLE_BYTES", 25_000)
    summary = termsift.train(termsift.read(examples / "stars_en.csv"), ordered=True)
    assert summary.model.training.texts == 300 > summary.model.training.texts_fitted
    assert summary.model.predict([""])[0] == pytest.approx(np.mean(stars[1]), abs=0.3)
    assert "random sample" in repr(summary)


def test_a_large_corpus_is_scored_on_one_holdout(parts, monkeypatch):
    monkeypatch.setattr("termsift.training.validation.folds._MANY_ROWS", 100)
    summary = termsift.train(*parts[0], ordered=True)
    assert summary.scores.texts < 50
    assert termsift.evaluate(summary.model, *parts[1]).spearman > 0.8


def test_dask_gives_the_same_model_and_scores(model, parts):
    frames = pytest.importorskip("dask.dataframe")
    frame = frames.from_pandas(pd.DataFrame({"text": parts[0][0], "stars": parts[0][1]}), npartitions=3)
    assert fit(frame["text"], frame["stars"] / 1).portable() == model.portable()
    np.testing.assert_allclose(model.predict(frame["text"]).compute(), model.predict(parts[0][0]))
    with pytest.warns(TermsiftWarning, match="trained on"):
        assert termsift.evaluate(model, frame["text"], frame["stars"]).texts == 200


@pytest.mark.parametrize(
    ("label", "number"),
    [
        *[
            (spelling, 4)
            for spelling in ("4", "4.0", " ４ ", "+4", "4 Stars", "4星", "4分", "⭐️⭐️⭐️⭐️", "4e0")
        ],
        *[("0,125", 0.125), ("−1,5", -1.5), (".5", 0.5), ("7/10", 0.7), ("½", 0.5), ("12,5 %", 0.125)],
        *[(word, None) for word in ("B+", "1,250", "inf", "1e999", "1/0", "4-5", "2024-01-05", float("inf"))],
    ],
)
def test_spellings_of_numbers(label, number):
    assert as_number(label) == number


def test_stars_as_people_type_them_give_the_same_model(model, parts, tmp_path):
    spellings = ["{}", "{}.0", "{},0", " {} stars"]
    rows = [
        (text, spellings[at % 4].format(label))
        for at, (text, label) in enumerate(zip(*parts[0], strict=True))
    ]
    with (tmp_path / "stars.csv").open("w", newline="", encoding="utf-8") as stream:
        csv.writer(stream, delimiter=";").writerows(
            [("text", "rating"), *rows, ("Unread", ""), ("Also", "N/A")]
        )
    with pytest.warns(TermsiftWarning, match="Left out 2 rows with no label"):
        assert fit(termsift.read(tmp_path / "stars.csv"), None).portable() == model.portable()


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (["4", "great", "2"], r"'great' in X\[1\] is not a number"),
        (["4", "1,250", "2"], "decimal comma or one for thousands"),
        (["4", "3/5", "2"], "mix fractions"),
        ([4, 4.0, "4"], "Every label is 4"),
        ([None, np.nan, " "], "no rows to learn from"),
        ([1, np.inf, 2], "not a number"),
        ([[1], [2], [3]], "one"),
    ],
)
@pytest.mark.filterwarnings("ignore:Left out")
def test_labels_that_cannot_be_learnt(labels, message):
    with pytest.raises(TermsiftError, match=message):
        fit(["good kettle", "bad kettle", "plain kettle"], labels)


def test_outliers_do_not_stretch_the_scale(model, parts):
    labels = list(parts[0][1])
    labels[labels.index(5)], labels[labels.index(1)] = 1e9, -99
    with pytest.warns(TermsiftWarning, match="2 labels far outside.*1 to 5: -99, 1000000000"):
        assert fit(parts[0][0], labels).portable() == model.portable()


@pytest.mark.parametrize("numbers", [[5] * 98 + [1, 4], [0] * 99 + [1], np.linspace(0, 1, 500) ** 40])
def test_rare_labels_and_long_tails_are_no_outliers(numbers):
    np.testing.assert_array_equal(without_outliers(np.array(numbers, float)), numbers)


@pytest.mark.parametrize(
    "setting",
    [
        *[
            {"recall": {5: 0.9}},
            {"precision": {5: 0.9}},
            {"max_error": 0.1},
            {"other": 0},
            {"other_rate": 0.1},
        ],
        *[{"overrides": {"broke": 1}}, {"teacher": "auto"}, {"selector": "chi2"}, {"learner": "logistic"}],
        *[{"tags": True}, {"X_unlabelled": ["a kettle"]}],
    ],
    ids=lambda setting: next(iter(setting)),
)
def test_settings_for_classes_are_refused_by_name(stars, setting):
    with pytest.raises(TermsiftError, match=f"`{next(iter(setting))}="):
        fit(*stars, **setting)


def test_settings_for_terms_apply_and_like_keeps_the_order(stars):
    model = fit(*stars, n_terms=20, ban=["love"], lexicon={"superb": 1, "sublime": 1, "awful": -1})
    assert "love" not in model.terms_
    assert model.predict(["sublime"]) > model.predict([""])
    assert termsift.train(*stars, like=fit(*stars, n_terms=20)).model.is_ordered
    with pytest.raises(TermsiftError, match="`ordered=True` or use TermRegressor"):
        termsift.TermClassifier().fit(stars[0], np.array(stars[1]) / 2 + 0.1)


def test_numbers_without_the_option_get_a_hint(cli, examples, write_csv):
    assert "--ordered" in cli("train", examples / "stars_en.csv", "-o", "a.json", "--terms", 20).err
    assert "--ordered" not in cli("train", examples / "reviews_en.csv", "-o", "b.json", "--terms", 20).err
    commas = write_csv("commas.csv", zip("abc", ["4", "4,5", "5"], strict=True))
    assert "--ordered" in cli("train", commas, "-o", "c.json").err


@pytest.mark.usefixtures("saved")
def test_the_commands_give_numbers(cli, model, parts):
    predicted = pd.read_csv(io.StringIO(cli("predict", "model.json", "test.csv").out))
    assert list(predicted) == ["text", "stars", "prediction"]
    np.testing.assert_allclose(predicted["prediction"], model.predict(parts[1][0]), atol=1e-4)
    scores = cli("evaluate", "model.json", "test.csv", "--json").json
    assert scores["mae"] == pytest.approx(termsift.evaluate(model, *parts[1]).mae)
    assert cli("report", "model.json", "test.csv", "-o", "page.html").status == 0
    assert [one["label"] for one in cli("terms", "model.json", "--json").json["classes"]] == ["low", "high"]


@pytest.mark.usefixtures("saved")
@pytest.mark.parametrize(
    "command",
    [
        "predict model.json test.csv --top 2",
        "predict model.json test.csv --probabilities",
        "predict model.json test.csv --min-confidence 0.5",
        "monitor model.json test.csv",
        "suggest model.json test.csv -o sheet.csv",
        "adapt test.csv test.csv --like model.json -o new.json",
    ],
)
def test_commands_for_classes_say_so(cli, command):
    outcome = cli(*command.split())
    assert (outcome.status, outcome.out) == (2, "")
    assert "needs a model of classes" in outcome.err


def test_diff_tells_a_worse_model_from_an_equal_one(model, parts, model_file):
    weak = fit(*parts[0], n_terms=3)
    loss, gain, same = (
        termsift.diff(*pair, *parts[1]) for pair in [(model, weak), (weak, model), (model, model)]
    )
    assert (loss.is_worse, gain.is_worse, same.is_worse) == (True, False, False)
    assert loss.scores.mae.old == pytest.approx(termsift.evaluate(model, *parts[1]).mae)
    assert loss.answers.changed == (abs(model.predict(parts[1][0]) - weak.predict(parts[1][0])) >= 0.4).sum()
    assert "The new model is worse in Spearman's correlation, mean absolute error." in repr(loss)
    assert not termsift.diff(model, weak, *parts[1], tolerance=100).is_worse
    assert termsift.diff(model, weak, parts[1][0]).scores is None
    with pytest.raises(TermsiftError, match="One model gives scores"):
        termsift.diff(model, termsift.load(model_file))


def test_diff_gives_the_change_in_each_piece():
    old = termsift.Model(["low", "high"], ["good"], [[0, 6]], [0, 0], [0.5, 0.5], scale=(1, 5))
    new = old.replace(terms=["good", "not good"], weights=[[0, 6], [9, 0]], term_texts=None)
    (row,) = termsift.diff(old, new, ["good", "not good"]).answers.rows
    assert row.reasons == f"not good ({-9 / 7**0.5:.2f})"


def test_serving_gives_numbers_and_refuses_options_for_classes(model, tmp_path):
    model.save(tmp_path / "model.json")
    client = TestClient(prediction_app(ServedModel(str(tmp_path / "model.json"), 1)))
    answer = client.post("/predict", json={"texts": ["Superb"]})
    assert answer.json()["predictions"] == [{"prediction": round(model.predict(["Superb"])[0], 4)}]
    refusal = client.post("/predict", json={"texts": ["Superb"], "top": 2})
    assert refusal.status_code == 422
    assert "needs a model of classes" in refusal.text


def test_a_store_of_stars_is_learnt_like_a_file(model, parts, tmp_path):
    termsift.Labels(tmp_path / "stars.labels").add(*parts[0])
    assert fit(termsift.read(tmp_path / "stars.labels"), None).portable() == model.portable()


def test_evaluating_on_another_scale_or_on_one_label(model, parts):
    with pytest.warns(TermsiftWarning, match="scale is 1 to 5, but the labels run from 20 to 100"):
        termsift.evaluate(model, parts[1][0], np.array(parts[1][1]) * 20)
    result = termsift.evaluate(model, ["Superb"], [5])
    assert result.spearman is None
    assert "no order" in repr(result)


def test_the_report_shows_the_scores_and_tries_a_text(model, parts, browser):
    page = browser.new_page()
    page.set_content(termsift.report(model, *parts[1]).to_html())
    assert f"{termsift.evaluate(model, *parts[1]).spearman:.3f}" in page.inner_text("#ordered-scores")
    page.fill("#try-text", "Superb, but noisy")
    assert page.inner_text("#try-answer") == f"{model.predict(['Superb, but noisy'])[0]:.2f}"


@pytest.mark.parametrize(("task", "floor"), [("films", 0.665), ("appliances", 0.835)])
def test_the_corpora(corpora, task, floor):
    train, test = (termsift.read(corpora / "scores" / task / f"{part}.csv.gz") for part in ("train", "test"))
    assert termsift.evaluate(fit(train, None), test).spearman >= floor
