import csv
from pathlib import Path

import pytest

import termsift
from termsift import DomainAdapter, TermClassifier
from termsift.data import sampling
from termsift.files.part import Source
from termsift.files.table import Table
from termsift.files.writing import write_table


def read_rows(path):
    with Path(path).open(encoding="utf-8-sig", newline="") as stream:
        return list(csv.reader(stream))


def write_rows(path, rows, encoding="utf-8", **dialect):
    with Path(path).open("w", encoding=encoding, newline="") as stream:
        csv.writer(stream, **dialect).writerows(rows)


@pytest.fixture
def truth(examples, write_csv):
    """Writes target.csv, with an id, a label and some awkward texts. Returns each text's label."""
    rows = read_rows(examples / "headphones_en.csv")[1:]
    for at, row in enumerate(rows):
        row[0] = ("{}", "- {}", "{}\nCost £5.", "={} ")[at % 4].format(
            row[0].encode("cp1252", "ignore").decode("cp1252").strip()
        )
    write_csv("target.csv", [[f"{at:04}", *row] for at, row in enumerate(rows)], ("id", "text", "label"))
    return dict(rows)


@pytest.fixture
def adapt(cli, examples, truth):
    def call(*options, target="target.csv"):
        return cli("adapt", examples / "reviews_en.csv", target, "-o", "new.json", "--terms", 100, *options)

    return call


@pytest.fixture
def sheet(cli, model_file, truth):
    """The suggested rows, filled in."""
    assert cli("suggest", model_file, "target.csv", "-o", "sheet.csv").status == 0
    head, *rows = read_rows("sheet.csv")
    return [head, *([number, text, truth[text.removeprefix("'")]] for number, text, _ in rows)]


def test_adapt_says_what_changed_and_claims_no_accuracy(adapt):
    shown, document = adapt(), adapt("--json").json
    for words in (
        "estimated from the texts alone",
        "General terms",
        "Learnt",
        "Dropped",
        "Flipped",
        "not measured",
    ):
        assert words in shown.out
    assert document["class_mix_origin"] == "estimated"
    assert not {"accuracy", "macro_f1"} & document.keys()
    terms = set(termsift.load("new.json").terms_)
    assert {change["term"] for change in document["learnt"]} < terms
    assert terms.isdisjoint(change["term"] for change in document["dropped"])


def test_the_targets_own_labels_are_ignored_and_python_agrees(adapt, truth, english):
    assert adapt().status == 0
    DomainAdapter(n_terms=100).fit(*english, X_target=list(truth)).save("python.json")
    assert Path("new.json").read_bytes() == Path("python.json").read_bytes()


def test_the_sheet_keeps_the_users_columns_but_not_their_labels(sheet):
    head, *rows = read_rows("sheet.csv")
    assert head == ["id", "text", "label_2"]
    assert len({row[0] for row in rows}) == 50
    assert {(len(row[0]), row[2]) for row in rows} == {(4, "")}
    assert not any(row[1].startswith(("=", "-")) for row in rows)


def test_a_label_column_of_another_kind_stays_and_is_not_read(cli, adapt, model_file, truth, write_csv):
    write_csv("brands.csv", [[text, "Acme"] for text in truth])
    cli("suggest", model_file, "brands.csv", "-o", "sheet.csv")
    head, *rows = read_rows("sheet.csv")
    assert (head, rows[0][1:]) == (["text", "label", "label_2"], ["Acme", ""])
    assert "'label_2' of sheet.csv is empty" in adapt("--labels", "sheet.csv", target="brands.csv").err


def test_the_round_trip_through_a_spreadsheet_changes_nothing(adapt, sheet, truth, english):
    head, *rows = sheet
    kept = {text.removeprefix("'"): label for _, text, label in rows[:40]}
    y_target = list(map(kept.get, truth))
    DomainAdapter(n_terms=100).fit(*english, X_target=list(truth), y_target=y_target).save("python.json")

    edited = [
        [n.lstrip("0"), text.replace("\n", "\r\n").strip(), f" {label.title()}"]
        for n, text, label in rows[:40]
    ]
    edited += [[*row[:2], " "] for row in rows[40:45]]
    write_rows("sheet.csv", [head, *sorted(edited)], "cp1252", delimiter=";")
    outcome = adapt("--labels", "sheet.csv", "--json")
    assert (outcome.json["labelled_texts"], outcome.json["target_texts"]) == (40, 160)
    assert Path("new.json").read_bytes() == Path("python.json").read_bytes()


def test_the_round_trip_through_a_workbook(cli, adapt, model_file, truth):
    cli("suggest", model_file, "target.csv", "-o", "sheet.xlsx", "-n", 20)
    (batch,) = Table(Source(("sheet.xlsx",))).dataset("ignored").batches()
    labels = {text.strip(): label for text, label in truth.items()}
    with write_table("sheet.xlsx", list(batch.cells)) as writer:
        writer.write(batch.cells | {"label_2": [labels[text.strip()] for text in batch.texts]})
    document = adapt("--labels", "sheet.xlsx", "--json").json
    assert (document["labelled_texts"], document["target_texts"]) == (20, 160)


def test_any_labelled_table_serves_and_texts_not_in_the_target_are_added(adapt, write_csv):
    write_csv(
        "own.csv", [["The hinge snapped", "negative"], ["Lovely bass", "positive"]], ("review", "sentiment")
    )
    outcome = adapt("--labels", "own.csv", "--json")
    assert outcome.json["target_texts"] == 162
    assert "Could not find 2 labelled texts in target.csv" in outcome.err


def test_a_sheet_with_unclear_columns_is_told_how_to_name_them(adapt, write_csv):
    write_csv("own.csv", [["The hinge snapped", "negative", "hinge"]], ("review", "sentiment", "topic"))
    assert "with the columns 'text' and 'label'" in adapt("--labels", "own.csv").err


def test_a_misspelling_names_its_row_and_a_new_label_is_a_class(adapt, sheet):
    sheet[3][2] = "negatve"
    write_rows("sheet.csv", [row for row in sheet if "\n" not in row[1] or row is sheet[3]])
    row = next(at for at, row in enumerate(read_rows("sheet.csv"), 1) if row[2] == "negatve")
    refused = adapt("--labels", "sheet.csv")
    assert f"'negatve' in row {row} of sheet.csv looks like a misspelling of 'negative'" in refused.err
    assert not Path("new.json").exists()
    assert adapt("--labels", "sheet.csv", "--new-class", "Negatve", "--json").json["new_classes"] == [
        "negatve"
    ]

    sheet[3][2], sheet[4][2], sheet[5][2] = "battery", "Battery ", "battery"
    write_rows("sheet.csv", sheet)
    assert "'battery', so it is a new class, learnt from 3" in adapt("--labels", "sheet.csv").err


def test_a_filled_sheet_is_not_replaced_unasked(cli, model_file, sheet):
    again = "suggest", model_file, "target.csv", "-o", "sheet.csv"
    assert cli(*again).status == 0
    write_rows("sheet.csv", sheet)
    assert "--force" in cli(*again).err
    assert read_rows("sheet.csv") == sheet
    assert cli(*again, "--force").status == 0
    assert read_rows("sheet.csv") != sheet
    assert "would replace" in cli(*again[:-1], "target.csv", "--force").err


def test_the_class_mix_in_any_case_and_in_percent(adapt):
    document = adapt("--class-mix", "Negative = 25%", "--json").json
    assert [entry["target"] for entry in document["class_mix"]] == [0.25, 0.75]


def test_it_stops_to_ask_in_the_commands_own_words_unless_told_to_estimate(adapt, monkeypatch):
    monkeypatch.setattr("termsift.adaptation.class_distribution._MAX_DISAGREEMENT", 0)
    stopped = adapt()
    assert stopped.status == 2
    assert all(way in stopped.err for way in ("with --class-mix,", "--labels", "--class-mix estimate"))
    assert not Path("new.json").exists()
    assert adapt("--class-mix", "estimate", "--json").json["class_mix_origin"] == "estimated"


def test_like_takes_over_what_applies_and_names_what_does_not(adapt, english):
    like = TermClassifier(25, "chi2", ban=["great"], recall={"negative": 0.5}, lexicon={"good": 1})
    like.fit(*english).save("like.json")
    assert "no use for it: lexicon." in adapt("--like", "like.json").err
    settings = termsift.load("new.json").training.settings
    assert (settings["ban"], settings["selector"], "recall" in settings) == (["great"], "chi2", True)

    assert (
        "lexicon, selector." in adapt("--like", "like.json", "--method", "adapted-bayes", "--delta", 0.5).err
    )
    first = Path("new.json").read_bytes()
    assert "no use" not in adapt("--like", "new.json").err
    assert Path("new.json").read_bytes() == first


def test_large_files_are_sampled_by_content(adapt, monkeypatch):
    monkeypatch.setattr(sampling, "SAMPLE_BYTES", 15_000)
    notes, first = adapt().err, Path("new.json").read_bytes()
    assert "of the 360 texts in" in notes
    assert "of the 160 texts in target.csv" in notes
    head, *rows = read_rows("target.csv")
    write_rows("target.csv", [head, *rows[::-1]])
    assert adapt().status == 0
    assert Path("new.json").read_bytes() == first


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--class-mix", "0.8,0.2"], "Cannot read --class-mix"),
        (["--class-mix", "positive=0.5,Positive=0.5"], "twice"),
        (["--class-mix", "postive=0.5"], "Did you mean 'positive'"),
        (["--no-hold-mix"], "Only the method adapted-bayes"),
        (["--target-text", "body"], "no column 'body'"),
        (["--labels", "new.json"], "would replace"),
    ],
)
def test_mistakes_get_one_message_and_no_model(adapt, options, message):
    outcome = adapt(*options)
    assert outcome.status == 2
    assert message in outcome.err
    assert not Path("new.json").exists()


def test_unusable_targets_get_a_message_and_no_model(adapt, examples, write_csv):
    for target, message in [
        (write_csv("empty.csv", []), "empty.csv"),
        (write_csv("few.csv", [["Good sound", ""], ["Bad sound", ""]]), "only 2 different texts"),
        (examples / "reviews_zh.csv", "share almost no terms"),
    ]:
        outcome = adapt(target=target)
        assert outcome.status == 2
        assert message in outcome.err.splitlines()[-1]
    assert not Path("new.json").exists()


def test_an_empty_label_column_is_the_one_to_fill(cli, write_csv, english):
    stars = {"negative": 0, "positive": 1}
    source = write_csv("source.csv", [(text, stars[label]) for text, label in zip(*english, strict=True)])
    target = write_csv(
        "new.csv", [(text, n % 2, "") for n, text in enumerate(english[0])], ("text", "verified", "label")
    )
    cli("train", source, "-o", "stars.json")
    assert cli("suggest", "stars.json", target, "-o", "sheet.csv").status == 0
    header, *rows = read_rows("sheet.csv")
    assert header == ["text", "verified", "label"]

    truth = dict(zip(*english, strict=True))
    write_rows("sheet.csv", [header, *([text, verified, stars[truth[text]]] for text, verified, _ in rows)])
    assert "--force" in cli("suggest", "stars.json", target, "-o", "sheet.csv").err
    mapped = cli(
        "adapt", source, target, "--labels", "sheet.csv", "--map", "0=bad,1=good", "-o", "new.json", "--json"
    )
    assert mapped.json["new_classes"] == []


def test_exclude_reads_tags_in_columns_as_far_as_they_are_filled(cli, write_csv, english):
    texts = english[0][:10]
    write_csv("texts.csv", [(text,) for text in texts], ("text",))
    marks = [(1, 0), (0, 1), (1, 1), *[("", "")] * 7]
    rows = [(text, *mark) for text, mark in zip(texts, marks, strict=True)]
    write_csv("done.csv", rows, ("text", "late", "rude"))
    assert cli("suggest", "texts.csv", "--exclude", "done.csv", "-o", "next.csv").status == 0
    assert {row[0] for row in read_rows("next.csv")[1:]} == set(texts[3:])
