"""The manual shows what the product does: its examples, its links and its page of the API."""

import re

import pytest

import termsift
from scripts import make_api_page, make_commands_page
from scripts.refresh_examples import BLOCK, PAGES, ROOT, is_current, refreshed, refreshed_page

OUTPUT = """\
100 terms for 2 classes, from 1,360 texts

class     precision  confidence
───────────────────────────────
negative      72.7%      0.9472
neutral       80.0%      0.5000
positive      91.1%     -0.1250

Wrote a table too.
"""


def name_of(page):
    return page.relative_to(ROOT).as_posix()


@pytest.mark.parametrize(
    "page", [page for page in PAGES if BLOCK.search(page.read_text("utf-8"))], ids=name_of
)
def test_examples(page):
    assert page.read_text("utf-8") == refreshed_page(page), (
        f"Run scripts/refresh_examples.py on {name_of(page)}"
    )


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings
            ]


def test_the_api_page_is_current_and_has_every_public_name():
    text = make_api_page.PAGE.read_text("utf-8")
    assert text == make_api_page.page(), "Run scripts/make_api_page.py"
    assert [name for name in [*termsift.__all__, *termsift.scores.__all__] if name not in text] == []


def test_each_main_name_is_in_a_group_and_has_an_example():
    grouped = " ".join(make_api_page.GROUPS.values()).split()
    others = {"ModelFileError", "TermsiftError", "TermsiftWarning", "scores", "__version__"}
    assert sorted(grouped) == sorted(set(termsift.__all__) - others)
    assert [name for name in grouped if not make_api_page.Docstring.of(getattr(termsift, name)).example] == []


def test_the_page_of_commands_is_current():
    text = make_commands_page.PAGE.read_text("utf-8")
    assert text == make_commands_page.page(), "Run scripts/make_commands_page.py"


def test_every_public_parameter_is_described():
    assert make_api_page.undescribed() == []


def test_a_parameter_that_is_not_described_is_found(monkeypatch):
    monkeypatch.setattr(
        termsift.audit, "__doc__", "Audit.\n\nParameters\n----------\nsettings\n    Any.\ntop"
    )
    assert "audit: tags, top" in make_api_page.undescribed()


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        ("precision", "recall"),
        ("class ", "Class "),
        ("precision  confidence", "confidence  precision"),
        ("100 terms", "101 terms"),
        ("1,360", "1,361"),
        ("72.7%", "72.8%"),
        ("0.9472", "0.9474"),
        ("-0.1250", "0.1250"),
        ("neutral       80.0%      0.5000\n", ""),
        ("Wrote a table too.\n", ""),
        ("100 terms", "An added line\n100 terms"),
        ("negative      72.7%      0.9472\n", "...\npositive      91.1%     -0.1250\n...\n"),
        ("72.7%      0.9472", "...  0.8472"),
    ],
)
def test_a_wrong_heading_figure_or_line_is_caught_and_put_right(right, wrong):
    shown = OUTPUT.replace(right, wrong)
    assert not is_current(shown, OUTPUT, "Scoring ...\n")
    assert is_current(refreshed(shown, OUTPUT), OUTPUT)


@pytest.mark.parametrize(
    ("real", "shown"),
    [
        ("     ", " "),
        ("\n\n", "\n"),
        ("───────────────────────────────", "────"),
        ("0.9472", "0.9473"),
        ("neutral       80.0%      0.5000\n", "...\n"),
        ("72.7%", "..."),
        ("100 terms", "Wrote model.json.\n100 terms"),
    ],
)
def test_what_an_example_may_show_otherwise(real, shown):
    assert is_current(OUTPUT.replace(real, shown), OUTPUT, "Scoring ...\nWrote model.json.\n")


def test_refreshing_keeps_the_gaps_and_the_notes_that_were_shown():
    template = "Left out {} rows.\n{} terms for 2 classes, from ... texts\n...\nneutral       {}\n...\n"
    shown = refreshed(template.format(3, 100, "1.0%  0.1"), OUTPUT, "Scoring ...\nLeft out 4 rows.\n")
    assert shown == template.format(4, 100, "80.0%      0.5000")


def test_a_page_is_rewritten_from_a_real_run(tmp_path):
    template = (
        "```console\n$ seq 9\n{}\n...\n9\n```\n```python\n>>> x = 2\n```\n```python\n>>> x / 4\n{}\n\n```\n"
    )
    (tmp_path / "page.md").write_text(template.format(0, 0.6))
    assert refreshed_page(tmp_path / "page.md") == template.format(1, 0.5)


@pytest.mark.parametrize("block", ["console\n$ false | cat", "python\n>>> 1 / 0", "python\nx = 1"])
def test_an_example_that_does_not_run_is_an_error(block, tmp_path):
    (tmp_path / "page.md").write_text(f"```{block}\n```\n")
    with pytest.raises(RuntimeError):
        refreshed_page(tmp_path / "page.md")
