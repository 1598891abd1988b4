"""The source's texts and then the target's, counted in one vocabulary."""

from copy import copy
from functools import cached_property

import numpy as np

from termsift.core import progress
from termsift.core.arrays import Array, Matrix
from termsift.core.errors import TermsiftError
from termsift.data.sampling import Rows, Sample
from termsift.learn.corpus import Corpus
from termsift.learn.settings import Settings
from termsift.learn.vocabulary import Counted, Vocabulary, count_rows
from termsift.select.tally import Tally
from termsift.teach.target import Target
from termsift.text.characters import is_punctuation
from termsift.text.matching import holds_any

# The share of words in common, by use. Chinese and English reviews have under a hundredth.
_MIN_OVERLAP = 0.05
# Each round of self-training holds a weight for every term and class.
_MAX_WEIGHTS = 10_000_000
# A term is foreign to the target if it is absent where the source's rate would give this many texts.
_TELLING_ABSENCE = 3
# In standard deviations.
_CLEAR = 2


class _JointVocabulary(Vocabulary):
    """Offers a model no term that is foreign to the target."""

    def __init__(self, counted: Counted, support: Array, settings: Settings, in_source: Array) -> None:
        super().__init__(counted, support, settings)
        holds = self.frequencies != 0
        self.source_texts, self.target_texts = in_source * 1.0 @ holds, ~in_source * 1.0 @ holds
        expected = self.source_texts * (~in_source).sum() / in_source.sum()
        # A phrase is too rare for its own absence to tell, but is foreign if a part of it is.
        absent = np.flatnonzero(self.target_texts[self.n_fixed :] == 0) + self.n_fixed
        telling = self.spell(absent[expected[absent] >= _TELLING_ABSENCE])
        self._foreign = np.zeros(len(expected), bool)
        self._foreign[absent] = holds_any(self.spell(absent), telling, settings.rules)

    def usable(self, rows: Array) -> Array:
        return super().eligible(rows)

    def eligible(self, rows: Array) -> Array:
        columns = self.usable(rows)
        return columns[~self._foreign[columns]]


class Domains:
    """Matrices have the source's rows first. `strict` is as in `Rows.support`."""

    def __init__(self, source: Corpus, target: Target, settings: Settings, strict: bool) -> None:
        source_texts = source.sample.texts
        self.target, self.classes, self.settings = target, target.classes, settings
        self.n_source, self.n_classes = len(source_texts), len(target.classes)
        self.source_y = np.array([self.classes.index(label) for label in source.classes])[source.y]
        self.source_weights = source.weights / source.weights.mean()
        self.source_mix = np.bincount(self.source_y, self.source_weights, self.n_classes) / self.n_source
        self.texts = [*source_texts, *target.texts]
        self.keys = np.concatenate([source.rows.keys, target.rows.keys])
        self.everything = np.ones(len(self.keys), bool)

        progress.advance("Counting terms", 0)
        # A new class may have a text or two, whose terms must count as a small class's do in training.
        is_new = target.labelled & (self.source_mix[target.rows.y] == 0)
        support = np.concatenate([source.rows.support(strict), np.where(is_new, 1, 0.5)])
        counted = count_rows(self.texts, support, settings)
        self.vocabulary = _JointVocabulary(
            counted, support, settings, np.arange(len(support)) < self.n_source
        )
        self._check_overlap()

    @cached_property
    def columns(self) -> Array:
        """The vocabulary's columns that adapting works with."""
        return commonest_columns(self.vocabulary, self.vocabulary.usable(self.everything), self.n_classes)

    @cached_property
    def values(self) -> Matrix:
        """CSR, texts by `columns`."""
        return self.vocabulary.values(self.columns, self.everything).tocsr()

    @property
    def texts_holding(self) -> tuple[Array, Array]:
        """How many distinct texts of the source, and of the target, hold each of `columns`."""
        return self.vocabulary.source_texts[self.columns], self.vocabulary.target_texts[self.columns]

    @property
    def term_rates(self) -> list[Array]:
        """The same, smoothed, as shares that add up to 1 in each domain."""
        return [(texts + 0.5) / (texts + 0.5).sum() for texts in self.texts_holding]

    def corpus(self, y: Array, weights: Array, vocabulary: Vocabulary | None = None) -> Corpus:
        """Both domains as one labelled corpus, given a class for each target text and all rows' weights."""
        rows = Rows(self.keys, np.concatenate([self.source_y, y]), weights)
        return Corpus(
            Sample(self.classes, {}, rows, self.texts, len(self.texts), True), vocabulary or self.vocabulary
        )

    def vocabulary_for(self, y: Array) -> Vocabulary:
        """A copy whose source rows lack each term that speaks for a class there and against it in the target.

        "Small" is bad of a room and good of a laptop. Fitted to both, it could get the wrong weight.
        """
        in_source = _association(self.values[: self.n_source], self.source_y, self.n_classes)
        in_target = _association(self.values[self.n_source :], y, self.n_classes)
        contested = self.columns[((in_source > _CLEAR) & (in_target < -_CLEAR)).any(axis=0)]
        frequencies = self.vocabulary.frequencies.copy()
        in_column = np.repeat(
            np.isin(np.arange(frequencies.shape[1]), contested), np.diff(frequencies.indptr)
        )
        frequencies.data[in_column & (frequencies.indices < self.n_source)] = 0
        frequencies.eliminate_zeros()
        vocabulary = copy(self.vocabulary)
        vocabulary.frequencies = frequencies
        return vocabulary

    def _check_overlap(self) -> None:
        found, n_source = self.vocabulary.found, self.n_source
        singles = np.flatnonzero(found.sizes == 1)
        is_word = np.array([not is_punctuation(unit) for unit in found.spell(singles)], bool)
        rates = []
        for rows in (slice(n_source), slice(n_source, None)):
            uses = np.asarray(found.counts[:, singles][rows].sum(axis=0)).ravel()
            rates.append(uses[is_word] / max(found.lengths[rows].sum() - uses[~is_word].sum(), 1))
        if (overlap := np.minimum(*rates).sum()) < _MIN_OVERLAP:
            raise TermsiftError(
                f"The source and the target share almost no terms ({overlap:.1%} of their words, by use), so "
                "nothing can carry over. Check that both are in one language and that the text columns are "
                "the right ones; otherwise label some target texts and train on those."
            )


def commonest_columns(vocabulary: Vocabulary, usable: Array, n_classes: int) -> Array:
    """The user's own columns, then as many of the `usable` ones as there is room for, the commonest."""
    texts = np.diff(vocabulary.frequencies.indptr)[usable]
    commonest = np.argsort(-texts, kind="stable")[: _MAX_WEIGHTS // n_classes]
    return np.concatenate([np.arange(vocabulary.n_fixed), usable[np.sort(commonest)]])


def _association(values: Matrix, y: Array, n_classes: int) -> Array:
    """Classes by terms: by how many standard deviations the class holds more of the term than its share."""
    tally = Tally.count(values, y, n_classes, np.ones(len(y)))
    share = tally.class_sizes[:, None] / len(y)
    expected = share * tally.documents
    return (tally.present.toarray() - expected) / np.sqrt(expected * (1 - share) + 1e-9)
