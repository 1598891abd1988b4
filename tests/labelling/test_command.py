"""`termsift label --no-page`, and a store as the input of other commands."""

import csv
import io

import pytest

import termsift
from termsift import Labels, TermsiftError
from termsift.web.session import Session

HEADER = ["id", "review", "label"]
ROWS = [(1, "It leaks", "bad"), (2, "=fine", ""), (3, "ok", "good"), (4, "ok", ""), (5, "Slow\nto boil", "")]


@pytest.fixture
def add(cli):
    def run(*arguments):
        outcome = cli("label", *arguments, "--no-page")
        assert outcome.status == 0, outcome.err
        return outcome

    return run


def test_a_file_is_stored_once_and_never_written_to(add, write_csv, path, given):
    source = write_csv("texts.csv", ROWS, HEADER)
    before = source.read_bytes()
    assert "4 different texts in 5 rows" in add("texts.csv").out
    Labels(path).set("It leaks", "good")
    Labels(path).rename("good", "fine")
    assert "Added 0 rows and 0 labels" in add("texts.csv").err
    assert Labels(path).to_polars()["id"].to_list() == list("12345")
    assert given(Labels(path)) == {"It leaks": "fine", "ok": "fine"}
    assert source.read_bytes() == before
    assert "含 4 条不重复的文本" in add("texts.labels", "--language", "zh").out


def test_next_month_adds_rows_and_corrections_add_none(add, write_csv, path, given):
    add(write_csv("texts.csv", ROWS, HEADER))
    Labels(path).rename("good", "fine")
    add(write_csv("may.csv", [ROWS[3], (6, "ok", ""), (7, "new", "good")], HEADER), "-o", path)
    for label in ("bad", "Fine", "bad"):
        add(write_csv("fixes.csv", [("'=fine", label), ("Slow\r\nto boil", label)]), "-o", path, "--force")
    assert Labels(path).to_polars()["id"].to_list() == list("1234567")
    assert given(Labels(path)) == {
        "It leaks": "bad",
        "=fine": "bad",
        "Slow\nto boil": "bad",
        "ok": "fine",
        "new": "fine",
    }


@pytest.mark.parametrize("tags", [[], ["--tags"]])
@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_the_sheet_comes_back_with_only_its_edits(add, write_csv, path, tmp_path, given, tags, suffix):
    class Sheet:
        def to_columns(self):
            return {"id": [1, 2, 3, 4], "review": ["a b", "=c", "d", "e"]}

    termsift.write(Sheet(), tmp_path / f"texts.{suffix}")
    add(f"texts.{suffix}", "--text", "review", *tags)
    labels = Labels(path)
    labels.set("a b", ["x", "y"] if tags else "x")
    labels.set("d", [] if tags else "y")
    with Session(labels) as session:
        name, content = session.download("sheet")
    labels.set("d", ["x"] if tags else "x")
    labels.rename("y", "z")
    before = labels.to_polars()
    (tmp_path / name).write_bytes(content)
    assert name == f"texts.labelled.{suffix}"
    assert termsift.read(name).columns[:5] == ["id", "review", "label", "labelled_by", "labelled_at"]
    assert "Added 0 rows and 0 labels" in add(name, "-o", path).err
    assert labels.to_polars().equals(before)
    if suffix == "csv":
        (tmp_path / name).write_bytes(content.replace(b"4,e,", b"4,e,x"))
        add(name, "-o", path)
        assert given(labels)["e"] == (["x"] if tags else "x")


def test_another_stores_model_labelled_rows_do_not_become_a_persons(add, write_csv, path, given):
    then = "2020-01-02T03:04:05+00:00"
    rows = [("one", "good", "person", then), ("two", "bad", "model-labelled: tiny", then)]
    add(write_csv("texts.csv", rows, ["text", "label", "labelled_by", "labelled_at"]))
    assert given(Labels(path)) == {"one": "good"}


def test_an_empty_column_of_tags_labels_nothing(add, write_csv, path):
    add(write_csv("texts.csv", [("one", ""), ("two", "")], ["text", "tags"]), "--tags")
    assert Labels(path).summary().labelled == 0


def test_stars_are_not_taken_for_a_persons_labels_unasked(add, write_csv, path, given):
    write_csv("texts.csv", [("It leaks", 1), ("Pours well", 5)], ["text", "stars"])
    assert "--label stars" in add("texts.csv").err
    assert given(Labels(path)) == {}
    add("texts.csv", "--map", "1=bad,5=good")
    add(write_csv("fixes.csv", [("Pours well", "bad")], ["text", "sentiment"]), "-o", path)
    assert Labels(path).to_polars().select("label", "stars").rows() == [("bad", "1"), ("bad", "5")]


def test_classes_come_from_a_list_or_a_file(add, write_csv, path):
    write_csv("classes.csv", [("late", "Slow, or lost"), ("good", "")], ["name", "description"])
    add(write_csv("texts.csv", ROWS, HEADER), "--classes", "Good，bad")
    summary = add(path, "--classes", "classes.csv", "--json").json
    assert [tuple(one.values()) for one in summary["classes"]] == [
        ("Good", "", 1),
        ("bad", "", 1),
        ("late", "Slow, or lost", 0),
    ]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["-o", "other.csv"], "End its name in .labels"),
        (["-o", "texts.csv"], "not a store"),
        (["-o", "nowhere/texts.labels"], "folder"),
        (["--text", "body"], "body"),
        (["--classes", "missing.csv"], "missing.csv"),
    ],
)
def test_a_slip_leaves_nothing_behind(cli, write_csv, tmp_path, arguments, cause):
    source = write_csv("texts.csv", ROWS, HEADER)
    outcome = cli("label", "texts.csv", "--no-page", *arguments)
    assert (outcome.status, cause in outcome.err) == (2, True)
    assert list(tmp_path.iterdir()) == [source]


def test_every_command_reads_a_store(cli, add, write_csv, english):
    rows = [
        (text, label if at < 120 else "", at % 2)
        for at, (text, label) in enumerate(zip(*english, strict=True))
    ]
    add(write_csv("texts.csv", rows, ["body", "label", "shop"]), "--text", "body")
    trained = cli("train", "texts.labels", "-o", "model.json", "--json").json
    assert trained["teaching"]["tried"][1]["unlabelled_texts"] == len(rows) - 120
    for source in ("texts.labels", "texts.csv"):
        assert len(list(csv.reader(io.StringIO(cli("predict", "model.json", source).out)))) == len(rows) + 1
    for command in (
        ["evaluate", "model.json", "texts.labels"],
        ["audit", "texts.labels"],
        ["terms", "texts.labels", "--by", "shop"],
        ["terms", "texts.labels", "--label", "shop"],
        ["monitor", "model.json", "texts.labels"],
        ["suggest", "texts.labels", "--exclude", "texts.labels", "-o", "sheet.csv"],
    ):
        assert (outcome := cli(*command)).status in (0, 1), outcome.err
    mapped = cli("terms", "texts.labels", "--map", "positive=up", "--json").json
    assert sorted(one["label"] for one in mapped["classes"]) == ["negative", "up"]
    assert "read by itself" in cli("audit", "texts.labels", "texts.csv").err


def test_the_score_says_where_no_tag_was_judged_for_all_texts(cli, english, write_csv):
    asked = [("positive", "negative")[at % 2] for at in range(100)]
    rows = [
        (text, tag, "accept" if tag == label else "reject")
        for text, label, tag in zip(*english, asked, strict=False)
    ]
    verdicts = write_csv("verdicts.csv", rows, ["text", "label", "answer"])
    assert "judged for it: at most 50 texts" in cli("train", verdicts, "--tags", "-o", "model.json").out


def test_training_knows_that_a_store_has_tags_and_which_are_unknown(path, english):
    labels, texts = Labels(path, tags=True), english[0]
    labels.add(texts[:60], [[label] for label in english[1][:60]])
    labels.add(texts[60:100], [[label, "new"] for label in english[1][60:100]])
    summary = termsift.train(termsift.read(path))
    assert summary.model.gives_tags
    assert summary.corpus.unknown.sum(axis=0).tolist() == [0, 60, 0]
    assert summary.corpus.is_random.all()


@pytest.fixture
def tagged(path, english):
    """A store of tags, in which the first 60 of 100 texts are labelled."""
    labels = Labels(path, tags=True)
    labels.add(english[0][:60], [[label] for label in english[1][:60]])
    labels.add(english[0][60:100])
    return labels


def test_what_gives_one_class_refuses_a_store_of_tags(cli, tagged, path):
    with pytest.raises(TermsiftError, match="Use TagClassifier"):
        termsift.TermClassifier().fit(tagged)
    assert "does not apply to tags" in cli("compare", path).err
    assert "adapting gives each text one class" in cli("adapt", path, path, "-o", "model.json").err


def test_a_store_suggests_only_texts_that_have_no_label(tagged):
    assert sorted(termsift.suggest(None, tagged, 100)) == list(range(60, 100))


def test_a_store_is_read_with_the_map_that_a_model_was_trained_with(cli, path, english):
    Labels(path).add(english[0][:60], english[1][:60])
    cli("train", path, "--map", "positive=up,negative=down", "-o", "model.json")
    assert cli("evaluate", "model.json", path, "--json").json["accuracy"] > 0.9


def test_options_can_name_the_labels_of_a_store_of_whole_numbers(cli, path, english, write_csv):
    Labels(path).add(english[0][:60], [int(label == "positive") for label in english[1][:60]])
    overrides = write_csv("overrides.csv", [("lawyer", 7), ("rash", 0)], ["phrase", "class"])
    outcome = cli("train", path, "--other=-1", "--overrides", overrides, "-o", "model.json")
    assert outcome.status == 0, outcome.err
    assert termsift.load("model.json").predict(["zzz", "my lawyer", "a rash"]).tolist() == [-1, 7, 0]


def test_a_sheet_of_a_store_brings_back_the_rows_that_have_no_tag(cli, add, path, english, write_csv, given):
    Labels(path, ["late"], tags=True).add(english[0][:40])
    header, *rows = csv.reader(io.StringIO(cli("suggest", path, "-n", 10, "-o", "-").out))
    assert header == ["text", "label"]
    add(write_csv("sheet.csv", [(text, "late" * (at % 2)) for at, (text, _) in enumerate(rows)]), "-o", path)
    assert sorted(given(Labels(path)).values()) == [[]] * 5 + [["late"]] * 5


def test_diff_calls_a_score_against_a_language_model_agreement(cli, path, english, model_file):
    labels, truth = Labels(path, ["positive", "negative"]), dict(zip(*english, strict=True))
    labels.add(english[0][:40])
    labels.ask(lambda strings: list(map(truth.get, strings)), n=40)
    printed = cli("diff", model_file, model_file, path).out
    assert ("only agreement" in printed, "accuracy" in printed) == (True, False)


def test_diff_holds_no_tag_against_a_model_where_nobody_judged_it(path):
    texts = [f"parcel {at} is {state}" for at in "abcdefghijklmnopqrst" for state in ("late", "torn", "fine")]
    before = [[tag for tag in ("late", "fine") if tag in text] for text in texts]
    after = [text.split()[-1:] for text in texts]
    labels = Labels(path, tags=True)
    labels.add(texts[:45], before[:45])
    labels.add(texts[45:], after[45:])
    old, new = (termsift.TagClassifier().fit(texts, tags) for tags in (before, after))
    scores = termsift.diff(old, new, labels).scores
    assert (scores.fixed, scores.broken) == (5, 0)
