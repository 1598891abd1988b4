"""Choose the texts that are worth labelling: those that, between them, are most like all the others.

Such texts are short and typical, and a score on them alone would flatter. So some are drawn at random.
"""

from collections.abc import Collection
from typing import Any

import numpy as np

from termsift.core.arrays import Array
from termsift.core.errors import TermsiftError
from termsift.data.dataset import Dataset
from termsift.data.sampling import text_key
from termsift.labelling.diversity import diversity_sample
from termsift.semisupervised.encoder import Teacher
from termsift.semisupervised.reading import sample_unlabelled
from termsift.training.settings import Settings

# Every two texts are compared, so the choice is made among a sample, whose size has these bounds.
_SAMPLE_PER_SUGGESTION = 25
_SAMPLE = 5_000, 20_000
# Every fourth row is random, except in a very short sheet.
_RANDOM_EVERY, _SHORTEST_SHEET = 4, 10


def suggest_rows(
    dataset: Dataset, n: int, done: Collection[str], teacher: Teacher | None, settings: Settings
) -> list[tuple[int, dict[str, Any]]]:
    """The position and the cells of the first row that contains each of the texts to label.

    The texts that are `done` are passed over, and what they cover counts as covered. The random ones are
    those with the lowest keys, which `drawn_by_key` can tell from the filled sheet alone.
    """
    size = int(np.clip(_SAMPLE_PER_SUGGESTION * n, *_SAMPLE))
    sample = sample_unlabelled(dataset, n_classes=1, most=max(size, n) + len(done))
    taken = set(map(text_key, done))
    free = [at for at, text in enumerate(sample.texts) if text_key(text) not in taken]
    if not free:
        raise TermsiftError(f"`exclude=` holds every text of {dataset.name}, so there is none to suggest.")
    n = min(n, len(free))
    n_random = n // _RANDOM_EVERY if n >= _SHORTEST_SHEET else 0
    n_diverse = n - n_random
    drawn, rest = np.split(free, [n_random])

    some_done = sorted(taken)[:: 1 + len(taken) // size]
    already_chosen = [*some_done, *(sample.texts[at] for at in drawn[:size])]
    candidates = [sample.texts[at] for at in rest[:size]]
    order = diversity_sample(candidates, already_chosen, n_diverse, teacher, settings)
    diverse = np.append(rest[order], rest[size:])[:n_diverse]

    random_places = (_RANDOM_EVERY - 1) * np.arange(1, n_random + 1)
    rows = np.insert(diverse, random_places, drawn)
    return _rows_with(sample.rows.keys[rows], dataset)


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
