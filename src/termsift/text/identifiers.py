"""Hide what identifies a person or an order from training, so that no model can hold it.

Each word of an identifier becomes a gap, which counts towards a text's length and is part of no term. Its
punctuation stays, as do `http` and `www`, so a model can still learn that a text has a link.
"""

import re

import numpy as np

from termsift.core.arrays import Array
from termsift.text.normal_forms import normal_forms
from termsift.text.rules import TextRules
from termsift.text.stream import Stream

# A shorter code than a long number, such as `iphone15` or `4821`, is a word once so many texts hold it.
_COMMON_CODE = 5
# It stands for a hidden word until the texts are cut. As a symbol, it is a unit by itself.
_MARK = "\ufffc"

_UNSPACED = r"\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"
_LETTER = rf"[^\s!-/:-@\[-`{{-\xbf\u2000-\u303f{_UNSPACED}{_MARK}]"  # or digit, of a script with spaces
_NUMERALS = "〇零一二三四五六七八九幺壹贰叁肆伍陆柒捌玖"
_DIGIT = rf"[\d{_NUMERALS}]"
_BETWEEN_DIGITS = r"(?:[\s()./_~·\-‐-―−]{0,3}|\ ?[*•][*• ]{0,15}|-?[a-z]{1,4}-?)"
_DOMAIN = r"[a-z\d-]++(?:\.[a-z\d-]++)++"
# Endings that are words too, such as `it` and `in`, make a link only with a path after them.
_ENDINGS = "com|net|org|edu|gov|mil|info|biz|io|co|ai|app|dev|xyz|cn|hk|tw|jp|kr|uk|de|fr|nl|ru|ca|au|br|eu"
# Chinese runs on after a link with no space, so there it is part of one only after a slash or the like.
_REST_OF_LINK = rf"(?:[^\s,<>\"。、{_UNSPACED}]|(?<=[/=.#])\w++)*+"

# It reads normalised text. Starting at a sign makes the search quick, and `_JOINED` finds what comes before.
# The long range has the digits of other scripts, and is thrice as quick to scan for as `\d`.
_FROM_SIGN = re.compile(
    rf"""[@.:(\[_号信0-9\u0660-\u1c59\ua620-\uabf9{_NUMERALS}]
    (?<![a-z\d]\d) (?!(?<=[._])[\s._]) (?:  # not within a number, nor at the end of a sentence
      (?<=@) (?:\ ?{_DOMAIN} | (?:[^\s!-,./:-@\[-^`{{-~。、]|\.(?=\w)){{1,40}})  # a mail address or a handle
    | (?<=[(\[]) at[)\]]\ ?[\w.-]++  # ann[at]example.com
    | (?: (?<=:)//(?=\w) | (?<=www\.) | (?<=\w\.)(?:{_ENDINGS})(?![a-z\d])  # a link
        | (?<=[a-z\d]\.)[a-z]{{2,12}}(?=/\w) ) {_REST_OF_LINK}
    | (?: (?<=微信|[信账帐]号) | (?<=wxid_) | (?<=[vw]x:) | (?<=echat:|skype:|egram:) )  # an account's name
      [是:\ ]*+ [a-z\d][a-z\d_.-]{{2,}}
    | (?<={_DIGIT}) (?:{_BETWEEN_DIGITS}{_DIGIT}){{5,}}+ (?:[_-]?[a-z\d]++)*+  # six digits, however grouped
    )""",
    re.VERBOSE,
)
# These read backwards from the sign.
_JOINED = re.compile(rf"(?:[._-]?{_LETTER}){{0,100}}")
_MAILBOX = re.compile(rf" ?(?:[._%+'-]{{0,2}}{_LETTER}){{1,64}}|\w{{0,3}}")
_WORD = re.compile(rf"(?!(?:https?|www)\b)(?<!{_LETTER}){_LETTER}+|[{_UNSPACED}〇]")
# Running Chinese holds no identifier, and is slow to normalise.
_NOT_RUNNING_CHINESE = rf"[\0-\u4dff\ua000-\U0010ffff{_NUMERALS}貳參陸]"
_CLUE = re.compile(
    rf"{_NOT_RUNNING_CHINESE}(?:(?<=[@＠﹫])|{_NOT_RUNNING_CHINESE}{{2}}(?:(?<=[信号號是]...)|{_NOT_RUNNING_CHINESE}))"
)

_LONG_CODE = re.compile(r"(?:\D*\d){5}|(?=\w{6})[a-z]*(?:\d+[a-z]+)+\d")
_CODE = re.compile(r"(?:\D*\d){4}|(?=\w{6})[a-z]*\d+[a-z\d]")


def cut_without_identifiers(texts: list[str], rules: TextRules, n_jobs: int | None) -> Stream:
    """The units of the texts, with a gap for each word of an identifier and for each rare code."""
    marked, suspects = list(texts), [at for at, text in enumerate(texts) if _CLUE.search(text)]
    for at, normal in zip(suspects, normal_forms([texts[at] for at in suspects], n_jobs), strict=True):
        marked[at] = _marked(normal) or texts[at]
    stream = Stream.cut(marked, rules, n_jobs)
    return stream.with_gaps(_is_hidden(stream))


def _marked(normal: str) -> str | None:
    """A normalised text with a mark in place of each word of an identifier, or None if it has none.

    >>> _marked("ask ann.lee@example.com, or see www.shop.example/a7").replace(_MARK, "#")
    'ask #.#@#.#, or see www.#.#/#'
    >>> _marked("请打138-0013-8000找@小明 谢谢").replace(_MARK, "#")
    '请打#-#-#找@## 谢谢'
    """
    pieces, done = list[str](), 0
    for found in _FROM_SIGN.finditer(normal):
        sign, stop = found.span()
        is_mail = normal[sign] in "@([" and "." in found[0]
        before = (_MAILBOX if is_mail else _JOINED).match(normal[max(done, sign - 200) : sign][::-1])
        start = sign + 1 if normal[sign] in "号信" else sign - (before.end() if before else 0)
        pieces += normal[done:start], _WORD.sub(_MARK, normal[start:stop])
        done = stop
    return "".join([*pieces, normal[done:]]) if pieces else None


def _is_hidden(stream: Stream) -> Array:
    """Whether each of the stream's spellings is a mark, a long code or a rare one, shape (n_spellings,)."""
    spellings = stream.spellings
    is_hidden = np.array([_MARK in spelling for spelling in spellings])
    codes, is_code = (
        [unit for unit, spelling in enumerate(spellings) if not spelling.isalpha()],
        np.zeros_like(is_hidden),
    )
    is_hidden[[unit for unit in codes if _LONG_CODE.match(spellings[unit])]] = True
    is_code[[unit for unit in codes if _CODE.match(spellings[unit])]] = True
    if is_code.any():
        is_hidden |= is_code & (stream.texts_holding(is_code) < _COMMON_CODE)
    return is_hidden
