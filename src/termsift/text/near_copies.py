"""Group texts that are copies of each other but for details, as retweets and filled-in templates are.

A text is taken as the set of its shingles: its pairs of neighbouring words. MinHash (Broder, 1997) proposes
a few partners for each text, and counting the shingles that they share decides. Every step is a pass over
whole arrays, so there is no kernel to compile.
"""

import re
import zlib
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from termsift.core.arrays import Array, Matrix
from termsift.text.characters import CHARACTER_KINDS, PUNCTUATION_KINDS, WORD_KINDS
from termsift.text.stream import Stream

# Lengths are in words, and a character of a script without spaces is this much of one.
_CHARACTER_WORDS = 2 / 3
# A text with this many shingles is a copy of one that holds them all, and not too many more.
_ENOUGH_IF_WHOLE, _SHARE_IF_WHOLE = 4, 1 / 3
# Texts that each have words of their own must share more, since one word may turn a short text around.
_ENOUGH_IF_EDITED, _SHARE_IF_EDITED = 8, 0.55
# In a group every text shares this much with the first. Any other is a chain, and loses its weakest links.
_SHARE_IN_GROUP = 1 / 3
_LINK_STRENGTHS = (0, 0.65, 0.75, 0.85, 0.95)
# A shingle is boilerplate past both of these: a number of uses, and that number for each text.
_BOILERPLATE_USES, _BOILERPLATE_RATE = 10, 0.02
# More running text than a template's slots hold.
_OWN_WORDS = 5
# A number that is used this often is a code with a meaning, not a reference.
_CODE_USES = 10
_RELAY_MARKS = ("rt", "via", "fw", "fwd", "re", "ref")
_REFERENCE_MARKS = ("#", "_", "ref")

_N_HASHES = 16
_LEAST_AGREEING = 4
_TABLE_BITS = 18
_HASHED_AT_ONCE = 100_000  # what the processor's cache holds
_COMPARED_AT_ONCE = 2_000_000
_MIX = np.uint64(0x9E3779B97F4A7C15)
_HAS_DIGIT = re.compile(r"\d").search


def group_near_copies(stream: Stream) -> Array:
    """A number for each text, shape (n_texts,), that is equal for near-copies and ignores row order.

    >>> from termsift.text.rules import TextRules
    >>> texts = ["good", "RT @ann: Good!", "not good", "not good (ref 40213)"]
    >>> groups = group_near_copies(Stream.cut(texts, TextRules(), None))
    >>> bool(groups[0] == groups[1] != groups[2] == groups[3])
    True
    """
    if not len(stream.lengths):
        return np.empty(0, np.int64)
    shingles, keys = _read(stream)
    # Numbering the texts in order of their keys keeps row order out of every later choice.
    _, firsts, distinct = np.unique(keys, return_index=True, return_inverse=True)
    shingles = shingles.without_boilerplate(len(firsts))
    return _join(shingles, firsts, _propose(shingles, firsts))[distinct]


@dataclass(frozen=True)
class _Shingles:
    """A hash of each word with the next, text after text. The last of a text pairs its end with nothing."""

    hashes: Array  # uint32; 0 for the last of a text
    bounds: Array  # (n_texts + 1,): where each text begins
    unit_words: Array  # (n_texts,): how much of a word the text's average unit is

    @cached_property
    def sizes(self) -> Array:
        return np.diff(self.bounds) - 1

    def sums(self, values: Array) -> Array:
        """Each text's total of values that stand beside the hashes."""
        return np.add.reduceat(values, self.bounds[:-1], dtype=np.int32)

    def without_boilerplate(self, n_distinct: int) -> "_Shingles":
        """Drop a footer or a form that many texts share, from those that also say something of their own."""
        cells = (self.hashes >> np.uint32(32 - _TABLE_BITS)).astype(np.intp)
        uses = np.bincount(cells)
        uses[0] = 0
        is_common = (uses > max(_BOILERPLATE_USES, _BOILERPLATE_RATE * n_distinct)).take(cells)
        is_own = ~is_common & (self.hashes != 0)
        is_own[1:-1] &= is_own[:-2] & is_own[2:]
        n_common = self.sums(is_common)
        drops = (3 * n_common > self.sizes) & (self.sums(is_own) * self.unit_words >= _OWN_WORDS)
        kept = ~(is_common & np.repeat(drops, self.sizes + 1))
        return _Shingles(self.hashes[kept], self.bounds - _bounds(n_common * drops), self.unit_words)

    def signatures(self) -> Array:
        """Each text's greatest shingle in several random orders, shape (n_hashes, n_texts)."""
        multipliers = np.random.default_rng(0).integers(2**32, size=_N_HASHES, dtype=np.uint32) | 1
        greatest = np.empty((_N_HASHES, len(self.sizes)), np.uint32)
        for block in _blocks(self.sizes + 1, _HASHED_AT_ONCE):
            bounds = self.bounds[block.start : block.stop + 1]
            hashes = self.hashes[bounds[0] : bounds[-1]]
            for row, multiplier in zip(greatest, multipliers, strict=True):
                # The greatest serves as well as the least, and is never the 0 that ends a text.
                np.maximum.reduceat(hashes * multiplier, bounds[:-1] - bounds[0], out=row[block])
        return greatest

    def overlaps(self, pairs: Array) -> tuple[Array, Array, Array]:
        """For pairs of texts, shape (2, n_pairs): how many shingles both, the smaller and the larger have."""
        texts, positions = np.unique(pairs, return_inverse=True)
        sets, positions = self._sets(texts), positions.reshape(pairs.shape)
        sizes = np.diff(sets.indptr)[positions] - 1
        shared = np.empty(pairs.shape[1], int)
        for block in _blocks(sizes.sum(axis=0), _COMPARED_AT_ONCE):
            left, right = positions[:, block]
            shared[block] = np.diff(sets[left].multiply(sets[right]).indptr) - 1
        return shared, sizes.min(axis=0), sizes.max(axis=0)

    def _sets(self, texts: Array) -> Matrix:
        columns = (self.hashes >> np.uint32(2)).view(np.int32)
        every = sparse.csr_matrix(
            (np.ones(len(columns), bool), columns, self.bounds), (len(self.sizes), 2**30)
        )
        sets = every[texts]
        # NumPy sorts all the rows at once several times faster than SciPy sorts each.
        owners = np.repeat(np.arange(len(texts)) << 32, np.diff(sets.indptr))
        sets.indices[:] = np.sort(owners | sets.indices) - owners
        sets.sum_duplicates()
        return sets


def _read(stream: Stream) -> tuple[_Shingles, Array]:
    """The shingles of the texts without their details, and for each text a hash of all that it says."""
    spellings, units = stream.spellings, stream.units
    codes = np.fromiter(map(zlib.crc32, map(str.encode, spellings)), np.uint64, len(spellings)) * _MIX
    is_number = np.fromiter(map(bool, map(_HAS_DIGIT, spellings)), bool, len(spellings))
    is_word = ~(is_number | _is_among(stream, _RELAY_MARKS) | stream.is_of(PUNCTUATION_KINDS))
    is_word[: stream.first_spelt] = False
    is_word[0] = True  # the end of a text

    kept = is_word.take(units)
    kept[_user_names(stream)] = False
    words = units[kept]
    bounds = np.concatenate([[0], np.flatnonzero(words == 0) + 1])
    starts, n_words = bounds[:-1], np.diff(bounds) - 1

    values = (codes >> np.uint64(32)).astype(np.uint32).take(words)
    hashes = values * np.uint32(0x85EBCA6B)
    hashes ^= hashes >> np.uint32(15)
    hashes[:-1] += values[1:]
    hashes *= np.uint32(0xC2B2AE35)
    hashes ^= hashes >> np.uint32(16)
    keys = np.add.reduceat(np.where(words == 0, 0, hashes), starts, dtype=np.uint64) * _MIX
    # Sums of 32-bit hashes alone would collide among a few hundred thousand texts.
    keys += codes[words[starts]] * codes[words[starts + n_words // 2]]
    # The last word makes no pair, and its place serves as the end of the text.
    is_pair = words != 0
    is_pair[starts[n_words == 0]] = True
    hashes[:-1] *= words[1:] != 0
    hashes[starts[n_words == 0]] = 0

    n_characters = np.add.reduceat(stream.is_of(CHARACTER_KINDS).take(words), starts, dtype=np.int32)
    unit_words = 1 - (1 - _CHARACTER_WORDS) * n_characters / np.maximum(n_words, 1)
    is_short = n_words * unit_words <= _ENOUGH_IF_EDITED
    keys += _hash_of_units(stream, _telling_numbers(stream, is_number), codes) * is_short
    # A text with no words has only its details to be told by.
    keys += _hash_of_units(stream, np.flatnonzero(np.repeat(n_words == 0, stream.lengths + 1)), codes)
    return _Shingles(hashes[is_pair], _bounds(np.maximum(n_words, 1)), unit_words), keys


def _is_among(stream: Stream, spellings: tuple[str, ...]) -> Array:
    return np.fromiter(map(set(spellings).__contains__, stream.spellings), bool, len(stream.spellings))


def _user_names(stream: Stream) -> Array:
    """The positions of the words in `@ann` and `@ann_lee`."""
    if "@" not in stream.spellings:
        return np.empty(0, int)
    units, is_spaced_word = stream.units, stream.is_of(WORD_KINDS)
    firsts = np.flatnonzero(units == stream.spellings.index("@")) + 1
    firsts = firsts[is_spaced_word[units[firsts]]]
    seconds = firsts[_is_among(stream, ("_",))[units[firsts + 1]]] + 2
    return np.concatenate([firsts, seconds[is_spaced_word[units[seconds]]]])


def _telling_numbers(stream: Stream, is_number: Array) -> Array:
    """The positions of numbers that may be what a text says, as in `1 star` and `error 404`."""
    positions = np.flatnonzero(is_number.take(stream.units))
    positions = positions[~_is_among(stream, _REFERENCE_MARKS)[stream.units[positions - 1]]]
    numbers = stream.units[positions]
    is_one_digit = np.diff(stream.letters[1])[numbers] == 2
    return positions[is_one_digit | (np.bincount(numbers)[numbers] >= _CODE_USES)]


def _hash_of_units(stream: Stream, positions: Array, codes: Array) -> Array:
    """For each text, the sum of the codes of its units that are at these positions."""
    texts = np.searchsorted(np.cumsum(stream.lengths + 1), positions, "right")
    hashes = np.zeros(len(stream.lengths), np.uint64)
    np.add.at(hashes, texts, codes[stream.units[positions]])
    return hashes


def _propose(shingles: _Shingles, rows: Array) -> Array:
    """Pairs of positions among `rows`, shape (2, n_pairs), whose texts may be near-copies.

    Texts that agree on two hashes share a bucket, where each is paired with the first and the previous.
    """
    long_enough = np.flatnonzero((shingles.sizes * shingles.unit_words)[rows] >= _ENOUGH_IF_WHOLE)
    signatures = shingles.signatures()[:, rows[long_enough]]
    n_texts = len(long_enough)
    places, shift = np.arange(n_texts, dtype=np.uint64), np.uint64(n_texts.bit_length())
    found = []
    for one, other in zip(signatures, np.roll(signatures, 1, axis=0), strict=True):
        entries = np.sort((one * _MIX + other) * _MIX >> shift << shift | places)
        buckets = entries >> shift
        texts = (entries - (buckets << shift)).astype(np.int64)
        later = np.flatnonzero(buckets[1:] == buckets[:-1]) + 1
        for earlier in (later - 1, np.searchsorted(buckets, buckets[later])):
            found.append(texts[earlier] * n_texts + texts[later])
    codes = np.sort(np.concatenate(found))
    pairs = np.array(np.divmod(codes[np.diff(codes, prepend=-1) > 0], max(n_texts, 1)))
    n_agreeing = sum(signature[pairs[0]] == signature[pairs[1]] for signature in signatures)
    return long_enough[pairs[:, n_agreeing >= _LEAST_AGREEING]]


def _join(shingles: _Shingles, rows: Array, pairs: Array) -> Array:
    """For each of `rows`, the position of the first row in its group, given the pairs to consider."""
    shared, smaller, larger = shingles.overlaps(rows[pairs])
    n_words, strengths = shared * shingles.unit_words[rows[pairs]].max(axis=0), shared / np.maximum(larger, 1)
    is_whole = (shared >= 0.9 * smaller) & (n_words >= _ENOUGH_IF_WHOLE) & (strengths >= _SHARE_IF_WHOLE)
    is_linked = is_whole | ((n_words >= _ENOUGH_IF_EDITED) & (strengths >= _SHARE_IF_EDITED))

    groups = np.arange(len(rows))
    for least in _LINK_STRENGTHS:
        is_linked &= strengths >= least
        if not is_linked.any():
            break
        graph = sparse.coo_matrix((is_linked[is_linked], tuple(pairs[:, is_linked])), (len(rows), len(rows)))
        components = connected_components(graph, directed=False)[1]
        firsts = np.unique(components, return_index=True)[1][components]
        members = np.flatnonzero(firsts != np.arange(len(rows)))
        crowded = members[np.bincount(firsts)[firsts[members]] > 2]
        shared, smaller, _ = shingles.overlaps(rows[np.array([firsts[crowded], crowded])])
        in_chain = np.isin(firsts, firsts[crowded[shared < _SHARE_IN_GROUP * smaller]])
        groups[members] = np.where(in_chain[members], members, firsts[members])
        is_linked &= in_chain[pairs[0]]
    return groups


def _bounds(sizes: Array) -> Array:
    return np.concatenate([[0], np.cumsum(sizes)])


def _blocks(sizes: Array, total: int) -> list[slice]:
    """Runs of items whose sizes add up to about `total`."""
    cuts = (np.flatnonzero(np.diff(np.cumsum(sizes) // total)) + 1).tolist()
    return list(map(slice, [0, *cuts], [*cuts, len(sizes)]))
