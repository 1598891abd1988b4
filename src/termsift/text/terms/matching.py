"""Find a fixed list of terms in texts."""

from array import array
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import numpy as np

from termsift.core.arrays import Array, Matrix
from termsift.core.threads import map_threads
from termsift.text.chunks import chunks, worth_compiling
from termsift.text.rules import ANY_ENDING, BEGINNING_LENGTHS, STAR, Span, TextRules

if TYPE_CHECKING:
    from termsift.text.kernels.trie import TermTrie

Value = TypeVar("Value")

# A chunk's arrays stay in the processor's cache.
CHUNK_CHARACTERS = 250_000


class Matches(NamedTuple):
    """Term counts as the parts of a CSR matrix, and each text's length in units.

    A text's terms come in the order of `PatternFinder.find`, so that every path adds them up alike.
    """

    indptr: Array
    terms: Array
    counts: Array
    lengths: Array


class PatternFinder:
    """Finds patterns: units with a space between them, of which the last may be a beginning, as `refun…`."""

    def __init__(self, patterns: Sequence[str]) -> None:
        self.sizes = [pattern.count(" ") + 1 for pattern in patterns]  # in units
        # For a run of units that leads up to a pattern, the lengths of the beginnings that may follow it.
        lengths: dict[str, set[int]] = {"": set()}
        for pattern in patterns:
            lead = ""
            *before, last = pattern.split(" ")
            for unit in before:
                lead += unit + " "
                lengths.setdefault(lead, set())
            if last.endswith(ANY_ENDING):
                lengths[lead].add(len(last) - 1)
        self._positions = {pattern: position for position, pattern in enumerate(patterns)}
        self._onward = {lead[:-1]: (lead, sorted(own, reverse=True)) for lead, own in lengths.items()}

    def find(self, units: Sequence[str]) -> dict[int, Sequence[int]]:
        """For the position of each pattern that is there, the units at which its uses start.

        Patterns come shortest first, then in order of first use. At one place a word comes before its
        beginnings, and the longest of those first.
        """
        positions, onward, n_units = self._positions, self._onward, len(units)
        uses: defaultdict[int, array[int]] = defaultdict(partial(array, "i"))
        _, first_lengths = onward[""]
        for start, unit in enumerate(units):
            run, lead, lengths, at = unit, "", first_lengths, start + 1
            while True:
                if run in positions:
                    uses[positions[run]].append(start)
                for length in lengths if len(unit) > 1 else ():
                    if length <= len(unit) and (stem := lead + unit[:length] + ANY_ENDING) in positions:
                        uses[positions[stem]].append(start)
                if run not in onward or at == n_units:
                    break
                (lead, lengths), unit = onward[run], units[at]
                run, at = lead + unit, at + 1
        return {pattern: uses[pattern] for pattern in sorted(uses, key=self.sizes.__getitem__)}

    def spans(self, pattern: int, uses: Sequence[int], places: Sequence[Sequence[int]]) -> list[Span]:
        """Where some uses of a pattern stand in a text, given `Splitter.places`."""
        starts, ends = places
        return [(starts[use], ends[use + self.sizes[pattern] - 1]) for use in uses]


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
        """The result of `work` for each chunk of the texts, in threads.

        `work` takes the chunk's matches, its texts, and whether the kernels are in use.
        """
        pieces = chunks(texts, CHUNK_CHARACTERS)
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
        found, places = self.finder.find(self.rules.units(text)), self.rules.splitter.places(text)
        return {term: self.finder.spans(term, uses, places) for term, uses in found.items()}

    def match_plainly(self, texts: list[str]) -> Matches:
        """The matches in these texts, in plain Python. The kernels must agree."""
        indptr, lengths = [0], []
        terms: list[int] = []
        counts: list[int] = []
        for units in map(self.rules.units, texts):
            found = self.finder.find(units)
            terms += found.keys()
            counts += map(len, found.values())
            indptr.append(len(terms))
            lengths.append(len(units))
        return Matches(
            np.array(indptr), np.array(terms, np.int32), np.array(counts, np.int32), np.array(lengths, int)
        )

    @cached_property
    def patterns(self) -> list[str]:
        return list(map(self.rules.pattern_of, self.terms))

    @cached_property
    def finder(self) -> PatternFinder:
        return PatternFinder(self.patterns)

    def match_in_kernels(self, texts: Sequence[str]) -> Matches:
        """The twin of `match_plainly`. Its tables are built on first use."""
        return Matches(*self._trie.match(self._trie.number(texts)))

    @cached_property
    def _trie(self) -> "TermTrie":
        from termsift.text.kernels.trie import TermTrie

        return TermTrie(self.terms, self.rules)


def contains_any(terms: list[str], words: Sequence[str], rules: TextRules) -> Array:
    """Whether each term contains one of the words, unit for unit, or is a beginning that one starts with.

    >>> contains_any(["modern art", "party", "refu*", "refus*"], ["art", "refund"], TextRules()).tolist()
    [True, False, True, False]
    """
    if not words:
        return np.zeros(len(terms), bool)
    starred = [at for at, term in enumerate(terms) if term.endswith(STAR) and rules.stem_of(term)]
    bare = list(terms)
    for at in starred:
        bare[at] = terms[at][:-1]
    contains = np.diff(Matcher(words, rules.for_terms()).count(bare)[0].indptr) > 0
    starts = {word[:length] for word in words if " " not in word for length in BEGINNING_LENGTHS}
    contains[starred] |= np.array([bare[at] in starts for at in starred], bool)
    return contains
