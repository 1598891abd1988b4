import csv
import io
from pathlib import Path

import pytest

import termsift
from termsift import monitor

HEADER = ("text", "product", "day")


@pytest.fixture
def rows(english):
    return [(text, "ab"[at % 2], f"{at % 28 + 1}/{at % 5 + 1}/2026") for at, text in enumerate(english[0])]


def test_the_command_gives_what_the_library_does(cli, write_csv, rows, model_file):
    new, last = write_csv("new.csv", rows, HEADER), write_csv("last.csv", rows[:99], ("text", "Product", "x"))
    options = "--by", "product", "--date", "Day", "--against", last
    outputs = "--json", "--report", "page.html", "--title", "Week 9", "-o", "t.csv"
    result = cli("monitor", model_file, new, *options, *outputs).json
    texts, products, days = zip(*rows, strict=True)
    expected = monitor(
        termsift.load(model_file), texts, {"product": products}, days, texts[:99], against_by=products[:99]
    )
    assert result == expected.to_dict()
    assert sum(result["shares"].values()) == pytest.approx(1)
    assert [mix["name"] for mix in result["periods"]] == [f"2026-0{month}" for month in range(1, 6)]
    assert Path("page.html").read_text("utf-8") == expected.to_html(title="Week 9")
    written = list(csv.DictReader(io.StringIO(Path("t.csv").read_text("utf-8-sig"))))
    assert len(written) == 3 * 6 * 2
    assert float(written[0]["share"]) == result["shares"][written[0]["class"]]


def test_a_cluster_gives_the_same_result(cli, write_csv, rows, model_file):
    distributed = pytest.importorskip("distributed")
    rows += [(f"The lid leaks, useless, I want a refund of {n}", "a", "28/5/2026") for n in range(40)]
    files = [write_csv(f"{at}.csv", rows[at::3], HEADER) for at in range(3)]
    command = "monitor", model_file, *files, "--by", "product", "--date", "day", "--json"
    with distributed.LocalCluster(
        n_workers=1, processes=False, protocol="tcp", host="127.0.0.1", dashboard_address="127.0.0.1:0"
    ) as cluster:
        remote = cli(*command, "--scheduler", cluster.scheduler_address).json
    assert remote["findings"]
    assert remote == cli(*command).json


def test_rows_without_a_text_or_a_date_are_counted_aloud(cli, write_csv, rows, model_file):
    file = write_csv("a.csv", [*rows, ("", "c", "1/1/2020"), ("fine", "", "soon")], HEADER)
    outcome = cli("monitor", model_file, file, "--by", "product", "--date", "day", "--json")
    assert "1 row of" in outcome.err
    assert "no date in 'day' for 1 text" in outcome.err
    assert (outcome.json["texts"], sum(mix["texts"] for mix in outcome.json["periods"])) == (361, 360)
    assert [group["name"] for group in outcome.json["groups"]] == ["a", "b", ""]


@pytest.mark.parametrize("text", ["!", "[red]\x1b[2J lid"])
def test_one_odd_text_gets_no_all_clear(cli, write_csv, model_file, text):
    file = write_csv("a.csv", [(text, text, "2026-01-05")], HEADER)
    shown = cli("monitor", model_file, file, "--by", "product", "--date", "day", "--report", "a.html").out
    assert "could not be judged" in shown
    assert "\x1b" not in shown


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["a.csv", "--date", "product"], "no dates in 'product'"),
        (["a.csv", "--by", "shop"], "Its columns are"),
        (["a.csv", "--period", "week"], "--date"),
        (["a.csv", "--date", "day", "--period", "monthly"], "Did you mean 'month'"),
        (["a.csv", "--against", "blank.csv"], "no texts in blank.csv"),
        (["a.csv", "--against", "blank.csv", "-o", "blank.csv"], "would replace"),
        (["a.csv", "--title", "June"], "--report"),
        (["a.csv", "--report", "a.txt"], ".html"),
        (["blank.csv"], "no texts in blank.csv"),
    ],
)
def test_mistakes(cli, write_csv, rows, model_file, arguments, message):
    write_csv("a.csv", rows, HEADER)
    write_csv("blank.csv", [(" ", "a", "")], HEADER)
    outcome = cli("monitor", model_file, *arguments)
    assert (outcome.status, outcome.out) == (2, "")
    assert message in outcome.err


def test_spellings_of_a_group_are_one_group(cli, write_csv, model_file):
    def result(command, *spellings):
        rows = [(f"It broke {n}", "negative" if n % 2 else "positive", spellings[n % 3]) for n in range(30)]
        write_csv("new.csv", rows, ("text", "label", "product"))
        return cli(*command, "new.csv", "--by", "product", "--json").json

    for command in (["monitor", model_file], ["terms"]):
        assert result(command, "kettle", "kettle", "ＫＥＴＴＬＥ ") == result(command, *["kettle"] * 3)
