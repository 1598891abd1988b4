"""The main terms and reasons of a chunk of texts, from the kernels. Importing this module loads numba."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from termsift.core.arrays import Array
from termsift.model.chunk_scorer import ChunkScorer
from termsift.model.explain import kernels
from termsift.model.explain.explainer import MAX_SPANS
from termsift.model.explain.pieces import MAIN_REASONS, role_of
from termsift.text.arrow import Utf8Texts
from termsift.text.characters import JOINER, characters, code_points, from_code_points
from termsift.text.kernels.packing import pack
from termsift.text.kernels.units import KINDS, cut_units, decode
from termsift.text.rules import TextRules


class Ranking(NamedTuple):
    """Some queries, and what `explain.kernels.rank_terms` gives for them."""

    queries: Array
    edges: Array
    cells: Array
    amounts: Array


class ChunkExplainer:
    """Answers queries about some texts: see `explain.kernels`."""

    def __init__(self, texts: Sequence[str], scorer: ChunkScorer, rules: TextRules, has_bans: bool) -> None:
        self._has_bans = has_bans
        self._scorer = scorer
        trie = scorer.trie
        numbered = trie.number(texts)
        self._found = scorer.matches(numbered)

        indptr, terms, counts = self._found[:3]
        spelt_from = np.pad(trie.terms.ends, (1, 0))
        term_sizes = (np.diff(spelt_from) - 1)[terms]
        uses_from = np.pad(np.minimum(counts, MAX_SPANS).cumsum(), (1, 0))
        uses = kernels.find_uses(
            *numbered, indptr, terms, uses_from, trie.terms.units, spelt_from, trie.wider
        )
        self._uses = term_sizes, uses_from, uses

        self._joined, codes, lengths = _joined(texts)
        self._layout = *_layouts(texts, codes, lengths, rules), codes

    def rank_terms(self, queries: Array) -> Ranking:
        return Ranking(queries, *kernels.rank_terms(queries, self._scorer.n_terms, *self._found))

    def main_terms(self, ranking: Ranking) -> tuple[Array, Array]:
        """Each query's first terms, in one list, and their amounts as `main_reasons` has them."""
        places = ranking.edges[:-1, None] + np.arange(MAIN_REASONS)
        is_present, amounts = places < ranking.edges[1:, None], np.full(places.shape, np.nan)
        amounts[is_present] = ranking.amounts[places[is_present]]
        return self._found[1][ranking.cells[places[is_present]]], amounts

    def main_reasons(self, ranking: Ranking) -> tuple[Array, Array]:
        """Each query's main pieces, in one list, and their amounts as a row that NaN fills up."""
        spans, amounts = kernels.find_reasons(self._has_bans, *ranking, *self._uses, *self._layout)
        starts, ends = spans[~np.isnan(amounts)].T.tolist()
        pieces = map(self._joined.__getitem__, map(slice, starts, ends))
        return np.fromiter(pieces, object, len(ends)), amounts


def _joined(texts: Sequence[str]) -> tuple[str, Array, Array]:
    """The texts with a space after each, as one string and as code points, and the length of each."""
    if isinstance(texts, Utf8Texts):
        codes, lengths = decode(texts.addresses, texts.sizes)
        return from_code_points(codes), codes, lengths
    joined = " ".join([*texts, ""])
    return joined, code_points(joined).copy(), np.fromiter(map(len, texts), int, len(texts))


def _layouts(texts: Sequence[str], codes: Array, lengths: Array, rules: TextRules) -> tuple[Array, ...]:
    """The number of units up to the end of each text, then the `Layout` of them all as one, in `codes`."""
    packed = pack(texts, rules)
    starts, ends, text_ends = cut_units(*packed)
    roles = kernels.find_roles(packed.cells, starts, ends, characters().kind_codes, _roles())
    starts, ends = starts.astype(int), ends.astype(int)
    offsets = (lengths + 1).cumsum() - lengths - 1
    is_segmented = rules.split == "words"
    # Where each character folds to one, a text stays where it was put and its cells are its characters.
    for text in np.flatnonzero((packed.starts != offsets) | is_segmented).tolist():
        own = slice(text_ends[text - 1] if text else 0, text_ends[text] - 1)
        offset = offsets[text]
        sizes = _folded_sizes()[codes[offset : offset + lengths[text] + 1]]
        if is_segmented or sizes.min() < 0:
            first, last = map(np.array, rules.splitter.places(texts[text]))
        else:
            # The twin of `Characters.origins`, for a text in which nothing composes.
            sources = np.repeat(np.arange(len(sizes)), sizes)
            stops = ends[own] - packed.starts[text]
            first = sources[starts[own] - packed.starts[text]]
            last = np.maximum(sources[stops - 1] + 1, sources[stops])
        starts[own], ends[own] = first + offset, last + offset
        starts[own.stop] = ends[own.stop] = offset + lengths[text]
    return text_ends, roles, starts, ends


@cache
def _folded_sizes() -> Array:
    """How many characters each code point folds to, or -1 if any of them may compose or is a joiner."""
    table = characters()
    sizes, unsettled = np.ones(len(table.kinds), np.int8), table.composing | {table.kinds.index(JOINER)}
    sizes[list(unsettled)] = -1
    for code, fold in table.folds.items():
        sizes[code] = len(fold) if unsettled.isdisjoint(map(ord, fold)) else -1
    return sizes


@cache
def _roles() -> Array:
    """`role_of` by the codes of two kinds. The second is 0 for a unit of one character."""
    roles = np.zeros((128, 128), np.uint8)
    for first in KINDS:
        for second in ["", *KINDS]:
            roles[ord(first), ord(second or "\0")] = role_of(first + second)
    return roles
