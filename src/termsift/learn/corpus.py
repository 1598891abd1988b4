"""Labelled texts, counted once and ready for any number of fits."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from scipy import sparse

from termsift.core import progress
from termsift.core.arrays import Array, Label
from termsift.core.errors import check_choice
from termsift.data.dataset import Batch, Dataset
from termsift.data.labels import UNLABELLED, LabelMatcher
from termsift.data.sampling import Rows, Sample, classes_of, sample_labelled
from termsift.learn.settings import Settings
from termsift.learn.vocabulary import Vocabulary, count_rows
from termsift.linear.metrics import ratio
from termsift.select.tally import Tally
from termsift.text.matching import Matcher


class Corpus:
    """A sample's rows with their terms. If the dataset has more texts, `unsampled` is their tally.

    Arrays have shape (n_rows,), but for tags `membership` has (n_rows, n_classes). `y` then numbers the rows'
    sets of tags, as the classes of `unsampled` do. `outside_texts` are the examples of "none of these".
    """

    def __init__(
        self,
        sample: Sample,
        vocabulary: Vocabulary,
        unsampled: Tally | None = None,
        outside_texts: Sequence[str] = (),
    ) -> None:
        classes, rows = sample.classes, sample.rows
        self.sample, self.vocabulary, self.unsampled = sample, vocabulary, unsampled
        self.classes, self.rows = classes, rows
        self.y = rows.y
        self.outside_texts = list(outside_texts)
        self.membership = None if sample.combinations is None else sample.combinations[rows.y]
        self.truth = self.y if self.membership is None else self.membership
        self._n_strata = len(classes if sample.combinations is None else sample.combinations)
        self.everything = np.ones(len(rows.y), bool)
        self.repeats = np.maximum(rows.counts, 1)  # a weight under 1 is still one text
        sampled = np.bincount(rows.y, rows.counts, self._n_strata)
        left_out = unsampled.class_sizes if unsampled else np.zeros(self._n_strata)
        self.n_texts = float(self.repeats.sum() + left_out.sum())
        # Gives each class the share that it had before sampling.
        self._inflation = (1 + ratio(left_out, sampled))[rows.y]
        self.influence = _damped(rows)
        self.weights = self.influence * self._inflation  # for fitting and choosing
        # In a score each different text counts once, or a stock reply could make up most of it.
        groups = np.unique(vocabulary.groups, return_inverse=True)[1]
        self.score_weights = rows.counts / np.bincount(groups, rows.counts)[groups] * self._inflation

    def tally(self, rows: Array, damped: bool = False) -> Tally:
        """The tally of the rows in this mask, by count or by influence, and of all unsampled texts."""
        weights = (self.influence if damped else self.rows.counts) * rows
        tally = self.vocabulary.tally(self.y, self._n_strata, weights)
        tally = tally + self.unsampled if self.unsampled else tally
        return tally if self.sample.combinations is None else tally.as_tags(self.sample.combinations)

    def texts_holding(self, columns: Array) -> Array:
        sampled = self.repeats @ (self.vocabulary.frequencies[:, columns] != 0)
        return np.rint(sampled + self.unsampled.documents[columns] if self.unsampled else sampled)

    def priors(self, rows: Array, damped: bool = False) -> Array:
        """Each class's share of these rows, and a trace for a class that they lack."""
        weights = self.weights if damped else self.rows.counts * self._inflation
        if self.membership is not None:
            total = weights[rows].sum()
            return (np.einsum("i,ik->k", weights[rows], self.membership[rows]) / total).clip(
                0.5 / (total + 1), 1 - 0.5 / (total + 1)
            )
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


def read_corpus(dataset: Dataset, settings: Settings, warn_unlabelled: bool = True) -> Corpus:
    """Sample the labelled rows and count their terms, in bounded memory.

    A term that the sample lacks could get no weight, so only the sample's terms are tallied in the rest.
    Without `warn_unlabelled`, it is for the caller to speak of `Sample.n_unlabelled`.
    """
    if dataset.has_tags:
        settings.check_for_tags()
    sample, outside = sample_labelled(dataset, warn_unlabelled), list[str]()
    if settings.other is not None and (k := LabelMatcher(sample.classes).number([settings.other])[0]) < len(
        sample.classes
    ):
        sample, outside = sample.without(int(k))
    progress.advance("Counting terms", 0)
    support = sample.rows.support()
    vocabulary = Vocabulary(count_rows(sample.texts, support, settings), support, settings)
    if sample.is_whole:
        return Corpus(sample, vocabulary, None, outside)
    matcher = Matcher(vocabulary.found.terms(), settings.rules)
    tally_rest = partial(_tally_unsampled, replace(sample, texts=[]), matcher, settings.n_jobs)
    rest = dataset.total(tally_rest, "Tallying")
    fixed = sparse.csr_matrix((len(rest.class_sizes), vocabulary.n_fixed))
    return Corpus(
        sample, vocabulary, Tally(sparse.hstack([fixed, rest.present], "csr"), rest.class_sizes), outside
    )


def _tally_unsampled(sample: Sample, matcher: Matcher, n_jobs: int | None, batches: Iterable[Batch]) -> Tally:
    n_classes = max(sample.class_of.values()) + 1
    tally = Tally(sparse.csr_matrix((n_classes, len(matcher.terms))), np.zeros(n_classes))
    for batch in batches:
        y = classes_of(batch, sample.class_of)
        if len(rest := np.flatnonzero((y != UNLABELLED) & (sample.rows.find(batch.keys, y) < 0))):
            counts = matcher.count(batch.texts_at(rest), n_jobs)[0]
            tally += Tally.count(counts, y[rest], n_classes, batch.row_weights[rest])
    return tally


def _damped(rows: Rows) -> Array:
    """Each row's count, which past twice the usual one of its class grows only as a logarithm.

    The thousandth copy of a stock reply teaches nothing, and would drown the other texts.
    """
    order = np.lexsort((rows.counts, rows.y))
    sizes = np.bincount(rows.y)
    medians = rows.counts[order][np.cumsum(sizes) - sizes // 2 - 1]
    knees = np.maximum(2 * medians, 1)[rows.y]
    return np.minimum(rows.counts, knees) * (1 + np.log(np.maximum(rows.counts / knees, 1)))
