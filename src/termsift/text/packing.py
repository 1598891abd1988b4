"""Pass Python strings to the kernels as flat arrays, and get numbered units back."""

import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from termsift.core.arrays import Array
from termsift.text import unit_kernels as kernels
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


@cache
def _folding_tables(split_on_spaces: bool) -> tuple[Array, Array]:
    """The cell that each code point folds to, and the expansions: see `unit_kernels.fold_characters`."""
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


def _fold(texts: Sequence[str], rules: TextRules) -> tuple[Packed, Array]:
    if isinstance(texts, Utf8Texts):
        codes, lengths = kernels.decode(texts.addresses, texts.sizes)
        check_length(lengths.max(initial=0))
    else:
        lengths = np.fromiter(map(len, texts), np.int64, len(texts))
        check_length(lengths.max(initial=0))
        codes = code_points(" ".join([*texts, ""]))
    cells = np.empty(len(codes) * 9 // 4 + 64, np.uint32)
    packed = Packed(cells, np.empty(len(texts), np.int64), lengths)
    return packed, kernels.fold_characters(codes, *_folding_tables(rules.split != "units"), *packed)


def pack(texts: Sequence[str], rules: TextRules) -> Packed:
    if rules.split == "words":
        texts = [" ".join(rules.units(text)) for text in texts]
    packed, unfinished = _fold(texts, rules)
    if not len(unfinished):
        return packed

    redone, _ = _fold([normalise(texts[text]) for text in unfinished.tolist()], rules)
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
    # Beginnings are numbered after the units. For each number, that of its longest shorter beginning, or 0.
    wider: Array = field(default_factory=partial(np.zeros, 0, np.int32))
    # By a hash of a word's first two letters, a bit for each length at which it may have a beginning.
    stem_lengths: Array = field(default_factory=partial(np.zeros, 0, np.uint32))

    @staticmethod
    def learn(packed: Packed, slots_per_cell: int = 1) -> tuple["UnitTable", Numbered]:
        """Number every unit of the texts. More slots make later misses cheaper."""
        by_code = np.zeros(sys.maxunicode + 1, np.int32)
        # A hashed unit has two cells or more, so the table is never over half full.
        size = int(packed.lengths.sum())
        by_hash = np.zeros(1 << (size * slots_per_cell).bit_length(), np.int32)
        spans = np.empty((size + 1, 2), np.int64)
        spans[0] = 0
        numbered, n_units = UnitTable(packed.cells, by_code, by_hash, spans)._number(packed, grow=True)
        return UnitTable(packed.cells, by_code, by_hash, spans[: n_units + 1].copy()), numbered

    def with_beginnings(self, stems: Iterable[str]) -> tuple["UnitTable", dict[str, int]]:
        """A table in which these of its units are beginnings too, and the number of each as a beginning."""
        number_of = {stem: number for number, stem in enumerate(sorted(set(stems)), len(self.spans))}
        if not number_of:
            return replace(self, wider=np.zeros(len(self.spans), np.int32)), {}
        lengths = sorted(set(map(len, number_of)), reverse=True)

        def longest_in(word: str) -> int:
            return next(filter(None, (number_of.get(word[:length]) for length in lengths)), 0)

        units = from_code_points(self.listing() & kernels.CODE).split(" ")[:-1]
        wider = np.array([*map(longest_in, units), *(longest_in(stem[:-1]) for stem in number_of)], np.int32)
        stem_lengths = np.zeros(kernels.START_SLOTS, np.uint32)
        for stem in number_of:
            stem_lengths[(ord(stem[0]) * 61 + ord(stem[1])) % kernels.START_SLOTS] |= 1 << len(stem)
        return replace(self, wider=wider, stem_lengths=stem_lengths), number_of

    def look_up(self, packed: Packed) -> Numbered:
        """Number the units of other texts. One that the table lacks is its longest beginning, or 0."""
        return self._number(packed, grow=False)[0]

    def listing(self) -> Array:
        """The units in order, as the cells of a text."""
        return kernels.join_spans(self.cells, self.spans)

    def sorted_spellings(self) -> tuple[list[str], Array]:
        """The units as sorted strings, from the empty one, and each number's place among them."""
        # Python sorts a nearly sorted list several times faster.
        rough = np.argsort(kernels.rough_order_keys(self.cells, self.spans))
        spellings = from_code_points(kernels.join_spans(self.cells, self.spans[rough]) & kernels.CODE).split(
            " "
        )[:-1]
        order = sorted(range(len(spellings)), key=spellings.__getitem__)
        rank = np.empty(len(order), np.int32)
        rank[rough[order]] = np.arange(len(order))
        return list(map(spellings.__getitem__, order)), rank

    def _number(self, packed: Packed, grow: bool) -> tuple[Numbered, int]:
        units, ends = np.empty(len(packed.cells), np.int32), np.empty(len(packed.starts), np.int64)
        added = kernels.number_units(
            *packed,
            self.cells,
            self.by_code,
            self.by_hash,
            self.spans,
            self.wider,
            self.stem_lengths,
            grow,
            units,
            ends,
        )
        return Numbered(units[: ends[-1] if len(ends) else 0], ends), added
