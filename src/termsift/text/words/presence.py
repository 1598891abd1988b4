"""Which words each text contains. Training and monitoring both count words in this way."""

from collections.abc import Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np
from scipy import sparse

from termsift.core.arrays import Array, Matrix
from termsift.text.characters import HAN, from_code_points
from termsift.text.rules import TextRules
from termsift.text.segment import segment
from termsift.text.stream import Stream
from termsift.text.terms.matching import contains_any
from termsift.text.words.forms import are_fragments, with_inflections


class WordPresence(NamedTuple):
    words: list[str]
    contains: Matrix  # CSR and boolean, texts by words


def word_presence(stream: Stream, rules: TextRules, ban: Sequence[str] = ()) -> WordPresence:
    """The words of a stream's texts, without punctuation, numbers, hidden identifiers and banned words.

    >>> stream = Stream.cut(["The lid, 2 lids", "酒店的 lid"], TextRules(), None)
    >>> found = word_presence(stream, TextRules(), ban=["the"])
    >>> dict(zip(found.words, found.contains.getnnz(axis=0).tolist()))
    {'lid': 2, 'lids': 1, '酒店': 1, '的': 1}
    """
    needs_segmenting = stream.is_of(HAN) & (rules.split == "units")
    is_word = np.array([spelling.isalpha() for spelling in stream.spellings]) & ~needs_segmenting
    words = [stream.spellings[unit] for unit in np.flatnonzero(is_word)]
    contains = stream.unit_counts()[:, is_word]
    if needs_segmenting.any():
        chinese = _chinese_words(stream, needs_segmenting)
        words += chinese.words
        contains = sparse.hstack([contains, chinese.contains], "csr")

    allowed = np.flatnonzero(~_is_banned(words, ban, rules))
    contains = contains[:, allowed]
    contains.sum_duplicates()
    return WordPresence([words[at] for at in allowed], contains > 0)


def _chinese_words(stream: Stream, is_han_unit: Array) -> WordPresence:
    """The words into which the segmenter cuts the stream's runs of Chinese characters."""
    is_han = is_han_unit.take(stream.units)
    # One line break stands for whatever follows a run.
    positions = np.flatnonzero(is_han | np.roll(is_han, 1))
    initials = stream.initials.take(stream.units[positions])
    runs = from_code_points(np.where(is_han[positions], initials, np.uint32(ord("\n"))))

    pieces = segment(runs)
    lengths = np.fromiter(map(len, pieces), int, len(pieces))
    starts = positions[lengths.cumsum() - lengths]
    is_word = is_han[starts]

    words = list(compress(pieces, is_word.tolist()))
    numbers = {word: number for number, word in enumerate(dict.fromkeys(words))}
    columns = np.fromiter(map(numbers.__getitem__, words), int, len(words))
    rows = np.searchsorted(np.cumsum(stream.lengths + 1), starts[is_word], side="right")
    shape = len(stream.lengths), len(numbers)
    return WordPresence(list(numbers), sparse.csr_matrix((np.ones(len(rows), bool), (rows, columns)), shape))


def _is_banned(words: list[str], ban: Sequence[str], rules: TextRules) -> Array:
    """Whether each word contains a banned word in any inflection, or is a fragment of one."""
    return are_fragments(words, ban) | contains_any(words, with_inflections(ban), rules)
