import pickle
import random

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import sklearn
from sklearn.base import clone, is_regressor
from sklearn.compose import ColumnTransformer
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.feature_selection import SelectKBest, chi2
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import r2_score
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from termsift import ForwardSelector, TermClassifier, TermRegressor, TermsiftError, TermVectorizer


@pytest.fixture
def saved(tmp_path):
    def saved(classifier):
        classifier.save(tmp_path / "model.json")
        return (tmp_path / "model.json").read_bytes()

    return saved


@pytest.mark.parametrize(
    ("estimator", "method"),
    [(TermClassifier(50), "predict_proba"), (TermRegressor(50), "predict"), (TermVectorizer(), "transform")],
)
def test_the_estimator_contract(estimator, method, english, chinese):
    if is_regressor(estimator):
        english, chinese = (
            (texts, np.where(np.array(labels) == labels[0], 4.5, 1)) for texts, labels in (english, chinese)
        )

    def output(fitted):
        result = getattr(fitted, method)(english[0][:20])
        return result.toarray() if method == "transform" else result

    with pytest.raises(NotFittedError):
        output(estimator)
    fitted = clone(estimator).fit(*english)
    assert fitted.get_params() == estimator.get_params()
    refitted = clone(estimator).set_params(n_jobs=1).fit(*chinese).fit(*english)
    assert np.array_equal(output(refitted), output(fitted))
    assert np.array_equal(output(pickle.loads(pickle.dumps(fitted))), output(fitted))


def test_the_regressor_in_a_pipeline_and_a_search(examples):
    frame = pd.read_csv(examples / "stars_en.csv")
    pick_text = FunctionTransformer(lambda table: table["text"])
    search = GridSearchCV(
        make_pipeline(pick_text, TermRegressor()), {"termregressor__n_terms": [2, 100]}, cv=2
    )
    fitted = search.fit(frame, frame["stars"]).best_estimator_[-1]
    assert fitted.coef_.shape == (len(fitted.terms_),) == (100,)
    assert not hasattr(fitted, "classes_")
    assert not hasattr(fitted, "predict_proba")
    weights = np.arange(300) % 3
    expected = r2_score(frame["stars"], fitted.predict(frame["text"]), sample_weight=weights)
    assert fitted.score(frame["text"], frame["stars"], weights) == pytest.approx(expected)


def test_row_order_and_threads_do_not_change_the_file(english, chinese, saved):
    rows = list(zip(english[0] + chinese[0], english[1] + chinese[1], strict=True))
    rows = [
        (*row, weight) for row, weight in zip(rows * 2, np.random.default_rng(0).random(1440), strict=True)
    ]
    shuffled = random.Random(0).sample(rows, len(rows))
    first = saved(TermClassifier(n_jobs=1, assess=True).fit(*zip(*rows, strict=True)))
    assert saved(TermClassifier(n_jobs=4, assess=True).fit(*zip(*shuffled, strict=True))) == first
    assert saved(TermClassifier(assess=True, random_state=1).fit(*zip(*rows, strict=True))) != first


def test_whole_weights_are_repeated_rows(english, saved):
    weights = np.random.default_rng(0).integers(0, 4, 360)
    texts, labels = (np.repeat(column, weights) for column in english)
    assert saved(TermClassifier().fit(*english, weights)) == saved(TermClassifier().fit(texts, labels))


@pytest.mark.parametrize("column", [np.array, pd.Series, pl.Series, pa.array, iter])
def test_any_kind_of_column(column, english, saved):
    assert saved(TermClassifier(20).fit(*map(column, english))) == saved(TermClassifier(20).fit(*english))


@pytest.mark.parametrize("n_terms", [1, 37, 200])
def test_it_keeps_the_number_of_terms_asked_for(chinese, n_terms):
    assert len(set(TermClassifier(n_terms).fit(*chinese).terms_)) == n_terms


def test_predict_is_the_largest_probability(chinese):
    classifier = TermClassifier().fit(*chinese)
    assert np.array_equal(
        classifier.predict(chinese[0]),
        classifier.classes_[classifier.predict_proba(chinese[0]).argmax(axis=1)],
    )


def test_chinese_terms_are_readable():
    texts = [f"{start}服务很{end}" for start in ("酒店", "前台", "这里") for end in "好差"] * 3
    terms = TermClassifier(1000).fit(texts, [text[-1] for text in texts]).terms_
    assert {"服务", "好", "差"} <= set(terms)
    assert not {"务很", "店服", "务很好"} & set(terms)


def test_in_a_grid_search_over_processes(english):
    search = GridSearchCV(
        make_pipeline(TermClassifier()),
        {"termclassifier__n_terms": [1, 100]},
        scoring="roc_auc",
        cv=3,
        n_jobs=2,
    )
    assert search.fit(*english).best_params_ == {"termclassifier__n_terms": 100}
    assert search.best_score_ > 0.85


def test_the_parts_in_a_column_transformer(english):
    table = pd.DataFrame({"text": english[0], "length": [len(text) / 100 for text in english[0]]})
    columns = ColumnTransformer(
        [("terms", make_pipeline(TermVectorizer(), ForwardSelector(50)), "text")], remainder="passthrough"
    )
    assert (
        cross_val_score(
            make_pipeline(columns, LogisticRegression()), table, english[1], scoring="roc_auc", cv=3
        ).mean()
        > 0.8
    )
    assert "terms__refund" in columns.fit(table, english[1]).get_feature_names_out()


def test_the_vectorizer_stays_sparse_under_pandas_output(english):
    with sklearn.config_context(transform_output="pandas"):
        assert TermVectorizer().fit_transform(english[0]).format == "csr"
    assert (
        make_pipeline(TermVectorizer()).set_output(transform="pandas").fit_transform(english[0]).format
        == "csr"
    )


@pytest.mark.parametrize("missing", [None, " "])
def test_a_missing_label_is_never_a_class(missing):
    texts, labels = ["good", "bad", "hm"], ["a", "b", missing]
    assert TermClassifier().fit(texts, labels).score(texts, labels) == 1
    with pytest.raises(TermsiftError, match="missing or blank"):
        make_pipeline(TermVectorizer(), ForwardSelector()).fit(texts, labels)


def test_the_vectorizer_counts_as_scikit_learn_does(english):
    texts = [" ".join(filter(str.isalpha, text.lower().split())) for text in english[0]]
    ours, theirs = (
        TermVectorizer(min_texts=3),
        CountVectorizer(token_pattern=r"\S+", ngram_range=(1, 2), min_df=3),
    )
    assert (ours.fit_transform(texts) != theirs.fit_transform(texts)).nnz == 0
    assert (ours.transform(texts[::-1]) != theirs.transform(texts[::-1])).nnz == 0
    assert ours.get_feature_names_out().tolist() == theirs.get_feature_names_out().tolist()


def test_any_scikit_learn_selector(english):
    assert len(TermClassifier(selector=SelectKBest(chi2, k=30)).fit(*english).terms_) == 30
    assert len(TermClassifier(12, selector=SelectKBest(chi2, k=30)).fit(*english).terms_) == 12


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_terms": 0}, "1 or more"),
        ({"n_terms": "all"}, "unless it is 'auto'"),
        ({"selector": "forwards"}, "Did you mean 'forward'"),
        ({"learner": "tree"}, "svm, logistic, naive-bayes"),
        ({"n_jobs": 0}, "n_jobs"),
        ({"random_state": -1}, "seed"),
        ({"ban": "refund"}, "list of words"),
        ({"ban": iter(["refund"])}, "list of words"),
        ({"ban": ["refund"], "keep": ["a refund"]}, "banned"),
        ({"n_terms": 1, "keep": ["a", "b"]}, "room for 1"),
        ({"recall": {"negative": 90}}, "at most 1"),
        ({"recall": {"negativ": 0.9}}, "Did you mean 'negative'"),
        ({"recall": {"negative": 0.9}, "precision": {"negative": 0.9}}, "one goal"),
        ({"lexicon": {"good": 1}, "learner": "naive-bayes"}, "cannot weigh a lexicon"),
    ],
)
def test_a_bad_setting_is_named(english, options, message):
    with pytest.raises(TermsiftError, match=message):
        TermClassifier(**options).fit(*english)


@pytest.mark.parametrize("weights", [[1], [-1] * 360, [np.nan] * 360, [1e18] * 360, ["x"] * 360])
def test_bad_weights_are_refused(english, weights):
    with pytest.raises(TermsiftError, match="weight"):
        TermClassifier().fit(*english, weights)
