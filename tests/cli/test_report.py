"""`report` and `train --report`: what the page holds, and where each score comes from."""

import json
import random
import re
from html import unescape

import pytest

import termsift


class Page:
    def __init__(self, path):
        self.html = path.read_text("utf-8")
        self.data = json.loads(re.search(r'id="data">(.*?)</script>', self.html)[1])
        self.sources = re.findall(r'data-source="(\w+)"', self.html)  # of the summary, then of the matrix
        self.verdict = unescape(re.search(r'class="verdict">(.*?)<', self.html)[1])
        self.sections = re.findall(r'<section id="(\w+)"', self.html)
        cells = re.findall(r'data-cell="(\d+),(\d+)"[^>]*>(\d+)<', self.html)
        self.matrix = sorted(tuple(map(int, cell)) for cell in cells)


@pytest.fixture
def report(cli, tmp_path):
    def make(*arguments):
        outcome = cli("report", *arguments, "-o", "page.html")
        assert outcome.status == 0, outcome.err
        return Page(tmp_path / "page.html")

    return make


@pytest.fixture(scope="module")
def noise():
    """Rows whose labels can be learnt by heart and in no other way."""
    rng = random.Random(0)
    return [(" ".join(f"w{rng.randrange(900)}" for _ in range(12)), rng.choice("ab")) for _ in range(600)]


@pytest.fixture(scope="module", params=[True, False], ids=["assessed", "unassessed"])
def parrot(request, noise, tmp_path_factory):
    """A model of the first 400 of those rows."""
    path = tmp_path_factory.mktemp("parrot") / "model.json"
    texts, labels = zip(*noise[:400], strict=True)
    fitted = termsift.TermClassifier(n_terms=800, assess=request.param).fit(texts, labels)
    assert fitted.score(texts, labels) > 0.75
    fitted.save(path)
    return path


def accuracy(page):
    return sum(n for true, guess, n in page.matrix if true == guess) / sum(n for *_, n in page.matrix)


def test_training_shows_its_held_out_matrix_and_the_texts_of_each_cell(cli, write_csv, noise, tmp_path):
    cli("train", write_csv("noise.csv", noise[:40]), "-o", "m.json", "--report", "page.html")
    page, confusion = Page(tmp_path / "page.html"), termsift.load(tmp_path / "m.json").training.confusion
    assert page.sources == ["training", "training"]
    assert page.matrix == sorted(map(tuple, confusion))
    quoted = {cell: len(cases) for cell, cases in page.data["quoted"]["cells"].items()}
    assert quoted == {f"{true},{guess}": min(n, 20) for true, guess, n in confusion}


def test_new_texts_get_the_saved_models_own_answers(report, cli, write_csv, parrot, noise):
    table = write_csv("new.csv", noise[400:])
    page = report(parrot, table)
    assert page.sources == ["applied", "applied"]
    assert accuracy(page) == pytest.approx(cli("evaluate", parrot, table, "--json").json["accuracy"])


@pytest.mark.parametrize(
    ("rows", "source"),
    [
        (slice(400), "seen"),
        (slice(200, 600), "seen"),
        (slice(400, 600), "applied"),
        (slice(400, 405), "too_few"),
    ],
)
def test_the_page_and_evaluate_agree_on_what_was_trained_on(
    report, cli, write_csv, parrot, noise, rows, source
):
    table = write_csv("given.csv", noise[rows])
    page, figures = report(parrot, table), cli("evaluate", parrot, table, "--json").json
    assert page.sources == [source, source] == [figures["source"]] * 2
    assert ("not a fair test" in page.verdict) == (source == "seen")
    assert ("Not a fair test" in cli("evaluate", parrot, table).out) == (source == "seen")
    assert f'id="accuracy">{figures["accuracy"]:.1%}' in page.html


def test_the_summary_is_about_the_file_that_was_given(report, model_file, write_csv):
    rows = [(f"great, love it {n}", "negative" if n % 5 else "positive") for n in range(200)]
    page = report(model_file, write_csv("unlike.csv", rows))
    assert page.verdict == "The model does no better than guessing."
    assert (
        "labels 20.0% of the texts correctly. Always guessing “negative”, their commonest class, gets 80.0%"
        in page.html
    )
    assert "80.0% of the file, by its labels" in page.html


def test_unlabelled_texts_get_their_own_shares(report, model_file, write_csv):
    texts = [f"broke, refund, waste {n}" for n in range(30)] + [f"great, love it {n}" for n in range(10)]
    page = report(model_file, write_csv("complaints.csv", [[text] for text in texts], ["text"]))
    assert page.verdict == "The model answers “negative” for 75.0% of these 40 texts."
    assert "75.0% of the file, as predicted" in page.html
    assert "16.7%" not in page.html.partition('<section id="classes">')[2].partition("</section>")[0]


def test_an_edited_model_says_so_and_drops_its_old_score(report, cli, model_file, examples, tmp_path):
    added = '"terms": [\n    ["zebra", 0, {"negative": 9}],'
    (tmp_path / "edited.json").write_text(model_file.read_text("utf-8").replace('"terms": [', added), "utf-8")
    page, new = report("edited.json"), examples / "headphones_en.csv"
    assert (page.sources, page.sections[:3]) == ([], ["summary", "try", "classes"])
    assert "was edited" in page.verdict
    assert 'id="edited"' in report("edited.json", new).html
    assert "Held out in training" not in report("edited.json", new).html
    assert "was edited" in cli("evaluate", "edited.json", new).out
    assert "was edited" not in cli("evaluate", model_file, new).out
    view = termsift.load("edited.json")._repr_html_()
    assert "was edited" in view
    assert "macro-F1" not in view


def test_counts_are_whole_and_one_line_says_why_they_differ(cli, write_csv, english, tmp_path):
    rows = list(zip(*english, strict=True))
    flipped = [(text, "negative") for text, label in rows[:40] if label == "positive"]
    table = write_csv("copies.csv", rows + rows[:100] * 2 + flipped)
    arguments = "train", table, "-o", "m.json", "--terms", 50
    figures = cli(*arguments, "--json", "--report", "page.html").json
    page, n_scored = Page(tmp_path / "page.html"), figures["scored_texts"]
    assert all(isinstance(cell["texts"], int) for cell in figures["confusion"])
    assert sum(n for *_, n in page.matrix) == sum(entry["texts"] for entry in figures["classes"]) == n_scored
    assert all(len(page.data["quoted"]["cells"][f"{true},{guess}"]) <= n for true, guess, n in page.matrix)
    assert f"Training had {figures['texts']}, but copies and near-copies of a text count once." in page.html
    assert f"the counts are of {n_scored} texts: copies and near-copies count once." in cli(*arguments).out


def test_without_a_file_no_text_is_on_the_page(report, model_file, english):
    page = report(model_file)
    assert page.data["quoted"] is None
    assert "This page quotes no text" in page.html
    assert not any(text[:30] in unescape(page.html) for text in english[0] if len(text) >= 30)
    assert page.sections == ["summary", "try", "curve", "classes", "terms", "matrix"]


def test_a_file_without_labels_is_quoted_and_not_scored(report, model_file, english, write_csv, tmp_path):
    page = report(model_file, write_csv("raw.csv", [[text] for text in english[0]], ["text"]))
    assert page.sources == ["training", "training"]
    assert "suspects" not in page.sections
    assert "This page quotes texts from raw.csv." in page.html
    assert len(page.data["quoted"]["words"]) == len(page.data["words"])
    assert all(page.data["quoted"]["subjects"])
    assert str(tmp_path) not in page.html


def test_a_label_that_the_model_lacks_has_a_row_but_is_no_suspect(report, model_file, write_csv):
    rows = [("great, love it", "Positive"), ("great, perfect", "negative"), ("want a refund", "other")]
    page = report(model_file, write_csv("new.csv", rows))
    assert page.data["quoted"]["classes"] == ["negative", "positive", "other"]
    assert page.matrix == [(0, 1, 1), (1, 1, 1), (2, 0, 1)]
    assert page.html.partition('<section id="suspects">')[2].count("<blockquote") == 1


def test_a_folder_of_texts_is_quoted_by_file_name(report, model_file, tmp_path):
    for label, text in (("negative", "great, love it"), ("positive", "great value")):
        (tmp_path / "mail" / label).mkdir(parents=True)
        (tmp_path / "mail" / label / "1.txt").write_text(text)
    page = report(model_file, tmp_path / "mail")
    assert page.data["quoted"]["cells"]["0,1"][0][0] == "negative/1.txt"


def test_row_order_and_batch_size_change_only_row_numbers(
    report, model_file, english, write_csv, monkeypatch
):
    rows = list(zip(*english, strict=True))
    first = report(model_file, write_csv("t.csv", rows)).html
    monkeypatch.setattr("termsift.files.dataset.BATCH_ROWS", 37)
    second = report(model_file, write_csv("t.csv", rows[::-1])).html
    assert re.sub(r"row \d+", "", first) == re.sub(r"row \d+", "", second)


def test_identical_texts_make_a_page_with_no_score(cli, write_csv, tmp_path):
    table = write_csv("same.csv", [("same words", label) for label in "abab"])
    assert cli("train", table, "-o", "m.json", "--report", "page.html").status == 0
    assert not Page(tmp_path / "page.html").sources


def test_chinese(report, model_file):
    assert '<html lang="zh-Hans">' in (html := report(model_file, "--language", "zh").html)
    assert "本页不含任何原文" in html


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--report", "absent/page.html"], "no folder absent"),
        (["--report", "m.json"], "would replace m.json"),
        (["--report", "other.csv"], "End its name in .html"),
        (["--report", "page.html", "--language", "fr"], "Choose from: en, zh"),
    ],
)
def test_a_bad_page_is_refused_before_training(cli, examples, tmp_path, arguments, message):
    outcome = cli("train", examples / "reviews_en.csv", "-o", "m.json", *arguments)
    assert outcome.status == 2
    assert message in outcome.err
    assert not list(tmp_path.iterdir())


def test_a_term_is_quoted_from_deep_inside_a_long_text(report, model_file, write_csv):
    page = report(model_file, write_csv("long.csv", [["zz " * 30_000 + "REFUND yy"], [""]], ["text"]))
    quotes = [quote for of_term in page.data["quoted"]["words"].values() for quote in of_term]
    assert quotes
    assert all((before, mark, after) == ("…", ["REFUND", 1], " yy") for _, before, _, mark, after in quotes)


def test_an_adapted_model_gets_the_score_that_evaluate_prints(report, cli, examples):
    source, target = examples / "reviews_en.csv", examples / "headphones_en.csv"
    assert cli("adapt", source, target, "-o", "new.json").status == 0
    page = report("new.json", target)
    assert accuracy(page) == pytest.approx(cli("evaluate", "new.json", target, "--json").json["accuracy"])
    assert "guessing" in page.verdict
    assert "seen" not in page.sources
    assert report("new.json").sources == []


def test_compare_writes_a_page(cli, examples, tmp_path):
    options = "--methods", "forward,chi2", "--terms", "20,50", "--report", "page.html", "--language", "zh"
    assert cli("compare", examples / "reviews_zh.csv", *options).status == 0
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert all(part in page for part in ('lang="zh', "forward", "chi2", "<svg"))
    assert str(examples) not in page


def test_adapt_writes_a_page(cli, examples, tmp_path):
    files = examples / "reviews_en.csv", examples / "headphones_en.csv"
    assert cli("adapt", *files, "-o", "new.json", "--report", "page.html").status == 0
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert 'id="changes"' in page
    assert "headphones_en.csv" in page
