from pathlib import Path

import pytest

from termsift.core.errors import TermsiftError
from termsift.core.wording import free_name
from termsift.files.part import Source
from termsift.files.table import Table

TEXTS = [
    "Works well and arrived early",
    "Broke in a week, sadly",
    "I love everything about it",
    "Never again",
]
CONTENT = {
    "text": [f'"{text}"' for text in TEXTS],
    "title": ["A fine purchase", "A big disappointment", "Simply lovely", "Stay well away"],
    "class": ["good", "bad", "good", "bad"],
    "stars": ["5", "1", "5", "1"],
    "id": ["a-001", "a-002", "a-003", "a-004"],
    "date": ["2024-01-02"] * 4,
    "empty": [""] * 4,
}


@pytest.fixture
def table(save):
    def table(header, kinds, labels="required", **options):
        rows = map(",".join, zip(*(CONTENT[kind] for kind in kinds.split()), strict=True))
        return Table(Source((save("\n".join([header, *rows])),), **options)).dataset(labels)

    return table


@pytest.mark.parametrize(
    ("header", "kinds", "text", "label"),
    [
        ("text,label,weight", "text class stars", "text", "label"),
        ("text,label,domain", "text class class", "text", "label"),
        ("TEXT, Label ,category", "text class class", "TEXT", " Label "),
        ("text,label,prediction,confidence", "text empty class stars", "text", "label"),
        ("review_id,reviewText,star_rating", "id text stars", "reviewText", "star_rating"),
        ("序号,评论时间,用户评论,情感倾向", "id date text class", "用户评论", "情感倾向"),
        ("评论内容,评价", "text class", "评论内容", "评价"),
        ("title,body,Labels", "title text class", "body", "Labels"),
        (",text,label", "stars text class", "text", "label"),
        ("v1,v2,,", "class text empty empty", "v2", "v1"),
        ("Nr,Datum,Kommentar,Urteil", "id date text class", "Kommentar", "Urteil"),
        ("What could we do better next time?,How many points?", "text stars", None, None),
        ("", "id class date text", "column 4", "column 2"),
    ],
)
def test_columns_are_found_and_announced(table, notes, header, kinds, text, label):
    text, label = (text, label) if text else header.split(",")
    found = table(header, kinds)
    assert (found.text_columns, found.label_column) == ([text], label)
    assert f"text from {text!r}, labels from {label!r}" in notes[-1]
    assert [text for batch in found.batches() for text in batch.texts] == TEXTS


@pytest.mark.parametrize(
    ("header", "kinds", "options", "message"),
    [
        ("text,category,rating", "text class stars", {}, "any of 'category', 'rating'.*`label=`"),
        ("question,comment,label", "title text class", {}, "any of 'question', 'comment'.*`text=`"),
        ("", "title text class", {}, "no header.*1 .'A fine purchase'.*`text=`"),
        ("text,prediction,confidence", "text class stars", {}, "no label column.*'prediction'.*`label=`"),
        ("id,label", "id class", {}, "no text column"),
        ("text,label", "text class", {"label": "mood"}, "no column 'mood'.*'text', 'label'"),
        ("text,label", "text class", {"text": ("1",), "label": "text"}, "both text and label"),
    ],
)
def test_doubt_lists_the_columns_and_the_option(table, header, kinds, options, message):
    with pytest.raises(TermsiftError, match=message):
        table(header, kinds, **options)


def test_text_columns_are_joined(table):
    found = table("Title,Body,y", "title text class", text=("title", "2"), label="Y")
    assert next(found.batches()).texts[3] == "Stay well away\nNever again"
    assert found.column("BODY") == "Body"


def test_optional_labels_need_a_label_name(table):
    assert table("text,domain", "text class", "optional").label_column is None
    assert table("text,label", "text class", "optional").label_column == "label"
    assert table("text,label", "text class", "ignored").label_column is None


def test_a_label_that_is_also_a_column_name_makes_no_header(save, pairs):
    rows = [("Nice one", "review"), ("Buy now", "spam"), ("Too small", "review"), ("Click here", "spam")]
    assert pairs(save("".join(f"{text},{label}\n" for text, label in rows))) == rows


def test_the_header_option_settles_it(save, cells):
    path = save("one,two\nthree,four\n")
    assert cells(path, header=True, text=("1",)) == {"one": ["three"], "two": ["four"]}
    assert cells(save("text,label\na,b\n"), header=False, text=("1",))["column 1"] == ["text", "a"]


def test_repeated_names_keep_every_column(save, cells):
    assert cells(save("text,note,note\nfine,a,b\n")) == {"text": ["fine"], "note": ["a"], "note_3": ["b"]}


def test_a_new_column_never_takes_a_users_name():
    assert free_name("prediction", ["text"]) == "prediction"
    assert free_name("prediction", ["PREDICTION", "prediction_2"]) == "prediction_3"


@pytest.mark.parametrize("name", ["reviews_en.csv", "reviews_zh.csv"])
def test_the_examples_read_the_same_without_their_header(save, pairs, name):
    path = Path(__file__).parents[2] / "examples" / name
    assert pairs(save(path.read_bytes().partition(b"\n")[2])) == pairs(path)


def test_a_mostly_empty_column_is_not_taken_for_its_name(save, pairs):
    rows = [
        f"{text.replace(',', '')} ({at}),{'ab'[at % 2]},{'vip' * (at < 3)}\n"
        for at, text in enumerate(TEXTS * 3)
    ]
    with pytest.raises(TermsiftError, match="any of 'Tags', 'team'"):
        pairs(save("text,team,Tags\n" + "".join(rows)))
    assert pairs(save("text,team,label\n" + "".join(rows)))[0][1] == "vip"


@pytest.mark.parametrize("products", [["kettle", "toaster"], ["the big steel kettle", "the old red toaster"]])
def test_a_column_to_group_by_is_not_the_text(save, products):
    path = save("day,product\n" + "".join(f"2024-01-02,{product}\n" for product in products * 5))
    with pytest.raises(TermsiftError, match="no text column"):
        Table(Source((path,))).dataset("ignored").column("product")


@pytest.mark.parametrize(
    "rows",
    [
        "string,discrete\nmeta,class\n",
        "s,good bad\n,c\n",
        "VARCHAR(200),TEXT\n",
        "字符串,类别\n",
        "---,:---:\n",
    ],
)
def test_rows_that_give_each_columns_type_are_no_data(save, pairs, rows):
    body = "".join(f"{text},{label}\n" for text, label in zip(CONTENT["text"], CONTENT["class"], strict=True))
    assert pairs(save("text,label\n" + rows + body)) == list(zip(TEXTS, CONTENT["class"], strict=True))


def test_words_above_a_column_of_numbers_are_no_data(save, pairs):
    content = "id,text,label\nZahl,Zeichen,Klasse\n1,Fine,good\n2,Awful,bad\n3,Nice,good\n"
    assert [label for _, label in pairs(save(content))] == ["good", "bad", "good"]


@pytest.mark.parametrize("first", [[("Date", "good")], [("one", "class0")]])
def test_a_short_first_row_is_data(save, pairs, first):
    rows = [*first, ("Fine", "good"), ("Awful", "bad"), ("Nice", "good")]
    assert pairs(save("text,label\n" + "".join(f"{text},{label}\n" for text, label in rows))) == rows
