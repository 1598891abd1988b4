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
    """The mean F1 of the classes that occur in `y`.

    >>> round(macro_f1(np.array([0, 0, 1]), np.array([0, 1, 1]), np.ones(3)), 3)
    0.667
    """
    return float(_f1_and_sizes(y, predicted, weights)[0].mean())


def macro_f1_error(y: Array, predicted: Array, weights: Array) -> float:
    """Roughly the standard error of `macro_f1`, taking each class's F1 as a rate over its rows."""
    f1, sizes = _f1_and_sizes(y, predicted, weights)
    return float(np.sqrt((f1 * (1 - f1) / sizes).sum()) / len(f1))


def beats_chance(y: Array, predicted: Array) -> bool:
    """Whether more rows are right than the two sets of class shares explain, by more than noise."""
    size = max(y.max(), predicted.max()) + 1
    chance = np.bincount(y, minlength=size) @ np.bincount(predicted, minlength=size) / len(y)
    return bool((y == predicted).sum() > chance + np.sqrt(min(chance, len(y) - chance)))


def _f1_and_sizes(y: Array, predicted: Array, weights: Array) -> tuple[Array, Array]:
    size = max(y.max(), predicted.max()) + 1
    actual, guessed = np.bincount(y, weights, size), np.bincount(predicted, weights, size)
    right = np.bincount(y, weights * (y == predicted), size)
    return ratio(2 * right, actual + guessed)[actual > 0], np.bincount(y, minlength=size)[actual > 0]
