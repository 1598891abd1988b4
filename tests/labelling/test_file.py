"""The one file: nothing that was acknowledged is lost, and nothing else is touched."""

import json
import shutil
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

import termsift
from termsift import Labels, TermsiftError
from termsift.store import database

LABELLER = """
import sys, termsift
labels = termsift.Labels(sys.argv[1])
for number in range(int(sys.argv[2]), int(sys.argv[3])):
    labels.add([f"text {number}"])
    labels.set(f"text {number}", f"class {number % 3}")
    print(number, flush=True)
"""


def labeller(path, start, stop):
    command = [sys.executable, "-c", LABELLER, path, str(start), str(stop)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True)


def expected(numbers):
    return {f"text {number}": f"class {number % 3}" for number in numbers}


def execute(path, statement):
    with closing(sqlite3.connect(path, isolation_level=None)) as connection:
        return connection.execute(statement).fetchall()


def test_a_kill_loses_no_acknowledged_label(path, given):
    with labeller(path, 0, 10_000) as process:
        told = [int(process.stdout.readline()) for _ in range(15)]
        process.kill()
        told += map(int, process.stdout)
    assert expected(told).items() <= given(Labels(path)).items()


def test_two_processes_make_and_fill_one_store(path, given):
    with labeller(path, 0, 25) as one, labeller(path, 25, 50) as other:
        assert (one.wait(), other.wait()) == (0, 0)
    assert given(Labels(path)) == expected(range(50))
    assert len(Labels(path).classes) == 3


def test_threads_share_a_store(path, given):
    labels = Labels(path)
    labels.add(list(wanted := expected(range(40))))
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(labels.set, wanted, wanted.values()))
    assert given(labels) == wanted


def test_a_copy_of_the_file_in_use_has_everything(labels, path, tmp_path, given):
    labels.set("one", "good")
    assert list(tmp_path.iterdir()) == [path]
    assert given(Labels(shutil.copy(path, tmp_path / "copy #1?.labels"))) == {"one": "good"}


def test_a_full_disk_refuses_the_change_and_keeps_the_rest(labels, path, given, monkeypatch):
    def connect_with_no_room(*arguments, connect=database.connect):
        connection = connect(*arguments)
        connection.execute("PRAGMA max_page_count=1")
        return connection

    labels.set("one", "good")
    before = path.read_bytes()
    with monkeypatch.context() as patch:
        patch.setattr(database, "connect", connect_with_no_room)
        with pytest.raises(TermsiftError, match="is full"):
            labels.add(["one", "long " * 5000], ["bad", "new"])
    assert path.read_bytes() == before
    labels.set("two", "bad")
    assert given(labels) == {"one": "good", "two": "bad"}


def test_a_removed_text_is_gone_from_the_bytes_and_stays_gone(path, write_csv, given):
    rows = [(f"review {number} " * 9, f"note {number}") for number in range(400)]
    rows[200:200] = [("call Hortensia " * 600, "flat 9b"), ("call  Hortensia " * 600, "flat 9c")]
    table = termsift.read(write_csv("texts.csv", rows, ["text", "note"]))
    labels = Labels(path)
    labels.add(table)
    labels.set(rows[200][0], "bad")
    labels.remove(rows[200][0])
    with pytest.warns(termsift.TermsiftWarning, match="2 rows whose text was removed"):
        labels.add(table)
    assert b"Hortensia" not in path.read_bytes()
    assert b"flat 9" not in path.read_bytes()
    assert (labels.summary().rows, labels.summary().labelled, given(labels)) == (400, 0, {})


def test_a_word_that_a_language_model_sorted_goes_with_the_last_text_that_holds_it(path):
    named = ["ask Quillon about the pear", "QUILLON has the hammer"]
    labels = Labels(path, classes=["fruit", "tool"])
    labels.add([*named, *(f"the {thing} {at}" for thing in ("pear", "hammer") for at in range(30))])
    labels.ask(lambda strings: ["fruit" if "pear" in one else "tool" for one in strings], 62)

    def sorted_words():
        with labels.store.database.reading() as connection:
            return {word for (word,) in connection.execute("SELECT word FROM word_decisions")}

    labels.remove(named[0])
    assert {"quillon", "hammer"} <= sorted_words()
    labels.remove(named[1])
    assert "hammer" in sorted_words()
    assert b"quillon" not in path.read_bytes().lower()


def test_an_error_that_is_no_corruption_is_not_called_damage(labels):
    with (
        pytest.raises(TermsiftError, match=r"could not use.*no such function"),
        labels.store.database.reading() as connection,
    ):
        connection.execute("SELECT function_of_a_later_sqlite()")


def test_a_store_opens_by_a_path_with_two_leading_slashes_and_signs(tmp_path):
    path = f"/{tmp_path}/50% #1?.labels"
    Labels(path).add(["It leaks"], ["bad"])
    assert termsift.read(path).dataset("ignored").name == path


def test_a_list_of_classes_may_be_longer_than_the_name_of_a_file(cli, write_csv, path):
    names = [f"第{at}类售后问题" for at in range(30)]
    texts = write_csv("texts.csv", [("It leaks",), ("Fine",)], ["text"])
    assert cli("label", texts, "-o", path, "--classes", ",".join(names), "--no-page").status == 0
    assert list(Labels(path).store.now().classes.names.values()) == names


def foreign(path):
    path.unlink()
    execute(path, "CREATE TABLE texts (text)")


def overwritten(path):
    content = path.read_bytes()
    path.write_bytes(content[:8192] + b"\xff" * 4096 + content[12288:])


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (foreign, "not a store"),
        (lambda path: execute(path, "PRAGMA user_version=3"), "version 3.*Upgrade"),
        (lambda path: path.write_bytes(path.read_bytes()[:10_000]), "damaged"),
        (overwritten, "damaged"),
    ],
)
@pytest.mark.parametrize("open_it", [Labels, termsift.read])
def test_a_file_that_cannot_be_used_is_named_and_untouched(labels, path, spoil, cause, open_it):
    spoil(path)
    before = path.read_bytes()
    with pytest.raises(TermsiftError, match=cause):
        open_it(path)
    assert path.read_bytes() == before


@pytest.mark.parametrize("content", [b"x", b"text,label\nfine,good\n"])
def test_another_kind_of_file_is_not_made_a_store(path, content):
    path.write_bytes(content)
    with pytest.raises(TermsiftError, match="not a store"):
        Labels(path)
    assert path.read_bytes() == content


def test_the_record_keeps_every_decision(labels, path):
    first = labels.store.texts(labels.store.now().order[:1]).popitem()[1]
    labels.set(first, "good")
    labels.set(first, "bad")
    labels.undo()
    assert execute(path, "SELECT classes, is_random FROM decisions") == [("[1]", 1), ("[2]", 0)]


def test_a_store_of_version_1_opens_whole(tmp_path):
    """The fixture is never made again: every later release has to open it."""
    labels = Labels(shutil.copy(Path(__file__).with_name("version_1.labels"), tmp_path))
    assert labels.classes == {"delivery": "Late or lost", "质量": "", "rude": ""}
    assert labels.to_polars().drop("labelled_at").rows() == [
        ("It came late", ["delivery"], "file: reviews.csv", "4"),
        ("盖子漏水", ["质量"], "person", "1"),
        ("It  came late", ["delivery"], "file: reviews.csv", "2"),
        ("Fine", [], "file: reviews.csv", "5"),
        ("He shouted", ["rude"], "model-labelled: tiny", "1"),
        ("Unread", None, None, "3"),
    ]
    (batch,) = labels.dataset().batches()
    assert batch.provenance[0].unknown_tags == {"rude"}
    labels.set("It came late", ["rude"])
    assert (labels.summary().texts, labels.summary().labelled) == (5, 4)
    with pytest.warns(termsift.TermsiftWarning, match="removed"):
        labels.add(["A secret"])


@pytest.fixture
def released(tmp_path):
    """A store that the release with version 1 wrote, and the rows that it read from it."""
    fixture = Path(__file__).with_name("version_1_classes.labels")
    rows = json.loads(fixture.with_suffix(".json").read_bytes())
    return Path(shutil.copy(fixture, tmp_path)), list(map(tuple, rows))


def test_version_1_is_read_untouched_and_upgraded_by_its_first_change(released):
    path, rows = released
    before = path.read_bytes()
    assert Labels(path).to_polars().rows() == rows
    assert path.read_bytes() == before
    Labels(path).describe("new")
    assert execute(path, "PRAGMA user_version") == [(2,)]
    assert Labels(path).to_polars().rows() == rows
    assert Labels(path).summary().disagreements == 0


def test_a_kill_during_the_upgrade_leaves_version_1_whole(released):
    path, rows = released
    script = """
import sys, termsift
with termsift.Labels(sys.argv[1]).store.database.writing() as connection:
    connection.execute("PRAGMA cache_size=1")  # so that the changes reach the file
    connection.execute("UPDATE texts SET text = zeroblob(100000)")
    print(flush=True)
    input()
"""
    with subprocess.Popen(
        [sys.executable, "-c", script, path], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as process:
        assert process.stdout.readline()
        process.kill()
    assert Labels(path).to_polars().rows() == rows
    assert execute(path, "PRAGMA user_version") == [(1,)]
    Labels(path).describe("new")
    assert Labels(path).to_polars().rows() == rows


def test_a_sheet_of_the_release_with_version_1_reverts_nothing(released):
    labels = Labels(released[0])
    labels.set("review 1", "fine")
    before = labels.to_polars()
    with pytest.warns(termsift.TermsiftWarning, match="1 stale label"):
        labels.add(termsift.read(Path(__file__).with_name("version_1_sheet.csv")))
    assert labels.to_polars().equals(before)
