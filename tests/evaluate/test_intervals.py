"""Intervals hold the true score about 95 times in 100, in simulations where it is known."""

import numpy as np
import pytest

from termsift.evaluate.performance import Performance
from termsift.linear.metrics import Confusion


def population(shares, recalls):
    """The share of all texts in each cell. A class's errors go to the others by their size."""
    shares = np.array(shares) / np.sum(shares)
    errors = shares * (1 - np.eye(len(shares)))
    errors *= ((1 - np.array(recalls)) / errors.sum(axis=1))[:, None]
    return shares[:, None] * (errors + np.eye(len(shares)) * recalls)


@pytest.mark.parametrize(
    ("cells", "n_texts", "class_weights", "spread"),
    [
        (population([1, 1], 0.8), 30, 1, 0),
        (population([10, 1], [0.97, 0.65]), 300, 1, 0),
        (population([1, 1, 1], 0.99), 300, 1, 0),
        (population([10, 1], [0.97, 0.65]), 30, [10, 1], 0),
        (population([10, 1], [0.97, 0.65]), 500, [0.01, 0.001], 0),
        (population([3, 1], [0.9, 0.7]), 300, 1, 1),
        (population([1] * 100, 0.5), 500, 1, 0),
    ],
    ids=[
        "small",
        "skewed",
        "nearly perfect",
        "small, stratified",
        "stratified",
        "uneven weights",
        "tiny classes",
    ],
)
def test_coverage(cells, n_texts, class_weights, spread):
    rng, n_classes = np.random.default_rng(0), len(cells)
    class_weights = np.broadcast_to(class_weights, n_classes)
    drawing = (cells / class_weights[:, None]).ravel()
    f1 = 2 * cells.diagonal() / (cells.sum(axis=0) + cells.sum(axis=1))
    held, widths, estimates = [], [], []
    for _ in range(300):
        drawn = rng.choice(cells.size, n_texts, p=drawing / drawing.sum())
        weights = class_weights[drawn // n_classes] * rng.lognormal(0, spread, n_texts)
        scores = Performance.of(
            range(n_classes), Confusion.of(*divmod(drawn, n_classes), weights, None, n_classes)
        )
        last = scores.classes[-1]
        truths = [
            (f1[[entry.texts > 0 for entry in scores.classes]].mean(), scores.macro_f1_interval),
            (cells.trace(), scores.accuracy_interval),
            (f1[-1], last.f1_interval),
            (cells[-1, -1] / cells[:, -1].sum(), last.precision_interval),
            (cells[-1, -1] / cells[-1].sum(), last.recall_interval),
        ]
        held.append([low <= truth <= high for truth, (low, high) in truths])
        widths.append(np.ptp(scores.macro_f1_interval))
        estimates.append(scores.macro_f1)
    assert np.mean(held, axis=0).min() > 0.9
    assert np.mean(widths) < 1.5 * 2 * 1.96 * np.std(estimates)


def test_a_perfect_score_on_two_texts_is_marked_and_has_a_wide_interval():
    scores = Performance.of(["a", "b"], Confusion.recorded([(0, 0, 98), (1, 1, 2)]))
    assert scores.small_classes == ["b"]
    assert scores.classes[1].recall_interval == pytest.approx((0.342, 1), abs=0.001)
    assert scores.macro_f1_interval[0] < 0.8
