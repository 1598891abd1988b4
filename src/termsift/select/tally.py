"""Count documents by term and class, once, for every score to read."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from termsift.core.arrays import Array, Matrix, with_data


class Table(NamedTuple):
    """Documents in the class with the term (a), outside it with the term (b), and likewise without (c, d)."""

    a: Array
    b: Array
    c: Array
    d: Array


@dataclass(frozen=True)
class Tally:
    """Sparse, so that many classes and many terms never meet in one dense table."""

    present: Matrix  # CSR, classes by terms: the weight of the class's documents that hold the term
    class_sizes: Array

    @staticmethod
    def count(counts: Matrix, y: Array, n_classes: int, weights: Array) -> "Tally":
        """Tally a CSR or CSC matrix, documents by terms, that stores no zero. Classes are numbered from 0."""
        presence = with_data(counts, np.ones(counts.nnz))
        membership = sparse.csr_matrix((weights, y, np.arange(len(y) + 1)), (len(y), n_classes))
        present = sparse.csr_matrix((presence.T @ (membership.toarray() if n_classes <= 4 else membership)).T)
        return Tally(present, np.bincount(y, weights, n_classes))

    @cached_property
    def documents(self) -> Array:
        """A + B for each term."""
        return np.bincount(self.present.indices, self.present.data, self.present.shape[1])

    def of_class(self, k: int) -> Table:
        """The table of every term for one class."""
        return self._table(self.present[k].toarray()[0], self.documents, self.class_sizes[k])

    def of_cells(self) -> tuple[Array, Array, Table]:
        """The class, the term and the table wherever a class holds a term, in order of class."""
        classes = np.repeat(np.arange(len(self.class_sizes)), np.diff(self.present.indptr))
        terms = self.present.indices
        return (
            classes,
            terms,
            self._table(self.present.data, self.documents[terms], self.class_sizes[classes]),
        )

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(self.present + other.present, self.class_sizes + other.class_sizes)

    def __mul__(self, factor: float) -> "Tally":
        return Tally(self.present * factor, self.class_sizes * factor)

    def take(self, terms: Array) -> "Tally":
        return Tally(self.present[:, terms], self.class_sizes)

    def _table(self, a: Array, documents: Array, size: Array) -> Table:
        b = np.maximum(documents - a, 0)
        return Table(a, b, np.maximum(size - a, 0), np.maximum(self.class_sizes.sum() - size - b, 0))
