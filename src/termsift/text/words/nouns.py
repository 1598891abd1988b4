"""Cut a text into clauses, and find their nouns and their remarks: the adjectives and verbs.

Chinese is read by the segmenter's part-of-speech tags. In English a noun is a word that often heads a noun
phrase. Both are judged over all the clauses together.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import compress, pairwise
from typing import NamedTuple

import numpy as np

from termsift.core.arrays import Array, Matrix
from termsift.text.characters import HAN, characters, code_points, from_code_points, kinds_of
from termsift.text.normal_forms import normal_forms
from termsift.text.segment import tagged_words
from termsift.text.terms.matching import Matcher

# A line break ends a clause unless the next line goes on in lower case, as wrapped prose does. A space
# ends one beside a run of Chinese that is longer than a word.
_CLAUSE_END = re.compile(
    r"(?![一-鿿a-z])(?:"  # Most characters fail here, which spares trying each of the endings.
    r"[，。！？；：、…～]|[,.．!?;:~]+(?![0-9A-Za-z])|[,!?;](?![0-9])|\n(?![a-z])|\s(?i:but|however|although)\s"
    r"| (?<=[一-鿿]{5} )(?=[一-鿿])| (?<=[一-鿿] )(?=[一-鿿]{5}))"
)
# It reads a string of kinds: see `characters`.
_WORD = re.compile(r"[aw][awm]*(?:'[aw][awm]*)*|[^ ]")

# The segmenter's tags for proper nouns, common nouns and nouns of action; and for adjectives, verbs and set
# phrases.
_NOUN_TAGS = frozenset(["nr", "ns", "nt", "nz", "nrt", "n", "vn"])
_ADJECTIVE_TAGS = frozenset(["a", "ad", "an", "z"])
_REMARK_TAGS = _ADJECTIVE_TAGS | {"v", "i", "l"}
# The segmenter's list has some opinions, such as 太小, as nouns.
_ADVERB_INITIALS = "太很不没好真挺最极还也都就"
# It has some adjectives too, such as 陈旧. They follow these adverbs in this share of their uses or more.
_DEGREE_ADVERBS = ("很", "太", "挺", "较", "非常", "特别", "有点", "有些")
_GRADED_USES, _GRADED_SHARE = 2, 0.1
# And it has some nouns, such as 包装 and 卫生, as verbs or adjectives. An opinion follows them this often.
_VERBAL_NOUN_TAGS = frozenset(["v", "an"])
_JUDGED_USES, _JUDGED_SHARE = 3, 0.15
# An opinion also follows a linking verb, such as 显得 or 算是. This pattern rules those out by their form.
_VERBAL_NOUN = re.compile(r"[^能略][^得是着于到来在有下够]")
_DEGREE = re.compile(r"^(?:很|太|挺|较|真|最|极|非常|特别|比较|有点)(?=.)")
_NEGATED = re.compile(r"(不|没)(?:是|有)?(?:很|太|够|怎么|大)?$")


def _words(listed: str) -> frozenset[str]:
    return frozenset(listed.split())


_DETERMINERS = _words("the a an my our your his its their no")
_COPULAS = _words("is are was were isn't aren't wasn't weren't")
_BEFORE_VERBS = _words("i we he she it they will would can could don't doesn't didn't won't")
_NEGATIONS = _words("not never cannot")
# The commonest irregular verbs, which no ending marks as verbs.
_IRREGULAR_VERBS = _words("broke came come comes went goes fell got gets made makes took gave kept said says")
_FUNCTION_WORDS = _DETERMINERS | _words(
    """
    this these those any every each another i me we us you he him she her it they them
    that there here who whom whose which what when where why how
    am is are was were be been being have has had do does did can could will would shall should may might must
    and or but nor so if because as than then though while until since not never also only just even still
    about above across after against along around at before behind between by down during for from in into
    like of off on onto out over through to under up with within without all both either some such very too
    really quite again always now ever yet already well
    没有 不是 就是 还是 可以 不能 不会 知道 觉得 应该 可能 不要
    还有 是不是 是否 根本 确实 实在 算是 开始 继续 表示
    """
)
# Nouns, by their grammar, that could be said of anything.
_GENERIC_NOUNS = _words(
    """
    one ones two three few lot lots bit couple number kind sort thing things stuff way ways time times
    day days week weeks month months year years hour hours minute minutes moment end rest fact point reason
    first second third last next other others same whole half most least more little while
    past following example problem problems
    感觉 时候 东西 事情 地方 有点 结果 问题 情况 方面 总体 整体 基本 个人 大家 人家 样子 原因 办法 朋友
    小时 时间 无法 建议 人员 差评 好评 试试 谢谢 后头
    """
)
_PARTICLES = "的了是在我你他她也就都和吗呢吧啊很还这那"
_OPINION_WORDS = _words("best worst better good bad")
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


class ClauseWords(NamedTuple):
    """The normalised words of some clauses. The matrices are CSR and boolean, clauses by `spellings`."""

    spellings: list[str]  # sorted
    nouns: Matrix
    remarks: Matrix  # adjectives and verbs, with their negation
    plurals: dict[str, str]  # from each plural that was found to its noun

    def spell(self, words: Matrix) -> list[str]:
        """The different words in some rows of `nouns` or `remarks`."""
        return [self.spellings[at] for at in np.unique(words.indices).tolist()]


class _Uses(NamedTuple):
    """Where some words occur. The arrays have shape (n_uses,)."""

    spellings: list[str]
    clause: Array
    word: Array  # a position in `spellings`

    @staticmethod
    def of(pairs: list[tuple[int, str]]) -> "_Uses":
        """From pairs of a clause and a word."""
        return _Uses(
            [word for _, word in pairs], np.array([at for at, _ in pairs], int), np.arange(len(pairs))
        )


def words_in(clauses: Sequence[str], dictionary: tuple[str, ...] = ()) -> ClauseWords:
    """The nouns and remarks of each clause. They are told by their use across all the clauses.

    The user's own words count as nouns.

    >>> words = words_in(["空調很差", "the lid is flimsy", "lid doesn't close"])
    >>> words.spell(words.nouns), words.spell(words.remarks)
    (['lid', '空调'], ['flimsy', 'not close', '差'])
    """
    chinese, spaced = _by_script(clauses)
    nouns, remarks = _chinese_words(chinese, dictionary)
    known = _spaced_nouns(list(spaced.values()))
    nouns.append(_Uses.of([(at, known[word]) for at, own in spaced.items() for word in own if word in known]))
    remarks.append(
        _Uses.of([(at, word) for at, own in spaced.items() for word in _spaced_remarks(own, known)])
    )
    spellings = sorted(set().union(*(uses.spellings for uses in nouns + remarks)))
    plurals = {word: noun for word, noun in known.items() if word != noun}
    noun_matrix = _as_matrix(nouns, len(clauses), spellings)
    remark_matrix = _as_matrix(remarks, len(clauses), spellings)
    return ClauseWords(spellings, noun_matrix, remark_matrix, plurals)


def has_function_word_at_edge(term: str) -> bool:
    """Whether a normalised term starts or ends with a word that only grammar needs.

    >>> list(map(has_function_word_at_edge, ["my card", "card arrived", "的房间"]))
    [True, False, True]
    """
    words = term.removesuffix(" up").removesuffix(" out").split()
    edges = words[0], words[-1]
    if any(word in _FUNCTION_WORDS or "'" in word or word.isdigit() for word in edges):
        return True
    return term[0] in _PARTICLES or term[-1] in _PARTICLES


class NounMatcher:
    """Finds known nouns without the segmenter, which is too slow for every row of a large file.

    >>> clauses = ["服务员很差", "服务好", "a lid", "the lids"]
    >>> matcher = NounMatcher(["服务", "服务员", "lid"], words_in(clauses))
    >>> matcher.find(clauses).nonzero()[1].tolist()
    [1, 0, 2, 2]
    """

    def __init__(self, nouns: list[str], words: ClauseWords) -> None:
        from scipy import sparse

        self.nouns, position = nouns, {noun: at for at, noun in enumerate(nouns)}
        position |= {plural: position[noun] for plural, noun in words.plurals.items() if noun in position}
        phrases = sorted(
            word for word in set(words.spell(words.remarks)) - position.keys() if not word.isascii()
        )
        contains_noun = Matcher(list(position)).count(phrases)[0].getnnz(axis=1)
        spellings = [*position, *compress(phrases, contains_noun)]
        self._matcher = Matcher(spellings)
        cells = [1] * len(position), (range(len(position)), list(position.values()))
        to_nouns = sparse.csr_matrix(cells, (len(spellings), len(nouns)), int)
        # A use inside a longer word does not count, so each spelling takes away the others that it contains.
        self._to_nouns = 2 * to_nouns - self._matcher.count(spellings)[0] @ to_nouns

    def find(self, clauses: list[str], n_jobs: int | None = None) -> Matrix:
        """A CSR matrix, clauses by nouns, of whether the clause contains the noun."""
        return self._matcher.count(clauses, n_jobs)[0] @ self._to_nouns > 0


def _by_script(clauses: Sequence[str]) -> tuple[str, dict[int, list[str]]]:
    """The Han characters of the clauses, a line for each, and the other words of each clause that has any."""
    lines = normal_forms(list(clauses))
    codes = code_points("\n".join(lines))
    is_break = codes == ord("\n")
    is_han = characters().kind_codes[codes] == ord(HAN)
    spaced = {}
    for at in np.unique(np.cumsum(is_break)[~is_han & ~is_break]).tolist():
        kinds = kinds_of(lines[at]).replace(HAN, " ")
        spaced[at] = [lines[at][slice(*word.span())] for word in _WORD.finditer(kinds)]
    if not is_han.any():
        return "", spaced
    # One space stands for each run of other characters.
    is_kept = is_han | is_break | np.roll(is_han, 1)
    return from_code_points(np.where(is_han | is_break, codes, np.uint32(ord(" ")))[is_kept]), spaced


def _chinese_words(lines: str, dictionary: tuple[str, ...]) -> tuple[list[_Uses], list[_Uses]]:
    """The uses of nouns and those of remarks, in a text with a clause on each line."""
    if not lines:
        return [], []
    running, tag_of = tagged_words(lines, dictionary)
    words, tags = list(tag_of), list(tag_of.values())
    number = {word: at for at, word in enumerate(words)}
    tokens = np.fromiter(map(number.__getitem__, running), int, len(running))
    clause = np.cumsum(np.array([word == "\n" for word in words])[tokens])
    is_noun, is_adjective = _chinese_nouns(words, tags, tokens, set(dictionary))
    remarks = [
        "" if noun else word if adjective else _as_remark(word, tag)
        for word, tag, noun, adjective in zip(words, tags, is_noun, is_adjective, strict=True)
    ]
    is_remark = np.array(list(map(bool, remarks)))[tokens]

    # A negation is one or two words before its remark, as in 不太好.
    negates = np.array(["不" in word or "没" in word for word in words])[tokens]
    negated = []
    for at in np.flatnonzero(is_remark & (np.roll(negates, 1) | np.roll(negates, 2))).tolist():
        if match := _NEGATED.search("".join(words[word] for word in tokens[max(at - 2, 0) : at].tolist())):
            negated.append((clause[at], match[1] + remarks[tokens[at]]))
            is_remark[at] = False
    return (
        [_Uses(words, clause[is_noun[tokens]], tokens[is_noun[tokens]])],
        [_Uses(remarks, clause[is_remark], tokens[is_remark]), _Uses.of(negated)],
    )


def _chinese_nouns(words: list[str], tags: list[str], tokens: Array, own: set[str]) -> tuple[Array, Array]:
    """Which words are nouns, and which are adjectives that are tagged as nouns, shape (n_words,) each."""

    def where(test: Callable[[str, str], object]) -> Array:
        return np.array(list(map(test, words, tags)), bool)

    def uses_of(some: Array) -> Array:
        return np.bincount(some, minlength=len(words))

    is_own = where(lambda word, _: word in own)
    may_be_noun = where(
        lambda word, _: len(word) > 1 and word[0] not in _ADVERB_INITIALS and word not in _GENERIC_NOUNS
    )
    is_tagged = may_be_noun & where(lambda _, tag: tag in _NOUN_TAGS)
    may_be_verbal_noun = may_be_noun & where(
        lambda word, tag: tag in _VERBAL_NOUN_TAGS and _VERBAL_NOUN.fullmatch(word)
    )
    is_degree_adverb = where(lambda word, _: word.endswith(_DEGREE_ADVERBS))
    is_opinion = where(lambda word, tag: tag in _ADJECTIVE_TAGS or word.startswith(_DEGREE_ADVERBS))

    before, after, uses = tokens[:-1], tokens[1:], uses_of(tokens)
    is_graded = uses_of(after[is_degree_adverb[before]]) >= np.maximum(_GRADED_USES, _GRADED_SHARE * uses)
    is_judged = uses_of(before[is_opinion[after]]) >= np.maximum(_JUDGED_USES, _JUDGED_SHARE * uses)
    is_noun = is_own | (is_tagged & ~is_graded) | (may_be_verbal_noun & is_judged)
    return is_noun, is_tagged & is_graded


def _as_matrix(parts: list[_Uses], n_clauses: int, spellings: list[str]) -> Matrix:
    from scipy import sparse

    position = {word: at for at, word in enumerate(spellings)}
    rows = np.concatenate([uses.clause for uses in parts])
    columns = np.concatenate(
        [np.array([position[word] for word in uses.spellings], int)[uses.word] for uses in parts]
    )
    return sparse.csr_matrix((np.ones(len(rows), bool), (rows, columns)), (n_clauses, len(spellings)))


def _as_remark(word: str, tag: str) -> str:
    """The word without an adverb of degree, or nothing if it is no remark."""
    if tag in _ADJECTIVE_TAGS or (tag in _NOUN_TAGS and word[0] in _ADVERB_INITIALS):
        is_remark = word not in _GENERIC_NOUNS
    else:
        is_remark = tag in _REMARK_TAGS and len(word) > 1
    return _DEGREE.sub("", word) if is_remark and word not in _FUNCTION_WORDS else ""


def _spaced_remarks(words: list[str], nouns: dict[str, str]) -> Iterator[str]:
    """The content words that are no nouns. A negation goes with the next of them."""
    negation = ""
    for word in words:
        if word in _NEGATIONS or word.endswith("n't"):
            negation = "not "
        elif word == "stopped":
            negation = "stopped "
        elif len(word) > 2 and word.isalpha() and word not in _FUNCTION_WORDS:
            if word not in nouns and word not in _GENERIC_NOUNS:
                yield negation + word
            negation = ""


def _spaced_nouns(clauses: list[list[str]]) -> dict[str, str]:
    """A map from each noun to itself, and from each plural to its singular."""
    uses = Counter(word for words in clauses for word in words)
    content = {word for word in uses if word.isalpha()} - _FUNCTION_WORDS - _IRREGULAR_VERBS
    candidates = {word for word in content if len(word) > 2} - _GENERIC_NOUNS - _OPINION_WORDS
    is_english = sum(uses[word] for word in _DETERMINERS) >= _ENGLISH_SHARE * uses.total()
    if not is_english:
        return {word: word for word in candidates}

    uses_as_head = _count_heads(clauses, content, uses)
    uses_as_verb = Counter(
        word.removesuffix("s")
        for words in clauses
        for before, word in pairwise(words)
        if before in _BEFORE_VERBS
    )
    nouns = {
        word
        for word in candidates
        if uses_as_head[word] >= _HEAD_SHARE * uses[word]
        and uses_as_head[word] > uses_as_verb[word.removesuffix("s")]
    }
    return {noun: noun for noun in nouns} | {f"{noun}s": noun for noun in nouns if f"{noun}s" in content}


def _count_heads(clauses: list[list[str]], content: set[str], uses: Counter[str]) -> Counter[str]:
    """How often each word is the head of a noun phrase."""
    phrases = [phrase for words in clauses for phrase in _phrases(words, content)]
    heads = Counter(words[-1] for words, is_subject in phrases if is_subject or len(words) == 1)
    sure_nouns = {word for word in heads if heads[word] >= _HEAD_SHARE / 2 * uses[word]}
    ambiguous = [words for words, is_subject in phrases if len(words) > 1 and not is_subject]
    for first, second, *rest in ambiguous:
        # After a noun may come its verb, as in "the lid broke"; after anything else comes the noun.
        if first in sure_nouns or first.endswith("s") or second.endswith("ed"):
            heads[first] += 1
        elif not rest:
            heads[second] += 1
    return heads


def _phrases(words: list[str], content: set[str]) -> Iterator[tuple[list[str], bool]]:
    """The content words that follow each determiner, and whether a form of "be" follows them."""
    for start in (at + 1 for at, word in enumerate(words) if word in _DETERMINERS):
        stop = start
        while stop < len(words) and words[stop] in content:
            stop += 1
        if stop > start:
            yield words[start:stop], stop < len(words) and words[stop] in _COPULAS
