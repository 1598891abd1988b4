"""Files as annotation tools, surveys, corpora and databases export them."""

import json
from decimal import Decimal

import polars as pl
import pytest

import termsift
from termsift.core.errors import TermsiftError, TermsiftWarning
from termsift.data.labels import name_classes

TEXTS = [
    f"The {thing} {does}" for thing in ("pan", "mug", "new jar") for does in ("is fine", "cracked at once")
]
ROWS = list(zip(TEXTS, ["good", "bad"] * 3, strict=True))


def lines(pattern, rows=ROWS):
    return "".join(
        pattern.format(id=at, text=text, label=label) + "\n" for at, (text, label) in enumerate(rows)
    )


def jsonl(records):
    return "\n".join(map(json.dumps, records))


@pytest.mark.parametrize("at", [1, 3, 6, 40])
def test_a_header_that_was_sorted_in_among_the_rows(save, pairs, at):
    rows = sorted(ROWS * 8, key=lambda row: row[1])
    assert pairs(save(lines("{label},{text}", [*rows[:at], ("text", "label"), *rows[at:]]))) == rows


def test_a_title_is_left_out_and_a_row_above_the_header_is_not(save, pairs, notes):
    content = "Exported,2024-01-02\nSo it goes on and on and on,mixed\ntext,label\n" + lines("{text},{label}")
    assert pairs(save(content)) == [("So it goes on and on and on", "mixed"), *ROWS]
    assert "title" in notes[0]


@pytest.mark.parametrize(
    "header",
    [
        'EndDate,Q1,Q2\nEnd Date,How was it?,Why?\n"{""ImportId"":""endDate""}",{},{}\n',
        "EndDate,Q1,Q2\nEnd Date,How was it?,Why?\n",
        "End,How was it?,Why?\n,Response,Open-Ended Response\n",
        "date,label,text\n日期,标签,评论内容\n",
    ],
)
def test_further_rows_of_a_header_are_not_data(save, pairs, header):
    assert pairs(save(header + lines("2025-01-1{id} 09:00,{label},{text}"))) == ROWS


@pytest.mark.parametrize(
    "day",
    [
        "5 March 2024",
        "Mar 5, 2024",
        "05-Mar-24",
        "3/5/24 1:05 PM",
        "2024年3月5日",
        "Tue Mar 05 10:00:00 PST 2024",
    ],
)
def test_dates_and_nearly_empty_columns_are_no_candidates(save, pairs, day):
    body = lines(f'{{label}},"{day}",{{text}},,', ROWS * 4).replace(
        ",,\n", ", and then a long spilt tail,x\n", 1
    )
    assert pairs(save("a,b,c,,\n" + body)) == ROWS * 4


@pytest.mark.parametrize("separator", ["@", " ", "_!_", " ||| ", "::", "\\t"])
@pytest.mark.parametrize("layout", ["{text}^{label}", "{label}^{text}"])
@pytest.mark.parametrize("has_header", [True, False])
def test_any_separator_which_the_texts_may_hold_too(save, pairs, separator, layout, has_header):
    mark = separator.replace("\\t", "\t")
    rows = [*ROWS, (f'Ask{mark}me for the 5" one', "good")]
    path = save(lines(layout.replace("^", mark), [("text", "label")] * has_header + rows), "a.txt")
    assert pairs(path, separator=separator) == rows


def test_a_long_separator_between_three_columns(save, pairs):
    assert pairs(save(lines("{id}_!_{label}_!_{text}"), "a.txt"), separator="_!_") == ROWS


def test_one_column_names_the_ways_to_give_labels(save, pairs):
    with pytest.raises(TermsiftError, match=r"`separator=`.*`label_from_name=True`.*paste"):
        pairs(save(lines("{text} {label}"), "a.txt"))


@pytest.mark.parametrize("name", ["{}.txt", "reviews.{}", "{}/all.txt", "{}.csv", "{}.jsonl"])
def test_labels_from_file_names(save, pairs, tmp_path, name):
    for label in ("bad", "good"):
        texts = [text for text, own in ROWS if own == label]
        forms = {"csv": "\n".join(["text", *texts]), "jsonl": jsonl({"text": text} for text in texts)}
        save(forms.get(name.rpartition(".")[2], "\n".join(texts)), name.format(label))
    assert sorted(pairs(tmp_path, label_from_name=True)) == sorted(ROWS)


TASKS = [
    {"data": {"body": text}, "done": [{"result": [{"choices": [label]}]}], "by": "some one"}
    for text, label in ROWS
]


@pytest.mark.parametrize(
    "label", ["done.result.choices", "done[0].result[0].choices[0]", "done.0.result.0.choices"]
)
@pytest.mark.parametrize("document", [TASKS, {"reply": {"total": 6, "hits": TASKS}}])
def test_nested_values_by_path(save, pairs, document, label):
    path = save(json.dumps(document), "a.json")
    assert pairs(path, text=("data.body",), label=label) == ROWS
    with pytest.raises(TermsiftError, match=r"no text column.*'data\.body'"):
        pairs(path, labels="ignored")
    with pytest.raises(TermsiftError, match=r"nothing at 'data\.txt'.*'data\.body'"):
        pairs(path, text=("data.txt",), label=label)
    with pytest.raises(TermsiftError, match="nested value, not a text"):
        pairs(path, text=("data",), label=label)


def test_a_path_reaches_into_parquet_and_into_json_in_csv(tmp_path, write_csv, pairs):
    pl.DataFrame(TASKS).write_parquet(tmp_path / "a.parquet")
    write_csv("a.csv", [map(json.dumps, task.values()) for task in TASKS], TASKS[0])
    for name in ("a.parquet", "a.csv"):
        assert pairs(tmp_path / name, text=("data.body",), label="done.result.choices") == ROWS


def test_one_of_several_lists_is_chosen_by_path(save, pairs):
    records = [{"text": text, "label": label} for text, label in ROWS]
    path = save(json.dumps({"train": records, "test": records[:2]}), "a.json")
    with pytest.raises(TermsiftError, match=r'several lists.*`text="train\.text"`'):
        pairs(path)
    assert pairs(path, text=("test.text",)) == ROWS[:2]


def test_an_object_of_scores_gives_its_likeliest_class(save, pairs):
    scores = [{"a": 1.0, "b": 0.0}, {"a": 0.3, "b": 0.4, "c": 0.3}, {"a": False, "b": False}]
    path = save(jsonl({"text": "x", "cats": one} for one in scores), "a.jsonl")
    assert [label for _, label in pairs(path)] == ["a", "b", None]
    with pytest.raises(TermsiftError, match="`tags=True`"):
        pairs(save(jsonl([{"text": "x", "cats": {"a": 1, "b": 1}}]), "a.jsonl"))


def test_a_label_that_was_rejected_is_never_learnt(save, pairs):
    answers = ["accept", "reject", "ignore"]
    path = save(
        jsonl({"text": "x", "label": f"L{at}", "answer": one} for at, one in enumerate(answers)), "a.jsonl"
    )
    assert [label for _, label in pairs(path)] == ["L0", None, None]
    path = save(jsonl({"text": "x", "label": "SPAM", "answer": one} for one in answers), "a.jsonl")
    with pytest.raises(TermsiftError, match='`label="answer"`'):
        pairs(path)
    assert [label for _, label in pairs(path, label="answer")] == ["accept", "reject", None]


def test_rows_that_an_annotator_ignored_are_never_left_out_in_silence(save, pairs):
    rows = [{"text": "x", "label": "A", "answer": "accept"}, {"text": "y", "label": "B", "answer": "ignore"}]
    with pytest.warns(TermsiftWarning, match="reject or ignore"):
        assert pairs(save(jsonl(rows), "a.jsonl")) == [("x", "A"), ("y", None)]


@pytest.mark.parametrize(("kind", "expected"), [("ClassLabel", None), ("Value", "-1")])
def test_minus_one_is_no_label_in_a_class_label_column(tmp_path, pairs, kind, expected):
    metadata = {"huggingface": json.dumps({"info": {"features": {"label": {"_type": kind}}}})}
    pl.DataFrame({"text": ["a", "b"], "label": [1, -1]}).write_parquet(
        tmp_path / "a.parquet", metadata=metadata
    )
    assert pairs(tmp_path / "a.parquet") == [("a", "1"), ("b", expected)]


def test_error_values_are_no_labels(save, pairs):
    path = save("text,label\na,#N/A\nb,#REF!\nc,#DIV/0!\nd,#1\n")
    assert [label for _, label in pairs(path)] == [None, None, None, "#1"]


def test_a_class_that_stands_for_no_label_gets_the_way_out(notes):
    name_classes({"pos": 3, "neg": 3, "unsup": 9}, merge=True)
    assert '`map="unsup="`' in notes[0]


@pytest.mark.parametrize(
    "labels",
    [
        ["joy", "anger", "joy,anger"],
        ["ok", "ok#late"],
        ["a|b", "b|a"],
        ["快", "贵", "快、贵"],
        ["a", '["a", "b"]'],
    ],
)
def test_combinations_are_tags_or_whole_labels(write_csv, pairs, labels):
    path = write_csv("a.csv", [("words", label) for label in labels])
    with pytest.raises(TermsiftError, match=r"`tags=True`.*`whole_labels=True`"):
        pairs(path)
    assert [label for _, label in pairs(path, whole_labels=True)] == labels


@pytest.mark.parametrize(
    "labels", [["Yes", "Yes, often", "Yes, rarely"], ["C", "C#"], ["a|x", "a|y"], ["[new]", "b"]]
)
def test_a_name_with_such_a_sign_is_no_combination(write_csv, pairs, labels):
    assert [label for _, label in pairs(write_csv("a.csv", [("words", one) for one in labels]))] == labels


@pytest.mark.parametrize("glue", [",", "，", ", ", "\t"])
def test_a_fasttext_label_glued_to_its_text(save, pairs, glue):
    assert pairs(save(lines(f"__label__{{label}}{glue}{{text}}"), "a.txt")) == ROWS


def test_decimals_and_small_floats_are_as_they_were_given(tmp_path, pairs):
    decimals = pl.Series([Decimal(0), Decimal("2.5")], dtype=pl.Decimal(38, 10))
    frame = pl.DataFrame(
        {"text": ["a", "b"], "label": decimals, "f": pl.Series([0.1, 4.7], dtype=pl.Float32)}
    )
    frame.write_parquet(path := tmp_path / "a.parquet")
    assert pairs(path) == [("a", "0"), ("b", "2.5")]
    assert pairs(path, label="f") == [("a", "0.1"), ("b", "4.7")]


def test_entries_of_a_map_that_match_nothing(save, notes):
    path = save("text,stars\n" + "so so,1\n" * 25_000 + "fine,5\n")
    with pytest.raises(TermsiftError, match=r"matches no label.*'1', '5'"):
        termsift.read(path, map="1-2=bad,4-5=good").dataset()
    termsift.read(path, map="1=bad,5=good,6=great").dataset()
    assert "is '6', which `map=` names" in notes[-1]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("% notes\n@RELATION a\n@attribute text string\n@data\n'x'\n", "ARFF"),
        ("nlu:\n- intent: hi\n  examples: |\n    - hello\n", "Rasa"),
        (lines("__one__{label} __two__x {text}"), "prefix other than __label__"),
    ],
)
def test_another_tools_format_is_named(save, pairs, content, message):
    with pytest.raises(TermsiftError, match=message):
        pairs(save(content, "a.txt"))


def test_a_model_is_not_a_table(model_file, pairs):
    with pytest.raises(TermsiftError, match="a termsift model, not a table"):
        pairs(model_file)


def test_parts_as_hive_writes_them(save, pairs, tmp_path):
    save(lines("{text}\x01{label}"), "text/000000_0")
    (tmp_path / "parquet").mkdir()
    pl.DataFrame(ROWS, ["text", "label"], orient="row").write_parquet(tmp_path / "parquet" / "a1b2")
    assert pairs(tmp_path / "text") == pairs(tmp_path / "parquet") == ROWS


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", "text,label\none,a\ntwo,too,b\nthree,c\n"),
        ("a.jsonl", '{"text":"one","label":"a"}\n{"te\n{"text":"x","label":"c"}'),
    ],
)
def test_broken_rows_can_be_passed_over(save, pairs, notes, name, content):
    with pytest.raises(TermsiftError, match="`skip_damaged=True`"):
        pairs(save(content, name))
    assert [label for _, label in pairs(save(content, name), skip_damaged=True)] == ["a", None, "c"]
    assert "1 damaged text" in notes[-1]


def test_json_lines_may_have_a_fence_and_comments(save, pairs):
    body = jsonl({"text": text, "label": label} for text, label in ROWS)
    assert pairs(save(f"```json\n// from May\n{body}\n```\n", "a.jsonl")) == ROWS


def test_a_file_for_each_class_is_not_split_at_its_commas(save, pairs):
    paths = [save(f"{label}, all told\n" * 12, f"{label}.txt") for label in ("good", "bad")]
    assert set(pairs(*paths, label_from_name=True)) == {("good, all told", "good"), ("bad, all told", "bad")}


@pytest.mark.parametrize("script", ["window.data.part0 = {}", "const rows = {};\n", "export default {}"])
@pytest.mark.parametrize("indent", [None, 2])
def test_json_that_is_saved_as_a_script(save, pairs, script, indent):
    records = [{"text": text, "label": label} for text, label in ROWS]
    assert pairs(save(script.format(json.dumps(records, indent=indent)), "a.js")) == ROWS
