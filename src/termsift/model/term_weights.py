"""A model's weights, held sparsely: with many classes, a term has a weight for only a few."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from termsift.core.arrays import Array

# Dense rows are made for this many cells at a time.
_BLOCK_CELLS = 2**21


class TermWeights(NamedTuple):
    """The parts of a CSR matrix of shape (n_terms, n_classes) that stores no zero. It needs no SciPy."""

    indptr: Array
    classes: Array
    values: Array
    n_classes: int

    @staticmethod
    def of(weights: Any, n_terms: int, n_classes: int) -> "TermWeights":
        """The weights, from one of these, a SciPy sparse matrix, or anything that NumPy reads."""
        if isinstance(weights, TermWeights):
            return weights
        if hasattr(weights, "tocoo"):
            cells = weights.tocoo()
            return TermWeights.of_cells(cells.row, cells.col, cells.data, n_terms, n_classes)
        dense = np.asarray(weights, float).reshape(n_terms, n_classes)
        terms, classes = dense.nonzero()
        return TermWeights.of_cells(terms, classes, dense[terms, classes], n_terms, n_classes)

    @staticmethod
    def of_cells(terms: Any, classes: Any, values: Any, n_terms: int, n_classes: int) -> "TermWeights":
        """The weights, from each one's term and class, in any order."""
        terms = np.asarray(terms, int)
        classes = np.asarray(classes, np.int32)
        values = np.asarray(values, float)
        order = np.lexsort((classes, terms))
        order = order[values[order] != 0]
        return TermWeights(
            np.searchsorted(terms[order], np.arange(n_terms + 1)), classes[order], values[order], n_classes
        )

    @property
    def terms(self) -> Array:
        """The term of each weight."""
        return np.repeat(np.arange(len(self.indptr) - 1), np.diff(self.indptr))

    def rows(self, terms: Array) -> Array:
        """The dense weights of some terms, shape (len(terms), n_classes)."""
        sizes = self.indptr[terms + 1] - self.indptr[terms]
        starts_when_packed = sizes.cumsum() - sizes
        cells = np.arange(sizes.sum()) + np.repeat(self.indptr[terms] - starts_when_packed, sizes)
        dense = np.zeros((len(terms), self.n_classes))
        dense[np.repeat(np.arange(len(terms)), sizes), self.classes[cells]] = self.values[cells]
        return dense

    def reordered(self, order: Array) -> "TermWeights":
        """The same weights, with term `order[i]` in place i."""
        new_places = np.argsort(order)
        return TermWeights.of_cells(
            new_places[self.terms], self.classes, self.values, len(order), self.n_classes
        )

    def blocks(self) -> Iterator[Array]:
        """All the dense rows, a run of terms at a time. There is at least one run."""
        terms = np.arange(len(self.indptr) - 1)
        return map(self.rows, np.array_split(terms, 1 + len(terms) * self.n_classes // _BLOCK_CELLS))
