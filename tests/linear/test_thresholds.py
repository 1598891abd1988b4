import numpy as np
import pytest
from scipy.stats import binom

from termsift.linear.thresholds import choose_threshold, likeliest_start, rows_needed


def draw(random, n_rows):
    """Uniform scores, each the probability that its row is right."""
    scores = random.random(n_rows)
    return scores, random.random(n_rows) > scores


@pytest.mark.parametrize("among_accepted", [False, True])
def test_the_true_rate_is_under_the_limit_95_times_in_100_and_not_far_under(among_accepted):
    random, rates = np.random.default_rng(0), []
    for _ in range(400):
        scores, is_error = draw(random, 1000)
        start = likeliest_start(scores, 1 - scores, np.ones(1000)) if among_accepted else np.inf
        found = choose_threshold(scores, is_error, 0.15, among_accepted=among_accepted, start=start)
        accepted = 1 - found.value
        if found.is_supported:
            rates.append(accepted / 2 if among_accepted else accepted**2 / 2)
    assert len(rates) > 350
    assert np.mean(np.array(rates) <= 0.15) >= 0.93
    assert np.median(rates) > 0.1


def test_it_allows_as_many_errors_as_the_binomial_test_does():
    scores, is_error = draw(np.random.default_rng(1), 500)
    found = choose_threshold(scores, is_error, 0.1)
    n_errors = is_error[scores >= found.value].sum()
    assert binom.cdf(n_errors, 500, 0.1) <= 0.05 < binom.cdf(n_errors + 1, 500, 0.1)


def test_the_search_stops_at_the_first_failure_though_a_lower_threshold_would_pass():
    is_error = np.repeat([False, True, False], [50, 10, 900])
    found = choose_threshold(-np.arange(960), is_error, 0.1, among_accepted=True, start=-40)
    assert found.value == -50.5


def test_too_few_rows_give_the_threshold_with_no_error():
    found = choose_threshold(np.array([4, 3, 2, 1]), np.array([0, 0, 1, 0], bool), 0.3)
    assert found == (2.5, False, 0)
    assert not choose_threshold(np.zeros(0), np.zeros(0, bool), 0.3).is_supported


def test_ties_stay_together_and_infinite_scores_stay_as_they_are():
    scores = np.repeat([np.inf, 2, 1, -np.inf], [1, 99, 50, 50])
    is_error = np.repeat([True, False, True], [1, 129, 70])
    assert choose_threshold(scores, is_error, 0.05) == (1.5, True, 0.005)


def test_large_weights_are_no_more_evidence_and_rows_without_weight_are_none():
    scores, is_error = np.arange(100), np.zeros(100, bool)
    assert choose_threshold(scores, is_error, 0.03).is_supported
    assert not choose_threshold(scores, is_error, 0.03, 1000.0 * (scores > 5)).is_supported


def test_the_rows_needed_are_just_enough():
    needed = rows_needed(0, 0.03)
    for n_rows in (needed - 1, needed):
        found = choose_threshold(np.arange(n_rows), np.zeros(n_rows, bool), 0.03)
        assert found.is_supported == (n_rows == needed)
    assert rows_needed(0, 0) is None
