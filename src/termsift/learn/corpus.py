"""Labelled texts, counted once and ready for any number of fits."""

from typing import Any

import numpy as np

from termsift.core import progress
from termsift.core.arrays import Array
from termsift.core.errors import TermsiftError, check_choice
from termsift.learn.labels import UNLABELLED, check_classes, check_weights, number_labels
from termsift.learn.rows import Rows, content_keys, is_blank
from termsift.learn.settings import Settings
from termsift.learn.vocabulary import Vocabulary, count_rows
from termsift.model.records import Label
from termsift.select.tally import Tally
from termsift.text.inputs import as_texts


class Corpus:
    """It holds no text. Where `rows` are a sample, `unsampled` tallies the other texts."""

    def __init__(
        self, classes: list[Label], rows: Rows, vocabulary: Vocabulary, unsampled: Tally | None = None
    ) -> None:
        self.classes, self.rows, self.vocabulary, self.unsampled = classes, rows, vocabulary, unsampled
        self.y = rows.y
        self.everything = np.ones(len(rows.y), bool)
        self.repeats = np.maximum(rows.counts, 1)  # a weight under 1 is still one text
        sampled = np.bincount(rows.y, rows.counts)
        left_out = unsampled.class_sizes if unsampled else np.zeros(len(classes))
        self.n_texts = float(self.repeats.sum() + left_out.sum())
        # Gives each class the share that it had before sampling.
        self._inflation = (1 + left_out / sampled)[rows.y]
        self.influence = _damped(rows)
        self.weights = self.influence * self._inflation  # for fitting and choosing
        # In a score each different text counts once, or a stock reply could make up most of it.
        groups = np.unique(vocabulary.groups, return_inverse=True)[1]
        self.score_weights = rows.counts / np.bincount(groups, rows.counts)[groups] * self._inflation

    @staticmethod
    def build(X: Any, labels: Any, sample_weight: Any, settings: Settings) -> "Corpus":
        """From columns in memory. Rows with no label, no text or no weight are left out."""
        texts = as_texts(X)
        classes, y = number_labels(labels)
        if len(y) != len(texts):
            raise TermsiftError(f"There are {len(texts):,} texts but {len(y):,} labels.")
        weights = check_weights(sample_weight, len(texts))
        used = np.flatnonzero((y != UNLABELLED) & (weights > 0) & ~is_blank(texts))
        present, y = np.unique(y[used], return_inverse=True)
        classes = [classes[k] for k in present]
        check_classes(classes, int(np.maximum(weights[used], 1).sum()))

        progress.advance("Counting terms", 0)
        rows, sources = Rows.merge(content_keys(texts)[used], y, weights[used])
        counted = count_rows([texts[at] for at in used[sources].tolist()], rows.support(), settings)
        return Corpus(classes, rows, Vocabulary(counted, rows.support(), settings))

    def tally(self, rows: Array, damped: bool = False) -> Tally:
        """The tally of the rows in this mask, by count or by influence, and of all unsampled texts."""
        weights = (self.influence if damped else self.rows.counts) * rows
        tally = Tally.count(self.vocabulary.frequencies, self.y, len(self.classes), weights)
        return tally + self.unsampled if self.unsampled else tally

    def texts_holding(self, columns: Array) -> Array:
        sampled = self.repeats @ (self.vocabulary.frequencies[:, columns] != 0)
        return np.rint(sampled + self.unsampled.documents[columns] if self.unsampled else sampled)

    def priors(self, rows: Array, damped: bool = False) -> Array:
        """Each class's share of these rows, and a trace for a class that they lack."""
        weights = self.weights if damped else self.rows.counts * self._inflation
        sizes = np.bincount(self.y[rows], weights[rows], len(self.classes))
        return np.maximum(np.where(sizes > 0, sizes, weights.min() / 2) / sizes.sum(), 1e-12)

    def position_of(self, label: Label) -> int:
        """Where a class that the user names stands among `classes`."""
        if label in self.classes:
            return self.classes.index(label)
        names = [str(known) for known in self.classes]
        spelt = next((name for name in names if name.casefold() == str(label).casefold()), label)
        check_choice("class", spelt, names)
        return names.index(str(spelt))


def _damped(rows: Rows) -> Array:
    """Each row's count, which past twice the usual one of its class grows only as a logarithm.

    The thousandth copy of a stock reply teaches nothing, and would drown the other texts.
    """
    order = np.lexsort((rows.counts, rows.y))
    sizes = np.bincount(rows.y)
    medians = rows.counts[order][np.cumsum(sizes) - sizes // 2 - 1]
    knees = np.maximum(2 * medians, 1)[rows.y]
    return np.minimum(rows.counts, knees) * (1 + np.log(np.maximum(rows.counts / knees, 1)))
