"""A list of terms as the arrays that the matching kernels walk. Importing this module loads numba."""

import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from termsift.core.arrays import Array
from termsift.text.kernels import matching as kernels
from termsift.text.kernels.packing import Numbered, pack
from termsift.text.kernels.units import cut_units
from termsift.text.rules import STAR, TextRules

_CACHED_SLOTS = 2**16


class TermTrie:
    """The twin of `PatternFinder`: see `kernels/matching.py`. It also numbers `words`, each one unit.

    Attributes
    ----------
    terms, word_numbers
        The terms as if they were numbered texts, and the number of each of the words.
    wider
        For each number, that of the next shorter beginning that matches the same word, or 0.
    """

    def __init__(self, terms: Sequence[str], rules: TextRules, words: Sequence[str] = ()) -> None:
        self._rules = rules
        is_beginning = np.array(
            [term.endswith(STAR) and bool(rules.stem_of(rules.parse(term)[-1])) for term in terms], bool
        )
        spellings = [
            term[:-1] if starred else term for term, starred in zip(terms, is_beginning.tolist(), strict=True)
        ]

        # The trie of characters numbers the units of the terms and the words.
        packed = pack([*spellings, *words], rules.for_terms())
        starts, stops, ends = cut_units(*packed)
        sizes = (stops - starts).astype(int)
        by_code, keys = np.zeros(sys.maxunicode + 1, np.uint32), np.zeros(sizes.sum() + 1, np.uint64)
        self._letters = by_code, _slots(int(sizes.sum() - np.count_nonzero(sizes))), keys
        units, n_nodes = kernels.add_units(packed.cells, starts, stops, *self._letters)

        self.word_numbers: Array = units[ends[len(terms) :] - 2]
        self.terms = Numbered(units, ends[: len(terms)])
        # A beginning's number is one less than that of the word with the same letters.
        stems = self.terms.ends[is_beginning] - 2
        units[stems] -= 1
        parents = (keys[:n_nodes] >> np.uint64(32)).astype(int)
        self.wider = _wider(parents, units[stems] // 2)

        # The trie of terms has a node for each number, and up to one for each unit after a term's first.
        further = np.diff(self.terms.ends, prepend=0) - 2
        n_numbers, size = len(self.wider), len(self.wider) + int(further.sum())
        term_at, follows = np.full(size, -1, np.int32), np.zeros(n_numbers, np.uint64)
        term_keys, leads = np.zeros(size, np.uint64), np.zeros(size, np.uint64)
        phrases = _slots(size - n_numbers), term_keys, term_at, leads, follows
        kernels.add_terms(*self.terms, n_numbers, *phrases)

        # A word matches its own term of one unit, and those of all its beginnings. These are its `singles`.
        owners, numbers = [np.arange(n_numbers)], [np.arange(n_numbers)]
        while (goes_on := self.wider[numbers[-1]] > 0).any():
            owners.append(owners[-1][goes_on])
            numbers.append(self.wider[numbers[-1][goes_on]])
            follows[owners[-1]] |= follows[numbers[-1]]
        singles, owner = term_at[np.concatenate(numbers)], np.concatenate(owners)
        singles, owner = singles[singles >= 0], owner[singles >= 0]
        n_singles = np.bincount(owner, minlength=n_numbers)
        singles_from = np.pad(n_singles.cumsum(), (1, 0)).astype(np.uint32)
        # The kernel copies one and then three at a time.
        width = 1 + (len(numbers) + 1) // 3 * 3
        singles = np.pad(singles[np.argsort(owner, kind="stable")], (0, width)).astype(np.uint32)
        most_per_unit = len(numbers) * (1 + int(further.max(initial=0)))
        self._tables: tuple[Any, ...] = (
            *phrases,
            self.wider,
            n_singles > 0,
            singles,
            singles_from,
            width,
            most_per_unit,
            bool(further[is_beginning].any()),
            len(terms),
        )

    def number(self, texts: Sequence[str]) -> Numbered:
        """The texts as the numbers of their units in the trie of characters."""
        packed = pack(texts, self._rules)
        starts, stops, ends = cut_units(*packed)
        return Numbered(kernels.number(packed.cells, starts, stops, *self._letters), ends)

    def match(self, texts: Numbered) -> tuple[Array, Array, Array, Array]:
        """The parts of `Matches`."""
        return kernels.match(*texts, *self._tables)


def _slots(most_keys: int) -> Array:
    """An empty hash table for up to `most_keys`.

    A sparse table answers a miss at once, but only while it fits in the processor's cache.
    """
    size = max(min(16 * most_keys, _CACHED_SLOTS - 1), most_keys * 3 // 2)
    return np.zeros(1 << size.bit_length(), np.uint32)


def _wider(parents: Array, stems: Array) -> Array:
    """`TermTrie.wider`, from each node's parent in the trie of characters and the nodes that are stems."""
    is_end = np.isin(np.arange(len(parents)), [0, *stems])
    nearest = np.where(is_end, np.arange(len(parents)), parents)
    # Pointer jumping finds the nearest stem at or above each node.
    while not is_end[nearest].all():
        nearest = nearest[nearest]
    return (2 * np.column_stack([nearest[parents], nearest])).ravel().astype(np.int32)
