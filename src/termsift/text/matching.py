"""Find a fixed list of terms in texts."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import numpy as np

from termsift.core.arrays import Array, Matrix
from termsift.core.threads import map_threads
from termsift.text.chunks import chunks, worth_compiling
from termsift.text.rules import BEGINNING_LENGTHS, STAR, Span, Term, TextRules

Value = TypeVar("Value")

# A chunk's arrays stay in the processor's cache.
_CHUNK_CHARACTERS = 250_000


class Matches(NamedTuple):
    """Term counts as the parts of a CSR matrix, and each text's length in units.

    A text's terms come shortest first, then in order of first use. At one place a word comes before its
    beginnings, and the longest of those first. So every path adds them up alike.
    """

    indptr: Array
    terms: Array
    counts: Array
    lengths: Array


class Matcher:
    """Matches distinct terms, as `TextRules.spell` writes them. Every use counts, also inside another term.

    >>> Matcher(["好", "不好"]).locate("不好，不 好")
    {0: [(1, 2), (5, 6)], 1: [(0, 2), (3, 6)]}
    >>> Matcher(["refun*"]).locate("Refunded?")
    {0: [(0, 8)]}
    """

    def __init__(self, terms: Sequence[str], rules: TextRules | None = None) -> None:
        self.terms = terms
        self.rules = rules or TextRules()

    def __reduce__(self) -> tuple[Any, ...]:
        return Matcher, (self.terms, self.rules)

    def map(
        self, work: Callable[[Matches, list[str], bool], Value], texts: list[str], n_jobs: int | None
    ) -> list[Value]:
        """Match chunks of the texts in threads. `work` gets the matches, the chunk, and if kernels run."""
        pieces = chunks(texts, _CHUNK_CHARACTERS)
        compiled = worth_compiling(texts)
        match = self.match_in_kernels if compiled else self.match_plainly
        return map_threads(lambda piece: work(match(piece), piece, compiled), pieces, n_jobs)

    def count(self, texts: list[str], n_jobs: int | None = None) -> tuple[Matrix, Array]:
        """A CSR matrix of counts, texts by terms, and each text's length in units."""
        from scipy import sparse

        def to_matrix(found: Matches, *_: object) -> tuple[Matrix, Array]:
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
        """Each use of a term, as the term's position and the range of its units."""
        whole, stems, stem_lengths = self._tables
        starts: Sequence[int] = range(len(units))
        size = 1
        while starts:
            alive = []
            for start in starts:
                if (stop := start + size) > len(units):
                    continue
                run = tuple(units[start:stop])
                if (term := whole.get(run)) is not None:
                    alive.append(start)
                    if term >= 0:
                        yield term, start, stop
                for length in stem_lengths:
                    if (
                        length <= len(run[-1])
                        and (term := stems.get((*run[:-1], run[-1][:length]))) is not None
                    ):
                        yield term, start, stop
            starts, size = alive, size + 1

    @cached_property
    def _tables(self) -> tuple[dict[Term, int], dict[Term, int], list[int]]:
        """The positions of whole terms and of those that end in a beginning, and those beginnings' lengths.

        The first table also has -1 for a run of units that only leads up to a term.
        """
        whole: dict[Term, int] = {}
        stems: dict[Term, int] = {}
        for position, term in enumerate(map(self.rules.parse, self.terms)):
            for size in range(1, len(term)):
                whole.setdefault(term[:size], -1)
            if stem := self.rules.stem_of(term[-1]):
                stems[*term[:-1], stem] = position
            else:
                whole[term] = position
        return whole, stems, sorted({len(term[-1]) for term in stems}, reverse=True)

    @cached_property
    def match_in_kernels(self) -> Callable[[list[str]], Matches]:
        """The twin of `match_plainly`. Its tables are built on first use."""
        from termsift.text import match_kernels
        from termsift.text.packing import UnitTable, pack

        rules, n_terms = self.rules, len(self.terms)
        # Most look-ups miss, and a nearly empty table answers those at once. Large ones cannot afford it.
        room = 16 if n_terms < 20_000 else 2
        stems = {
            at: stem
            for at, term in enumerate(self.terms)
            if term.endswith(STAR) and (stem := rules.stem_of(rules.parse(term)[-1]))
        }
        spellings = [term[:-1] if at in stems else term for at, term in enumerate(self.terms)]
        table, terms = UnitTable.learn(pack(spellings, rules.for_terms()), slots_per_cell=room // 2)
        table, number_of = table.with_beginnings(stems.values())
        terms.units[terms.ends[list(stems)] - 2] = [number_of[stem] for stem in stems.values()]
        ends_phrases = bool((np.diff(terms.ends, prepend=0)[list(stems)] > 2).any())

        n_inner = len(terms.units) - 2 * n_terms
        n_slots, n_nodes = 1 << (n_inner * room).bit_length(), len(table.wider) + n_inner
        trie = (
            np.zeros(n_slots, np.uint64),
            np.zeros(n_slots, np.uint32),
            np.zeros(n_nodes, np.uint32),
            np.zeros(n_nodes, np.uint8),
        )
        match_kernels.build_trie(*terms, len(table.wider), *trie)

        def match(texts: list[str]) -> Matches:
            numbered = table.look_up(pack(texts, rules))
            tally = np.zeros(n_terms + 1, np.int32)
            return Matches(
                *match_kernels.match(*numbered, *trie, table.wider, bool(stems), ends_phrases, tally)
            )

        return match


def holds_any(terms: list[str], words: Sequence[str], rules: TextRules) -> Array:
    """Whether each term contains one of the words, unit for unit, or is a beginning that one starts with.

    >>> holds_any(["modern art", "party", "refu*", "refus*"], ["art", "refund"], TextRules()).tolist()
    [True, False, True, False]
    """
    if not words:
        return np.zeros(len(terms), bool)
    starred = [at for at, term in enumerate(terms) if term.endswith(STAR) and rules.stem_of(term)]
    bare = list(terms)
    for at in starred:
        bare[at] = terms[at][:-1]
    holds = np.diff(Matcher(words, rules.for_terms()).count(bare)[0].indptr) > 0
    starts = {word[:length] for word in words if " " not in word for length in BEGINNING_LENGTHS}
    holds[starred] |= np.array([bare[at] in starts for at in starred], bool)
    return holds
