"""Intervals hold the true score about 95 times in 100, in simulations where it is known."""

import numpy as np
import pytest
from scipy.stats import binomtest

import termsift
from termsift.evaluation.performance import Performance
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
    assert scores.classes[1].recall_interval == pytest.approx((0.158, 1), abs=0.001)
    assert scores.macro_f1_interval[0] < 0.8


@pytest.mark.parametrize(("right", "wrong"), [(40, 0), (31, 9), (0, 7)])
def test_accuracy_on_random_rows_has_the_exact_interval(right, wrong):
    scores = held_out([(0, 0, right), (0, 1, wrong)], random_texts=right + wrong)
    assert scores.accuracy_interval == pytest.approx(binomtest(right, right + wrong).proportion_ci())


def test_a_rare_class_has_no_score_until_enough_of_its_texts_are_random():
    scores = held_out([(0, 0, 48), (1, 1, 2)], random_texts=50)
    assert (scores.basis, scores.accuracy, scores.baseline.accuracy) == ("random", 1, 0.96)
    assert [entry.recall for entry in scores.classes] == [1, None]
    assert (scores.macro_f1, scores.to_dict()["macro_f1"], scores.random_needed) == (None, None, 200)
    assert held_out([(0, 0, 240), (1, 1, 10)], random_texts=250).macro_f1 == 1
    assert held_out([(0, 0, 50)], random_texts=50).macro_f1 is None


@pytest.mark.parametrize("language", ["en", "zh"])
def test_no_page_shows_a_score_that_was_not_measured(language):
    model = recorded([(0, 0, 45), (0, 1, 2), (1, 1, 2), (1, 0, 1)], random_texts=50)
    recall = "66.7%"
    for page in (model._repr_html_(), termsift.report(model).in_language(language).to_html()):
        assert "94.0%" in page
        assert recall not in page
        assert 'id="macro_f1"' not in page
    assert "at least 117 more random texts" in model._repr_html_()


def recorded(confusion, **teaching):
    model = termsift.Model(["a", "b"], ["x"], [[1, 0]], [0, 0], [0.5, 0.5])
    return model.recording(confusion=confusion, teaching=teaching, folds=5, texts=200, texts_fitted=200)


def held_out(confusion, **teaching):
    return Performance.held_out(recorded(confusion, **teaching))
