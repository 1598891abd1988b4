"""Pass Python strings to the kernels as flat arrays, and get numbered units back."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from termsift.core.arrays import Array
from termsift.text import unit_kernels as kernels
from termsift.text.characters import JOINER, LETTER_OR_DIGIT, SPACE, characters
from termsift.text.normalise import normalise
from termsift.text.rules import TextRules


class Packed(NamedTuple):
    """Normalised texts: text i is `cells[starts[i] : starts[i] + lengths[i]]`."""

    cells: Array
    starts: Array
    lengths: Array


class Numbered(NamedTuple):
    """Texts as unit numbers. A 0 follows each text, and `ends[i]` is the position after text i's."""

    units: Array
    ends: Array


def code_points(text: str) -> Array:
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32)


def lines(codes: Array) -> list[str]:
    """The strings in an array of code points, where a line break ends each."""
    return str(codes.data, "utf-32-le").split("\n")[:-1]


@cache
def _cell_table(split_on_spaces: bool) -> Array:
    """The cell that each code point folds to."""
    table = characters()
    letters = np.frombuffer(table.kinds.encode("ascii"), np.uint8)
    kind_of_letter = np.zeros(128, np.uint32)
    for letter in kernels.KINDS:
        kind = LETTER_OR_DIGIT if split_on_spaces and letter != SPACE else letter
        kind_of_letter[ord(letter)] = kernels.KINDS.index(kind)

    cells = np.arange(len(letters), dtype=np.uint32) | kind_of_letter[letters] << kernels.KIND_SHIFT
    cells[[*table.composing, table.kinds.index(JOINER)]] |= kernels.NEEDS_NORMALISING
    one_to_one = {code: ord(folded) for code, folded in table.folds.items() if len(folded) == 1}
    cells[list(one_to_one)] = cells[list(one_to_one.values())]
    cells[list(table.folds.keys() - one_to_one.keys())] |= kernels.NEEDS_NORMALISING
    return cells


def _fold(texts: Sequence[str], table: Array) -> tuple[Packed, Array]:
    codes = code_points(" ".join([*texts, ""]))
    lengths = np.fromiter(map(len, texts), np.int64, len(texts))
    packed = Packed(np.empty(len(codes), np.uint32), np.empty(len(texts), np.int64), lengths)
    return packed, kernels.fold(codes, lengths, table, packed.cells, packed.starts)


def pack(texts: Sequence[str], rules: TextRules) -> Packed:
    if rules.split == "words":
        texts = [" ".join(rules.units(text)) for text in texts]
    table = _cell_table(rules.split != "units")
    packed, unfinished = _fold(texts, table)
    if not len(unfinished):
        return packed

    redone, _ = _fold([normalise(texts[text]) for text in unfinished.tolist()], table)
    packed.starts[unfinished] = redone.starts + len(packed.cells)
    packed.lengths[unfinished] = redone.lengths
    return packed._replace(cells=np.concatenate([packed.cells, redone.cells]))


@dataclass(frozen=True)
class UnitTable:
    """The distinct units of some texts, numbered from 1. See `unit_kernels.number_units`."""

    cells: Array
    by_code: Array
    by_hash: Array
    spans: Array

    @staticmethod
    def learn(packed: Packed, slots_per_cell: int = 1) -> tuple["UnitTable", Numbered]:
        """Number every unit of the texts. More slots make later misses cheaper."""
        by_code = np.zeros(sys.maxunicode + 1, np.int32)
        # A hashed unit has two cells or more, so the table is never over half full.
        by_hash = np.zeros(1 << (len(packed.cells) * slots_per_cell).bit_length(), np.int32)
        spans = np.zeros((len(packed.cells) + 1, 2), np.int32)
        numbered, n_units = UnitTable(packed.cells, by_code, by_hash, spans)._number(packed, grow=True)
        return UnitTable(packed.cells, by_code, by_hash, spans[: n_units + 1].copy()), numbered

    def look_up(self, packed: Packed) -> Numbered:
        """Number the units of other texts; those that the table lacks are 0."""
        return self._number(packed, grow=False)[0]

    def spellings(self) -> list[str]:
        """Each unit as a string; number 0 is the empty one."""
        return lines(kernels.join_spans(self.cells, self.spans))

    def _number(self, packed: Packed, grow: bool) -> tuple[Numbered, int]:
        units, ends = np.empty(len(packed.cells), np.int32), np.empty(len(packed.starts), np.int64)
        added = kernels.number_units(
            *packed, self.cells, self.by_code, self.by_hash, self.spans, grow, units, ends
        )
        return Numbered(units[: ends[-1] if len(ends) else 0], ends), added
