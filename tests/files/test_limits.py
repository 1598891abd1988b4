import gzip
import tracemalloc
import zipfile

import pytest

from termsift.core import limits
from termsift.core.errors import TermsiftError
from termsift.core.limits import MAX_TEXT_CHARACTERS
from termsift.files import dataset
from termsift.files.formats import polars_columns
from termsift.files.part import Source
from termsift.files.table import Table


def test_a_small_gzip_file_that_expands_hugely(save):
    member = gzip.compress("很好,a\n".encode() * 500_000)
    with pytest.raises(TermsiftError, match="200 times its size"):
        Table(Source((save(member * 200, "a.csv.gz"),))).dataset()


def test_a_small_workbook_that_expands_hugely(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "FREE_EXPANSION_BYTES", 2**20)
    with zipfile.ZipFile(path := tmp_path / "a.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", b" " * 2**21)
    with pytest.raises(TermsiftError, match="200 times its size"):
        Table(Source((str(path),))).dataset()


def test_ordinary_gzip_has_no_size_limit(save, pairs, monkeypatch):
    monkeypatch.setattr(limits, "FREE_EXPANSION_BYTES", 1_000)
    content = "text,label\n" + "".join(f"review {number},a\n" for number in range(30_000))
    assert len(pairs(save(gzip.compress(content.encode()), "a.csv.gz"))) == 30_000


@pytest.mark.parametrize("quote", ["", '"'])
def test_a_text_past_the_limit(save, pairs, quote):
    path = save(f"text,label\nshort,a\n{quote}{'x' * (MAX_TEXT_CHARACTERS + 2)}{quote},b\n")
    with pytest.raises(TermsiftError, match=r"row 3 .* 10,000,000 characters"):
        pairs(path)


def test_too_many_columns(save, pairs):
    with pytest.raises(TermsiftError, match="16,384 columns"):
        pairs(save("text" + ",a" * 20_000))


def test_batches_are_bounded_by_rows_and_by_characters(save, monkeypatch):
    path = save("text,label\n" + "short,a\n" * 20_001 + f"{'x' * 1_000_000},b\n" * 5)
    # Polars also ends a batch with each block of the file.
    by_polars = list(Table(Source((path,))).dataset().batches())
    assert sum(map(len, by_polars)) == 20_006
    assert max(map(len, by_polars)) <= 20_000
    assert max(batch.labels.count("b") for batch in by_polars) <= 4

    monkeypatch.setattr(polars_columns, "LARGE_FILE_BYTES", 2**40)
    assert [len(batch) for batch in Table(Source((path,))).dataset().batches()] == [20_000, 5, 1]


@pytest.mark.parametrize(
    ("name", "line"),
    [("a.csv", '"some, words",a\n'), ("a.jsonl", '{"text": "some words"}\n'), ("a.txt", "some words\n")],
)
def test_memory_does_not_grow_with_the_file(save, monkeypatch, name, line):
    monkeypatch.setattr(dataset, "BATCH_ROWS", 500)

    def peak(rows):
        path = save(line * rows, name)
        tracemalloc.start()
        count = sum(map(len, Table(Source((path,))).dataset("ignored").batches()))
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        assert count == rows
        return most

    assert peak(12_000) < 1.3 * peak(4_000)
