"""How two domains differ. A training set's labelled rows are the source, and its pool is the target."""

import numpy as np

from termsift.core.arrays import Array
from termsift.core.errors import TermsiftError
from termsift.text.characters import is_punctuation
from termsift.text.terms.matching import contains_any
from termsift.training.features.vocabulary import Vocabulary
from termsift.training.training_set import TrainingSet

# The share of words in common, by use. Chinese and English reviews have under a hundredth.
_MIN_OVERLAP = 0.05
# A term belongs to the source alone if the target lacks it, and would have this many texts at its rate.
_MIN_EXPECTED_TEXTS = 3


def source_labels(data: TrainingSet) -> tuple[Array, Array]:
    """Each source row's class, and its weight. The weights have a mean of 1."""
    return data.rows.y[: data.n_labelled], data.corpus.weights / data.corpus.weights.mean()


def source_shares(data: TrainingSet) -> Array:
    """Each class's share of the source, which is 0 for a class that is new in the target."""
    return np.bincount(*source_labels(data), len(data.classes)) / data.n_labelled


def term_rates(data: TrainingSet) -> list[Array]:
    """For each domain, how many of its texts contain each of `data.columns`, smoothed, as shares of 1."""
    parts = data.values[: data.n_labelled], data.values[data.n_labelled :]
    return [texts / texts.sum() for texts in (part.getnnz(axis=0) + 0.5 for part in parts)]


def target_vocabulary(data: TrainingSet) -> Vocabulary:
    """The vocabulary without the terms that belong to the source alone."""
    vocabulary, n_source = data.vocabulary, data.n_labelled
    frequencies = vocabulary.frequencies[:, vocabulary.n_fixed :]
    absent = np.flatnonzero(frequencies[n_source:].getnnz(axis=0) == 0)
    expected_texts = frequencies.getnnz(axis=0)[absent] * len(data.pool.texts) / n_source
    absent += vocabulary.n_fixed
    source_only = vocabulary.spell(absent[expected_texts >= _MIN_EXPECTED_TEXTS])
    # A phrase is too rare for its own absence to be evidence, so it goes if a part of it does.
    is_dropped = contains_any(vocabulary.spell(absent), source_only, data.settings.rules)
    return vocabulary.without(absent[is_dropped])


def check_overlap(data: TrainingSet) -> None:
    """Refuse domains that share next to no words."""
    found = data.vocabulary.found
    singles = np.flatnonzero(found.sizes == 1)
    is_word = np.array([not is_punctuation(unit) for unit in found.spell(singles)], bool)
    rates = []
    for rows in (slice(data.n_labelled), slice(data.n_labelled, None)):
        uses = np.asarray(found.counts[:, singles][rows].sum(axis=0)).ravel()
        rates.append(uses[is_word] / max(found.lengths[rows].sum() - uses[~is_word].sum(), 1))
    if (overlap := np.minimum(*rates).sum()) < _MIN_OVERLAP:
        raise TermsiftError(
            f"The source and the target share almost no terms ({overlap:.1%} of their words, by use), so "
            "nothing can carry over. Check that both are in one language and that the text columns are "
            "the right ones; otherwise label some target texts and train on those."
        )
