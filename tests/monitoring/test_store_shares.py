import numpy as np
import pytest

import termsift
from termsift.data.dataset import content_keys
from termsift.linear.statistics import wilson
from termsift.monitoring.prediction_powered import ppi_mean


@pytest.mark.parametrize(
    ("n", "share", "noise"), [(25, 0.1, 0.1), (50, 0.4, 0.2), (300, 0.2, 0.2), (50, 0.3, 5)]
)
def test_the_interval_holds_the_truth_and_is_no_wider_than_wilsons(n, share, noise):
    random = np.random.default_rng(0)
    y = random.random((n, 2000)) < share
    predictions = 0.6 * y + random.normal(0.1, noise, y.shape)
    low, high = wilson(*ppi_mean(y, predictions, 0.6 * share + 0.1, np.ones(y.shape)))
    assert ((low <= share) & (share <= high)).mean() >= 0.93
    assert (high - low).mean() <= np.ptp(wilson(y.mean(axis=0), n), axis=0).mean()


def store_of(path, texts, labels, n_random):
    """A store in which the start of the random order is labelled."""
    store = termsift.Labels(path, ["bad", "good"])
    store.add(texts)
    for row in np.argsort(content_keys(texts))[:n_random]:
        store.set(texts[row], labels[row])
    return store


def test_a_random_sample_corrects_a_biased_model(tmp_path):
    labels = ["bad", "good"] * 300
    texts = [f"{'awful' if label == 'bad' else 'fine'} kettle {at}" for at, label in enumerate(labels)]
    blind = termsift.Model(["bad", "good"], ["fine"], [[0, 5]], [0, 0], [0.2, 0.8])
    found = termsift.monitor(blind, store_of(tmp_path / "a.labels", texts, labels, 60))
    low, high = found.intervals["bad"]
    assert (found.random_texts, found.raw_shares["bad"]) == (60, 0)
    assert 0.4 < low <= found.shares["bad"] <= 0.5 < high < 0.6
    assert sum(found.shares.values()) == pytest.approx(1)
    assert "60 random texts" in repr(found)


def test_a_model_that_has_memorised_the_sample_does_not_narrow_the_interval(tmp_path):
    random = np.random.default_rng(0)
    texts = [" ".join("".join(random.choice(list("abcdefgh"), 3)) for _ in range(8)) for _ in range(400)]
    labels = random.choice(["bad", "good"], 400).tolist()
    store = store_of(tmp_path / "a.labels", texts, labels, 60)
    low, high = termsift.monitor(termsift.train(store, assess=False).model, store).intervals["bad"]
    assert high - low > 0.22
