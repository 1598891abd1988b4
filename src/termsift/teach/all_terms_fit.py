"""The linear fit that adapting repeats on all terms, fold by fold."""

from collections.abc import Sequence

import numpy as np

from termsift.core.arrays import Array, Matrix, with_data
from termsift.linear.svm import LinearWeights, Svm
from termsift.select.candidates import term_scales
from termsift.select.tally import Tally

ADAPTING_FOLDS = 3


def fit_scaled(
    values: Matrix, y: Array, n_classes: int, weights: Array, sharpness: float, damping: Array | float = 1.0
) -> LinearWeights:
    """An SVM on CSR rows, with each term scaled by `term_scales` to the power `sharpness`, and by `damping`.

    Training uses a power of 1. A higher one leans on the terms that tell the classes apart by themselves,
    which are those that mean the same elsewhere. Among many classes few terms do, so the power falls to 1.
    """
    power = 1 + (sharpness - 1) / np.log2(n_classes)
    scales = (term_scales(Tally.count(values, y, n_classes, weights)) ** power * damping).astype(np.float32)
    scaled = with_data(values, values.data * scales.take(values.indices))
    squares = np.repeat(weights, np.diff(values.indptr)) * scaled.data**2
    norm = np.float32(np.sqrt(squares.sum() / weights.sum()) or 1)
    scaled.data /= norm
    coef, bias = Svm(y, n_classes, weights).fit(scaled)
    return LinearWeights(coef * (scales / norm)[:, None], bias)


def in_row_order(parts: Sequence[Array], folds: Array) -> Array:
    """Join the scores of each fold's rows."""
    scores = np.empty((len(folds), parts[0].shape[1]), np.float32)
    scores[np.argsort(folds, kind="stable")] = np.concatenate(parts)
    return scores


def spread(scores: Array) -> float:
    """The usual deviation of a class's scores, by which those of different fits are made comparable."""
    return float(np.sqrt(scores.var(axis=0).mean())) or 1.0
