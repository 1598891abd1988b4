"""Cut a text into clauses, and pick out the words that name things."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise

from termsift.text.characters import kinds_of, normalise
from termsift.text.segment import tagged_words

# A line break ends a clause unless the next line goes on in lower case, as wrapped prose does.
_CLAUSE_END = re.compile(
    r"[，。！？；：、…～]|[,.．!?;:~]+(?![0-9A-Za-z])|[,!?;](?![0-9])|\n(?![a-z])|\s(?i:but|however|although)\s"
)
# These read a string of kinds: see `characters`.
_HAN_RUN = re.compile(r"h+")
_WORD = re.compile(r"[aw][awm]*(?:'[aw][awm]*)*|[^ ]")

# The segmenter's tags for common and proper nouns, nouns of action, and places.
_NOUN_TAGS = frozenset(["n", "nr", "ns", "nt", "nz", "nrt", "vn"])
# The segmenter's list has some judgements, such as 太小, as nouns.
_ADVERB_INITIALS = "太很不没好真挺最极还也都就"
# It has some adjectives too, such as 陈旧. They follow these adverbs in this share of their uses or more.
_DEGREE_ADVERBS = ("很", "太", "挺", "较", "非常", "特别", "有点", "有些")
_GRADED_SHARE = 0.1


def _words(listed: str) -> frozenset[str]:
    return frozenset(listed.split())


_DETERMINERS = _words("the a an my our your his its their no")
_COPULAS = _words("is are was were isn't aren't wasn't weren't")
_BEFORE_VERBS = _words("i we he she it they will would can could don't doesn't didn't won't")
# With the commonest irregular verbs, whose form does not give them away.
_FUNCTION_WORDS = _DETERMINERS | _words(
    """
    this these those any every each another i me we us you he him she her it they them
    that there here who whom whose which what when where why how
    am is are was were be been being have has had do does did can could will would shall should may might must
    and or but nor so if because as than then though while until since not never also only just even still
    about above across after against along around at before behind between by down during for from in into
    like of off on onto out over through to under up with within without all both either some such very too
    really quite again always now ever yet already well
    broke came come comes went goes fell got gets made makes took gave kept said says
    """
)
# Nouns, by their grammar, that could be said of anything.
_EMPTY_NOUNS = _words(
    """
    one ones two three few lot lots bit couple number kind sort thing things stuff way ways time times
    day days week weeks month months year years hour hours minute minutes moment end rest fact point reason
    first second third last next other others same whole half most least more little while
    best worst better good bad past following example problem problems
    感觉 时候 东西 事情 地方 有点 结果 问题 情况 方面 总体 整体 基本 个人 大家 人家 样子 原因 办法 朋友
    小时 时间 无法 建议 人员 差评 好评
    """
)
# A word that ends a noun phrase in this share of its uses is taken for a noun.
_HEAD_SHARE = 0.15
# Text in which fewer of the words are determiners is not English prose, whose grammar then says nothing.
_ENGLISH_SHARE = 0.02


def clauses_of(text: str) -> list[str]:
    """The pieces between punctuation marks and contrasts, as they were written.

    >>> clauses_of("位置好，隔音太差。 It costs $4.50, but the lid leaks!")
    ['位置好', '隔音太差', 'It costs $4.50', 'the lid leaks']
    """
    return list(filter(None, map(str.strip, _CLAUSE_END.split(text))))


def nouns_in(clauses: Sequence[str], dictionary: tuple[str, ...] = ()) -> list[set[str]]:
    """The normalised nouns of each clause. English ones are told by their use across all the clauses.

    >>> [sorted(nouns) for nouns in nouns_in(["空調很差", "a flimsy lid", "lid broke"])]
    [['空调'], ['lid'], ['lid']]
    """
    runs, spaced = [], []
    for normal in map(normalise, clauses):
        kinds = kinds_of(normal)
        runs.append([normal[slice(*run.span())] for run in _HAN_RUN.finditer(kinds)])
        spaced.append([normal[slice(*word.span())] for word in _WORD.finditer(kinds.replace("h", " "))])
    known = _spaced_nouns(spaced)
    return [
        nouns | {known[word] for word in words if word in known}
        for nouns, words in zip(_chinese_nouns(runs, dictionary), spaced, strict=True)
    ]


def _chinese_nouns(clauses: list[list[str]], dictionary: tuple[str, ...]) -> list[set[str]]:
    """The nouns in each clause's runs of Han characters. The user's own words count as nouns."""
    own_words = set(dictionary)
    uses: Counter[str] = Counter()
    graded: Counter[str] = Counter()
    found: list[set[str]] = [set() for _ in clauses]
    for nouns, runs in zip(found, clauses, strict=True):
        for run in runs:
            for (before, _), (word, tag) in pairwise([("", ""), *tagged_words(run, dictionary)]):
                is_noun = tag in _NOUN_TAGS and len(word) > 1 and word[0] not in _ADVERB_INITIALS
                if word in own_words or (is_noun and word not in _EMPTY_NOUNS):
                    nouns.add(word)
                    uses[word] += 1
                    graded[word] += before.endswith(_DEGREE_ADVERBS)
    adjectives = {word for word, n in graded.items() if n > 1 and n >= _GRADED_SHARE * uses[word]} - own_words
    return [nouns - adjectives for nouns in found]


def _spaced_nouns(clauses: list[list[str]]) -> dict[str, str]:
    """Each noun, and its singular where that is one too."""
    uses = Counter(word for words in clauses for word in words)
    content = {word for word in uses if word.isalpha() and word not in _FUNCTION_WORDS}
    nouns = {word for word in content if len(word) > 2 and word not in _EMPTY_NOUNS}
    if sum(uses[word] for word in _DETERMINERS) < _ENGLISH_SHARE * uses.total():
        return {noun: noun for noun in nouns}

    phrases = [phrase for words in clauses for phrase in _phrases(words, content)]
    heads = Counter(words[-1] for words, is_subject in phrases if is_subject or len(words) == 1)
    sure = {word for word in heads if heads[word] >= _HEAD_SHARE / 2 * uses[word]}
    for first, second, *rest in (words for words, is_subject in phrases if len(words) > 1 and not is_subject):
        # After a noun may come its verb, as in "the lid broke"; after anything else comes the noun.
        if first in sure or first.endswith("s") or second.endswith("ed"):
            heads[first] += 1
        elif not rest:
            heads[second] += 1
    verbs = Counter(
        word.removesuffix("s")
        for words in clauses
        for before, word in pairwise(words)
        if before in _BEFORE_VERBS
    )
    nouns = {
        noun
        for noun in nouns
        if heads[noun] >= max(_HEAD_SHARE * uses[noun], verbs[noun.removesuffix("s")] + 1)
    }
    return {noun: noun for noun in nouns} | {f"{noun}s": noun for noun in nouns if f"{noun}s" in content}


def _phrases(words: list[str], content: set[str]) -> Iterator[tuple[list[str], bool]]:
    """The content words that follow each determiner, and whether a form of "be" follows them."""
    for start in (at + 1 for at, word in enumerate(words) if word in _DETERMINERS):
        stop = start
        while stop < len(words) and words[stop] in content:
            stop += 1
        if stop > start:
            yield words[start:stop], stop < len(words) and words[stop] in _COPULAS
