"""Hide what identifies a person or an order from training, so that no model can contain it.

Each word of an identifier becomes a gap, which counts towards a text's length and is part of no term. Its
punctuation stays, as do `http` and `www`, so a model can still learn that a text has a link.
"""

import re
from bisect import bisect_right
from collections.abc import Iterable
from itertools import accumulate

import numpy as np

from termsift.core.arrays import Array
from termsift.text.normal_forms import normal_forms
from termsift.text.rules import TextRules
from termsift.text.stream import Stream

# A shorter code than a long number, such as `iphone15` or `4821`, is a word once this many texts contain it.
_COMMON_CODE = 5
# It stands for a hidden word until the texts are cut. As a symbol, it is a unit by itself.
_MARK = "\ufffc"

_UNSPACED = r"\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"
_LETTER = rf"[^\s!-/:-@\[-`{{-\xbf\u2000-\u303f{_UNSPACED}{_MARK}]"  # or digit, of a script with spaces
_NUMERALS = "〇零一二三四五六七八九幺壹贰叁肆伍陆柒捌玖"
_DIGIT = rf"[\d{_NUMERALS}]"
_BETWEEN_DIGITS = r"(?:[\s()./_~·\-‐-―−]{0,3}|\ ?[*•][*• ]{0,15}|-?[a-z]{1,4}-?)"
_ANY_BETWEEN_DIGITS = r"[^\w$£€¥%:]{0,3}"
_THOUSANDS = r"\d{0,2}(?:,\d{3}){1,5}+(?!,?\d)"  # the rest of a number such as 250,000,000
_DOMAIN = r"[a-z\d-]++(?:\.[a-z\d-]++)++"
# Endings that are words too, such as `it` and `in`, make a link only with a path after them.
_ENDINGS = "com|net|org|edu|gov|mil|info|biz|io|co|ai|app|dev|xyz|cn|hk|tw|jp|kr|uk|de|fr|nl|ru|ca|au|br|eu"
# People disguise the signs of a mail address, to keep it from programs that collect them.
_DOT = r"(?:\ ?[(\[{<]\ ?(?:dot|\.)\ ?[)\]}>]\ ?|[\ _-]dot[\ _-]|\ \.\ ?|\.\ (?=com\b|cn\b)|\.|\ ?[。点]\ ?)"
_DISGUISED_DOMAIN = rf"(?:[a-z\d-]{{1,63}}{_DOT}){{1,4}}(?:{_ENDINGS})(?![a-z\d])"
_MAIL_HOST = r"(?:[a-z]{0,8}mail|outlook|yahoo|icloud|163|126|qq)"
# Chinese runs on after a link with no space, so there it is part of one only after a slash or the like.
_REST_OF_LINK = rf"(?:[^\s,<>\"。、{_UNSPACED}]|(?<=[/=.#])\w++)*+"

# It reads normalised text. Starting at a sign makes the search quick, and `_JOINED` finds what comes before.
# The long range has the digits of other scripts, and is thrice as quick to scan for as `\d`.
_FROM_SIGN = re.compile(
    rf"""[@#%*&艾.:(\[{{<_0-9\u0660-\u1c59\ua620-\uabf9{_NUMERALS}]
    (?<![a-z\d]\d) (?!(?<=[._])[\s._]) (?:  # not within a number, nor at the end of a sentence
      (?P<mail>  # ann@example.com, ann#example.com, ann [at] example dot com
        (?: (?<=@)\ ? | (?<=\S[#*&]) | (?<=\ \#)\ | (?<=%)(?:25)?40 | (?<=&)\#64; | (?<=艾)特\ ?
          | (?<=[(\[{{<])\ ?(?:at|@)\ ?[)\]}}>]\ ? | (?<=_)at_ )
        {_DISGUISED_DOMAIN} (?:\.[a-z\d-]++)*+
      | (?<=@)\ ?{_DOMAIN} | (?<=[(\[])at[)\]]\ ?[\w.-]++ | (?<=\w@){_MAIL_HOST}\b )
    | (?<=@) (?:[^\s!-,./:-@\[-^`{{-~。、]|\.(?=\w)){{1,40}}  # a handle
    | (?: (?<=:)//(?=\w) | (?<=www\.) | (?<=\w\.)(?:{_ENDINGS})(?![a-z\d])  # a link
        | (?<=[a-z\d]\.)[a-z]{{2,12}}(?=/\w) ) {_REST_OF_LINK}
    | (?<=wxid_) [a-z\d][a-z\d_.-]{{2,}}
    | (?<={_DIGIT}) (?!{_THOUSANDS})  # nine digits, with any signs between them
      (?:{_ANY_BETWEEN_DIGITS}{_DIGIT}|{_BETWEEN_DIGITS}{_DIGIT}){{8,}}+ (?:[_-]?[a-z\d]++)*+
    | (?<={_DIGIT}) (?:{_BETWEEN_DIGITS}{_DIGIT}){{5,}}+ (?:[_-]?[a-z\d]++)*+  # six digits, however grouped
    )""",
    re.VERBOSE,
)
# These read backwards from the sign.
_JOINED = re.compile(rf"(?:[._-]?{_LETTER}){{0,100}}")
_MAILBOX = re.compile(rf" ?(?:(?: tod | ?[)\]]tod[(\[] ?|[._%+'-]{{0,2}}){_LETTER}){{1,64}}|\w{{0,3}}")
_WORD = re.compile(rf"(?!(?:https?|www)\b)(?<!{_LETTER}){_LETTER}+|[{_UNSPACED}〇]")

# An account's name has no sign of its own, so it is found by the words that introduce it.
_CHINESE_CUES = ("微信", "薇信", "威信", "徽信", "维信", "v信", "微x", "加微", "加薇", "账号", "帐号", "扣扣")
_SHORT_CUES = ("vx", "wx", "加v", "+v", "➕v")
_MESSENGERS = ("wechat", "weixin", "skype", "telegram", "whatsapp", "snapchat", "discord", "qq", "instagram")
# These name an account only before a word such as "id".
_OTHER_SERVICES = ("line", "signal", "twitter", "facebook", "tiktok", "抖音", "微博", "小红书", "支付宝")
_MESSENGER = rf"(?<![a-z\d])(?:{'|'.join(_MESSENGERS)}|insta|ig|tg)"
_SERVICE = rf"(?:{_MESSENGER}|(?<![a-z\d])(?:{'|'.join(_OTHER_SERVICES)}))"
_ID = r"(?:\ ?(?:(?:id|handle|username)(?![a-z])|号码?|[账帐]号))"
_IS = r"(?:\ is(?=[\ :])|\ ?(?:搜索?|[是为叫]))"
_GAP = rf"[^\w.!?。,{_MARK}]{{0,4}}+"
_NAME_CHARACTER = rf"(?:[a-z\d_{_MARK}-]|\.(?=[a-z\d]))"
_ACCOUNT = re.compile(
    rf"""(?:
      (?:微信|[账帐]号) {_ID}?+ {_IS}?+ [:\ ]*+ (?={_NAME_CHARACTER}{{3}})
    | (?: (?:{"|".join(_CHINESE_CUES)}) {_ID}?+ {_IS}?+ ,? {_GAP}  # 薇信 name
        | (?:(?<![a-z\d])[vw]x|[加+➕]v) {_ID}?+ {_IS}?+ ,? {_GAP} (?<![a-z])  # VX name
        | (?:(?<![a-z\d])vx|加v) (?={_NAME_CHARACTER}{{6}})  # 加Vname, but not 加vip
        | {_SERVICE} {_ID} {_IS}?+ {_GAP}  # WeChat ID name
        | add\ me\ on\ {_SERVICE} (?:\ at)?+ \ (?={_NAME_CHARACTER}{{7}})
        | {_MESSENGER} (?:\ me)?+ (?:{_IS}|\ at\b)?+ {_GAP} (?<![a-z]) (?=[a-z]+[\d_{_MARK}])  # Skype ann_92
      ) (?={_NAME_CHARACTER}{{5}})
    | (?:{_MESSENGER}(?:\ name|\ account)?|{_SERVICE}{_ID}|(?<![a-z\d])[vw]x|[加+➕]v)  # Skype: ann
      \ ?[:=]\ * (?={_NAME_CHARACTER}{{3}})
    ) (?P<secret>{_NAME_CHARACTER}++)""",
    re.VERBOSE,
)
_ACCOUNT_CLUES = (
    *_CHINESE_CUES,
    *_SHORT_CUES,
    *_MESSENGERS,
    *("insta ", "insta:", "ig:", "tg:", "add me on"),
    *(" id ", "id:", "id=", " handle", "username", "号", "音id", "书id", "博id"),
)
# With a plain "at", only the host shows that this is an address: ann at gmail.com, ann at shop dot com.
_ADDRESS_IN_WORDS = re.compile(
    rf"""(?<![a-z\d]) (?P<secret> (?:[a-z\d]++(?:(?:[._+-]|\ dot\ )[a-z\d]++){{0,4}}+) [ ]at[ ]
    (?={_MAIL_HOST}{_DOT}|[a-z\d-]++\ ?[\ (\[]dot\b) {_DISGUISED_DOMAIN})""",
    re.VERBOSE,
)
_ADDRESS_CLUES = (
    *("dot ", "dot)", "dot]"),
    *("mail.", "mail .", "outlook", "yahoo", "icloud", "at 163", "at 126", "at qq"),
)
_NEAR = 80  # characters on each side of a clue

# Running Chinese has no identifier, and is slow to normalise.
_NOT_RUNNING_CHINESE = rf"[\0-\u4dff\ua000-\U0010ffff{_NUMERALS}貳參陸]"
_CLUE = re.compile(
    rf"{_NOT_RUNNING_CHINESE}(?:(?<=[@＠﹫])|{_NOT_RUNNING_CHINESE}{{2}}(?:(?<=[信号號是]...)|{_NOT_RUNNING_CHINESE}))"
)

# A code has four digits, or six characters that mix letters and digits. A long one has five digits, or
# digits on both sides of a letter, and is hidden however common it is.
_LONG_CODE = re.compile(r"(?:\D*\d){5}|(?=\w{6})[a-z]*(?:\d+[a-z]+)+\d")
_CODE = re.compile(r"(?:\D*\d){4}|(?=\w{6})[a-z]*\d+[a-z\d]")


def cut_without_identifiers(texts: list[str], rules: TextRules, n_jobs: int | None) -> Stream:
    """The units of the texts, with a gap for each word of an identifier and for each rare code."""
    marked = list(texts)
    suspects = [at for at, text in enumerate(texts) if _CLUE.search(text)]
    normals = normal_forms([texts[at] for at in suspects], n_jobs)
    for at, normal, hidden in zip(suspects, normals, _mark_identifiers(normals), strict=True):
        if hidden != normal:
            marked[at] = hidden
    stream = Stream.cut(marked, rules, n_jobs)
    return stream.with_gaps(_is_hidden(stream))


def _mark_identifiers(normals: list[str]) -> list[str]:
    """Normalised texts with a mark in place of each word of an identifier."""
    marked = _mark_near_clues(normals, _ADDRESS_IN_WORDS, _ADDRESS_CLUES)
    marked = list(map(_mark_from_signs, marked))
    return _mark_near_clues(marked, _ACCOUNT, _ACCOUNT_CLUES)


def _mark_near_clues(texts: list[str], pattern: re.Pattern[str], clues: Iterable[str]) -> list[str]:
    """The texts with a mark for each word of the pattern's group `secret`.

    The pattern is tried only near a clue, since finding a fixed string is far quicker.
    """
    joined = "\n".join(texts)
    starts = [0, *accumulate(len(text) + 1 for text in texts)]
    spans: dict[int, set[tuple[int, int]]] = {}
    for clue in clues:
        # A missing character shows far sooner than a missing string, as with Chinese clues in English.
        if not all(character in joined for character in clue):
            continue
        place = 0
        while (place := joined.find(clue, place)) >= 0:
            at = bisect_right(starts, place) - 1
            offset = place - starts[at]
            # One search serves all the clues up to `_NEAR` further on, with room for what follows them.
            for found in pattern.finditer(texts[at], max(offset - _NEAR, 0), offset + 2 * _NEAR):
                if found.start() < offset + _NEAR:
                    spans.setdefault(at, set()).add(found.span("secret"))
            place = min(place + _NEAR, starts[at + 1])
    return [_mark_spans(text, sorted(spans[at])) if at in spans else text for at, text in enumerate(texts)]


def _mark_spans(text: str, spans: Iterable[tuple[int, int]]) -> str:
    """The text with a mark for each word in the spans, which are sorted and may overlap."""
    pieces, done = list[str](), 0
    for start, stop in spans:
        start = max(start, done)
        pieces += text[done:start], _WORD.sub(_MARK, text[start:stop])
        done = max(stop, done)
    return "".join([*pieces, text[done:]])


def _mark_from_signs(normal: str) -> str:
    """A normalised text with a mark in place of each word of an address, handle, link or long number.

    >>> _mark_from_signs("ask ann.lee@example.com, or see www.shop.example/a7").replace(_MARK, "#")
    'ask #.#@#.#, or see www.#.#/#'
    >>> _mark_from_signs("请打138-0013-8000找@小明 谢谢").replace(_MARK, "#")
    '请打#-#-#找@## 谢谢'
    """
    spans, done = [], 0
    for found in _FROM_SIGN.finditer(normal):
        sign, stop = found.span()
        is_mail = found["mail"] or (normal[sign] == "@" and "." in found[0])
        before = (_MAILBOX if is_mail else _JOINED).match(normal[max(done, sign - 200) : sign][::-1])
        start = sign - (before.end() if before else 0)
        spans.append((start, stop))
        done = stop
    return _mark_spans(normal, spans) if spans else normal


def _is_hidden(stream: Stream) -> Array:
    """Whether each of the stream's spellings is a mark, a long code or a rare one, shape (n_spellings,)."""
    spellings = stream.spellings
    is_hidden = np.array([_MARK in spelling for spelling in spellings])
    codes = [unit for unit, spelling in enumerate(spellings) if not spelling.isalpha()]
    is_code = np.zeros_like(is_hidden)
    is_hidden[[unit for unit in codes if _LONG_CODE.match(spellings[unit])]] = True
    is_code[[unit for unit in codes if _CODE.match(spellings[unit])]] = True
    if is_code.any():
        is_hidden |= is_code & (stream.document_frequencies(is_code) < _COMMON_CODE)
    return is_hidden
