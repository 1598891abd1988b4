"""Labelled and unlabelled texts, counted once, whose labels can then change cheaply."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Protocol

import numpy as np

from termsift.core.arrays import Array, Label, Matrix
from termsift.data.dataset import Dataset, content_keys
from termsift.data.sampling import Rows, Sample, text_key
from termsift.training.features.class_names import class_name_texts
from termsift.training.features.class_words import with_class_words
from termsift.training.features.corpus import Corpus, TrainingRows, corpus_of, read_labelled
from termsift.training.features.pooling import Pooling
from termsift.training.features.vocabulary import Counted, Vocabulary, count_fixed, count_rows
from termsift.training.settings import Settings

# Fewer unlabelled texts than this cannot show which terms go together.
MIN_POOL = 30
# Each round of self-training holds a weight for every term and class.
_MAX_WEIGHTS = 10_000_000
# Among so few texts, a term that only one contains is worth counting, in case that text is labelled later.
_FEW_TEXTS = 2000
_NO_TEXTS = Sample([], {}, Rows(np.empty(0, np.uint64), np.empty(0, int), np.empty(0)), [], 0, is_whole=True)


class Encoder(Protocol):
    """Gives texts their vectors, and remembers them."""

    name: str

    @property
    def common_words(self) -> list[str]: ...

    def encode(self, texts: list[str], stage: str = ...) -> Array: ...


class _CountCache:
    """The term counts of some texts, by their keys. Every relabelling of a training set shares it."""

    def __init__(self) -> None:
        self._last: tuple[Array, Array, Counted] | None = None
        self.pooling = Pooling()  # that of the counts' fixed columns

    def count(self, texts: list[str], rows: Rows, support: Array, settings: Settings) -> None:
        """Count the texts, unless all of them are counted already."""
        if self._last is None or not np.isin(rows.keys, self._last[0]).all():
            self._last = rows.keys, support, count_rows(texts, support, settings, rows.y)
            self.pooling = settings.pooling

    def of(self, rows: Rows) -> Counted:
        """The counts of these rows, as if no others had been counted."""
        assert self._last
        keys, support, counted = self._last
        if np.array_equal(keys, rows.keys) and np.array_equal(support, rows.support()):
            return counted
        order = np.argsort(keys, kind="stable")
        return counted.take(order[np.searchsorted(keys[order], rows.keys)], rows.support())


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """Labelled texts, and any unlabelled texts of the kind that the model is for.

    Its rows are the labelled texts, then any class names, and then the `pool` of texts without a label.
    """

    dataset: Dataset  # which `labelled` was drawn from
    labelled: Sample
    settings: Settings
    unlabelled: Sample = _NO_TEXTS
    teacher: Encoder | None = None
    # Whether the unlabelled texts are of another domain. Some of them may then have labels, and new classes.
    is_new_domain: bool = False
    _counts: _CountCache = field(default_factory=_CountCache)

    def with_labels(self, dataset: Dataset) -> "TrainingSet":
        """The same texts with the dataset's labels in place of all that they had. This set stays as it is.

        Classes may come and go. A text that loses its label is in the pool again if it is among `unlabelled`.
        Only a text or a class name that the set has never had makes it count again.
        """
        labelled = read_labelled(dataset, self.settings)
        settings = with_class_words(self.settings, labelled, self.unlabelled.texts, dataset.background.words)
        return replace(self, dataset=dataset, labelled=labelled, settings=settings)

    def without_pool(self) -> "TrainingSet":
        return replace(self, unlabelled=_NO_TEXTS)

    @cached_property
    def pool(self) -> Sample:
        """The unlabelled texts less those that now have a label, or none if under `MIN_POOL` are left."""
        return self.left_unlabelled if len(self.left_unlabelled.texts) >= MIN_POOL else _NO_TEXTS

    @cached_property
    def left_unlabelled(self) -> Sample:
        if self.is_new_domain or not self.unlabelled.texts:
            return self.unlabelled
        known = set(map(text_key, self.labelled.texts))
        return self.unlabelled.take(np.array([text_key(text) not in known for text in self.unlabelled.texts]))

    @cached_property
    def class_names(self) -> dict[Label, str]:
        """The text that stands for each class's name, where labels are few."""
        if self.is_new_domain:
            return {}
        descriptions = self.dataset.background.descriptions
        return class_name_texts(self.settings, self.labelled, self.unlabelled.texts, descriptions)

    @property
    def classes(self) -> list[Label]:
        return self.pool.classes or self.labelled.classes

    @property
    def n_labelled(self) -> int:
        return len(self.labelled.texts)

    @property
    def pool_rows(self) -> slice:
        return slice(self.n_labelled + len(self.class_names), None)

    @cached_property
    def texts(self) -> list[str]:
        return [*self.labelled.texts, *self.class_names.values(), *self.pool.texts]

    @cached_property
    def rows(self) -> Rows:
        """All the rows. `y` numbers `classes`, or sets of tags, and is `UNLABELLED` where there is none."""
        labelled, pool = self.labelled.rows, self.pool.rows
        y = labelled.y
        if self.is_new_domain:
            y = np.array([self.classes.index(label) for label in self.labelled.classes])[y]
        # With tags, each name is one more set of tags.
        tag_sets = self.labelled.combinations
        of_names = self._name_classes + (0 if tag_sets is None else len(tag_sets))
        name_keys = content_keys(list(self.class_names.values()))
        return Rows(
            keys=np.concatenate([labelled.keys, name_keys, pool.keys]),
            y=np.concatenate([y, of_names, pool.y]),
            counts=np.concatenate([labelled.counts, np.ones(len(of_names)), pool.counts]),
        )

    @cached_property
    def corpus(self) -> Corpus:
        """The labelled rows alone."""
        return corpus_of(self.dataset, self.labelled, self._vocabulary_of(self.labelled.rows), self.settings)

    @cached_property
    def vocabulary(self) -> Vocabulary:
        """The vocabulary of all the rows."""
        return self._vocabulary_of(self.rows)

    @cached_property
    def columns(self) -> Array:
        """The columns of `vocabulary` that pseudo-labels go by: the user's own, then the commonest."""
        vocabulary = self.vocabulary
        usable = vocabulary.eligible(np.ones(len(self.texts), bool))
        text_counts = np.diff(vocabulary.frequencies.indptr)[usable]
        commonest = np.argsort(-text_counts, kind="stable")[: _MAX_WEIGHTS // len(self.classes)]
        return np.concatenate([np.arange(vocabulary.n_fixed), usable[np.sort(commonest)]])

    @cached_property
    def values(self) -> Matrix:
        """CSR, all the rows by `columns`."""
        return self.vocabulary.values(self.columns, np.ones(len(self.texts), bool)).tocsr()

    def with_class_names(self, is_seen: Array) -> TrainingRows:
        """The labelled rows in this mask, and the class names."""
        is_used = np.pad(is_seen, (0, len(self.class_names)), constant_values=True)
        return TrainingRows(self._named_corpus, is_used)

    def with_pseudo_labels(self, y: Array, weights: Array, vocabulary: Vocabulary | None = None) -> Corpus:
        """All the rows as one corpus, given each one's class and weight."""
        return self._as_corpus(Rows(self.rows.keys, y, weights), vocabulary or self.vocabulary)

    @cached_property
    def _name_classes(self) -> Array:
        position = {label: k for k, label in enumerate(self.classes)}
        return np.array([position[label] for label in self.class_names], int)

    @cached_property
    def _named_corpus(self) -> Corpus:
        if not self.class_names:
            return self.corpus
        rows = self.rows.take(np.arange(self.pool_rows.start))
        return self._as_corpus(rows, self._vocabulary_of(rows))

    def _as_corpus(self, rows: Rows, vocabulary: Vocabulary) -> Corpus:
        """The corpus of the set's first rows, with the labels and weights of `rows`."""
        tag_sets = self.labelled.combinations
        if tag_sets is not None:
            tag_sets = np.vstack([tag_sets, np.eye(len(self.classes), dtype=bool)])
        texts = self.texts[: len(rows.y)]
        sample = replace(self.labelled, classes=self.classes, rows=rows, texts=texts, combinations=tag_sets)
        repeats = self.rows.n_texts[: len(rows.y)]
        repeats[self.n_labelled : self.pool_rows.start] = 0  # A name is not one of the user's texts.
        return Corpus(sample, vocabulary, repeats=repeats)

    def _vocabulary_of(self, rows: Rows) -> Vocabulary:
        """The vocabulary of the set's first rows."""
        support = self.rows.support()
        if self.pool.texts and len(support) <= _FEW_TEXTS:
            support = np.ones(len(support))
        # Added labels can make a class less small than the labelled rows alone find it.
        support[: self.n_labelled] = np.maximum(support[: self.n_labelled], self.labelled.rows.support())
        self._counts.count(self.texts, self.rows, support, self.settings)
        counted = self._counts.of(rows)
        if self._counts.pooling != self.settings.pooling:  # The classes' words have changed with the labels.
            counted = counted._replace(fixed=count_fixed(self.texts[: len(rows.y)], self.settings))
        return Vocabulary(counted, rows, self.settings)
