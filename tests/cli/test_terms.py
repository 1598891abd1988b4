import csv
import io
import json
import random
from pathlib import Path

import pytest
from rich.cells import cell_len

import termsift
from termsift import TermVectorizer, scores
from termsift.data import sampling
from termsift.explore import grouping
from termsift.files import dataset
from termsift.model.overrides import Override
from termsift.render import results
from termsift.select.formulas import SCORES
from termsift.text.terms.matching import Matcher

HEADER = ("text", "label", "product")


def by_term(result, label):
    (entry,) = (entry for entry in result["classes"] if entry["label"] == label)
    return {row["term"]: row for row in entry["terms"]}


@pytest.fixture
def rows(english):
    return [(text, label, f"model {len(text) % 3 * 5}") for text, label in zip(*english, strict=True)]


def check_counts(result, rows):
    for entry in result["classes"]:
        own = [row for row in rows if row[1] == entry["label"]]
        assert entry["texts"] == len(own)
        assert entry["terms"]
        for listed in entry["terms"]:
            matcher = Matcher([listed["term"]])
            holds = dict(zip(rows, matcher.count([row[0] for row in rows])[0].getnnz(axis=1), strict=True))
            for value, counts in [(None, listed), *listed["by"].items()]:
                inside = [holds[row] for row in own if value in (None, row[2])]
                outside = [holds[row] for row in rows if row[1] != entry["label"] and value in (None, row[2])]
                assert (counts["texts"], counts["other_texts"]) == (sum(inside), sum(outside))
                assert counts["rate"] == pytest.approx(sum(inside) / len(inside))
                assert counts["other_rate"] == pytest.approx(sum(outside) / len(outside))
            assert listed["rate"] > listed["other_rate"]
            assert matcher.locate(listed["quote"])
            assert any(listed["quote"].strip("…") in text for text, _, _ in own)


def test_counts_rates_and_quotes(cli, write_csv, rows):
    messy = [*rows, *rows[:40], ("", "negative", "x"), ("not a word", "", "x")]
    result = cli("terms", write_csv("a.csv", messy, HEADER), "--by", "Product", "--top", 6, "--json").json
    assert list(result["classes"][0]["by"]) == ["model 0", "model 5", "model 10"]
    assert [len(entry["terms"]) for entry in result["classes"]] == [6, 6]
    check_counts(result, [*rows, *rows[:40]])


def test_counts_are_exact_where_terms_come_from_a_sample(cli, write_csv, rows, monkeypatch):
    monkeypatch.setattr(sampling, "SAMPLE_BYTES", 20_000)
    check_counts(
        cli("terms", write_csv("a.csv", rows, HEADER), "--by", "product", "--top", 4, "--json").json, rows
    )


@pytest.mark.parametrize("name", SCORES)
def test_any_score(cli, examples, english, name):
    listed = by_term(cli("terms", examples / "reviews_en.csv", "--score", name, "--json").json, "negative")
    vectorizer = TermVectorizer()
    expected = getattr(scores, name)(vectorizer.fit_transform(english[0]), english[1], label="negative")
    found = [row["score"] for row in listed.values()]
    assert found == pytest.approx([expected[vectorizer.terms_.index(term)] for term in listed])
    assert found == pytest.approx(sorted(found, reverse=True))


def test_importance_changes_the_scores_and_not_the_counts(cli, write_csv):
    file = write_csv("a.csv", [("zz zz zz zz bad", "no"), ("bad bad", "no"), ("ok", "yes"), ("ok!", "yes")])
    row = by_term(cli("terms", file, "--score", "document-frequency:max", "--json").json, "no")["bad"]
    assert (row["score"], row["texts"]) == (1.25, 2)


def test_near_duplicates_fold_and_punctuation_is_left_out(cli, write_csv):
    subjects = ["服务", "房间", "早餐", "位置", "卫生"]
    bad = [f"{subject}{ending}" for subject in subjects for ending in ("很差！", "太差！", "差，！")]
    good = [f"{subject}{ending}" for subject in subjects for ending in ("不错。", "很好。", "满意。")]
    file = write_csv("a.csv", [(text, "差评") for text in bad] + [(text, "好评") for text in good])
    listed = by_term(cli("terms", file, "--json").json, "差评")
    assert [term for term in listed if set(term) & set("差,!")] == ["差"]
    assert {"很差", "太差"} <= set(listed["差"]["variants"])
    assert (listed["差"]["texts"], listed["差"]["other_texts"]) == (15, 0)


def test_single_characters_that_are_not_words_are_left_out(cli, write_csv):
    texts = [f"{word}{ending}" for word in ("学校", "高校", "校长") for ending in ("。", "！")]
    file = write_csv("a.csv", [(text, "a") for text in texts] + [("足球", "b"), ("足球！", "b")] * 3)
    assert set(by_term(cli("terms", file, "--json").json, "a")) == {"学校", "高校", "校长"}
    assert "校" in by_term(cli("terms", file, "--no-whole-words", "--json").json, "a")


@pytest.mark.parametrize("score", ["chi2", "term_frequency"])
def test_row_order_and_batches_play_no_part(cli, write_csv, rows, monkeypatch, score):
    options = "--by", "product", "--score", score, "--json"
    expected = cli("terms", write_csv("a.csv", rows, HEADER), *options).json
    monkeypatch.setattr(dataset, "BATCH_ROWS", 50)
    shuffled = random.Random(0).sample(rows, len(rows)) + [("", "", "")] * 3 + [("no label", "", "")] * 100
    assert cli("terms", write_csv("b.csv", shuffled, HEADER), *options).json == expected


def test_a_cluster_gives_the_same_result(cli, write_csv, rows):
    distributed = pytest.importorskip("distributed")
    files = [write_csv(f"{at}.csv", rows[at::3], HEADER) for at in range(3)]
    options = "--by", "product", "--score", "term_frequency", "--json"
    with distributed.LocalCluster(
        n_workers=1, processes=False, protocol="tcp", host="127.0.0.1", dashboard_address="127.0.0.1:0"
    ) as cluster:
        remote = cli("terms", *files, *options, "--scheduler", cluster.scheduler_address).json
    assert remote == cli("terms", *files, *options).json


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([f"2024/{month}/{day} 9:30" for month in (9, 10) for day in range(1, 21)], ["2024-09", "2024-10"]),
        (["2024-03-02T10:00:00Z", "2024-03-01", "2024年3月1日"], ["2024-03-01", "2024-03-02"]),
        (["b ", "", "b", "A", "10", "9"], ["9", "10", "A", "b", ""]),
    ],
)
def test_the_values_to_split_by(cli, write_csv, rows, values, expected):
    dated = [(text, label, values[at % len(values)]) for at, (text, label, _) in enumerate(rows)]
    result = cli("terms", write_csv("a.csv", dated, HEADER), "--by", "product", "--json").json
    assert list(result["classes"][0]["by"]) == expected
    assert all(sum(entry["by"].values()) == entry["texts"] for entry in result["classes"])


def test_tables(cli, write_csv, rows):
    file = write_csv("a.csv", rows, ("text", "label", "score"))
    listed = by_term(cli("terms", file, "--top", 3, "--json", "-o", "terms.csv").json, "negative")
    written = list(csv.DictReader(io.StringIO(Path("terms.csv").read_text("utf-8-sig"))))
    assert [(row["class"], row["term"], int(row["texts"])) for row in written[:3]] == [
        ("negative", term, row["texts"]) for term, row in listed.items()
    ]
    split = list(csv.DictReader(io.StringIO(cli("terms", file, "--top", 3, "--by", "score", "-o", "-").out)))
    assert [row["score_2"] for row in split] == ["model 0", "model 5", "model 10"] * 6
    assert sum(int(row["texts"]) for row in split[:3]) == int(written[0]["texts"])


@pytest.mark.parametrize("width", [60, 80, 160])
def test_the_terminal_gets_every_term_and_quote(cli, write_csv, chinese, monkeypatch, width):
    monkeypatch.setattr(results, "_TEXT_WIDTH", width)
    file = write_csv("a.csv", [(*row, at % 40) for at, row in enumerate(zip(*chinese, strict=True))], HEADER)
    shown = cli("terms", file, "--by", "product").out
    assert max(map(cell_len, shown.splitlines())) <= width
    assert "of 40 values" in shown
    for term, row in by_term(cli("terms", file, "--json").json, "差评").items():
        assert f"\n{term} " in shown
        assert row["quote"] in shown


def test_texts_stay_text(cli, write_csv):
    file = write_csv("a.csv", [("=bad [red]\x1b[2J", "[b]x")] * 3 + [("fine", "y")] * 3)
    shown = cli("terms", file, "-o", "terms.csv").out
    assert "\x1b" not in shown
    assert "[b]x" in shown
    assert "'=bad [red]" in Path("terms.csv").read_text("utf-8")


def test_classes_that_nothing_tells_apart(cli, write_csv):
    file = write_csv("a.csv", [("same", "a", 1), ("same", "b", 1)] * 3, HEADER)
    outcome = cli("terms", file, "--by", "product", "-o", "terms.csv")
    assert outcome.out.count("No term is commoner in this class") == 2


def test_a_model_is_told_from_a_table_by_its_content(cli, model_file, english):
    Path("rows.json").write_text(json.dumps([{"text": t, "label": c} for t, c in zip(*english, strict=True)]))
    Path("model.csv").write_bytes(model_file.read_bytes())
    assert cli("terms", "rows.json", "--json").json["score"] == "chi2"
    assert sum(len(entry["terms"]) for entry in cli("terms", "model.csv", "--json").json["classes"]) == 200
    assert cli("terms", model_file, "-o", "-").out.splitlines()[0] == "class,term,weight,texts,forms"
    assert len(cli("terms", model_file, "-o", "-").out.splitlines()) == 201
    assert len(cli("terms", model_file, "-o", "-", "--top", 3).out.splitlines()) == 7


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["a.csv", "--score", "reduct"], "Choose from: document_frequency"),
        (["a.csv", "--by", "month"], "product"),
        (["a.csv", "--text", "text", "--by", "text"], "over 50 different values"),
        (["a.csv", "-o", "a.csv"], "would replace"),
        (["a.csv", "-o", "terms.doc"], "Cannot tell which format"),
        (["model.json", "--by", "product"], "is a model"),
        (["a.csv", "model.json"], "not both"),
        (["cut.json"], "cut short"),
        (["missing.json"], "missing.json"),
    ],
)
def test_mistakes(cli, write_csv, rows, model_file, monkeypatch, arguments, message):
    monkeypatch.setattr(grouping, "MAX_VALUES", 50)
    write_csv("a.csv", rows, HEADER)
    Path("model.json").write_bytes(model_file.read_bytes())
    Path("cut.json").write_bytes(model_file.read_bytes()[:500])
    outcome = cli("terms", *arguments)
    assert (outcome.status, outcome.out) == (2, "")
    assert message in outcome.err


def test_subjects(cli, examples):
    outcome = cli("terms", examples / "reviews_zh.csv", "--subjects", "--top", 5)
    complaints = outcome.out[outcome.out.index("差评") :]
    assert all(subject in complaints for subject in ("前台", "空调", "隔音"))
    assert "the first 5 of" in complaints


def test_subjects_by_a_column_and_with_a_model(cli, write_csv, rows, model_file):
    file = write_csv("a.csv", [(text, product) for text, _, product in rows], ("text", "product"))
    result = cli("terms", model_file, file, "--subjects", "--by", "product", "--json").json
    for entry in result["classes"]:
        assert list(entry["by"]) == ["model 0", "model 5", "model 10"]
        assert sum(entry["by"].values()) == entry["texts"]
        assert entry["subjects"]
        assert all(sum(subject["by"].values()) == subject["texts"] for subject in entry["subjects"])
    assert "by product" in cli("terms", model_file, file, "--subjects", "--by", "product").out
    assert "no effect" in cli("terms", model_file, file, "--subjects", "--no-whole-words").err


def test_by_twice_gives_both_splits(cli, write_csv, rows):
    file = write_csv("a.csv", [(*row, "ab"[at % 2]) for at, row in enumerate(rows)], (*HEADER, "shop"))
    twice = "terms", file, "--top", 2, "--by", "product", "--by", "shop"
    both = by_term(cli(*twice, "--json").json, "negative")
    for column in ("product", "shop"):
        alone = by_term(cli("terms", file, "--top", 2, "--by", column, "--json").json, "negative")
        assert [row["by"][column] for row in both.values()] == [row["by"] for row in alone.values()]
        assert f"by {column}" in cli(*twice).out
    written = list(csv.DictReader(io.StringIO(cli(*twice, "-o", "-").out)))
    assert [row["product"] + row["shop"] for row in written[:5]] == [
        "model 0",
        "model 5",
        "model 10",
        "a",
        "b",
    ]


@pytest.mark.parametrize("other", ["product", "category"])
def test_the_output_of_predict(cli, write_csv, rows, model_file, other):
    file = write_csv("a.csv", [(text, product) for text, _, product in rows], ("text", other))
    assert cli("predict", model_file, file, "-o", "out.csv").status == 0
    outcome = cli("terms", "out.csv", "--json")
    if other == "product":
        assert [entry["label"] for entry in outcome.json["classes"]] == ["negative", "positive"]
    else:
        assert "--label prediction" in outcome.err


TOPICS = [
    [f"{start} {word} {end}" for start in ("my", "is the", "about a") for word in words for end in ends]
    for words, ends in [
        (["card lost", "card stolen", "stolen card"], ["today", "abroad", "again"]),
        (["refund pending", "refund missing", "missing refund"], ["today", "abroad", "again"]),
        (["exchange rate", "rate wrong", "wrong exchange rate"], ["today", "abroad", "again"]),
    ]
]


@pytest.mark.parametrize("header", [("text",), ("text", "label"), ("text", "id")])
def test_texts_without_labels_get_their_themes(cli, write_csv, header):
    texts = [text for topic in TOPICS for text in topic]
    rows = [(text, at if "id" in header else "")[: len(header)] for at, text in enumerate(texts)]
    result = cli("terms", write_csv("a.csv", rows, header), "--top", 3, "--json").json
    assert result == termsift.terms(texts[::-1], top=3).to_dict()
    assert [theme["texts"] for theme in result["themes"]] == [27] * 3
    homes = [
        {at for at, topic in enumerate(TOPICS) for q in theme["quotes"] if q in topic}
        for theme in result["themes"]
    ]
    assert sorted(map(list, homes)) == [[0], [1], [2]]
    assert {"card", "refund", "rate"} == {theme["terms"][0] for theme in result["themes"]}


def test_themes_by_a_column_that_is_no_label(cli, write_csv, rows):
    file = write_csv("a.csv", [(text, product) for text, _, product in rows], ("text", "product"))
    assert "--themes" in cli("terms", file).err
    assert "themes" in cli("terms", file, "--themes", "--json").json
    themes = cli("terms", file, "--by", "product", "--json").json["themes"]
    assert all(sum(theme["by"].values()) == theme["texts"] for theme in themes)
    assert "by product" in cli("terms", file, "--by", "product", "-o", "themes.xlsx").out


@pytest.mark.parametrize("texts", [[], ["one"], ["alpha", "beta"], ["!", "! "]])
def test_texts_with_no_themes(texts):
    with pytest.raises(termsift.TermsiftError, match="no themes"):
        termsift.terms(texts)


def test_tags(cli, write_csv):
    rows = [("lid leaks", "leak"), ("it leaks, late too", "leak|late"), ("came late", "late"), ("fine", "")]
    rows = [(f"{text} {n}", tags, "ab"[n % 2]) for text, tags in rows for n in range(10)]
    file = write_csv("a.csv", rows, HEADER)
    result = cli("terms", file, "--tags", "--by", "product", "--json").json
    assert [(entry["label"], entry["texts"]) for entry in result["classes"]] == [("late", 20), ("leak", 20)]
    leaks = by_term(result, "leak")["leaks"]
    assert (leaks["texts"], leaks["other_texts"], leaks["by"]["a"]["rate"]) == (20, 0, 1)
    assert (leaks["rate"], leaks["other_rate"], leaks["by"]["b"]["other_rate"]) == (1, 0, 0)
    assert "leaks" in leaks["quote"]
    for score in ("chi2:max", "term_frequency"):
        assert "leaks" in by_term(cli("terms", file, "--tags", "--score", score, "--json").json, "leak")
    about = cli("terms", file, "--tags", "--subjects", "--json").json["classes"]
    assert [(entry["label"], entry["texts"]) for entry in about] == [("late", 20), ("leak", 20)]


HANDMADE = termsift.Model(
    ["bad", "good"],
    ["refun*", "refund", "股", "great", "superb"],
    [[9, 0], [2, 0], [3, 0], [0, 9], [0, 4]],
    [0, 0],
    [0.5, 0.5],
    term_texts=[9, 6, 4, 9, 0],
    forms={"refun*": {"refund": 7, "refunded": 2}, "股": {"一股": 3}},
    overrides=[Override("过敏", "urgent", ("不过敏",))],
)


def test_a_models_list_has_forms_families_unseen_terms_and_overrides():
    listing = termsift.terms(HANDMADE)
    lines = {line.split()[0]: " ".join(line.split()) for line in repr(listing).splitlines() if line}
    assert not {"refun*", "股"} & lines.keys()
    parts = {part.term: part.weight for part in listing.words["bad"][0].parts}
    assert parts.keys() == {"refun*", "refund"}
    assert lines["refund"].split()[1] == f"{sum(parts.values()):.2f}"
    assert "refun* +9.00" in repr(termsift.terms(HANDMADE, parts=True))
    assert "一股" in lines
    assert lines["superb"].endswith("unseen")
    assert lines["过敏"] == "过敏 urgent 不过敏"
    assert listing.to_dict()["overrides"] == [{"phrase": "过敏", "label": "urgent", "exceptions": ["不过敏"]}]
    assert "bad: 1 of 2 words" in repr(termsift.terms(HANDMADE, top=1))


def test_an_explanation_says_what_decided():
    shown = repr(HANDMADE.explain("great 过敏"))
    assert shown.startswith("The answer is urgent, because the override “过敏” decides")
    assert "for good, against bad" in shown
    assert "commonest" not in repr(HANDMADE.explain("过敏"))

    tagger = HANDMADE.replace(thresholds=[0.6, 0.6])
    assert repr(tagger.explain("great refund")).startswith("The text is tagged bad and good.\n")
    assert "None" not in repr(tagger.explain("great refund"))
    assert [line.split("  ")[0] for line in repr(tagger.decide(["great 过敏", "so"])).splitlines()[2:]] == [
        "good, urgent",
        "(no tag)",
    ]


def test_hundreds_of_classes_get_a_line_each(cli, write_csv):
    rows = [(f"word{k} filler{n}", f"class{k}") for k in range(201) for n in range(3)]
    lines = cli("terms", write_csv("many.csv", rows)).out.splitlines()
    assert next(line for line in lines if line.startswith("class7 ")).split()[:3] == ["class7", "3", "word7"]
    assert len(lines) < 210
