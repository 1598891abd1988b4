"""The kernel that keeps near-copies of a term out of one batch of forward selection."""

import numpy as np

from termsift.core.arrays import Array
from termsift.core.compiled import kernel

_u = np.uint64


@kernel
def pick_apart(
    indptr: Array, indices: Array, n_rows: int, columns: Array, wanted: int, limit: float
) -> Array:
    """Take `wanted` columns in order, but none whose rows have a cosine over `limit` with a taken one's."""
    taken, sizes = np.empty(wanted, np.int64), np.empty(wanted, np.int64)
    # For each row, a linked list of the taken columns that hold it.
    newest = np.zeros(n_rows, np.uint32)
    links = np.empty(((indptr[columns + 1] - indptr[columns]).sum() + 1, 2), np.uint32)
    shared, met = np.zeros(wanted, np.int64), np.empty(wanted + 1, np.uint32)
    n_taken, n_links = 0, 1
    for column in columns:
        if n_taken == wanted:
            break
        rows = indices[indptr[column] : indptr[column + 1]]
        # Such an overlap is a quarter of the rows at least, so a sample of them shows it.
        stride = max(1, len(rows) // 256)
        n_met = 0
        for row in rows[::stride]:
            link = newest[_u(row)]
            while link:
                other = met[n_met] = links[link, 0]
                n_met += shared[other] == 0
                shared[other] += stride
                link = links[link, 1]
        apart = True
        for other in met[:n_met]:
            apart &= shared[other] ** 2 <= limit**2 * len(rows) * sizes[other]
            shared[other] = 0
        if apart:
            for row in rows:
                links[n_links, 0], links[n_links, 1] = n_taken, newest[_u(row)]
                newest[_u(row)] = n_links
                n_links += 1
            taken[n_taken], sizes[n_taken] = column, len(rows)
            n_taken += 1
    return taken[:n_taken]
