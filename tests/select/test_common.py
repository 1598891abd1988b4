"""What holds for every matrix selector."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from termsift import (
    ForwardSelector,
    ReductSelector,
    TermClassifier,
    TermSelector,
    TermsiftError,
    TermVectorizer,
    ThreeWaySelector,
)

SELECTORS = [
    TermSelector(k=2),
    TermSelector("pmi", k=2, importance="mean", across="round-robin", share_for=0.5),
    ThreeWaySelector(k=2),
    ReductSelector(),
    ForwardSelector(k=2),
]
every_selector = pytest.mark.parametrize("selector", SELECTORS, ids=lambda selector: type(selector).__name__)


def with_k(selector, k):
    return clone(selector).set_params(k=k)


@parametrize_with_checks(SELECTORS)
def test_estimator_checks(estimator, check):
    check(estimator)


@every_selector
@pytest.mark.parametrize("k", [1, 7, 12, 10**9])
def test_it_keeps_k_terms_or_all(selector, k, table):
    X, y = table(n_classes=2)
    X[:, 0], X[:, 1], X[0] = 0, 1, 0
    kept = with_k(selector, k).fit(X, y).selected_.tolist()
    assert len(kept) == len(set(kept)) == min(k, 12)
    assert (0 in kept) == (k >= 12)


@every_selector
def test_a_matrix_with_no_counts(selector):
    assert with_k(selector, 2).fit(np.zeros((30, 3)), [0, 1] * 15).selected_.tolist() == [0, 1]


@every_selector
@pytest.mark.parametrize("k", [0, -1, 2.5, True, "all"])
def test_a_bad_k(selector, k, table):
    with pytest.raises(TermsiftError, match="k must be a whole number, 1 or more"):
        with_k(selector, k).fit(*table())


@every_selector
@pytest.mark.parametrize("seed", range(6))
def test_row_order_and_writing_out_weights_change_nothing(selector, seed, table):
    X, y = table(seed, n_terms=30, n_classes=2 + seed, rate=0.2)
    rng = np.random.default_rng(seed)
    weights = rng.integers(1, 4, len(y))
    rows = rng.permutation(np.arange(len(y)).repeat(weights))
    weighted = with_k(selector, 10).fit(sparse.csr_array(X), y, sample_weight=weights)
    assert weighted.selected_.tolist() == with_k(selector, 10).fit(X[rows], y[rows]).selected_.tolist()


@every_selector
@pytest.mark.parametrize("weight", [1e-300, 1 / 200, 0.7, 2.5, 1e300])
def test_even_weights_that_are_not_numbers_of_rows_change_nothing(selector, weight, table):
    X, y = table(n_rows=200, n_terms=60, n_classes=2, rate=0.05)
    selector = clone(selector) if isinstance(selector, ReductSelector) else with_k(selector, 10)
    expected = selector.fit(X, y).selected_.tolist()
    assert selector.fit(X, y, sample_weight=np.full(len(y), weight)).selected_.tolist() == expected


@pytest.mark.parametrize("name", ["reduct", "three-way", "chi2"])
def test_weights_that_sum_to_one_change_no_classifier(name, english):
    texts, labels = english
    classifier = TermClassifier("auto" if name == "reduct" else 50, selector=name)
    expected = set(classifier.fit(texts, labels).terms_)
    assert (
        set(classifier.fit(texts, labels, sample_weight=np.full(len(texts), 1 / len(texts))).terms_)
        == expected
    )


@every_selector
def test_in_a_pipeline(selector, english):
    texts, labels = english
    pipeline = make_pipeline(TermVectorizer(), with_k(selector, 150), MultinomialNB()).fit(texts, labels)
    names = pipeline[:-1].get_feature_names_out()
    assert len(names) == 150
    assert set(names) < set(pipeline[0].terms_)
    assert pipeline.score(texts, labels) > 0.8


@every_selector
def test_column_names(selector, table):
    X, y = table()
    frame = pd.DataFrame(X).add_prefix("t")
    fitted = with_k(selector, 3).set_output(transform="pandas").fit(frame, y)
    assert list(fitted.transform(frame)) == [f"t{column}" for column in sorted(fitted.selected_)]


@pytest.mark.parametrize("selector", SELECTORS[:4], ids=lambda selector: type(selector).__name__)
def test_no_dense_table_of_classes_by_terms(selector):
    n_classes, n_terms = 150, 20_000
    X = sparse.random_array((600, n_terms), density=0.001, rng=0, format="csr").ceil()
    y = np.arange(600) % n_classes
    with_k(selector, 200).fit(X[:, :300], y)
    tracemalloc.start()
    with_k(selector, 200).fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < n_classes * n_terms * 8 / 3


def test_forward_selection_passes_over_copies(with_counts):
    X, y = with_counts([30, 30], *[[20, 0]] * 5)
    others = (np.arange(60) // 10 == 2).astype(int)
    X = np.column_stack([X, others])
    assert TermSelector(k=2).fit(X, y).selected_.tolist() == [0, 1]
    assert ForwardSelector(k=2).fit(X, y).selected_.tolist() == [0, 5]
