"""The quick fits that self-training repeats: on all terms, or on a teacher's vectors.

Each is called with every row's class and weight, and returns scores of shape (n_rows, n_classes) to which no
row's own class has contributed. A row that has no class yet has a weight of 0.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import compress, count
from typing import TypeAlias

import numpy as np
from scipy import sparse

from termsift.core.arrays import Array, Matrix, with_data
from termsift.core.threads import map_threads
from termsift.linear.folds import deal_folds
from termsift.linear.statistics import ratio
from termsift.linear.svm import LinearWeights, Svm
from termsift.select.candidates import term_scales
from termsift.select.contingency import ContingencyTable
from termsift.select.tf_idf import tf_idf
from termsift.semisupervised.encoder import MAX_ENCODED
from termsift.training.settings import Settings
from termsift.training.training_set import TrainingSet

Scorer: TypeAlias = Callable[[Array, Array], Array]

N_FOLDS = 3
_SHARPNESS = 2.0
_BAYES_SMOOTHING = 0.1
# The ridge penalty, in units of the mean variance of the vectors' dimensions.
_RIDGE = 5.0


class BayesScorer:
    """Naive Bayes on tf-idf, with the same mass for every class. Leaving a row out is a subtraction.

    It follows the way that texts cluster, which is what a few labels cannot show.
    """

    def __init__(self, values: Matrix, n_classes: int) -> None:
        values = values.maximum(0)  # A lexicon's column is signed, and a count cannot be.
        self._values, self._n_classes = tf_idf(values), n_classes
        self._row_of_cell = np.repeat(np.arange(values.shape[0], dtype=np.int32), np.diff(values.indptr))
        self._masses = np.bincount(self._row_of_cell, self._values.data, values.shape[0])

    def __call__(self, y: Array, weights: Array) -> Array:
        values, rows = self._values, self._row_of_cell
        class_masses = np.bincount(y, weights * self._masses, self._n_classes)
        weights = (weights * ratio(class_masses.mean(), class_masses)[y]).astype(np.float32)
        counts = _class_totals(values, _members(y, weights, self._n_classes)) + np.float32(_BAYES_SMOOTHING)
        scores = values @ np.log(counts)
        # A row's score for its own class is corrected to what it would be without the row.
        own_shares = weights.take(rows) * values.data / counts[values.indices, y.take(rows)]
        corrections = values.data * np.log((1 - own_shares).clip(1e-6))
        scores[np.arange(len(y)), y] += np.bincount(rows, corrections, len(y))
        return scores


class SvmScorer:
    """An SVM that scores the rows after the first `n_known`, in folds that change with each call.

    It keeps to the terms that tell the classes apart, where texts cluster by something else.
    """

    def __init__(
        self, values: Matrix, n_classes: int, n_known: int, groups: Array, settings: Settings
    ) -> None:
        self._values, self._n_classes, self._n_known = values, n_classes, n_known
        self._groups = groups[n_known:]
        self._seeds = count(settings.random_state)
        self._n_jobs = settings.n_jobs

    def __call__(self, y: Array, weights: Array) -> Array:
        folds = deal_folds(y[self._n_known :], N_FOLDS, next(self._seeds), self._groups)
        folds = np.pad(folds, (self._n_known, 0), constant_values=-1)
        scores = np.zeros((len(y), self._n_classes), np.float32)

        def score(fold: int) -> None:
            seen = np.flatnonzero(weights * (folds != fold))
            coef, bias = fit_scaled(self._values[seen], y[seen], self._n_classes, weights[seen], _SHARPNESS)
            scores[folds == fold] = self._values[folds == fold] @ coef + bias

        map_threads(score, range(N_FOLDS), self._n_jobs)
        return scores


@dataclass(frozen=True)
class VectorScorer:
    """Class-balanced ridge regression on a teacher's vectors. Leaving a row out is a subtraction.

    All texts shape the covariance, with a class or without, so one factorisation serves every call.
    """

    whitened: Array  # (n_rows, n_dimensions); zeros for a row that was not encoded
    is_encoded: Array
    n_classes: int

    @staticmethod
    def of(data: TrainingSet) -> "VectorScorer":
        """For all of a training set's texts. If the labelled ones are too many, the classes take turns."""
        assert data.teacher
        is_encoded = np.ones(len(data.texts), bool)
        is_encoded[stratified_order(data.labelled.rows.y)[MAX_ENCODED:]] = False
        vectors = data.teacher.encode(list(compress(data.texts, is_encoded)))
        vectors -= vectors.mean(axis=0)
        axes = whitening(vectors, _RIDGE)
        whitened = np.zeros((len(is_encoded), len(axes)), np.float32)
        whitened[is_encoded] = vectors @ axes
        return VectorScorer(whitened, is_encoded, len(data.classes))

    def __call__(self, y: Array, weights: Array) -> Array:
        members = _members(y, (weights * self.is_encoded).astype(np.float32), self.n_classes).toarray()
        class_sums = self.whitened.T @ members
        class_sizes = np.maximum(members.sum(axis=0), 1e-30).astype(np.float32)
        own_part = self._leverage[:, None] * members
        return (self.whitened @ class_sums - own_part) / class_sizes

    @cached_property
    def _leverage(self) -> Array:
        return np.einsum("ij,ij->i", self.whitened, self.whitened)


def whitening(rows: Array, ridge: float) -> Array:
    """The matrix W for which W · Wᵀ inverts the centred rows' Gram matrix, with a ridge added."""
    variances, axes = np.linalg.eigh((rows.T @ rows).astype(float))
    return (axes / np.sqrt(variances.clip(0) + ridge * variances.mean() + 1e-12)).astype(np.float32)


def fit_scaled(
    values: Matrix, y: Array, n_classes: int, weights: Array, sharpness: float, damping: Array | float = 1.0
) -> LinearWeights:
    """An SVM on CSR rows, with each term scaled by `term_scales` to the power `sharpness`, and by `damping`.

    Training uses a power of 1. A higher one leans on the terms that tell the classes apart by themselves,
    which are those that mean the same elsewhere. Among many classes few terms do, so the power falls to 1.
    """
    power = 1 + (sharpness - 1) / np.log2(n_classes)
    scales = (term_scales(ContingencyTable.count(values, y, n_classes, weights)) ** power * damping).astype(
        np.float32
    )
    scaled = with_data(values, values.data * scales.take(values.indices))
    squares = np.repeat(weights, np.diff(values.indptr)) * scaled.data**2
    norm = np.float32(np.sqrt(squares.sum() / weights.sum()) or 1)
    scaled.data /= norm
    coef, bias = Svm(y, n_classes, weights).fit(scaled)
    return LinearWeights(coef * (scales / norm)[:, None], bias)


def rank_in_class(y: Array) -> Array:
    """How many rows of its class come before each row.

    >>> rank_in_class(np.array([1, 0, 1, 1])).tolist()
    [0, 0, 1, 2]
    """
    order = np.argsort(y, kind="stable")
    rank = np.empty(len(y), int)
    rank[order] = np.arange(len(y)) - np.searchsorted(y[order], y[order])
    return rank


def stratified_order(y: Array) -> Array:
    """The rows, with the classes taking turns, so that the first few cover as many classes as they can."""
    return np.argsort(rank_in_class(y), kind="stable")


def spread(scores: Array) -> float:
    """The usual deviation of a class's scores, by which those of different fits are made comparable."""
    return float(np.sqrt(scores.var(axis=0).mean())) or 1.0


def standardised(scores: Array, by: slice = slice(None)) -> Array:
    """The scores less what all classes share, with a `spread` of 1 over the rows `by`."""
    scores = scores - scores.mean(axis=1, keepdims=True)
    return scores / spread(scores[by])


def _class_totals(values: Matrix, members: Matrix) -> Array:
    """The sum of each column over each class's rows, shape (n_columns, n_classes)."""
    if members.shape[1] < 16:  # A dense product is the quicker one with few classes.
        return values.T @ members.toarray()
    return (members.T @ values).T.toarray("C")


def _members(y: Array, weights: Array, n_classes: int) -> Matrix:
    """Each row's weight, in the column of its class."""
    return sparse.csr_matrix((weights, y, np.arange(len(y) + 1)), (len(y), n_classes))
