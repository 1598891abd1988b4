"""Reading a language model's replies."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import termsift
from termsift.label.prompts import Example, Judgement, Query, Task, count_tokens

ANY_JSON = st.recursive(
    st.none() | st.booleans() | st.integers(0, 3) | st.floats() | st.sampled_from(["good", "BAD", "1", "x"]),
    lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from(["answers", "id", "label"]), inner),
)
QUERY = Query(["one", "two"], [7, 9])


@pytest.fixture(scope="module")
def task_of(tmp_path_factory):
    def make(classes, tags=False):
        labels = termsift.Labels(tmp_path_factory.mktemp("store") / "a.labels", classes, tags)
        return Task(labels.store.now().classes, tags)

    return make


@pytest.fixture(scope="module")
def task(task_of):
    return task_of(["good", "bad"])


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.text() | ANY_JSON.map(json.dumps) | ANY_JSON.map(lambda one: json.dumps([{"id": 1, "label": one}])))
def test_any_reply_gives_one_class_or_no_label(task, reply):
    first, second = task.read(reply, QUERY)
    assert first.classes in ([(1,), (2,)] if first.outcome == "labelled" else [()])
    assert second.outcome != "labelled" or '"id": 2' in reply


def test_none_of_these_goes_to_a_class_that_stands_for_it(task, task_of):
    reply = '{"answers": [{"id": "1", "label": null}, {"id": 2}]}'
    assert task.read(reply, QUERY) == [Judgement("none"), Judgement("unreadable")]
    assert task_of(["good", "bad", "Other"]).read(reply, QUERY)[0] == Judgement("labelled", (3,))
    assert task_of(["good", "other"]).read(reply, Query(["word"])) == [Judgement("none")]
    assert task_of(["good", "other"], tags=True).read(reply, QUERY)[0] == Judgement("labelled", ())


def test_long_texts_and_many_examples_fit_a_small_context(task):
    examples = [Example(f"{at}" + "好" * 299, "good") for at in range(16)]
    messages = task.messages(Query(["差" * 100_000], [1], [examples]))
    assert 2000 < sum(count_tokens(message["content"]) for message in messages) < 3000
