"""Forward selection: add terms in growing batches, by what each would add to the present model."""

from collections.abc import Iterator, Sequence

import numpy as np

from termsift.core.arrays import Array, Matrix
from termsift.core.compiled import kernel
from termsift.linear.svm import LinearWeights, Svm

# Small steps matter early, when each new term changes what the next should be.
_STEPS = (10, 25, 50, 100, 150, 200, 300, 500, 700, 1000, 2000, 4000, 8000, 16_000)
# Two terms of one batch would add much the same to the model if their rows had a higher cosine than this.
_MAX_COSINE = 0.5
# The columns that are considered for a batch, as a multiple of its size.
_SHORTLIST_FACTOR = 4

_u = np.uint64


def forward_path(
    values: Matrix, svm: Svm, counts: Sequence[int], n_fixed: int = 0
) -> Iterator[tuple[Array, LinearWeights]]:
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
    """The `wanted` unchosen columns that would lower the loss most, without any two that are alike."""
    is_free = np.ones(values.shape[1], bool)
    is_free[chosen] = False
    free = np.flatnonzero(is_free)
    if wanted == len(free):
        return free
    gains = svm.gains(values, free)
    n_shortlisted = min(_SHORTLIST_FACTOR * wanted, len(free))
    least_gain = np.partition(gains, -n_shortlisted)[-n_shortlisted]
    best = np.flatnonzero((gains >= least_gain) & (gains > 0))
    shortlist = free[best[np.argsort(-gains[best], kind="stable")]]

    indptr, indices = values.indptr.astype(np.int64), np.asarray(values.indices, np.int32)
    batch = take_dissimilar(indptr, indices, values.shape[0], shortlist, wanted, _MAX_COSINE)
    is_free[batch] = False
    next_in_rank = np.flatnonzero(is_free)[: wanted - len(batch)]
    return np.concatenate([batch, next_in_rank])


@kernel
def take_dissimilar(
    indptr: Array, indices: Array, n_rows: int, columns: Array, wanted: int, limit: float
) -> Array:
    """Up to `wanted` of `columns`, skipping any whose rows have a cosine over `limit` with a taken one."""
    taken, sizes = np.empty(wanted, np.int64), np.empty(wanted, np.int64)
    # For each row, a linked list of the taken columns that contain it.
    newest = np.zeros(n_rows, np.uint32)
    links = np.empty(((indptr[columns + 1] - indptr[columns]).sum() + 1, 2), np.uint32)
    shared, neighbours = np.zeros(wanted, np.int64), np.empty(wanted + 1, np.uint32)
    n_taken, n_links = 0, 1
    for column in columns:
        if n_taken == wanted:
            break
        rows = indices[indptr[column] : indptr[column + 1]]
        # Such an overlap is a quarter of the rows at least, so a sample of them shows it.
        stride = max(1, len(rows) // 256)
        n_neighbours = 0
        for row in rows[::stride]:
            link = newest[_u(row)]
            while link:
                other = neighbours[n_neighbours] = links[link, 0]
                n_neighbours += shared[other] == 0
                shared[other] += stride
                link = links[link, 1]
        is_dissimilar = True
        for other in neighbours[:n_neighbours]:
            is_dissimilar &= shared[other] ** 2 <= limit**2 * len(rows) * sizes[other]
            shared[other] = 0
        if is_dissimilar:
            for row in rows:
                links[n_links, 0], links[n_links, 1] = n_taken, newest[_u(row)]
                newest[_u(row)] = n_links
                n_links += 1
            taken[n_taken], sizes[n_taken] = column, len(rows)
            n_taken += 1
    return taken[:n_taken]
