"""Count documents by term and class, once, for every score to read."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from termsift.core.arrays import Array, Matrix, with_data
from termsift.core.errors import TermsiftError, check_choice

IMPORTANCES = ("min", "mean", "max")

# Up to here, a dense table of classes by terms is quicker to fill than a sparse one, and about as small.
_FEW_CLASSES = 4


class Contingency(NamedTuple):
    """Documents in the class with the term (a), outside it with the term (b), and likewise without (c, d)."""

    a: Array
    b: Array
    c: Array
    d: Array

    @property
    def association(self) -> Array:
        """AD − BC: above 0 where the term speaks for the class, below 0 where it speaks against."""
        return self.a * self.d - self.b * self.c

    def reversed(self) -> "Contingency":
        """The table of all the other classes, taken as one."""
        return Contingency(self.b, self.a, self.d, self.c)


Formula = Callable[[Contingency], Array]


@dataclass(frozen=True)
class Tally:
    """Sparse, so that many classes and many terms never meet in one dense table."""

    present: Matrix  # CSR, classes by terms: A
    class_sizes: Array
    # What the documents that hold a term take away from the class's size to leave C, where that is not A.
    taken: "Tally | None" = None
    # For tags, which overlap and may leave documents out: the tally of all documents as one class.
    whole: "Tally | None" = None

    @staticmethod
    def count(
        counts: Matrix, y: Array, n_classes: int, weights: Array, importance: str | None = None
    ) -> "Tally":
        """The tally of a CSR or CSC matrix, documents by terms, with no stored zero. Classes start at 0."""
        if importance is None:
            return Tally.add_up(with_data(counts, np.ones(counts.nnz)), y, n_classes, weights)
        check_choice("importance", importance, IMPORTANCES)
        shares, absences = _importances(counts.tocsr(), importance)
        taken = Tally.count(shares, y, n_classes, weights * absences)
        shares.data = _on_grid(shares.data * np.repeat(weights, np.diff(shares.indptr)), weights)
        return Tally(Tally.add_up(shares, y, n_classes, np.ones(len(y))).present, taken.class_sizes, taken)

    @staticmethod
    def add_up(values: Matrix, y: Array, n_classes: int, weights: Array) -> "Tally":
        """A tally in which each document adds its value for the term, rather than 1."""
        weights = _on_grid(weights, weights)
        membership = sparse.csr_matrix((weights, y, np.arange(len(y) + 1)), (len(y), n_classes))
        if n_classes <= _FEW_CLASSES:
            present = _as_sparse((values.T @ membership.toarray()).T)
        elif values.format == "csr":
            present = membership.T.tocsr() @ values
        else:
            present = (values.T @ membership).T.tocsr()
        return Tally(present, np.bincount(y, weights, n_classes))

    @cached_property
    def documents(self) -> Array:
        """A + B for each term."""
        return self.whole.documents if self.whole else np.ones(len(self.class_sizes)) @ self.present

    @property
    def n_documents(self) -> float:
        return (self.whole or self).class_sizes.sum()

    def as_tags(self, combinations: Array) -> "Tally":
        """From a tally whose classes are sets of tags. `combinations` has shape (n_classes, n_tags)."""
        members = sparse.csr_matrix(combinations.T, dtype=float)
        whole = Tally(sparse.csr_matrix(self.documents), self.class_sizes.sum(keepdims=True))
        return Tally(members @ self.present, members @ self.class_sizes, whole=whole)

    def of_class(self, k: int, terms: Array | slice = slice(None)) -> Contingency:
        """The table of these terms, or of all, for one class."""
        a = np.zeros(self.present.shape[1])
        held, values = self._cells_of(k)
        a[held] = values
        table = self._table(a[terms], self.documents[terms], self.class_sizes[k])
        return Contingency(*table[:2], *self.taken.of_class(k, terms)[2:]) if self.taken else table

    def score(self, formula: Formula, k: int) -> Array:
        """The formula for every term in one class."""
        if self.taken or len(self.class_sizes) <= _FEW_CLASSES:
            return formula(self.of_class(k))
        # A class lacks most terms, and their tables differ only in A + B, which takes few values.
        levels, level_of_term = self._levels
        scores = formula(self._table(np.zeros(len(levels)), levels, self.class_sizes[k])).take(level_of_term)
        terms, values = self._cells_of(k)
        scores[terms] = formula(self._table(values, self.documents.take(terms), self.class_sizes[k]))
        return scores

    def of_cells(self) -> tuple[Array, Array, Contingency]:
        """The class, the term and the table wherever a class holds a term, in order of class."""
        classes = np.repeat(np.arange(len(self.class_sizes)), np.diff(self.present.indptr))
        terms = self.present.indices
        table = self._table(self.present.data, self.documents[terms], self.class_sizes[classes])
        if self.taken:
            taken = np.asarray(self.taken.present[classes, terms]).ravel()
            rest = self._table(taken, self.taken.documents[terms], self.class_sizes[classes])
            table = Contingency(*table[:2], *rest[2:])
        return classes, terms, table

    def __add__(self, other: "Tally") -> "Tally":
        taken = self.taken + other.taken if self.taken and other.taken else None
        return Tally(self.present + other.present, self.class_sizes + other.class_sizes, taken)

    def __mul__(self, factor: float) -> "Tally":
        return Tally(
            self.present * factor,
            self.class_sizes * factor,
            self.taken and self.taken * factor,
            self.whole and self.whole * factor,
        )

    def take(self, terms: Array) -> "Tally":
        return Tally(
            self.present[:, terms],
            self.class_sizes,
            self.taken and self.taken.take(terms),
            self.whole and self.whole.take(terms),
        )

    @cached_property
    def _levels(self) -> tuple[Array, Array]:
        levels = np.unique(self.documents)
        return levels, np.searchsorted(levels, self.documents)

    def _cells_of(self, k: int) -> tuple[Array, Array]:
        cells = slice(*self.present.indptr[k : k + 2])
        return self.present.indices[cells], self.present.data[cells]

    def _table(self, a: Array, documents: Array, size: Array) -> Contingency:
        b = np.maximum(documents - a, 0)
        return Contingency(a, b, np.maximum(size - a, 0), np.maximum(self.n_documents - size - b, 0))


def _importances(counts: Matrix, importance: str) -> tuple[Matrix, Array]:
    """Each count as a share of its document's largest, and what each document adds where it lacks a term."""
    sizes = np.diff(counts.indptr)
    filled = sizes > 0
    starts, sizes = counts.indptr[:-1][filled], sizes[filled]
    shares = counts.data.astype(float)
    shares /= np.repeat(np.maximum.reduceat(shares, starts), sizes)
    absences = np.ones(len(filled))
    if importance == "min":
        absences[filled] = np.minimum.reduceat(shares, starts)
    elif importance == "mean":
        absences[filled] = np.add.reduceat(shares, starts) / sizes
    return with_data(counts, shares), absences


def _on_grid(values: Array, weights: Array) -> Array:
    """The values rounded up to a step so coarse that sums as large as that of `weights` are exact.

    So the order of rows plays no part. Whole numbers stay, and others move by about 1e-16 of that sum.
    """
    step = np.spacing(2.0 * len(weights) * weights.max(initial=0)) if weights.any() else 1.0
    return np.ceil(values / step) * step


def _as_sparse(dense: Array) -> Matrix:
    """The array as CSR. SciPy's conversion goes by way of coordinates, and is several times slower."""
    columns = [np.flatnonzero(row != 0) for row in dense]
    values = [row.take(held) for row, held in zip(dense, columns, strict=True)]
    indptr = np.cumsum([0, *map(len, columns)])
    return sparse.csr_matrix((np.concatenate(values), np.concatenate(columns), indptr), dense.shape)


class LabelledCounts(NamedTuple):
    counts: Matrix  # CSR, documents by terms, with no stored zero and no row of zero weight
    y: Array  # positions in `classes`
    classes: Array
    weights: Array

    @property
    def problem(self) -> tuple[Matrix, Array, int, Array]:
        """The arguments of a tally."""
        return self.counts, self.y, len(self.classes), self.weights

    def positions(self, label: Any = None) -> list[int]:
        """The position of the class that the user names, or with None those of all classes."""
        known = self.classes.tolist()
        if label is None:
            return list(range(len(known)))
        if label not in known:
            raise TermsiftError(f"Unknown class {label!r}. Choose from: {', '.join(map(repr, known))}.")
        return [known.index(label)]

    def distinct(self) -> "LabelledCounts":
        """The rows in order, with repeats merged into weights, so that row order plays no part."""
        counts = self.counts.astype(float)
        columns = counts.indices.astype(np.int64)
        contents = [
            (k, columns[start:stop].tobytes(), counts.data[start:stop].tobytes())
            for k, (start, stop) in zip(self.y.tolist(), pairwise(counts.indptr.tolist()), strict=True)
        ]
        rank = {content: at for at, content in enumerate(sorted(set(contents)))}
        _, firsts, rows = np.unique(
            [rank[content] for content in contents], return_index=True, return_inverse=True
        )
        return LabelledCounts(counts[firsts], self.y[firsts], self.classes, np.bincount(rows, self.weights))
