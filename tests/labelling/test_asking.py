"""A language model as one more labeller of a store. A function stands in for it."""

import numpy as np
import pytest

import termsift
from termsift import TermsiftError, TermsiftWarning
from termsift.web.session import Session
from tests.labelling.chat_server import TEXTS, topic_of


class Oracle:
    """Knows every answer, remembers what it was asked, and is interrupted in one of its calls."""

    def __init__(self, answer=topic_of, stops_at=None):
        self.answer, self.stops_at, self.asked, self.n_calls = answer, stops_at, [], 0

    def __call__(self, strings):
        self.n_calls += 1
        if self.n_calls == self.stops_at:
            raise KeyboardInterrupt
        self.asked += strings
        return list(map(self.answer, strings))

    @property
    def words(self):
        return [string for string in self.asked if " " not in string]


@pytest.fixture
def store(path):
    labels = termsift.Labels(path, classes=["fruit", "tool"])
    labels.add(TEXTS)
    return labels


def test_it_is_asked_what_a_person_would_be(store):
    offered, oracle = store.next(60), Oracle()
    store.ask(oracle, 60)
    assert oracle.asked[:60] == offered


@pytest.mark.parametrize("stops_at", [1, 3, 6])
def test_a_stopped_run_goes_on_where_it_was(store, path, stops_at):
    oracle = Oracle(stops_at=stops_at)
    with pytest.raises(KeyboardInterrupt):
        store.ask(oracle, 100)
    assert store.summary().model_labelled == 20 * (stops_at - 1)
    run = termsift.Labels(path).ask(oracle, 100)
    assert (run.number, run.labelled, run.words, run.is_finished) == (1, 100, 8, True)
    assert len(oracle.asked) == len(set(oracle.asked))


def test_a_second_run_asks_nothing_twice(store):
    oracle = Oracle(lambda text: None if "red" in text else topic_of(text))
    store.ask(oracle, 100)
    assert store.ask(oracle, 100).number == 2
    assert len(oracle.asked) == len(set(oracle.asked)) == 200 + 18


def test_texts_that_failed_are_asked_again_once_no_other_is_left(labels, given):
    labels.ask(Oracle(lambda text: "good" if text == "one" else "so-so"))
    assert given(labels) == {"one": "good"}
    oracle = Oracle(lambda text: "bad")
    labels.ask(oracle)
    assert sorted(oracle.asked) == ["four", "three", "two"]


def test_a_person_has_the_last_word(store, given):
    wrong = {text: "tool" for text in store.next(80) if topic_of(text) == "fruit"}
    store.add(list(wrong), list(wrong.values()))
    store.ask(Oracle(), 400)
    assert wrong.items() <= given(store).items()
    later = next(text for text in TEXTS if text not in wrong and topic_of(text) == "fruit")
    store.set(later, "tool")
    store.discard()
    assert given(store) == wrong | {later: "tool"}


def test_discarding_takes_back_one_runs_labels_and_words(store, given):
    store.ask(Oracle(), 30)
    first = given(store)
    store.ask(Oracle(), 40)
    store.discard(1)
    assert len(given(store)) == 40
    assert not given(store).keys() & first.keys()
    assert [run.number for run in store.runs()] == [2]
    assert store.dataset().background.words == {}
    with pytest.raises(TermsiftError, match=r"no run 1\. It has 2"):
        store.discard(1)


def test_words_are_capped_and_hold_nothing_private(path):
    labels, oracle = termsift.Labels(path, classes=["fruit", "tool"]), Oracle()
    private = [f"{start} jsmith@mail.org 555-867-5309 kettle plum" for start in ("mail", "ring")]
    labels.add([*TEXTS, *private, "once plum", *["copied plum"] * 3, "水果很新鲜 plum", "水果不新鲜 plum"])
    labels.ask(oracle, 20, ban=["Kettle", "pear"])
    common = {word for text in TEXTS for word in text.split()} - {"pear"}
    assert set(oracle.words) - {"很", "不"} == common | {"水果", "新鲜"}

    many = [first + second + "x" for first in "bcdfghjklm" for second in "aeiouyw"]
    labels.add([f"{word} {ending}" for word in many for ending in ("here", "there")])
    labels.discard()
    assert labels.ask(Oracle(), 1).words_asked == 40


def test_a_new_class_reopens_only_the_words_that_had_none(store):
    store.ask(Oracle(), 20)
    store.describe("colour")
    oracle = Oracle(lambda text: "colour" if text == "red" else topic_of(text))
    store.ask(oracle, 20)
    store.rename("tool", "hardware")
    assert len(oracle.words) == 10
    words = store.dataset().background.words
    assert (words["colour"], sorted(words["hardware"])) == (["red"], ["drill", "hammer", "pliers", "wrench"])


def test_tags_may_be_several_or_none(path, given):
    labels = termsift.Labels(path, classes=["late", "broken"], tags=True)
    answers = {"a b": ["late", "Broken"], "c d": [], "e f": None, "g h": ["late", "lost"], "i j": "late"}
    labels.add(list(answers))
    run = labels.ask(Oracle(answers.get))
    assert given(labels) == {"a b": ["broken", "late"], "c d": [], "i j": ["late"]}
    assert run.unlabelled == {"unanswered": 1, "no_such_class": 1}


def test_whole_numbers_from_numpy_name_their_classes(path, given):
    labels = termsift.Labels(path, classes=[0, 1])
    labels.add(["a", "b b", "c c c"])
    labels.ask(lambda texts: np.array([{1: 0, 3: 1}.get(len(text), np.nan) for text in texts]))
    assert given(labels) == {"a": 0, "b b": 1}


def test_one_class_for_nearly_everything_is_pointed_out(store):
    with pytest.warns(TermsiftWarning, match="gave 'tool' to nearly every text: 50 of 50"):
        store.ask(Oracle(lambda text: "tool"), 50)


@pytest.mark.parametrize("reply", [["fruit"], None, "fruit"])
def test_a_function_must_answer_each_string(store, given, reply):
    with pytest.raises(TermsiftError, match="a label, or None, for each string"):
        store.ask(lambda texts: reply, 5)
    assert given(store) == {}


def test_a_person_is_first_asked_where_the_two_models_disagree(store):
    slips = {"damp old pear": "tool", "round big drill": "fruit", "plain red plum": "tool"}
    store.ask(Oracle(lambda text: slips.get(text) or topic_of(text)), 400)
    with Session(store) as session:
        session.wait()
        items = [item for item in session.next(8) if item.reason != "random"]
        assert {item.text: (item.label, item.suggestion) for item in items} == {
            text: (label, topic_of(text)) for text, label in slips.items()
        }
        assert all(item.is_model_labelled and item.reason == "disagree" for item in items)
        session.label(items[0].id, items[0].label)
        assert items[0].id not in [item.id for item in session.next(8)]


def test_its_random_rows_are_a_fair_sample_for_training_but_score_nothing(store):
    store.ask(Oracle(), 200)
    dataset = store.dataset()
    n_drawn = sum(one.is_random for batch in dataset.batches() for one in batch.provenance)
    assert 50 <= n_drawn < 100
    assert (store.summary().random, dataset.background.answers) == (0, {})
