"""What reading shows, and where a file's structure makes it ask. Each way that it offers is tried."""

import json
import re

import pytest

import termsift
from termsift.core.errors import TermsiftError, TermsiftWarning
from termsift.files.classes import read_described

THINGS = ("pan", "mug", "jar", "lid", "tray", "sieve")
ROWS = [
    (f"My {thing} {does}", label)
    for thing in THINGS
    for does, label in (("is lovely", "good"), ("cracked at once", "bad"))
]
TEXTS = [text for text, _ in ROWS]


def lines(pattern, rows=ROWS):
    return "".join(
        pattern.format(n=n, text=text, label=label) + "\n" for n, (text, label) in enumerate(rows, 10)
    )


def jsonl(records):
    return "\n".join(map(json.dumps, records))


def texts_of(path, **options):
    return [text for batch in termsift.read(path, **options).text_batches() for text in batch]


def offered(error, keyword):
    return re.findall(rf'`{keyword}="([^"]+)"`', str(error.value))


def test_the_first_text_and_label_are_shown_as_read(save, notes):
    table = termsift.read(save('body,stars\n,1\nnot rated,\n"red \x1b[31m\nink",5\n'), map="5=good")
    table.dataset()
    shown = r"text from 'body', labels from 'stars'. Row 4 reads 'red \x1b[31m\nink', labelled 'good'."
    assert notes[0].endswith(shown)
    assert shown in repr(table)


def test_a_table_whose_columns_are_in_doubt_can_be_printed(save):
    assert repr(termsift.read(save("id,label\n1,a\n2,b\n"))).endswith("'id', 'label'>")


def test_predicting_from_a_column_called_text_is_silent(save, notes):
    termsift.read(save(lines("{text}", [("text", ""), *ROWS]))).dataset("ignored", remembered={})
    assert notes == []
    termsift.read(save(lines("{text}"), "a.txt")).dataset("ignored", remembered={})
    assert "Line 1 reads 'My pan is lovely'" in notes[0]


def test_a_model_remembers_the_columns_that_were_found(save):
    known = termsift.read(save("wording,team\n" + lines("{text},{label}"))).dataset()
    later = termsift.read(
        save("wording,our comment,team,rating\n" + lines("{text},Thanks {n},{label},3"), "b.csv")
    )
    assert later.dataset("ignored").text_columns == ["our comment"]
    found = later.dataset(remembered=known.reading)
    assert (found.text_columns, found.label_column) == (["wording"], "team")
    with pytest.warns(TermsiftWarning, match=r"trained on 'wording', which .* lacks"):
        termsift.read(save("id,reply\n" + lines("{n},{text}"), "c.csv")).dataset(
            "ignored", None, known.reading
        )


def test_a_column_that_has_only_a_position_is_not_remembered(save):
    assert termsift.read(save(lines("{label},{text}"))).dataset().reading == {}


@pytest.mark.parametrize("name", ["a.txt", "a.csv"])
@pytest.mark.parametrize("separator", ["§", " ## ", "_!_", "::", " - ", ": ", "~", "    "])
@pytest.mark.parametrize("pattern", ["{text}^{label}", "{label}^{text}"])
def test_cells_with_an_odd_separator(save, pairs, name, separator, pattern):
    path = save(lines(pattern.replace("^", separator)), name)
    with pytest.raises(TermsiftError, match="seem to be cells") as error:
        texts_of(path)
    assert pairs(path, separator=re.search("give '(.*?)' as", str(error.value))[1]) == ROWS
    assert len(texts_of(path, format="lines")) == len(ROWS)


@pytest.mark.parametrize(
    "pattern",
    [
        "[3/{n}/25, 09:{n}:07] Ann: {text}",
        "{n}/03/2025, 09:{n} - Bo Li: {text}",
        "09:{n} <ann> {text}",
        "2025-03-{n} 09:00:00 小王：{text}",
    ],
)
def test_a_chat_log(save, pattern):
    path = save(lines(pattern), "a.txt")
    with pytest.raises(TermsiftError, match="a chat or a log") as error:
        texts_of(path)
    separator = re.search("give '(.*?)' as", str(error.value))[1]
    assert texts_of(path, separator=separator, text=offered(error, "text")) == TEXTS


@pytest.mark.parametrize(
    ("pattern", "kind"),
    [
        ("From a@example.org Mon Mar 3\nSubject: {n}\n\n{text}\n", "mailbox"),
        ("Product: {n}\nScore: {label}\n{text}\n", "records of several lines"),
        ("- text: {text}\n  label: {label}", "records of several lines"),
        ('<note id="{n}">{text}</note>', "XML"),
        ("{text}\nand more {n}\n-----", "records of several lines"),
        ("小王 2025-03-{n} 9:00\n{text}\n", "a chat or a log"),
        ("{n}\n00:00:{n}.000 --> 00:00:{n}.900\n{text}\n", "a chat or a log"),
    ],
)
def test_records_of_several_lines(save, pattern, kind):
    path = save(lines(pattern), "a.txt")
    with pytest.raises(TermsiftError, match=kind):
        texts_of(path)
    assert any("My pan is lovely" in text for text in texts_of(path, format="lines"))


@pytest.mark.parametrize(
    "pattern", ["{text} https://example.org/{n}", "@shop {text}", "Wake me at 7:{n} as {text}", "{text}!! :)"]
)
def test_texts_that_are_merely_alike_are_read(save, pattern):
    assert texts_of(save(lines(pattern), "a.txt")) == lines(pattern).splitlines()


@pytest.mark.parametrize("name", ["a.csv", "a.txt"])
@pytest.mark.parametrize(
    "top",
    ["sep=,\ntext\n", "sep=;\n", "March export\ntext\n", "Our shop, March\n\nReview\n", "客户反馈表\n内容\n"],
)
def test_what_stands_above_a_single_column_is_no_text(save, notes, name, top):
    assert texts_of(save(top + lines("{text}"), name)) == TEXTS


def pages(**more):
    posts = [{"id": n, "text": text, "mood": label} for n, (text, label) in enumerate(ROWS)]
    return jsonl({"result": {"posts": posts[at : at + 4]}, **more} for at in range(0, len(posts), 4))


def test_pages_of_posts_give_a_row_for_each_post(save, pairs):
    path = save(pages(), "a.jsonl")
    assert texts_of(path, text="result.posts.text") == TEXTS
    assert pairs(path, text=("result.posts.text",), label="result.posts.mood") == ROWS
    reading = termsift.read(path, text="result.posts.text", label="mood").dataset().reading
    (batch,) = termsift.read(path).dataset(remembered=reading).batches()
    assert list(zip(batch.texts, batch.labels, strict=True)) == ROWS


def test_a_page_that_is_a_bare_list(save):
    path = save(jsonl([{"text": text} for text in TEXTS[at : at + 4]] for at in (0, 4, 8)), "a.jsonl")
    with pytest.raises(TermsiftError, match=r"nested value: 'items\.text'"):
        texts_of(path)
    assert texts_of(path, text="items.text") == TEXTS


def test_a_list_that_may_be_rows_or_one_text_is_asked_about(save):
    path = save(pages(id=7), "a.jsonl")
    with pytest.raises(TermsiftError, match="several texts") as error:
        texts_of(path, text="result.posts.text")
    as_rows, as_one = offered(error, "text")
    assert texts_of(path, text=as_rows) == TEXTS
    assert termsift.read(path, text=as_rows).dataset("ignored").columns == ["id", "text", "mood", "parent_id"]
    assert texts_of(path, text=as_one)[0] == "\n".join(TEXTS[:4])


def test_a_list_under_one_label_is_one_text(save, pairs):
    path = save(pages(label="x"), "a.jsonl")
    assert pairs(path, text=("result.posts.text",))[0] == ("\n".join(TEXTS[:4]), "x")
    earlier = {"text": ["result.posts.text"]}
    (batch,) = termsift.read(save(pages(), "b.jsonl")).dataset("ignored", None, earlier).batches()
    assert len(batch) == 3


@pytest.mark.parametrize("as_parts", [False, True])
def test_a_chat_gives_the_users_message(save, pairs, as_parts):
    def turn(role, text):
        return {"role": role, "content": [{"type": "text", "text": text}] if as_parts else text}

    chats = [
        [turn("system", "Be brief."), turn("user", text), turn("assistant", label)] for text, label in ROWS
    ]
    path = save(jsonl({"model": "m", "messages": chat} for chat in chats), "a.jsonl")
    with pytest.raises(TermsiftError, match="path of a nested value") as error:
        pairs(path, text=())
    text, label = re.findall(r"'(messages\.[^']+)'", str(error.value))
    assert pairs(path, text=(text,), label=label) == ROWS
    assert texts_of(path, text=text.replace(".role=user", "")) == TEXTS


def test_answers_that_disagree_are_named(save, pairs):
    votes = [["good", "good"], ["bad", "good"], ["good", "bad", "bad"]]
    records = [{"text": text, "votes": [{"said": [one]} for one in own]} for text, own in zip(TEXTS, votes)]  # noqa: B905
    path = save(jsonl(records), "a.jsonl")
    with pytest.raises(TermsiftError, match=r"disagree for 2 texts: line 2 .* 'bad' and 'good'") as error:
        pairs(path, label="votes.said")
    assert "whole_labels" not in str(error.value)
    majority, first = ([label for _, label in pairs(path, label=way)] for way in offered(error, "label"))
    assert (majority, first) == (["good", None, "bad"], ["good", "bad", "good"])
    with pytest.warns(TermsiftWarning, match="disagree"):
        pairs(path, label="votes.said", tags=True)
    with pytest.raises(TermsiftError, match="they disagree"):
        pairs(save("text,ann,bo\none,a,a\ntwo,a,b\nthree,b,b\n"), label="ann,bo")


def test_a_row_for_each_text_and_category(save, pairs):
    rows = [f"{asked},{text},{label == asked}\n" for asked in ("good", "bad") for text, label in ROWS]
    path = save("question_about,text,label\n" + "".join(rows))
    with pytest.raises(
        TermsiftError, match=r"12 texts disagree on 'label'.*another 'question_about'"
    ) as error:
        pairs(path)
    by_category, as_they_are = offered(error, "label")
    assert sorted(row for row in pairs(path, label=by_category) if row[1]) == sorted(ROWS)
    assert sorted(pairs(path, label=by_category, tags=True)) == sorted((text, (one,)) for text, one in ROWS)
    assert len(pairs(path, label=as_they_are)) == len(rows)


def test_a_row_for_each_annotator(save, pairs):
    rows = lines("{text},{label},ann") + lines("{text},good,bo")
    with pytest.raises(TermsiftError, match=r"6 texts disagree.*another 'rater'"):
        pairs(save("text,label,rater\n" + rows))
    unexplained = lines("{text},{label},web") + lines("{text},good,web")
    assert len(pairs(save("text,label,channel\n" + unexplained))) == 24


def test_a_title_is_found_beside_labels_that_are_objects(save, pairs):
    issues = [{"title": text, "labels": [{"name": one, "description": f"It is {one}"}]} for text, one in ROWS]
    path = save(json.dumps(issues), "a.json")
    assert texts_of(path) == TEXTS
    with pytest.raises(TermsiftError, match=r"are objects.*'labels\.name'"):
        pairs(path)
    assert pairs(path, label="labels.name") == ROWS


def test_a_store_advises_as_training_does(save, tmp_path):
    table = termsift.read(save("mail topic,text,main category\n" + lines("Order {n},{text},{label}")))
    with pytest.raises(TermsiftError) as error:
        table.dataset()
    with pytest.warns(TermsiftWarning, match=re.escape(str(error.value))):
        termsift.Labels(tmp_path / "a.labels").add(table)


def test_evaluating_says_that_a_weight_column_is_not_used(save):
    model = termsift.Model(["bad", "good"], ["cracked", "lovely"], [[4, 0], [0, 4]], [0, 0], [0.5, 0.5])
    with pytest.warns(TermsiftWarning, match='`sample_weight="Weight"`'):
        termsift.evaluate(model, termsift.read(save("text,label,Weight\n" + lines("{text},{label},{n}"))))


CLASSES = {
    "late": "It came after the promised day, or never",
    "question": "The writer only wants to know more",
}


@pytest.mark.parametrize(
    ("name", "top", "row"),
    [
        ("a.csv", "id,name,description\n", '{n},{label},"{text}"'),
        ("a.csv", "Our classes\n\nclass;meaning\n", "{label};{text}"),
        ("a.csv", "description,label\n", '"{text}",{label}'),
        ("a.csv", "序号,类别名称,说明\n", '{n},{label},"{text}"'),
        ("a.csv", "name,description\n", "{label},{text}"),
        ("a.csv", "", '"{text}",{label}'),
        ("a.txt", "", "{label}\t{text}"),
        (
            "a.jsonl",
            "",
            '{{"id": {n}, "text": "{label}", "key": "k", "colour": "#aabbcc", "help": "{text}"}}',
        ),
    ],
)
def test_a_file_of_classes(save, name, top, row):
    rows = [(text, label) for label, text in CLASSES.items()]
    assert read_described(save(top + lines(row, rows), name)) == CLASSES


def test_classes_as_one_object_or_as_bare_names(save):
    assert read_described(save(json.dumps(CLASSES), "a.json")) == CLASSES
    names = ["late", "name", "feedback"]
    assert list(read_described(save(json.dumps(names), "b.json"))) == names
    assert list(read_described(save("\n".join(names), "a.txt"))) == names
