"""Files, sheets and other stores, added to a store without overwriting what was corrected."""

import csv
import shutil
import subprocess

import pytest

import termsift
from termsift import Labels, TermsiftError, TermsiftWarning
from termsift.store.annotations import Labeller
from termsift.store.runs import AnsweredText, add_answered_texts

TEXTS = ["one", "two", "three", "four"]


@pytest.fixture
def add(cli, path):
    def run(*arguments):
        outcome = cli("label", *arguments, "-o", path, "--no-page")
        assert outcome.status == 0, outcome.err
        return " ".join(outcome.err.split())

    return run


def rewrite(sheet, edits=None, drop=()):
    """Type labels into a CSV sheet, by text, and delete some of its columns."""
    with sheet.open(encoding="utf-8-sig", newline="") as stream:
        rows = list(csv.DictReader(stream))
    with sheet.open("w", encoding="utf-8", newline="") as stream:
        writer = csv.DictWriter(stream, [name for name in rows[0] if name not in drop], extrasaction="ignore")
        writer.writeheader()
        writer.writerows(row | {"label": (edits or {}).get(row["text"], row["label"])} for row in rows)
    return sheet


def sheet_of(labels, path):
    labels.write(path, force=True)
    return path


def test_a_copy_of_an_old_file_reverts_nothing_unless_forced(add, cli, write_csv, path, given):
    rows = [("one", "good"), ("two", "good"), ("three", "odd")]
    add(write_csv("export.csv", rows))
    Labels(path).set("one", "bad")
    Labels(path).delete_class("odd")
    told = add(copy := write_csv("export (1).csv", rows))
    assert "Changed 0 labels, and kept 3" in told
    assert "1 stale label" in told
    assert "'one'" in told
    assert given(Labels(path)) == {"one": "bad", "two": "good"}
    assert "Changed 1 label" in add(copy, "--force")
    assert given(Labels(path))["one"] == "good"
    assert cli("label", path, "--undo", "--no-page").status == 0
    assert given(Labels(path)) == {"one": "bad", "two": "good"}


def test_an_import_is_undone_with_its_classes_and_can_be_made_again(labels, write_csv, given):
    labels.set("one", "good")
    fixes = termsift.read(write_csv("fixes.csv", [("one", "odd"), ("two", "bad")]))
    labels.add(fixes)
    labels.undo()
    assert (given(labels), list(labels.classes)) == ({"one": "good"}, ["good", "bad"])
    labels.add(fixes)
    assert given(labels) == {"one": "odd", "two": "bad"}


@pytest.mark.parametrize("drop", [(), ("labelled_at",), ("labelled_at", "labelled_by")])
def test_a_stale_sheet_changes_nothing(labels, tmp_path, drop):
    labels.add(["one", "two"], ["good", "bad"], from_llm="tiny")
    labels.set("three", "good")
    sheet = rewrite(sheet_of(labels, tmp_path / "sheet.csv"), drop=drop)
    labels.set("one", "bad")
    labels.set("three", "bad")
    labels.set("four", "good")
    before = labels.to_polars()
    labels.add(termsift.read(sheet))
    assert labels.to_polars().equals(before)


def test_an_emptied_cell_and_an_edit_back_to_an_old_label_count_once(labels, tmp_path, given):
    for text, label in [("one", "good"), ("two", "good"), ("two", "bad")]:
        labels.set(text, label)
    sheet = rewrite(sheet_of(labels, tmp_path / "sheet.csv"), {"one": "", "two": "good"})
    labels.add(termsift.read(sheet))
    assert given(labels) == {"two": "good"}
    labels.set("two", "bad")
    with pytest.warns(TermsiftWarning, match="1 stale label"):
        labels.add(termsift.read(sheet))
    assert given(labels) == {"two": "bad"}


def test_tags_are_typed_with_commas_or_emptied(path, tmp_path, given):
    labels = Labels(path, ["a", "b"], tags=True)
    labels.add(TEXTS, [["a"], ["b"], None, None])
    sheet = rewrite(sheet_of(labels, tmp_path / "sheet.csv"), {"one": "a, b", "two": "", "three": "b，new"})
    labels.add(termsift.read(sheet))
    assert given(labels) == {"one": ["a", "b"], "two": [], "three": ["b", "new"]}


def test_a_sheet_whose_columns_were_sorted_apart_is_refused(labels, tmp_path):
    sheet = sheet_of(labels, tmp_path / "sheet.csv")
    sheet.write_text(
        sheet.read_text().replace("one,", "2,").replace("two,", "one,").replace("\n2,", "\ntwo,")
    )
    with pytest.raises(TermsiftError, match="belong to different rows"):
        labels.add(termsift.read(sheet))


def test_a_class_that_became_a_date_is_refused(path, tmp_path):
    labels = Labels(path)
    labels.add(TEXTS, ["1-2", "3-5", "1-2", None])
    sheet = rewrite(sheet_of(labels, tmp_path / "sheet.csv"), {"one": "02-Jan"})
    with pytest.raises(TermsiftError, match="may be a date"):
        labels.add(termsift.read(sheet))


def test_only_an_unedited_sheet_is_written_over(labels, tmp_path):
    labels.set("one", "good")
    labels.write(sheet := tmp_path / "sheet.csv")
    labels.write(sheet)
    sheet.write_bytes(sheet.read_bytes().replace(b"two,", b"two,bad"))
    with pytest.raises(TermsiftError, match="force"):
        labels.write(sheet)


@pytest.mark.skipif(not shutil.which("soffice"), reason="needs LibreOffice")
def test_a_sheet_survives_libreoffice(add, write_csv, path, tmp_path, given):
    rows = [
        ("00123", "01", "00123", "2024-03-07T09:30:00"),
        ("It leaks", "02", "12345678901234567890", "2024-03-08"),
        ("It leaks", "02", "1e5", "7/3/2024"),
        ("=1+1", "01", "0.10", ""),
        ("盖子\n漏水", "", "true", "09:30"),
    ]
    add(write_csv("texts.csv", rows, ["text", "label", "order", "day"]))
    labels = Labels(path)
    labels.add(["盖子\n漏水"], ["01"], from_llm="tiny")
    sheet = rewrite(sheet_of(labels, tmp_path / "sheet.csv"), {"'=1+1": "02"})
    labels.set("It leaks", "01")
    command = ["soffice", f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}", "--headless"]
    utf8 = "Text - txt - csv (StarCalc):44,34,76"
    for arguments in (
        [f"--infilter={utf8}", "--convert-to", "xlsx", sheet],
        ["--convert-to", f"csv:{utf8}", "saved/sheet.xlsx"],
    ):
        subprocess.run([*command, *arguments, "--outdir", "saved"], cwd=tmp_path, check=True, timeout=240)
    assert "00123" not in (tmp_path / "saved/sheet.csv").read_text()

    assert "Added 0 rows and 0 labels" in add("saved/sheet.xlsx")
    assert "Changed 0 labels" in add("saved/sheet.csv")
    assert given(labels) == {"00123": "01", "It leaks": "01", "=1+1": "02", "盖子\n漏水": "01"}
    assert (list(labels.classes), labels.summary().rows, labels.summary().model_labelled) == (
        ["01", "02"],
        5,
        1,
    )


def test_a_language_models_log_never_replaces_a_persons_label(add, write_csv, path, given):
    first = write_csv("week1.csv", [("one", "good"), ("two", "good")])
    add(first, "--from-llm", "tiny")
    labels = Labels(path)
    labels.set("one", "bad")
    add(write_csv("week2.csv", [("one", "odd"), ("two", "bad"), ("new", "good")]), "--from-llm", "tiny")
    add(first, "--from-llm", "tiny")
    assert given(labels) == {"one": "bad", "two": "bad", "new": "good"}
    assert [(run.model, run.labelled, run.is_finished) for run in labels.runs()] == [
        ("tiny", 2, True),
        ("tiny", 3, True),
    ]
    labels.undo()
    assert given(labels) == {"one": "bad", "two": "good"}


def test_two_files_without_names_say_what_changed_and_with_names_keep_both(add, cli, write_csv, path):
    add(write_csv("ann.csv", [("one", "good"), ("two", "good")]))
    other = write_csv("bo.csv", [("one", "good"), ("two", "bad")])
    told = add(other)
    assert ("Changed 1 label, and kept 1" in told, "--labeller NAME" in told) == (True, True)
    cli("label", path, "--undo", "--no-page")
    assert "differ on 1 text" in add(other, "--labeller", "Bo")
    assert [(row.text, row.votes) for row in Labels(path).disagreements()] == [
        ("two", {"": "good", "Bo": "bad"})
    ]


@pytest.mark.parametrize("tags", [False, True])
@pytest.mark.parametrize("by_sheet", [False, True])
@pytest.mark.parametrize("order", [("Ann", "Bo"), ("Bo", "Ann")])
def test_working_apart_gives_what_working_together_does(tmp_path, given, tags, by_sheet, order):
    stores = {
        name: Labels(tmp_path / f"{name}.labels", ["x", "y"], tags)
        for name in ("Ann", "Bo", "both", "merged")
    }
    for store in stores.values():
        store.add(TEXTS)
    steps = ["Ann one x", "Bo one y", "Bo two x", "Ann two y", "Ann three x", "Bo three y", "Bo three x"]
    for person, text, label in map(str.split, steps):
        stores["both"].set(text, [label] if tags else label, person)
        stores[person].set(text, [label] if tags else label, person if person == "Ann" else None)
    for person in order * 2:
        source = termsift.read(sheet_of(stores[person], tmp_path / "s.csv")) if by_sheet else stores[person]
        stores["merged"].add(source, labeller=person)
    merged, both = stores["merged"], stores["both"]
    assert [row.votes for row in merged.disagreements()] == [row.votes for row in both.disagreements()]
    assert (merged.summary().rows, len(merged.disagreements())) == (4, 2)
    assert given(merged) == given(both)
    assert [label[0] for label in given(both).values()] == ["y", "y", "x"]


def test_the_first_texts_of_a_mostly_labelled_file_are_no_random_sample(path):
    labels = Labels(path)
    labels.add(texts := [f"text {number}" for number in range(2000)])
    order = list(labels.store.texts(labels.store.now().order).values())
    unlabelled = set(order[14::10])
    labels.add(texts, [None if text in unlabelled else "good" for text in texts])
    assert labels.summary().random == 0
    assert not labels.store.now().is_random_for_training.any()
    for text in order[14:200:10]:
        labels.set(text, "bad")
    assert labels.summary().random == 204


def test_texts_that_were_stored_as_a_random_sample_are_the_only_one(path):
    labels, run = Labels(path, ["good", "bad"]), Labeller("model", "tiny", "1")
    for start in range(0, 40, 10):
        texts = [f"text {number}" for number in range(start, start + 10)]
        answered = [AnsweredText(text, "labelled", [1], is_sampled=text == texts[0]) for text in texts]
        add_answered_texts(labels.store, run, answered, [1, 2], {})
        kept, fresh = labels.store.now(), Labels(path).store.now()
        assert (kept.order.tolist(), kept.n_rows) == (fresh.order.tolist(), start + 10)
    sample = labels.store.texts(kept.is_random_for_training.nonzero()[0])
    assert list(sample.values()) == ["text 0", "text 10", "text 20", "text 30"]
    assert sorted(kept.undrawn) == list(sample)
    assert labels.runs()[0].labelled == 40


def test_an_old_frame_of_the_store_reverts_nothing(labels, given):
    labels.set("one", "good")
    labels.set("two", "good", "Ann")
    old = labels.to_polars()
    labels.set("one", "bad")
    labels.set("two", "bad", "Ann")
    with pytest.warns(TermsiftWarning, match="stale"):
        labels.add(old)
    assert given(labels) == {"one": "bad", "two": "bad"}


def test_only_its_labeller_empties_a_label_and_an_error_value_does_not(labels, tmp_path, given):
    labels.add(["one", "two"], ["good", "bad"], labeller="Ann")
    sheet = termsift.read(rewrite(sheet_of(labels, tmp_path / "sheet.csv"), {"one": "", "two": "#N/A"}))
    with pytest.warns(TermsiftWarning, match="someone else has labelled"):
        labels.add(sheet)
    labels.add(sheet, labeller="Ann")
    assert given(labels) == {"two": "bad"}


def test_a_log_gives_its_labels_from_a_column_such_as_category(add, write_csv, path, given):
    add(
        write_csv("log.csv", [("It leaks", "fault"), ("Too dear", "price")], ["text", "category"]),
        "--from-llm",
        "tiny",
    )
    assert given(Labels(path)) == {"It leaks": "fault", "Too dear": "price"}


def test_other_commands_do_not_take_a_sheets_ids_for_its_texts(add, write_csv, path, tmp_path):
    add(write_csv("texts.csv", [(f"好 {at}", at % 2) for at in range(30)], ["买家说", "label"]))
    sheet = termsift.read(sheet_of(Labels(path), tmp_path / "sheet.csv"))
    assert sheet.dataset().text_columns == ["买家说"]
