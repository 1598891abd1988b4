import gzip

import pytest

from termsift.core.errors import TermsiftError
from termsift.files.formats.streams import BLOCK_BYTES


@pytest.mark.parametrize(
    ("text", "label", "encoding"),
    [
        *[("𠮷野家不错", "好评", one) for one in ("utf-8", "utf-8-sig", "gb18030", "utf-16")],
        ("服務很好，質量也不錯", "好評", "cp950"),
        ("It’s a very good kettle and it was cheap at £5", "good", "cp1252"),
        ("Untidy â€™ Ã¼ but UTF-8", "good", "utf-8"),
    ],
)
def test_each_encoding_gives_the_same_rows(save, pairs, cells, text, label, encoding):
    path = save(f"label,text\n{label},{text}\n", encoding=encoding)
    assert pairs(path) == [(text, label)]
    assert list(cells(path)) == ["label", "text"]
    assert pairs(save(f"{label},{text}\n", encoding=encoding), text=("2",), label="1") == [(text, label)]


@pytest.mark.parametrize("encoding", ["utf-16-be", "utf-16-le", "gb18030"])
def test_a_mark_is_dropped_when_the_encoding_is_named(save, cells, encoding):
    assert cells(save("\ufefftext\n很好\n", encoding=encoding), encoding=encoding) == {"text": ["很好"]}


@pytest.mark.parametrize(
    ("last", "encoding"),
    [("质量很好，物流也很快", "gb18030"), ("It isn’t worth £5", "cp1252"), ("很好", "utf-8")],
)
def test_the_first_megabytes_are_ascii(save, pairs, last, encoding):
    path = save("text,label\n" + f"{'plain words ' * 100},a\n" * 2_000 + f"{last},b\n", encoding=encoding)
    assert pairs(path)[-1] == (last, "b")


@pytest.mark.parametrize("encoding", ["utf-8", "gb18030", "utf-16"])
@pytest.mark.parametrize("shift", range(4))
def test_the_sample_is_never_cut_inside_a_character(save, pairs, encoding, shift):
    text = "x" * shift + "𠮷野家不错，" * BLOCK_BYTES
    assert pairs(save(f"text,label\n{text},a\n", encoding=encoding)) == [(text, "a")]


def test_a_guess_is_shown(save, pairs, notes):
    pairs(save("text,label\n质量很好，物流也很快,a\n", encoding="gb18030"))
    assert "as gb18030: '质量很好" in notes[0]


def test_a_named_encoding_is_taken_at_its_word(save, pairs):
    assert pairs(save("text,label\nとても良い,a\n", encoding="shift_jis"), encoding="shift_jis") == [
        ("とても良い", "a")
    ]


def test_a_late_line_in_another_encoding_is_named(save, pairs):
    content = ("text,label\n" + "质量很好,a\n" * 9_000).encode() + "质量很差,b\n".encode("gb18030")
    with pytest.raises(TermsiftError, match=r"Line 9002 .* not valid utf-8"):
        pairs(save(content))


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (bytes(range(0x80, 0x100)) * 9, {}, "`encoding=`"),
        (b"text,label\ngood,a\n", {"encoding": "utf-16"}, "not valid utf-16"),
        (b"text,label\n", {"encoding": "klingon"}, "Unknown encoding"),
        (b"text,label\n", {"encoding": "zlib"}, "Unknown encoding"),
        (gzip.compress(b"text,label\ngood,a\n", mtime=0)[:-9], {}, "cut-off gzip"),
    ],
)
def test_unreadable_bytes_are_refused(save, pairs, content, options, message):
    with pytest.raises(TermsiftError, match=message):
        pairs(save(content), **options)


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("音がとても良くて、毎日使っています", "shift_jis"),
        ("音がとても良くて、毎日使っています", "euc_jp"),
        ("배송이 빠르고 품질이 좋아요", "cp949"),
        ("Głośnik działa świetnie i dźwięk jest czysty", "cp1250"),
        ("очень плохо и очень медленно", "cp1251"),
        ("Ürün çok güzel ve kargo hızlıydı teşekkürler", "cp1254"),
        ("房間很乾淨，服務也很好，下次還會再來", "cp950"),
        ("呢間酒店嘅房間好乾淨，服務都幾好", "big5hkscs"),
        ("很好", "utf-32"),
        ("Příliš hlučný a špatně těsní už po týdnu používání", "iso8859-2"),
        ("очень плохо и очень медленно", "cp866"),
        ("音がとても良くて、毎日使っています", "iso2022_jp"),
        *[(text, f"utf-16-{end}") for text in ("Works well", "质量很好") for end in ("le", "be")],
    ],
)
def test_other_encodings_are_told_apart(save, pairs, text, encoding):
    assert pairs(save("text,label\n" + f"{text},a\n" * 5, encoding=encoding)) == [(text, "a")] * 5


def test_the_euro_of_code_page_936(save, pairs):
    content = "text,label\n这个杯子质量很好，只要5$,a\n物流太慢了，等了一个星期,b\n".encode("gbk")
    assert pairs(save(content.replace(b"$", b"\x80")), encoding="gbk")[0] == ("这个杯子质量很好，只要5€", "a")


@pytest.mark.parametrize("encoding", ["utf-8", "gb18030", "cp950"])
def test_a_cut_character_is_named_or_passed_over(save, pairs, notes, encoding):
    text = "房間很乾淨，服務也很好" if encoding == "cp950" else "房间很干净，服务也很好"
    whole = text.encode(encoding)
    path = save(b"text,label\n" + b"".join(one + b",a\n" for one in (whole, whole[:-1], whole, whole)))
    named = {} if encoding == "utf-8" else {"encoding": encoding}
    with pytest.raises(TermsiftError, match=r"damaged.*`encoding=`"):
        pairs(path)
    with pytest.raises(TermsiftError, match=rf"Line 3 .* not valid {encoding} .*`skip_damaged=True`"):
        pairs(path, **named)
    assert [label for _, label in pairs(path, skip_damaged=True, **named)] == ["a", None, "a", "a"]
    assert "1 damaged text: row 3" in notes[-1]


@pytest.mark.parametrize("text", ["<meta charset=gbk> très bien", "a \0 b", "\x1b[1mbold\x1b(B", "1 +AGE- 2"])
def test_valid_utf_8_is_never_guessed_at(save, pairs, notes, text):
    assert pairs(save(f"text,label\n{text},a\n")) == [(text, "a")]
    assert not [note for note in notes if "encoding" in note]
