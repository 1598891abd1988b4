"""Scores of predictions. Classes are numbered from 0, and each row may have a weight."""

import numpy as np

from termsift.core.arrays import Array


def confusion_cells(y: Array, predicted: Array, weights: Array) -> list[tuple[int, int, float]]:
    """The confusion matrix without its zeros, as (true class, predicted class, weight of rows)."""
    pairs, cell_of_row = np.unique(np.column_stack([y, predicted]), axis=0, return_inverse=True)
    totals = np.bincount(cell_of_row.ravel(), weights, len(pairs))
    return [
        (true, guess, total)
        for (true, guess), total in zip(pairs.tolist(), totals.tolist(), strict=True)
        if total
    ]


def ratio(part: Array, whole: Array) -> Array:
    """`part / whole`, and 0 where the whole is 0."""
    return np.divide(part, whole, out=np.zeros(np.broadcast(part, whole).shape), where=whole != 0)


def macro_f1(y: Array, predicted: Array, weights: Array) -> float:
    """The mean F1 of the classes that occur in `y`. Tags have shape (n_rows, n_tags), in `predicted` too.

    >>> round(macro_f1(np.array([0, 0, 1]), np.array([0, 1, 1]), np.ones(3)), 3)
    0.667
    """
    if y.ndim == 2:
        right, actual, guessed = (
            np.einsum("i,ik->k", weights, part) for part in (y & predicted, y, predicted)
        )
    else:
        size = max(y.max(), predicted.max()) + 1
        actual, guessed = np.bincount(y, weights, size), np.bincount(predicted, weights, size)
        right = np.bincount(y, weights * (y == predicted), size)
    return float(ratio(2 * right, actual + guessed).sum() / max(np.count_nonzero(actual), 1))


def difference_error(y: Array, first: Array, second: Array) -> float:
    """Roughly the standard error of the gap in `macro_f1` between two sets of predictions for the same rows.

    Only rows on which they differ add to it. One more such row is assumed, so that a few rows prove nothing.
    """
    if y.ndim == 2:
        stakes = 1 / (2 * np.maximum(y.sum(axis=0), 1) * y.shape[1])
        return float(np.sqrt(((first != second).sum(axis=0) * stakes**2).sum() + (stakes**2).mean()))
    sizes = np.bincount(y, minlength=max(first.max(), second.max()) + 1)
    stakes = ratio(np.ones(len(sizes)), 2 * sizes * np.count_nonzero(sizes))
    differs = (first == y) != (second == y)
    wrong = np.where(first == y, second, first)[differs]
    return float(
        np.sqrt(((stakes[y[differs]] + stakes[wrong]) ** 2).sum() + (2 * stakes[sizes > 0].mean()) ** 2)
    )


def tag_confusion(y: Array, predicted: Array, weights: Array) -> Array:
    """Each tag's true positives, false positives, false negatives and true negatives, shape (n_tags, 4)."""
    kinds = y & predicted, ~y & predicted, y & ~predicted, ~y & ~predicted
    return np.column_stack([np.einsum("i,ik->k", weights, kind) for kind in kinds])
