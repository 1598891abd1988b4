"""Names for the array types in signatures, and the one sparse idiom that every package uses."""

from typing import Any, TypeAlias

from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
# A SciPy sparse matrix or, where a signature says so, anything that converts to one. SciPy ships no types.
Matrix: TypeAlias = Any


def with_data(matrix: Matrix, data: Array) -> Matrix:
    """A CSR or CSC matrix with other values in the same cells."""
    return type(matrix)((data, matrix.indices, matrix.indptr), matrix.shape)
