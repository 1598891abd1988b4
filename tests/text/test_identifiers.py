"""No model holds an identifier from its training texts, in any of the files that are made of it."""

import json
import random
import re
import string

import numpy as np
import pytest

import termsift
from termsift.text.identifiers import cut_without_identifiers
from termsift.text.rules import TextRules
from termsift.text.terms.counting import TermShape, count_in_kernels, count_plainly

FULL_WIDTH = {code: code + 0xFEE0 for code in range(0x21, 0x7F)}
ARABIC, CHINESE = (str.maketrans(string.digits, digits) for digits in ("٠١٢٣٤٥٦٧٨٩", "零一二三四五六七八九"))
# In a shape, N stands for four digits and W for a name. Neither is in any other text.
SHAPES = [
    "139NN",
    "+44 (0)20 N N",
    "138-N-N",
    "N N N N",
    "N.N",
    "ORD-N-N",
    "order #N",
    "W-N-N",
    "W@example.com",
    "W.W+W@W.co.uk",
    "W @ W.org",
    "W[at]W.org",
    "@W",
    "@W_W",
    "https://W.example/W/N?u=W",
    "www.W.it",
    "W.com",
    "W.ly/W",
    "微信:W",
    "微信号W_W",
    "加V W",
    "VX W",
    "薇信W",
    "wechat ID: W",
    "W#163.com",
    "W%40gmail.com",
    "W @ gmail . com",
    "139，N，N",
    "212,867,N",
]


def plant(texts, seed, times=1):
    """The texts with an identifier in every other one, and the secret pieces of those."""
    rng, secrets = random.Random(seed), set()

    def piece(match):
        if match[0] == "N":
            secret = str(rng.randrange(3000, 10_000))
        else:
            secret = "zq" + "".join(rng.choices(string.ascii_lowercase, k=5))
        secrets.add(secret)
        return secret

    identifiers = []
    for shape in rng.choices(SHAPES, k=len(texts) // 2 // times + 1):
        spelt = re.sub("[NW]", piece, shape)
        identifiers += [spelt.translate(rng.choice([{}, {}, FULL_WIDTH]))] * (1 if "#" in shape else times)
    planted = list(texts)
    for row, identifier in zip(range(0, len(texts), 2), identifiers, strict=False):
        gap = rng.choice(["", " ", "，"]) if re.match("[一-龥]", texts[row]) else " "
        planted[row] = gap.join(rng.sample([texts[row], identifier], 2))
    return planted, secrets


def words_of(model):
    known = model.other.words if model.other else ()
    return [*model.terms_, *(form for forms in model.forms_.values() for form in forms), *known]


@pytest.mark.parametrize("language", ["english", "chinese"])
@pytest.mark.parametrize(
    ("seed", "times", "settings"),
    [
        (0, 1, {}),
        (1, 6, {"other": "none"}),
        (2, 3, {"split": "words", "n_terms": 5000}),
        (3, 3, {"split": "spaces", "n_terms": 5000}),
        (4, 2, {"selector": "chi2", "n_terms": 5000}),
    ],
)
def test_no_planted_identifier_reaches_a_model(request, language, seed, times, settings):
    texts, labels = request.getfixturevalue(language)
    planted, secrets = plant(texts, seed, times)
    words = " ".join(words_of(termsift.train(planted, labels, assess=False, **settings).model))
    assert len(secrets) > 20
    assert [secret for secret in secrets if secret in words] == []
    assert "zq" not in words
    assert "\ufffc" not in words


def test_no_file_that_is_made_of_a_model_holds_one(english, tmp_path):
    texts, labels = english
    planted, secrets = plant(texts, 5, times=2)
    hidden = [label if row % 4 else None for row, label in enumerate(labels)]
    models = [
        termsift.train(planted, hidden, X_unlabelled=planted, other="none", assess=False).model,
        termsift.adapt(texts, labels, X_target=planted).model,
    ]
    for model in models:
        model.save(tmp_path / "model.json")
        model.export(tmp_path / "model.js")
        model.export(tmp_path / "model.py")
        termsift.report(model).save(tmp_path / "report.html")
        written = "".join(path.read_text("utf-8") for path in tmp_path.iterdir())
        assert [secret for secret in secrets if secret.isalpha() and secret in written] == []
        assert [secret for secret in secrets if secret in json.dumps(words_of(model))] == []


def units_left(text, times=9):
    stream = cut_without_identifiers([text] * times, TextRules(), None)
    return "|".join(stream.spellings[unit] for unit in stream.units[: stream.lengths[0]]).replace(" ", "_")


@pytest.mark.parametrize(
    ("text", "left"),
    [
        ("Call 555 0142 77 now", "call|_|_|_|now"),
        ("اتصل " + "0501 234 567".translate(ARABIC), "اتصل|_|_|_"),
        ("请打" + "138001".translate(CHINESE) + "吧", "请|打|_|_|_|_|_|_|吧"),
        ("打①③⑧ ⓪⓪①③", "打|_|_"),
        ("card 138****8000", "card|_|*|*|*|*|_"),
        ("请联系zhang@163.com谢谢", "请|联|系|_|@|_|.|_|谢|谢"),
        ("是张三丰@例子.中国 好", "是|_|_|_|@|_|_|.|_|_|好"),
        ("好//@小明:不错", "好|/|/|@|_|_|:|不|错"),
        ("пиши иван@почта.рф", "пиши|_|@|_|.|_"),
        ("见http://t.cn/用户/a很好", "见|http|:|/|/|_|.|_|/|_|_|/|_|很|好"),
        ("Great. ann@x.com. Awful", "great|.|_|@|_|.|_|.|awful"),
        ("加微信abc吧", "加|微|信|_|吧"),
        ("上t.cn看", "上|_|.|_|看"),
        ("code x7k9q2", "code|_"),
        ("my iphone15 128gb", "my|iphone15|128gb"),
        ("bad.it broke @ home, 5 stars for $19.99", "bad|.|it|broke|@|home|,|5|stars|for|$|19|.|99"),
        ("一点也不好，三四天就坏了", "一|点|也|不|好|,|三|四|天|就|坏|了"),
    ],
)
def test_an_identifier_leaves_gaps_and_the_words_around_it(text, left):
    assert units_left(text) == left


@pytest.mark.parametrize(
    "text",
    [
        *("加V zqname", "加vzqname", "+v:zqname", "➕V zqname", "vx：zqname", "wx zqname", "VX号 zqname"),
        *("威信zqname", "v信 zqname", "加我微信，zqname", "微信👉zqname", "微信【zqname】", "微信ID是zqname"),
        *("加微zqname", "抖音号zqname", "小红书ID：zqname", "微信搜zqname", "微信:zq_123456_zq"),
        *(
            "my wechat id is zqname",
            "LINE ID zqname",
            "Telegram - zq_name",
            "IG: zq.zqname",
            "Skype = zqname",
        ),
        *("add me on snapchat zqlongname", "whatsapp me at zqname88", "Instagram handle zqname"),
        *("zqname at gmail.com", "zq dot zqname at zqhost dot co dot uk", "zqname (at) zqhost (dot) com"),
        *("zqname{at}zqhost.org", "zqname艾特qq点com", "zqname@zqhost。com", "zqname # zqhost.com"),
        *("zqname_at_zqhost.com", "zqname&#64;zqhost.com", "zqname@gmail", "zqname @ zqhost. com"),
        *("zq.zqname%40zqhost.com", "zqname [at] zqhost [dot] net", "zqname*163.com"),
        *("139、7777、7777", "(212) 867, 7777", "212-867,7777", "139,7777-7777", "139|7777|7777"),
    ],
)
def test_contact_details_are_hidden_however_they_are_spelt(text):
    left = units_left(f"thanks, {text} thanks")
    assert not re.search("zq|7777", left)
    assert left.count("thanks") == 2


@pytest.mark.parametrize(
    "text",
    [
        *("加vip才能看", "加vivo会员", "手机信号wifi都差", "抖音app闪退", "wxwidgets and vxworks"),
        *("WeChat keeps crashing", "my instagram is broken", "bottom line: great", "online id check failed"),
        *("it sold 250,000,000 copies for $1,299.99", "sizes 10, 12, 14", "polka dot dress at home"),
        *("instant: coffee", "big: really", "a #great day & more", "50% off", "message me on skype please"),
    ],
)
def test_ordinary_words_beside_such_signs_stay(text):
    assert units_left(text).split("|") == TextRules().units(text)


def test_a_short_code_is_a_word_only_where_it_is_common():
    assert units_left("error 4821 on iphone15", times=5) == "error|4821|on|iphone15"
    assert units_left("error 4821 on iphone15", times=4) == "error|_|on|_"


def test_kept_terms_and_overrides_stay(english):
    texts, labels = english
    texts = [
        text + " call 0800 123456" * (label == "negative") for text, label in zip(texts, labels, strict=True)
    ]
    model = termsift.train(texts, labels, keep=["123456"], overrides={"help@example.com": "negative"}).model
    assert model.explain("123456").label == "negative"
    assert model.predict(["Love it, help@example.com"]).tolist() == ["negative"]
    assert "0800" not in " ".join(model.terms_)


def test_a_banned_word_is_nowhere_but_among_the_bans(english):
    model = termsift.train(*english, ban=["kettle"], other="none").model
    assert "kettle" not in " ".join(words_of(model)).split()


def test_no_term_spans_a_gap_in_either_way_of_counting():
    rules, shape, support = TextRules(), TermShape(), np.ones(2)
    stream = cut_without_identifiers(["call 13800138000 now", "请打13800138000吧"], rules, None)
    plainly = count_plainly(stream, rules, shape, support).terms()
    assert plainly == count_in_kernels(stream, rules, shape, support, None).terms()
    assert plainly == ["call", "now", "吧", "打", "请", "请打"]
