"""Labelled and unlabelled texts, counted and encoded once, whose labels can then change cheaply."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Protocol

import numpy as np

from termsift.core.arrays import Array, Label, Matrix
from termsift.data.dataset import Dataset
from termsift.data.sampling import Rows, Sample, text_key
from termsift.learn.class_words import with_class_words
from termsift.learn.corpus import Corpus, corpus_of, read_labelled
from termsift.learn.pooling import Pooling
from termsift.learn.settings import Settings
from termsift.learn.vocabulary import Counted, Vocabulary, count_fixed, count_rows

# Fewer texts than this cannot show which terms go together.
MIN_POOL = 30
# Each round of self-training holds a weight for every term and class.
_MAX_WEIGHTS = 10_000_000
# Among so few texts, a term that only one holds is worth counting, in case that text is labelled later.
_FEW_TEXTS = 2000
_NO_TEXTS = Sample([], {}, Rows(np.empty(0, np.uint64), np.empty(0, int), np.empty(0)), [], 0, is_whole=True)


class Encoder(Protocol):
    """Gives texts their vectors, and remembers them."""

    name: str

    @property
    def common_words(self) -> list[str]: ...

    def encode(self, texts: list[str], stage: str = ...) -> Array: ...


class _CountedTexts:
    """The counts of some texts, by their keys. Every relabelling of a training set shares them."""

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
    """Labelled texts, and a pool of the texts that the model is for. Arrays have the labelled rows first.

    A fit reads `corpus`, or `with_guesses` for the pool. Neither counts a text, nor does `with_labels`.
    """

    dataset: Dataset  # which `labelled` was drawn from
    labelled: Sample
    settings: Settings
    unlabelled: Sample = _NO_TEXTS
    teacher: Encoder | None = None
    # Whether the unlabelled texts are of another domain. Some of them may then have labels, and new classes.
    is_new_domain: bool = False
    _counted: _CountedTexts = field(default_factory=_CountedTexts)

    def with_labels(self, dataset: Dataset) -> "TrainingSet":
        """The same texts with the dataset's labels in place of all that they had. This set stays as it is.

        Classes may come and go. A text that loses its label is in the pool again if it is among `unlabelled`.
        Only a text that the set has never held makes it count again.
        """
        labelled = read_labelled(dataset, self.settings)
        settings = with_class_words(self.settings, labelled, self.unlabelled.texts, dataset.background)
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

    @property
    def classes(self) -> list[Label]:
        return self.pool.classes or self.labelled.classes

    @property
    def n_labelled(self) -> int:
        return len(self.labelled.texts)

    @cached_property
    def texts(self) -> list[str]:
        return [*self.labelled.texts, *self.pool.texts]

    @cached_property
    def rows(self) -> Rows:
        """All the rows. `y` numbers `classes`, or sets of tags, and is `UNLABELLED` where there is none."""
        labelled, pool, y = self.labelled.rows, self.pool.rows, self.labelled.rows.y
        if self.is_new_domain:
            y = np.array([self.classes.index(label) for label in self.labelled.classes])[y]
        return Rows(
            np.append(labelled.keys, pool.keys), np.append(y, pool.y), np.append(labelled.counts, pool.counts)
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
        """The columns of `vocabulary` that guesses go by: the user's own, then the commonest that fit."""
        vocabulary = self.vocabulary
        usable = vocabulary.eligible(np.ones(len(self.texts), bool))
        texts = np.diff(vocabulary.frequencies.indptr)[usable]
        commonest = np.argsort(-texts, kind="stable")[: _MAX_WEIGHTS // len(self.classes)]
        return np.concatenate([np.arange(vocabulary.n_fixed), usable[np.sort(commonest)]])

    @cached_property
    def values(self) -> Matrix:
        """CSR, all the rows by `columns`."""
        return self.vocabulary.values(self.columns, np.ones(len(self.texts), bool)).tocsr()

    def with_guesses(self, truth: Array, weights: Array, vocabulary: Vocabulary | None = None) -> Corpus:
        """All the rows as one corpus, given each one's weight and its class, or a row of flags for tags."""
        y, combinations = truth, None
        if truth.ndim == 2:
            _, firsts, y = np.unique(np.packbits(truth, 1), axis=0, return_index=True, return_inverse=True)
            combinations = truth[firsts]
        sample = replace(
            self.labelled,
            classes=self.classes,
            rows=Rows(self.rows.keys, y.ravel(), weights),
            texts=self.texts,
            combinations=combinations,
            provenance={**self.pool.provenance, **self.labelled.provenance},
        )
        return Corpus(sample, vocabulary or self.vocabulary, is_guess=~self.rows.is_labelled)

    def _vocabulary_of(self, rows: Rows) -> Vocabulary:
        support = self.rows.support()
        if self.pool.texts and len(support) <= _FEW_TEXTS:
            support = np.ones(len(support))
        # A new domain's labels can make a class less small than the labelled rows alone find it.
        support[: self.n_labelled] = np.maximum(support[: self.n_labelled], self.labelled.rows.support())
        self._counted.count(self.texts, self.rows, support, self.settings)
        counted = self._counted.of(rows)
        if self._counted.pooling != self.settings.pooling:  # The classes' words have changed with the labels.
            counted = counted._replace(fixed=count_fixed(self.texts[: len(rows.y)], self.settings))
        return Vocabulary(counted, rows, self.settings)
