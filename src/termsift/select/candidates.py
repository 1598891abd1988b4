"""Narrow all terms to the candidates for a linear model, and scale each by how telling it is."""

from itertools import pairwise

import numpy as np

from termsift.core.arrays import Array, Matrix, with_data
from termsift.select.formulas import information_gain
from termsift.select.tally import Tally

N_CANDIDATES = 20_000
# Classes share terms, so each may have to give this many times its share before there are enough.
_TURNS_OVER_SHARE = 2


def rank_candidates(tally: Tally, size: int) -> Array:
    """The best terms by information gain. Each class in turn gives the next term that speaks for it."""
    classes, terms, table = tally.of_cells()
    gains = information_gain(table) * np.sign(table.association)

    def leading(depth: int) -> Array:
        """The cells of each class's first `depth` terms, in turns, with those that have no gain last."""
        best = []
        for start, stop in pairwise(tally.present.indptr):
            cells = np.arange(start, stop)
            if len(cells) > depth:
                cells = cells[gains[cells] >= np.partition(gains[start:stop], -depth)[-depth]]
            best.append(
                cells[np.lexsort((terms[cells], -tally.documents[terms[cells]], -gains[cells]))][:depth]
            )
        cells, turns = np.concatenate(best), np.concatenate([np.arange(len(part)) for part in best])
        return cells[np.lexsort((classes[cells], turns, gains[cells] <= 0))]

    # No class gives more than `size` terms, and most often far fewer, so most cells need no sorting.
    cells = leading(min(size, _TURNS_OVER_SHARE * size // len(tally.class_sizes) + 1))
    if np.count_nonzero(np.bincount(terms[cells[gains[cells] > 0]])) < size:
        cells = leading(size)
    ranked = terms[cells]
    return ranked[np.sort(np.unique(ranked, return_index=True)[1])][:size]


def term_scales(tally: Tally) -> Array:
    """The geometric mean of each term's idf and its largest naive Bayes log-count ratio.

    A larger scale is a weaker penalty on the term's weight. The mix beats either part in cross-validation.
    """
    classes, terms, table = tally.of_cells()
    mass = np.bincount(classes, table.a, len(tally.class_sizes))
    share = (mass[classes] / tally.documents.sum()).clip(1e-9, 1 - 1e-9)
    contrast = np.zeros(tally.present.shape[1])
    np.maximum.at(contrast, terms, np.log((table.a / share + 1) / (table.b / (1 - share) + 1)))
    return np.sqrt(idf(tally.documents, tally.n_documents) * (contrast + 0.1))


def idf(documents: Array, n_documents: float) -> Array:
    """The smoothed inverse document frequency of terms that are in so many `documents` each."""
    return 1 + np.log((1 + n_documents) / (1 + documents))


def mean_norm(values: Matrix, scales: Array, weights: Array) -> float:
    """The root mean square of the rows' norms, were the columns of this CSC matrix scaled so."""
    squares = with_data(values, values.data**2)
    return float(np.sqrt(((weights.astype(np.float32) @ squares) * scales**2).sum() / weights.sum())) or 1.0


def scale_columns(values: Matrix, scales: Array) -> Matrix:
    """A float32 CSC matrix with its columns scaled, in place."""
    values.data *= np.repeat(scales.astype(np.float32), np.diff(values.indptr))
    return values
