"""Mark the runs of Chinese characters that are whole words, so that terms can be read."""

import numpy as np

from termsift.core.arrays import Array
from termsift.text.characters import HAN, UNSPACED, from_code_points
from termsift.text.segment import word_lengths
from termsift.text.stream import Stream

# The segmenter is slow, and so many units of a class show all its words that are common enough to matter.
_UNITS_OF_A_CLASS = 250_000
_BLOCK = 20_000


def passed_over(stream: Stream, y: Array) -> Array:
    """Whether the segmenter may skip each text, shape (n_texts,): the later Chinese ones of a large class.

    `y` numbers the classes, and is negative for texts with none. The texts must be in a random order.
    """
    is_late, sizes = np.zeros(len(y), bool), stream.lengths + 1
    if not (is_han := stream.is_of(HAN)).any():
        return is_late
    has_han = np.logical_or.reduceat(is_han.take(stream.units), sizes.cumsum() - sizes)
    judged = has_han & (y >= 0)
    for k in np.flatnonzero(np.bincount(y[judged], sizes[judged]) > _UNITS_OF_A_CLASS):
        rows = np.flatnonzero(judged & (y == k))
        is_late[rows] = sizes[rows].cumsum() - sizes[rows] > _UNITS_OF_A_CLASS
    return is_late


def mark_whole(stream: Stream, longest: int, skipped: Array | None = None) -> Array:
    """For each position, a bit for each length at which the units from there are one word or two.

    A unit outside Chinese is a word by itself, except that characters of other
    scripts without spaces, which the segmenter does not know, may run to any length.
    The texts in the mask `skipped` have no bits.
    """
    if skipped is not None and skipped.any():
        marks, is_read = np.zeros(len(stream.units), np.uint8), np.repeat(~skipped, stream.lengths + 1)
        read = Stream(stream.units[is_read], stream.lengths[~skipped], stream.spellings)
        marks[is_read] = mark_whole(read, longest)
        return marks

    units, is_han = stream.units, stream.is_of(HAN)
    if not is_han.any():
        return np.full(len(units), 255, np.uint8)

    # One character stands for each unit, so that the segmenter's offsets are positions.
    stand_ins = np.where(is_han, stream.initials, np.uint32(10))
    text_ends = np.cumsum(stream.lengths + 1)
    cuts = text_ends[np.flatnonzero(np.diff(text_ends // _BLOCK))].tolist()
    begins = np.zeros(len(units) + longest, bool)
    for start, stop in zip([0, *cuts], [*cuts, len(units)], strict=True):
        lengths = np.fromiter(word_lengths(from_code_points(stand_ins.take(units[start:stop]))), np.int64)
        begins[start + np.cumsum(lengths) - lengths] = True

    counted = begins.view(np.uint8).copy()
    counted[: len(units)] &= ~stream.is_of(UNSPACED).take(units)
    words, marks = np.zeros(len(units), np.uint8), np.zeros(len(units), np.uint8)
    for length in range(1, longest + 1):
        words += counted[length - 1 :][: len(units)]
        whole = begins[: len(units)] & begins[length:][: len(units)] & (words <= 2)
        marks |= whole.view(np.uint8) << (length - 1)
    return marks
