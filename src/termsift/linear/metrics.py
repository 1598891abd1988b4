"""Predictions against labels, for classes and tags alike.

Classes are numbers from 0, shape (n_rows,). Tags are boolean, shape (n_rows, n_tags), dense or sparse. A
count is an array of shape (2, ...): the sum of some rows' weights, and the sum of their squares. The squares
say how many evenly weighted rows would tell as much, so the weights' scale plays no part in an interval.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from termsift.core.arrays import Array
from termsift.linear.statistics import PairedGap, ratio

# The true label, the predicted one, and the weight of the rows.
Cell = tuple[int, int, float]
# For tags, the side of a cell that lacks the tag: k is missed in (k, NO_TAG), and wrong in (NO_TAG, k).
NO_TAG = -1


@dataclass(frozen=True)
class Confusion:
    """A sparse confusion matrix, in which a cell may have several entries.

    >>> table = Confusion.of(np.array([0, 0, 1]), np.array([0, 1, 1]))
    >>> table.cells(), table.recall.tolist(), round(table.macro_f1, 3)
    ([(0, 0, 1.0), (0, 1, 1.0), (1, 1, 1.0)], [0.5, 1.0], 0.667)
    """

    true: Array  # (n_entries,)
    predicted: Array  # (n_entries,)
    count: Array  # (2, n_entries)
    judged: Array  # (n_labels,): the weight of the rows that are known to have each label or to lack it
    of_tags: bool

    @staticmethod
    def of(
        y: Any, predicted: Any, weights: Array | None = None, known: Array | None = None, n_labels: int = 0
    ) -> "Confusion":
        """The table of some rows, with at least `n_labels` classes.

        A tag of a row is not counted where `known`, of the shape of `y`, is false.
        """
        weights = np.ones(y.shape[0]) if weights is None else weights
        count = np.array([weights, weights**2], float)
        if y.ndim == 1:
            n_labels = max(n_labels, y.max(initial=-1) + 1, predicted.max(initial=-1) + 1)
            return Confusion(y, predicted, count, np.full(n_labels, count[0].sum()), False)
        judged = np.full(y.shape[1], count[0].sum())
        if known is not None:
            y, predicted, judged = y * known, predicted * known, np.einsum("i,ik->k", count[0], known)
        rows, has, gets = tag_entries(y, predicted)
        return Confusion(has, gets, count[:, rows], judged, True)

    @staticmethod
    def recorded(
        cells: Sequence[Cell],
        tag_counts: Sequence[Any] = (),
        n_labels: int = 0,
        usual_weights: Sequence[float] = (),
    ) -> "Confusion":
        """The table whose `cells()` or `tag_counts()` a model has recorded.

        `usual_weights` has what the rows of each label weigh. Without it every row weighs 1.
        """
        of_tags = bool(len(tag_counts))
        true, predicted, weights = (
            np.array(_tag_cells(tag_counts) if of_tags else cells, float).reshape(-1, 3).T
        )
        table = Confusion.of(true.astype(int), predicted.astype(int), weights, n_labels=n_labels)
        judged = np.sum(tag_counts, axis=1) if of_tags else table.judged

        row_weights = np.ones(len(judged) - NO_TAG)
        row_weights[: len(usual_weights)] = usual_weights
        label_of_cell = np.where(table.true == NO_TAG, table.predicted, table.true)
        squares = weights * row_weights[label_of_cell]
        return replace(table, count=np.array([weights, squares]), judged=judged, of_tags=of_tags)

    def __add__(self, other: "Confusion") -> "Confusion":
        """The table of both sets of rows. Their labels are numbered alike, though one may have more."""
        labels = np.arange(max(len(self.judged), len(other.judged)))
        judged = self.renumbered(labels).judged + other.renumbered(labels).judged
        true, predicted = np.append(self.true, other.true), np.append(self.predicted, other.predicted)
        return Confusion(true, predicted, np.hstack([self.count, other.count]), judged, self.of_tags).merged()

    def renumbered(self, positions: Array) -> "Confusion":
        """The table with label k at `positions[k]`. Its rows are taken to lack any further labels."""
        judged = np.full(positions.max(initial=-1) + 1, self.texts)
        judged[positions[: len(self.judged)]] = self.judged
        moved = np.append(positions, NO_TAG)
        return replace(self, true=moved[self.true], predicted=moved[self.predicted], judged=judged)

    def merged(self) -> "Confusion":
        """The same table with one entry for each cell, in order."""
        side = len(self.judged) - NO_TAG
        cells = (self.true.astype(int) - NO_TAG) * side + self.predicted - NO_TAG
        cells, cell_of_entry = np.unique(cells, return_inverse=True)
        count = count_by(cell_of_entry, self.count, len(cells))
        return replace(self, true=cells // side + NO_TAG, predicted=cells % side + NO_TAG, count=count)

    def with_variance(self, factor: float) -> "Confusion":
        """The same table, as if it rested on `factor` times fewer rows."""
        return replace(self, count=self.count * [[1], [factor]])

    def cells(self) -> list[Cell]:
        """The cells that are not empty, in order."""
        table = self.merged()
        cells = zip(table.true.tolist(), table.predicted.tolist(), table.count[0].tolist(), strict=True)
        return [cell for cell in cells if cell[2]]

    def tag_counts(self) -> Array:
        """Each label's true positives, false positives, false negatives and true negatives, (n_labels, 4)."""
        counts = self.right[0], self.false_positives[0], self.false_negatives[0]
        return np.column_stack([*counts, np.maximum(self.judged - sum(counts), 0)])

    @property
    def texts(self) -> float:
        """The weight of the rows. Where tags may be unknown, of the rows behind the best known."""
        return float(self.judged.max(initial=0))

    @property
    def usual_weight(self) -> float:
        """The mean weight of a row, in which each row counts by its weight."""
        return float(ratio(self.count[1].sum(), self.count[0].sum()))

    @cached_property
    def right(self) -> Array:
        """The count of the rows that have each label and get it, shape (2, n_labels)."""
        return self._by_label(np.where(self.true == self.predicted, self.true, NO_TAG))

    @cached_property
    def actual(self) -> Array:
        """The count of those that have it."""
        return self._by_label(self.true)

    @cached_property
    def n_predicted(self) -> Array:
        """The count of those that get it."""
        return self._by_label(self.predicted)

    @property
    def false_negatives(self) -> Array:
        """The count of those that have it and do not get it."""
        return self.actual - self.right

    @property
    def false_positives(self) -> Array:
        """The count of those that get it and do not have it."""
        return self.n_predicted - self.right

    @property
    def wrong(self) -> Array:
        """The count of both kinds of error."""
        return self.false_negatives + self.false_positives

    @property
    def precision(self) -> Array:
        return ratio(self.right[0], self.n_predicted[0])

    @property
    def recall(self) -> Array:
        return ratio(self.right[0], self.actual[0])

    @property
    def f1(self) -> Array:
        return ratio(2 * self.right[0], self.actual[0] + self.n_predicted[0])

    @property
    def macro_f1(self) -> float:
        """The mean F1 of the labels that some row has."""
        return float(self.f1.sum() / max(np.count_nonzero(self.actual[0]), 1))

    @property
    def micro_f1(self) -> float:
        """The F1 of all the labels together. For classes, that is the accuracy."""
        return float(ratio(2 * self.right[0].sum(), self.actual[0].sum() + self.n_predicted[0].sum()))

    def _by_label(self, labels: Array) -> Array:
        return count_by(labels - NO_TAG, self.count, len(self.judged) - NO_TAG)[:, 1:]


def count_by(groups: Array, count: Array, n_groups: int) -> Array:
    """A count of shape (2, n) added up by group, shape (2, n_groups)."""
    return np.array([np.bincount(groups, part, n_groups) for part in count], float)


def tag_entries(y: Any, predicted: Any) -> tuple[Array, Array, Array]:
    """For each tag that a row has or gets: the row, and the two sides of its `Cell`."""
    has_bit, gets_bit = 1, 2
    entries = sparse.coo_array(has_bit * y.astype(np.int8) + gets_bit * predicted.astype(np.int8))
    has = np.where(entries.data & has_bit, entries.col, NO_TAG)
    gets = np.where(entries.data & gets_bit, entries.col, NO_TAG)
    return entries.row, has, gets


def _tag_cells(tag_counts: Sequence[Any]) -> list[Cell]:
    cells: list[Cell] = []
    for k, (true_positives, false_positives, false_negatives, _) in enumerate(tag_counts):
        cells += [(k, k, true_positives), (NO_TAG, k, false_positives), (k, NO_TAG, false_negatives)]
    return cells


def macro_f1(y: Array, predicted: Array, weights: Array, known: Array | None = None) -> float:
    """The `Confusion.macro_f1` of some rows."""
    return Confusion.of(y, predicted, weights, known).macro_f1


def f1_gaps(
    y: Any, first: Any, second: Any, weights: Array, squares: Array | None = None
) -> tuple[PairedGap, PairedGap, PairedGap]:
    """How far the second predictions lead the first in macro-F1, in micro-F1 and in each label's F1.

    Where one row stands for several, `weights` and `squares` are the sums over those.
    """
    squares = weights**2 if squares is None else squares
    if y.ndim == 1:
        labels = sparse.eye_array(max(y.max(), first.max(), second.max()) + 1, dtype=bool, format="csr")
        y, first, second = labels[y], labels[first], labels[second]
    y, first, second = (sparse.csr_array(part, dtype=np.int8) for part in (y, first, second))
    one, other = Confusion.of(y, first, weights), Confusion.of(y, second, weights)
    # F1 is linearised (the delta method) around the mean of the two sets of predictions.
    numerators = one.right[0] + other.right[0]
    denominators = one.actual[0] + (one.n_predicted[0] + other.n_predicted[0]) / 2
    changes = second - first
    is_scored = one.actual[0] > 0
    n_scored = max(is_scored.sum(), 1)
    usual_weight = ratio(squares.sum(), weights.sum())
    row_weights = ratio(squares, weights)[:, None]

    def effects(f1: Array, scale: Array) -> Any:
        """What each row adds for each label. Near a score F, a right label adds 2 - F, and a wrong one -F."""
        return changes * y * (2 * scale) - changes * (f1 * scale)

    def gap(size: Any, row_effects: Any, scale: Array) -> PairedGap:
        error = np.sqrt(squares @ row_effects**2)
        largest = sparse.csr_array(abs(row_effects) * row_weights).max(axis=0).toarray()
        step = 2 * scale * usual_weight
        return PairedGap(*(np.reshape(part, np.shape(size)) for part in (size, error, largest, step)))

    scales = ratio(is_scored, denominators)
    label_effects = effects(ratio(numerators, denominators), scales)
    macro_effects = label_effects.sum(axis=1)[:, None] / n_scored
    micro_scales = ratio(np.ones(len(denominators)), denominators.sum())
    micro_effects = effects(numerators.sum() * micro_scales, micro_scales).sum(axis=1)[:, None]
    return (
        gap(other.macro_f1 - one.macro_f1, macro_effects, scales.sum() / n_scored**2),
        gap(other.micro_f1 - one.micro_f1, micro_effects, micro_scales[0]),
        gap(other.f1 - one.f1, label_effects, scales),
    )
