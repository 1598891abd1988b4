"""`evaluate` and the views of its scores, on models that are built by hand."""

import pickle
import re

import numpy as np
import pytest
from sklearn.metrics import f1_score, precision_recall_fscore_support

import termsift
from termsift import Model
from termsift.api.inputs import as_dataset
from termsift.data.dataset import content_keys
from termsift.evaluation import evaluation, exposure
from termsift.evaluation.evaluation import score_of
from termsift.evaluation.exposure import TrainingOverlap
from termsift.evaluation.performance import Performance
from termsift.evaluation.training_summary import TrainingSummary
from termsift.model.out_of_scope import OutOfScope
from termsift.model.overlap import sketch_of
from termsift.model.overrides import Override
from termsift.model.training_record import OverrideEffect, Tradeoff

PLAIN = Model(["bad", "good"], ["差", "好"], [[9, 0], [0, 9]], [0, 0], [0.1, 0.9])
ROUTER = PLAIN.replace(
    other=OutOfScope("oos", 0.3, 1.0, 0.5, 5.0, {"差": 2.0, "好": 2.0}),
    overrides=[Override("lawyer", "legal")],
)
TAGGER = Model(
    ["fee", "late", "rude"],
    ["fee", "late", "rude"],
    20 * np.eye(3),
    [-3] * 3,
    [0.05] * 3,
    thresholds=[0.5] * 3,
)


def trained_on(texts):
    return PLAIN.recording(sketch=sketch_of(content_keys(texts)))


def training_view(model):
    return repr(TrainingSummary(model, Performance.held_out(model), None, None, None, None))


def test_the_scale_of_the_weights_changes_no_interval():
    texts, labels = ["好", "差", "好"] * 20, ["good", "bad", "bad"] * 20
    plain = termsift.evaluate(PLAIN, texts, labels).scores
    for weight in (1 / 60, 1000):
        scaled = termsift.evaluate(PLAIN, texts, labels, [weight] * 60).scores
        assert scaled.macro_f1_interval == pytest.approx(plain.macro_f1_interval)
        assert not scaled.small_classes
    uneven = termsift.evaluate(PLAIN, texts, labels, [9] * 6 + [1] * 54).scores
    assert np.ptp(uneven.accuracy_interval) > 1.3 * np.ptp(plain.accuracy_interval)


def test_every_printed_score_has_an_interval():
    result = termsift.evaluate(PLAIN, ["好", "差", "好"] * 20, ["good", "bad", "bad"] * 20)
    document = result.to_dict()
    for holder, names in (
        (document, ["macro_f1", "accuracy"]),
        (document["classes"][0], ["precision", "recall", "f1"]),
        (document["coverage"][0], ["accuracy"]),
    ):
        for name in names:
            assert holder[f"{name}_interval"][0] < holder[name] <= holder[f"{name}_interval"][1]
    assert re.search(r"this model +66.7% \(53.3–78.4\) +66.7% \(5\d.\d–7\d.\d\)", repr(result))
    assert result.to_polars()["recall_low"].to_list() == pytest.approx([0.338, 0.832], abs=0.001)


def test_a_class_too_small_to_score_is_marked_and_its_cost_is_shown():
    model = Model(["a", "b", "stray"], ["a"], [[1, 0, 0]], [0] * 3, [0.5, 0.49, 0.01]).recording(
        texts=101, texts_fitted=101, folds=5, confusion=[(0, 0, 50), (1, 1, 50), (2, 0, 1)]
    )
    shown = training_view(model)
    assert "Macro-F1 is 66.3% here. That has no interval" in shown
    assert re.search(r"Macro-F1 is 99.5% \(.*\) without the 1 class too small to score", shown)
    assert re.search(r"stray +† 1 ", shown)
    assert "1 term with 1 weight for 3 classes" in shown
    assert 'id="without-small"' in termsift.report(model).to_html()


def test_the_rule_for_seen_texts_is_seldom_wrong():
    rng, verdicts = np.random.default_rng(0), {0: [], 0.5: [], 1: []}
    for _ in range(200):
        keys = rng.integers(2**63, size=1400).astype(np.uint64)
        model = PLAIN.recording(sketch=sketch_of(keys[:1000]))
        for share, found in verdicts.items():
            found.append(TrainingOverlap.of(model, keys[1000 - int(400 * share) :][:400]))
    for share, found in verdicts.items():
        assert np.mean([one.source == ("seen" if share else "applied") for one in found]) > 0.95
        assert np.mean([one.trained_on[0] <= share <= one.trained_on[1] for one in found]) > 0.9


def test_even_a_small_training_file_is_recognised_with_a_warning():
    texts = [f"好 {n}" for n in range(20)]
    with pytest.warns(termsift.TermsiftWarning, match="trained on all of these texts"):
        assert termsift.evaluate(trained_on(texts), texts * 2, ["good"] * 40).fairness.source == "seen"


def test_what_cannot_be_told_is_said():
    assert "cannot tell" in repr(termsift.evaluate(PLAIN, ["好"], ["good"]))
    assert "too few to tell" in repr(
        termsift.evaluate(trained_on(list(map(str, range(99)))), ["好"], ["good"])
    )


@pytest.mark.filterwarnings("ignore:The model was trained")
def test_a_bounded_number_of_hashes_serves_for_a_long_file(monkeypatch):
    for module in (evaluation, exposure):
        monkeypatch.setattr(module, "MOST_KEYS", 1000)
    monkeypatch.setattr("termsift.data.columns.BATCH_ROWS", 500)
    texts = list(map(str, range(6000)))
    low, high = termsift.evaluate(trained_on(texts[:3000]), texts, ["good"] * 6000).fairness.trained_on
    assert 0.25 < low < 0.5 < high < 0.75


def test_a_label_that_the_model_lacks_is_right_when_its_text_is_turned_away():
    rows = [("好", "good")] * 8 + [("好 x y", "good")] * 2 + [("asdf", "weather")] * 3 + [("差", "oos")]
    texts, labels = zip(*rows, ("好 lawyer", "legal"), strict=True)
    with pytest.warns(termsift.TermsiftWarning, match="is 'oos': 'weather'"):
        result = termsift.evaluate(ROUTER, texts, labels)
    scope = result.scores.scope
    assert (scope.turned_away.value, scope.let_through.value) == pytest.approx((2 / 11, 1 / 4))
    assert scope.tradeoffs == [Tradeoff(0, 0.75), Tradeoff(2 / 11, 1)]
    assert result.accuracy == score_of(ROUTER, as_dataset(texts, labels)) == 12 / 15
    # "None of these" for gibberish is a sure answer, and so is an override.
    assert (result.coverage[-1].coverage, result.coverage[-1].accuracy) == pytest.approx((12 / 15, 1))
    for line in (
        "of in-scope texts are rejected",
        "out-of-scope let through",
        "An override decided 1 text",
    ):
        assert line in repr(result)
    assert pickle.loads(pickle.dumps(result)).to_dict() == result.to_dict()


def test_training_shows_both_errors_and_what_each_override_does():
    model = ROUTER.recording(
        texts=220,
        folds=5,
        confusion=[(0, 0, 95), (0, 2, 5), (1, 1, 93), (1, 2, 5), (1, 3, 2), (2, 1, 6), (2, 2, 14)],
        tradeoffs=[Tradeoff(0.05, 0.7), Tradeoff(0.1, 0.85)],
        override_effects=[OverrideEffect("lawyer", 0, 2)],
    )
    shown = training_view(model)
    for pattern in (
        r"5.0% \(.*\) of in-scope",
        r"30.0% \(.*\) of out-of-scope",
        "10.0% +15.0%",
        "lawyer +0 +2",
    ):
        assert re.search(pattern, shown)


@pytest.mark.filterwarnings("ignore:These labels")
def test_tags_are_scored_as_scikit_learn_scores_them(monkeypatch):
    monkeypatch.setattr("termsift.data.columns.BATCH_ROWS", 64)
    rng, names = np.random.default_rng(0), np.array(["fee", "late", "rude", "unknown"])
    said = rng.random((300, 4)) < [0.4, 0.3, 0.2, 0]
    has, weights = said ^ (rng.random((300, 4)) < 0.1), rng.random(300)
    texts, tags = [" ".join(names[row]) for row in said], [names[row].tolist() for row in has]
    result = termsift.evaluate(TAGGER, texts, tags, weights)
    for average in ("micro", "macro"):
        expected = f1_score(has, said, average=average, sample_weight=weights)
        low, high = result.to_dict()[f"{average}_f1_interval"]
        assert low < getattr(result, f"{average}_f1") == pytest.approx(expected)
        assert expected < high < low + 0.2
    expected = precision_recall_fscore_support(has, said, sample_weight=weights, zero_division=0)
    assert (
        pytest.approx(np.array(expected))
        == result.to_polars().select("precision", "recall", "f1", "texts").to_numpy().T
    )
    assert result.accuracy == pytest.approx(np.average((has == said).all(axis=1), weights=weights))
    assert score_of(TAGGER, as_dataset(texts, tags, weights, model=TAGGER)) == result.micro_f1
    assert "micro-F1" in repr(result)


def test_texts_that_have_no_tag_and_get_none_can_be_scored():
    assert termsift.evaluate(TAGGER, ["hello"], [[]]).accuracy == 1


def test_training_shows_the_held_out_scores_of_tags():
    counts = [(30, 10, 10, 50), (20, 0, 20, 60), (0, 0, 0, 100)]
    model = TAGGER.recording(texts=100, texts_fitted=100, folds=5, tag_confusion=counts)
    scores = Performance.held_out(model)
    assert (scores.micro_f1, scores.macro_f1) == pytest.approx((100 / 140, (0.75 + 2 / 3) / 2))
    assert (scores.classes[1].precision, scores.classes[1].recall) == (1, 0.5)
    assert "for 3 tags" in training_view(model)
    assert re.search(r"Micro-F1\D+Macro-F1\D+71.4%\D+\(57.1–82.6\)", model._repr_html_())
