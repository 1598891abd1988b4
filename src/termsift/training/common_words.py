"""Count the words that are common in training, by which `monitor` later tells new ones."""

import numpy as np

from termsift.core.arrays import Array
from termsift.model.training_record import MIN_WORD_TEXTS, CommonWords
from termsift.text.stream import Stream
from termsift.text.words.presence import word_presence
from termsift.training.training_set import TrainingSet

# The size of the sample of texts, which bounds the time that the Chinese segmenter takes.
_MAX_UNITS = 500_000


def count_common_words(data: TrainingSet, with_unlabelled: bool = True) -> CommonWords:
    """The common words of the texts that the model is for. In a new domain, those are the target's alone."""
    if with_unlabelled and data.pool.texts:
        stream, keys = data.vocabulary.found.stream, data.rows.keys
        is_text = np.zeros(len(keys), bool)
        is_text[: data.n_labelled] = not data.is_new_domain
        is_text[data.pool_rows] = True
    else:
        stream, keys = data.corpus.vocabulary.found.stream, data.corpus.rows.keys
        is_text = np.ones(len(keys), bool)

    sample = _sample(stream, keys, np.flatnonzero(is_text))
    words, contains = word_presence(sample, data.settings.rules, data.settings.ban)
    counts = zip(words, contains.getnnz(axis=0).tolist(), strict=True)
    return CommonWords.of(len(sample.lengths), {word: n for word, n in counts if n >= MIN_WORD_TEXTS})


def _sample(stream: Stream, keys: Array, rows: Array) -> Stream:
    """The different texts among these rows, in the random order of their keys, up to `_MAX_UNITS`."""
    _, firsts = np.unique(keys[rows], return_index=True)
    rows = rows[firsts]
    units_before = stream.lengths[rows].cumsum() - stream.lengths[rows]
    is_sampled = np.zeros(len(keys), bool)
    is_sampled[rows[units_before < _MAX_UNITS]] = True
    units = stream.units[np.repeat(is_sampled, stream.lengths + 1)]
    return Stream(units, stream.lengths[is_sampled], stream.spellings)
