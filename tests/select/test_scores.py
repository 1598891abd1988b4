import math
import pickle
from statistics import NormalDist

import numpy as np
import pytest
from scipy import sparse, stats
from scipy.spatial import distance
from sklearn.feature_selection import SelectKBest, mutual_info_classif
from sklearn.metrics import roc_auc_score

from termsift import TermsiftError, TermVectorizer, scores
from termsift.select.contingency import ContingencyTable
from termsift.select.formulas import SCORES

pytestmark = pytest.mark.filterwarnings("error")

every_score = pytest.mark.parametrize("score", [getattr(scores, name) for name in SCORES], ids=list(SCORES))
IMPORTANCES = [None, "min", "mean", "max"]

# A = 3, B = 1, C = 1 and D = 5, so p = 3/4 and q = 1/6.
ON_PAPER = {
    "document_frequency": 4,
    "term_frequency": 8,
    "chi2": 10 * 14**2 / (4 * 6 * 4 * 6),
    "signed_chi2": 10 * 14**2 / (4 * 6 * 4 * 6),
    "pmi": math.log(30 / 16),
    "information_gain": stats.entropy([4, 6]) - 0.4 * stats.entropy([3, 1]) - 0.6 * stats.entropy([1, 5]),
    "fisher": 49 / 47,
    "log_odds_ratio": math.log(77 / 9),
    "bns": NormalDist().inv_cdf(3 / 4) - NormalDist().inv_cdf(1 / 6),
    "gss": 0.14,
    "hellinger": distance.euclidean(np.sqrt([3 / 4, 1 / 4]), np.sqrt([1 / 6, 5 / 6])),
    "auc": 19 / 24,
    "dfs": 9 / 17,
    "gini": 81 / 256,
}


@every_score
def test_values_worked_out_on_paper(score, with_counts):
    X, y = with_counts([4, 6], [3, 1])
    assert score(2 * X, y, label=0) == pytest.approx([ON_PAPER[score.__name__]])


def test_every_score_is_public():
    assert sorted(scores.__all__) == sorted(SCORES) == sorted(ON_PAPER)


@pytest.mark.parametrize("n_classes", [2, 7])
def test_independent_references(table, n_classes):
    X, y = table(n_rows=150, n_classes=n_classes)
    held = (X > 0).astype(int)
    for k in range(n_classes):
        tables = [stats.contingency.crosstab(column, y == k).count for column in held.T]
        chi2 = [stats.chi2_contingency(cells, correction=False).statistic for cells in tables]
        assert scores.chi2(X, y, label=k) == pytest.approx(chi2)
        signs = [np.sign(stats.pearsonr(column, (y == k) * 1.0).statistic) for column in held.T]
        assert scores.signed_chi2(X, y, label=k) == pytest.approx(np.multiply(signs, chi2))
        gains = mutual_info_classif(held, y == k, discrete_features=True)
        assert scores.information_gain(X, y, label=k) == pytest.approx(gains)
        areas = np.array([roc_auc_score(y == k, column) for column in held.T])
        assert scores.auc(X, y, label=k) == pytest.approx(np.maximum(areas, 1 - areas))


def test_documents_are_counted_and_not_occurrences():
    vectorizer = TermVectorizer(max_words=1)
    X = vectorizer.fit_transform(["good" + " zz" * 20, *["good"] * 3, *["bad"] * 4])
    y = [1] * 4 + [0] * 4
    assert vectorizer.terms_ == ["bad", "good", "zz"]
    for found in (scores.chi2(X, y, label=1), scores.chi2(X, y, across="max"), scores.signed_chi2(X, y)):
        assert found == pytest.approx([8, 8, 8 / 7])
    assert scores.chi2(X, y) == pytest.approx([16, 16, 16 / 7])


@every_score
def test_classes_combine(score, table):
    X, y = table(n_classes=6)
    by_class = np.array([score(X, y, label=k) for k in range(6)])
    assert score(X, y, across="max") == pytest.approx(by_class.max(axis=0))
    total = by_class[0] if "frequency" in score.__name__ else by_class.clip(0).sum(axis=0)
    assert score(X, y) == pytest.approx(total)


@every_score
def test_select_k_best_finds_the_terms_of_both_classes(score, with_counts):
    X, y = with_counts([20, 20], [3, 3], [18, 1], [2, 3], [1, 18])
    selector = pickle.loads(pickle.dumps(SelectKBest(score, k=2)))
    assert selector.fit(X, y).get_support(indices=True).tolist() == [1, 3]


@every_score
@pytest.mark.parametrize("importance", IMPORTANCES)
@pytest.mark.parametrize("n_classes", [2, 6])
def test_weights_are_repeats_and_all_is_finite(score, importance, n_classes, table):
    X, y = table(n_classes=n_classes)
    X[:, 0], X[:, 1] = 0, 1
    weights = np.random.default_rng(0).integers(4, size=len(y))
    weighted = score(sparse.csc_array(X), y, importance, sample_weight=weights)
    assert np.isfinite(weighted).all()
    assert weighted == pytest.approx(score(X.repeat(weights, 0), y.repeat(weights), importance), abs=1e-9)


@every_score
@pytest.mark.parametrize("importance", IMPORTANCES[1:])
def test_importance_changes_nothing_where_every_count_is_one(score, importance, table):
    X, y = table(n_classes=6)
    X[0] = 0
    assert score(X > 0, y, importance=importance) == pytest.approx(score(X > 0, y))


@pytest.mark.parametrize(("importance", "absent"), [("min", np.min), ("mean", np.mean), ("max", np.max)])
@pytest.mark.parametrize("n_classes", [2, 6])
def test_importance_tally_agrees_with_its_definition(importance, absent, n_classes, table):
    X, y = table(n_terms=5, n_classes=n_classes)
    X[[3, -1]] = 0
    expected = np.zeros((n_classes, 4, X.shape[1]))
    for row, own in zip(X, y, strict=True):
        shares = row / max(row.max(), 1)
        lacking = (absent(shares[row > 0]) if row.any() else 1) * (row == 0)
        for k in range(n_classes):
            expected[k, int(k != own)] += shares
            expected[k, 2 + (k != own)] += lacking

    def count(rows):
        return ContingencyTable.count(
            sparse.csc_matrix(X[rows]), y[rows], n_classes, np.ones(len(y))[rows], importance
        )

    contingency = count(slice(25)) + count(slice(25, None))
    assert np.array([contingency.of_class(k) for k in range(n_classes)]) == pytest.approx(expected)
    classes, terms, cells = (contingency * 2).take(np.arange(1, 5)).of_cells()
    assert np.transpose(cells) == pytest.approx(2 * expected[classes, :, terms + 1])


@pytest.mark.parametrize("importance", IMPORTANCES)
def test_row_order_changes_no_bit(importance, table):
    X, y = table(n_rows=300)
    rng = np.random.default_rng(0)
    weights, order = rng.exponential(size=len(y)), rng.permutation(len(y))
    shuffled = scores.chi2(X[order], y[order], importance, sample_weight=weights[order])
    assert shuffled.tolist() == scores.chi2(X, y, importance, sample_weight=weights).tolist()


def test_stored_zeros_and_repeated_cells_are_read_and_left_alone():
    X = sparse.csr_matrix(([1, 1, 0, 2], [0, 0, 1, 1], [0, 3, 4]))
    assert scores.document_frequency(X, [0, 1]).tolist() == [1, 1]
    assert X.data.tolist() == [1, 1, 0, 2]


def test_small_integer_types_do_not_overflow():
    X = np.full((400, 1), 100, np.int8)
    assert scores.term_frequency(X, [0, 1] * 200).tolist() == [40_000]


def test_pmi_of_an_absent_term_is_below_that_of_any_present_one(with_counts):
    absent, rare = scores.pmi(*with_counts([50, 50], [0, 1], [1, 50]), label=0)
    assert absent < rare < 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"X": [[-1], [1]]}, "Negative"),
        ({"X": [[np.nan], [1]]}, "NaN"),
        ({"X": [[np.inf], [1]]}, "infinity"),
        ({"y": [1, 1]}, "one class"),
        ({"importance": "sum"}, "min, mean, max"),
        ({"across": "mean"}, "sum, max"),
        ({"label": "1"}, "Choose from: 0, 1"),
        ({"sample_weight": [1, -1]}, "none negative"),
    ],
)
def test_mistakes(arguments, message):
    with pytest.raises(TermsiftError, match=message):
        scores.chi2(**{"X": [[0], [1]], "y": [0, 1]} | arguments)
