"""The rough-set reduct (Cao, Jiang and Tan): few terms that tell the texts apart as well as all terms do."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from termsift.core.arrays import Array, Matrix, with_data
from termsift.core.errors import check_count, check_share
from termsift.select.contingency import ContingencyTable, LabelledCounts
from termsift.select.ranking import best_first, filled_to_size, round_robin
from termsift.select.selector import CountSelector

MIN_COUNT = 4
BETA = 0.65

# The decision class of a text that no column tells from a text of another class.
_MIXED = -1


@dataclass(frozen=True)
class Reduct:
    """The ranking of all terms, and the core: those of them that are needed to tell the texts apart."""

    ranking: Array  # every column: round-robin over the classes, then the rare terms
    core: Array  # in the order of the ranking

    @staticmethod
    def find(labelled: LabelledCounts, min_count: int = MIN_COUNT, beta: float = BETA) -> "Reduct":
        from termsift.select.reduct_kernels import find_needed, refine

        # `min_count` is in texts, and the usual row is at least one.
        weights = labelled.weights / min(1, float(np.median(labelled.weights)))
        ranking, n_common = _rank(labelled._replace(weights=weights), min_count, beta)
        n_seeds = len(labelled.classes)
        if n_common <= n_seeds:
            return Reduct(ranking, ranking[: n_common or n_seeds])
        codes = _discretised(labelled.counts[:, ranking[:n_common]])
        groups, before = refine(*codes, len(labelled.y))
        needed = find_needed(*codes, groups, before, _decision_classes(groups, labelled.y), n_seeds)
        return Reduct(ranking, ranking[:n_common][needed])

    def select(self, size: int | None) -> Array:
        """The core, cut to `size` or filled up to it along the ranking."""
        if size is None:
            return self.core
        return np.concatenate([self.core, self.ranking[~np.isin(self.ranking, self.core)]])[:size]


def positive_share(labelled: LabelledCounts, columns: Array) -> float:
    """The size of the positive region: the share of texts that the columns tell from all other classes."""
    from termsift.select.reduct_kernels import refine

    groups, _ = refine(*_discretised(labelled.counts[:, columns]), len(labelled.y))
    return float(np.average(_decision_classes(groups, labelled.y) != _MIXED, weights=labelled.weights))


def _rank(labelled: LabelledCounts, min_count: int, beta: float) -> tuple[Array, int]:
    """All columns in order, and how many of them are common enough to be in the core."""
    n_classes = len(labelled.classes)
    occurrences = ContingencyTable.of_sums(*labelled.table_arguments)
    documents = ContingencyTable.count(*labelled.table_arguments).documents
    common = np.flatnonzero(occurrences.documents >= min_count)
    class_counts = occurrences.present[:, common].tocsc()

    # Terms are ranked by the variance of their tf-idf across the classes, up to a constant factor.
    idf = np.log(labelled.weights.sum() / documents[common]).clip(0)
    sums = np.ones(n_classes) @ class_counts
    squares = np.ones(n_classes) @ class_counts.power(2)
    variance = idf**2 * (n_classes * squares - sums**2)
    order = best_first(variance, documents[common])

    # A term belongs to each class in which its count is at least `beta` of its largest.
    largest = np.maximum.reduceat(class_counts.data, class_counts.indptr[:-1])
    least = beta * np.repeat(largest, np.diff(class_counts.indptr)) - 1e-9
    belongs = with_data(class_counts, class_counts.data >= least)[:, order].tocsr()
    queues = [common[order[belongs[k].nonzero()[1]]].tolist() for k in range(n_classes)]
    return filled_to_size(round_robin(queues), documents, len(documents)), len(common)


def _discretised(counts: Matrix) -> tuple[Array, Array, Array]:
    """The CSC `indptr` and rows, and whether each count is in the upper half of its term's range.

    Within a column tf-idf is in proportion to the count, so the bins of one are those of the other.
    """
    counts = counts.tocsc()
    sizes, values = np.diff(counts.indptr), counts.data.astype(float)
    starts = counts.indptr[:-1][sizes > 0]
    middles = (np.minimum.reduceat(values, starts) + np.maximum.reduceat(values, starts)) / 2
    is_high = values > np.repeat(middles, sizes[sizes > 0])
    return counts.indptr.astype(np.int64), counts.indices.astype(np.int32), is_high


def _decision_classes(groups: Array, y: Array) -> Array:
    """Each text's class where its whole group has that class, and else `_MIXED`."""
    one_class = np.empty(groups.max() + 1, np.int64)
    one_class[groups] = y
    is_mixed = np.zeros(len(one_class), bool)
    is_mixed[groups[one_class[groups] != y]] = True
    return np.where(is_mixed[groups], _MIXED, y).astype(np.int64)


class ReductSelector(CountSelector):
    """Keep a few terms that tell the training texts apart as well as all terms do (Cao, Jiang and Tan).

    It needs no `k`. Give it counts.

    Parameters
    ----------
    k
        None keeps the core. A larger number fills it up along the ranking, and a smaller one cuts it.
    min_count
        A term that occurs fewer times stays out of the core.
    beta
        A term belongs to each class in which its weight is at least this share of its largest.

    Attributes
    ----------
    selected_
        The kept columns: the core, then the filling.
    core_, filling_
        The columns of the reduct, and those added to reach `k`.
    positive_region_
        The share of training texts that the kept terms tell from every text of another class.

    Examples
    --------
    >>> X = [[1, 0, 1, 1], [1, 0, 1, 0], [0, 1, 1, 1], [0, 1, 1, 0]] * 2
    >>> selector = ReductSelector(k=3).fit(X, ["a", "a", "b", "b"] * 2)
    >>> selector.core_.tolist(), selector.filling_.tolist(), selector.positive_region_
    ([0, 1], [2], 1.0)
    """

    def __init__(self, k: int | None = None, *, min_count: int = MIN_COUNT, beta: float = BETA) -> None:
        self.k = k
        self.min_count = min_count
        self.beta = beta

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Choose the columns. Whole weights are numbers of rows; of any others only the ratios count."""
        k = None if self.k is None else check_count("k", self.k)
        min_count, beta = check_count("min_count", self.min_count), check_share("beta", self.beta)
        labelled = self._check(X, y, sample_weight)
        reduct = Reduct.find(labelled, min_count, beta)
        self.selected_, self.core_ = reduct.select(k), reduct.core
        self.filling_ = self.selected_[len(reduct.core) :]
        self.positive_region_ = positive_share(labelled, self.selected_)
        return self
