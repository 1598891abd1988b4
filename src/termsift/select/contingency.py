"""The contingency table of classes by terms, from which every term score is computed."""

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


class TwoByTwoTable(NamedTuple):
    """The 2×2 table of one class against each of some terms, in documents.

    `a` are in the class and contain the term, `b` are outside it and contain the term, `c` are in it and lack
    the term, and `d` are outside it and lack the term.
    """

    a: Array
    b: Array
    c: Array
    d: Array

    @property
    def association(self) -> Array:
        """AD − BC: above 0 where the term is evidence for the class, and below 0 where it is against."""
        return self.a * self.d - self.b * self.c

    def reversed(self) -> "TwoByTwoTable":
        """The table of all the other classes, taken as one."""
        return TwoByTwoTable(self.b, self.a, self.d, self.c)


Formula = Callable[[TwoByTwoTable], Array]


@dataclass(frozen=True)
class ContingencyTable:
    """How many documents of each class contain each term.

    It is sparse, since many classes by many terms would not fit in memory as a dense array.
    """

    present: Matrix  # CSR, classes by terms: the A of each 2×2 table
    class_sizes: Array
    # With an importance, a document counts differently in C and D than in A and B. They then come from here.
    taken: "ContingencyTable | None" = None
    # For tags, which overlap and may leave documents out: the table of all documents as one class.
    whole: "ContingencyTable | None" = None

    @staticmethod
    def count(
        counts: Matrix, y: Array, n_classes: int, weights: Array, importance: str | None = None
    ) -> "ContingencyTable":
        """The table of a CSR or CSC matrix of documents by terms, which must have no stored zero.

        `y` numbers the classes from 0. With an `importance`, a document counts as the term's share of its
        largest count, rather than as 1.
        """
        if importance is None:
            presence = with_data(counts, np.ones(counts.nnz))
            return ContingencyTable.of_sums(presence, y, n_classes, weights)
        check_choice("importance", importance, IMPORTANCES)
        shares, absences = _importances(counts.tocsr(), importance)
        taken = ContingencyTable.count(shares, y, n_classes, weights * absences)
        cell_weights = np.repeat(weights, np.diff(shares.indptr))
        shares.data = _rounded_for_exact_sums(shares.data * cell_weights, weights)
        summed = ContingencyTable.of_sums(shares, y, n_classes, np.ones(len(y)))
        return ContingencyTable(summed.present, taken.class_sizes, taken)

    @staticmethod
    def of_sums(values: Matrix, y: Array, n_classes: int, weights: Array) -> "ContingencyTable":
        """A table in which each document adds its value for the term, rather than 1."""
        weights = _rounded_for_exact_sums(weights, weights)
        membership = sparse.csr_matrix((weights, y, np.arange(len(y) + 1)), (len(y), n_classes))
        if n_classes <= _FEW_CLASSES:
            present = _as_sparse((values.T @ membership.toarray()).T)
        elif values.format == "csr":
            present = membership.T.tocsr() @ values
        else:
            present = (values.T @ membership).T.tocsr()
        return ContingencyTable(present, np.bincount(y, weights, n_classes))

    @cached_property
    def documents(self) -> Array:
        """Each term's document frequency, A + B."""
        return self.whole.documents if self.whole else np.ones(len(self.class_sizes)) @ self.present

    @property
    def n_documents(self) -> float:
        return (self.whole or self).class_sizes.sum()

    def as_tags(self, combinations: Array) -> "ContingencyTable":
        """The table with a row for each tag, from this one, whose classes are sets of tags.

        `combinations` says which tags each set has, shape (n_classes, n_tags).
        """
        members = sparse.csr_matrix(combinations.T, dtype=float)
        whole = ContingencyTable(sparse.csr_matrix(self.documents), self.class_sizes.sum(keepdims=True))
        return ContingencyTable(members @ self.present, members @ self.class_sizes, whole=whole)

    def of_class(self, k: int, terms: Array | slice = slice(None)) -> TwoByTwoTable:
        """The 2×2 tables of class k with these terms, or with all."""
        a = np.zeros(self.present.shape[1])
        stored_terms, values = self._cells_of(k)
        a[stored_terms] = values
        table = self._two_by_two(a[terms], self.documents[terms], self.class_sizes[k])
        if not self.taken:
            return table
        absent = self.taken.of_class(k, terms)
        return TwoByTwoTable(table.a, table.b, absent.c, absent.d)

    def score(self, formula: Formula, k: int) -> Array:
        """Every term's score for class k."""
        if self.taken or len(self.class_sizes) <= _FEW_CLASSES:
            return formula(self.of_class(k))
        # A class lacks most terms. Their tables differ only in document frequency, which takes few values.
        frequencies, position_of_term = self._distinct_frequencies
        if_lacking = self._two_by_two(np.zeros(len(frequencies)), frequencies, self.class_sizes[k])
        scores = formula(if_lacking).take(position_of_term)
        terms, values = self._cells_of(k)
        scores[terms] = formula(self._two_by_two(values, self.documents.take(terms), self.class_sizes[k]))
        return scores

    def of_cells(self) -> tuple[Array, Array, TwoByTwoTable]:
        """The class, the term and the 2×2 table of each stored cell, in order of class."""
        classes = np.repeat(np.arange(len(self.class_sizes)), np.diff(self.present.indptr))
        terms = self.present.indices
        table = self._two_by_two(self.present.data, self.documents[terms], self.class_sizes[classes])
        if self.taken:
            taken = np.asarray(self.taken.present[classes, terms]).ravel()
            absent = self._two_by_two(taken, self.taken.documents[terms], self.class_sizes[classes])
            table = TwoByTwoTable(table.a, table.b, absent.c, absent.d)
        return classes, terms, table

    def __add__(self, other: "ContingencyTable") -> "ContingencyTable":
        taken = self.taken + other.taken if self.taken and other.taken else None
        return ContingencyTable(self.present + other.present, self.class_sizes + other.class_sizes, taken)

    def __mul__(self, factor: float) -> "ContingencyTable":
        return ContingencyTable(
            self.present * factor,
            self.class_sizes * factor,
            self.taken and self.taken * factor,
            self.whole and self.whole * factor,
        )

    def take(self, terms: Array) -> "ContingencyTable":
        """The table of these terms alone."""
        return ContingencyTable(
            self.present[:, terms],
            self.class_sizes,
            self.taken and self.taken.take(terms),
            self.whole and self.whole.take(terms),
        )

    @cached_property
    def _distinct_frequencies(self) -> tuple[Array, Array]:
        """The sorted, distinct document frequencies, and the position of each term's among them."""
        distinct = np.unique(self.documents)
        return distinct, np.searchsorted(distinct, self.documents)

    def _cells_of(self, k: int) -> tuple[Array, Array]:
        """The terms that occur in class k, and the A of each."""
        cells = slice(*self.present.indptr[k : k + 2])
        return self.present.indices[cells], self.present.data[cells]

    def _two_by_two(self, a: Array, documents: Array, size: Array) -> TwoByTwoTable:
        # Rounding could leave a difference of fractional counts just under 0.
        b = np.maximum(documents - a, 0)
        c = np.maximum(size - a, 0)
        d = np.maximum(self.n_documents - size - b, 0)
        return TwoByTwoTable(a, b, c, d)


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


def _rounded_for_exact_sums(values: Array, weights: Array) -> Array:
    """The values rounded up to a step so coarse that sums as large as that of `weights` are exact.

    So the order of rows plays no part. Whole numbers stay, and others move by about 1e-16 of that sum.
    """
    step = np.spacing(2.0 * len(weights) * weights.max(initial=0)) if weights.any() else 1.0
    return np.ceil(values / step) * step


def _as_sparse(dense: Array) -> Matrix:
    """The array as CSR. SciPy's conversion goes by way of coordinates, and is several times slower."""
    columns = [np.flatnonzero(row != 0) for row in dense]
    values = [row.take(nonzero) for row, nonzero in zip(dense, columns, strict=True)]
    indptr = np.cumsum([0, *map(len, columns)])
    return sparse.csr_matrix((np.concatenate(values), np.concatenate(columns), indptr), dense.shape)


class LabelledCounts(NamedTuple):
    """Term counts with the class and the weight of each row."""

    counts: Matrix  # CSR, documents by terms, with no stored zero and no row of zero weight
    y: Array  # positions in `classes`
    classes: Array
    weights: Array

    @property
    def table_arguments(self) -> tuple[Matrix, Array, int, Array]:
        """The first four arguments of `ContingencyTable.count`."""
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
