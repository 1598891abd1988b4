"""Tf-idf vectors of length 1, for comparing texts with each other."""

import numpy as np

from termsift.core.arrays import Array, Matrix, with_data
from termsift.select.candidates import idf


def column_idf(values: Matrix) -> Array:
    """The inverse document frequency of each column, shape (n_columns,)."""
    return idf(values.getnnz(axis=0), values.shape[0]).astype(np.float32)


def tf_idf(values: Matrix, idfs: Array | None = None) -> Matrix:
    """CSR rows, weighted by `idfs` and scaled to length 1. By default the idf is that of these rows."""
    idfs = column_idf(values) if idfs is None else idfs
    weighted = with_data(values, values.data * idfs.take(values.indices))
    return l2_normalised(weighted)


def l2_normalised(rows: Matrix) -> Matrix:
    """CSR rows, each scaled to length 1."""
    squares = with_data(rows, rows.data**2)
    lengths = np.sqrt(squares @ np.ones(rows.shape[1], np.float32))
    return with_data(rows, rows.data / np.repeat(lengths, np.diff(rows.indptr)))
