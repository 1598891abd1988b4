"""Narrow all terms to the candidates for a linear model, and scale each by how informative it is."""

from itertools import pairwise

import numpy as np

from termsift.core.arrays import Array, Matrix, with_data
from termsift.select.contingency import ContingencyTable
from termsift.select.formulas import information_gain

N_CANDIDATES = 20_000
# Classes share terms, so each may have to give this many times its share before there are enough.
_TURNS_OVER_SHARE = 2
# It is added to every log-count ratio, so that no term's scale is 0.
_RATIO_FLOOR = 0.1


def rank_candidates(contingency: ContingencyTable, size: int) -> Array:
    """The best `size` terms by information gain, in a round robin over the classes that they indicate."""
    classes, terms, table = contingency.of_cells()
    gains = information_gain(table) * np.sign(table.association)

    def best_of_class(start: int, stop: int, depth: int) -> Array:
        """The `depth` best of a class's cells. Ties go to the commoner term, then to the earlier."""
        cells = np.arange(start, stop)
        if len(cells) > depth:
            least_gain = np.partition(gains[start:stop], -depth)[-depth]
            cells = cells[gains[cells] >= least_gain]
        order = np.lexsort((terms[cells], -contingency.documents[terms[cells]], -gains[cells]))
        return cells[order[:depth]]

    def interleaved(depth: int) -> Array:
        """Each class's best cell, then each one's second, and so on. Cells with no gain come last."""
        best = [best_of_class(start, stop, depth) for start, stop in pairwise(contingency.present.indptr)]
        cells = np.concatenate(best)
        ranks = np.concatenate([np.arange(len(part)) for part in best])
        return cells[np.lexsort((classes[cells], ranks, gains[cells] <= 0))]

    # No class gives more than `size` terms, and most often far fewer, so most cells need no sorting.
    usual_depth = _TURNS_OVER_SHARE * size // len(contingency.class_sizes) + 1
    cells = interleaved(min(size, usual_depth))
    n_useful_terms = np.count_nonzero(np.bincount(terms[cells[gains[cells] > 0]]))
    if n_useful_terms < size:
        cells = interleaved(size)

    ranked = terms[cells]
    _, first_uses = np.unique(ranked, return_index=True)
    return ranked[np.sort(first_uses)][:size]


def term_scales(contingency: ContingencyTable) -> Array:
    """The geometric mean of each term's idf and its largest naive Bayes log-count ratio.

    A larger scale is a weaker penalty on the term's weight. The mean beats either part in cross-validation.
    """
    classes, terms, table = contingency.of_cells()
    class_totals = np.bincount(classes, table.a, len(contingency.class_sizes))
    class_share = (class_totals[classes] / contingency.documents.sum()).clip(1e-9, 1 - 1e-9)
    log_count_ratios = np.log((table.a / class_share + 1) / (table.b / (1 - class_share) + 1))
    largest_ratio = np.zeros(contingency.present.shape[1])
    np.maximum.at(largest_ratio, terms, log_count_ratios)
    return np.sqrt(idf(contingency.documents, contingency.n_documents) * (largest_ratio + _RATIO_FLOOR))


def idf(documents: Array, n_documents: float) -> Array:
    """The smoothed inverse document frequency of terms, from the number of `documents` that contain each."""
    return 1 + np.log((1 + n_documents) / (1 + documents))


def mean_norm(values: Matrix, scales: Array, weights: Array) -> float:
    """The root mean square of a CSC matrix's row norms after scaling its columns, or 1 if that is 0."""
    column_squares = weights.astype(np.float32) @ with_data(values, values.data**2)
    mean_square = (column_squares * scales**2).sum() / weights.sum()
    return float(np.sqrt(mean_square)) or 1.0


def scale_columns(values: Matrix, scales: Array) -> Matrix:
    """A float32 CSC matrix with its columns scaled, in place."""
    values.data *= np.repeat(scales.astype(np.float32), np.diff(values.indptr))
    return values
