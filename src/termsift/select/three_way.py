"""Three-way decision selection (Wan, Hu and Deng 2019): accept, defer or reject each term for each class."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from typing import Any, Literal, NamedTuple, Self

import numpy as np

from termsift.core.arrays import Array, with_data
from termsift.core.errors import TermsiftError, check_count, check_share
from termsift.linear.folds import deal_folds
from termsift.linear.metrics import macro_f1
from termsift.select import formulas
from termsift.select.contingency import ContingencyTable, Formula, LabelledCounts
from termsift.select.ranking import (
    best_first,
    filled_to_size,
    merged_class_rankings,
    round_robin,
    score_if_positive,
    without_repeats,
)
from termsift.select.selector import CountSelector
from termsift.select.tf_idf import l2_normalised

# The shares for the second class that tuning tries.
RATIOS = (0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8)

# The paper lists 1,500 terms for each of two classes to keep 2,500.
_LIST_LENGTH = 1.2
_N_FOLDS = 3
# Tuning one number needs no more of each class than this.
_TUNING_ROWS = 5000


class ListLengths(NamedTuple):
    """How many terms each class takes by signed chi2, by pmi, and from its boundary. None suits the size."""

    k1: int | None = None
    k2: int | None = None
    k3: int | None = None


@dataclass(frozen=True)
class ThreeWayRegions:
    """For each class, its accepted terms by signed chi2 and its boundary by Fisher score, best first."""

    contingency: ContingencyTable
    limits: ListLengths
    size: int
    accepted: list[Array]
    deferred: list[Array]

    @staticmethod
    def at_sizes(
        contingency: ContingencyTable, limits: ListLengths, sizes: Sequence[int]
    ) -> list["ThreeWayRegions"]:
        """The regions for each of several numbers of terms to keep. Each class is scored once for all."""
        n_classes, documents = len(contingency.class_sizes), contingency.documents
        default_lengths = [math.ceil(_LIST_LENGTH * size / n_classes) for size in sizes]

        def best_positive(formula: Formula, k: int, length: int | None) -> Array:
            scores = contingency.score(partial(score_if_positive, formula), k)
            return best_first(scores, documents, length or max(default_lengths))

        found = [ThreeWayRegions(contingency, limits, size, [], []) for size in sizes]
        for k in range(n_classes):
            chi2_ranking = best_positive(formulas.chi2, k, limits.k1)
            pmi_ranking = best_positive(formulas.pmi, k, limits.k2)
            fisher = contingency.score(formulas.fisher, k)
            for regions, length in zip(found, default_lengths, strict=True):
                by_chi2 = chi2_ranking[: limits.k1 or length]
                by_pmi = pmi_ranking[: limits.k2 or length]
                regions.accepted.append(by_chi2[np.isin(by_chi2, by_pmi)])
                boundary = np.setxor1d(by_chi2, by_pmi)
                regions.deferred.append(boundary[best_first(fisher[boundary], documents[boundary])])
        return found

    def select(self, shares: Sequence[float] | None) -> Array:
        """`size` columns, shared among the classes. Only a set k3 can make them fewer."""
        offers = [
            np.concatenate([accepted, deferred[: self.limits.k3]]).tolist()
            for accepted, deferred in zip(self.accepted, self.deferred, strict=True)
        ]
        if self.limits.k3 is not None:
            return np.array(list(islice(round_robin(offers, shares), self.size)), np.int64)
        # Terms that the rule rejects come only after all others, whatever the shares.
        ranked = chain(round_robin(offers, shares), round_robin(offers), self._by_fisher(shares))
        return filled_to_size(without_repeats(ranked), self.contingency.documents, self.size)

    def regions(self) -> Array:
        """Each term's best region in any class."""
        regions = np.full(len(self.contingency.documents), "rejected")
        regions[np.concatenate(self.deferred)] = "deferred"
        regions[np.concatenate(self.accepted)] = "accepted"
        return regions

    def _by_fisher(self, shares: Sequence[float] | None) -> Iterator[int]:
        formula = partial(score_if_positive, formulas.fisher)
        return merged_class_rankings(self.contingency, formula, range(len(self.accepted)), self.size, shares)


def tune_ratios(
    labelled: LabelledCounts, limits: ListLengths, sizes: Sequence[int], seed: int
) -> list[float]:
    """For each size, the second class's share under which a linear SVM cross-validates best."""
    from termsift.linear.svm import Svm

    counts, y, _, weights = labelled.distinct()
    if np.bincount(y).min() < 2 * _N_FOLDS:
        return [0.5] * len(sizes)

    # A large class is thinned to every nth row, and those rows weigh n times as much.
    strides = -(-np.bincount(y) // _TUNING_ROWS)
    rows = np.flatnonzero(np.arange(len(y)) % strides[y] == 0)
    counts, y, weights = counts[rows], y[rows], weights[rows] * strides[y[rows]]
    values = l2_normalised(with_data(counts, np.log1p(counts.data)))

    folds = deal_folds(y, _N_FOLDS, seed)
    predicted = np.empty((len(sizes), len(RATIOS), len(y)), np.int8)
    for fold in range(_N_FOLDS):
        train, test = folds != fold, folds == fold
        contingency = ContingencyTable.count(counts[train], y[train], 2, weights[train])
        train_values, test_values = values[train].tocsc(), values[test].tocsc()
        svm = Svm(y[train], 2, weights[train])
        for step, regions in enumerate(ThreeWayRegions.at_sizes(contingency, limits, sizes)):
            for at, ratio in enumerate(RATIOS):
                columns = regions.select([1 - ratio, ratio])
                coef, bias = svm.fit(train_values[:, columns])
                predicted[step, at, test] = (test_values[:, columns] @ coef + bias).argmax(axis=1)
    return [_best_ratio([macro_f1(y, classes, weights) for classes in by_ratio]) for by_ratio in predicted]


def _best_ratio(scores: list[float]) -> float:
    """The ratio with the best score, once smoothed with its neighbours. A tie goes to the most even."""
    smooth = np.convolve(np.pad(scores, 1, "edge"), [1, 2, 1], "valid").round(9)
    return RATIOS[max(range(len(RATIOS)), key=lambda at: (smooth[at], -abs(RATIOS[at] - 0.5)))]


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
        """Choose the columns. Whole weights are numbers of rows; of any others only the ratios count."""
        k = check_count("k", self.k)
        limits = ListLengths(
            None if self.k1 is None else check_count("k1", self.k1),
            None if self.k2 is None else check_count("k2", self.k2),
            None if self.k3 is None else check_count("k3", self.k3, least=0),
        )
        labelled = self._check(X, y, sample_weight)
        shares = self._shares(labelled, limits, k)
        (regions,) = ThreeWayRegions.at_sizes(ContingencyTable.count(*labelled.table_arguments), limits, [k])

        labels = labelled.classes.tolist()
        self.shares_, self.ratio_ = dict(zip(labels, shares, strict=True)), shares[-1]
        self.accepted_ = dict(zip(labels, regions.accepted, strict=True))
        self.deferred_ = dict(zip(labels, regions.deferred, strict=True))
        self.regions_ = regions.regions()
        self.selected_ = regions.select(shares)
        return self

    def _shares(self, labelled: LabelledCounts, limits: ListLengths, k: int) -> list[float]:
        """Each class's share of the k terms, as `ratio` gives it or as tuning finds it."""
        n_classes = len(labelled.classes)
        if isinstance(self.ratio, Mapping):
            shares = np.full(n_classes, np.nan)
            for label, share in self.ratio.items():
                shares[labelled.positions(label)] = check_share(f"The share of {label!r}", share)
            left, unnamed = 1 - np.nansum(shares), np.isnan(shares)
            if left < -1e-6 or (left > 1e-6 and not unnamed.any()):
                raise TermsiftError(f"The shares in ratio must add up to 1; they add up to {1 - left:g}.")
            shares[unnamed] = max(left, 0) / max(unnamed.sum(), 1)
            return shares.tolist()
        if self.ratio != "auto":
            ratio = check_share("ratio, unless it is 'auto' or a dictionary,", self.ratio)
            if n_classes > 2:
                raise TermsiftError(
                    f"One ratio cannot split {n_classes} classes. Give a dictionary with a share for each."
                )
        elif n_classes > 2:
            return [1 / n_classes] * n_classes
        else:
            (ratio,) = tune_ratios(
                labelled, limits, [k], check_count("random_state", self.random_state, least=0)
            )
        return [round(1 - ratio, 12), ratio]
