"""Find every term of some texts and count it."""

import zlib
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, pairwise
from numbers import Integral

import numpy as np
from scipy import sparse

from termsift.core.arrays import Array, Matrix, with_data
from termsift.core.errors import TermsiftError
from termsift.core.threads import map_threads, thread_count
from termsift.text.batches import chunks, worth_compiling
from termsift.text.characters import CHARACTER_KINDS, PUNCTUATION_KINDS, kinds_of
from termsift.text.rules import TextRules
from termsift.text.whole_words import mark_whole

_CHUNK_CHARACTERS = 2_000_000
_SHARD_POSITIONS = 250_000


@dataclass(frozen=True)
class TermShape:
    """Which runs of units are terms.

    A term is up to `max_characters` characters of a script without spaces, or up to `max_words` other
    units, or a mix in proportion. A punctuation mark stands alone, unless `join_punctuation`. With
    `segment`, the counts also say which uses are whole Chinese words.
    """

    max_characters: int = 4
    max_words: int = 2
    segment: bool = True
    join_punctuation: bool = False

    def __post_init__(self) -> None:
        for name, value in (("max_characters", self.max_characters), ("max_words", self.max_words)):
            if not isinstance(value, Integral) or not 1 <= value <= 8:
                raise TermsiftError(f"{name} must be a whole number from 1 to 8; got {value!r}.")

    @property
    def budget(self) -> int:
        return self.max_characters * self.max_words

    @property
    def longest(self) -> int:
        return max(self.max_characters, self.max_words)


@dataclass(frozen=True)
class TermCounts:
    """Terms in sorted order, unit by unit, with their counts in each text."""

    counts: Matrix  # CSC, texts by terms
    whole: Array  # beside `counts.data`: how many of those uses are one word or two
    sizes: Array  # of each term, in units
    lengths: Array  # of each text, in units
    spell: Callable[[Array], list[str]]  # the strings of some columns
    fingerprints: Callable[[], Array]  # a number for each text, equal where their units are

    def usable(self, rows: Array, support: Array, singles: bool = True) -> Array:
        """Which terms, judged by the texts in the mask `rows` alone, are common enough and readable.

        Readable is being one word or two in at least half of its uses, or with `singles` any one character.
        """
        weights = rows.astype(np.float32)
        ones, surplus = self._evidence
        common = (support.astype(np.float32) * weights) @ ones >= 1 - 1e-6
        return common & ((weights @ surplus >= 0) | ((self.sizes == 1) & singles))

    @cached_property
    def _evidence(self) -> tuple[Matrix, Matrix]:
        surplus = self.whole.astype(np.float32) * 2 - self.counts.data.astype(np.float32)
        return with_data(self.counts, np.ones(len(surplus), np.float32)), with_data(self.counts, surplus)


@dataclass(frozen=True)
class _Stream:
    """All texts as one array of units, with a 0 after each text. Numbers follow the sorted spellings."""

    units: Array
    lengths: Array
    spellings: list[str]

    def costs(self, rules: TextRules, shape: TermShape) -> Array:
        is_character = np.isin(self.kinds, list(CHARACTER_KINDS.encode())) & (rules.split == "units")
        costs = np.where(is_character, shape.max_words, shape.max_characters)
        if not shape.join_punctuation:
            costs[np.isin(self.kinds, list(PUNCTUATION_KINDS.encode()))] = shape.budget
        costs[0] = shape.budget + 1
        return costs

    @cached_property
    def kinds(self) -> Array:
        initials = "".join([spelling[:1] or " " for spelling in self.spellings])
        return np.frombuffer(kinds_of(initials).encode("ascii"), np.uint8)

    def whole_at(self, rules: TextRules, shape: TermShape) -> Array:
        if shape.segment and rules.split == "units":
            return mark_whole(self.units, self.spellings, shape.longest)
        return np.full(len(self.units), 255, np.uint8)

    def fingerprints(self) -> Array:
        codes = np.fromiter((zlib.crc32(spelling.encode()) for spelling in self.spellings), np.uint64)
        noise = (codes + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
        values = noise.take(self.units)
        values[:-1] *= (values[1:] >> np.uint64(7)) | np.uint64(1)
        stops = np.cumsum(self.lengths + 1)
        values[stops - 1] = 0
        return np.add.reduceat(values, stops - self.lengths - 1)

    def text_at(self) -> Array:
        return np.repeat(np.arange(len(self.lengths), dtype=np.int32), self.lengths + 1)


def count_terms(
    texts: list[str],
    rules: TextRules,
    shape: TermShape,
    support: Array | None = None,
    n_jobs: int | None = None,
) -> TermCounts:
    """Count the terms whose texts' `support` adds up to 1: all halves, say, for terms in two texts."""
    support = np.ones(len(texts)) if support is None else support.astype(np.float64)
    pieces = chunks(
        texts, min(_CHUNK_CHARACTERS, sum(map(len, texts)) // thread_count(n_jobs) + len(texts) + 1)
    )
    if worth_compiling(texts):
        return count_in_kernels(pieces, rules, shape, support, n_jobs)
    return count_plainly(texts, rules, shape, support)


def count_plainly(texts: list[str], rules: TextRules, shape: TermShape, support: Array) -> TermCounts:
    cut = [[*rules.units(text), ""] for text in texts]
    spellings = sorted({"", *chain.from_iterable(cut)})
    number = {spelling: at for at, spelling in enumerate(spellings)}
    units = [number[unit] for unit in chain.from_iterable(cut)]
    stream = _Stream(np.array(units, np.int32), np.array([len(text) - 1 for text in cut], int), spellings)
    costs, whole_at = stream.costs(rules, shape).tolist(), stream.whole_at(rules, shape).tolist()

    uses: dict[tuple[int, ...], Counter[int]] = defaultdict(Counter)
    whole: dict[tuple[int, ...], Counter[int]] = defaultdict(Counter)
    for start, text in enumerate(stream.text_at().tolist()):
        stop, cost = start + 1, costs[units[start]]
        while cost <= shape.budget:
            term = tuple(units[start:stop])
            uses[term][text] += 1
            whole[term][text] += whole_at[start] >> (len(term) - 1) & 1
            stop, cost = stop + 1, cost + costs[units[stop]]

    shares = support.tolist()
    terms = [
        term
        for term in sorted(uses)
        if sum(shares[text] for text in uses[term]) >= 1 - 1e-9 and (len(term) == 1 or whole[term].total())
    ]
    cells = [(text, count, whole[term][text]) for term in terms for text, count in uses[term].items()]
    return _assemble(
        stream,
        np.array([len(term) for term in terms], np.int32),
        np.array([len(uses[term]) for term in terms], np.int32),
        [row.copy() for row in np.array(cells, np.int32).reshape(-1, 3).T],
        lambda columns: [rules.spell([spellings[unit] for unit in terms[column]]) for column in columns],
    )


def count_in_kernels(
    pieces: list[list[str]], rules: TextRules, shape: TermShape, support: Array, n_jobs: int | None
) -> TermCounts:
    from termsift.text import count_kernels as kernels
    from termsift.text.packing import code_points, lines

    stream = _number_in_kernels(pieces, rules, n_jobs)
    costs, text_at, whole_at = stream.costs(rules, shape), stream.text_at(), stream.whole_at(rules, shape)
    positions, bounds = kernels.sort_positions(stream.units, len(costs))

    def list_shard(units: tuple[int, int]) -> tuple[Array, Array]:
        runs = bounds[units[0] : units[1] + 1]
        terms, cells = (np.empty((3, (runs[-1] - runs[0]) * shape.longest), np.int32) for _ in range(2))
        n_terms, n_cells = kernels.list_terms(
            stream.units, text_at, whole_at, positions, runs, costs, shape.budget, support, terms, cells
        )
        return terms[:, :n_terms].copy(), cells[:, :n_cells].copy()

    cuts = sorted({1, *(np.flatnonzero(np.diff(bounds[1:] // _SHARD_POSITIONS)) + 1).tolist(), len(costs)})
    shards = [(np.empty((3, 0), np.int32),) * 2, *map_threads(list_shard, list(pairwise(cuts)), n_jobs)]
    starts, sizes, n_cells = np.concatenate([terms for terms, _ in shards], axis=1)
    cells = [np.concatenate([cells[row] for _, cells in shards]) for row in range(3)]

    def spell(columns: Array) -> list[str]:
        codes = code_points("".join(stream.spellings))
        offsets = np.cumsum([0, *map(len, stream.spellings)])
        letters, kinds = np.unique(stream.kinds, return_inverse=True)
        joins = np.array([[rules.joins(chr(left), chr(right)) for right in letters] for left in letters])
        return lines(
            kernels.spell_terms(stream.units, starts[columns], sizes[columns], codes, offsets, kinds, joins)
        )

    return _assemble(stream, sizes, n_cells, cells, spell)


def _number_in_kernels(pieces: list[list[str]], rules: TextRules, n_jobs: int | None) -> _Stream:
    from termsift.text.packing import Numbered, UnitTable, pack

    def number(piece: list[str]) -> tuple[list[str], Numbered]:
        table, numbered = UnitTable.learn(pack(piece, rules))
        return table.spellings(), numbered

    parts = map_threads(number, pieces, n_jobs)
    spellings = sorted(set().union(*(local for local, _ in parts)))
    rank = dict(zip(spellings, range(len(spellings)), strict=True))
    units = [
        np.fromiter(map(rank.get, local), np.int32, len(local)).take(part.units) for local, part in parts
    ]
    lengths = [np.diff(part.ends, prepend=0) - 1 for _, part in parts]
    return _Stream(np.concatenate(units), np.concatenate(lengths), spellings)


def _assemble(
    stream: _Stream, sizes: Array, n_cells: Array, cells: list[Array], spell: Callable[[Array], list[str]]
) -> TermCounts:
    texts, counts, whole = cells
    indptr = np.concatenate([[0], np.cumsum(n_cells)])
    matrix = sparse.csc_matrix((counts, texts, indptr), (len(stream.lengths), len(sizes)))
    return TermCounts(matrix, whole, sizes, stream.lengths, spell, stream.fingerprints)
