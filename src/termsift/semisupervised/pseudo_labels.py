"""The pseudo-label step: give each unlabelled text a class, from a few labelled texts of the same kind."""

from functools import cached_property

import numpy as np

from termsift.core.arrays import Array
from termsift.linear.label_shift import aligned, smoothed_shares
from termsift.semisupervised.scorers import BayesScorer, Scorer, VectorScorer, fit_scaled
from termsift.semisupervised.self_training import joint_scores, self_train
from termsift.training.features.corpus import TrainingRows
from termsift.training.training_set import TrainingSet

# From standardised scores to the log-odds that are aligned with the class distribution.
_SLOPE = 2.5


class PseudoLabeller:
    """Labels a training set's pool by self-training, on the texts' terms and any teacher's vectors.

    `is_seen` is always a mask over the labelled rows. The others play no part.
    """

    def __init__(self, data: TrainingSet) -> None:
        self._data = data
        self._n_classes = len(data.classes)
        self._vectors = VectorScorer.of(data) if data.teacher else None
        self._weights = np.ones(len(data.texts))
        self._weights[: data.n_labelled] = data.corpus.weights / np.median(data.corpus.weights)

    def training_rows(self, is_seen: Array, class_shares: Array | None) -> TrainingRows:
        """All the rows as one labelled corpus, whose pseudo-labels follow `class_shares`.

        With None they follow the distribution of the labels.
        """
        data, pool = self._data, self._data.pool_rows
        y, label_weights = self._labels(is_seen)
        if class_shares is None:
            labelled = slice(data.n_labelled)
            class_shares = smoothed_shares(y[labelled], self._n_classes, label_weights[labelled])
        has_labels = np.bincount(y, label_weights, self._n_classes) > 0
        shares = np.where(has_labels, class_shares, 1e-9)

        # An unlabelled copy of a held-out text would leak as surely as the text itself.
        groups = data.vocabulary.groups
        is_used = label_weights > 0
        is_used[pool] = ~np.isin(groups[pool], groups[: data.n_labelled][~is_seen])

        def align(scores: Array) -> Array:
            return aligned(_SLOPE * scores, shares / shares.sum(), is_used[pool])

        first_scorers = self._scorers if self._vectors else [*self._scorers, self._svm_scores]
        first_scores = joint_scores(first_scorers, y, label_weights, pool)
        is_labelled = data.rows.is_labelled
        weights = np.where(is_labelled, label_weights, is_used)
        y = self_train(self._scorers, y, weights, is_labelled, first_scores, align)
        return TrainingRows(data.with_pseudo_labels(y, self._weights), is_used)

    def svm_scores(self, is_seen: Array) -> Array:
        """Every row's scores by an SVM on all the terms, from the labels alone, shape (n_rows, n_classes)."""
        return self._svm_scores(*self._labels(is_seen))

    def _labels(self, is_seen: Array) -> tuple[Array, Array]:
        """Every row's class, and its weight. Both are 0 where the row is unlabelled or not seen."""
        is_known = self._data.rows.is_labelled
        is_known[: len(is_seen)] = is_seen
        return self._data.rows.y * is_known, self._weights * is_known

    def _svm_scores(self, y: Array, weights: Array) -> Array:
        data, used = self._data, np.flatnonzero(weights)
        coef, bias = fit_scaled(data.values[used], y[used], self._n_classes, weights[used], sharpness=1)
        scores = data.values @ coef + bias
        pooling = data.vocabulary.pooling
        if not pooling.class_sizes:
            return scores
        class_words = data.values[:, pooling.is_pooled(data.columns)]
        coef, bias = pooling.class_word_weights(class_words[used], y[used], data.classes, weights[used])
        return scores + class_words @ coef.toarray() + bias

    @cached_property
    def _scorers(self) -> list[Scorer]:
        bayes = BayesScorer(self._data.values, self._n_classes)
        return [bayes, self._vectors] if self._vectors else [bayes]
