"""Find the runs of Chinese characters that are whole words, so that terms can be kept to readable ones."""

from itertools import pairwise

import numpy as np

from termsift.core.arrays import Array
from termsift.text.characters import HAN, UNSPACED, from_code_points
from termsift.text.segment import word_lengths
from termsift.text.stream import Stream

# The segmenter is slow, and this many units of a class show all its words that are common enough to matter.
_UNITS_OF_A_CLASS = 250_000
# The segmenter reads about this many units at a time.
_BLOCK = 20_000
# The marks of a position from which a run of any length is whole.
ALL_WHOLE = 0b1111_1111


def texts_to_skip(stream: Stream, y: Array) -> Array:
    """Whether the segmenter may skip each text, shape (n_texts,): the later Chinese ones of a large class.

    `y` numbers the classes, and is negative for texts with none. The texts must be in a random order.
    """
    is_skipped, sizes = np.zeros(len(y), bool), stream.lengths + 1
    if not (is_han := stream.is_of(HAN)).any():
        return is_skipped
    has_han = np.logical_or.reduceat(is_han.take(stream.units), sizes.cumsum() - sizes)
    is_labelled_chinese = has_han & (y >= 0)
    for k in np.flatnonzero(
        np.bincount(y[is_labelled_chinese], sizes[is_labelled_chinese]) > _UNITS_OF_A_CLASS
    ):
        rows = np.flatnonzero(is_labelled_chinese & (y == k))
        is_skipped[rows] = sizes[rows].cumsum() - sizes[rows] > _UNITS_OF_A_CLASS
    return is_skipped


def mark_whole(stream: Stream, longest: int, skipped: Array | None = None) -> Array:
    """A byte for each position, whose bit n - 1 is set if the n units from there are one word or two.

    A unit outside Chinese is a word by itself. The segmenter does not know the other scripts without spaces,
    so any run of their characters counts as whole. The texts in the mask `skipped` get no bits.
    """
    if skipped is not None and skipped.any():
        is_read = np.repeat(~skipped, stream.lengths + 1)
        read = Stream(stream.units[is_read], stream.lengths[~skipped], stream.spellings)
        marks = np.zeros(len(stream.units), np.uint8)
        marks[is_read] = mark_whole(read, longest)
        return marks

    n_units = len(stream.units)
    if not stream.is_of(HAN).any():
        return np.full(n_units, ALL_WHOLE, np.uint8)

    starts_word = _word_starts(stream, padding=longest)
    adds_word = starts_word.view(np.uint8).copy()
    adds_word[:n_units] &= ~stream.is_of(UNSPACED).take(stream.units)
    n_words, marks = np.zeros(n_units, np.uint8), np.zeros(n_units, np.uint8)
    for length in range(1, longest + 1):
        n_words += adds_word[length - 1 :][:n_units]
        ends_word = starts_word[length:][:n_units]
        is_whole = starts_word[:n_units] & ends_word & (n_words <= 2)
        marks |= is_whole.view(np.uint8) << (length - 1)
    return marks


def _word_starts(stream: Stream, padding: int) -> Array:
    """Whether a word starts at each position of the stream, followed by `padding` times False."""
    # One character stands for each unit, so that the segmenter's offsets are positions.
    characters = np.where(stream.is_of(HAN), stream.initials, np.uint32(ord("\n")))
    text_ends = np.cumsum(stream.lengths + 1)
    block_ends = text_ends[np.flatnonzero(np.diff(text_ends // _BLOCK))].tolist()
    starts_word = np.zeros(len(stream.units) + padding, bool)
    for start, stop in pairwise([0, *block_ends, len(stream.units)]):
        block = from_code_points(characters.take(stream.units[start:stop]))
        lengths = np.fromiter(word_lengths(block), np.int64)
        starts_word[start + np.cumsum(lengths) - lengths] = True
    return starts_word
