"""train, evaluate, predict and explain, as a user runs them."""

import csv
import io
import json
import re

import polars as pl
import pytest
from sklearn.metrics import accuracy_score, f1_score

import termsift


def rows_of(outcome):
    assert outcome.status == 0, outcome.err
    return list(csv.DictReader(io.StringIO(outcome.out, newline="")))


def test_train_with_no_options(cli, examples):
    outcome = cli("train", examples / "reviews_zh.csv", "-o", "model.json")
    assert outcome.status == 0
    assert "text from 'text', labels from 'label'" in outcome.err
    for shown in ("cross-validated", "baseline: always 好评", "45.5%", "83.3%", "precision", "不错", "脏"):
        assert shown in outcome.out
    figures = cli("train", examples / "reviews_zh.csv", "-o", "model.json", "--json").json
    assert f"{figures['macro_f1']:.1%}" in outcome.out
    assert figures["baseline"]["accuracy"] < figures["accuracy"] < 1
    assert figures["n_terms"] == len(termsift.load("model.json").terms_)


def test_training_points_out_what_would_mislead(cli, write_csv, english):
    rows = list(zip(*english, strict=True))
    rows += [("lovely", "Positive"), ("nice", "positive "), ("lovely", "negative"), rows[0]]
    rows += [("who knows", ""), ("", "negative"), ("so so", "mixed"), ("middling", "mixed")]
    outcome = cli("train", write_csv("data.csv", rows), "-o", "model.json")
    assert termsift.load("model.json").classes_.tolist() == ["mixed", "negative", "positive"]
    for note in (
        "1 row with no label",
        "1 row with no text",
        "'Positive' as 'positive'",
        "2 repeats",
        "1 text under more than one",
        "'mixed' (2)",
    ):
        assert note in outcome.err


@pytest.mark.parametrize("encoding", ["utf-8-sig", "gb18030", "utf-16"])
@pytest.mark.parametrize("separator", [",", ";", "\t"])
def test_a_file_as_people_save_it_gives_the_same_model(
    cli, tmp_path, write_csv, chinese, encoding, separator
):
    rows = [*zip(chinese[1], chinese[0], strict=True), ("好评", "𠮷野家不错")]
    cli("train", write_csv("clean.csv", rows, ("情感", "评论内容")), "-o", "clean.json", "--terms", 30)
    with (tmp_path / "saved.csv").open("w", encoding=encoding, newline="") as stream:
        csv.writer(stream, delimiter=separator).writerows(
            [["酒店评论导出"], [], ["情感", "评论内容"], *rows, []]
        )
    assert cli("train", "saved.csv", "-o", "saved.json", "--terms", 30).status == 0
    assert (tmp_path / "saved.json").read_bytes() == (tmp_path / "clean.json").read_bytes()


def test_star_ratings_become_two_classes(cli, write_csv, english):
    stars = [
        (text[:9], text[9:], 3 if n % 9 == 0 else 1 + n % 2 + 3 * (label == "positive"))
        for n, (text, label) in enumerate(zip(*english, strict=True))
    ]
    path = write_csv("stars.csv", stars, ("title", "body", "stars"))
    figures = cli(
        "train",
        path,
        "-o",
        "m.json",
        "--text",
        "title",
        "--text",
        "body",
        "--map",
        "1=bad,2=bad,3=,4=good,5=good",
        "--json",
    ).json
    assert [entry["label"] for entry in figures["classes"]] == ["bad", "good"]
    assert figures["texts"] == 320


def test_like_carries_the_lists_and_settings(cli, examples, tmp_path):
    for name, words in {
        "ban.txt": "refund\r\n\r\nBroke\r\n",
        "keep.txt": "\ufefflid",
        "more.txt": "lid\nwaste",
    }.items():
        (tmp_path / name).write_text(words, encoding="utf-8")
    data = examples / "reviews_en.csv"
    cli("train", data, "-o", "first.json", "--ban", "ban.txt", "--keep", "keep.txt", "--terms", 40)
    cli("train", data, "-o", "same.json", "--like", "first.json")
    assert (tmp_path / "same.json").read_bytes() == (tmp_path / "first.json").read_bytes()
    assert "lid" in termsift.load("first.json").terms_

    assert cli("train", data, "-o", "first.json", "--like", "first.json", "--ban", "more.txt").status == 0
    model = termsift.load("first.json")
    assert model.training.settings["ban"] == ["broke", "lid", "refund", "waste"]
    assert len(model.terms_) == 40
    assert not {"broke", "lid", "refund", "waste"} & set(" ".join(model.terms_).split())


def test_a_recall_goal_prints_its_price(cli, examples):
    outcome = cli("train", examples / "reviews_en.csv", "-o", "model.json", "--recall", "Negative=0.9")
    assert "a recall of at least 90% for" in outcome.out
    assert "at a precision of" in outcome.out


@pytest.mark.parametrize(
    "content",
    [
        "word,category\nexecrable,negative\ngreat,positive\nbroke,Negative\n",
        "execrable\t-2\ngreat\t2.5\nbroke\t-1\n",
        "execrable -2\ngreat 2\nbroke -1",
    ],
)
def test_a_lexicon_file(cli, examples, tmp_path, content):
    (tmp_path / "lexicon.txt").write_text(content)
    assert (
        cli("train", examples / "reviews_en.csv", "-o", "model.json", "--lexicon", "lexicon.txt").status == 0
    )
    assert "execrable" in [
        entry.term for entry in termsift.load("model.json").terms_by_class()["negative"] if entry.weight
    ]


def test_evaluate_agrees_with_scikit_learn(cli, model_file, examples, write_csv):
    data = pl.read_csv(examples / "headphones_en.csv")
    texts, labels, weights = (
        data["text"].to_list(),
        data["label"].to_list(),
        [n % 4 / 2 for n in range(len(data))],
    )
    path = write_csv(
        "test.csv", zip(texts, map(str.upper, labels), weights, strict=True), ("text", "label", "w")
    )
    model = termsift.load(model_file)
    predicted, sure = model.predict(texts), model.predict_proba(texts).max(axis=1) >= 0.9

    figures = cli("evaluate", model_file, path, "--weight", "W", "--json").json
    assert figures["macro_f1"] == pytest.approx(
        f1_score(labels, predicted, average="macro", sample_weight=weights)
    )
    assert figures["accuracy"] == pytest.approx(accuracy_score(labels, predicted, sample_weight=weights))
    assert sum(cell["texts"] for cell in figures["confusion"]) == sum(weights)
    row = next(row for row in figures["coverage"] if row["min_confidence"] == 0.9)
    assert row["coverage"] == pytest.approx((sure * weights).sum() / sum(weights))
    assert row["accuracy"] == pytest.approx(accuracy_score(labels, predicted, sample_weight=sure * weights))
    assert "confusion" in cli("evaluate", model_file, path).out


def test_a_label_that_the_model_lacks_counts_as_an_error(cli, model_file, write_csv):
    outcome = cli(
        "evaluate",
        model_file,
        write_csv("test.csv", [("great, love it", "positive"), ("hm", "mixed")]),
        "--json",
    )
    assert outcome.json["accuracy"] == 0.5
    assert "'mixed'" in outcome.err


def test_predict_returns_every_row_and_cell(cli, model_file, write_csv):
    header = ("id", "text", "prediction")
    rows = [
        ("00123", "Broke, refund\nnow", "mine"),
        ("110105194912310021", "", "NA"),
        ("3", "love it\u2028" * 25_000, "=1+1"),
    ]
    outcome = cli("predict", model_file, write_csv("in.csv", rows, header))
    csv.field_size_limit(10**6)
    written = rows_of(outcome)
    assert list(written[0]) == [*header, "prediction_2", "confidence"]
    assert [tuple(row.values())[:3] for row in written] == [*rows[:2], (*rows[2][:2], "'=1+1")]
    assert [row["prediction_2"] for row in written] == ["negative", "positive", "positive"]
    assert written[1]["confidence"] == "0.8333"
    assert "No term matched in 1 row" in outcome.err
    assert rows_of(cli("predict", model_file, "in.csv", "--no-guard"))[2]["prediction"] == "=1+1"


def test_predict_extras(cli, model_file, write_csv):
    path = write_csv("in.csv", [("Broke, I want a refund",), ("zzz",)], ("text",))
    sure, doubtful = rows_of(
        cli("predict", model_file, path, "--top", 5, "--probabilities", "--explain", "--min-confidence", 0.9)
    )
    assert (sure["prediction"], sure["top2"], doubtful["prediction"]) == ("negative", "positive", "")
    assert (sure["confidence"], sure["top2_confidence"]) == (sure["p_negative"], sure["p_positive"])
    assert re.search(r"ref\w*\*? \(\+", sure["terms"])
    assert doubtful["terms"] == "(no term matched)"


@pytest.mark.parametrize("name", ["out.csv", "out.tsv", "out.jsonl", "out.xlsx", "out.parquet", "in.csv"])
def test_predictions_in_each_format_read_back(cli, model_file, write_csv, english, name):
    path = write_csv("in.csv", zip(*english, strict=True))
    assert cli("predict", model_file, path, "-o", name).status == 0
    assert cli("evaluate", model_file, name, "--label", "prediction", "--json").json["accuracy"] == 1


def test_explain(cli, model_file):
    explanation = cli("explain", model_file, "… İ ｒｅｆｕｎｄ", "--json").json
    parts = explanation["contributions"]
    assert explanation["bias"] + sum(part["contribution"] for part in parts) == pytest.approx(
        explanation["score"]
    )
    assert (parts[0]["term"][:3], parts[0]["spans"]) == ("ref", [[4, 10]])
    assert "No term matched" in cli("explain", model_file, "zzz").out


def test_users_text_never_acts_on_the_terminal(cli, write_csv):
    label = "[bold red]x[/]\x1b[2J\x9b:smile:"
    path = write_csv(
        "\x1b]0;name\x07[b].csv",
        [(f"apple {n}", label) for n in range(20)] + [(f"pear {n}", "y") for n in range(20)],
    )
    outcomes = [
        cli("train", path, "-o", "model.json"),
        cli("evaluate", "model.json", path),
        cli("terms", "model.json"),
        cli("explain", "model.json", "apple \x1b[31m[/nope]"),
        cli("evaluate", "model.json", path, "--json"),
    ]
    for outcome in outcomes:
        assert "[bold red]x[/]" in outcome.out
        assert not set("\x1b\x9b\x07") & set(outcome.out + outcome.err)
    assert json.loads(outcomes[-1].out)["classes"][0]["label"] == label


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("train missing.csv -o old.json", "missing.csv"),
        ("train empty.csv -o old.json", "no rows"),
        ("train one.csv -o old.json", "only one class"),
        ("train ids.csv -o old.json", "right label column"),
        ("train good.csv -o good.csv", "would replace good.csv"),
        ("train good.csv -o nowhere/model.json", "no folder nowhere"),
        ("train good.csv -o old.json --terms 0", "1 or more"),
        ("train good.csv -o old.json --terms many", "'auto'"),
        ("train good.csv -o old.json --label sentiment", "'text', 'label'"),
        ("train good.csv -o old.json --recall 0.9", "negative=0.9"),
        ("train good.csv -o old.json --lexicon good.csv", "A lexicon has a word"),
        ("train good.csv -o old.json --ban missing.txt", "missing.txt"),
        ("train good.csv", "--output"),
        ("train . -o good.csv", "would write into ."),
        ("predict old.json . -o new.csv", "would write into ."),
        ("train good.csv -o old.json --recall a=0.9 --recall b=0.9", "one goal"),
        ("predict good.csv old.json", "not a termsift model"),
        ("predict missing.json good.csv", "missing.json: No such file"),
        ("predict old.json good.csv -o old.json", "would replace old.json"),
        ("predict old.json good.csv -o out.doc", ".xlsx"),
        ("predict old.json good.csv --min-confidence 90", "from 0 to 1"),
        ("evaluate old.json good.csv", "--map"),
        ("evaluate old.json good.csv --weight text", "row 2 of good.csv"),
    ],
)
def test_a_mistake_gets_one_message_and_harms_nothing(cli, write_csv, model_file, tmp_path, command, message):
    write_csv("empty.csv", [])
    write_csv("one.csv", [("fine", "a"), ("nice", "a")])
    write_csv("ids.csv", [("fine", n) for n in range(30)])
    write_csv("good.csv", [("fine", "a"), ("poor", "b")])
    (tmp_path / "old.json").write_bytes(model_file.read_bytes())
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    outcome = cli(*command.split())
    assert (outcome.status, outcome.out) == (2, "")
    assert message in outcome.err.partition("Error: ")[2]
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_predict_never_replaces_the_workbook_that_it_reads(cli, model_file, tmp_path):
    pl.DataFrame({"text": ["fine"]}).write_excel(tmp_path / "book.xlsx")
    before = (tmp_path / "book.xlsx").read_bytes()
    assert cli("predict", model_file, "book.xlsx", "-o", "book.xlsx").status == 2
    assert (tmp_path / "book.xlsx").read_bytes() == before


def test_parquet_cells_are_not_rounded(cli, model_file, tmp_path):
    spans = pl.Series([1500, 1], dtype=pl.Duration("ns"))
    pl.DataFrame({"text": ["a", "b"], "id": [2**60 + 1, 1], "span": spans}).write_parquet(
        tmp_path / "a.parquet"
    )
    pl.DataFrame({"text": ["c", "d"], "id": [5.5, 6.5], "span": spans}).write_parquet(tmp_path / "b.parquet")
    assert cli("predict", model_file, "a.parquet", "b.parquet", "-o", "out.parquet").status == 0
    written = pl.read_parquet(tmp_path / "out.parquet")
    assert written["id"][0] == str(2**60 + 1)
    assert written["span"].equals(pl.concat([spans, spans]))


def test_a_model_remembers_its_columns_and_its_map(cli, write_csv, english):
    rows = [
        (text, "the same words", "Z", 1 + (label == "positive")) for text, label in zip(*english, strict=True)
    ]
    path = write_csv("two.csv", rows, ("title", "body", "label", "stars"))
    named = ("--text", "title", "--label", "stars", "--map", "1=bad,2=good")
    assert cli("train", path, "-o", "model.json", "--terms", 40, *named).status == 0
    assert cli("evaluate", "model.json", path, "--json").json == (
        cli("evaluate", "model.json", path, "--json", *named).json
    )
    predicted = [row["prediction"] for row in rows_of(cli("predict", "model.json", path))]
    assert predicted == termsift.load("model.json").predict(english[0]).tolist()
    assert cli("train", path, "-o", "again.json", "--like", "model.json").status == 0
    assert termsift.load("again.json").terms_ == termsift.load("model.json").terms_


def test_beside_predictions_no_other_column_is_taken_for_the_label(cli, model_file, write_csv, english):
    rows = [(text, "ab"[at % 2]) for at, text in enumerate(english[0])]
    cli("predict", model_file, write_csv("in.csv", rows, ("text", "product")), "-o", "out.csv")
    assert "--label prediction" in cli("evaluate", model_file, "out.csv").err.partition("Error: ")[2]
