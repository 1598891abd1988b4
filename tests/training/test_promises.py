"""A recall, a precision or an error rate is promised only on evidence, and holds on new texts."""

import json

import numpy as np
import pytest

import termsift
from termsift import TagClassifier, TermClassifier, TermsiftError


def reviews(n_texts, seed):
    """Texts of five words, each of which is drawn from its own class's words three times in four."""
    random = np.random.default_rng(seed)
    y = random.random(n_texts) < 0.4
    sides = y[:, None] ^ (random.random((n_texts, 5)) < 0.25)
    words = random.integers(0, 40, sides.shape) + 40 * sides
    spellings = [first + second + "x" for first in "abcdefgh" for second in "klmnopqrst"]
    return [" ".join(spellings[word] for word in row) for row in words], np.where(y, "bad", "good")


def tagged(n_texts, seed):
    (first, one), (second, other) = reviews(n_texts, seed), reviews(n_texts, seed + 100)
    texts = [f"{start} {end.replace('x', 'z')}" for start, end in zip(first, second, strict=True)]
    return texts, [["late"] * (a == "bad") + ["rude"] * (b == "bad") for a, b in zip(one, other, strict=True)]


@pytest.fixture(scope="module", params=[reviews, tagged])
def cautious(request):
    """The summary of a model with a `max_error`, and new texts with their labels."""
    make = request.param
    return termsift.train(*make(800, 0), tags=make is tagged, max_error=0.05), *make(3000, 1)


@pytest.mark.parametrize("goal", ["recall", "precision"])
def test_a_promise_holds_on_new_texts(goal):
    model = TermClassifier(**{goal: {"bad": 0.9}}).fit(*reviews(1500, 2)).model_
    assert model.training.promises[0].is_supported
    assert 0.9 <= getattr(termsift.evaluate(model, *reviews(5000, 3)).scores.classes[0], goal) < 0.98


def test_too_few_texts_promise_nothing_and_say_how_many_it_takes():
    with pytest.warns(UserWarning, match="0.999 is not promised"):
        summary = termsift.train(*reviews(400, 0), recall={"good": 0.999})
    shown = " ".join(str(summary).split())
    assert "Not promised: a recall of at least 99.9% for 'good'" in shown
    assert "misses 0 of the" in shown
    assert "at least 2,995 such texts" in shown


def test_texts_that_are_rejected_as_out_of_scope_count_against_a_recall():
    with pytest.warns(UserWarning, match="not promised"):
        summary = termsift.train(*reviews(800, 0), recall={"bad": 0.97}, other="other", other_rate=0.2)
    plain = termsift.train(*reviews(800, 0), recall={"bad": 0.97})
    assert plain.model.training.promises[0].is_supported
    assert summary.model.training.promises[0].errors > plain.model.training.promises[0].errors


def test_only_random_rows_support_a_promise_or_a_score(tmp_path):
    truth = dict(zip(*reviews(1000, 0), strict=True))
    store = termsift.Labels(tmp_path / "reviews.labels", ["bad", "good"])
    store.add(list(truth))
    for _ in range(4):
        for text in store.next(40):
            store.set(text, str(truth[text]))
    with pytest.warns(UserWarning, match="not promised"):
        summary = termsift.train(store, max_error=0.03)
    (promise,) = summary.model.training.promises
    assert promise.texts == summary.scores.texts < promise.texts_needed < 160

    unrelated = TermClassifier().fit(*reviews(200, 5)).model_
    evaluation = termsift.evaluate(unrelated, store)
    assert (evaluation.scores.basis, evaluation.texts) == ("random", promise.texts)
    assert "drawn at random" in termsift.report(unrelated, store).to_html()


def test_unsure_texts_go_unanswered_and_the_error_holds(cautious):
    summary, texts, labels = cautious
    model, (promise,) = summary.model, summary.model.training.promises
    answers = list(model.predict(texts))
    answered = np.mean([answer is not None for answer in answers])
    error = np.mean([answer not in (None, label) for answer, label in zip(answers, labels, strict=True)])
    assert 0.015 < error <= 0.05
    assert answered == pytest.approx(promise.answered / promise.texts, abs=0.08)
    assert f"answers {promise.answered / promise.texts:.1%}" in " ".join(str(summary).split())

    evaluation = termsift.evaluate(model, texts, labels)
    assert evaluation.abstention.answered.value == pytest.approx(answered)
    assert evaluation.abstention.error.value == pytest.approx(error)
    assert f"{error:.1%}" in str(evaluation)

    diff = termsift.diff(model.replace(min_confidence=None), model, texts, labels)
    assert diff.abstention["new"] == evaluation.abstention
    assert diff.abstention["old"].error.value == pytest.approx(1 - evaluation.accuracy)
    assert diff.answers.changed == answers.count(None)
    assert f"{answered:.1%}" in str(diff)


def test_every_way_of_asking_leaves_the_same_texts_unanswered(cautious, tmp_path):
    summary, texts, _ = cautious
    summary.model.save(tmp_path / "model.json")
    model, texts = termsift.load(tmp_path / "model.json"), [*texts[:60], ""]
    answers = list(summary.model.predict(texts))
    assert 0 < answers.count(None) < len(texts)
    assert list(model.predict(texts)) == list(model.decide(texts, top=2)["prediction"]) == answers
    assert [model.explain(text).answered for text in texts] == [answer is not None for answer in answers]
    assert "leaves it unanswered" in str(model.explain(texts[answers.index(None)]))
    assert "left unanswered" in termsift.report(model).to_html()
    bag = pytest.importorskip("dask.bag").from_sequence(texts, npartitions=2)
    assert list(model.predict(bag).compute(scheduler="synchronous")) == answers


def test_editing_the_least_confidence_voids_the_promise(cautious, tmp_path):
    cautious[0].model.save(path := tmp_path / "model.json")
    assert "Promised" in termsift.load(path)._repr_html_()
    document = json.loads(path.read_text())
    path.write_text(json.dumps(document | {"min_confidence": 0.5}))
    assert "Promised" not in termsift.load(path)._repr_html_()
    path.write_text(json.dumps(document | {"min_confidence": 5}))
    with pytest.raises(TermsiftError, match="min_confidence"):
        termsift.load(path)


def test_like_carries_max_error_unless_another_goal_is_given(cautious):
    model = cautious[0].model
    kind = TagClassifier if model.gives_tags else TermClassifier
    assert kind.like(model).max_error == 0.05
    assert kind.like(model, recall={"bad": 0.9}).max_error is None


def test_an_override_is_always_answered_and_its_errors_count():
    texts, labels = reviews(800, 0)
    plain = TermClassifier(max_error=0.08).fit(texts, labels).model_
    model = TermClassifier(max_error=0.08, overrides={"akx": "bad"}).fit(texts, labels).model_
    assert model.predict(["akx"]).tolist() == ["bad"]
    assert model.min_confidence > plain.min_confidence + 0.05


def test_an_indicator_matrix_marks_unanswered_rows():
    texts, tags = tagged(400, 0)
    tagger = TagClassifier(max_error=0.05).fit(
        texts, np.array([["late" in t, "rude" in t] for t in tags], int)
    )
    is_unanswered = [answer is None for answer in tagger.model_.predict(texts)]
    assert (tagger.predict(texts) == -1).all(axis=1).tolist() == is_unanswered
    assert any(is_unanswered)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"max_error": 3}, "such as 0.03"),
        ({"max_error": 0}, "above 0"),
        ({"max_error": 0.1, "recall": {"bad": 0.9}}, "one goal"),
    ],
)
def test_bad_settings(settings, message):
    with pytest.raises(TermsiftError, match=message):
        termsift.train(*reviews(50, 0), **settings)


def test_a_hand_picked_table_gives_an_estimate_and_no_promise():
    texts, labels = map(np.array, reviews(3000, 0))
    bad, good = np.flatnonzero(labels == "bad"), np.flatnonzero(labels == "good")
    picked, others = [*bad[:150], *good[:150]], [*bad[150:250], *good[150:1200]]
    with pytest.warns(UserWarning, match="not drawn at random"):
        summary = termsift.train(texts[picked], labels[picked], X_unlabelled=texts[others], max_error=0.05)
    shown = " ".join(str(summary).split())
    assert summary.to_dict()["basis"] == "estimate"
    assert "These scores are an estimate" in shown
    assert "Estimated, but not promised" in shown
    assert "an estimated" in termsift.report(summary.model).to_html()
