"""Choose the texts that are worth labelling: those that, between them, are most like all the others.

Such texts are short and typical, and a score on them alone would flatter. So some are drawn at random.
"""

import heapq
from collections.abc import Collection
from typing import Any

import numpy as np
from scipy import sparse

from termsift.core import progress
from termsift.core.arrays import Array, Matrix
from termsift.core.errors import TermsiftError
from termsift.data.dataset import Dataset
from termsift.data.sampling import text_key
from termsift.learn.settings import Settings
from termsift.learn.vocabulary import count_rows
from termsift.teach.encoder import Teacher, unit_rows
from termsift.teach.reading import sample_unlabelled
from termsift.teach.scorers import tf_idf

# Every two texts are compared, so the choice is made among a sample: so many for each suggestion, in bounds.
_FOR_EACH = 25
_SAMPLE = 5_000, 20_000
# A text can stand for this many times its fair share of the others, in bounds.
_REACH = 3
_NEIGHBOURS = 20, 300
_BLOCK = 500
# One row in so many is random, unless the sheet is shorter than the second.
_RANDOM_EVERY, _SHORTEST = 4, 10


def suggest_rows(
    dataset: Dataset, n: int, done: Collection[str], teacher: Teacher | None, settings: Settings
) -> list[tuple[int, dict[str, Any]]]:
    """The position and the cells of the first row that holds each of the texts to label.

    The texts that are `done` are passed over, and what they cover counts as covered. The random ones are
    those with the lowest keys, which `drawn_by_key` can tell from the filled sheet alone.
    """
    size = int(np.clip(_FOR_EACH * n, *_SAMPLE))
    sample = sample_unlabelled(dataset, n_classes=1, most=max(size, n) + len(done))
    taken = set(map(text_key, done))
    free = [at for at, text in enumerate(sample.texts) if text_key(text) not in taken]
    if not free:
        raise TermsiftError(f"`exclude=` holds every text of {dataset.name}, so there is none to suggest.")
    n = min(n, len(free))
    drawn, rest = np.split(free, [n // _RANDOM_EVERY if n >= _SHORTEST else 0])
    covered = [*sorted(taken)[:: 1 + len(taken) // size], *(sample.texts[at] for at in drawn[:size])]
    order = cover([sample.texts[at] for at in rest[:size]], covered, n - len(drawn), teacher, settings)
    chosen = np.append(rest[order], rest[size:])[: n - len(drawn)]
    rows = np.insert(chosen, (_RANDOM_EVERY - 1) * np.arange(1, len(drawn) + 1), drawn)
    return _rows_with(sample.rows.keys[rows], dataset)


def cover(
    texts: list[str], covered: list[str], n: int, teacher: Teacher | None, settings: Settings
) -> list[int]:
    """The positions of `n` texts that, with those `covered` already, are most like all others, best first."""
    both = [*texts, *covered]
    vectors = _centred(teacher.encode(both)) if teacher else _term_vectors(both, settings)
    k = int(np.clip(_REACH * len(texts) // (n + len(covered)), *_NEIGHBOURS))
    return _cover(*nearest(vectors, len(texts), k), len(texts), n)


def _centred(vectors: Array) -> Array:
    """Unit vectors less their mean, since what all the texts share says nothing about which are alike."""
    return unit_rows(vectors - vectors.mean(axis=0))


def _term_vectors(texts: list[str], settings: Settings) -> Matrix:
    support = np.full(len(texts), 0.5)
    found = count_rows(texts, support, settings).found
    usable = found.usable(np.ones(len(texts), bool), support)
    return tf_idf(settings.weighting.of_matrix(found.counts[:, usable]).tocsr())


def nearest(vectors: Matrix, n_free: int, k: int) -> tuple[Array, Array]:
    """The `k` rows most like each row among the first `n_free`, and their cosines, shape (n_rows, k)."""
    free, k, parts = vectors[:n_free].T, min(k, n_free), []
    free = free.tocsr() if sparse.issparse(free) else free
    for start in range(0, vectors.shape[0], _BLOCK):
        progress.advance("Comparing texts", start, vectors.shape[0])
        cosines = vectors[start : start + _BLOCK] @ free
        cosines = cosines.toarray() if sparse.issparse(cosines) else cosines
        best = np.argpartition(-cosines, k - 1, axis=1)[:, :k].astype(np.int32)
        parts.append((best, np.take_along_axis(cosines, best, axis=1)))
    neighbours, cosines = map(np.concatenate, zip(*parts, strict=True))
    return neighbours, cosines


def _cover(neighbours: Array, cosines: Array, n_free: int, n: int) -> list[int]:
    """`n` rows by greedy facility location: each adds most to all rows' cosines with their nearest choice.

    Rows after the first `n_free` are chosen already. So the start of the list is a good shorter list.
    """
    best = np.zeros(n_free, np.float32)
    np.maximum.at(best, neighbours[n_free:], cosines[n_free:])
    # A row's gain can only fall, so an old figure for it is a bound, and most rows need no new one.
    queue, chosen = [(-np.inf, row) for row in range(n_free)], list[int]()
    while queue and len(chosen) < n:
        _, row = heapq.heappop(queue)
        loss = -float(np.maximum(cosines[row] - best[neighbours[row]], 0).sum())
        if queue and loss > queue[0][0]:
            heapq.heappush(queue, (loss, row))
        else:
            chosen.append(row)
            best[neighbours[row]] = np.maximum(best[neighbours[row]], cosines[row])
    return chosen


def _rows_with(keys: Array, dataset: Dataset) -> list[tuple[int, dict[str, Any]]]:
    found: dict[int, tuple[int, dict[str, Any]]] = {}
    start = 0
    for batch in dataset.batches():
        for at in np.flatnonzero(np.isin(batch.keys, keys)).tolist():
            found.setdefault(
                int(batch.keys[at]), (start + at, {name: cells[at] for name, cells in batch.cells.items()})
            )
        start += len(batch)
    return [found[key] for key in keys.tolist()]
