"""The general rules behind the forms in which tools export tags."""

import json
import random

import polars as pl
import pytest

import termsift
from termsift.core.errors import TermsiftError
from termsift.files.labels.tag_rows import sheet_order

NAMES = ["refund", "late", "broken", "rude"]


def tagged(names=NAMES, n=120, seed=0, sizes=(0, 1, 1, 2, 2, 3)):
    """Distinct texts, each with some of the names in their order."""
    generator = random.Random(seed)
    picks = [generator.sample(names, generator.choice(sizes)) for _ in range(n)]
    return [
        (f"This is message number {at}", [name for name in names if name in own])
        for at, own in enumerate(picks)
    ]


def as_read(rows):
    return [(text, tuple(sorted(tags))) for text, tags in rows]


def jsonl(records):
    return "\n".join(map(json.dumps, records))


@pytest.fixture
def joined(write_csv):
    return lambda sign, rows: write_csv("a.csv", [(text, sign.join(tags)) for text, tags in rows])


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "sign",
    ["┋", "/", " / ", "+", " & ", "##", "::", "->", "•", "\t", " ", "_", "_!_", ", ", " and ", "<SEP>"],
)
def test_any_sign_joins_where_its_parts_stand_alone(joined, pairs, sign, seed):
    rows = tagged(seed=seed)
    path = joined(sign, rows)
    assert pairs(path, tags=True) == as_read(rows)
    with pytest.raises(TermsiftError, match="`tags=True`"):
        pairs(path)


@pytest.mark.parametrize(
    ("sign", "names"),
    [
        ("┋", ["价格高，不划算", "物流、包装", "客服", "1,000元以下"]),
        (", ", ["Food, drink", "Travel", "Rent, bills, tax", "TV/radio"]),
        (",", ["Yes, often", "Yes, rarely", "Price", "Size"]),
        ("|", ["card", "fee", "card fee", "top-up"]),
        (";", ["C", "C#", "C++", "R&D"]),
        ("/", ["Issue #1", "Issue #2", "lost card", "lost phone"]),
        ("", ["<python>", "<c++>", "<sql-server>", "<.net>"]),
    ],
)
def test_the_signs_inside_names_do_not_join(joined, pairs, sign, names):
    rows = tagged(names)
    assert pairs(joined(sign, rows), tags=True) == as_read(rows)


@pytest.mark.parametrize("sign", ["##", "/", " > ", "-"])
def test_a_path_in_a_hierarchy_is_one_tag(joined, pairs, sign):
    paths = [("post", "late"), ("post", "lost"), ("bill", "wrong"), ("bill", "late")] * 3
    rows = [(f"Text {at}", [top, top + sign + leaf][: 1 + (at > 1)]) for at, (top, leaf) in enumerate(paths)]
    assert pairs(joined(",", rows), tags=True) == as_read(rows)
    leaves = [(text, tags[-1:]) for text, tags in rows]
    assert pairs(joined(",", leaves), tags=True) == as_read(leaves)


def test_a_name_with_a_comma_may_be_quoted(write_csv, pairs):
    path = write_csv("a.csv", [("one", '"Food, drink",Travel'), ("two", '"Food, drink"'), ("three", "Food")])
    assert [tags for _, tags in pairs(path, tags=True)] == [
        ("Food, drink", "Travel"),
        ("Food, drink",),
        ("Food",),
    ]


@pytest.mark.parametrize(
    "rows", [tagged(sizes=(2, 3)), [("a", ["card"]), ("b", ["fee"]), ("c", ["card", "fee"])]], ids=len
)
def test_a_doubtful_sign_is_asked_about(joined, pairs, rows):
    path = joined(" ", rows)
    with pytest.raises(TermsiftError, match=r'`tag_separator=" "`.*`tag_separator=""`'):
        pairs(path, tags=True)
    assert pairs(path, tags=True, tag_separator=" ") == as_read(rows)
    assert pairs(path, tags=True, tag_separator="") == [(text, (" ".join(tags),)) for text, tags in rows]


def test_a_models_tags_show_the_joiner_of_a_small_file(joined):
    model = termsift.Model(
        ["a", "b"], ["x", "y"], [[9, 0], [0, 9]], [-3, -3], [0.1, 0.1], thresholds=[0.5] * 2
    )
    assert termsift.evaluate(model, termsift.read(joined("┋", [("x y", "ab")]))).macro_f1 == 1


def test_a_surveys_words_for_no_answer(save, pairs):
    path = save("text,label\n很慢,慢\n(空),慢\n还好,(空)\n不知道,(跳过)\n")
    assert pairs(path, tags=True) == [("很慢", ("慢",)), ("", ("慢",)), ("还好", ()), ("不知道", None)]
    assert [label for _, label in pairs(path)] == ["慢", "慢", None, None]


@pytest.mark.parametrize(
    "spell", [json.dumps, "[{0[0]}. {0[1]}. {0[2]}.]".format, "{0[0]},{0[1]},{0[2]}".format]
)
def test_a_list_of_0_and_1_has_a_tag_for_each_position(write_csv, pairs, spell):
    path = write_csv("a.csv", zip("abc", map(spell, [[0, 1, 1], [0, 0, 0], [1, 0, 0]]), strict=True))
    assert [tags for _, tags in pairs(path, tags=True)] == [("1", "2"), (), ("0",)]
    path = write_csv("a.csv", zip("ab", map(spell, [[0, 0, 1], [1, 0, 0]]), strict=True))
    assert [label for _, label in pairs(path)] == ["2", "0"]


def test_lists_of_the_numbers_0_and_1_are_those_tags(write_csv, pairs):
    path = write_csv("a.csv", [("a", "[0, 1]"), ("b", "[1]")])
    assert [tags for _, tags in pairs(path, tags=True)] == [("0", "1"), ("1",)]


@pytest.mark.parametrize(
    ("header", "label"),
    [
        ("Labels,Labels,Labels", None),
        ("Tags,Tags,Tags", "tags"),
        ("tag,tag.1,tag.2", None),
        ("a,b,c", "a,b,c"),
    ],
)
def test_several_columns_of_names(write_csv, pairs, header, label):
    rows = tagged()
    path = write_csv(
        "a.csv", [(text, *[*tags, "", "", ""][:3]) for text, tags in rows], ["text", *header.split(",")]
    )
    assert pairs(path, tags=True, label=label) == as_read(rows)
    with pytest.raises(TermsiftError, match=r"several labels in row.*`tags=True`"):
        pairs(path, label=label)


def test_numbered_columns_of_tags_are_asked_about(save, pairs):
    with pytest.raises(TermsiftError, match=r"any of 'label', 'label2'.*`label=\"A,B\"`"):
        pairs(save("text,label,label2\none,a,b\ntwo,b,\n"), tags=True)


def test_a_category_and_its_subcategory_are_one_class(save, pairs):
    path = save("text,area,issue\none,post,late\ntwo,bill,wrong\nthree,post,\nfour,,\n")
    assert [label for _, label in pairs(path, label="area,issue")] == [
        "post/late",
        "bill/wrong",
        "post",
        None,
    ]


def test_columns_of_0_and_1_are_classes_where_each_row_has_one(save, pairs):
    content = "text,red,blue\nfirst one,1,0\nsecond one,0,1\nthird one,,\n"
    assert [label for _, label in pairs(save(content))] == ["red", "blue", None]
    assert [tags for _, tags in pairs(save(content), tags=True)] == [("red",), ("blue",), None]
    with pytest.raises(TermsiftError, match="`tags=True`"):
        pairs(save(content + "fourth one,1,1\n"))


@pytest.mark.parametrize("seed", range(3))
def test_the_rows_of_one_text_give_the_union_of_their_tags(write_csv, pairs, seed):
    rows = tagged(seed=seed)
    rows += rows[:10]
    long = [(text, tag) for text, tags in rows for tag in tags or [""]]
    random.Random(seed).shuffle(long)
    assert sorted(pairs(write_csv("a.csv", long), tags=True)) == sorted(as_read(rows))


def test_an_answer_for_each_tag(save, pairs):
    rows = tagged()
    records = [
        {"text": text, "label": name, "answer": "accept" if name in tags else "reject"}
        for name in NAMES
        for text, tags in rows
    ]
    path = save(jsonl([*records, {"text": "Passed over", "label": "late", "answer": "ignore"}]), "a.jsonl")
    assert sorted(pairs(path, tags=True)) == sorted([*as_read(rows), ("Passed over", None)])


def test_a_tag_that_was_not_asked_about_is_unknown(save):
    verdicts = [
        ("one", "late", "accept"),
        ("one", "rude", "reject"),
        ("two", "late", "reject"),
        ("two", "rude", "ignore"),
        ("three", "rude", "accept"),
        ("three", "torn", "accept"),
    ]
    path = save(
        jsonl(dict(zip(("text", "label", "answer"), row, strict=True)) for row in verdicts), "a.jsonl"
    )
    (batch,) = termsift.read(path).dataset(tags=True).batches()
    unknown = {text: facts.unknown_tags for text, facts in zip(batch.texts, batch.provenance, strict=True)}
    assert unknown == {"one": set(), "two": {"rude"}, "three": {"late"}}


@pytest.mark.parametrize("label", ["pick", "pick.choices"])
def test_one_choice_is_plain_and_several_are_wrapped(save, write_csv, pairs, label):
    picks = ["late", {"choices": ["late", "rude"]}]
    paths = [
        save(jsonl({"text": f"t{at}", "pick": pick} for at, pick in enumerate(picks)), "a.jsonl"),
        write_csv("a.csv", [("t0", picks[0]), ("t1", json.dumps(picks[1]))], ("text", "pick")),
    ]
    for path in paths:
        assert pairs(path, tags=True, label=label) == [("t0", ("late",)), ("t1", ("late", "rude"))]
        with pytest.raises(TermsiftError, match=r"nothing at 'pick\.choice'"):
            pairs(path, tags=True, label="pick.choice")


def test_a_task_with_no_answer_has_no_label(save, pairs):
    answers = [
        [],
        [{"value": [], "was_cancelled": True}],
        [{"value": ["rude"], "status": "discarded"}],
        [{"value": [], "was_cancelled": False}],
        [{"value": ["late"], "status": "submitted"}],
    ]
    path = save(jsonl({"text": f"t{at}", "answers": one} for at, one in enumerate(answers)), "a.jsonl")
    assert [tags for _, tags in pairs(path, tags=True, label="answers.value")] == [*[None] * 3, (), ("late",)]


def test_a_record_with_no_responses_has_no_label(save, pairs):
    responses = [{}, {"topics": [{"value": ["late"]}]}]
    path = save(jsonl({"text": f"t{at}", "said": one} for at, one in enumerate(responses)), "a.jsonl")
    assert [tags for _, tags in pairs(path, tags=True, label="said.topics.value")] == [None, ("late",)]


def test_the_name_of_a_tags_column_may_hold_a_wide_comma(save, pairs):
    path = save("text,慢,贵，不值\none,Checked,Unchecked\ntwo,Checked,Checked\n")
    assert [tags for _, tags in pairs(path, tags=True, label="慢,贵，不值")] == [("慢",), ("慢", "贵，不值")]


def test_a_blank_is_unjudged_beside_an_empty_list(save, pairs):
    cells = [None, [], ["late"]]
    path = save(jsonl({"text": f"t{at}", "tags": one} for at, one in enumerate(cells)), "a.jsonl")
    assert [tags for _, tags in pairs(path, tags=True)] == [None, (), ("late",)]


@pytest.mark.parametrize("seed", range(5))
def test_rows_that_nobody_has_reached(joined, pairs, seed):
    def half_filled(rows):
        last = max(at for at, (_, tags) in enumerate(rows[:60]) if tags) + 1
        path = joined("|", rows[:last] + [(text, []) for text, _ in rows[last:]])
        return path, as_read(rows[:last]) + [(text, None) for text, _ in rows[last:]]

    rows = tagged(seed=seed)
    path, expected = half_filled(rows)
    with pytest.raises(TermsiftError, match=r"`finished=True`.*`finished=False`"):
        pairs(path, tags=True)
    assert pairs(path, tags=True, finished=False) == expected
    assert pairs(path, tags=True, finished=True) == [(text, tags or ()) for text, tags in expected]

    sheet = [rows[at] for at in sheet_order([text for text, _ in rows])]
    path, expected = half_filled(sheet)
    assert pairs(path, tags=True) == expected
    assert pairs(joined("|", sheet), tags=True) == as_read(sheet)


def test_a_file_sorted_by_tag_ends_in_rows_with_none(joined, pairs):
    rows = sorted(tagged(), key=lambda row: row[1], reverse=True)
    assert pairs(joined("|", rows), tags=True) == as_read(rows)


def test_the_names_of_numbered_classes_are_offered_as_a_map(tmp_path, notes):
    feature = {"_type": "ClassLabel", "names": ["bad", "good, or so"]}
    metadata = {"huggingface": json.dumps({"info": {"features": {"label": feature}}})}
    pl.DataFrame({"text": ["a", "b"], "label": [1, 0]}).write_parquet(
        tmp_path / "a.parquet", metadata=metadata
    )
    termsift.read(tmp_path / "a.parquet").dataset()
    mapped = termsift.read(tmp_path / "a.parquet", map=notes[-1].split('"')[1]).dataset()
    assert next(mapped.batches()).labels == ["good, or so", "bad"]


def test_a_second_sheet_passes_over_rows_that_were_judged_to_have_no_tag(write_csv, pairs, tmp_path):
    truth = dict(tagged())
    pool = termsift.read(write_csv("pool.csv", zip(truth), ["text"]))
    termsift.write_suggestions(None, pool, tmp_path / "first.csv", n=80)
    texts = [text for text, _ in pairs(tmp_path / "first.csv")]
    last = max(at for at, text in enumerate(texts[:40]) if truth[text]) + 1
    filled = write_csv(
        "filled.csv", [(text, "|".join(truth[text]) * (at < last)) for at, text in enumerate(texts)]
    )
    termsift.write_suggestions(None, pool, tmp_path / "second.csv", len(truth), termsift.read(filled))
    assert {text for text, _ in pairs(tmp_path / "second.csv")} == truth.keys() - texts[:last]
