"""The rough-set reduct as a scikit-learn selector."""

from typing import Any, Self

from termsift.select.base import CountSelector
from termsift.select.inputs import check_k, check_share
from termsift.select.reduct import BETA, MIN_COUNT, Reduct, positive_share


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
        k = None if self.k is None else check_k(self.k)
        min_count, beta = check_k(self.min_count, "min_count"), check_share(self.beta, "beta")
        labelled = self._check(X, y, sample_weight)
        reduct = Reduct.find(labelled, min_count, beta)
        self.selected_, self.core_ = reduct.select(k), reduct.core
        self.filling_ = self.selected_[len(reduct.core) :]
        self.positive_region_ = positive_share(labelled, self.selected_)
        return self
