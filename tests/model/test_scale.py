"""A model with a scale gives a number, by every path."""

import json
import math
import pickle

import numpy as np
import pytest

import termsift
from termsift import Model, ModelFileError, TermsiftError

TEXTS = ["superb", "dire, dire", "", "superb but dire"]


@pytest.fixture
def model():
    weights = [[0, 6], [5, 0]]
    return Model(["low", "high"], ["superb", "dire"], weights, [0, 0], [0.25, 0.75], scale=(1, 5)).canonical()


def test_the_score_is_the_probability_of_high_on_the_scale(model):
    log_odds = 6 / math.sqrt(1 + 5) + 2 / 3 * math.log(3)
    scores = model.predict(TEXTS)
    assert scores[0] == pytest.approx(1 + 4 / (1 + math.exp(-log_odds)))
    assert scores[2] == pytest.approx(4)
    assert model.predict([]).dtype == float


def test_decide_gives_only_the_rounded_score_and_any_reasons(model):
    assert model.decide(TEXTS).to_dict() == {"prediction": model.predict(TEXTS).round(4).tolist()}
    reasons = model.decide(TEXTS, explain=True)["reasons"]
    assert reasons[0].startswith("superb (+")
    assert reasons[1].startswith("dire (-")


def test_the_kernels_agree_with_the_plain_scorer(model, monkeypatch):
    found = []
    for is_compiled in (False, True):
        monkeypatch.setattr("termsift.model.model.worth_compiling", lambda *_, answer=is_compiled: answer)
        found.append((model.predict(TEXTS).tolist(), model.decide(TEXTS, explain=True)))
    assert found[0] == found[1]


def test_an_explanation_adds_up_to_the_score(model):
    why = model.explain("dire, dire")
    assert why.label == model.predict(["dire, dire"])[0] == pytest.approx(1 + 4 / (1 + math.exp(-why.score)))
    assert why.score == pytest.approx(why.bias + sum(reason.contribution for reason in why.reasons))
    assert f"The score is {why.label:.2f}, on a scale from 1 to 5." in repr(why)
    assert "lowered by “dire”" in repr(why)


@pytest.mark.parametrize("option", [{"top": 2}, {"min_confidence": 0.5}, {"probabilities": True}])
def test_options_for_classes_are_refused(model, option):
    with pytest.raises(TermsiftError, match=f"{next(iter(option))}=.* needs a model of classes"):
        model.decide(TEXTS, **option)
    with pytest.raises(TermsiftError, match="needs a model of classes"):
        model.predict_proba(TEXTS)


def test_saving_and_pickling_keep_the_scale(model, tmp_path):
    model.save(tmp_path / "model.json")
    for copy in (termsift.load(tmp_path / "model.json"), pickle.loads(pickle.dumps(model))):
        np.testing.assert_array_equal(copy.predict(TEXTS), model.predict(TEXTS))
        assert copy.is_edited is False
    assert model.replace(scale=(0, 5)).is_edited


@pytest.mark.parametrize("change", [{"scale": [5, 1]}, {"scale": [1]}, {"min_confidence": 0.5}])
def test_a_file_with_an_impossible_scale_is_refused(model, tmp_path, change):
    path = tmp_path / "model.json"
    model.save(path)
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(ModelFileError, match="scale"):
        termsift.load(path)
