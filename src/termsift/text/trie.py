"""A list of terms as the arrays that the matching kernels walk. Importing this module loads numba."""

from collections.abc import Sequence

import numpy as np

from termsift.core.arrays import Array
from termsift.text import match_kernels
from termsift.text.packing import Numbered, UnitTable, pack
from termsift.text.rules import STAR, TextRules


class TermTrie:
    """The twin of `PatternFinder`. It also numbers further `words`, which are single units and no terms."""

    def __init__(self, terms: Sequence[str], rules: TextRules, words: Sequence[str] = ()) -> None:
        self._rules, self._n_terms = rules, len(terms)
        # Most look-ups miss, and a nearly empty table answers those at once. Large ones cannot afford it.
        room = 16 if len(terms) < 20_000 else 2
        stems = {
            at: stem
            for at, term in enumerate(terms)
            if term.endswith(STAR) and (stem := rules.stem_of(rules.parse(term)[-1]))
        }
        spellings = [term[:-1] if at in stems else term for at, term in enumerate(terms)]
        table, (units, ends) = UnitTable.learn(pack([*spellings, *words], rules.for_terms()), room // 2)
        self.table, number_of = table.with_beginnings(stems.values())
        units[ends[list(stems)] - 2] = [number_of[stem] for stem in stems.values()]
        self.terms = Numbered(units, ends[: len(terms)])
        self.word_numbers: Array = units[ends[len(terms) :] - 2]

        sizes = np.diff(self.terms.ends, prepend=0) - 1
        n_inner, n_numbers = int((sizes - 1).sum()), len(self.table.wider)
        n_slots, n_nodes = 1 << (n_inner * room).bit_length(), n_numbers + n_inner
        self._arrays = (
            np.zeros(n_slots, np.uint64),
            np.zeros(n_slots, np.uint32),
            np.zeros(n_nodes, np.uint32),
            np.zeros(n_nodes, np.uint8),
        )
        match_kernels.build_trie(*self.terms, n_numbers, *self._arrays)
        self._has_beginnings, self._ends_phrases = bool(stems), bool((sizes[list(stems)] > 1).any())

    def number(self, texts: Sequence[str]) -> Numbered:
        return self.table.look_up(pack(texts, self._rules))

    def match(self, texts: Numbered) -> tuple[Array, Array, Array, Array]:
        """The parts of `Matches`."""
        tally = np.zeros(self._n_terms + 1, np.int32)
        return match_kernels.match(
            *texts, *self._arrays, self.table.wider, self._has_beginnings, self._ends_phrases, tally
        )
