import csv
import random

import pytest

from termsift.files.part import Source
from termsift.files.table import Table

CLUES = {"fruit": "apple pear plum fig", "tool": "saw drill nail file", "fish": "cod eel pike carp"}
SLIPS = {7: "fish", 101: "fruit", 234: "tool"}
HEADER = ("id", "text", "label")


@pytest.fixture(scope="module")
def rows():
    rng = random.Random(0)
    made = []
    for n in range(300):
        label = list(CLUES)[n % 3]
        words = [*rng.sample(CLUES[label].split(), 2), *(f"w{rng.randrange(40)}" for _ in range(4))]
        made.append((f"{n:05}", " ".join(words), SLIPS.get(n, label)))
    return made


def test_the_wrong_labels_are_found_with_their_rows_and_reasons(cli, write_csv, rows):
    found = cli("audit", write_csv("t.csv", rows, HEADER).name, "--json").json
    assert (found["texts"], found["disputed"]) == (300, 3)
    assert {suspect["where"]: suspect["suggested"] for suspect in found["suspects"]} == {
        f"row {n + 2} of t.csv": list(CLUES)[n % 3] for n in SLIPS
    }
    for suspect in found["suspects"]:
        assert suspect["terms"][0].split()[0] in CLUES[suspect["suggested"]].split()
        assert len(set(suspect["terms"])) == len(suspect["terms"])
        assert suspect["terms"][0] in [reason["text"] for reason in suspect["reasons"]]
        assert all(one["text"] == suspect["text"][slice(*one["span"])] for one in suspect["reasons"])
    probabilities = [suspect["label_probability"] for suspect in found["suspects"]]
    assert probabilities == sorted(probabilities)


@pytest.mark.parametrize("name", ["out.xlsx", "out.csv", "out.parquet"])
def test_the_table_keeps_the_users_columns(cli, write_csv, rows, name):
    table = write_csv("t.csv", [(*row, "mine") for row in rows], (*HEADER, "suggested"))
    assert "disagree with 3 of 300 labels" in cli("audit", table, "-o", name).out
    (batch,) = Table(Source((name,), text=("text",), label="label")).dataset().batches()
    assert sorted(batch.cells["id"]) == [f"{n:05}" for n in SLIPS]
    assert batch.cells["suggested"] == ["mine"] * 3
    assert set(batch.cells["suggested_2"]) == set(CLUES)


def test_copies_of_a_wrong_row_do_not_vouch_for_each_other(cli, write_csv, rows):
    found = cli("audit", write_csv("t.csv", rows + [rows[7]] * 9, HEADER), "--json").json
    assert [suspect["text"] for suspect in found["suspects"]].count(rows[7][1]) == 10


def test_rows_outside_the_sample_are_checked_too(cli, write_csv, rows, monkeypatch):
    monkeypatch.setattr("termsift.data.sampling.SAMPLE_BYTES", 14_000)
    found = cli("audit", write_csv("t.csv", rows, HEADER), "--json", "--top", 3).json
    assert found["texts"] == 300
    assert {suspect["text"] for suspect in found["suspects"]} == {rows[n][1] for n in SLIPS}


def test_the_list_does_not_depend_on_row_order_or_batches(cli, write_csv, english, monkeypatch):
    def listed(rows):
        suspects = cli("audit", write_csv("t.csv", rows), "--json", "--top", 10).json["suspects"]
        return [suspect | {"where": None} for suspect in suspects]

    rows = list(zip(*english, strict=True))
    first = listed(rows)
    monkeypatch.setattr("termsift.files.dataset.BATCH_ROWS", 23)
    assert len(first) == 10
    assert listed(rows[::-1]) == first


def test_a_short_list_says_that_there_is_more(cli, write_csv, rows):
    outcome = cli("audit", write_csv("t.csv", rows, HEADER), "-o", "out.csv", "--top", 2)
    assert "first 2 of 3 rows. Raise --top" in outcome.err


def test_clean_labels_give_an_empty_table(cli, write_csv, rows, tmp_path):
    table = write_csv("t.csv", [row for n, row in enumerate(rows) if n not in SLIPS], HEADER)
    assert "0 of 297" in cli("audit", table, "-o", "out.csv").out
    with (tmp_path / "out.csv").open(encoding="utf-8-sig") as stream:
        assert [row[:4] for row in csv.reader(stream)] == [[*HEADER, "suggested"]]


@pytest.mark.parametrize(
    ("n_rows", "output", "message"),
    [
        (9, "out.csv", "at least 20 different"),
        (300, "t.csv", "would replace"),
        (300, "out.doc", "which format"),
    ],
)
def test_refusals(cli, write_csv, rows, n_rows, output, message):
    outcome = cli("audit", write_csv("t.csv", rows[:n_rows], HEADER), "-o", output)
    assert outcome.status == 2
    assert message in outcome.err
