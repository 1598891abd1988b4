"""Which rows each fit of a cross-validation holds out."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from termsift.core.arrays import Array
from termsift.linear.folds import deal_folds
from termsift.training.features.corpus import Corpus

# The folds that one fit holds out.
Split = frozenset[int]

N_FOLDS = 5
# Under this many distinct texts, held-out scores are mostly noise, and nothing is chosen by them.
MIN_TEXTS = 20
# Past either size, a single holdout is precise enough.
_MANY_ROWS = 30_000
_MANY_SCORES = 2_000_000


class HeldOutFold(NamedTuple):
    """A fold, and a split that holds it out."""

    split: Split
    fold: int


@dataclass(frozen=True)
class FoldPlan:
    """Each row's fold, and the splits of a cross-validation. Copies and near-copies share a fold."""

    folds: Array
    splits: list[Split]
    can_tune: bool = True  # whether there are enough texts to choose anything by

    @staticmethod
    def usual(corpus: Corpus, seed: int) -> "FoldPlan":
        """Five stratified folds, or for a large corpus one holdout of a fifth."""
        groups = corpus.vocabulary.groups
        if len(groups) > _MANY_ROWS or len(groups) * len(corpus.classes) > _MANY_SCORES:
            return FoldPlan.in_pairs(corpus, seed, n_splits=1)
        n_texts = len(np.unique(groups))
        splits = [Split({fold}) for fold in range(min(N_FOLDS, n_texts))] if n_texts > 1 else []
        return FoldPlan(deal_folds(corpus.y, N_FOLDS, seed, groups), splits, can_tune=n_texts >= MIN_TEXTS)

    @staticmethod
    def in_pairs(corpus: Corpus, seed: int, n_splits: int = N_FOLDS) -> "FoldPlan":
        """Ten folds, held out two at a time.

        What is tuned on one fold of a pair can be scored on the other, so a nested score needs no more fits.
        """
        folds = deal_folds(corpus.y, 2 * N_FOLDS, seed, corpus.vocabulary.groups)
        return FoldPlan(folds, [Split({fold, fold + N_FOLDS}) for fold in range(n_splits)])

    def enough_for(self, corpus: Corpus, n_rows: int) -> "FoldPlan":
        """The plan with just enough splits to hold out about `n_rows` rows outside the largest class."""
        n_outside_largest = max(len(corpus.y) - np.bincount(corpus.y).max(), 1)
        n_splits = math.ceil(N_FOLDS * n_rows / n_outside_largest)
        return replace(self, splits=self.splits[:n_splits])

    def rows_in(self, split: Split) -> Array:
        """A mask of the rows that a split holds out."""
        return np.isin(self.folds, list(split))

    def outer_folds(self) -> list[HeldOutFold]:
        """Every fold that the plan holds out."""
        return [HeldOutFold(split, fold) for split in self.splits for fold in sorted(split)]

    def inner_folds(self, outer: HeldOutFold) -> list[HeldOutFold]:
        """The folds to tune on before `outer` is scored. Each one's split holds out `outer` too."""
        if not self.can_tune:
            return []
        if len(outer.split) > 1:
            return [HeldOutFold(outer.split, fold) for fold in sorted(outer.split - {outer.fold})]
        others = [other for other in self.outer_folds() if other != outer]
        return [HeldOutFold(outer.split | other.split, other.fold) for other in others]
