"""Kernels that read some rows of a corpus's CSC matrix in one pass, as every fit does."""

import numpy as np

from termsift.core.arrays import Array
from termsift.core.compiled import kernel

_u = np.uint64


@kernel
def sum_by_class(
    indptr: Array,
    rows: Array,
    y: Array,
    weights: Array,
    n_classes: int,
    starts: Array,
    classes: Array,
    sums: Array,
) -> int:
    """Sum the weights of the rows that contain each column, by class, and return the number of cells.

    The sums go into `starts`, `classes` and `sums`, which are the parts of a CSC matrix, classes by columns.
    """
    totals, n_cells = np.zeros(n_classes), 0
    for column in range(len(indptr) - 1):
        first = n_cells
        for at in range(_u(indptr[column]), _u(indptr[column + 1])):
            k, weight = _u(y[_u(rows[at])]), weights[_u(rows[at])]
            classes[_u(n_cells)] = k
            n_cells += (totals[k] == 0) & (weight != 0)
            totals[k] += weight
        for cell in range(_u(first), _u(n_cells)):
            sums[cell], totals[_u(classes[cell])] = totals[_u(classes[cell])], 0
        starts[column + 1] = n_cells
    return n_cells


@kernel
def take_scaled(
    indptr: Array,
    rows: Array,
    values: Array,
    columns: Array,
    new_rows: Array,
    scales: Array,
    starts: Array,
    taken_rows: Array,
    taken: Array,
) -> int:
    """Copy some columns with each row scaled and renumbered, and return the number of cells.

    The copy goes into `starts`, `taken_rows` and `taken`, which are the parts of a CSC matrix. A row whose
    number in `new_rows` is -1 is left out.
    """
    n_cells = 0
    for i in range(len(columns)):
        for at in range(_u(indptr[columns[i]]), _u(indptr[columns[i] + 1])):
            row = _u(rows[at])
            taken_rows[_u(n_cells)], taken[_u(n_cells)] = new_rows[row], values[at] * scales[row]
            n_cells += new_rows[row] >= 0
        starts[i + 1] = n_cells
    return n_cells
