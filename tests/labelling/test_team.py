"""Several people's labels in one store."""

import random

import pytest
from sklearn.metrics import cohen_kappa_score

from termsift import Labels, TermsiftError
from termsift.store.store import Seen


def test_the_majority_counts_or_else_the_latest_until_it_is_settled(labels, given):
    labels.set("one", "good", "Ann")
    labels.set("one", "bad", "Bo")
    assert given(labels) == {"one": "bad"}
    labels.set("one", "good", "Cy")
    labels.set("one", "bad", " BO")
    assert given(labels) == {"one": "good"}
    assert labels.disagreements().to_polars().rows() == [("one", "good", "good", "bad", "good")]
    assert "bad (Bo)" in str(labels.disagreements())
    labels.settle("one", "bad", "Ann")
    assert (given(labels), len(labels.disagreements())) == ({"one": "bad"}, 0)
    assert labels.agreement().share == pytest.approx(1 / 3)
    labels.set("one", "good", "Di")
    assert (given(labels), len(labels.disagreements())) == ({"one": "bad"}, 1)
    labels.undo()
    labels.undo()
    assert given(labels) == {"one": "good"}


def test_each_tag_goes_by_its_own_majority(path, given):
    labels = Labels(path, list("abc"), tags=True)
    labels.add(["one"])
    for person, tags in {"Ann": "ab", "Bo": "ac", "Cy": "b"}.items():
        labels.set("one", list(tags), person)
    assert given(labels) == {"one": ["a", "b"]}


def test_kappa_of_two_people_is_cohens(path):
    chance, texts = random.Random(0), [f"text {number}" for number in range(200)]
    first = chance.choices("abc", [6, 3, 1], k=200)
    second = [label if chance.random() < 0.7 else chance.choice("abc") for label in first]
    labels = Labels(path)
    labels.add([*texts, "alone"], [*first, "a"], labeller="Ann")
    labels.add(texts, second, labeller="Bo")
    agreement = labels.agreement()
    assert (agreement.texts, agreement.labellers) == (200, {"Ann": 201, "Bo": 200})
    assert agreement.share == 1 - len(labels.disagreements()) / 200
    assert agreement.kappa == pytest.approx(cohen_kappa_score(first, second))
    for one in agreement.classes:
        answers = ([label == one.label for label in own] for own in (first, second))
        assert one.kappa == pytest.approx(cohen_kappa_score(*answers))
    assert f"kappa {agreement.kappa:.2f}" in str(agreement)
    assert "Ann (201)" in str(labels.summary())


def test_people_get_different_texts_and_one_in_ten_goes_to_two(path):
    labels = Labels(path, ["good", "bad"])
    labels.add([f"text {number}" for number in range(100)])
    while any((batches := {name: labels.next(10, labeller=name) for name in ("Ann", "Bo", "Cy")}).values()):
        handed_out = [text for batch in batches.values() for text in batch]
        assert len(handed_out) == len(set(handed_out))
        for name, batch in batches.items():
            for text in batch:
                labels.set(text, "good", name)
    assert (labels.summary().labelled, labels.agreement().texts) == (100, 10)


def test_a_write_on_a_label_that_has_changed_is_refused_or_kept_beside_it(labels, given):
    store, unlabelled = labels.store, Seen(0)
    store.label(1, "good", seen=unlabelled)
    for write in (
        lambda: store.label(1, "bad", seen=unlabelled),
        lambda: store.label_many("bad", [2, 1], seen=unlabelled),
        lambda: store.settle(1, "bad", seen=unlabelled),
    ):
        with pytest.raises(TermsiftError, match="changed elsewhere"):
            write()
    assert given(labels) == {"one": "good"}
    store.label(1, "bad", store.person("Bo"), seen=unlabelled)
    assert len(labels.disagreements()) == 1


def test_two_tabs_each_add_a_tag(path, given):
    labels = Labels(path, list("abcd"), tags=True)
    labels.add(["one"], [["a", "d"]])
    seen = Seen(labels.store.now().label_version(1), ["a", "d"])
    labels.store.label(1, ["a", "b", "d"], seen=seen)
    labels.store.label(1, ["a", "c"], seen=seen)
    assert given(labels) == {"one": ["a", "b", "c"]}


def test_judging_one_tag_judges_no_other(path, given):
    labels = Labels(path, list("abcd"), tags=True)
    labels.add(["one", "two", "three"], [["a", "b", "c"], None, None], from_llm="tiny")
    labels.store.label_many("a", accepted=[1, 2], rejected=[3])
    labels.store.label_many("c", accepted=[], rejected=[1])
    assert given(labels) == {"one": ["a", "b"], "two": ["a"]}
    assert (labels.summary().labelled, labels.summary().model_labelled) == (2, 1)
    assert {"two", "three"} <= set(labels.next(3))


@pytest.mark.parametrize("name", ["", " ", "x" * 61, 7])
def test_a_labeller_needs_a_name(labels, name):
    with pytest.raises(TermsiftError, match="name must be"):
        labels.set("one", "good", name)
