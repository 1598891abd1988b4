"""The middle step: logistic regression on a teacher's vectors, stacked with the scores of the terms."""

import io
from collections import OrderedDict
from collections.abc import Callable
from threading import Lock
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from termsift.core import progress
from termsift.core.arrays import Array, sigmoid
from termsift.semisupervised.encoder import MAX_ENCODED, Teacher

# There is room for all the texts of a fit, and as many that have come in since.
_CACHED_VECTORS = 2 * MAX_ENCODED
_BATCH = 64
_N_FOLDS = 3
# The inverse of the penalty, as scikit-learn's C, for centred vectors whose mean square length is 1.
_C = 20
_MAX_ITERATIONS = 100


class VectorCache:
    """A teacher's vectors, of which those used last are kept in memory. Threads may share it."""

    def __init__(self, teacher: Teacher) -> None:
        self._teacher = teacher
        self._vectors = OrderedDict[str, Array]()
        self._lock = Lock()
        # Two objects of one type have one name, but need not be the same encoder.
        self.name = f"{teacher.name}, {self.encode(['One text.']).shape[1]} dimensions"

    def encode(self, texts: list[str]) -> Array:
        """A unit vector for each of one or more texts, shape (n_texts, n_dimensions)."""
        # Texts of one length need no padding.
        distinct = sorted(dict.fromkeys(texts), key=len)
        found: dict[str, Array] = {}
        for start in range(0, len(distinct), _BATCH):
            found |= self._encode_batch(distinct[start : start + _BATCH])
        return np.array([found[text] for text in texts])

    def _encode_batch(self, texts: list[str]) -> dict[str, Array]:
        with self._lock:
            if new := [text for text in texts if text not in self._vectors]:
                self._vectors.update(zip(new, map(np.copy, self._teacher.unit_vectors(new)), strict=True))
            for text in texts:
                self._vectors.move_to_end(text)
            while len(self._vectors) > _CACHED_VECTORS:
                self._vectors.popitem(last=False)
            return {text: self._vectors[text] for text in texts}


class TeacherWeights(NamedTuple):
    """A text's scores are `of_terms` times those of the terms, plus its vector times `coef`, plus `bias`."""

    of_terms: Array  # one number
    coef: Array  # (n_dimensions, n_classes)
    bias: Array  # (n_classes,)

    def scores(self, term_scores: Array, vectors: Array) -> Array:
        return self.of_terms * term_scores + vectors @ self.coef + self.bias

    def to_bytes(self) -> bytes:
        stream = io.BytesIO()
        np.savez(stream, of_terms=self.of_terms, coef=self.coef, bias=self.bias)
        return stream.getvalue()

    @staticmethod
    def from_bytes(content: bytes) -> "TeacherWeights":
        return TeacherWeights(**np.load(io.BytesIO(content), allow_pickle=False))


def fit_teacher_weights(
    vectors: Array, targets: Array, has_tags: bool, held_out_rows: Array, term_scores: Array
) -> TeacherWeights:
    """The regression on all the rows, and the two weights under which the held-out scores are likeliest.

    `targets` says whether each row has each class, shape (n_rows, n_classes). The rows must be in a random
    order. `term_scores` are the terms' held-out scores for the `held_out_rows`.
    """
    centre = vectors.mean(axis=0)
    scale = np.sqrt(vectors.var(axis=0).sum()) or np.float32(1)
    features = np.column_stack([(vectors - centre) / scale, np.ones(len(vectors), np.float32)])
    weights = _fit_logistic(features, targets, has_tags)

    vector_scores = np.zeros(targets.shape)
    folds = np.arange(len(features)) % _N_FOLDS
    for fold in range(_N_FOLDS):
        progress.advance("Fitting the teacher's step", fold, _N_FOLDS)
        is_seen = folds != fold
        vector_scores[~is_seen] = features[~is_seen] @ _fit_logistic(
            features[is_seen], targets[is_seen], has_tags
        )
    both = np.array([term_scores, vector_scores[held_out_rows]])
    of_terms, of_vectors = _fit_stacking(both, targets[held_out_rows], has_tags)

    coef = of_vectors * weights[:-1] / scale
    return TeacherWeights(np.array(of_terms), coef, of_vectors * weights[-1] - centre @ coef)


def _fit_logistic(features: Array, targets: Array, has_tags: bool) -> Array:
    """The weights of a penalised logistic regression, shape (n_features, n_classes).

    Unlike scikit-learn's it takes classes and tags alike, and a class that the rows lack.
    """
    shape = features.shape[1], targets.shape[1]

    def objective(flat: Array) -> tuple[float, Array]:
        loss, residuals = _log_loss(features @ flat.reshape(shape).astype(np.float32), targets, has_tags)
        return loss + flat @ flat / (2 * _C), (features.T @ residuals).ravel() + flat / _C

    return _minimum(objective, np.zeros(shape).ravel()).reshape(shape)


def _fit_stacking(scores: Array, targets: Array, has_tags: bool) -> Array:
    """The weight of each model's scores, which have shape (n_models, n_rows, n_classes)."""
    even = np.full(len(scores), 1 / len(scores))

    # The penalty keeps the weights finite where every held-out row is right.
    def objective(weights: Array) -> tuple[float, Array]:
        loss, residuals = _log_loss(np.tensordot(weights, scores, 1), targets, has_tags)
        gap = weights - even
        return loss + gap @ gap / 2, np.tensordot(scores, residuals, 2) + gap

    return _minimum(objective, even)


def _log_loss(scores: Array, targets: Array, has_tags: bool) -> tuple[float, Array]:
    """The total log loss of these scores, and its gradient with respect to them."""
    if has_tags:
        return float(np.logaddexp(0, np.where(targets, -scores, scores)).sum()), sigmoid(scores) - targets
    log_probabilities = log_softmax(scores, axis=1)
    return -float(log_probabilities[targets].sum()), np.exp(log_probabilities) - targets


def _minimum(objective: Callable[[Array], tuple[float, Array]], start: Array) -> Array:
    options = {"maxiter": _MAX_ITERATIONS, "ftol": 1e-4}
    return minimize(objective, start, jac=True, method="L-BFGS-B", options=options).x
