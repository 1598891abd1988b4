"""Diversity sampling: choose the texts that, between them, are most like all the others."""

import heapq
from collections.abc import Iterator
from itertools import islice

import numpy as np
from scipy import sparse

from termsift.core import progress
from termsift.core.arrays import Array, Matrix
from termsift.select.tf_idf import tf_idf
from termsift.semisupervised.encoder import Teacher, unit_rows
from termsift.training.features.vocabulary import count_rows
from termsift.training.settings import Settings

# A text can stand for this many times its fair share of the others, in bounds.
_REACH = 3
_NEIGHBOURS = 20, 300
_BLOCK = 500


def diversity_sample(
    texts: list[str], chosen: list[str], n: int, teacher: Teacher | None, settings: Settings
) -> list[int]:
    """The positions of `n` texts that, with those `chosen` already, are most like all others, best first."""
    both = [*texts, *chosen]
    vectors = _centred(teacher.encode(both)) if teacher else _term_vectors(both, settings)
    k = int(np.clip(_REACH * len(texts) // (n + len(chosen)), *_NEIGHBOURS))
    neighbours, cosines = nearest(vectors, len(texts), k)
    is_candidate = np.arange(len(both)) < len(texts)
    return list(islice(facility_location(neighbours, cosines, is_candidate, ~is_candidate), n))


def _centred(vectors: Array) -> Array:
    """Unit vectors less their mean, since what all the texts share says nothing about which are alike."""
    return unit_rows(vectors - vectors.mean(axis=0))


def _term_vectors(texts: list[str], settings: Settings) -> Matrix:
    support = np.full(len(texts), 0.5)
    found = count_rows(texts, support, settings).found
    usable = found.usable(np.ones(len(texts), bool), support)
    return tf_idf(settings.weighting.of_matrix(found.counts[:, usable]).tocsr())


def nearest(vectors: Matrix, n_candidates: int, k: int) -> tuple[Array, Array]:
    """Each row's `k` nearest among the first `n_candidates`, and their cosines, shape (n_rows, k)."""
    free, k, parts = vectors[:n_candidates].T, min(k, n_candidates), []
    free = free.tocsr() if sparse.issparse(free) else free
    for start in range(0, vectors.shape[0], _BLOCK):
        progress.advance("Comparing texts", start, vectors.shape[0])
        cosines = vectors[start : start + _BLOCK] @ free
        cosines = cosines.toarray() if sparse.issparse(cosines) else cosines
        best = np.argpartition(-cosines, k - 1, axis=1)[:, :k].astype(np.int32)
        parts.append((best, np.take_along_axis(cosines, best, axis=1)))
    neighbours, cosines = map(np.concatenate, zip(*parts, strict=True))
    return neighbours, cosines


def facility_location(
    neighbours: Array, cosines: Array, is_candidate: Array, is_chosen: Array, weights: Array | None = None
) -> Iterator[int]:
    """The candidate rows, by lazy greedy facility location.

    Each adds most to the sum, over all rows, of the cosine with the nearest chosen row. `neighbours` and
    `cosines` are from `nearest`, and `weights`, of the same shape, say how much each pair counts.

    >>> neighbours, cosines = np.array([[0, 1], [1, 0], [2, 1]]), np.array([[1, 0.9], [1, 0.8], [1, 0.1]])
    >>> list(facility_location(neighbours, cosines, np.ones(3, bool), np.zeros(3, bool)))
    [0, 2, 1]
    """
    weights = np.ones_like(cosines) if weights is None else weights
    best_cosine = np.zeros(len(neighbours), np.float32)
    np.maximum.at(best_cosine, neighbours[is_chosen], cosines[is_chosen])

    def gain(rows: Array | int) -> Array:
        improvements = np.maximum(cosines[rows] - best_cosine[neighbours[rows]], 0)
        return (weights[rows] * improvements).sum(axis=-1)

    # A row's gain can only fall, so its last gain is an upper bound, and most rows need no new one.
    candidates = np.flatnonzero(is_candidate)
    queue = list(zip((-gain(candidates)).tolist(), candidates.tolist(), strict=True))
    heapq.heapify(queue)
    while queue:
        _, row = heapq.heappop(queue)
        priority = -float(gain(row))
        if queue and priority > queue[0][0]:
            heapq.heappush(queue, (priority, row))
        else:
            best_cosine[neighbours[row]] = np.maximum(best_cosine[neighbours[row]], cosines[row])
            yield row
