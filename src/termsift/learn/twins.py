"""Twins: terms that count nearly the same uses of a word, as `lon*` and `long*` do. A model needs one."""

import numpy as np

from termsift.core.arrays import Array
from termsift.learn.vocabulary import Vocabulary
from termsift.text.counting import BEGINNINGS
from termsift.text.rules import STAR

# A term is the twin of its beginning if it is in this share of the texts that hold the beginning.
_TWIN_SHARE = 0.9


def parents_among(columns: Array, vocabulary: Vocabulary) -> Array:
    """For each column, the position among them of its longest beginning, or -1. The user's own have none."""
    found = np.flatnonzero(columns >= vocabulary.n_fixed)
    singles = found[vocabulary.found.sizes[columns[found] - vocabulary.n_fixed] == 1]
    position = dict(zip(vocabulary.spell(columns[singles]), singles.tolist(), strict=True))
    parents = np.full(len(columns), -1)
    for term, at in position.items():
        for length in BEGINNINGS:
            if (parent := position.get(term[:length] + STAR, at)) != at:
                parents[at] = parent
    return parents


def stand_ins(columns: Array, texts: Array, vocabulary: Vocabulary, shortest: bool) -> Array:
    """For each column, the position among them of the one that stands for it and all its twins.

    `texts` says how many texts hold each column. The shorter twin stands in, since it catches slips too. But
    the shortest beginnings also fit many words that training never saw, and do so only with `shortest`.
    """
    parents, stand_in = parents_among(columns, vocabulary), np.arange(len(columns))
    twins = np.flatnonzero((parents >= 0) & (texts >= _TWIN_SHARE * texts[parents]))
    stand_in[twins] = parents[twins]
    if not shortest:
        letters = np.array([len(term) - len(STAR) for term in vocabulary.spell(columns[parents[twins]])])
        longer = twins[letters == min(BEGINNINGS)]
        stand_in[longer] = stand_in[parents[longer]] = longer
    for _ in BEGINNINGS:
        stand_in = stand_in[stand_in]
    return stand_in
