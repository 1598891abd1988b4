"""Choose among ways of learning by their held-out answers, and score the winner without flattering it."""

from dataclasses import replace
from functools import reduce

import numpy as np

from termsift.core.arrays import Array
from termsift.learn.cross_validation import N_FOLDS
from termsift.learn.finishing import Trained
from termsift.learn.nested_score import NestedScore
from termsift.linear.folds import deal_folds
from termsift.linear.metrics import Confusion, f1_gaps
from termsift.linear.statistics import ALPHA, ratio
from termsift.teach.pool_mix import PoolMix


class Contest:
    """The held-out answers of each way, for the pool's texts. The ways that promise most come first."""

    def __init__(self, entries: list[NestedScore], mix: PoolMix) -> None:
        corpus, self._rows = mix.corpus, reduce(np.intersect1d, (np.sort(one.rows) for one in entries))
        places = [np.intersect1d(one.rows, self._rows, return_indices=True)[1] for one in entries]
        self._answers = [one.predicted[at] for one, at in zip(entries, places, strict=True)]
        self._truth, self._n_classes = corpus.truth[self._rows], len(corpus.classes)
        are_right = [
            (answers == self._truth).reshape(len(answers), -1).all(axis=1) for answers in self._answers
        ]
        self._weights = mix.scoring_weights(self._rows, np.mean(are_right, axis=0))
        self._known = None if corpus.unknown is None else ~corpus.unknown[self._rows]
        self._folds = deal_folds(corpus.y, N_FOLDS, 0, corpus.vocabulary.groups)[self._rows]
        self._mix = mix

    @property
    def macro_f1s(self) -> list[float]:
        return [self._table(answers).macro_f1 for answers in self._answers]

    def winner(self, rows: Array | slice = slice(None)) -> int:
        """The position of the best way on these rows.

        A few rows often rank two ways wrongly, so a later one must lead by more than chance would.
        """
        truth, weights, best = self._truth[rows], self._weights[rows], 0
        for rival in range(1, len(self._answers)):
            gap = f1_gaps(truth, self._answers[best][rows], self._answers[rival][rows], weights)[0]
            best = rival if gap.size > 0 and gap.p_value < ALPHA else best
        return best

    def scored(self, trained: Trained) -> Trained:
        """The winner with a record in which each fold is answered by the way that the other folds choose."""
        answers = self._answers[self.winner()].copy()
        for fold in np.unique(self._folds):
            is_own = self._folds == fold
            answers[is_own] = self._answers[self.winner(~is_own)][is_own]
        if not trained.nested or (
            not self._mix.is_reweighted and (answers == self._answers[self.winner()]).all()
        ):
            return trained

        table, n_classes = self._table(answers), self._n_classes
        if table.of_tags:
            # A tag that only overrides give keeps the record that it has.
            counts = map(tuple, table.tag_counts().round(3).tolist())
            model = trained.model.recording(
                tag_confusion=[*counts, *trained.model.training.tag_confusion[n_classes:]]
            )
        else:
            model = trained.model.recording(confusion=table.cells())
        if self._mix.is_reweighted:
            usual = ratio(*table.actual[::-1, :n_classes]) * self._mix.design_effect
            model = model.recording(usual_weights=np.where(usual > 0, usual, 1).tolist())
        predicted = trained.nested.predicted.copy()
        predicted[np.intersect1d(trained.nested.rows, self._rows, return_indices=True)[1]] = answers
        return replace(trained, model=model, nested=replace(trained.nested, predicted=predicted))

    def _table(self, answers: Array) -> Confusion:
        return Confusion.of(self._truth, answers, self._weights, self._known, self._n_classes)
