"""Guess a label for each text of a pool, from a few labelled texts of the same kind."""

from functools import cached_property

import numpy as np

from termsift.core.arrays import Array, Matrix
from termsift.learn.corpus import Corpus
from termsift.learn.training_set import TrainingSet
from termsift.linear.folds import deal_folds
from termsift.linear.statistics import ratio
from termsift.linear.svm import Svm
from termsift.teach.boundaries import tilted
from termsift.teach.scorers import N_FOLDS, BayesScorer, Scorer, VectorScorer, fit_scaled, tf_idf
from termsift.teach.self_training import LABELLED_WEIGHT, QUICK, joint_scores, self_train

# The labels' class mix is smoothed by so many rows of each class.
_SMOOTHING = 2
# From standardised scores to the log-odds whose mean probabilities are held at that mix.
_SLOPE = 2.5


class Guesser:
    """Guesses by the texts' terms and by any `vectors`.

    `seen` is always a mask over the labelled rows. The others, and unlabelled copies of them, play no part.
    """

    def __init__(self, data: TrainingSet, vectors: VectorScorer | None) -> None:
        self._data, self._labelled, self._values = data, data.corpus, data.values
        self._n_classes, self._pool = len(data.classes), slice(data.n_labelled, None)
        self._weights = np.ones(len(data.texts))
        self._weights[: data.n_labelled] = data.corpus.weights / np.median(data.corpus.weights)
        self.vectors = vectors

    def held_out_scores(self) -> Array:
        """All rows' scores from the labels alone, less each row's own, shape (n_rows, n_classes).

        For tags they are the share of some fits that give each.
        """
        y, known = self._known(self._labelled.everything)
        if y.ndim == 1:
            return self._joint(y, known)
        folds = deal_folds(self._labelled.y, N_FOLDS, 0, self._labelled.vocabulary.groups)
        given = np.zeros(y.shape, np.float32)
        for fold in range(N_FOLDS):
            calls, hidden = self._tag_scores(folds != fold) > 0, np.flatnonzero(folds == fold)
            given[hidden] = calls[hidden]
            given[self._pool] += calls[self._pool] / N_FOLDS
        return given

    def taught_scores(self, mix: Array) -> Array:
        """The same for classes, from the labels and the guesses in this mix."""
        rows = np.ones(len(self._weights), bool)
        return self._joint(*self._classes(self._labelled.everything, rows, mix))

    def guessed(self, seen: Array, mix: Array | None) -> tuple[Corpus, Array]:
        """All the texts as one labelled corpus, and a mask of the rows to fit on.

        The guesses are in this `mix`, or with None in that of the labels.
        """
        groups = self._data.vocabulary.groups
        rows = np.concatenate([seen, ~np.isin(groups[self._pool], groups[: len(seen)][~seen])])
        are_tags = self._labelled.membership is not None
        truth = self._tags(seen, mix) if are_tags else self._classes(seen, rows, mix)[0]
        return self._data.with_guesses(truth, self._weights), rows

    def _classes(self, seen: Array, rows: Array, mix: Array | None) -> tuple[Array, Array]:
        """Every row's class, and its weight in self-training."""
        y, known = self._known(seen)
        sizes = np.bincount(y, known, self._n_classes)
        shares = np.where(sizes > 0, sizes + _SMOOTHING if mix is None else mix, 1e-9)
        starters = self._scorers if self.vectors else [*self._scorers, self._svm]

        def hold(scores: Array) -> Array:
            return tilted(_SLOPE * scores, shares / shares.sum(), rows[self._pool])

        is_labelled = self._data.rows.is_labelled
        weights = np.where(is_labelled, LABELLED_WEIGHT * known, rows)
        first = joint_scores(starters, y, known, self._pool)
        return self_train(self._scorers, y, weights, is_labelled, first, hold, QUICK), weights

    def _tags(self, seen: Array, mix: Array | None) -> Array:
        """Every row's tags. Each goes to the pool's highest scores for it."""
        tags, known = self._known(seen)
        views = [self._tag_scores(seen), *([self.vectors(tags, known)] if self.vectors else [])]
        scores = np.add.reduce([view[self._pool] / (view[self._pool].std(axis=0) + 1e-9) for view in views])
        if mix is None:
            parts = tags[: len(seen)], ~self._unknown
            mix = ratio(*(np.einsum("i,ik->k", known[: len(seen)], cells) for cells in parts))
        quotas = np.rint(mix * (len(scores) - 1)).astype(int)
        tags[self._pool] = scores > np.sort(scores, axis=0)[-1 - quotas, np.arange(self._n_classes)]
        return tags

    def _tag_scores(self, seen: Array) -> Array:
        used = np.flatnonzero(seen)
        svm = Svm(self._labelled.truth[used], self._n_classes, self._weights[used], self._unknown[used])
        coef, bias = svm.fit(self._tf_idf[used])
        return self._tf_idf @ coef + bias

    def _joint(self, y: Array, weights: Array) -> Array:
        return joint_scores(self._scorers, y, weights, slice(None))

    def _known(self, seen: Array) -> tuple[Array, Array]:
        """Every row's class or tags, and its weight. Both are 0 where the row is unlabelled or not `seen`."""
        truth, rows = self._labelled.truth, np.flatnonzero(seen)
        y = np.zeros((len(self._weights), *truth.shape[1:]), truth.dtype)
        y[rows] = truth[rows]
        return y, self._weights * np.pad(seen, (0, len(y) - len(seen)))

    def _svm(self, y: Array, weights: Array) -> Array:
        used = np.flatnonzero(weights)
        coef, bias = fit_scaled(self._values[used], y[used], self._n_classes, weights[used], sharpness=1)
        scores, pooling = self._values @ coef + bias, self._data.vocabulary.pooling
        if not pooling.class_sizes:
            return scores
        pooled = self._values[:, pooling.holds(self._data.columns)]
        coef, bias = pooling.weighed(pooled[used], y[used], self._data.classes, weights[used])
        return scores + pooled @ coef.toarray() + bias

    @cached_property
    def _scorers(self) -> list[Scorer]:
        return [BayesScorer(self._values, self._n_classes), *filter(None, [self.vectors])]

    @cached_property
    def _unknown(self) -> Array:
        unknown = self._labelled.unknown
        return np.zeros_like(self._labelled.truth) if unknown is None else unknown

    @cached_property
    def _tf_idf(self) -> Matrix:
        return tf_idf(self._values)
