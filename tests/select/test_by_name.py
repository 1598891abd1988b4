import numpy as np
import pytest
from scipy import sparse
from sklearn.feature_selection import RFE, SelectFromModel, SelectKBest, VarianceThreshold, chi2
from sklearn.svm import LinearSVC

import termsift
from termsift import ReductSelector, TermClassifier, TermSelector, TermsiftError, ThreeWaySelector
from termsift.select.by_name import NAMES, select_columns


def columns(selector, X, y, sizes, weights=None):
    weights = np.ones(len(y)) if weights is None else weights
    return [kept.tolist() for kept in select_columns(selector, sparse.csc_matrix(X), y, weights, sizes)]


@pytest.mark.parametrize("n_classes", [2, 5])
@pytest.mark.parametrize(
    ("name", "selector"),
    [
        ("chi2", TermSelector(across="round-robin")),
        ("Log-Odds-Ratio:mean", TermSelector("log_odds_ratio", importance="mean", across="round-robin")),
        ("term_frequency", TermSelector("term_frequency")),
        ("three_way", ThreeWaySelector()),
        ("reduct", ReductSelector()),
    ],
)
def test_a_name_is_its_selector(name, selector, n_classes, table):
    X, y = table(n_terms=50, n_classes=n_classes)
    expected = [selector.set_params(k=k).fit(X, y).selected_.tolist() for k in (5, 20)]
    assert columns(name, X, y, [5, 20]) == expected


@pytest.mark.parametrize("name", [*NAMES, "chi2:min"])
def test_every_name_makes_a_model_that_stands_alone(name, chinese, tmp_path):
    texts, labels = chinese
    classifier = TermClassifier(100, name, n_jobs=1).fit(texts, labels)
    assert len(classifier.terms_) == 100
    assert classifier.score(texts, labels) > 0.8
    classifier.save(tmp_path / "model.json")
    assert (termsift.load(tmp_path / "model.json").predict(texts) == classifier.predict(texts)).all()


@pytest.mark.parametrize("name", ["chi2:max", "pmi", "three-way", "reduct"])
@pytest.mark.parametrize("sizes", [(1, 1), (30, 1), (20, 20, 2, 1)])
def test_tiny_classes(name, sizes):
    labels = [f"c{k}" for k, size in enumerate(sizes) for _ in range(size)]
    texts = [f"{label} n{at}" for at, label in enumerate(labels)]
    classifier = TermClassifier(selector=name, assess=True).fit(texts, labels)
    assert len(classifier.classes_) == len(sizes)
    assert classifier.predict(["c0"]).tolist() == ["c0"]


def test_the_reduct_needs_no_count(english):
    by_name = TermClassifier(selector="reduct").fit(*english)
    assert by_name.terms_ == TermClassifier(selector=ReductSelector()).fit(*english).terms_
    assert set(by_name.terms_) < set(TermClassifier(len(by_name.terms_) + 5, "reduct").fit(*english).terms_)


@pytest.mark.parametrize(
    "selector",
    [SelectKBest(chi2), RFE(LinearSVC(), step=0.5), SelectFromModel(LinearSVC(), threshold=-np.inf)],
    ids=lambda selector: type(selector).__name__,
)
def test_scikit_learn_selectors_get_the_count(selector, table):
    assert [len(kept) for kept in columns(selector, *table(), [3, 99])] == [3, 12]


@pytest.mark.parametrize("unit", [1, 0.01])
def test_a_selector_without_weights_sees_repeats(unit, table):
    X, y = table(n_terms=60)
    weights = np.where(np.arange(len(y)) < 10, 12, 1)
    repeated = (
        SelectKBest(chi2).fit(X.repeat(weights, 0), y.repeat(weights)).get_support(indices=True).tolist()
    )
    assert columns(SelectKBest(chi2), X, y, [None], weights * unit) == [repeated]
    assert columns(SelectKBest(chi2), X, y, [None]) != [repeated]


def test_huge_weights_are_not_written_out(table):
    X, y = table()
    assert len(columns(SelectKBest(chi2), X, y, [3], np.geomspace(1, 1e15, len(y)))[0]) == 3


@pytest.mark.parametrize(
    ("selector", "message"),
    [
        ("threeway", r"Did you mean 'three-way'\? Choose from: auto, forward, three-way, reduct, doc"),
        ("chi2:sum", "min, mean, max"),
        ("reduct:max", "Only a score"),
        (ReductSelector, r"ReductSelector\(\)"),
        (VarianceThreshold(), "Leave n_terms at 'auto'"),
    ],
)
def test_mistakes(selector, message, english):
    with pytest.raises(TermsiftError, match=message):
        TermClassifier(10, selector).fit(*english)
