"""What to label, and all else that the page asks for."""

import io
import json
import threading
import time

import numpy as np
import polars as pl
import pytest

import termsift
from termsift import Labels, TermsiftError
from termsift.data.dataset import content_keys
from termsift.labelling import learner
from termsift.web.session import Session


@pytest.fixture
def truth(english):
    return dict(zip(*english, strict=True))


@pytest.fixture
def reviews(path, truth):
    labels = Labels(path, sorted(set(truth.values())))
    labels.add(list(truth))
    return labels


@pytest.fixture
def session(reviews):
    with Session(reviews) as session:
        yield session


def work(session, truth, n):
    """Label so many texts rightly, and return the items that were shown."""
    shown = []
    while len(shown) < n:
        session.wait()
        for item in session.next(10):
            session.label(item.id, truth[item.text])
            shown.append(item)
    return shown


def test_it_asks_diverse_then_uncertain_texts_and_mixes_in_random_rows_with_no_hint(session, truth):
    shown = work(session, truth, 60)
    reasons = [item.reason for item in shown]
    assert reasons[0] == "diverse"
    assert set(reasons[30:]) - {"rare"} == {"uncertain", "random"}
    assert 15 <= session.state().random <= 20
    drawn = [item for item in shown if item.reason == "random"]
    assert all(item.suggestion is None and not item.shortlist for item in drawn)
    assert (np.diff(content_keys([item.text for item in drawn]).astype(float)) > 0).all()
    assert all(item.suggestion == item.shortlist[0] for item in shown[30:] if item.reason == "uncertain")


@pytest.mark.parametrize("texts", [[], ["one"], ["", "!", "one", "two"], [f"text {n}" for n in range(45)]])
def test_every_text_is_asked_once_and_then_none(path, texts):
    labels, asked = Labels(path), []
    labels.add(texts)
    while some := labels.next(7):
        asked += some
        for text in some:
            labels.set(text, len(text) % 2)
    assert sorted(asked) == sorted(filter(None, texts))


def test_a_skipped_text_comes_last(labels):
    with Session(labels) as session:
        (first,) = session.next()
        session.skip(first.id)
        assert [item.id for item in session.next(9)].index(first.id) == 3
        assert first.id not in [item.id for item in session.next(9, exclude=[first.id])]


def test_skipping_brings_no_run_of_random_rows(session):
    session.wait()
    reasons = []
    for _ in range(12):
        (item,) = session.next()
        session.skip(item.id)
        reasons.append(item.reason)
    assert reasons.count("random") == 3


def test_labelling_goes_on_while_a_fit_is_stuck(reviews, truth, monkeypatch):
    release = threading.Event()
    monkeypatch.setattr(learner, "diverse_texts", lambda *_: release.wait(60) and [])
    with Session(reviews) as session:
        for _ in range(12):
            (item,) = session.next()
            session.label(item.id, truth[item.text])
        state = session.state()
        release.set()
    assert (state.labelled, state.is_learning) == (12, True)


def test_a_focus_finds_more_of_a_class(reviews, truth):
    texts, wanted = list(truth), min(truth.values())
    reviews.add(texts[:100], [truth[text] for text in texts[:100]])
    assert [truth[text] for text in reviews.next(20, focus=wanted)].count(wanted) >= 17
    with pytest.raises(TermsiftError, match="Unknown class"):
        reviews.next(focus="other")


def test_a_new_class_is_found_by_its_name_among_old_rows_and_new(path):
    labels = Labels(path)
    labels.add(["the parcel came late", "the lid leaks", "the lid is fine"], ["bad", "bad", "good"])
    labels.add(["a late parcel", "a fine lid", "late again"])
    with Session(labels) as session:
        session.add_class("delivery", "Late parcel")
        assert [item.text for item in session.may_belong("delivery")] == ["the parcel came late"]
        best, second = session.like("delivery")
        assert (best.text, second.text) == ("a late parcel", "late again")
        session.accept("delivery", [best.id], rejected=[second.id])
        assert [item.text for item in session.of_class("delivery")] == ["a late parcel"]
        assert "late again" not in [item.text for item in session.like("delivery")]


def test_search_wants_every_word_in_any_case_or_width(path):
    labels = Labels(path)
    labels.add(["ÉTÉ 100% late", "été early", "物流很慢 ＵＳＢ", "late été"], ["a", None, None, None])
    with Session(labels) as session:
        assert [item.text for item in session.search("late Été")] == ["late été", "ÉTÉ 100% late"]
        assert [len(session.search(query)) for query in ("usb 物流", "%", "_", " ")] == [1, 1, 0, 0]


def test_a_wrong_label_is_a_suspect(session, reviews, truth):
    assert session.suspects() == []
    reviews.add(list(truth), list(truth.values()))
    model = termsift.train(reviews).model
    text = list(truth)[model.predict_proba(list(truth))[:, 0].argmax()]
    reviews.set(text, model.classes_[1])
    assert (text, truth[text]) in [(item.text, item.suggestion) for item in session.suspects(5)]
    reviews.set(text, model.classes_[1])
    assert text not in [item.text for item in session.suspects(5)]


def test_progress_scores_a_language_model_on_a_persons_random_rows(session, reviews, truth):
    work(session, truth, 100)
    assert session.progress().score.of_language_model is None
    # It gives every text the wrong class.
    wrong = {text: "positive" if label == "negative" else "negative" for text, label in truth.items()}
    reviews.ask(lambda strings: list(map(wrong.get, strings)), n=100)
    assert session.progress().score.of_language_model == 0
    reviews.discard()
    reviews.ask(lambda strings: list(map(truth.get, strings)), n=100)
    assert session.progress().score.of_language_model == 1


def test_progress_and_downloads_are_those_of_train(session, reviews, truth):
    early = session.progress()
    assert (early.needed, early.score, early.leading_terms, early.still_helps) == (10, None, {}, None)
    assert session.download("sheet")[0] == "texts.labelled.csv"
    work(session, truth, 40)
    first = session.progress()
    assert (first.score.basis, first.score.texts, first.score.macro_f1) == ("random", first.random, None)
    assert first.still_helps
    assert first.score.baseline.accuracy >= 0.5
    assert first.score.needed_for_macro_f1 > 0
    assert 0 < first.random_for_margin[10] < first.random_for_margin[5]
    work(session, truth, 50)
    progress, trained = session.progress(), termsift.train(reviews)
    assert progress.score.value == pytest.approx(trained.scores.accuracy)
    assert progress.score.interval == pytest.approx(trained.scores.accuracy_interval)
    assert trained.teaching["tried"][1]["unlabelled_texts"] == len(truth) - 90
    trained.model.save(saved := reviews.store.database.path.with_suffix(".json"))
    assert json.loads(session.download("model")[1])["terms"] == json.loads(saved.read_bytes())["terms"]
    assert b"<html" in session.download("report", "zh")[1]
    sheet = pl.read_csv(io.BytesIO(session.download("sheet")[1]))
    assert sheet["prediction"].to_list() == trained.model.predict(list(truth)).tolist()
    assert sheet["label"].count() == 90


def test_tags_are_suggested_and_a_new_one_is_asked_of_old_rows(path, truth):
    def tags(text):
        return ["happy"] if truth[text] == "positive" else []

    labels = Labels(path, ["happy", "rude"], tags=True)
    labels.add(list(truth))
    with Session(labels) as session:
        shown = work(session, {text: tags(text) for text in truth}, 60)
        assert any(item.suggestion == tags(item.text) != [] for item in shown)
        session.add_class("the")
        old = session.may_belong("the", 5)
        assert [item.unknown_tags for item in old] == [["the"]] * 5
        session.accept("the", [old[0].id], [old[1].id])
        assert session.item(old[0].id).label == [*tags(old[0].text), "the"]
        assert session.item(old[1].id).unknown_tags == []


def test_a_teacher_encodes_each_text_once(reviews, truth):
    class Letters:
        seen = []  # noqa: RUF012

        def encode(self, texts):
            self.seen += texts
            return [[text.count(letter) + 0.1 for letter in "aeinost"] for text in texts]

    with Session(reviews, Letters()) as session:
        work(session, truth, 30)
        assert session.progress().leading_terms
    assert set(truth) <= set(Letters.seen)
    assert len(Letters.seen) == len(set(Letters.seen))


def test_leaving_does_not_wait_for_the_teacher(reviews):
    batches, has_begun = [], threading.Event()

    class Slow:
        def encode(self, texts):
            if len(texts) > 2:
                batches.append(texts)
                has_begun.set()
                time.sleep(0.3)
            return [[len(text), 1] for text in texts]

    with Session(reviews, Slow()):
        assert has_begun.wait(60)
    assert sum(map(len, batches)) < reviews.summary().texts


def test_a_large_store_learns_from_a_sample_and_from_every_label(reviews, truth, monkeypatch):
    monkeypatch.setattr(learner, "_SAMPLE", 100)
    with Session(reviews) as session:
        session.wait()
        last = reviews.store.now().order[-4:].tolist()
        for text_id in last:
            session.label(text_id, truth[session.item(text_id).text])
        session.wait()
        assert sorted(session._learner.plan.fit.vectors.ids[100:]) == sorted(last)


def test_themes_come_before_any_class(session):
    assert len(session.themes()) > 2


def test_there_is_a_score_at_40_labels_even_with_more_classes_than_labels(path):
    things = [f"{one}{other}x" for one in "bcdfghjklm" for other in "aeiouy"]
    truth = {
        f"my {thing} is {state}": thing for thing in things for state in ("late", "torn", "lost", "fine")
    }
    labels = Labels(path, things)
    labels.add(list(truth))
    with Session(labels) as session:
        work(session, truth, 40)
        score = session.progress().score
    assert (score.basis, score.texts, score.macro_f1) == ("random", labels.summary().random, None)
    assert score.interval[0] <= score.value <= score.interval[1]
