"""Rows on their way through `write_predictions`."""

import csv
import io
import json
import random
from datetime import date
from pathlib import Path

import polars as pl
import pytest

import termsift
from termsift.core.errors import TermsiftError
from termsift.files.formats import polars_columns, write_workbook
from termsift.files.formats.polars_columns import PolarsColumn

MODEL = termsift.Model(["bad", "good"], ["'", "broke", "fine"], [[0, 3], [4, 0], [0, 4]], [0, 0], [0.5, 0.5])
AWKWARD = [*"\",;\t\n\r =-+@＝`'\0\x1c\x85\xa0\ufeff好a1", "\r\n", "fine"]


def predict(path, output, model=MODEL, **reading):
    termsift.write_predictions(model, termsift.read(path, **reading), output)
    return Path(output)


def test_the_only_copy_gains_no_apostrophes(save, cells, tmp_path, notes):
    path = save("text,phone\n@shop it broke,+1-555-0100\n- fine,\n")
    before = cells(path)
    notes.clear()
    copy = predict(path, tmp_path / "copy.csv")
    assert "apostrophe before 3 cells" in notes[0]
    assert cells(predict(copy, tmp_path / "again.csv"))["confidence_2"] == cells(copy)["confidence"]
    assert before.items() <= cells(predict(path, path)).items()


@pytest.mark.parametrize(
    ("name", "content"),
    [("a.csv", "May's notes\ntext,id\nfine,1\n"), ("a.jsonl", '{"n": 1,\n"rows": [{"text": "a"}]}')],
)
def test_a_file_that_holds_more_than_its_rows_is_not_replaced(save, name, content):
    with pytest.raises(TermsiftError, match="would replace the input"):
        predict(path := save(content, name), path)
    assert Path(path).read_text() == content


@pytest.mark.parametrize("n", [3, 17_000])
def test_each_record_keeps_its_own_keys(save, tmp_path, n):
    records = [{"text": "fine", f"key {at}": at} for at in range(n)]
    path = save("\n".join(map(json.dumps, records)), "a.jsonl")
    written = map(json.loads, predict(path, tmp_path / "b.jsonl").read_text().splitlines())
    added = {name: column[0] for name, column in MODEL.decide(["fine"]).items()}
    assert list(written) == [record | added for record in records]
    assert predict(path, tmp_path / "b.csv").stat().st_size < 100 * n


@pytest.mark.parametrize("extension", ["csv", "jsonl", "xlsx", "parquet"])
def test_a_date_that_python_cannot_hold_passes_through(tmp_path, cells, extension):
    late = (
        pl.Series([253_402_300_799_000_000])
        .cast(pl.Datetime("us", "UTC"))
        .dt.convert_time_zone("Asia/Shanghai")
    )
    frame = pl.DataFrame(
        {
            "text": ["fine"],
            "late": late,
            "far": pl.Series([4_000_000]).cast(pl.Date),
            "usual": date(2024, 1, 2),
        }
    )
    frame.with_columns(inside=pl.struct("far")).write_parquet(path := tmp_path / "a.parquet")
    found = cells(predict(path, tmp_path / f"b.{extension}"))
    assert ("10000-01-01" in found["late"][0], "12921-08" in str(found["inside"][0])) == (True, True)
    assert str(found["usual"][0]) == "2024-01-02"


def test_a_damaged_text_keeps_its_row(save, tmp_path, cells):
    path = save("text,id\n很好 fine,1\n".encode() + "很差 broke,2\n".encode()[1:])
    found = cells(predict(path, tmp_path / "b.csv", encoding="utf-8", skip_damaged=True))
    assert (found["prediction"], found["text"][1]) == (["good", "bad"], "\ufffd\ufffd差 broke")


def test_too_many_rows_for_a_sheet_are_refused_before_any_is_labelled(save, tmp_path, monkeypatch):
    monkeypatch.setattr(write_workbook, "MAX_SHEET_ROWS", 3)
    assert predict(save("text\na\nb\n"), tmp_path / "b.xlsx").exists()
    monkeypatch.delattr(write_workbook, "write_xlsx")
    with pytest.raises(TermsiftError, match="at most 3 rows"):
        predict(save("text\na\nb\nc\n"), tmp_path / "b.xlsx")


def test_threads_keep_the_rows_in_order(tmp_path):
    frame = pl.DataFrame({"text": ["fine", "broke", "broke"] * 50_000}).with_row_index()
    frame.write_parquet(path := tmp_path / "a.parquet")
    written = pl.read_parquet(predict(path, tmp_path / "b.parquet", MODEL.replace(n_jobs=3)))
    assert written.drop("confidence").equals(
        frame.with_columns(prediction=pl.Series(["good", "bad", "bad"] * 50_000))
    )


@pytest.mark.parametrize("header", [["text"], ["label", "text"], ["id", "text", "label"]])
@pytest.mark.parametrize(("separator", "ending"), [(",", "\n"), ("\t", "\r\n")])
def test_a_large_file_is_read_as_a_small_one_is(save, monkeypatch, header, separator, ending):
    generator, content = random.Random(0), io.StringIO()
    writer = csv.writer(content, delimiter=separator, lineterminator=ending)
    writer.writerow(header)
    odd = ["", header, [""] * len(header), [" "] * len(header), ["short"]]
    for at in range(6_000):
        text = "a few words " + "".join(
            generator.choices(AWKWARD[:4] + AWKWARD[6:], k=generator.randrange(3))
        )
        text = generator.choice([text] * 30 + [f'{text}\n\n"more"', f"'@{text}"])
        row = [{"id": at, "text": text, "label": "ab"[at % 2]}[name] for name in header]
        if at % 150 == 1 and len(header) > 1:
            strays = [['"opens', "plain", 'a 5"'], ['a 5" screen']][at % 300 > 1]
            content.writelines(
                separator.join(one if cell is text else str(cell) for cell in row) + ending for one in strays
            )
        writer.writerow(generator.choice(odd) if at % 97 == 5 else row)
    dataset = termsift.read(save(content.getvalue())).dataset("ignored")

    def rows():
        return [
            row
            for one in dataset.batches()
            for row in zip(one.numbers, one.texts, *one.cells.values(), strict=True)
        ]

    small = rows()
    monkeypatch.setattr(polars_columns, "LARGE_FILE_BYTES", 0)
    monkeypatch.setattr(polars_columns, "LARGE_BLOCK_BYTES", 1_500)
    assert rows() == small
    assert {type(batch.cells["text"]) for batch in dataset.batches()} == {list, PolarsColumn}
