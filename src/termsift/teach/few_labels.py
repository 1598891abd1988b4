"""Guess a label for each text of a pool, from a few labelled texts of the same kind."""

from functools import cached_property

import numpy as np

from termsift.core.arrays import Array, Matrix
from termsift.learn.corpus import Corpus
from termsift.learn.training_set import TrainingSet
from termsift.linear.metrics import macro_f1
from termsift.linear.statistics import ratio
from termsift.linear.svm import Svm
from termsift.teach.boundaries import tilted
from termsift.teach.scorers import BayesScorer, Scorer, VectorScorer, fit_scaled, tf_idf
from termsift.teach.self_training import LABELLED_WEIGHT, QUICK, joint_scores, self_train

# The labels' class mix is smoothed by so many rows of each class.
_SMOOTHING = 2
# From standardised scores to the log-odds whose mean probabilities are held at that mix.
_SLOPE = 2.5


class Guesser:
    """Guesses by the texts' terms and, `with_teacher`, by their vectors.

    `seen` is always a mask over the labelled rows. The others, and unlabelled copies of them, play no part.
    """

    def __init__(self, data: TrainingSet, with_teacher: bool) -> None:
        self._data, self._labelled, self._values = data, data.corpus, data.values
        self._n_classes, self._pool = len(data.classes), slice(data.n_labelled, None)
        self._weights = np.ones(len(data.texts))
        self._weights[: data.n_labelled] = data.corpus.weights / np.median(data.corpus.weights)
        self._vectors = VectorScorer.of(data) if with_teacher else None

    def score_of_vectors(self) -> float:
        """The macro-F1 of the vectors alone on the labelled rows, each left out in turn. Not for tags."""
        assert self._vectors
        labelled = self._labelled
        scores = self._vectors(*self._known(labelled.everything))[: len(labelled.y)]
        return macro_f1(labelled.y, scores.argmax(axis=1), labelled.score_weights)

    def guessed(self, seen: Array) -> tuple[Corpus, Array]:
        """All the texts as one labelled corpus, and a mask of the rows to fit on."""
        groups = self._data.vocabulary.groups
        rows = np.concatenate([seen, ~np.isin(groups[self._pool], groups[: len(seen)][~seen])])
        truth = self._classes(seen, rows) if self._labelled.membership is None else self._tags(seen)
        return self._data.with_guesses(truth, self._weights), rows

    def _classes(self, seen: Array, rows: Array) -> Array:
        y, known = self._known(seen)
        sizes = np.bincount(y, known, self._n_classes)
        mix = np.where(sizes > 0, sizes + _SMOOTHING, 1e-9)
        scorers: list[Scorer] = [self._bayes, *filter(None, [self._vectors])]
        starters = scorers if self._vectors else [*scorers, self._svm]

        def hold(scores: Array) -> Array:
            return tilted(_SLOPE * scores, mix / mix.sum(), rows[self._pool])

        is_labelled = self._data.rows.is_labelled
        weights = np.where(is_labelled, LABELLED_WEIGHT * known, rows)
        first = joint_scores(starters, y, known, self._pool)
        return self_train(scorers, y, weights, is_labelled, first, hold, QUICK)

    def _tags(self, seen: Array) -> Array:
        """Every row's tags. Each goes to the pool's highest scores for it, as often as the labels have it."""
        tags, known = self._known(seen)
        used, unknown = np.flatnonzero(known), self._labelled.unknown
        unknown = np.zeros_like(tags[used]) if unknown is None else unknown[used]
        coef, bias = Svm(tags[used], self._n_classes, known[used], unknown).fit(self._tf_idf[used])
        views = [self._tf_idf @ coef + bias, *([self._vectors(tags, known)] if self._vectors else [])]
        scores = np.add.reduce([view[self._pool] / (view[self._pool].std(axis=0) + 1e-9) for view in views])
        rates = ratio(*(np.einsum("i,ik->k", known[used], cells) for cells in (tags[used], ~unknown)))
        quotas = np.rint(rates * (len(scores) - 1)).astype(int)
        tags[self._pool] = scores > np.sort(scores, axis=0)[-1 - quotas, np.arange(self._n_classes)]
        return tags

    def _known(self, seen: Array) -> tuple[Array, Array]:
        """Every row's class or tags, and its weight. Both are 0 where the row is unlabelled or not `seen`."""
        truth, rows = self._labelled.truth, np.flatnonzero(seen)
        y = np.zeros((len(self._weights), *truth.shape[1:]), truth.dtype)
        y[rows] = truth[rows]
        return y, self._weights * np.pad(seen, (0, len(y) - len(seen)))

    def _svm(self, y: Array, weights: Array) -> Array:
        used = np.flatnonzero(weights)
        coef, bias = fit_scaled(self._values[used], y[used], self._n_classes, weights[used], sharpness=1)
        return self._values @ coef + bias

    @cached_property
    def _bayes(self) -> BayesScorer:
        return BayesScorer(self._values, self._n_classes)

    @cached_property
    def _tf_idf(self) -> Matrix:
        return tf_idf(self._values)
