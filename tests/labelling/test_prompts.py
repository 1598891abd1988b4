"""Reading a language model's replies."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import termsift
from termsift.labelling.llm.parsing import parse_answers
from termsift.labelling.llm.prompts import labelling_prompt, prompt_ids
from termsift.labelling.llm.task import Answer, Batch, Example, Task

BATCH = Batch(["one", "two"])
FIRST, SECOND = prompt_ids(BATCH)
CLASS_NUMBERS = {"good": 1, "BAD": 2}
ANY_JSON = st.recursive(
    st.none() | st.booleans() | st.integers(0, 3) | st.floats() | st.sampled_from(["good", "BAD", "1", "x"]),
    lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from(["answers", "id", "label"]), inner),
)
ENTRIES = st.lists(
    st.fixed_dictionaries(
        {
            "id": st.sampled_from([FIRST, SECOND, FIRST, SECOND, 1]),
            "label": st.sampled_from(["good", "BAD", "x", None]),
        }
    ),
    max_size=3,
)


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
@given(
    st.text()
    | ANY_JSON.map(json.dumps)
    | ANY_JSON.map(lambda label: json.dumps([{"id": FIRST, "label": label}, {"id": SECOND, "label": label}]))
)
def test_any_reply_gives_one_class_or_no_label(task, reply):
    answers = parse_answers(reply, task, BATCH)
    assert len(answers) == 2
    for answer in answers:
        assert answer.classes in ([(1,), (2,)] if answer.outcome == "labelled" else [()])


def test_a_label_comes_only_from_the_one_entry_with_the_texts_id(task):
    labelled_ids = set()

    @settings(derandomize=True, max_examples=200, deadline=None)
    @given(ENTRIES)
    def check(entries):
        answers = parse_answers(json.dumps({"answers": entries}), task, BATCH)
        for prompt_id, answer in zip([FIRST, SECOND], answers, strict=True):
            if answer.outcome == "labelled":
                own = [CLASS_NUMBERS.get(entry["label"]) for entry in entries if entry["id"] == prompt_id]
                assert own == list(answer.classes)
                labelled_ids.add(prompt_id)

    check()
    assert labelled_ids == {FIRST, SECOND}


@pytest.mark.parametrize(
    "reply",
    [
        '{"answers": [{"id": <1>, "label": "good"}, {"id": <2>, "label": "bad"},],}',
        "{'answers': [{id: <1>, label: good}, {'id': '<2>', 'label': 'bad'}]}",
        '{"answers": [{"id": <1>, "label": "good"} {"id": <2>, "label": "bad"}',
        "{“answers”：[{“id”：<1>，“label”：“good”}，{“id”：<2>，“label”：“bad”}]}",
        'Sure [below]:\n```json\n[{"id": <1>, "label": "good"}, {"id": <2>, "label": "bad"}]\n``` Done {ok}',
        'Is {"id": <1> bad? No.</think>{"answers":[{"id":<1>,"label":"good"},{"id":<2>,"label":"bad"}]}',
        'Draft: {"answers": [{"id": <1>, "label": "bad"}, {"id": <2>, "label": "bad"}]} No, that\'s wrong. '
        '{"answers": [{"id": <1>, "label": "good"}, {"id": <2>, "label": "bad"}]}',
    ],
)
def test_loose_json_is_read(task, reply):
    reply = reply.replace("<1>", str(FIRST)).replace("<2>", str(SECOND))
    assert parse_answers(reply, task, BATCH) == [Answer("labelled", (1,)), Answer("labelled", (2,))]


@pytest.mark.parametrize(("tags", "labels"), [(False, ["card", "card"]), (True, [["car"], ["card", "car"]])])
def test_a_reply_that_ends_anywhere_gives_no_wrong_label(task_of, tags, labels):
    task = task_of(["car", "card"], tags)
    reply = json.dumps({"answers": [{"id": FIRST, "label": labels[0]}, {"id": SECOND, "label": labels[1]}]})
    right = parse_answers(reply, task, BATCH)
    assert not any(answer.is_fault for answer in right)
    for end in range(len(reply)):
        for answer, expected in zip(parse_answers(reply[:end], task, BATCH), right, strict=True):
            assert answer.is_fault or answer == expected


@pytest.mark.parametrize("n_texts", [2, 20, 500])
def test_ids_are_distinct_and_never_consecutive(n_texts):
    ids = set(prompt_ids(Batch([f"text {number}" for number in range(n_texts)])))
    assert len(ids) == n_texts
    assert not ids & {0, 1, *(one + 1 for one in ids)}


def test_none_of_these_goes_to_a_class_that_stands_for_it(task, task_of):
    reply = json.dumps({"answers": [{"id": str(FIRST), "label": None}, {"id": SECOND}]})
    assert parse_answers(reply, task, BATCH) == [Answer("none"), Answer("unreadable")]
    assert parse_answers(reply, task_of(["good", "bad", "Other"]), BATCH)[0] == Answer("labelled", (3,))
    words = BATCH._replace(is_words=True)
    assert parse_answers(reply, task_of(["good", "other"]), words)[0] == Answer("none")
    assert parse_answers(reply, task_of(["good", "other"], tags=True), BATCH)[0] == Answer("labelled", ())


def test_long_texts_and_many_examples_fit_a_small_context(task):
    examples = [Example(f"{at}" + "好" * 299, "good") for at in range(16)]
    prompt = labelling_prompt(task, Batch(["差" * 100_000], neighbours=[examples]))
    assert 2000 < prompt.estimate_tokens() < 3000
