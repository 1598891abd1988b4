"""Find a fixed list of terms in texts."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import numpy as np

from termsift.core.arrays import Array, Matrix
from termsift.core.threads import map_threads
from termsift.text.chunks import chunks, worth_compiling
from termsift.text.rules import Span, Term, TextRules

Value = TypeVar("Value")

# A chunk's arrays stay in the processor's cache.
_CHUNK_CHARACTERS = 250_000


class Matches(NamedTuple):
    """Term counts as the parts of a CSR matrix, and each text's length in units.

    A text's terms come shortest first, then in order of first use, so every path adds them up alike.
    """

    indptr: Array
    terms: Array
    counts: Array
    lengths: Array


class Matcher:
    """Matches distinct terms, as `TextRules.spell` writes them. Every use counts, also inside another term.

    >>> Matcher(["好", "不好"]).locate("不好，不 好")
    {0: [(1, 2), (5, 6)], 1: [(0, 2), (3, 6)]}
    """

    def __init__(self, terms: Sequence[str], rules: TextRules | None = None) -> None:
        self.terms = terms
        self.rules = rules or TextRules()

    def __reduce__(self) -> tuple[Any, ...]:
        return Matcher, (self.terms, self.rules)

    def map(
        self, work: Callable[[Matches, bool], Value], texts: list[str], n_jobs: int | None
    ) -> list[Value]:
        """Match chunks of the texts in threads, and pass each to `work` with whether kernels are in use."""
        pieces = chunks(texts, _CHUNK_CHARACTERS)
        compiled = worth_compiling(texts)
        match = self.match_in_kernels if compiled else self.match_plainly
        return map_threads(lambda piece: work(match(piece), compiled), pieces, n_jobs)

    def count(self, texts: list[str], n_jobs: int | None = None) -> tuple[Matrix, Array]:
        """A CSR matrix of counts, texts by terms, and each text's length in units."""
        from scipy import sparse

        def to_matrix(found: Matches, _: bool) -> tuple[Matrix, Array]:
            shape = len(found.lengths), len(self.terms)
            matrix = sparse.csr_matrix((found.counts, found.terms, found.indptr), shape=shape)
            return matrix.sorted_indices(), found.lengths

        matrices, lengths = zip(*self.map(to_matrix, texts, n_jobs), strict=True)
        return sparse.vstack(matrices, format="csr"), np.concatenate(lengths)

    def locate(self, text: str) -> dict[int, list[Span]]:
        """For each term in the text, where it stands in the original."""
        units, spans = self.rules.located_units(text)
        places: dict[int, list[Span]] = {}
        for term, start, stop in self._uses(units):
            places.setdefault(term, []).append((spans[start][0], spans[stop - 1][1]))
        return places

    def match_plainly(self, texts: list[str]) -> Matches:
        indptr, lengths = [0], []
        terms: list[int] = []
        counts: list[int] = []
        for units in map(self.rules.units, texts):
            tally = Counter(term for term, _, _ in self._uses(units))
            terms += tally.keys()
            counts += tally.values()
            indptr.append(len(terms))
            lengths.append(len(units))
        return Matches(
            np.array(indptr), np.array(terms, np.int32), np.array(counts, np.int32), np.array(lengths, int)
        )

    def _uses(self, units: list[str]) -> Iterator[tuple[int, int, int]]:
        starts: Sequence[int] = range(len(units))
        size = 1
        while starts:
            alive = []
            for start in starts:
                term = self._prefixes.get(tuple(units[start : start + size]))
                if term is not None and start + size <= len(units):
                    alive.append(start)
                    if term >= 0:
                        yield term, start, start + size
            starts, size = alive, size + 1

    @cached_property
    def _prefixes(self) -> dict[Term, int]:
        """Each term's position, and -1 for what is only the beginning of one."""
        terms = {self.rules.parse(spelling): position for position, spelling in enumerate(self.terms)}
        return {term[:size]: -1 for term in terms for size in range(1, len(term))} | terms

    @cached_property
    def match_in_kernels(self) -> Callable[[list[str]], Matches]:
        """The twin of `match_plainly`. Its tables are built on first use."""
        from termsift.text import match_kernels
        from termsift.text.packing import UnitTable, pack

        rules, n_terms = self.rules, len(self.terms)
        # Most look-ups miss, and a nearly empty table answers those at once. Large ones cannot afford it.
        room = 16 if n_terms < 20_000 else 2
        spellings = pack(self.terms, rules.for_terms())
        table, terms = UnitTable.learn(spellings, slots_per_cell=room // 2)
        n_inner = len(terms.units) - 2 * n_terms
        n_slots, n_nodes = 1 << (n_inner * room).bit_length(), len(table.spans) + n_inner
        trie = (
            np.zeros(n_slots, np.uint64),
            np.zeros(n_slots, np.uint32),
            np.zeros(n_nodes, np.uint32),
            np.zeros(n_nodes, np.uint8),
        )
        match_kernels.build_trie(*terms, len(table.spans), *trie)

        def match(texts: list[str]) -> Matches:
            numbered = table.look_up(pack(texts, rules))
            return Matches(*match_kernels.match(*numbered, *trie, np.zeros(n_terms + 1, np.int32)))

        return match


def holds_any(terms: list[str], words: Sequence[str], rules: TextRules) -> Array:
    """Whether each term contains one of the words, unit for unit.

    >>> holds_any(["modern art", "party"], ["art"], TextRules()).tolist()
    [True, False]
    """
    if not words:
        return np.zeros(len(terms), bool)
    return np.diff(Matcher(words, rules.for_terms()).count(terms)[0].indptr) > 0
