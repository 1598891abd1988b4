"""Decide which spellings are the same word. Bans and the lists of words both follow these rules.

A word has inflections (`leaks` of `leak`), fragments (`lea*` of `leak`, 调 of 空调)
and modifiers (很 in 很差).
"""

import re
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from termsift.core.arrays import Array
from termsift.text.characters import HAN, is_punctuation, kinds_of
from termsift.text.rules import STAR, Term, TextRules
from termsift.text.segment import word_lengths

# With an ending, a shorter word is often another word: `news`, `cared`, `being`.
_SHORTEST_INFLECTED = 4

_RULES = TextRules()
_PLURAL_ENDING = re.compile(r"(?<=[a-z]{3})(?:'s|(?<!s)s)$")
_CONSONANT_AND_Y = re.compile(r"[^aeiou]y$")
_SHORT_SYLLABLE = re.compile(r"[^aeiou][aeiou][^aeiouwxy]$")
# Adverbs of degree, articles and particles, at either end of units that are joined by spaces.
_MODIFIERS = re.compile(
    r"^(?:(?:[很太挺最极较真的了]|非 常|比 较|特 别|very|too|really|an?|the) )+|(?: (?:[的了]|an?|the))+$"
)


def inflections(word: str) -> set[str]:
    """An English word with each regular ending added. Anything else has no inflections.

    No ending is ever removed, since what is left may be another word, as `good` is of `goods`.

    >>> {"blurs", "blurred"} <= inflections("blur"), "good" in inflections("goods"), inflections("top up")
    (True, False, set())
    """
    if not (word.isascii() and word.isalpha() and len(word) >= _SHORTEST_INFLECTED):
        return set()
    plurals = {word + "s", word + "'s"}
    stems = {word.removesuffix("e")}
    if _CONSONANT_AND_Y.search(word):
        stems.add(word[:-1] + "i")
    if _SHORT_SYLLABLE.search(word):
        stems.add(word + word[-1])
    return plurals | {stem + ending for stem in stems for ending in ("es", "ed", "ing")}


def with_inflections(words: Sequence[str]) -> list[str]:
    """The words and all their inflections, sorted."""
    return sorted(set(words).union(*map(inflections, words)))


def is_one_chinese_word(text: str) -> bool:
    """Whether the text has only Chinese characters, and the segmenter leaves it whole."""
    return set(kinds_of(text)) == {HAN} and len(list(word_lengths(text))) == 1


def chinese_fragments(word: str) -> set[str]:
    """The shorter runs of characters in one Chinese word. A phrase has none, since its words stand alone.

    >>> sorted(chinese_fragments("洗衣机")), chinese_fragments("服务很差")
    (['机', '洗', '洗衣', '衣', '衣机'], set())
    """
    # The segmenter cuts in two a word that it does not know.
    is_pair = kinds_of(word) == HAN * 2
    if not (is_pair or is_one_chinese_word(word)):
        return set()
    return {"".join(run) for run in shorter_runs(tuple(word))}


def are_fragments(terms: Sequence[str], words: Sequence[str]) -> Array:
    """Whether each term is one of the `chinese_fragments` of any of the words, shape (n_terms,)."""
    fragments = set[str]().union(*map(chinese_fragments, words))
    return np.array([term in fragments for term in terms], bool)


def fragment_keys(key: Term) -> list[Term]:
    """The keys of all that can be a fragment of this `word_key`: beginnings, then shorter runs of units.

    >>> fragment_keys(("lid",)), fragment_keys(("空", "调"))
    ([('li*',), ('lid*',)], [('空',), ('调',)])
    """
    if len(key) > 1:
        return shorter_runs(key)
    letters = key[0].removesuffix(STAR)
    return [(letters[:length] + STAR,) for length in range(2, len(letters) + 1)]


def shorter_runs(units: Term) -> list[Term]:
    """The runs of units inside these units, longest first."""
    sizes = range(len(units) - 1, 0, -1)
    return [units[start : start + size] for size in sizes for start in range(len(units) - size + 1)]


# With many classes, a common term is listed in most of them.
@lru_cache(maxsize=1 << 16)
def word_key(term: str, keep_modifiers: bool = False) -> Term:
    """A term's units without punctuation, plural endings and modifiers. Bare punctuation keeps its units.

    >>> word_key("the refunds"), word_key("非常差!"), word_key("很差", keep_modifiers=True)
    (('refund',), ('差',), ('很', '差'))
    """
    units = _RULES.parse(term)
    singular = " ".join(_PLURAL_ENDING.sub("", unit) for unit in units if not is_punctuation(unit))
    bare = singular if keep_modifiers else _MODIFIERS.sub("", singular)
    return tuple(bare.split()) or units
