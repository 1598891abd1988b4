"""Twins are terms that match nearly the same words, as `lon*` and `long*` do. A model needs one of them."""

import numpy as np

from termsift.core.arrays import Array
from termsift.text.rules import STAR
from termsift.text.terms.counting import BEGINNINGS, TermCounts

# A term is the twin of its beginning if it is in this share of the texts that contain the beginning.
_TWIN_SHARE = 0.9
# A beginning of fewer letters fits too many words that training never saw, to replace one that it did.
_SHORTEST_STAND_IN = 4


def exact_twins(found: TermCounts, allowed: Array) -> Array:
    """The allowed words and beginnings that have exactly the same uses as a shorter allowed beginning."""
    columns = np.flatnonzero(allowed & (found.sizes == 1))
    n_uses = np.add.reduceat(found.counts.data, found.counts.indptr[:-1])[columns]
    is_beginning = columns >= len(allowed) - found.n_beginnings
    spellings = np.array(found.spell(columns), f"U{max(BEGINNINGS) + 1}")
    n_letters = np.strings.str_len(spellings) - is_beginning
    is_twin = np.zeros(len(columns), bool)
    for length in BEGINNINGS:
        beginnings = np.flatnonzero(is_beginning & (n_letters == length))  # in sorted order
        if length < _SHORTEST_STAND_IN or not len(beginnings):
            continue
        prefixes = spellings.astype(f"U{length}")
        nearest = beginnings.take(np.searchsorted(prefixes[beginnings], prefixes), mode="clip")
        # A word may be as short as its beginning, but another beginning must be longer.
        extends = (prefixes[nearest] == prefixes) & (n_letters >= length + is_beginning)
        is_twin |= extends & (n_uses[nearest] == n_uses)
    return columns[is_twin]


def parents_among(units: list[str]) -> Array:
    """For each of `Vocabulary.single_units`, the position among them of its longest beginning, or -1."""
    position = {unit: at for at, unit in enumerate(units) if unit}
    parents = np.full(len(units), -1)
    for term, at in position.items():
        for length in BEGINNINGS:
            if (parent := position.get(term[:length] + STAR, at)) != at:
                parents[at] = parent
    return parents


def stand_ins(units: list[str], texts: Array, shortest: bool) -> Array:
    """For each of `Vocabulary.single_units`, the position of the one that stands for it and all its twins.

    `texts` says how many texts contain each. The shorter twin stands in, since it catches typos too. But
    the shortest beginnings also fit many words that training never saw, and do so only with `shortest`.
    """
    parents = parents_among(units)
    stand_in = np.arange(len(units))
    twins = np.flatnonzero((parents >= 0) & (texts >= _TWIN_SHARE * texts[parents]))
    stand_in[twins] = parents[twins]
    if not shortest:
        letters = np.array([len(units[parent]) - len(STAR) for parent in parents[twins].tolist()])
        longer = twins[letters < _SHORTEST_STAND_IN]
        stand_in[longer] = stand_in[parents[longer]] = longer
    for _ in BEGINNINGS:
        stand_in = stand_in[stand_in]
    return stand_in
