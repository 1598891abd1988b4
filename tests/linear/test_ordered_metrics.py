"""Spearman's correlation and the mean absolute error, against SciPy, the jackknife and simulation."""

import numpy as np
import pytest
from scipy.stats import spearmanr

from termsift.linear.ordered_metrics import Clusters, mean_absolute_error, spearman


def draw(random, n):
    """Stars, and noisy predictions of them with some ties."""
    quality = random.normal(size=n)
    stars = np.digitize(quality, [-1, -0.3, 0.3, 1]) + 1.0
    return stars, (3 + quality + random.normal(size=n)).round(1)


@pytest.mark.parametrize("seed", range(3))
def test_a_weight_is_so_many_copies(seed):
    random = np.random.default_rng(seed)
    y, predicted = draw(random, 50)
    weights = random.integers(1, 4, 50)
    expected = spearmanr(y.repeat(weights), predicted.repeat(weights)).statistic
    assert spearman(y, predicted, weights).value == pytest.approx(expected)


@pytest.mark.parametrize("figure", [spearman, mean_absolute_error])
def test_a_rows_effect_is_what_leaving_it_out_takes_away(figure):
    y, predicted = draw(np.random.default_rng(0), 300)
    whole = figure(y, predicted, np.ones(300))
    without = [figure(y, predicted, 1.0 - np.eye(300)[row]).value for row in range(30)]
    np.testing.assert_allclose(whole.effects[:30], whole.value - np.array(without), rtol=0.03, atol=2e-5)


@pytest.mark.parametrize("n", [25, 200])
def test_the_intervals_hold_the_true_figures(n):
    random = np.random.default_rng(n)
    population = *draw(random, 100_000), np.ones(100_000)
    true = np.array([spearman(*population).value, mean_absolute_error(*population).value])
    clusters, intervals = Clusters(np.arange(n), np.ones(n)), []
    for _ in range(500):
        rows = *draw(random, n), np.ones(n)
        correlation, error = spearman(*rows), mean_absolute_error(*rows)
        intervals.append([clusters.correlation_interval(correlation), clusters.error_interval(error)])
    low, high = np.moveaxis(intervals, 2, 0)
    coverage = ((low <= true) & (true <= high)).mean(axis=0)
    assert ((coverage > 0.925) & (coverage < 0.99)).all()


def test_copies_do_not_narrow_an_interval():
    y, predicted = draw(np.random.default_rng(0), 40)

    def interval(copies):
        weights = np.ones(40 * copies)
        error = mean_absolute_error(y.repeat(copies), predicted.repeat(copies), weights)
        return Clusters(np.arange(40).repeat(copies), weights).error_interval(error)

    assert interval(10) == pytest.approx(interval(1))


def test_three_rows_in_order_prove_nothing():
    y, weights = np.arange(3.0), np.ones(3)
    assert Clusters(y, weights).correlation_interval(spearman(y, y, weights))[0] < 0
