"""Blocks in a terminal and as HTML, and every command's result in Chinese."""

import re
from html import unescape

import pytest
from rich.console import Console

import termsift
from termsift.render import terminal
from termsift.render.blocks import Bar, Paragraph, TableBlock, heading
from termsift.render.html import drawing
from termsift.render.wording import Wording
from termsift.render.words import Series, marked, styled

HOSTILE = "[red]<i>:cat:{n}\x1b[2J\u202e"
SPELT = r"[red]<i>:cat:{n}\x1b[2J\u202e"
EVERYWHERE = [
    heading("explanation.for", label=HOSTILE),
    Paragraph("quote", marked([(HOSTILE, 1), (HOSTILE, -1)])),
    Paragraph("note", Series([HOSTILE])),
    TableBlock(["x", HOSTILE], [[HOSTILE, styled("quiet", HOSTILE)]], beneath=[HOSTILE]),
]
# What stays in Latin letters: names of files, scores, options and commands.
NAMES = re.compile(r"`[^`]*`|--\w+ \w*|\w+\.csv|F1|chi2|JSON")


def printed(blocks, is_terminal=False, width=200):
    return terminal.draw(blocks, Wording(), Console(width=width, force_terminal=is_terminal))


@pytest.mark.parametrize("is_terminal", [False, True])
def test_users_text_stays_text_in_a_terminal(is_terminal):
    assert printed(EVERYWHERE, is_terminal).count(SPELT) == 8


def test_users_text_stays_text_in_html():
    html = drawing.draw(EVERYWHERE, Wording())
    assert "<i>" not in html
    assert unescape(html).replace("<wbr>", "").count(SPELT) == 8


def test_a_bar_is_drawn_in_a_terminal_and_a_page_but_not_in_a_log():
    table = [TableBlock(["name", "", "share"], [["a", Bar(0.5), "50%"]])]
    assert printed(table).splitlines()[-1].split() == ["a", "50%"]
    assert "━" * 6 in printed(table, is_terminal=True)
    assert "━" not in printed(table, is_terminal=True, width=80)
    assert 'width="50.0%"' in drawing.draw(table, Wording())


def test_a_narrow_table_cuts_its_names_and_keeps_its_figures():
    table = TableBlock(["term", "texts"], [["long " * 20, "1,234"]], "lr", beneath=["an example"])
    *_, row, beneath = printed([table], width=30).splitlines()
    assert (row.split()[-1], len(row), beneath) == ("1,234", 30, "  an example")


@pytest.mark.parametrize(
    "command",
    [
        "train zh.csv -o new.json --terms 20 --other 其他 --recall 差评=0.9",
        "evaluate zh.json zh.csv",
        "explain zh.json 房间很脏",
        "terms zh.json",
        "terms zh.csv --top 2",
        "terms zh.csv --subjects --top 2",
        "terms zh.csv --themes --top 2",
        "audit zh.csv --top 2",
        "compare zh.csv --methods chi2 --terms 10,20",
        "diff zh.json zh.json zh.csv",
        "monitor zh.json zh.csv",
    ],
)
def test_a_result_in_chinese_has_no_english(cli, chinese_files, command):
    arguments = [chinese_files / word if word.startswith("zh.") else word for word in command.split()]
    outcome = cli(*arguments, "--language", "zh")
    assert outcome.status == 0
    assert re.search("[：。（]", outcome.out)
    assert re.findall("[A-Za-z]{2,}", NAMES.sub("", outcome.out.replace(f"{chinese_files}/", ""))) == []


@pytest.fixture(scope="module")
def chinese_files(examples, tmp_path_factory):
    folder = tmp_path_factory.mktemp("chinese")
    header, rows = (examples / "reviews_zh.csv").read_text("utf-8").split("\n", 1)
    (folder / "zh.csv").write_text(f"{header}\n{re.sub('[A-Za-z]', '', rows)}", "utf-8")
    termsift.train(termsift.read(folder / "zh.csv"), n_terms=20).model.save(folder / "zh.json")
    return folder


def test_python_asks_for_a_language():
    result = termsift.Model(["a", "b"], ["x"], [[0, 1]], [0, 0], [0.5, 0.5]).explain("y")
    assert "没有命中任何词" in str(result.in_language("zh"))
    assert "没有命中任何词" in result.in_language("zh")._repr_html_()
    assert str(result.in_language("en")) == str(result)
    with pytest.raises(termsift.TermsiftError, match="Choose from: en, zh"):
        result.in_language("fr")


@pytest.mark.parametrize(("language", "wrong"), [("en", r"\b[Cc]lass(es)?\b"), ("zh", "类别")])
def test_tags_are_called_tags(examples, language, wrong):
    table = termsift.read(examples / "tickets_en.csv")
    summary = termsift.train(table, tags=True, n_terms=20)
    model = summary.model
    results = [
        summary,
        termsift.terms(model),
        termsift.subjects(table, model=model),
        termsift.diff(model, model),
        termsift.monitor(model, table),
        model.explain(""),
    ]
    pages = [termsift.report(summary, language=language).to_html(), results[4].to_html(language)]
    shown = [re.sub(r"<(style|script).*?</\1>|<[^>]*>", " ", page, flags=re.DOTALL) for page in pages]
    for text in [*shown, *(str(result.in_language(language)) for result in results)]:
        assert not re.search(wrong, text)
