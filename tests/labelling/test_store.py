"""Labels, classes and undo."""

import pickle
import random

import numpy as np
import pandas as pd
import polars as pl
import pytest

import termsift
from termsift import Labels, TermsiftError
from termsift.data.dataset import content_keys
from termsift.data.provenance import Origin
from termsift.store.actions import Decision
from termsift.store.annotations import Labeller


def facts(labels):
    (batch,) = labels.dataset().batches()
    return dict(zip(batch.texts, batch.provenance, strict=True))


def test_copies_share_a_label_however_they_are_spaced(path):
    labels = Labels(path)
    labels.add(["it leaks", "fine", "it  leaks\r\n", None])
    labels.set("it leaks ", "bad")
    table = labels.to_polars()
    assert table["text"].to_list() == ["it leaks", "fine", "it  leaks\r\n", ""]
    assert table["label"].to_list() == ["bad", None, "bad", None]
    assert table["labelled_by"].to_list() == ["person", None, "person", None]
    assert table["labelled_at"].is_null().to_list() == [False, True, False, True]


@pytest.mark.parametrize("frame", [pl.DataFrame, pd.DataFrame])
def test_a_data_frame_keeps_its_columns(path, frame):
    labels = Labels(path)
    labels.add(frame({"id": [7, 8], "text": ["one", "two"], "label": ["good", None]}))
    labels.add(labels.to_pandas())
    labels.add(labels.to_polars())
    assert labels.to_polars().select("text", "label", "id").rows() == [("one", "good", 7), ("two", None, 8)]


def test_the_latest_label_stands_and_none_takes_it_back(labels, given):
    for label in ("good", "bad", "good"):
        labels.add(["one"], [label])
    labels.set("two", "BAD ")
    labels.set("three", "bad")
    labels.set("three", None)
    assert given(labels) == {"one": "good", "two": "bad"}


@pytest.mark.parametrize(
    ("text", "label", "cause"),
    [("five", "good", "Add it first"), ("one", ["good"], "one class"), ("one", " ", "needs a name")],
)
def test_a_wrong_label_is_refused(labels, given, text, label, cause):
    with pytest.raises(TermsiftError, match=cause):
        labels.set(text, label)
    assert given(labels) == {}


def test_each_edit_of_a_class_can_be_undone(labels, given):
    labels.add(["one", "two", "three"], ["good", "bad", "so-so"])
    states = []
    for edit in (
        lambda: labels.describe("late", "Came after the day"),
        lambda: labels.describe("bad", "Any complaint"),
        lambda: labels.rename("good", "fine"),
        lambda: labels.rename("so-so", "fine"),
        lambda: labels.delete_class("bad"),
        lambda: labels.set("four", "bad"),
    ):
        states.append((labels.classes, given(labels)))
        edit()
    assert given(labels) == {"one": "fine", "three": "fine", "four": "bad"}
    assert labels.classes == {"fine": "", "late": "Came after the day", "bad": ""}
    for state in reversed(states):
        labels.undo()
        assert (labels.classes, given(labels)) == state


def test_a_class_in_use_is_not_undone_from_under_its_labels(labels, given):
    added = labels.store.add_classes({"late": ""})
    labels.set("one", "late")
    with pytest.raises(TermsiftError, match="later changes rest on it"):
        labels.store.undo(added)
    assert given(labels) == {"one": "late"}


def test_the_first_classes_do_not_come_back(labels, path):
    labels.rename("good", "fine")
    labels.delete_class("bad")
    assert Labels(path, classes={"good": "", "bad": "", "late": "Slow"}).classes == {
        "fine": "",
        "late": "Slow",
    }


def test_the_first_descriptions_do_not_come_back(path):
    Labels(path, {"late": "Slow"}).describe("late", "Slow or lost")
    assert Labels(path, {"late": "Slow"}).classes == {"late": "Slow or lost"}
    assert Labels(path, {"late": "Lost"}).classes == {"late": "Lost"}


def test_whole_numbers_keep_their_type(path, english):
    texts, names = english
    labels = Labels(path)
    labels.add(texts[:80], np.array([name == names[0] for name in names[:80]], int))
    labels.add(["unread"])
    labels.set(texts[0], "0")
    assert labels.to_pandas()["label"].tolist()[::80] == [0, None]
    assert termsift.train(Labels(path)).model.classes_.tolist() == [0, 1]
    labels.describe("7")
    assert list(labels.classes)[-1] == 7


def test_a_new_tag_is_unknown_for_old_labels(path, given):
    labels = Labels(path, tags=True)
    labels.add(["one", "two", "three"], [["late"], [], None])
    labels.describe("rude")
    labels.set("three", ["rude"])
    assert given(labels) == {"one": ["late"], "two": [], "three": ["rude"]}
    assert [set(one.unknown_tags) for one in facts(labels).values()] == [{"rude"}, {"rude"}, set()]
    labels.store.label_many("rude", accepted=[1], rejected=[2])
    assert given(Labels(path)) == {"one": ["late", "rude"], "two": [], "three": ["rude"]}
    assert not any(one.unknown_tags for one in facts(labels).values())


def test_judging_one_tag_leaves_the_others_unknown(path):
    labels = Labels(path, ["late", "rude"], tags=True)
    labels.add(["one"])
    labels.store.label_many("late", [1])
    assert facts(labels)["one"].unknown_tags == {"rude"}


def test_the_random_rows_are_the_start_of_one_order_however_they_were_labelled(path):
    texts = [f"text {number}" for number in range(20)]
    order = [texts[at] for at in np.argsort(content_keys(texts))]
    labels = Labels(path)
    labels.add(texts)

    def fair():
        return {text for text, one in facts(labels).items() if one.is_random}

    for at in (0, 2, 4, 9):
        labels.set(order[at], "good")
    assert fair() == {order[0]}
    labels.set(order[1], "bad")
    labels.store.skip(labels.store.id_of(order[3]))
    assert fair() == {order[at] for at in (0, 1, 2, 4)}


def test_a_person_has_the_last_word_over_a_language_model(labels, given):
    labels.set("one", "good")
    with labels.store.acting("label", Labeller("model", "tiny", "1")) as (action, _):
        bad = [action.class_number("bad")]
        action.decide([*(Decision(text, classes=bad) for text in (1, 2, 3)), Decision(4, "refused")])
    labels.set("three", "good")
    assert given(labels) == {"one": "good", "two": "bad", "three": "good"}
    assert labels.to_polars()["labelled_by"].to_list() == ["person", "model-labelled: tiny", "person", None]
    assert facts(labels)["two"].origin == Origin.LANGUAGE_MODEL
    labels.store.undo(action.id)
    assert given(labels) == {"one": "good", "three": "good"}


@pytest.mark.parametrize("tags", [False, True])
def test_reading_only_the_changes_gives_what_reading_everything_does(path, tags):
    labels, chance = Labels(path, list("abc"), tags), random.Random(0)
    labels.add(list("123456"))
    for _ in range(60):
        text, name = chance.randint(1, 6), chance.choice("abc")
        step = chance.choice(["label", "label", "clear", "skip", "many", "undo"])
        if step == "label":
            labels.store.label(text, [name] if tags else name)
        elif step == "many":
            labels.store.label_many(name, [text], [7 - text])
        elif step == "undo":
            labels.store.undo(labels.store.label(text, None) if chance.random() < 0.5 else None)
        else:
            labels.store.skip(text) if step == "skip" else labels.store.label(text, None)
        kept, fresh = labels.store.now(), Labels(path).store.now()
        assert list(map(kept.annotation, range(7))) == list(map(fresh.annotation, range(7)))
        assert (kept.is_skipped == fresh.is_skipped).all()


def test_a_store_pickles(labels, given):
    labels.set("one", "good")
    assert given(pickle.loads(pickle.dumps(labels))) == {"one": "good"}


def test_classes_for_another_task_are_not_added_in_silence(path):
    termsift.Labels(path, ["good", "bad"])
    with pytest.warns(termsift.TermsiftWarning, match="also has the classes 'good', 'bad'"):
        termsift.Labels(path, ["billing", "delivery"])
