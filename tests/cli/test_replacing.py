"""No command or call replaces a file that a person may have written in, unless it is forced to."""

import shutil
from functools import partial
from pathlib import Path

import pytest
import xlsxwriter

import termsift


@pytest.fixture
def texts(write_csv):
    rows = [(f"parcel {at} was {word}", at / 2, "") for at, word in enumerate(["late", "torn", "fine"] * 4)]
    return write_csv("texts.csv", [*rows, ("=1+1", "", "")], ("text", "price", "urgent"))


def assert_kept_until_forced(cli, *command):
    path = Path(command[-1])
    before = path.read_bytes()
    refused = cli(*command)
    assert (refused.status, "--force" in refused.err, path.read_bytes()) == (2, True, before)
    assert cli(*command, "--force").status == 0
    assert path.read_bytes() != before


@pytest.mark.parametrize("extension", ["csv", "tsv", "csv.gz", "jsonl", "xlsx", "parquet"])
def test_a_sheet_that_nobody_has_touched_is_replaced(cli, texts, extension):
    for n_rows in (13, 4):
        outcome = cli("suggest", texts, "-n", n_rows, "-o", f"sheet.{extension}")
        assert outcome.status == 0, outcome.err
    assert sum(map(len, termsift.read(f"sheet.{extension}").text_batches())) == 4


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (",,\n", ",,late\n"),
        (",,\n", ",1,\n"),
        (",,\n", ",,,mine\n"),
        ("label\n", "label,delay,damage\n"),
        ("parcel", "LATE: parcel"),
        ("text,", "Ask Sam about the torn ones\ntext,"),
        ("\n", "\r\n"),
    ],
)
def test_a_sheet_with_anything_written_in_it_is_kept(cli, texts, old, new):
    command = "suggest", texts, "-n", 5, "-o", "sheet.csv"
    cli(*command)
    content = Path("sheet.csv").read_bytes()
    assert old.encode() in content
    Path("sheet.csv").write_bytes(content.replace(old.encode(), new.encode(), 1))
    assert_kept_until_forced(cli, *command)


def test_a_workbook_with_labels_on_a_hidden_tab_is_kept(cli, texts):
    with xlsxwriter.Workbook("sheet.xlsx") as book:
        shown, hidden = book.add_worksheet(), book.add_worksheet()
        for sheet in (shown, hidden):
            sheet.write_row(0, 0, ["text", "label"])
            sheet.write(1, 0, "parcel 0 was late")
        hidden.write(1, 1, "delay")
        hidden.hide()
    assert_kept_until_forced(cli, "suggest", texts, "-o", "sheet.xlsx")


def test_a_copy_of_the_texts_is_no_sheet(cli, texts):
    assert_kept_until_forced(cli, "suggest", texts, "-o", shutil.copy(texts, "copy.csv"))


@pytest.fixture(params=["predict", "terms"])
def command(request, model_file, texts):
    return ["predict", model_file, texts] if request.param == "predict" else ["terms", model_file]


@pytest.mark.parametrize("output", ["out.csv", "out.jsonl", "out.xlsx", "out.parquet"])
def test_a_result_replaces_an_earlier_one_but_no_sheet(cli, command, texts, output):
    assert [cli(*command, "-o", output).status for _ in range(2)] == [0, 0]
    assert cli("suggest", texts, "-o", output, "--force").status == 0
    assert_kept_until_forced(cli, *command, "-o", output)


@pytest.mark.parametrize("ending", [b",label\n", b"\r\n"], ids=["labels added", "saved by a spreadsheet"])
def test_a_result_that_someone_has_worked_on_is_kept(cli, command, ending):
    cli(*command, "-o", "out.csv")
    Path("out.csv").write_bytes(Path("out.csv").read_bytes().replace(b"\n", ending, 1))
    assert_kept_until_forced(cli, *command, "-o", "out.csv")


@pytest.fixture
def reviews(write_csv):
    return write_csv(
        "reviews.csv", [(f"{word} lid {at}", word) for at in range(20) for word in ("good", "bad")]
    )


@pytest.mark.parametrize("command", ["train", "adapt"])
def test_a_model_replaces_only_a_model(cli, reviews, texts, command):
    inputs = [reviews] * (1 + (command == "adapt"))
    assert_kept_until_forced(cli, command, *inputs, "-o", texts)
    assert cli(command, *inputs, "-o", texts).status == 0


@pytest.mark.parametrize(
    ("output", "theirs"), [("app.py", "app.py"), ("app.js", "app.js"), ("app.js", "app.d.ts")]
)
def test_an_export_replaces_only_an_export(cli, model_file, output, theirs):
    Path(theirs).write_text("import app")
    assert (cli("export", model_file, "-o", output).status, Path(theirs).read_text()) == (2, "import app")
    assert cli("export", model_file, "-o", output, "--force").status == 0
    assert cli("export", model_file, "-o", output).status == 0


@pytest.mark.parametrize("name", ["kept.labels", "kept.csv"])
def test_nothing_replaces_a_store(cli, reviews, model_file, name):
    termsift.Labels(name).add(["It leaks"], ["bad"])
    for command in (["train", reviews], ["export", model_file], ["predict", model_file, reviews]):
        assert "is a store of labels" in cli(*command, "-o", name, "--force").err
    assert termsift.Labels(name).to_polars()["label"].to_list() == ["bad"]


WRITERS = {
    "model.json": lambda model, _, path, **force: model.save(path, **force),
    "code.py": lambda model, _, path, **force: model.export(path, **force),
    "code.js": lambda model, _, path, **force: model.export(path, **force),
    "report.html": lambda model, _, path, **force: termsift.report(model).save(path, **force),
    "watch.html": lambda model, table, path, **force: termsift.monitor(model, table).save(path, **force),
    "answers.csv": lambda model, _, path, **force: termsift.write(model.decide(["late"]), path, **force),
    "rows.jsonl": termsift.write_predictions,
    "sheet.csv": termsift.write_suggestions,
}


@pytest.mark.filterwarnings("ignore::termsift.TermsiftWarning")
@pytest.mark.parametrize("name", WRITERS)
def test_python_follows_the_same_rule(model_file, texts, tmp_path, name):
    path = tmp_path / f"my {name}"
    write = partial(WRITERS[name], termsift.load(model_file), termsift.read(texts), path)
    path.touch()
    write()
    write()

    path.write_text("<p>mine")
    with pytest.raises(termsift.TermsiftError, match="force=True"):
        write()
    assert path.read_text() == "<p>mine"
    write(force=True)
    assert path.read_bytes() != b"<p>mine"

    path.unlink()
    termsift.Labels(path).add(["It leaks"], ["bad"])
    with pytest.raises(termsift.TermsiftError, match="is a store of labels"):
        write(force=True)
    assert termsift.Labels(path).to_polars()["label"].to_list() == ["bad"]


def test_a_result_with_texts_and_labels_does_not_replace_a_labelled_sheet(cli, reviews):
    Path("sheet.jsonl").write_text('{"text": "It leaks", "label": "bad"}\n')
    assert_kept_until_forced(cli, "audit", reviews, "-o", "sheet.jsonl")


def test_a_report_replaces_only_a_page_of_ours(cli, model_file):
    Path("index.html").write_text('<!DOCTYPE html>\n<html lang="en">\n<head>\n<meta charset="utf-8">')
    assert_kept_until_forced(cli, "report", model_file, "-o", "index.html")
    assert cli("report", model_file, "-o", "index.html").status == 0
