"""Rows that all have a label, with their terms, ready for any number of fits."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property, partial

import numpy as np
from scipy import sparse

from termsift.core import progress
from termsift.core.arrays import Array, Label
from termsift.core.errors import check_choice
from termsift.data.dataset import Batch, Dataset
from termsift.data.labels import UNLABELLED, check_classes, position_among
from termsift.data.provenance import Origin, Provenance
from termsift.data.sampling import Rows, Sample, classes_of, sample_labelled
from termsift.learn.settings import Settings
from termsift.learn.vocabulary import Vocabulary, count_rows
from termsift.linear.statistics import ratio
from termsift.select.tally import Tally
from termsift.text.matching import Matcher

# Near-copies with one label weigh at most this many times the heaviest of them.
_TEMPLATE_TEXTS = 2


class Corpus:
    """A sample's rows with their terms. If the dataset has more texts, `unsampled` is their tally.

    Arrays have shape (n_rows,), but for tags `membership` has (n_rows, n_classes). `y` then numbers the rows'
    sets of tags, as the classes of `unsampled` do. The mask `is_guess` has the rows whose label is a guess.
    """

    def __init__(
        self,
        sample: Sample,
        vocabulary: Vocabulary,
        unsampled: Tally | None = None,
        is_guess: Array | None = None,
    ) -> None:
        classes, rows = sample.classes, sample.rows
        self.sample, self.vocabulary, self.unsampled = sample, vocabulary, unsampled
        self.classes, self.rows = classes, rows
        self.y = rows.y
        self._is_guess = np.zeros(len(rows.y), bool) if is_guess is None else is_guess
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
        groups = np.unique(vocabulary.groups, return_inverse=True)[1]
        self.influence = _shared(_damped(rows), groups * self._n_strata + rows.y)
        self.weights = self.influence * self._inflation  # for fitting and choosing
        # In a score each different text counts once, or a stock reply could make up most of it.
        self.score_weights = rows.counts / np.bincount(groups, rows.counts)[groups] * self._inflation

    @cached_property
    def origins(self) -> Array:
        """The `Origin` of each row's label."""
        return np.where(self._is_guess, Origin.GUESS, [facts.origin for facts in self._provenance])

    @cached_property
    def is_random(self) -> Array:
        """Whether each row is known to have been drawn at random."""
        return np.array([facts.is_random for facts in self._provenance])

    @cached_property
    def unknown(self) -> Array | None:
        """Whether each tag is unknown for each row, shape (n_rows, n_tags). None if all are known."""
        if self.membership is None or not any(one.unknown_tags for one in self.sample.provenance.values()):
            return None
        unknown = np.array([[tag in one.unknown_tags for tag in self.classes] for one in self._provenance])
        return unknown & ~self.membership & ~self._is_guess[:, None]

    @property
    def _provenance(self) -> list[Provenance]:
        plain = Provenance()
        return [self.sample.provenance.get(key, plain) for key in self.rows.keys.tolist()]

    def tally(self, rows: Array, damped: bool = False) -> Tally:
        """The tally of the rows in this mask, by count or by influence, and of all unsampled texts."""
        weights = (self.influence if damped else self.rows.counts) * rows
        tally = self.vocabulary.tally(self.y, self._n_strata, weights)
        tally = tally + self.unsampled if self.unsampled else tally
        return tally if self.sample.combinations is None else tally.as_tags(self.sample.combinations)

    def texts_holding(self, columns: Array) -> Array:
        """How many texts hold each of these columns, repeats and unsampled texts included."""
        sampled = self.repeats @ (self.vocabulary.frequencies[:, columns] != 0)
        return np.rint(sampled + self.unsampled.documents[columns] if self.unsampled else sampled)

    def priors(self, rows: Array, damped: bool = False) -> Array:
        """Each class's share of these rows, and a trace for a class that they lack."""
        weights = self.weights if damped else self.rows.counts * self._inflation
        if self.membership is not None:
            total = weights[rows].sum() - (0 if self.unknown is None else weights[rows] @ self.unknown[rows])
            total = np.maximum(total, weights.min())
            return (np.einsum("i,ik->k", weights[rows], self.membership[rows]) / total).clip(
                0.5 / (total + 1), 1 - 0.5 / (total + 1)
            )
        sizes = np.bincount(self.y[rows], weights[rows], len(self.classes))
        return np.maximum(np.where(sizes > 0, sizes, weights.min() / 2) / sizes.sum(), 1e-12)

    def choosing_weights(self, known: Array) -> Array:
        """The rows' weights for setting boundaries, given that only those in the mask `known` may be read."""
        return self.weights

    def position_of(self, label: Label) -> int:
        """Where a class that the user names stands among `classes`."""
        if label in self.classes:
            return self.classes.index(label)
        names = [str(known) for known in self.classes]
        spelt = next((name for name in names if name.casefold() == str(label).casefold()), label)
        check_choice("class", spelt, names)
        return names.index(str(spelt))


def read_corpus(dataset: Dataset, settings: Settings) -> Corpus:
    """The corpus of a dataset's labelled rows, read in bounded memory, for a job that changes no label."""
    sample = read_labelled(dataset, settings, warn_unlabelled=True)
    counted = count_rows(sample.texts, sample.rows.support(), settings, sample.rows.y)
    return corpus_of(dataset, sample, Vocabulary(counted, sample.rows, settings), settings)


def read_labelled(dataset: Dataset, settings: Settings, warn_unlabelled: bool = False) -> Sample:
    """A sample of the labelled rows, with the examples of "none of these" as its last class."""
    if settings.other is None and settings.other_rate != Settings.other_rate:
        progress.warn("`other_rate=` has no effect without `other=`, the label for texts of no class.")
    if dataset.has_tags:
        settings.check_for_tags()
    sample = sample_labelled(dataset, warn_unlabelled)
    if (k := position_among(sample.classes, settings.other)) is None:
        return sample
    n_texts = round(np.maximum(sample.rows.counts[sample.rows.y != k], 1).sum())
    sample = sample.with_last(k)
    check_classes(sample.classes[:-1], n_texts)
    return sample


def corpus_of(dataset: Dataset, sample: Sample, vocabulary: Vocabulary, settings: Settings) -> Corpus:
    """The sample's corpus, with a tally of the dataset's other rows.

    A term that the sample lacks could get no weight, so only the sample's terms are tallied.
    """
    if sample.is_whole:
        return Corpus(sample, vocabulary)
    matcher = Matcher(vocabulary.found.terms(), settings.rules)
    tally_rest = partial(_tally_unsampled, replace(sample, texts=[]), matcher, settings.n_jobs)
    rest = dataset.total(tally_rest, "Tallying")
    fixed = sparse.csr_matrix((len(rest.class_sizes), vocabulary.n_fixed))
    return Corpus(sample, vocabulary, Tally(sparse.hstack([fixed, rest.present], "csr"), rest.class_sizes))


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


def _shared(weights: Array, templates: Array) -> Array:
    """The rows' weights, scaled down so that those with one number in `templates` count as about one text."""
    templates = np.unique(templates, return_inverse=True)[1]
    heaviest = np.zeros(templates.max(initial=-1) + 1)
    np.maximum.at(heaviest, templates, weights)
    shares = ratio(_TEMPLATE_TEXTS * heaviest, np.bincount(templates, weights))
    return weights * np.minimum(shares, 1)[templates]
