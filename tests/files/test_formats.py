import gzip
import io
import json
import os
import pickle
import subprocess
import sys
import threading
from pathlib import Path

import polars as pl
import pytest

from termsift.core.errors import TermsiftError
from termsift.files.part import Source
from termsift.files.table import Table

ROWS = [("质量很好，物流也很快", "good"), ("Broke, sadly", "bad"), ("Love it", "good")]
RECORDS = [{"text": text, "label": label} for text, label in ROWS]
FRAME = pl.DataFrame(RECORDS)


def written(method):
    stream = io.BytesIO()
    method(stream)
    return stream.getvalue()


FILES = {
    "a.csv": FRAME.write_csv().encode(),
    "a.jsonl": FRAME.write_ndjson().encode(),
    "lines.json": FRAME.write_ndjson().encode(),
    "array.json": json.dumps(RECORDS).encode(),
    "indented.json": json.dumps(RECORDS, indent=2).encode(),
    "wrapped.json": json.dumps({"total": 3, "data": RECORDS}).encode(),
    "columns.json": json.dumps(FRAME.to_dict(as_series=False)).encode(),
    "pandas.json": json.dumps({column.name: dict(enumerate(column)) for column in FRAME}).encode(),
    "a.parquet": written(FRAME.write_parquet),
    "a.xlsx": written(FRAME.write_excel),
    "a.train": "".join(f"__label__{label} {text}\n" for text, label in ROWS).encode(),
    "last.txt": "".join(f"{text}\t__label__{label}\n" for text, label in ROWS).encode(),
}


@pytest.mark.parametrize("name", FILES)
def test_every_format_plain_gzipped_and_piped(save, pairs, monkeypatch, name):
    assert pairs(save(FILES[name], name)) == ROWS
    assert pairs(save(gzip.compress(FILES[name]), f"{name}.gz")) == ROWS
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(FILES[name])))
    table = Table(Source(("-",))).dataset()
    for copy in (table, table, pickle.loads(pickle.dumps(table))):
        assert next(copy.batches()).texts == FRAME["text"].to_list()


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="no named pipes")
def test_a_named_pipe(tmp_path, pairs):
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_bytes, args=[FILES["a.csv"]], daemon=True).start()
    assert pairs(pipe) == ROWS


@pytest.mark.parametrize(
    "lines",
    [
        ["good, cheap"],
        ["good, cheap", "bad, slow"],
        ['"Great', "[sic] ok", 'a 5"', "x\u2028y"],
        ["ok", "Comment"],
    ],
)
def test_plain_lines_are_not_split(save, cells, lines):
    assert cells(save("\n".join(lines), "texts.txt")) == {"text": lines}


def test_the_format_option_outranks_the_name(save, cells):
    assert cells(save("text,label\na,b\n"), format="lines") == {"text": ["text,label", "a,b"]}


def test_json_keeps_types_and_late_keys(save, cells):
    records = [{"text": "a", "id": 123456789012345678901}] * 1_500 + [{"text": None, "late": {"k": [1]}}]
    found = cells(save("\n".join(map(json.dumps, records)), "a.jsonl"))
    assert (found["id"][0], found["late"][0], found["late"][-1]) == (123456789012345678901, None, {"k": [1]})


def test_several_files_share_their_columns(save, pairs):
    paths = (
        save("text,label\nfirst one,a\n", "1.csv"),
        save("Label;id;TEXT\nb;7;second one\n", "2.csv"),
        save("", "3.csv"),
        save("third one,a\n", "4.csv"),
    )
    assert pairs(*paths) == [("first one", "a"), ("second one", "b"), ("third one", "a")]
    dataset = pickle.loads(pickle.dumps(Table(Source(paths)).dataset()))
    assert [batch.cells["id"] for batch in dataset.batches()] == [[None], ["7"], [None]]
    with pytest.raises(TermsiftError, match=r"5\.csv has no column 'label'"):
        pairs(*paths, save("text,id\nlast,1\n", "5.csv"))


def test_a_folder_for_each_class(save, pairs, tmp_path, notes):
    save("质量很好，物流也很快\n", "good/1.txt", "gb18030")
    save("还可以", "good/2.txt", "gb18030")
    save("two\nlines 很差", "bad/deeper/1", "utf-16")
    save("太差了", "bad/x.txt")
    for clutter in ("README", "good/.DS_Store", "good/Thumbs.db"):
        save(b"\0\x81", clutter)
    expected = [("two\nlines 很差", "bad"), ("太差了", "bad"), ROWS[0], ("还可以", "good")]
    assert pairs(tmp_path) == expected
    assert "Left out 1 of the files" in notes[0]


def test_a_folder_of_part_files(save, pairs, tmp_path):
    save(FILES["a.parquet"], "flat/part-0.parquet")
    save(FILES["a.csv"], "flat/part-1.csv")
    save("", "flat/_SUCCESS")
    assert pairs(tmp_path / "flat") == ROWS * 2
    for label in ("bad", "very%20good"):
        save(written(FRAME[:1, ["text"]].write_parquet), f"hive/label={label}/part-[0].parquet")
    assert [label for _, label in pairs(tmp_path / "hive")] == ["bad", "very good"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "", "no rows"),
        ("a.jsonl", '{"text": "a"}\n{"text": \n', "Line 2 .* not valid JSON"),
        ("a.json", "[" * 100_000, "nested too deeply"),
        ("a.jsonl", '{"text": "a", "label": ["x", "y"]}', "several labels"),
        ("a.txt", "__label__a __label__b words", "several labels in line 1"),
        ("a.parquet", FILES["a.parquet"][:-20], "not a whole Parquet"),
        ("a.xlsx", FILES["a.xlsx"][:-200], "cannot be read as a workbook"),
        ("a.xls", "<html><table>", "web page"),
        ("a.csv.xz", b"\xfd7zXZ\0", "Unpack"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_a_bad_file_is_refused_with_its_cause(save, pairs, name, content, message):
    with pytest.raises(TermsiftError, match=message):
        pairs(save(content, name))


def test_a_missing_file(tmp_path, pairs):
    with pytest.raises(TermsiftError, match=r"Cannot read .*absent\.csv"):
        pairs(tmp_path / "absent.csv")


def test_csv_loads_no_heavy_library(save):
    script = """if True:
        import sys
        from termsift import read
        from termsift.files.writing import write_table
        table = read(sys.argv[1]).dataset()
        with write_table(None, table.columns) as writer:
            writer.write(next(table.batches()).cells)
        assert not {"polars", "fastexcel", "xlsxwriter", "scipy", "numba"} & set(sys.modules)
    """
    path = save(FILES["a.csv"])
    environment = os.environ | {"PYTHONIOENCODING": "ascii"}
    command = [sys.executable, "-c", script, path]
    done = subprocess.run(command, capture_output=True, env=environment, check=False)
    assert (done.stderr, done.stdout) == (b"", Path(path).read_bytes())


@pytest.mark.parametrize("name", ["one.jsonl", "one.json"])
def test_one_record_is_not_replaced_by_a_list_inside_it(save, cells, name):
    record = '{"review": "great kettle", "replies": [{"text": "thanks"}, {"text": "broke"}]}'
    assert cells(save(record, name))["review"] == ["great kettle"]


def test_pandas_split_json(save, pairs):
    content = '{"columns": ["text", "label"], "index": [0, 1], "data": [["fine", "a"], ["poor", "b"]]}'
    assert pairs(save(content, "split.json")) == [("fine", "a"), ("poor", "b")]


def test_train_and_test_folders_are_not_classes(save, pairs, tmp_path):
    for name in ("train/good/1.txt", "train/bad/1.txt", "test/good/1.txt"):
        save("some words", name)
    with pytest.raises(TermsiftError, match=r"splits of a data set.*train"):
        pairs(tmp_path)
