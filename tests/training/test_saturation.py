"""Probabilities where high scores promise too much."""

import runpy

import numpy as np
import pytest

import termsift
from termsift.core.arrays import softmax
from termsift.model.saturation import Saturation
from termsift.training.calibration.saturation import calibration_error, fit_saturation


def drawn(saturation):
    """Scores with one class in the lead by a little or a lot, and labels drawn from their probabilities."""
    random, ones = np.random.default_rng(0), np.ones(3000)
    scores = random.normal(0, 0.7, (3000, 30))
    scores[np.arange(3000), random.integers(30, size=3000)] += random.exponential(4, 3000)
    probabilities = softmax(saturation.applied(scores, ones) if saturation else scores)
    return scores, ones, (probabilities.cumsum(axis=1) < random.random((3000, 1))).sum(axis=1), ones


def test_the_bend_is_found_where_there_is_one():
    scores, n_terms, y, weights = drawn(Saturation(1.5, 1))
    found = fit_saturation(scores, n_terms, y, weights)
    assert calibration_error(softmax(scores), y, weights) > 0.1
    assert calibration_error(softmax(found.applied(scores, n_terms)), y, weights) < 0.03
    assert fit_saturation(*drawn(None)) is None


@pytest.mark.parametrize("repeats", [1, 20_000])
def test_every_way_to_ask_gives_the_same_probabilities(tmp_path, repeats):
    weights, priors = [[30, 0, 0], [0, 3, 0]], [0.7, 0.2, 0.1]
    model = termsift.Model(
        list("abc"), ["late", "rude"], weights, [0, 0, 0], priors, saturation=Saturation(2, 1)
    )
    model.save(tmp_path / "model.json")
    model, texts = termsift.load(tmp_path / "model.json"), ["late and rude", "rude", "nothing"]
    probabilities = model.predict_proba(texts * repeats)[:3]
    scores = model.score_texts(texts).scores[:2]
    assert probabilities[:2] == pytest.approx(
        softmax(2 * np.arcsinh(scores - scores.mean(axis=1, keepdims=True)))
    )
    assert probabilities[2] == pytest.approx(priors)
    assert model.decide(texts * repeats)["confidence"][:3] == pytest.approx(
        probabilities.max(axis=1), abs=1e-4
    )
    assert [model.explain(text).confidence for text in texts] == pytest.approx(probabilities.max(axis=1))
    model.export(tmp_path / "exported.py")
    predict_proba = runpy.run_path(str(tmp_path / "exported.py"))["predict_proba"]
    assert np.array(list(map(predict_proba, texts))) == pytest.approx(probabilities)
