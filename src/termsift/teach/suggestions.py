"""Choose the target texts that are worth labelling."""

from typing import Any

import numpy as np

from termsift.core.arrays import Array
from termsift.core.errors import check_count
from termsift.data.dataset import Dataset
from termsift.model.model import Model
from termsift.teach.boundaries import leads
from termsift.teach.target import sample_target

_GOLDEN = (5**0.5 - 1) / 2
_BATCH_SCORES = 2_000_000


def _choose_texts(model: Model, texts: list[str], n: int) -> Array:
    """The positions of `n` of these distinct texts, spread over the model's classes and its confidence.

    The first few are spread too, for a user who stops early.
    """
    distinct = np.arange(len(texts))

    calls, margins = [], []
    for part in np.array_split(distinct, 1 + len(distinct) * len(model.classes_) // _BATCH_SCORES):
        scores = model.score_texts([texts[at] for at in part.tolist()]).scores
        calls.append(scores.argmax(axis=1))
        margins.append(leads(scores).max(axis=1))
    call, margin = np.concatenate(calls), np.concatenate(margins)
    # Every other class runs backwards, so that two classes make one line from surest to surest.
    ranked = distinct[np.lexsort((np.where(call % 2, margin, -margin), call))]
    n = min(n, len(ranked))
    chosen = ranked[(2 * np.arange(n) + 1) * len(ranked) // (2 * n)]
    return chosen[np.argsort(np.argsort((0.5 + np.arange(n) * _GOLDEN) % 1))]


def suggest_rows(model: Model, dataset: Dataset, n: int) -> list[tuple[int, dict[str, Any]]]:
    """The position and the cells of the first row that holds each of the texts to label."""
    check_count("The number of texts to suggest", n)
    sample = sample_target(dataset, len(model.classes_))
    keys = sample.rows.keys[_choose_texts(model, sample.texts, n)]
    found: dict[int, tuple[int, dict[str, Any]]] = {}
    start = 0
    for batch in dataset.batches():
        for at in np.flatnonzero(np.isin(batch.keys, keys)).tolist():
            found.setdefault(
                int(batch.keys[at]), (start + at, {name: cells[at] for name, cells in batch.cells.items()})
            )
        start += len(batch)
    return [found[key] for key in keys.tolist()]
