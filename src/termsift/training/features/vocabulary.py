"""The columns that a model may use: first the user's own, which every model has, then the texts' terms."""

from copy import copy
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from termsift.core import progress
from termsift.core.arrays import Array, Matrix, with_data
from termsift.core.errors import TermsiftError
from termsift.data.sampling import Rows
from termsift.linear.svm import kernel_parts
from termsift.select.contingency import ContingencyTable
from termsift.text.characters import HAN, kinds_of
from termsift.text.near_copies import group_near_copies
from termsift.text.rules import STAR
from termsift.text.stream import Stream
from termsift.text.terms.counting import MIN_SUPPORT, TermCounts, count_terms
from termsift.text.terms.matching import Matcher, contains_any
from termsift.training.features.kernels import sum_by_class, take_scaled
from termsift.training.features.twins import exact_twins
from termsift.training.settings import Settings

# A group of near-copies may be a template if it has more than this share, and this number, of the rows.
_LARGEST_GROUP, _SMALL_GROUP = 0.1, 5
# The labels of a group agree if this share of them are the same.
_AGREEING = 0.8
# From one row a model may take this many letters, or one Chinese character: too little to identify anyone.
_MOST_FROM_ONE_ROW = 4


class Counted(NamedTuple):
    """The term counts of some texts, and the values of the columns that every model has."""

    found: TermCounts
    fixed: Matrix  # the frequencies of the terms to keep, then any pooled columns

    def take(self, rows: Array, support: Array) -> "Counted":
        """The counts of the texts at these positions, for the terms that have enough of their `support`."""
        found = self.found
        support_of_texts = np.bincount(rows, support, len(found.lengths))
        columns = np.flatnonzero(found.support_of_terms(support_of_texts) >= MIN_SUPPORT)
        # Slicing a matrix of cell numbers gives the place of each kept cell in both `counts` and `whole`.
        cell_numbers = with_data(found.counts, np.arange(found.counts.nnz))
        cells = cell_numbers[:, columns][rows].sorted_indices()
        is_beginning = columns >= len(found.sizes) - found.n_beginnings
        taken = TermCounts(
            counts=with_data(cells, found.counts.data[cells.data]),
            whole=found.whole[cells.data],
            sizes=found.sizes[columns],
            lengths=found.lengths[rows],
            spell=lambda some: found.spell(columns[some]),
            stream=found.stream.take(rows),
            n_beginnings=int(is_beginning.sum()),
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
            self._allowed[exact_twins(self.found, self._allowed)] = False
        # Where labels are few, a short word needs only one row.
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
        is_spelt = np.arange(len(stream.spellings)) >= stream.first_real_unit
        return is_spelt & ~contains_any(stream.spellings, self.banned, self._settings.rules)

    def without(self, columns: Array) -> Self:
        """A copy in which none of these columns is eligible."""
        is_left = ~np.isin(np.arange(len(self._allowed)) + self.n_fixed, columns)
        fewer = copy(self)
        fewer._allowed = self._allowed & is_left
        fewer._allowed_whole = self._allowed_whole & is_left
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
        indptr, old_rows, frequencies = kernel_parts(self.frequencies)
        columns = columns.astype(np.int64)
        room = int(np.diff(indptr)[columns].sum()) + 1
        starts = np.zeros(len(columns) + 1, np.int32)
        indices = np.empty(room, np.int32)
        values = np.empty(room, np.float32)
        new_rows = np.where(rows, rows.cumsum() - 1, -1).astype(np.int32)
        scales = self._settings.weighting.of_lengths(self.found.lengths).astype(np.float32)
        size = take_scaled(indptr, old_rows, frequencies, columns, new_rows, scales, starts, indices, values)
        return sparse.csc_matrix((values[:size], indices[:size], starts), (int(rows.sum()), len(columns)))

    def contingency_table(self, y: Array, n_classes: int, weights: Array) -> ContingencyTable:
        """The same as `ContingencyTable.count` on all columns, in one pass of a kernel."""
        indptr, rows, _ = kernel_parts(self.frequencies)
        weights = weights.astype(float)
        room = int(np.minimum(np.diff(indptr), n_classes).sum()) + 1
        starts = np.zeros(len(indptr), np.int32)
        classes, sums = np.empty(room, np.int32), np.empty(room)
        size = sum_by_class(indptr, rows, y.astype(np.int32), weights, n_classes, starts, classes, sums)
        present = sparse.csc_matrix((sums[:size], classes[:size], starts), (n_classes, len(indptr) - 1))
        return ContingencyTable(present.tocsr(), np.bincount(y, weights, n_classes))

    def single_units(self, columns: Array) -> list[str]:
        """Each column's spelling if it is one word, beginning or character of the texts, and else ""."""
        found = np.flatnonzero(columns >= self.n_fixed)
        singles = found[self.found.sizes[columns[found] - self.n_fixed] == 1]
        units = [""] * len(columns)
        for at, unit in zip(singles.tolist(), self.spell(columns[singles]), strict=True):
            units[at] = unit
        return units

    def spell(self, columns: Array) -> list[str]:
        """Each column's term. None of the columns may be pooled."""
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
    """Which terms selection may add: not those already kept, nor those that contain a banned or stop word."""
    kept = set(settings.keep)
    is_kept = np.fromiter((term in kept for term in terms), bool, len(terms))
    return ~is_kept & ~settings.rules_out(terms)


def _groups(stream: Stream, rows: Rows) -> Array:
    """Each text's group of near-copies, shape (n_rows,). A template is split into groups of exact copies."""
    _, groups = np.unique(group_near_copies(stream), return_inverse=True)
    is_large = np.bincount(groups) > max(len(groups) * _LARGEST_GROUP, _SMALL_GROUP)
    templates = [group for group in np.flatnonzero(is_large) if _is_template(groups == group, rows)]
    if not templates:
        return groups
    _, exact_groups = np.unique(stream.fingerprints(), return_inverse=True)
    return np.where(np.isin(groups, templates), len(groups) + exact_groups, groups)


def _is_template(in_group: Array, rows: Rows) -> bool:
    """Whether a large group of near-copies must be split.

    If its labels differ, what is filled into the template is what there is to learn. If it is nearly all of
    its class, that class could not be held out otherwise.
    """
    class_sizes = np.bincount(rows.y[rows.is_labelled & in_group], minlength=1)
    labels_differ = class_sizes.max() < _AGREEING * class_sizes.sum()
    n_outside_group = (rows.y == class_sizes.argmax()).sum() - class_sizes.max()
    fills_its_class = class_sizes.any() and n_outside_group < _SMALL_GROUP
    return bool(labels_differ or fills_its_class)
