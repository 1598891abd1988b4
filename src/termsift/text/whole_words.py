"""Tell readable Chinese terms, such as 服务 and 服务很, from fragments, such as 务很."""

import numpy as np

from termsift.core.arrays import Array
from termsift.text.characters import HAN, UNSPACED, from_code_points
from termsift.text.segment import word_lengths
from termsift.text.stream import Stream

_BLOCK = 20_000


def mark_whole(stream: Stream, longest: int) -> Array:
    """For each position, a bit for each length at which the units from there are one word or two.

    A unit outside Chinese is a word by itself, except that characters of other
    scripts without spaces, which the segmenter does not know, may run to any length.
    """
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
