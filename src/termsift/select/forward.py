"""Forward selection: add terms in growing batches, by what each would add to the present model."""

from collections.abc import Iterator, Sequence

import numpy as np

from termsift.core.arrays import Array, Matrix
from termsift.linear.svm import Svm, Weights
from termsift.select.forward_kernels import pick_apart

# Small steps matter early, when each new term changes what the next should be.
_STEPS = (10, 25, 50, 100, 150, 200, 300, 500, 700, 1000, 2000, 4000, 8000, 16_000)
_MAX_OVERLAP = 0.5


def forward_path(
    values: Matrix, svm: Svm, counts: Sequence[int], n_fixed: int = 0
) -> Iterator[tuple[Array, Weights]]:
    """For each of the rising `counts`, yield that many columns and the SVM's weights for them.

    `values` is CSC with its columns in rank order; the first `n_fixed` are always in. Where no further
    column would lower the loss, as once the classes are separated, the ranking fills the batch.
    """
    chosen = np.arange(n_fixed)
    weights = svm.fit(values[:, chosen])
    for count in sorted({*counts, *(step for step in _STEPS if step < counts[-1])}):
        wanted = min(count, values.shape[1]) - len(chosen)
        if wanted > 0:
            chosen = np.concatenate([chosen, _next_batch(values, svm, chosen, wanted)])
            weights = svm.fit(values[:, chosen])
        if count in counts:
            yield chosen, weights


def _next_batch(values: Matrix, svm: Svm, chosen: Array, wanted: int) -> Array:
    is_free = np.ones(values.shape[1], bool)
    is_free[chosen] = False
    free = np.flatnonzero(is_free)
    if wanted == len(free):
        return free
    gains = svm.gains(values, free)
    best = np.flatnonzero(
        gains >= np.partition(gains, -min(4 * wanted, len(free)))[-min(4 * wanted, len(free))]
    )
    best = best[np.argsort(-gains[best], kind="stable")]
    parts = values.indptr.astype(np.int64), np.asarray(values.indices, np.int32), values.shape[0]
    batch = pick_apart(*parts, free[best[gains[best] > 0]], wanted, _MAX_OVERLAP)
    is_free[batch] = False
    return np.concatenate([batch, np.flatnonzero(is_free)[: wanted - len(batch)]])
