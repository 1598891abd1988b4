"""Names for the types in signatures, and the few array idioms that every package uses."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
# A SciPy sparse matrix or, where a signature says so, anything that converts to one. SciPy ships no types.
Matrix: TypeAlias = Any
Label: TypeAlias = str | bool | int | float


def with_data(matrix: Matrix, data: Array) -> Matrix:
    """A CSR or CSC matrix with other values in the same cells."""
    return type(matrix)((data, matrix.indices, matrix.indptr), matrix.shape)


def label_array(labels: Sequence[Label]) -> Array:
    """Labels as an array that gives each one back exactly."""
    # NumPy's own types would drop a string's trailing NULs, and round whole numbers past 64 bits.
    is_exact = not any(isinstance(label, str) or abs(label) >= 2**63 for label in labels)
    return np.array(labels, dtype=None if is_exact else object)


def softmax(scores: Array) -> Array:
    """Scores, shape (n_texts, n_classes), as probabilities."""
    odds = np.exp(scores - scores.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)


def sigmoid(scores: Array) -> Array:
    """Log-odds as probabilities."""
    return 0.5 + 0.5 * np.tanh(scores / 2)
