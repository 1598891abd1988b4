"""All the texts of a corpus as one array of unit numbers."""

import zlib
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, compress

import numpy as np
from scipy import sparse

from termsift.core.arrays import Array, Matrix
from termsift.core.threads import map_threads
from termsift.text.characters import characters, code_points
from termsift.text.chunks import chunks, worth_compiling
from termsift.text.rules import TextRules

# It takes the place of a unit that is hidden. No text has it as a unit, and it sorts before all that do.
GAP = " "
_CHUNK_CHARACTERS = 2_000_000


@dataclass(frozen=True)
class Stream:
    """Texts as the numbers of their units, one text after another.

    A unit's number is its position in the sorted `spellings`. Number 0, the empty unit, follows each text.
    """

    units: Array
    lengths: Array  # of each text
    spellings: list[str]

    @staticmethod
    def cut(texts: list[str], rules: TextRules, n_jobs: int | None) -> "Stream":
        """The stream of these texts."""
        if worth_compiling(texts):
            return Stream.cut_in_kernels(texts, rules, n_jobs)
        return Stream.cut_plainly(texts, rules)

    @staticmethod
    def cut_plainly(texts: list[str], rules: TextRules) -> "Stream":
        cut = [[*rules.units(text), ""] for text in texts]
        spellings = sorted({"", *chain.from_iterable(cut)})
        number = {spelling: at for at, spelling in enumerate(spellings)}
        units = np.array([number[unit] for unit in chain.from_iterable(cut)], np.int32)
        return Stream(units, np.array([len(text) - 1 for text in cut], int), spellings)

    @staticmethod
    def cut_in_kernels(texts: list[str], rules: TextRules, n_jobs: int | None) -> "Stream":
        from termsift.text.kernels.packing import Numbered, Packed, UnitTable, pack

        def number(piece: list[str]) -> tuple[Array, Numbered]:
            table, numbered = UnitTable.learn(pack(piece, rules))
            return table.listing(), numbered

        listings, parts = zip(*map_threads(number, chunks(texts, _CHUNK_CHARACTERS), n_jobs), strict=True)
        # Numbering the chunks' lists of units as if they were texts maps their numbers to shared ones.
        sizes = np.array([len(listing) for listing in listings])
        table, shared = UnitTable.learn(Packed(np.concatenate(listings), np.cumsum(sizes) - sizes, sizes - 1))
        spellings, rank = table.sorted_spellings()
        renumbering = [rank[np.roll(numbers, 1)] for numbers in np.split(shared.units, shared.ends[:-1])]

        stops = np.cumsum([len(part.units) for part in parts])
        units = np.empty(stops[-1], np.int32)
        destinations = np.split(units, stops[:-1])

        def renumber(chunk: int) -> None:
            # In its default mode, `take` would write to a buffer first.
            renumbering[chunk].take(parts[chunk].units, out=destinations[chunk], mode="wrap")

        map_threads(renumber, range(len(parts)), n_jobs)
        lengths = np.concatenate([np.diff(part.ends, prepend=0) - 1 for part in parts])
        return Stream(units, lengths, spellings)

    def take(self, rows: Array) -> "Stream":
        """The stream of the texts at these positions, with the same spellings."""
        sizes = self.lengths[rows] + 1
        old_stops = np.cumsum(self.lengths + 1)[rows]
        shifts = np.repeat(old_stops - sizes.cumsum(), sizes)
        return Stream(self.units[np.arange(sizes.sum()) + shifts], self.lengths[rows], self.spellings)

    def with_gaps(self, is_hidden: Array) -> "Stream":
        """The stream with `GAP`, as number 1, in place of each spelling in the mask `is_hidden`."""
        if not is_hidden.any():
            return self
        numbers = np.where(is_hidden, 1, np.cumsum(~is_hidden)).astype(np.int32)
        numbers[0] = 0
        spellings = ["", GAP, *compress(self.spellings[1:], (~is_hidden[1:]).tolist())]
        return Stream(numbers.take(self.units), self.lengths, spellings)

    @property
    def first_real_unit(self) -> int:
        """The number of the first unit that is neither the end of a text nor a gap."""
        return 1 + (self.spellings[1:2] == [GAP])

    def document_frequencies(self, is_wanted: Array, groups: Array | None = None) -> Array:
        """How many texts contain each unit in this mask, shape (n_spellings,).

        With `groups`, the texts of one group count as one.
        """
        positions = np.flatnonzero(is_wanted.take(self.units))
        ends = np.searchsorted(positions, np.cumsum(self.lengths + 1))
        texts = np.repeat(np.arange(len(ends)) if groups is None else groups, np.diff(ends, prepend=0))
        pairs = np.sort(texts << 32 | self.units[positions])
        distinct_pairs = pairs[np.diff(pairs, prepend=-1) > 0]
        return np.bincount(distinct_pairs & 0xFFFFFFFF, minlength=len(is_wanted))

    @cached_property
    def letters(self) -> tuple[Array, Array]:
        """The spellings as code points, each followed by a line break, and where each begins."""
        codes = code_points("\n".join(self.spellings) + "\n")
        return codes, np.concatenate([[0], np.flatnonzero(codes == ord("\n")) + 1])

    @cached_property
    def initials(self) -> Array:
        """Each unit's first code point."""
        codes, offsets = self.letters
        return codes[offsets[:-1]]

    @cached_property
    def kinds(self) -> Array:
        """The kind of each unit's first character, as its letter's code."""
        return characters().kind_codes[self.initials]

    def unit_counts(self) -> Matrix:
        """CSR, texts by units, with a cell of 1 for each use. Products with it add the repeats up."""
        indptr = np.concatenate([[0], np.cumsum(self.lengths + 1)])
        return sparse.csr_matrix(
            (np.ones(len(self.units), np.int32), self.units, indptr), (len(self.lengths), len(self.spellings))
        )

    def is_of(self, kinds: str) -> Array:
        """Whether each spelling starts with a character of one of these kinds."""
        return np.isin(self.kinds, list(kinds.encode()))

    def fingerprints(self) -> Array:
        """A hash of each text's pairs of units, which does not depend on the other texts."""
        codes = np.fromiter((zlib.crc32(spelling.encode()) for spelling in self.spellings), np.uint64)
        values = ((codes + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)).take(self.units)
        values[:-1] *= (values[1:] >> np.uint64(7)) | np.uint64(1)
        stops = np.cumsum(self.lengths + 1)
        values[stops - 1] = 0
        return np.add.reduceat(values, stops - self.lengths - 1)
