"""Polars reads and writes the regular blocks of large files. It must give the same rows as plain Python."""

import csv
import gzip
import io
import json
import random
import struct
from contextlib import contextmanager

import numpy as np
import polars as pl
import pytest

import termsift
from termsift.core.errors import TermsiftError
from termsift.files.formats import polars_columns, write_polars, write_text
from termsift.files.formats.compression import zstd
from termsift.files.formats.polars_columns import PolarsColumn, series_of

MODEL = termsift.Model(["bad", "good"], ["broke", "fine"], [[4, 0], [0, 4]], [0, 0], [0.5, 0.5])
AWKWARD = [*"\",;\t\n\r =-+@＝`'\\/{}[]\0\b\x1c\x7f\x85\xa0\u2028\u3000\ufeff好😀a1", "\r\n", "fine", "broke"]
ODD_VALUES = [
    None,
    7,
    1.0,
    -2.5e-9,
    10**30,
    True,
    "true",
    "12",
    "[1]",
    ["a", "b"],
    "\ud800",
    "\udc00 x",
    "(空)",
]
ODD_LINES = [
    "",
    "# a comment",
    "{}",
    '"a bare string"',
    ' {"text": "indented"} ',
    '{"text": "first", "text": "last"}',
    '{"text": "a raw\ttab"}',
    '{"text": "fine", "n": NaN}',
    '{"text": "fine", "n": 1e999}',
    '{"text": "fine", "*": "a late key", "prediction": "taken"}',
    '{"n": 1.50, "about": {"text": "inside"}}',
]


@contextmanager
def read_as_large():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(polars_columns, "LARGE_FILE_BYTES", 0)
        patch.setattr(polars_columns, "LARGE_BLOCK_BYTES", 1_500)
        yield


def awkward_text(chance):
    return "".join(chance.choices(AWKWARD, k=chance.randrange(5)))


def awkward_json_lines(seed):
    chance, lines = random.Random(seed), []
    for n in range(2_000):
        record = {"text": awkward_text(chance), "n": n, "备注": awkward_text(chance), "about": {"n": [n]}}
        if chance.random() < 0.03:
            record[chance.choice(["text", "备注"])] = chance.choice(ODD_VALUES)
        line = (
            json.dumps(record, ensure_ascii=chance.random() < 0.5).encode(errors="backslashreplace").decode()
        )
        lines.append(chance.choice(ODD_LINES) if n > 2 and chance.random() < 0.02 else line)
    return ["\n", "\r\n"][seed % 2].join(lines)


def rows_of(path):
    batches = list(termsift.read(path, text="text").dataset("ignored").batches())
    rows = [row for one in batches for row in zip(one.numbers, one.texts, *one.cells.values(), strict=True)]
    return list(batches[0].cells), repr(rows), {series_of(one.cells["text"]) is None for one in batches}


def predicted(path, output):
    termsift.write_predictions(MODEL, termsift.read(path, text="text"), output, force=True, top=2)
    return output.read_bytes()


def records_in(content):
    return [json.loads(line, parse_constant=pytest.fail) for line in content.decode().splitlines()]


@pytest.mark.parametrize("seed", range(2))
def test_large_json_lines_are_read_and_written_as_small_ones_are(save, tmp_path, seed):
    path = save(awkward_json_lines(seed), "in.jsonl")
    columns, rows, _ = rows_of(path)
    table, lines = predicted(path, tmp_path / "out.csv"), predicted(path, tmp_path / "out.jsonl")
    with read_as_large():
        assert rows_of(path) == (columns, rows, {True, False})
        assert predicted(path, tmp_path / "out.csv") == table
        assert records_in(predicted(path, tmp_path / "out.jsonl")) == records_in(lines)


def test_a_broken_line_far_into_a_large_file_is_named(save):
    path = save('{"text": "fine"}\n' * 5_000 + '{"text": "cut\n' + '{"text": "fine"}\n', "in.jsonl")
    with read_as_large(), pytest.raises(TermsiftError, match="Line 5001 of"):
        rows_of(path)


def test_a_nested_value_far_into_a_large_file_is_no_text(save):
    path = save('{"text": "fine"}\n' * 5_000 + '{"text": {"body": "fine"}}\n', "in.jsonl")
    with read_as_large(), pytest.raises(TermsiftError, match=r"line 5001 .* nested value"):
        rows_of(path)


@pytest.mark.parametrize("seed", range(6))
def test_large_csv_with_cells_of_several_lines_is_read_as_a_small_one_is(save, tmp_path, seed):
    chance, separator, content = random.Random(seed), ",\t"[seed % 2], io.StringIO()
    writer = csv.writer(content, delimiter=separator, lineterminator=chance.choice(["\n", "\r\n"]))
    writer.writerow(["id", "text", "label"])
    prose = ["Dear all", "", "one, two", "one, two, three", 'she said "no", twice', '""', "a\tb\tc", "=1+1"]
    for number in range(1_500):
        if number > 600 and chance.random() < 0.02:
            texts = ['"opens', *["plain"] * chance.randrange(4), 'a 5"']
            blank = "\n" * chance.randrange(3)
            content.writelines(separator.join([str(number), text, "a\n"]) + blank for text in texts)
        writer.writerow([number, "\n".join(chance.choices(prose, k=chance.randint(1, 6))), "ab"[number % 2]])
    path = save(content.getvalue())
    (columns, rows, _), table = rows_of(path), predicted(path, tmp_path / "out.csv")
    with read_as_large():
        assert rows_of(path) == (columns, rows, {True, False})
        assert predicted(path, tmp_path / "out.csv") == table


def awkward_columns(chance, n_rows):
    """Columns of every kind that a writer is given."""
    floats = [struct.unpack("d", chance.randbytes(8))[0] for _ in range(n_rows)]
    plain_floats = [
        chance.choice([0.0, -0.0, 3.0, 1e-4, 10 ** chance.uniform(-4, 15)]) for _ in range(n_rows)
    ]
    texts = [chance.choice([awkward_text(chance)] * 9 + [None]) for _ in range(n_rows)]
    return [
        PolarsColumn.of(pl.Series(texts, dtype=pl.String)),
        PolarsColumn.of(pl.Series([chance.choice([None, -3, 2**60]) for _ in range(n_rows)], dtype=pl.Int64)),
        PolarsColumn.of(pl.Series([chance.choice([None, -0.25]) for _ in range(n_rows)], dtype=pl.Float64)),
        np.array(floats),
        np.array(plain_floats),
        np.array(texts[::-1], object),
        [chance.choice([*ODD_VALUES, "=1+1", float("inf")]) for _ in range(n_rows)],
    ]


@pytest.mark.parametrize("seed", range(30))
def test_both_writers_give_the_same_bytes(seed):
    chance = random.Random(seed)
    columns = chance.sample(awkward_columns(chance, chance.choice([0, 1, 200, 200])), chance.randint(1, 7))
    separator, guards = chance.choice(",\t"), [chance.random() < 0.8 for _ in columns]
    expected = write_text.delimited_lines(columns, separator, guards)
    assert write_polars.delimited_lines(columns, separator, guards) == expected

    named = {f"{awkward_text(chance)}{at}": column for at, column in enumerate(columns)}
    rows = zip(*map(write_text.as_cells, columns), strict=True)
    expected = write_text.json_lines(dict(zip(named, row, strict=True)) for row in rows)
    assert write_polars.json_lines(named, None) == expected


@pytest.mark.parametrize("name", ["a.jsonl.zst", "a.csv.zst", "a.tsv.ZST"])
def test_zstandard_is_written_and_read_back(save, tmp_path, cells, name):
    termsift.write_predictions(MODEL, termsift.read(save("text\nfine\n很好\n")), tmp_path / name)
    assert "很好" in zstd.decompress((tmp_path / name).read_bytes()).decode()
    assert cells(tmp_path / name)["text"] == ["fine", "很好"]


def test_zstandard_of_several_frames_is_read_whole(save, cells):
    skippable = b"\x50\x2a\x4d\x18" + struct.pack("<I", 4) + bytes(4)
    frames = [skippable, zstd.compress(b"text\nfine\n"), skippable, zstd.compress(b"broke\n")]
    assert cells(save(b"".join(frames), "a.csv.zst"))["text"] == ["fine", "broke"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (zstd.compress(b"text\n" + random.Random(0).randbytes(500).hex().encode())[:-9], "cut-off Zstandard"),
        (zstd.compress(gzip.compress(b"text\nfine\n")), "one layer"),
        (zstd.compress(b"fine\n" * 200_000) * 150, "expands"),
    ],
    ids=["cut", "twice", "bomb"],
)
def test_bad_zstandard_is_refused(save, content, message):
    with pytest.raises(TermsiftError, match=message):
        termsift.read(save(content, "a.csv.zst"))
