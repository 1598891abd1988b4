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
from termsift.learn.class_words import class_texts
from termsift.learn.settings import Settings
from termsift.learn.training_set import TrainingSet
from termsift.linear.folds import deal_folds
from termsift.linear.statistics import ratio
from termsift.linear.svm import LinearWeights, Svm
from termsift.select.candidates import idf, term_scales
from termsift.select.tally import Tally
from termsift.teach.encoder import MAX_ENCODED

Scorer: TypeAlias = Callable[[Array, Array], Array]

N_FOLDS = 3
_SHARPNESS = 2.0
_BAYES_SMOOTHING = 0.1
# The ridge penalty, in units of the mean variance of the vectors' dimensions.
_RIDGE = 5.0
# A class's name counts as so many rows, if the names and the classes' means have at least this cosine.
_NAME_ROWS, _NAMES_AGREE = 3.0, 0.1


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
        masses = np.bincount(y, weights * self._masses, self._n_classes)
        weights = (weights * ratio(masses.mean(), masses)[y]).astype(np.float32)
        members = _members(y, weights, self._n_classes)
        uses = np.float32(_BAYES_SMOOTHING) + (
            values.T @ members.toarray() if self._n_classes < 16 else (members.T @ values).T.toarray("C")
        )
        scores = values @ np.log(uses)
        others = 1 - weights.take(rows) * values.data / uses[values.indices, y.take(rows)]
        scores[np.arange(len(y)), y] += np.bincount(rows, values.data * np.log(others.clip(1e-6)), len(y))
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
    names: Array  # (n_classes, n_dimensions): each class's name and description, or zeros

    @staticmethod
    def of(data: TrainingSet) -> "VectorScorer":
        """For all of a training set's texts. If the labelled ones are too many, the classes take turns."""
        assert data.teacher
        is_encoded = np.ones(len(data.texts), bool)
        is_encoded[in_turns(data.labelled.rows.y)[MAX_ENCODED:]] = False
        vectors = data.teacher.encode(list(compress(data.texts, is_encoded)))
        mean = vectors.mean(axis=0)
        vectors -= mean
        axes = whitening(vectors, _RIDGE)
        whitened, names = (np.zeros((n, len(axes)), np.float32) for n in (len(is_encoded), len(data.classes)))
        whitened[is_encoded] = vectors @ axes
        if not data.is_new_domain and (
            named := class_texts(data.settings, data.labelled, data.dataset.background)
        ):
            names[list(map(data.classes.index, named))] = (
                data.teacher.encode(list(named.values())) - mean
            ) @ axes
        return VectorScorer(whitened, is_encoded, len(data.classes), names)

    def __call__(self, y: Array, weights: Array) -> Array:
        """`y` may also be tags, of shape (n_rows, n_classes)."""
        weights = (weights * self.is_encoded).astype(np.float32)
        members = y * weights[:, None] if y.ndim == 2 else _members(y, weights, self.n_classes).toarray()
        sums, sizes = self.whitened.T @ members, np.maximum(members.sum(axis=0), 1e-30)
        if _cosine(sums / sizes, self.names.T) > _NAMES_AGREE:
            sums, sizes = sums + _NAME_ROWS * self.names.T, sizes + _NAME_ROWS * self.names.any(axis=1)
        return (self.whitened @ sums - self._leverage[:, None] * members) / sizes.astype(np.float32)

    @cached_property
    def _leverage(self) -> Array:
        return np.einsum("ij,ij->i", self.whitened, self.whitened)


def whitening(rows: Array, ridge: float) -> Array:
    """The matrix W for which W · Wᵀ inverts the centred rows' Gram matrix, with a ridge added."""
    variances, axes = np.linalg.eigh((rows.T @ rows).astype(float))
    return (axes / np.sqrt(variances.clip(0) + ridge * variances.mean() + 1e-12)).astype(np.float32)


def tf_idf(values: Matrix) -> Matrix:
    """CSR rows, weighted by idf and of length 1."""
    weighted = values.data * idf(values.getnnz(axis=0), values.shape[0]).astype(np.float32).take(
        values.indices
    )
    norms = np.sqrt(with_data(values, weighted**2) @ np.ones(values.shape[1], np.float32))
    return with_data(values, weighted / np.repeat(norms, np.diff(values.indptr)))


def fit_scaled(
    values: Matrix, y: Array, n_classes: int, weights: Array, sharpness: float, damping: Array | float = 1.0
) -> LinearWeights:
    """An SVM on CSR rows, with each term scaled by `term_scales` to the power `sharpness`, and by `damping`.

    Training uses a power of 1. A higher one leans on the terms that tell the classes apart by themselves,
    which are those that mean the same elsewhere. Among many classes few terms do, so the power falls to 1.
    """
    power = 1 + (sharpness - 1) / np.log2(n_classes)
    scales = (term_scales(Tally.count(values, y, n_classes, weights)) ** power * damping).astype(np.float32)
    scaled = with_data(values, values.data * scales.take(values.indices))
    squares = np.repeat(weights, np.diff(values.indptr)) * scaled.data**2
    norm = np.float32(np.sqrt(squares.sum() / weights.sum()) or 1)
    scaled.data /= norm
    coef, bias = Svm(y, n_classes, weights).fit(scaled)
    return LinearWeights(coef * (scales / norm)[:, None], bias)


def rank_in_class(y: Array, by: Array | None = None) -> Array:
    """How many rows of its class come before each row, in their order or in rising order of `by`.

    >>> rank_in_class(np.array([1, 0, 1, 1])).tolist()
    [0, 0, 1, 2]
    """
    order = np.argsort(y, kind="stable") if by is None else np.lexsort((by, y))
    rank = np.empty(len(y), int)
    rank[order] = np.arange(len(y)) - np.searchsorted(y[order], y[order])
    return rank


def in_turns(y: Array) -> Array:
    """The rows, with the classes taking turns, so that any start of them has every class that it can."""
    return np.argsort(rank_in_class(y), kind="stable")


def spread(scores: Array) -> float:
    """The usual deviation of a class's scores, by which those of different fits are made comparable."""
    return float(np.sqrt(scores.var(axis=0).mean())) or 1.0


def standardised(scores: Array, by: slice = slice(None)) -> Array:
    """The scores less what all classes share, with a `spread` of 1 over the rows `by`."""
    scores = scores - scores.mean(axis=1, keepdims=True)
    return scores / spread(scores[by])


def _cosine(first: Array, second: Array) -> float:
    """The cosine of two matrices, rows by classes, less what all classes share. 0 if one is flat."""
    first, second = (one - one.mean(axis=1, keepdims=True) for one in (first, second))
    return float((first * second).sum() / (np.linalg.norm(first) * np.linalg.norm(second) or 1))


def _members(y: Array, weights: Array, n_classes: int) -> Matrix:
    """Each row's weight, in the column of its class."""
    return sparse.csr_matrix((weights, y, np.arange(len(y) + 1)), (len(y), n_classes))
