import csv
import io
import random

import pytest

from termsift.core.errors import TermsiftError
from termsift.files.part import Source
from termsift.files.table import Table

ROWS = [("Works well", "good"), ("Broke in a week", "bad"), ("Love it", "good"), ("Never again", "bad")]
BODY = "".join(f"{text},{label}\n" for text, label in ROWS)
CLEAN = "text,label\n" + BODY


@pytest.mark.parametrize("name", ["data.csv", "data.tsv", "data.txt", "data.xls"])
@pytest.mark.parametrize(
    "content",
    [
        *[CLEAN.replace(",", mark) for mark in (",", ";", "\t", "|", "，", ", ")],
        *[CLEAN.replace("\n", end) for end in ("\r\n", "\r", "\r\r\n", "\n\n", "\n,\n", ",\n")],
        *[above + CLEAN for above in ("Reviews\n\n", "Survey,\n,\n", "Exported,2024-01-02\n", "sep=,\n")],
        *[header + BODY for header in ("", "Text,LABEL\n", "评论内容,标签\n", "Kommentar,Urteil\n", "0,1\n")],
        "Our reviews\nKommentar,Urteil\n" + BODY,
        "text,label\n" + BODY.replace("\n", ",\n"),
        CLEAN.replace("Love", "text,label\nLove"),
        CLEAN.rstrip(),
        f"```csv\n{CLEAN}```\n",
    ],
)
def test_an_untidy_file_reads_as_the_clean_one(save, pairs, content, name):
    assert pairs(save(content, name)) == ROWS


@pytest.mark.parametrize(
    "text", ["a\nb", "a\r\n\r\nb", "a\u2028b\x85c\x0c", "x" * 200_000, 'say "hi", ok'], ids=len
)
def test_a_quoted_cell_stays_whole(save, pairs, text):
    quoted = text.replace('"', '""')
    assert pairs(save(f'text,label\n"{quoted}",a\nnext,b')) == [(text, "a"), ("next", "b")]


@pytest.mark.parametrize("separator", ["\t", ","])
@pytest.mark.parametrize("layout", ["{text}|{label}", "{label}|{text}", "{id}|{text}|{label}"])
def test_stray_quotes_never_merge_rows(save, pairs, separator, layout):
    generator = random.Random(0)
    texts = ['"opens', 'a 5" screen', 'size 5"', '"Great" phone', "plain", "other words", "more"]
    for _ in range(60):
        rows = ROWS + [(generator.choice(texts), generator.choice(["good", "bad"])) for _ in range(8)]
        lines = [layout.format(id="id", text="text", label="label")]
        lines += [layout.format(id=at, text=text, label=label) for at, (text, label) in enumerate(rows)]
        assert pairs(save("\n".join(lines).replace("|", separator))) == rows


def test_a_stray_quote_before_a_real_quoted_cell(save, pairs):
    content = CLEAN + '"stray,good\n"two\nlines, one cell",bad\n'
    assert pairs(save(content))[4:] == [('"stray', "good"), ("two\nlines, one cell", "bad")]


@pytest.mark.parametrize("separator", ["\t", ","])
@pytest.mark.parametrize("text", ["Hello{}Ann\nbye", "Hi{}\nthanks", "paid 1{}000\nfor it"])
def test_a_real_quoted_cell_is_not_taken_for_rows(save, pairs, separator, text):
    rows = [*ROWS, (text.format(separator), "good")]
    content = io.StringIO()
    csv.writer(content, delimiter=separator).writerows([("text", "label"), *rows])
    assert pairs(save(content.getvalue())) == rows


@pytest.mark.parametrize(
    ("end", "message"),
    [("cheap, fast,good\n", "Row 6 .* has 3 cells"), ('"cut off\nin the\nmiddle', "quote in row 6")],
)
def test_a_broken_row_is_named(save, pairs, end, message):
    with pytest.raises(TermsiftError, match=message):
        pairs(save(CLEAN + end))


def test_cells_stay_strings(save, cells):
    content = "id,text\n00123,NA\n123456789012345678,null\n1.50,\n"
    assert cells(save(content)) == {"id": ["00123", "123456789012345678", "1.50"], "text": ["NA", "null", ""]}


def test_a_single_column_may_hold_bare_commas(save, cells):
    assert cells(save('text\ncheap, fast\n"a, b"\n""\nok, fine\n')) == {
        "text": ["cheap, fast", "a, b", "", "ok, fine"]
    }


def test_row_names_missing_from_the_header(save, pairs):
    assert pairs(save("text,label\n1,Works well,good\n2,Broke in a week,bad\n")) == ROWS[:2]


def test_rows_are_numbered_as_in_a_spreadsheet(save):
    path = save('Title\n\ntext,label\n"two\nlines",a\n\nnext,b\n')
    (batch,) = Table(Source((path,))).dataset().batches()
    assert [str(batch.place(0)), str(batch.place(1))] == [f"row 4 of {path}", f"row 6 of {path}"]


def test_long_cells_of_many_lines_do_not_hide_the_separator(save, pairs):
    rows = [(f"Post {number}\n" + "a line, of prose\n" * 700, "ab"[number % 2]) for number in range(6)]
    assert pairs(save("".join(f'"{text}";{label}\n' for text, label in rows))) == rows


def test_a_first_row_alone_in_its_class_is_not_a_header(save, pairs):
    rows = [
        ("南京大学公布今年的录取方案", "education"),
        *[(f"股市第{day}天上涨", "stocks") for day in range(5)],
    ]
    assert pairs(save("".join(f"{text},{label}\n" for text, label in rows))) == rows


@pytest.mark.parametrize(
    ("header", "usual", "odd"),
    [
        (("id", "text"), lambda n: (str(n), f"review {n}"), ("30", "It broke. I paid\n1,200 dollars for it")),
        (
            ("text", "stars"),
            lambda n: (f"review {n}", str(n % 5 + 1)),
            ("Ordered sizes 2,3\nboth too small", "1"),
        ),
    ],
)
def test_a_number_in_a_quoted_cell_does_not_start_a_row(save, cells, header, usual, odd):
    rows, content = [*map(usual, range(30)), odd], io.StringIO()
    csv.writer(content).writerows([header, *rows])
    assert list(zip(*cells(save(content.getvalue())).values(), strict=True)) == rows


@pytest.mark.parametrize(
    "content", ["id,text\n1,good\n3,bad\nid,text\n4,ok\n", "text\ngood\nbad\ntext\nok\n"]
)
def test_files_joined_end_to_end(save, cells, content):
    assert [text for text in cells(save(content))["text"] if text != "text"] == ["good", "bad", "ok"]


@pytest.mark.parametrize("other", ["2024-06-{}", "A-{}x", "{}7", "{} May 2024"])
@pytest.mark.parametrize("layout", ["{other},{text}", "{text},{other}"])
def test_rows_between_distant_stray_quotes_are_told_by_their_other_cells(save, cells, other, layout):
    texts = ["plain", '"It snapped', *["so so"] * 12, 'about 5"', "last"]
    rows = [layout.format(other=other.format(10 + at), text=text) for at, text in enumerate(texts)]
    assert cells(save("\n".join([layout.format(other="ref", text="text"), *rows])))["text"] == texts


@pytest.mark.parametrize("names", [["name,", "Ann,", "Bo,", "Cy,", "Di,"], [""] * 5])
def test_quotes_that_could_be_either_are_asked_about(save, cells, names):
    texts = ["text", 'a 5" pan', '"It snapped', "so so", 'about 5"']
    path = save("".join(f"{name}{text}\n" for name, text in zip(names, texts, strict=True)))
    with pytest.raises(TermsiftError, match=r"row 3 .*`quotes=False`.*`quotes=True`"):
        cells(path)
    assert cells(path, quotes=False)["text"] == texts[1:]
    assert len(cells(path, quotes=True)["text"]) == 2


def test_a_backslash_before_a_quote_as_spark_writes_it(save, pairs):
    texts = ['say "hi", ok', 'size 5"', '5", or so', 'two\n"lines"', 'C:\\ "x"']
    escaped = [text.replace("\\", "\\\\").replace('"', '\\"') for text in texts]
    path = save(CLEAN + "".join(f'"{text}",good\n' for text in escaped) + '"ends in \\",bad\n')
    assert [text for text, _ in pairs(path)[4:]] == [*texts, "ends in \\"]


@pytest.mark.parametrize("gap", ["\n", "\n\n"])
def test_two_stray_quotes_in_a_single_column_are_asked_about(save, cells, gap):
    texts = ["Fine", '"It snapped', "so so", "meh", 'about 5"']
    path = save(gap.join(["text", *texts]))
    with pytest.raises(TermsiftError, match="`quotes=False`"):
        cells(path)
    assert cells(path, quotes=False)["text"] == texts


@pytest.mark.parametrize("end", ["没有了", 'a 5" screen'])
@pytest.mark.parametrize("n_rows", [3, 400])
def test_a_single_column_of_letters_is_read_whole(write_csv, cells, n_rows, end):
    letters = [f"第{at}封\n" + "房间很小\n" * 9 + end for at in range(n_rows)]
    assert cells(write_csv("a.csv", [[letter] for letter in letters], ["text"]))["text"] == letters


def test_a_quoted_header_shows_that_a_program_wrote_the_column(save, cells):
    assert cells(save('"text"\nFine\n"two\nlines"\n'))["text"] == ["Fine", "two\nlines"]


def test_a_single_column_that_a_program_quoted_keeps_its_line_breaks(save, cells):
    assert cells(save('text\nFine\n"cheap, fast"\n"two\nlines"\n'))["text"] == [
        "Fine",
        "cheap, fast",
        "two\nlines",
    ]
