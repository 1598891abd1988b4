"""Many terms that training takes as one column, so that a term counts even if no labelled text holds it.

A lexicon is one such column, and each class's words are another. Only the column's weight is learnt. It is
then shared out, so the model has ordinary terms and needs no rule for them.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from termsift.core.arrays import Array, Label, Matrix
from termsift.linear.svm import LinearWeights

# The norm of a lexicon's column over all rows. Held fixed, it counts for less as the texts grow many.
_LEXICON_NORM = 2.0
# The weight of the classes' words is halved if only so many rows hold any.
_FEW_ROWS = 5


class PooledColumn(NamedTuple):
    strengths: Mapping[str, float]  # what each term adds to the column
    label: Label | None = None  # the one class that it speaks for; a lexicon may speak for or against any


@dataclass(frozen=True)
class Pooling:
    """Some pooled columns. In a vocabulary they stand after the terms to keep."""

    columns: Sequence[PooledColumn] = ()
    first: int = 0  # the position of the first

    @cached_property
    def terms(self) -> list[str]:
        return list(dict.fromkeys(term for column in self.columns for term in column.strengths))

    @cached_property
    def strengths(self) -> Matrix:
        """Each term's strength in each column, as CSR of shape (n_terms, n_columns)."""
        position = {term: at for at, term in enumerate(self.terms)}
        terms = [position[term] for column in self.columns for term in column.strengths]
        values = [strength for column in self.columns for strength in column.strengths.values()]
        starts = np.cumsum([0, *(len(column.strengths) for column in self.columns)])
        return sparse.csc_matrix((values, terms, starts), (len(self.terms), len(self.columns))).tocsr()

    @property
    def class_sizes(self) -> list[int]:
        """The number of words in each class's column. In a model each is one term and one weight."""
        return [len(column.strengths) for column in self.columns if column.label is not None]

    def holds(self, columns: Array) -> Array:
        """Whether each of a vocabulary's columns is pooled."""
        return (columns >= self.first) & (columns < self.first + len(self.columns))

    def scales(self, values: Matrix, weights: Array) -> Array:
        """What a fit multiplies each column by, from their CSC values and the rows' weights.

        That is 0 for a class's column, which is `weighed` apart.
        """
        norms = np.sqrt(values.power(2).T @ (weights / weights.mean()))
        is_lexicon = np.array([column.label is None for column in self.columns])
        return is_lexicon * _LEXICON_NORM / np.where(norms > 0, norms, 1)

    def owners(self, classes: Sequence[Label]) -> Matrix:
        """1 where a column is that class's, as CSR of shape (n_columns, n_classes)."""
        position = {label: k for k, label in enumerate(classes)}
        rows = [at for at, column in enumerate(self.columns) if column.label in position]
        cells = rows, [position[label] for _, label in self.columns if label in position]
        return sparse.csr_matrix((np.ones(len(rows), np.float32), cells), (len(self.columns), len(classes)))

    def weighed(
        self, values: Matrix, truth: Array, classes: Sequence[Label], weights: Array
    ) -> LinearWeights:
        """What the classes' columns add to a fit: CSR weights of shape (n_columns, n_classes), and a bias.

        All share one weight, that of least squares on an SVM's targets of 1 and -1. Fitted among the terms,
        which can explain a few labels by themselves, the columns would get too little.
        """
        owners, shares = self.owners(classes), weights / weights.sum()
        matches = (values @ owners).tocsr()
        members = (
            sparse.csr_matrix(truth) if truth.ndim == 2 else sparse.eye(len(classes), format="csr")[truth]
        )
        means = shares @ matches
        covariance = (shares @ matches.multiply(members)).sum() - means @ (shares @ members)
        variance = (shares @ matches.power(2)).sum() - means @ means
        if truth.ndim == 1:  # What all classes share decides nothing.
            variance -= (shares @ (matches @ np.ones(len(classes)) - means.sum()) ** 2) / len(classes)
        n_rows = np.count_nonzero(matches.getnnz(axis=1))
        weight = (
            2 * covariance / variance * n_rows / (n_rows + _FEW_ROWS)
            if min(covariance, variance) > 1e-9
            else 0
        )
        return LinearWeights(owners * np.float32(weight), -weight * means)

    def shared_out(self, terms: list[str], coef: Matrix, is_pooled: Array) -> tuple[list[str], Matrix]:
        """A model's terms and their CSR weights, from a fit's weights and its plain columns' terms."""
        coef = sparse.csr_matrix(coef)
        shared = (self.strengths @ coef[is_pooled]).tocsr()
        used = np.flatnonzero(abs(shared).sum(axis=1))
        position = dict[str, int]()
        places = [
            position.setdefault(term, len(position)) for term in [*terms, *(self.terms[at] for at in used)]
        ]
        cells = sparse.vstack([coef[~is_pooled], shared[used]], "coo")
        shape = len(position), coef.shape[1]
        return list(position), sparse.csr_matrix((cells.data, (np.take(places, cells.row), cells.col)), shape)
