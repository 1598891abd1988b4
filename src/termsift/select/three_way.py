"""Three-way decision selection as a scikit-learn selector."""

from collections.abc import Mapping
from typing import Any, Literal, Self

import numpy as np

from termsift.core.errors import TermsiftError
from termsift.select.base import CountSelector
from termsift.select.inputs import Labelled, check_k, check_share
from termsift.select.tally import Tally
from termsift.select.three_way_rule import Decisions, Limits, tune_ratios


class ThreeWaySelector(CountSelector):
    """Three-way decision selection, for uneven classes (Wan, Hu and Deng 2019).

    Each class accepts the terms that are among its best by both signed chi2 and pmi, and rejects those that
    are in neither list. It defers the others, and takes them by Fisher score as room allows.

    Parameters
    ----------
    k
        How many terms to keep. If the classes accept and defer too few, rejected terms make up the number.
    k1, k2
        The length of each class's list by signed chi2, and by pmi. None keeps the paper's proportion to `k`.
    k3
        The most deferred terms that a class may take. Setting it makes `k` an upper limit.
    ratio
        The share of `k` for the second of two classes, which scikit-learn calls positive; or a share for each
        class, as a dictionary. "auto" tunes it by cross-validation, or with more classes shares equally.
    random_state
        The seed that deals the folds for tuning.

    Attributes
    ----------
    selected_
        The kept columns, best first.
    regions_
        "accepted", "deferred" or "rejected" for each term: its best region in any class.
    accepted_, deferred_
        For each class, those columns, best first.
    shares_, ratio_
        Each class's share of `k`, and that of the last class.

    Examples
    --------
    >>> X = [[1, 1, 0, 1], [1, 0, 0, 1], [1, 0, 0, 1], [0, 0, 1, 1], [0, 0, 1, 1], [1, 0, 0, 1]]
    >>> selector = ThreeWaySelector(k=2, k1=1, k2=1).fit(X, [1, 1, 1, 0, 0, 0])
    >>> selector.regions_.tolist(), selector.selected_.tolist()
    (['deferred', 'deferred', 'accepted', 'rejected'], [2, 0])
    """

    def __init__(
        self,
        k: int = 1000,
        *,
        k1: int | None = None,
        k2: int | None = None,
        k3: int | None = None,
        ratio: float | Mapping[Any, float] | Literal["auto"] = "auto",
        random_state: int = 0,
    ) -> None:
        self.k = k
        self.k1 = k1
        self.k2 = k2
        self.k3 = k3
        self.ratio = ratio
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        k = check_k(self.k)
        limits = Limits(
            None if self.k1 is None else check_k(self.k1, "k1"),
            None if self.k2 is None else check_k(self.k2, "k2"),
            None if self.k3 is None else check_k(self.k3, "k3", least=0),
        )
        labelled = self._check(X, y, sample_weight)
        shares = self._shares(labelled, limits, k)
        decisions = Decisions.make(Tally.count(*labelled.problem), limits, k)

        labels = labelled.classes.tolist()
        self.shares_, self.ratio_ = dict(zip(labels, shares, strict=True)), shares[-1]
        self.accepted_ = dict(zip(labels, decisions.accepted, strict=True))
        self.deferred_ = dict(zip(labels, decisions.deferred, strict=True))
        self.regions_ = decisions.regions()
        self.selected_ = decisions.select(shares)
        return self

    def _shares(self, labelled: Labelled, limits: Limits, k: int) -> list[float]:
        n_classes = len(labelled.classes)
        if isinstance(self.ratio, Mapping):
            shares = np.full(n_classes, np.nan)
            for label, share in self.ratio.items():
                shares[labelled.positions(label)] = check_share(share, f"The share of {label!r}")
            left, unnamed = 1 - np.nansum(shares), np.isnan(shares)
            if left < -1e-6 or (left > 1e-6 and not unnamed.any()):
                raise TermsiftError(f"The shares in ratio must add up to 1; they add up to {1 - left:g}.")
            shares[unnamed] = max(left, 0) / max(unnamed.sum(), 1)
            return shares.tolist()
        if self.ratio != "auto":
            ratio = check_share(self.ratio, "ratio, unless it is 'auto' or a dictionary,")
            if n_classes > 2:
                raise TermsiftError(
                    f"One ratio cannot split {n_classes} classes. Give a dictionary with a share for each."
                )
        elif n_classes > 2:
            return [1 / n_classes] * n_classes
        else:
            (ratio,) = tune_ratios(labelled, limits, [k], check_k(self.random_state, "random_state", least=0))
        return [round(1 - ratio, 12), ratio]
