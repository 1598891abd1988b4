"""The table of predictions and the statistics, against scikit-learn, SciPy and their definitions."""

import itertools

import numpy as np
import pytest
from scipy.stats import binomtest
from sklearn.metrics import f1_score, multilabel_confusion_matrix

from termsift.linear.metrics import Confusion, f1_gaps
from termsift.linear.statistics import could_be_best, wilson


def rows_of(seed, tags):
    random = np.random.default_rng(seed)
    y, predicted = random.random((2, 60, 4)) < 0.3 if tags else random.integers(4, size=(2, 60))
    return y, predicted, random.random(60)


@pytest.mark.parametrize("tags", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_the_table_agrees_with_scikit_learn_whole_in_parts_and_as_recorded(seed, tags):
    y, predicted, weights = rows = rows_of(seed, tags)
    whole = Confusion.of(*rows)
    parts = Confusion.of(*(part[:1] for part in rows)) + Confusion.of(*(part[1:] for part in rows))
    recorded = Confusion.recorded([], whole.tag_counts()) if tags else Confusion.recorded(whole.cells())
    counts = multilabel_confusion_matrix(y, predicted, sample_weight=weights).reshape(-1, 4)[:, [3, 1, 2, 0]]
    for table in (whole, parts, recorded):
        assert table.tag_counts() == pytest.approx(counts)
        for average, score in ((None, table.f1), ("macro", table.macro_f1), ("micro", table.micro_f1)):
            assert score == pytest.approx(f1_score(y, predicted, average=average, sample_weight=weights))


def test_an_unknown_tag_is_not_counted():
    y, predicted, weights = rows_of(0, tags=True)
    known = np.random.default_rng(1).random(y.shape) < 0.5
    for k, counts in enumerate(Confusion.of(y, predicted, weights, known).tag_counts()):
        own = known[:, k]
        assert counts == pytest.approx(Confusion.of(y[own], predicted[own], weights[own]).tag_counts()[k])


@pytest.mark.parametrize(("hits", "n"), [(0, 7), (3, 10), (50, 50), (412, 1000)])
def test_wilson_agrees_with_scipy(hits, n):
    assert wilson(hits / n, n) == pytest.approx(binomtest(hits, n).proportion_ci(method="wilson"))


@pytest.mark.parametrize(("fixed", "broken"), [(40, 60), (15, 6), (2, 9)])
def test_for_accuracy_the_paired_test_is_the_sign_test(fixed, broken):
    first = np.repeat([1, 0, 0], [fixed, broken, 50])
    second = np.repeat([0, 1, 0], [fixed, broken, 50])
    _, accuracy, _ = f1_gaps(np.zeros_like(first), first, second, np.ones(len(first)))
    exact = binomtest(min(fixed, broken), fixed + broken, alternative="less").pvalue
    assert accuracy.p_value == pytest.approx(exact, rel=0.08)


@pytest.mark.parametrize("seed", range(5))
def test_p_values_are_close_to_those_of_every_swap(seed):
    random = np.random.default_rng(seed)
    y, first = random.integers(2, size=(2, 80))
    second = np.where(np.arange(80) < 13, 1 - first, first)
    swaps = np.pad(list(itertools.product([False, True], repeat=13)), [(0, 0), (0, 67)])

    def f1s(given):
        right = np.array([((given == k) & (y == k)).sum(axis=1) for k in (0, 1)])
        return 2 * right / [(given == k).sum(axis=1) + (y == k).sum() for k in (0, 1)]

    gaps = f1s(np.where(swaps, first, second)) - f1s(np.where(swaps, second, first))
    macro, _, by_label = f1_gaps(y, first, second, np.ones(80))
    for own, p_value in zip([gaps.mean(axis=0), *gaps], [macro.p_value, *by_label.p_value], strict=True):
        exact = np.mean(own * np.sign(own[0]) >= abs(own[0]) - 1e-12)
        # With so few rows it may be cautious by about one row's worth, but never rash.
        assert 0.9 * exact <= p_value <= exact + 0.15


@pytest.mark.parametrize(("n_rows", "recalls", "slack"), [(30, (0.97, 0.9), 2), (400, (0.9, 0.8), 1.3)])
def test_the_interval_of_a_gap_holds_the_truth(n_rows, recalls, slack):
    random = np.random.default_rng(0)

    def gap(n):
        y = (random.random(n) < 0.3).astype(int)
        first, second = (np.where(random.random(n) < recall, y, 1 - y) for recall in recalls)
        return f1_gaps(y, first, second, np.ones(n))[0]

    truth, (low, high) = gap(100_000).size, np.transpose([gap(n_rows).bounds for _ in range(100)])
    assert np.mean((low <= truth) & (truth <= high)) >= 0.93
    assert np.mean(high - low) < slack * 2 * 1.96 * np.std((low + high) / 2)


def test_equals_are_seldom_put_below_a_winner_that_was_picked_afterwards():
    random = np.random.default_rng(0)
    truth = np.append(np.zeros(34), -4)[:, None]
    kept = np.array(
        [could_be_best(truth + random.normal(size=(35, 5)) + 9 * random.random(5)) for _ in range(300)]
    )
    assert kept[:, :-1].mean() > 0.95
    assert kept[:, -1].mean() < 0.01
