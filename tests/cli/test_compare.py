import csv
import io
import re

import pytest

QUICK = ("--methods", "chi2,information-gain:max", "--terms", "10, 100", "--threads", 1)


def test_the_table_and_the_json_agree(cli, examples):
    file = examples / "reviews_en.csv"
    result = cli("compare", file, *QUICK, "--json", "-o", "scores.csv").json
    cells = {(cell["method"], cell["terms"]): cell for cell in result["results"]}
    assert list(cells) == [(method, n) for method in ("chi2", "information_gain:max") for n in (10, 100)]
    assert all(len(cell["folds"]) == 5 and cell["spread"] > 0 for cell in cells.values())
    best = max(cells.values(), key=lambda cell: cell["macro_f1"])
    assert (best["standing"], best["terms"], best["method"]) == ("best", 100, result["best"]["method"])

    shown = cli("compare", file, *QUICK).out
    marks = {"best": "*", "within noise": "~", "worse": " "}
    expected = [f"{marks[cell['standing']]}{100 * cell['macro_f1']:.1f}" for cell in cells.values()]
    assert re.findall(r"([*~ ][\d.]+) ±", shown) == expected

    rows = list(csv.DictReader(io.StringIO(cli("compare", file, *QUICK, "-o", "-").out)))
    assert [float(row["macro_f1"]) for row in rows] == [cell["macro_f1"] for cell in cells.values()]


def test_the_advice_can_be_followed(cli, examples):
    file = examples / "reviews_zh.csv"
    advice = cli("compare", file).out.rpartition("train with ")[2].split()
    assert cli("train", file, "-o", "model.json", *advice, "--json").json["macro_f1"] > 0.75


def test_row_order_plays_no_part(cli, write_csv, english):
    rows = list(zip(*english, strict=True))
    forward, backward = write_csv("a.csv", rows), write_csv("b.csv", rows[::-1])
    assert cli("compare", forward, *QUICK, "--json").json == cli("compare", backward, *QUICK, "--json").json


def test_all_methods_and_counts_above_the_number_of_terms(cli, write_csv):
    file = write_csv("few.csv", [(f"{word} n{at}", word) for word in ("yes", "no") for at in range(12)])
    result = cli("compare", file, "--methods", "all", "--terms", "50", "--terms", "900", "--json").json
    assert len(result["results"]) == 17
    assert {cell["terms"] for cell in result["results"]} == {15}  # yes, yes*, no, and n0 to n11


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--methods", "chi"], "Did you mean 'chi2'?"),
        (["--methods", ","], "nothing to compare"),
        (["--terms", "0"], "Cannot read '0'"),
        (["--terms", "1,000"], "as in --terms 100,1000"),
        (["--learner", "tree"], "svm, logistic"),
        (["-o", "few.csv"], "would replace"),
        (["-o", "-", "--json"], "would both print"),
        ([], "at least 20 different texts, and there are 2"),
    ],
)
def test_mistakes(cli, write_csv, arguments, message):
    outcome = cli("compare", write_csv("few.csv", [("good", "a"), ("bad", "b")] * 20), *arguments)
    assert (outcome.status, outcome.out) == (2, "")
    assert message in outcome.err
