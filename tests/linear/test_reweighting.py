import numpy as np
import pytest

from termsift.linear.reweighting import as_hard_as_random, at_mix


def test_overlapping_tags_are_each_raked_to_their_share():
    random = np.random.default_rng(0)
    tags = random.random((400, 3)) < 0.4
    tags[:, 1] |= tags[:, 0] & (random.random(400) < 0.5)
    shares = np.array([0.1, 0.3, 0.6])
    weights = at_mix(tags, np.ones(400), shares, np.ones(400, bool))
    assert np.average(tags, axis=0, weights=weights) == pytest.approx(shares, abs=0.002)


def test_hidden_rows_do_not_sway_the_weights():
    y, seen = np.array([0, 0, 0, 1, 0, 0]), np.arange(6) < 4
    weights = [at_mix(labels, np.ones(6), np.array([0.5, 0.5]), seen) for labels in (y, np.where(seen, y, 1))]
    assert weights[0][seen].tolist() == weights[1][seen].tolist()


@pytest.mark.parametrize("chosen", [(2, 2), (8, 1)], ids=["doubts", "easy texts"])
def test_chosen_rows_come_to_do_as_well_as_random_ones(chosen):
    random = np.random.default_rng(0)
    y, is_random = random.integers(2, size=800), np.arange(800) < 200
    merits = np.where(is_random, random.beta(3, 1, 800), random.beta(*chosen, 800))
    weights = as_hard_as_random(y, np.ones(800), merits, is_random)
    assert abs(merits.mean() - 0.75) > 0.09
    assert np.average(merits, weights=weights) == pytest.approx(0.75, abs=0.03)
    assert np.bincount(y, weights) == pytest.approx(np.bincount(y))


def test_a_gap_that_chance_explains_changes_nothing():
    merits = np.append(np.linspace(0, 1, 20), np.linspace(0.02, 1, 60))
    assert (as_hard_as_random(np.zeros(80, int), np.ones(80), merits, np.arange(80) < 20) == 1).all()


def test_two_random_rows_cannot_overturn_many():
    merits = np.append([0.0, 0.0], np.arange(126) % 2)
    weights = as_hard_as_random(np.zeros(128, int), np.ones(128), merits, np.arange(128) < 2)
    assert np.average(merits, weights=weights) > 0.4
