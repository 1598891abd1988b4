"""The columns that a model may use: first the user's own, which every model has, then the texts' terms."""

from copy import copy
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from termsift.core import progress
from termsift.core.arrays import Array, Matrix, with_data
from termsift.core.errors import TermsiftError
from termsift.data.sampling import Rows
from termsift.learn.kernels import take_scaled, tally_columns
from termsift.learn.settings import Settings
from termsift.linear.svm import kernel_parts
from termsift.select.tally import Tally
from termsift.text.characters import HAN, kinds_of
from termsift.text.counting import BEGINNINGS, ENOUGH, TermCounts, count_terms
from termsift.text.matching import Matcher, holds_any
from termsift.text.near_copies import group_near_copies
from termsift.text.rules import STAR
from termsift.text.stream import Stream

# As a share of all rows, and as a number of rows that a group may always have.
_LARGEST_GROUP, _SMALL_GROUP = 0.1, 5
# Near-copies say one thing if this share of them have one label.
_AGREEING = 0.8
# A beginning of fewer letters fits too many words that training never saw, to stand in for one that it did.
_SHORTEST_STAND_IN = 4
# From one row a model may take so many letters, or one Chinese character: too little to say who is meant.
_MOST_FROM_ONE_ROW = 4


class Counted(NamedTuple):
    """All that training needs of some texts."""

    found: TermCounts
    fixed: Matrix  # the frequencies of the terms to keep, then any pooled columns

    def take(self, rows: Array, support: Array) -> "Counted":
        """The counts of the texts at these positions, for the terms that have enough of their `support`."""
        found, stream = self.found, self.found.stream
        summed = np.bincount(rows, support, len(found.lengths))
        columns = np.flatnonzero(found.support_of_terms(summed) >= ENOUGH)
        cells = with_data(found.counts, np.arange(found.counts.nnz))[:, columns][rows].sorted_indices()
        sizes, stops = stream.lengths[rows] + 1, np.cumsum(stream.lengths + 1)[rows]
        units = stream.units[np.repeat(stops - sizes.cumsum(), sizes) + np.arange(sizes.sum())]
        taken = TermCounts(
            with_data(cells, found.counts.data[cells.data]),
            found.whole[cells.data],
            found.sizes[columns],
            found.lengths[rows],
            lambda some: found.spell(columns[some]),
            replace(stream, units=units, lengths=stream.lengths[rows]),
            int((columns >= len(found.sizes) - found.n_beginnings).sum()),
        )
        return Counted(taken, self.fixed[rows].sorted_indices())


def count_rows(texts: list[str], support: Array, settings: Settings, y: Array | None = None) -> Counted:
    """The counts of the user's own terms, and of each other term whose texts' `support` adds up to 1."""
    progress.advance("Counting terms", 0)
    found = count_terms(texts, settings.rules, settings.shape, support, settings.n_jobs, y)
    return Counted(found, count_fixed(texts, settings))


def count_fixed(texts: list[str], settings: Settings) -> Matrix:
    """`Counted.fixed` for these texts."""

    def frequencies(terms: list[str]) -> Matrix:
        return settings.weighting.of_matrix(Matcher(terms, settings.rules).count(texts, settings.n_jobs)[0])

    fixed = [frequencies(settings.keep) if settings.keep else sparse.csc_matrix((len(texts), 0))]
    if settings.pooling.columns:
        pooled = frequencies(settings.pooling.terms) @ settings.pooling.strengths
        fixed.append(pooled.tocsc().sorted_indices())
    return sparse.hstack(fixed, "csc", np.float32)


class Vocabulary:
    """The terms of a corpus as the columns of a matrix.

    Methods take `rows` as a mask over the corpus, shape (n_rows,), and use no other row.
    """

    def __init__(self, counted: Counted, rows: Rows, settings: Settings) -> None:
        self.found, fixed = counted
        self._support, self._short_support = rows.support(strict=True), rows.support()
        self._settings = settings
        self.n_fixed = fixed.shape[1]
        self.pooling = settings.pooling
        self.groups = _groups(self.found.stream, rows)  # equal for copies and near-copies
        self.frequencies = settings.weighting.of_matrix(self.found.counts)
        if self.n_fixed:
            self.frequencies = sparse.hstack([fixed, self.frequencies], "csc")

        self._allowed = np.ones(self.found.counts.shape[1], bool)
        if settings.keep or settings.ban or settings.stop_words:
            self._allowed = _selectable(self.found.terms(), settings)
        # The published methods keep to whole terms, so each kind of selector has its own columns.
        self._allowed_whole = self._allowed.copy()
        self._allowed_whole[len(self._allowed) - self.found.n_beginnings :] = False
        if self.found.n_beginnings:
            self._allowed[_repeated_by_beginnings(self.found, self._allowed)] = False
        self._is_short = np.zeros(len(self._allowed), bool)
        if (self._short_support > self._support).any():
            singles = np.flatnonzero(self.found.sizes == 1)
            self._is_short[singles] = list(map(_is_short, self.found.spell(singles)))
        if not self.n_fixed and not self._allowed.any():
            raise TermsiftError(
                "No usable term occurs in two texts, so there is nothing to learn. Check the texts."
            )

    @property
    def banned(self) -> list[str]:
        return self._settings.banned

    @cached_property
    def may_be_named(self) -> Array:
        """Whether a model may list each of the stream's spellings, as a known word or as a form."""
        stream = self.found.stream
        is_spelt = np.arange(len(stream.spellings)) >= stream.first_spelt
        return is_spelt & ~holds_any(stream.spellings, self.banned, self._settings.rules)

    def without(self, columns: Array) -> Self:
        """A copy in which none of these columns is eligible."""
        fewer, is_left = copy(self), ~np.isin(np.arange(len(self._allowed)) + self.n_fixed, columns)
        fewer._allowed, fewer._allowed_whole = self._allowed & is_left, self._allowed_whole & is_left
        return fewer

    def without_beginnings(self) -> Self:
        """A copy in which only whole terms are eligible."""
        whole = copy(self)
        whole._allowed = self._allowed_whole
        return whole

    def eligible(self, rows: Array) -> Array:
        """The columns that selection may add: allowed, common enough and readable."""
        singles = not self._settings.whole_words
        usable = self.found.usable(rows, self._support, singles)
        if self._is_short.any():
            usable |= self._is_short & self.found.usable(rows, self._short_support, singles)
        return np.flatnonzero(self._allowed & usable) + self.n_fixed

    def in_order_of_preference(self, columns: Array) -> Array:
        """The columns, reordered for ties: `fast*` serves better than `fas*` or `fast laptop`."""
        n_whole = np.searchsorted(columns, self.frequencies.shape[1] - self.found.n_beginnings)
        return np.concatenate([columns[n_whole:][::-1], columns[:n_whole]])

    def counts(self, columns: Array, rows: Array) -> Matrix:
        """The raw counts of eligible columns, as CSR."""
        counts = self.found.counts[:, columns - self.n_fixed].tocsr()
        return counts if rows.all() else counts[rows]

    def values(self, columns: Array, rows: Array) -> Matrix:
        """What a model's weights multiply, as a new float32 CSC matrix."""
        parts, columns = kernel_parts(self.frequencies), columns.astype(np.int64)
        room = int(np.diff(parts[0])[columns].sum()) + 1
        starts = np.zeros(len(columns) + 1, np.int32)
        indices = np.empty(room, np.int32)
        values = np.empty(room, np.float32)
        new_rows = np.where(rows, rows.cumsum() - 1, -1).astype(np.int32)
        scales = self._settings.weighting.of_lengths(self.found.lengths).astype(np.float32)
        size = take_scaled(*parts, columns, new_rows, scales, starts, indices, values)
        return sparse.csc_matrix((values[:size], indices[:size], starts), (int(rows.sum()), len(columns)))

    def tally(self, y: Array, n_classes: int, weights: Array) -> Tally:
        """`Tally.count` of all columns."""
        indptr, rows, _ = kernel_parts(self.frequencies)
        room, weights = int(np.minimum(np.diff(indptr), n_classes).sum()) + 1, weights.astype(float)
        starts, classes, sums = np.zeros(len(indptr), np.int32), np.empty(room, np.int32), np.empty(room)
        size = tally_columns(indptr, rows, y.astype(np.int32), weights, n_classes, starts, classes, sums)
        present = sparse.csc_matrix((sums[:size], classes[:size], starts), (n_classes, len(indptr) - 1))
        return Tally(present.tocsr(), np.bincount(y, weights, n_classes))

    def spell(self, columns: Array) -> list[str]:
        others = iter(self.found.spell(columns[columns >= self.n_fixed] - self.n_fixed))
        return [
            self._settings.keep[column] if column < self.n_fixed else next(others)
            for column in columns.tolist()
        ]


def _is_short(unit: str) -> bool:
    """Whether a model may take this word or beginning from a single row.

    >>> [_is_short(unit) for unit in ("slow", "refu*", "差", "smith", "b52", "张三")]
    [True, True, True, False, False, False]
    """
    letters = unit.removesuffix(STAR) or STAR
    most = 1 if HAN in kinds_of(letters) else _MOST_FROM_ONE_ROW
    return len(letters) <= most and not any(map(str.isdigit, letters))


def _selectable(terms: list[str], settings: Settings) -> Array:
    """Which terms selection may add: not those already kept, nor those that hold a banned or stop word."""
    kept = set(settings.keep)
    is_kept = np.fromiter((term in kept for term in terms), bool, len(terms))
    return ~is_kept & ~settings.rules_out(terms)


def _repeated_by_beginnings(found: TermCounts, allowed: Array) -> Array:
    """The words and beginnings with the very same uses as a shorter beginning, which catches slips too."""
    columns = np.flatnonzero(allowed & (found.sizes == 1))
    totals = np.add.reduceat(found.counts.data, found.counts.indptr[:-1])[columns]
    is_beginning = columns >= len(allowed) - found.n_beginnings
    heads = np.array(found.spell(columns), f"U{max(BEGINNINGS) + 1}")
    # A word may be no longer than its beginning, but another beginning must be, star aside.
    letters, is_repeated = np.strings.str_len(heads) - 2 * is_beginning, np.zeros(len(columns), bool)
    for length in BEGINNINGS:
        own = np.flatnonzero(is_beginning & (letters == length - 1))  # in sorted order
        if length >= _SHORTEST_STAND_IN and len(own):
            starts = heads.astype(f"U{length}")
            nearest = own.take(np.searchsorted(starts[own], starts), mode="clip")
            is_repeated |= (letters >= length) & (starts[nearest] == starts) & (totals[nearest] == totals)
    return columns[is_repeated]


def _groups(stream: Stream, rows: Rows) -> Array:
    """Each text's group of near-copies, shape (n_rows,).

    A large group whose labels differ is a form, and what is filled in is what there is to learn. So it falls
    apart into exact copies. So does one that is about all of its class, which could not else be held out.
    """
    groups = np.unique(group_near_copies(stream), return_inverse=True)[1]
    is_form = np.bincount(groups) > max(len(groups) * _LARGEST_GROUP, _SMALL_GROUP)
    for group in np.flatnonzero(is_form):
        sizes = np.bincount(rows.y[rows.is_labelled & (groups == group)], minlength=1)
        n_others = (rows.y == sizes.argmax()).sum() - sizes.max()
        is_form[group] = sizes.max() < _AGREEING * sizes.sum() or (sizes.any() and n_others < _SMALL_GROUP)
    if not is_form.any():
        return groups
    exact = np.unique(stream.fingerprints(), return_inverse=True)[1]
    return np.where(is_form[groups], len(groups) + exact, groups)
