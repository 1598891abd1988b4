import codecs
import io
import json
import sys
import zipfile
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from termsift.core.errors import TermsiftError
from termsift.files.part import Source
from termsift.files.table import Table
from termsift.files.writing import write_table

EXTENSIONS = ["csv", "tsv", "csv.gz", "csv.zst", "jsonl", "xlsx", "parquet"]
AWKWARD = [*'",;|\t\n\r =-\0\x1b\x85\u2028\ufeff，好a1', '""', "_x0041_", "NA", "<r>", "</r>", "```"]
TEXTS = st.text(max_size=8) | st.lists(st.sampled_from(AWKWARD), max_size=6).map("".join)


def write(path, *batches, **options):
    with write_table(path and str(path), list(batches[0]), **options) as writer:
        for batch in batches:
            writer.write(batch)


@st.composite
def tables(draw):
    names = draw(
        st.permutations(["text", *draw(st.sets(st.sampled_from(["label", "id", "a,b", "备注", "*"])))])
    )
    row = st.tuples(*[TEXTS] * len(names)).filter(lambda row: "".join(row).strip())
    rows = draw(st.lists(row, max_size=6))
    return {name: [row[at] for row in rows] for at, name in enumerate(names)}


@pytest.mark.parametrize("extension", EXTENSIONS)
@settings(derandomize=True, deadline=None, database=None, max_examples=60)
@given(table=tables())
@example(table={"text": ["", "a", "b"], "id": ["C", "0", "0"]})
@example(table={"text": ["", "", ""], "label": ["0", "", ""], "id": ["C", "0", "0"]})
@example(table={"text": ["", "", ""], "label": [":", "", ""], "id": ["C", "0", "0"]})
@example(table={"text": ["0\n", "a", "b\na\nc"]})
def test_any_table_reads_back_as_the_same_rows(tmp_path_factory, cells, extension, table):
    if extension == "jsonl" and not table["text"]:
        return  # JSON Lines has no header, so no rows means an empty file.
    path = tmp_path_factory.getbasetemp() / f"round_trip.{extension}"
    halves = [{name: column[half] for name, column in table.items()} for half in (slice(2), slice(2, None))]
    write(path, *halves, guard=False)
    # In a single column, a quoted line break may be two stray quotes, and the reader asks.
    found = cells(path, quotes=True) if len(table) == 1 else cells(path)
    assert {name: [cell or "" for cell in column] for name, column in found.items()} == table


@pytest.mark.parametrize("extension", ["csv", "tsv"])
def test_the_guard_changes_formulas_and_nothing_else(tmp_path, cells, extension):
    formulas = ["=1+1", "+cmd", "-2+3", "@SUM(A1)", "\t=1", " =1", "＝1+1", "-A1"]
    others = ["-5", "+1.5e3", "-1,234.50", "-12%", "-", "a=b", "'quoted", "00123"]
    write(path := tmp_path / f"a.{extension}", {"text": formulas + others, "=name": [-1.5] * 16})
    assert cells(path) == {"text": [f"'{text}" for text in formulas] + others, "'=name": ["-1.5"] * 16}


def test_a_workbook_holds_no_formula_or_link(tmp_path, cells):
    texts = ["=1+1", "{=A1}", "http://example.com", "<r><t>a</t></r>", "_x0041_x0042_"]
    write(path := tmp_path / "a.xlsx", {"text": texts, "id": [123456789012345678] * 5})
    assert cells(path) == {"text": texts, "id": ["123456789012345678"] * 5}
    with zipfile.ZipFile(path) as archive:
        sheet = archive.read("xl/worksheets/sheet1.xml")
    assert b"<f>" not in sheet
    assert b"hyperlink" not in sheet


def test_a_text_too_long_for_a_workbook_is_never_cut(tmp_path):
    with pytest.raises(TermsiftError, match=r"Row 2 .* 32,767"):
        write(tmp_path / "a.xlsx", {"text": ["x" * 40_000]})
    assert list(tmp_path.iterdir()) == []


def test_a_csv_file_is_marked_for_excel_and_a_pipe_is_not(tmp_path, capsysbinary):
    write(path := tmp_path / "a.csv", {"text": ["很好\x1b"]})
    write(None, {"text": ["很好\x1b"]})
    assert capsysbinary.readouterr().out == "text\n很好\x1b\n".encode()
    assert path.read_bytes() == codecs.BOM_UTF8 + "text\n很好\x1b\n".encode()


def test_control_codes_do_not_reach_a_terminal(monkeypatch):
    class Terminal(io.TextIOWrapper):
        def isatty(self):
            return True

    monkeypatch.setattr(sys, "stdout", terminal := Terminal(io.BytesIO(), "cp1252", newline=""))
    write(None, {"text\x07": ["\x1b[2J£好\x9b\u202e"]})
    assert terminal.buffer.getvalue() == b"text\\x07\n\\x1b[2J\xa3\\u597d\\x9b\\u202e\n"


def test_parquet_types_survive(tmp_path):
    frame = pl.DataFrame(
        {
            "text": ["a", None],
            "small": pl.Series([1, None], dtype=pl.Int8),
            "large": pl.Series([2**64 - 1, 0], dtype=pl.UInt64),
            "price": [Decimal("1.50"), None],
            "when": [datetime(2024, 1, 2, tzinfo=UTC), None],
            "exact": pl.Series([1_700_000_000_123_456_789, None]).cast(pl.Datetime("ns")),
            "kind": pl.Series(["x", "y"], dtype=pl.Categorical),
            "nested": [{"tags": ["a"]}, {"tags": []}],
            "raw": [b"\xff", None],
        }
    )
    frame.write_parquet(path := tmp_path / "a.parquet")
    table = Table(Source((str(path),))).dataset("ignored")
    (batch,) = table.batches()
    write(path, batch.cells, types=table.types)
    assert pl.read_parquet(path).schema == frame.schema
    assert pl.read_parquet(path).equals(frame)
    for extension in EXTENSIONS:
        write(other := tmp_path / f"b.{extension}", batch.cells)
        assert sum(map(len, Table(Source((str(other),))).dataset("ignored").batches())) == 2


def test_a_parquet_column_takes_the_type_that_fits_every_batch(tmp_path):
    first = {"late": [None], "numbers": [1], "mixed": [7], "scores": np.array([0.5])}
    second = {"late": [True], "numbers": [2.5], "mixed": ["007"], "scores": np.array([1.0])}
    write(path := tmp_path / "a.parquet", first, second)
    assert pl.read_parquet(path).rows() == [(None, 1.0, "7", 0.5), (True, 2.5, "007", 1.0)]


def test_a_negative_duration_is_text_in_a_workbook(tmp_path, cells):
    write(path := tmp_path / "a.xlsx", {"text": ["early"], "delay": [timedelta(hours=-1)]})
    assert cells(path)["delay"] == [str(timedelta(hours=-1))]


def test_json_lines_are_strict_json(tmp_path):
    write(path := tmp_path / "a.jsonl", {"text": ["好\u2028\ud800"], "score": [float("nan")], "id": [10**20]})
    (line,) = path.read_text("utf-8").splitlines()
    assert json.loads(line) == {"text": "好\u2028\ud800", "score": None, "id": 10**20}


@pytest.mark.parametrize("extension", EXTENSIONS)
def test_the_output_may_be_the_input_and_survives_an_interruption(tmp_path, cells, extension):
    write(path := tmp_path / f"a.{extension}", {"text": ["one", "two"]})

    def add_column(stop):
        table = Table(Source((str(path),))).dataset("ignored")
        with write_table(str(path), ["text", "new"]) as writer:
            for batch in table.batches():
                writer.write(batch.cells | {"new": ["x", "y"]})
            if stop:
                raise KeyboardInterrupt

    before = path.read_bytes()
    with pytest.raises(KeyboardInterrupt):
        add_column(stop=True)
    assert (path.read_bytes(), list(tmp_path.iterdir())) == (before, [path])
    add_column(stop=False)
    assert cells(path) == {"text": ["one", "two"], "new": ["x", "y"]}


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="no device that acts as a full disk")
@pytest.mark.parametrize("extension", EXTENSIONS)
def test_a_full_disk_is_an_os_error(tmp_path, extension):
    (path := tmp_path / f"a.{extension}").symlink_to("/dev/full")
    with pytest.raises(OSError, match="No space left"):
        write(path, {"text": [str(number) for number in range(5_000)]})


@pytest.mark.parametrize(
    ("name", "message"),
    [("a.xls", r"\.xlsx"), ("a", r"\.csv"), ("no/a.csv", "no folder"), (".", "is a folder")],
)
def test_a_bad_path_is_refused_on_entry(tmp_path, name, message):
    with pytest.raises(TermsiftError, match=message):
        write_table(str(tmp_path / name), ["text"]).__enter__()
