import hashlib
import unicodedata
from importlib.resources import files

import pytest

from termsift import TermsiftError
from termsift.text.characters import normalise
from termsift.text.rules import TextRules
from termsift.text.terms.matching import Matcher

units = TextRules().units


def test_the_character_table_never_changes():
    """Saved models depend on it. Other tables must be a new version of the rules."""
    table = files("termsift.text").joinpath("rules-1.json").read_bytes().strip()
    assert (
        hashlib.sha256(table).hexdigest()
        == "eb919e761ae8ab6760613220e05aa38bd5107891d21238b1d03ceae89a41b674"
    )


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("服务 好", "服 务 好"),
        ("iPhone15很好用", "iphone15 很 好 用"),
        ("C++, C# and R.", "c++ , c# and r ."),
        ("tea+cake #1", "tea + cake # 1"),
        ("'don't' rock'n'roll dogs'", "' don't ' rock'n'roll dogs '"),
        ("到了👍👎", "到 了 👍 👎"),
        ("👨\u200d👩\u200d👧🇨🇳🇫🇷", "👨\u200d👩\u200d👧 🇨🇳 🇫🇷"),
        ("\u200d🏽 a\u200db 👍\u200d \u0301", "ab 👍"),
        ("बहुत अच्छा है", "बहुत अच्छा है"),
        ("مُمْتَاز جداً", "مُمْتَاز جداً"),
        ("정말 좋아요", "정말 좋아요"),
        ("ดีมาก", "ดี ม า ก"),
        ("とてもｶﾞｯｶﾘ", "と て も ガ ッ カ リ"),
        ("𠮷野家", "𠮷 野 家"),
        ("İ ΟΔΟΣ Straße ﬁne…", "i̇ οδοσ strasse fine . . ."),
        ("a\x00b\x1bc\ud800d\u2028e\u202ef", "a b c d ef"),
        ("", ""),
    ],
)
def test_units(text, expected):
    assert units(text) == unicodedata.normalize("NFC", expected).split()


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("don't", "don’t"),
        ("VIP100", "ＶＩＰ１００"),
        ("质量很差", "質量很差"),
        ("这里 线", "這裡 綫"),
        ("café", "cafe\u0301"),
        ("việt", "vie\u0302\u0323t"),
        ("한", "\u1112\u1161\u11ab"),
        ("👍", "👍🏽"),
        ("❤", "❤\ufe0f"),
        ("good", "\ufeffgo\u00adod"),
        ("οδος", "ΟΔΟΣ"),
    ],
)
def test_spellings_of_one_thing_give_the_same_units(one, other):
    assert units(one) == units(other)


def test_simplified_text_is_left_alone():
    assert normalise("著名 干净 后面 什么") == "著名 干净 后面 什么"


def test_characters_newer_than_the_table_never_compose():
    assert normalise("\U000105d2\u0307") == " \u0307"


def test_spans_index_the_original_text():
    text = "… İ ｇｏｏｄ 👍🏽 cafe\u0301"
    places = Matcher(["good", "👍", "café", "i̇ good"]).locate(text)
    assert {term: [text[start:end] for start, end in spans] for term, spans in places.items()} == {
        0: ["ｇｏｏｄ"],
        1: ["👍🏽"],
        2: ["cafe\u0301"],
        3: ["İ ｇｏｏｄ"],
    }


def test_segmenting_follows_the_users_dictionary():
    assert TextRules("words").units("服务很好, OK") == ["服务", "很", "好", ",", "ok"]
    assert "术筛器" not in TextRules("words").units("这个术筛器不错")
    assert TextRules("words", ("術篩器",)).units("这个术筛器不错") == ["这个", "术筛器", "不错"]


def test_split_text_is_cut_only_at_spaces():
    assert TextRules("spaces").units("服务 很好 E-Mail") == ["服务", "很好", "e-mail"]


def test_a_dictionary_needs_the_segmenter():
    with pytest.raises(TermsiftError, match="split 'words'"):
        TextRules("units", ("词",))
