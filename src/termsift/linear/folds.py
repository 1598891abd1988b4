"""Deal rows into folds."""

import numpy as np

from termsift.core.arrays import Array

# Folds share their training texts, which multiplies the variance of a score by about this. With 1, an
# interval holds the score on new texts only four times in five.
FOLD_VARIANCE = 2.0


def deal_folds(y: Array, n_folds: int, seed: int, groups: Array | None = None) -> Array:
    """Each row's fold. Classes spread evenly over the folds, and rows of one group stay together.

    >>> deal_folds(np.array([0, 0, 0, 1, 1]), 2, seed=0, groups=np.array([7, 7, 8, 9, 10])).tolist()
    [0, 0, 1, 0, 1]
    """
    groups = np.arange(len(y)) if groups is None else groups
    _, first_rows, group_of_row = np.unique(groups, return_index=True, return_inverse=True)
    order = np.random.default_rng(seed).permutation(len(first_rows))
    order = order[np.argsort(y[first_rows[order]], kind="stable")]
    fold_of_group = np.empty(len(order), np.int64)
    fold_of_group[order] = np.arange(len(order)) % n_folds
    return fold_of_group[group_of_row]
