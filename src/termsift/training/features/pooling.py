"""Pooled columns: many terms that training treats as one feature, so a term needs no labelled text.

A lexicon is one such column, and each class's words are another. Only the column's weight is learnt. It is
then multiplied out to the terms, so the model has ordinary terms and needs no rule for them.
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
# The weight of the classes' words is halved if only this many rows contain any.
_FEW_ROWS = 5


class PooledColumn(NamedTuple):
    strengths: Mapping[str, float]  # what each term adds to the column
    label: Label | None = None  # the one class that it indicates; None for a lexicon


@dataclass(frozen=True)
class Pooling:
    """Some pooled columns. In a vocabulary they stand after the terms to keep."""

    columns: Sequence[PooledColumn] = ()
    first: int = 0  # the position of the first of them in the vocabulary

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

    def is_pooled(self, columns: Array) -> Array:
        """Whether each of a vocabulary's columns is pooled."""
        return (columns >= self.first) & (columns < self.first + len(self.columns))

    def scales(self, values: Matrix, weights: Array) -> Array:
        """What a fit multiplies each column by, from their CSC values and the rows' weights.

        That is 0 for a class's column, whose weight comes from `class_word_weights`.
        """
        norms = np.sqrt(values.power(2).T @ (weights / weights.mean()))
        is_lexicon = np.array([column.label is None for column in self.columns])
        return is_lexicon * _LEXICON_NORM / np.where(norms > 0, norms, 1)

    def _class_indicator(self, classes: Sequence[Label]) -> Matrix:
        """1 where a column is that class's, as CSR of shape (n_columns, n_classes)."""
        position = {label: k for k, label in enumerate(classes)}
        rows = [at for at, column in enumerate(self.columns) if column.label in position]
        cells = rows, [position[label] for _, label in self.columns if label in position]
        return sparse.csr_matrix((np.ones(len(rows), np.float32), cells), (len(self.columns), len(classes)))

    def class_word_weights(
        self, values: Matrix, truth: Array, classes: Sequence[Label], weights: Array
    ) -> LinearWeights:
        """What the classes' columns add to a fit: CSR weights of shape (n_columns, n_classes), and a bias.

        All the columns share one weight: the least-squares slope for an SVM's targets of 1 and -1. If they
        were fitted together with the terms, which can explain a few labels by themselves, they would get too
        little.
        """
        indicator = self._class_indicator(classes)
        matches = (values @ indicator).tocsr()  # rows by classes
        is_tags = truth.ndim == 2
        targets = sparse.csr_matrix(truth) if is_tags else sparse.eye(len(classes), format="csr")[truth]

        shares = weights / weights.sum()
        means = shares @ matches
        covariance = (shares @ matches.multiply(targets)).sum() - means @ (shares @ targets)
        variance = (shares @ matches.power(2)).sum() - means @ means
        if not is_tags:
            # What a row adds to all classes alike changes no prediction.
            centred_totals = matches @ np.ones(len(classes)) - means.sum()
            variance -= (shares @ centred_totals**2) / len(classes)

        weight = 0.0
        if min(covariance, variance) > 1e-9:
            slope = 2 * covariance / variance
            n_matching_rows = np.count_nonzero(matches.getnnz(axis=1))
            weight = slope * n_matching_rows / (n_matching_rows + _FEW_ROWS)
        return LinearWeights(indicator * np.float32(weight), -weight * means)

    def expanded(self, terms: list[str], coef: Matrix, is_pooled: Array) -> tuple[list[str], Matrix]:
        """A model's terms and their CSR weights, with each pooled column's weight spread over its terms.

        `coef` has a row for each column of a fit, and `terms` are those of the columns that are not pooled.
        """
        coef = sparse.csr_matrix(coef)
        pooled_weights = (self.strengths @ coef[is_pooled]).tocsr()
        used = np.flatnonzero(abs(pooled_weights).sum(axis=1))
        stacked = sparse.vstack([coef[~is_pooled], pooled_weights[used]], "coo")
        stacked_terms = [*terms, *(self.terms[at] for at in used)]

        # A term that is both plain and pooled gets one row, with the sum of its weights.
        position = {term: at for at, term in enumerate(dict.fromkeys(stacked_terms))}
        rows = np.take([position[term] for term in stacked_terms], stacked.row)
        shape = len(position), coef.shape[1]
        return list(position), sparse.csr_matrix((stacked.data, (rows, stacked.col)), shape)
