"""Pass Python strings to the kernels as flat arrays, and get numbered units back."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from termsift.core.arrays import Array
from termsift.text.arrow import Utf8Texts
from termsift.text.characters import (
    JOINER,
    LETTER_OR_DIGIT,
    SPACE,
    characters,
    code_points,
    from_code_points,
    normalise,
)
from termsift.text.chunks import check_length
from termsift.text.kernels import units as kernels
from termsift.text.rules import TextRules

# Once it has freed so large a block, glibc keeps a chunk's arrays for the next. Otherwise it hands them back
# to the system each time, and faulting them in again takes a third of the time of predicting.
np.empty(24 * 2**20, np.uint8)


class Packed(NamedTuple):
    """Normalised texts: text i is `cells[starts[i] : starts[i] + lengths[i]]`."""

    cells: Array
    starts: Array
    lengths: Array


class Numbered(NamedTuple):
    """Texts as unit numbers. A 0 follows each text, and `ends[i]` is the position after text i's."""

    units: Array
    ends: Array


@cache
def _folding_tables(split_on_spaces: bool) -> tuple[Array, Array]:
    """The cell that each code point folds to, and the expansions: see `units.fold_characters`."""
    table = characters()
    kind_of_letter = np.zeros(128, np.uint32)
    for letter in kernels.KINDS:
        kind = LETTER_OR_DIGIT if split_on_spaces and letter != SPACE else letter
        kind_of_letter[ord(letter)] = kernels.KINDS.index(kind)
    cells = (
        np.arange(len(table.kinds), dtype=np.uint32) | kind_of_letter[table.kind_codes] << kernels.KIND_SHIFT
    )
    cells[[*table.composing, table.kinds.index(JOINER)]] |= kernels.COMBINES

    single = {code: ord(folded) for code, folded in table.folds.items() if len(folded) == 1}
    others = {code: folded for code, folded in table.folds.items() if len(folded) != 1}
    width = max(map(len, others.values()))
    padded = cells[code_points("".join(folded.ljust(width) for folded in others.values()))].reshape(-1, width)
    flags = np.bitwise_or.reduce(padded, axis=1) & kernels.COMBINES | kernels.EXPANDS
    cells[list(single)] = cells[list(single.values())]
    cells[list(others)] = flags | np.arange(len(others), dtype=np.uint32)
    return cells, np.column_stack([list(map(len, others.values())), padded]).astype(np.uint32)


def _check_lengths(lengths: Array) -> None:
    # For one text, `max` would take a tenth of the time of predicting.
    check_length(lengths[lengths.argmax()] if len(lengths) else 0)


def _fold(texts: Sequence[str], rules: TextRules) -> tuple[Packed, Array]:
    """The texts folded by the table, and the positions of those that still need `normalise`."""
    if isinstance(texts, Utf8Texts):
        codes, lengths = kernels.decode(texts.addresses, texts.sizes)
        _check_lengths(lengths)
    else:
        lengths = np.fromiter(map(len, texts), np.int64, len(texts))
        _check_lengths(lengths)
        codes = code_points(" ".join([*texts, ""]))
    # The spare cells are for texts that folding lengthens or shortens.
    cells = np.empty(len(codes) * 9 // 4 + 64, np.uint32)
    packed = Packed(cells, np.empty(len(texts), np.int64), lengths)
    return packed, kernels.fold_characters(codes, *_folding_tables(rules.split != "units"), *packed)


def pack(texts: Sequence[str], rules: TextRules) -> Packed:
    """The normalised texts as cells."""
    if rules.split == "words":
        texts = [" ".join(rules.units(text)) for text in texts]
    packed, unfinished = _fold(texts, rules)
    if not len(unfinished):
        return packed

    redone, _ = _fold([normalise(texts[text]) for text in unfinished.tolist()], rules)
    packed.starts[unfinished] = redone.starts + len(packed.cells)
    packed.lengths[unfinished] = redone.lengths
    return packed._replace(cells=np.concatenate([packed.cells, redone.cells]))


def normalise_in_kernels(texts: Sequence[str]) -> list[str]:
    """The twin of `normalise`, for each text."""
    cells, starts, lengths = pack(texts, TextRules())
    cells = kernels.join_spans(cells, np.column_stack([starts, starts + lengths]))
    is_space = cells >> kernels.KIND_SHIFT == kernels.KINDS.index(SPACE)
    joined = from_code_points(np.where(is_space, np.uint32(ord(SPACE)), cells & kernels.CODE))
    stops = (lengths + 1).cumsum() - 1
    return list(map(joined.__getitem__, map(slice, (stops - lengths).tolist(), stops.tolist())))


@dataclass(frozen=True)
class UnitTable:
    """The distinct units of some texts, numbered from 1. See `units.number_units`."""

    cells: Array
    spans: Array  # where in `cells` each number is spelt

    @staticmethod
    def learn(packed: Packed) -> tuple["UnitTable", Numbered]:
        """Number every unit of the texts."""
        starts, stops, ends = kernels.cut_units(*packed)
        by_code = np.zeros(sys.maxunicode + 1, np.int32)
        by_hash = np.zeros(2 << len(starts).bit_length(), np.int32)
        units, firsts = kernels.number_units(packed.cells, starts, stops, by_code, by_hash)
        return UnitTable(packed.cells, firsts.copy()), Numbered(units, ends)

    def listing(self) -> Array:
        """The units in order, as the cells of a text."""
        return kernels.join_spans(self.cells, self.spans)

    def sorted_spellings(self) -> tuple[list[str], Array]:
        """The units as sorted strings, from the empty one, and each number's place among them."""
        # Python sorts a nearly sorted list several times faster.
        rough = np.argsort(kernels.rough_order_keys(self.cells, self.spans))
        joined = from_code_points(kernels.join_spans(self.cells, self.spans[rough]) & kernels.CODE)
        spellings = joined.split(" ")[:-1]
        order = sorted(range(len(spellings)), key=spellings.__getitem__)
        rank = np.empty(len(order), np.int32)
        rank[rough[order]] = np.arange(len(order))
        return list(map(spellings.__getitem__, order)), rank
