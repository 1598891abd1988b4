"""Rows that all have a label, with their terms, ready for any number of fits."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
from scipy import sparse

from termsift.core import progress
from termsift.core.arrays import Array, Label
from termsift.core.errors import check_choice
from termsift.data.dataset import Batch, Dataset
from termsift.data.labels import UNLABELLED, check_classes, position_among
from termsift.data.provenance import Provenance
from termsift.data.sampling import Rows, Sample, classes_of, sample_labelled, sample_ordered
from termsift.linear.statistics import ratio
from termsift.model.scale import ORDERED_CLASSES, Scale
from termsift.select.contingency import ContingencyTable
from termsift.text.terms.matching import Matcher
from termsift.training.features.vocabulary import Vocabulary, count_rows
from termsift.training.settings import Settings

# Near-copies with one label weigh at most this many times the heaviest of them.
_TEMPLATE_TEXTS = 2


class Corpus:
    """A sample's rows with their terms. If the dataset has more texts, `unsampled` counts those.

    Arrays have shape (n_rows,), but for tags `membership` has (n_rows, n_classes). `y` then numbers the rows'
    sets of tags, as the classes of `unsampled` do. `truth` is `y` for classes, and `membership` for tags.
    `repeats` says how many texts each row stands for, where that is not its count.

    Ordered labels have a `scale`, and `truth` is each row's place on it, from 0 to 1. That is a soft label:
    the row counts so much for the high class, and the rest for the low. `y` then serves only as strata.
    """

    def __init__(
        self,
        sample: Sample,
        vocabulary: Vocabulary,
        unsampled: ContingencyTable | None = None,
        repeats: Array | None = None,
    ) -> None:
        self.sample = sample
        self.vocabulary = vocabulary
        self.unsampled = unsampled
        self.classes = sample.classes
        self.rows = rows = sample.rows
        self.y = rows.y
        self.membership = None if sample.combinations is None else sample.combinations[rows.y]
        self.truth = self.y if self.membership is None else self.membership
        self.scale: Scale | None = None
        if sample.numbers is not None:
            self.scale = Scale(float(sample.numbers.min()), float(sample.numbers.max()))
            self.truth = self.scale.share(sample.numbers)
        self.everything = np.ones(len(rows.y), bool)  # a mask of all the rows
        self.repeats = rows.n_texts if repeats is None else repeats
        self._n_strata = len(self.classes if sample.combinations is None else sample.combinations)

        n_sampled = np.bincount(rows.y, rows.counts, self._n_strata)
        n_left_out = unsampled.class_sizes if unsampled else np.zeros(self._n_strata)
        self.n_texts = float(self.repeats.sum() + n_left_out.sum())
        if self.scale and not sample.is_whole:  # The sample is a simple random one, and nothing is tallied.
            self.n_texts = max(self.n_texts, sample.n_rows)
        # These give each class the share that it had before sampling.
        self._sampling_weights = (1 + ratio(n_left_out, n_sampled))[rows.y]

        _, groups = np.unique(vocabulary.groups, return_inverse=True)
        templates = groups * self._n_strata + rows.y
        self.damped_counts = _capped_by_template(_damped(rows), templates)
        self.weights = self.damped_counts * self._sampling_weights  # for fitting and calibrating
        # In a score each different text counts once, or a stock reply could make up most of it.
        shares_of_group = rows.counts / np.bincount(groups, rows.counts)[groups]
        self.score_weights = shares_of_group * self._sampling_weights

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
        return unknown & ~self.membership

    def known_tags(self, rows: Array | list[int]) -> Array | None:
        """Whether each tag is known for each of the rows at these positions. None if all are known."""
        return None if self.unknown is None else ~self.unknown[rows]

    def texts_at(self, rows: Array) -> list[str]:
        return [self.sample.texts[row] for row in rows.tolist()]

    @property
    def _provenance(self) -> list[Provenance]:
        plain = Provenance()
        return [self.sample.provenance.get(key, plain) for key in self.rows.keys.tolist()]

    def contingency_table(self, rows: Array, damped: bool = False) -> ContingencyTable:
        """The table of the rows in this mask, by their plain or damped counts, and of unsampled texts."""
        weights = (self.damped_counts if damped else self.rows.counts) * rows
        if self.scale:
            low = self.vocabulary.contingency_table(np.zeros_like(self.y), 2, weights * (1 - self.truth))
            high = self.vocabulary.contingency_table(np.ones_like(self.y), 2, weights * self.truth)
            return low + high
        contingency = self.vocabulary.contingency_table(self.y, self._n_strata, weights)
        contingency = contingency + self.unsampled if self.unsampled else contingency
        return (
            contingency if self.sample.combinations is None else contingency.as_tags(self.sample.combinations)
        )

    def document_frequencies(self, columns: Array) -> Array:
        """How many texts contain each of these columns, repeats and unsampled texts included."""
        sampled = self.repeats @ (self.vocabulary.frequencies[:, columns] != 0)
        return np.rint(sampled + self.unsampled.documents[columns] if self.unsampled else sampled)

    def priors(self, rows: Array, damped: bool = False) -> Array:
        """Each class's share of these rows, and a trace for a class that they lack."""
        weights = self.weights if damped else self.rows.counts * self._sampling_weights
        if self.membership is not None:
            unknown = 0 if self.unknown is None else weights[rows] @ self.unknown[rows]
            known = np.maximum(weights[rows].sum() - unknown, weights.min())
            shares = np.einsum("i,ik->k", weights[rows], self.membership[rows]) / known
            half_a_text = 0.5 / (known + 1)
            return shares.clip(half_a_text, 1 - half_a_text)
        sizes = np.bincount(self.y[rows], weights[rows], len(self.classes))
        if self.scale:
            sizes = np.array([1 - self.truth[rows], self.truth[rows]]) @ weights[rows]
        return np.maximum(np.where(sizes > 0, sizes, weights.min() / 2) / sizes.sum(), 1e-12)

    def distinct_class_sizes(self) -> Array:
        """How many different texts each class or tag has. Near-copies count once."""
        _, firsts = np.unique(self.vocabulary.groups * self._n_strata + self.y, return_index=True)
        if self.membership is None:
            return np.bincount(self.y[firsts], minlength=len(self.classes))
        return self.membership[firsts].sum(axis=0)

    def position_of(self, label: Label) -> int:
        """Where a class that the user names stands among `classes`."""
        if label in self.classes:
            return self.classes.index(label)
        names = [str(known) for known in self.classes]
        spelt = next((name for name in names if name.casefold() == str(label).casefold()), label)
        check_choice("class", spelt, names)
        return names.index(str(spelt))


class TrainingRows(NamedTuple):
    """A corpus, and a mask of the rows that one fit may learn from."""

    corpus: Corpus
    is_used: Array


def read_corpus(dataset: Dataset, settings: Settings) -> Corpus:
    """The corpus of a dataset's labelled rows, read in bounded memory, for a job that changes no label."""
    sample = read_labelled(dataset, settings, warn_unlabelled=True)
    counted = count_rows(sample.texts, sample.rows.support(), settings, sample.rows.y)
    return corpus_of(dataset, sample, Vocabulary(counted, sample.rows, settings), settings)


def read_labelled(dataset: Dataset, settings: Settings, warn_unlabelled: bool = False) -> Sample:
    """A sample of the labelled rows, with the examples of "none of these" as its last class."""
    if dataset.is_ordered:
        settings.check_for_ordered()
        return sample_ordered(dataset, ORDERED_CLASSES)
    if settings.other is None and settings.other_rate is not None:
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
    """The sample's corpus, with a contingency table of the dataset's other rows.

    A term that the sample lacks could get no weight, so only the sample's terms are tallied.
    """
    if sample.is_whole or dataset.is_ordered:
        return Corpus(sample, vocabulary)
    matcher = Matcher(vocabulary.found.terms(), settings.rules)
    tally_rest = partial(_count_unsampled, replace(sample, texts=[]), matcher, settings.n_jobs)
    rest = dataset.total(tally_rest, "Tallying")
    fixed = sparse.csr_matrix((len(rest.class_sizes), vocabulary.n_fixed))
    return Corpus(
        sample, vocabulary, ContingencyTable(sparse.hstack([fixed, rest.present], "csr"), rest.class_sizes)
    )


def _count_unsampled(
    sample: Sample, matcher: Matcher, n_jobs: int | None, batches: Iterable[Batch]
) -> ContingencyTable:
    n_classes = max(sample.class_of.values()) + 1
    contingency = ContingencyTable(sparse.csr_matrix((n_classes, len(matcher.terms))), np.zeros(n_classes))
    for batch in batches:
        y = classes_of(batch, sample.class_of)
        if len(rest := np.flatnonzero((y != UNLABELLED) & (sample.rows.find(batch.keys, y) < 0))):
            counts = matcher.count(batch.texts_at(rest), n_jobs)[0]
            contingency += ContingencyTable.count(counts, y[rest], n_classes, batch.row_weights[rest])
    return contingency


def _damped(rows: Rows) -> Array:
    """Each row's count, which past twice the usual one of its class grows only as a logarithm.

    The thousandth copy of a stock reply teaches nothing, and would drown the other texts.
    """
    order = np.lexsort((rows.counts, rows.y))
    sizes = np.bincount(rows.y)
    medians = rows.counts[order][np.cumsum(sizes) - sizes // 2 - 1]
    limits = np.maximum(2 * medians, 1)[rows.y]
    return np.minimum(rows.counts, limits) * (1 + np.log(np.maximum(rows.counts / limits, 1)))


def _capped_by_template(weights: Array, templates: Array) -> Array:
    """The rows' weights, scaled down so that those with one number in `templates` count as about one text."""
    templates = np.unique(templates, return_inverse=True)[1]
    heaviest = np.zeros(templates.max(initial=-1) + 1)
    np.maximum.at(heaviest, templates, weights)
    shares = ratio(_TEMPLATE_TEXTS * heaviest, np.bincount(templates, weights))
    return weights * np.minimum(shares, 1)[templates]
