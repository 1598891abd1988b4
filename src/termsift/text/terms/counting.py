"""Find every term of some texts and count it."""

import operator
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from itertools import pairwise
from numbers import Integral

import numpy as np
from scipy import sparse

from termsift.core.arrays import Array, Matrix, with_data
from termsift.core.errors import TermsiftError
from termsift.core.threads import map_threads
from termsift.text.characters import CHARACTER_KINDS, PUNCTUATION_KINDS, from_code_points
from termsift.text.chunks import worth_compiling
from termsift.text.identifiers import cut_without_identifiers
from termsift.text.rules import STAR, TextRules
from termsift.text.stream import Stream
from termsift.text.terms.beginnings import count_beginnings
from termsift.text.terms.word_bounds import ALL_WHOLE, mark_whole, texts_to_skip

# The support that a term needs: 1, less what rounding can lose.
MIN_SUPPORT = 1 - 1e-5
# The usual lengths of beginnings, in letters.
BEGINNINGS = (3, 4, 5, 7)
# Sizes at which the working arrays stay in the processor's cache.
_SHARD_POSITIONS = 50_000
_SPELT_AT_ONCE = 20_000
# In place of the whole uses in a text that the segmenter did not read.
_UNKNOWN = -1


@dataclass(frozen=True)
class TermShape:
    """Which runs of units are terms.

    A term is up to `max_characters` characters of a script without spaces, or up to `max_words` other
    units, or a mix in proportion. A punctuation mark stands alone, unless `join_punctuation`. With
    `segment`, the counts also say which uses are whole Chinese words. The first letters of a word
    are a term too, such as `refun*`, for each length in `beginnings`. Unless `with_identifiers`, no term
    contains any word of a phone number, a mail address or the like.
    """

    max_characters: int = 4
    max_words: int = 2
    segment: bool = True
    join_punctuation: bool = False
    beginnings: tuple[int, ...] = ()
    with_identifiers: bool = False

    def __post_init__(self) -> None:
        for name, value in (("max_characters", self.max_characters), ("max_words", self.max_words)):
            if not isinstance(value, Integral) or not 1 <= value <= 8:
                raise TermsiftError(f"{name} must be a whole number from 1 to 8; got {value!r}.")

    @property
    def budget(self) -> int:
        """What the units of a term may cost in all: see `_costs`."""
        return self.max_characters * self.max_words


@dataclass(frozen=True)
class TermCounts:
    """Terms in sorted order, unit by unit, and after them any beginnings, with their counts in each text."""

    counts: Matrix  # CSC, texts by terms
    whole: Array  # beside `counts.data`: how many of those uses are one word or two, or `_UNKNOWN`
    sizes: Array  # of each term, in units
    lengths: Array  # of each text, in units
    spell: Callable[[Array], list[str]]  # the strings of some columns
    stream: Stream
    n_beginnings: int = 0

    def usable(self, rows: Array, support: Array, singles: bool = True) -> Array:
        """Whether each term is common enough and readable, in the texts of the mask `rows`.

        A term is readable if it is one word or two in at least half of its uses. With `singles`, so is any
        term of one unit.
        """
        common = self.support_of_terms(support * rows) >= MIN_SUPPORT
        return common & (self.is_mostly_whole(rows) | ((self.sizes == 1) & singles))

    def is_mostly_whole(self, rows: Array) -> Array:
        """Whether each term is one word or two in at least half of its uses in the mask `rows`."""
        return rows.astype(np.float32) @ self._whole_minus_partial >= 0

    def support_of_terms(self, support: Array) -> Array:
        """Each term's support: the sum of `support` over the texts that contain it.

        A term of several units counts only in texts where it is a whole word or two.
        """
        return support.astype(np.float32) @ self._supporting

    def terms(self) -> list[str]:
        return self.spell(np.arange(len(self.sizes)))

    @cached_property
    def _supporting(self) -> Matrix:
        is_single = np.repeat(self.sizes == 1, np.diff(self.counts.indptr))
        return with_data(self.counts, (is_single | (self.whole > 0)).astype(np.float32))

    @cached_property
    def _whole_minus_partial(self) -> Matrix:
        difference = (self.whole * 2 - self.counts.data) * (self.whole != _UNKNOWN)
        return with_data(self.counts, difference.astype(np.float32))


def count_terms(
    texts: list[str],
    rules: TextRules,
    shape: TermShape,
    support: Array,
    n_jobs: int | None = None,
    y: Array | None = None,
) -> TermCounts:
    """The counts of the terms whose texts' `support` adds up to 1: all halves, say, for terms in two texts.

    With the texts' classes as `y`, only a sample of a large class decides what is a Chinese word.
    """
    cut = Stream.cut if shape.with_identifiers else cut_without_identifiers
    stream = cut(texts, rules, n_jobs)
    skipped = texts_to_skip(stream, y) if y is not None and _is_segmented(rules, shape) else None
    if worth_compiling(texts, effort=0):  # Cutting has counted their size.
        found = count_in_kernels(stream, rules, shape, support, n_jobs, skipped)
    else:
        found = count_plainly(stream, rules, shape, support, skipped)
    if skipped is not None and skipped.any():
        found.whole[skipped.take(found.counts.indices)] = _UNKNOWN
    return _with_beginnings(found, shape.beginnings, support) if shape.beginnings else found


def _with_beginnings(found: TermCounts, lengths: Sequence[int], support: Array) -> TermCounts:
    """The counts, with a further column for each beginning that has enough support."""
    counts, stems = count_beginnings(found.stream, lengths)
    presence = with_data(counts, np.ones(counts.nnz, np.float32))
    common = np.flatnonzero(support.astype(np.float32) @ presence >= MIN_SUPPORT)
    if not len(common):
        return found
    counts, stems, n_whole = counts[:, common], stems[common], len(found.sizes)

    def spell(columns: Array) -> list[str]:
        is_beginning, spelt = columns >= n_whole, np.empty(len(columns), object)
        spelt[is_beginning] = np.strings.add(stems[columns[is_beginning] - n_whole], STAR).tolist()
        spelt[~is_beginning] = found.spell(columns[~is_beginning])
        return spelt.tolist()

    return replace(
        found,
        counts=sparse.hstack([found.counts, counts], "csc"),
        whole=np.concatenate([found.whole, counts.data]),
        sizes=np.pad(found.sizes, (0, len(common)), constant_values=1),
        spell=spell,
        n_beginnings=len(common),
    )


def count_plainly(
    stream: Stream, rules: TextRules, shape: TermShape, support: Array, skipped: Array | None = None
) -> TermCounts:
    """The counts of the terms that have enough support, in plain Python. The kernels must agree."""
    units, shares = stream.units.tolist(), support.tolist()
    costs, whole_at = _costs(stream, rules, shape).tolist(), _whole_at(stream, rules, shape, skipped).tolist()
    uses: dict[tuple[int, ...], Counter[int]] = defaultdict(Counter)
    whole: dict[tuple[int, ...], Counter[int]] = defaultdict(Counter)
    for start, text in enumerate(np.repeat(range(len(shares)), stream.lengths + 1).tolist()):
        stop, cost = start + 1, costs[units[start]]
        while cost <= shape.budget:
            term = tuple(units[start:stop])
            uses[term][text] += 1
            whole[term][text] += whole_at[start] >> (len(term) - 1) & 1
            stop, cost = stop + 1, cost + costs[units[stop]]

    terms = [
        term
        for term in sorted(uses)
        if sum(shares[text] for text in uses[term] if len(term) == 1 or whole[term][text]) >= MIN_SUPPORT
    ]
    cells = [(text, count, whole[term][text]) for term in terms for text, count in uses[term].items()]
    return _assemble(
        stream,
        np.array([len(term) for term in terms], np.int32),
        np.array([len(uses[term]) for term in terms], np.int32),
        [row.copy() for row in np.array(cells, np.int32).reshape(-1, 3).T],
        lambda columns: [
            rules.spell([stream.spellings[unit] for unit in terms[column]]) for column in columns
        ],
    )


def count_in_kernels(
    stream: Stream,
    rules: TextRules,
    shape: TermShape,
    support: Array,
    n_jobs: int | None,
    skipped: Array | None = None,
) -> TermCounts:
    """The same as `count_plainly`, from the kernels."""
    from termsift.text.kernels import counting as kernels

    costs, support = _costs(stream, rules, shape), support.astype(np.float64)
    longest = shape.budget // int(costs.min())
    positions, records = np.empty(len(stream.units), np.uint32), np.empty(len(stream.units), np.uint64)
    bounds = kernels.sort_positions(
        stream.units, _whole_at(stream, rules, shape, skipped), len(costs), positions, records
    )

    def list_shard(units: tuple[int, int]) -> list[Array]:
        """The three rows of `terms` and the three of `cells`, for terms that start in a range of units."""
        runs = bounds[units[0] : units[1] + 1]
        own = positions[runs[0] : runs[-1]]
        terms, cells = np.empty((2, 3, len(own) * longest), np.int32)
        n_terms, n_cells = kernels.list_terms(
            records,
            own,
            units[0],
            runs - runs[0],
            costs,
            shape.budget,
            longest,
            support,
            MIN_SUPPORT,
            terms,
            cells,
        )
        return [*terms[:, :n_terms].copy(), *cells[:, :n_cells].copy()]

    first = stream.first_real_unit
    inner_cuts = np.flatnonzero(np.diff(bounds[first:] // _SHARD_POSITIONS)) + first
    unit_ranges = list(pairwise(sorted({first, *inner_cuts.tolist(), len(costs)})))
    empty_shard = [np.empty(0, np.int32)] * 6  # so that there is something to join if there are no units
    shards = [empty_shard, *map_threads(list_shard, unit_ranges, n_jobs)]
    starts, sizes, n_cells, *cells = map_threads(np.concatenate, list(zip(*shards, strict=True)), n_jobs)

    def spell(columns: Array) -> list[str]:
        letters = np.unique(stream.kinds).tolist()
        joins = np.zeros((128, 128), bool)
        joins[np.ix_(letters, letters)] = [
            [rules.joins(chr(left), chr(right)) for right in letters] for left in letters
        ]

        def spell_block(block: Array) -> list[str]:
            codes = kernels.spell_terms(
                stream.units, starts[block], sizes[block], *stream.letters, stream.kinds, joins
            )
            return from_code_points(codes).splitlines()

        blocks = np.array_split(columns, len(columns) // _SPELT_AT_ONCE + 1)
        return reduce(operator.iadd, map_threads(spell_block, blocks, n_jobs))

    return _assemble(stream, sizes, n_cells, cells, spell)


def _costs(stream: Stream, rules: TextRules, shape: TermShape) -> Array:
    """What each unit takes of a term's budget."""
    is_character = stream.is_of(CHARACTER_KINDS) & (rules.split == "units")
    costs = np.where(is_character, shape.max_words, shape.max_characters).astype(np.int8)
    if not shape.join_punctuation:
        costs[stream.is_of(PUNCTUATION_KINDS)] = shape.budget
    costs[: stream.first_real_unit] = shape.budget + 1
    return costs


def _is_segmented(rules: TextRules, shape: TermShape) -> bool:
    return shape.segment and rules.split == "units"


def _whole_at(stream: Stream, rules: TextRules, shape: TermShape, skipped: Array | None) -> Array:
    """The marks of `mark_whole`. Without segmenting, every run of units is whole."""
    if _is_segmented(rules, shape):
        return mark_whole(stream, max(shape.max_characters, shape.max_words), skipped)
    return np.full(len(stream.units), ALL_WHOLE, np.uint8)


def _assemble(
    stream: Stream, sizes: Array, n_cells: Array, cells: list[Array], spell: Callable[[Array], list[str]]
) -> TermCounts:
    """The counts from each term's size and number of cells, and each cell's text, count and whole uses."""
    texts, counts, whole = cells
    indptr = np.concatenate([[0], np.cumsum(n_cells)])
    matrix = sparse.csc_matrix((counts, texts, indptr), (len(stream.lengths), len(sizes)))
    return TermCounts(matrix, whole, sizes, stream.lengths, spell, stream)
