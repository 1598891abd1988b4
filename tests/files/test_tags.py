import json

import polars as pl
import pytest

import termsift
from termsift.core.errors import TermsiftError
from termsift.files.wordlists import read_overrides

TEXTS = ["Late and charged twice", "Came late", "Thank you all"]
TAGS = [("billing", "late"), ("late",), ()]
ROWS = list(zip(TEXTS, TAGS, strict=True))


@pytest.mark.parametrize(
    "spell",
    [
        *[mark.join for mark in [*"|,;#、｜，；＃\n", ", ", " | "]],
        json.dumps,
        repr,
        lambda tags: repr(tuple(tags)),
        lambda tags: repr(tags).replace(",", ""),
        lambda tags: "{" + ",".join(tags) + "}",
        lambda tags: " ".join(f"#{tag}" for tag in tags),
        lambda tags: " ".join(f"__label__{tag}" for tag in tags),
        lambda tags: repr({tag: float(tag in tags) for tag in TAGS[0]}),
    ],
)
def test_tags_in_a_csv_cell(write_csv, pairs, spell):
    path = write_csv("a.csv", [(text, spell(list(tags[::-1]))) for text, tags in ROWS], ("text", "tags"))
    assert pairs(path, tags=True) == ROWS


@pytest.mark.parametrize("spell", [list, lambda tags: {tag: 0.2 + 0.6 * (tag in tags) for tag in TAGS[0]}])
@pytest.mark.parametrize("method", ["write_ndjson", "write_json", "write_parquet"])
def test_lists_and_scores(tmp_path, pairs, spell, method):
    getattr(pl.DataFrame({"text": TEXTS, "cats": list(map(spell, TAGS))}), method)(tmp_path / "a")
    assert pairs(tmp_path / "a", tags=True) == ROWS


def test_several_fasttext_labels(save, pairs):
    lines = ["".join(f"__label__{tag} " for tag in tags) + text for text, tags in ROWS]
    assert pairs(save("\n".join(lines), "a.txt"), tags=True) == ROWS


@pytest.mark.parametrize(("yes", "no"), [("1", "0"), ("1.0", ""), ("TRUE", "FALSE"), ("是", "否")])
def test_a_column_for_each_tag(write_csv, pairs, yes, no):
    rows = [
        (at, text, *(yes if tag in tags else no for tag in TAGS[0])) for at, (text, tags) in enumerate(ROWS)
    ]
    path = write_csv("a.csv", rows, ("id", "comment_text", *TAGS[0]))
    assert pairs(path, tags=True) == pairs(path, tags=True, label="late, billing") == ROWS


def test_a_tag_column_with_another_value_is_refused(save, pairs):
    with pytest.raises(TermsiftError, match="'b' is '7' in row 3"):
        pairs(save("text,a,b\none,1,0\ntwo,0,7\n"), tags=True, label="a,b")


def test_a_name_may_hold_a_comma_or_a_sharp(write_csv, pairs):
    path = write_csv("a.csv", [("a", "Food, drink;C#"), ("b", "Food, drink"), ("c", "#N/A")])
    assert [tags for _, tags in pairs(path, tags=True)] == [("C#", "Food, drink"), ("Food, drink",), ()]


def test_the_map_renames_and_drops_tags(save, pairs):
    path = save("text,label\none,a|b|c\ntwo,c\n")
    assert pairs(path, tags=True, label_map={"a": "b", "c": None}) == [("one", ("b",)), ("two", ())]


@pytest.mark.parametrize("name", ["out.csv", "out.jsonl", "out.xlsx", "out.parquet"])
def test_predicted_tags_read_back(write_csv, tmp_path, pairs, name):
    tags = ["a, b|c", "late"]
    model = termsift.Model(
        tags, ["charged", "late"], [[40, 0], [0, 40]], [-3, -3], [0.1, 0.1], thresholds=[0.5, 0.5]
    )
    table = termsift.read(write_csv("in.csv", zip(TEXTS), ["text"]))
    termsift.write_predictions(model, table, tmp_path / name)
    assert [found for _, found in pairs(tmp_path / name, tags=True, label="prediction")] == [
        (*tags,),
        ("late",),
        (),
    ]


@pytest.mark.parametrize(
    "content",
    [
        "过敏,投诉,不过敏|没过敏\nrefun*,money back\n",
        "过敏，投诉，不过敏，没过敏\n\nrefun*, money back,\n",
        "phrase;class;exceptions\n过敏;投诉;不过敏, 没过敏\nrefun*;money back;\n",
        "Our rules\n类别\t备注\t关键词\t例外\n投诉\t重要\t过敏\t不过敏、没过敏\nmoney back\t\trefun*\n",
        '# from support\n"过敏","投诉","不过敏,没过敏"\r\nrefun* -> money back\r\n',
        "过敏 投诉 不过敏 没过敏\nrefun*=money back",
    ],
)
def test_overrides_as_people_type_them(save, content):
    assert read_overrides(save(content)) == [
        ("过敏", "投诉", ["不过敏", "没过敏"]),
        ("refun*", "money back", []),
    ]


@pytest.mark.parametrize("method", ["write_excel", "write_ndjson", "write_parquet"])
def test_overrides_in_other_formats(tmp_path, method):
    frame = pl.DataFrame({"label": [1, 0], "phrase": ["rash", "fine"], "except": ["no rash", None]})
    getattr(frame, method)(path := tmp_path / "rules.jsonl")
    assert read_overrides(str(path)) == [("rash", "1", ["no rash"]), ("fine", "0", [])]


def test_an_override_without_a_class_is_named(save):
    with pytest.raises(TermsiftError, match=r"Row 2 .* lacks a phrase or its class"):
        read_overrides(save("rash,complaint\nitch\n"))
