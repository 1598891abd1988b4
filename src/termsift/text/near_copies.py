"""Group texts that are copies of each other but for details, as retweets and filled-in templates are.

A text is taken as the set of its shingles: its pairs of neighbouring words. Locality-sensitive hashing of
MinHash signatures (Broder, 1997) gives candidate pairs. A pair is linked if it shares enough shingles, and
the groups are the connected components. Every step is a pass over whole arrays, so no kernel is needed.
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
# A text with this many shingles is a copy of one that contains them all, if they are this share of it.
_WORDS_IF_CONTAINED, _SHARE_IF_CONTAINED = 4, 1 / 3
# The share of its shingles that counts as all of them.
_CONTAINED = 0.9
# Texts that each have words of their own must share more, since one word may reverse a short text's meaning.
_WORDS_IF_EDITED, _SHARE_IF_EDITED = 8, 0.55
# In a group, every text shares this much with the first. A component that fails this is a chain of unlike
# texts, and is split by dropping its links under each of these strengths in turn.
_SHARE_IN_GROUP = 1 / 3
_LINK_STRENGTHS = (0, 0.65, 0.75, 0.85, 0.95)
# A shingle is boilerplate past both of these: a number of uses, and that number for each text.
_BOILERPLATE_USES, _BOILERPLATE_RATE = 10, 0.02
# A text keeps its boilerplate unless it has this many other words, more than a template's slots do.
_OWN_WORDS = 5
# A number that is used this often is a code with a meaning, not a reference.
_CODE_USES = 10
# Words that only say that a text was passed on, and those after which a number is a reference.
_RELAY_MARKS = ("rt", "via", "fw", "fwd", "re", "ref")
_REFERENCE_MARKS = ("#", "_", "ref")

_N_HASHES = 16
_LEAST_AGREEING = 4  # of those hashes, in a candidate pair
_TABLE_BITS = 18  # of the hash by which boilerplate is counted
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
    shingles, keys = _shingles_and_keys(stream)
    # Numbering the texts in order of their keys keeps row order out of every later choice.
    _, firsts, distinct = np.unique(keys, return_index=True, return_inverse=True)
    shingles = shingles.without_boilerplate(len(firsts))
    return _connected_groups(shingles, firsts, _candidate_pairs(shingles, firsts))[distinct]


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
        """The shingles without a footer or form that many texts share, in texts with enough else to say."""
        buckets = (self.hashes >> np.uint32(32 - _TABLE_BITS)).astype(np.intp)
        uses = np.bincount(buckets)
        uses[0] = 0
        is_common = (uses > max(_BOILERPLATE_USES, _BOILERPLATE_RATE * n_distinct)).take(buckets)
        # A shingle is a text's own only if its neighbours are too.
        is_own = ~is_common & (self.hashes != 0)
        is_own[1:-1] &= is_own[:-2] & is_own[2:]

        n_common = self.sums(is_common)
        has_boilerplate = 3 * n_common > self.sizes
        has_own_words = self.sums(is_own) * self.unit_words >= _OWN_WORDS
        is_stripped = has_boilerplate & has_own_words
        is_kept = ~(is_common & np.repeat(is_stripped, self.sizes + 1))
        return _Shingles(self.hashes[is_kept], self.bounds - _bounds(n_common * is_stripped), self.unit_words)

    def signatures(self) -> Array:
        """Each text's MinHash signature, shape (n_hashes, n_texts)."""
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
        """A boolean CSR matrix of these texts by shingles. Column 0, the end of a text, is in every row."""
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


def _shingles_and_keys(stream: Stream) -> tuple[_Shingles, Array]:
    """The shingles of the texts, and a key for each that is equal for texts that differ only in details.

    Details are punctuation, user names, reference numbers and marks such as `RT`.
    """
    spellings = stream.spellings
    codes = np.fromiter(map(zlib.crc32, map(str.encode, spellings)), np.uint64, len(spellings)) * _MIX
    is_number = np.fromiter(map(bool, map(_HAS_DIGIT, spellings)), bool, len(spellings))
    words = _without_details(stream, is_number)
    bounds = np.concatenate([[0], np.flatnonzero(words == 0) + 1])
    starts, n_words = bounds[:-1], np.diff(bounds) - 1
    hashes = _pair_hashes((codes >> np.uint64(32)).astype(np.uint32).take(words))

    n_characters = np.add.reduceat(stream.is_of(CHARACTER_KINDS).take(words), starts, dtype=np.int32)
    unit_words = 1 - (1 - _CHARACTER_WORDS) * n_characters / np.maximum(n_words, 1)

    keys = np.add.reduceat(np.where(words == 0, 0, hashes), starts, dtype=np.uint64) * _MIX
    # Sums of 32-bit hashes alone would collide among a few hundred thousand texts.
    keys += codes[words[starts]] * codes[words[starts + n_words // 2]]
    is_short = n_words * unit_words <= _WORDS_IF_EDITED
    keys += _hash_of_units(stream, _meaningful_numbers(stream, is_number), codes) * is_short
    # Texts with no words can differ only in their details.
    in_wordless_text = np.repeat(n_words == 0, stream.lengths + 1)
    keys += _hash_of_units(stream, np.flatnonzero(in_wordless_text), codes)

    # The last word makes no pair, and its place serves as the end of the text.
    is_kept = words != 0
    is_kept[starts[n_words == 0]] = True
    hashes[:-1] *= words[1:] != 0
    hashes[starts[n_words == 0]] = 0
    return _Shingles(hashes[is_kept], _bounds(np.maximum(n_words, 1)), unit_words), keys


def _without_details(stream: Stream, is_number: Array) -> Array:
    """The stream's units that are words, with the 0 that ends each text."""
    is_word = ~(is_number | _is_among(stream, _RELAY_MARKS) | stream.is_of(PUNCTUATION_KINDS))
    is_word[: stream.first_real_unit] = False
    is_word[0] = True
    is_kept = is_word.take(stream.units)
    is_kept[_user_names(stream)] = False
    return stream.units[is_kept]


def _pair_hashes(values: Array) -> Array:
    """A hash of each 32-bit value with the next. The multipliers are those of MurmurHash3's finaliser."""
    hashes = values * np.uint32(0x85EBCA6B)
    hashes ^= hashes >> np.uint32(15)
    hashes[:-1] += values[1:]
    hashes *= np.uint32(0xC2B2AE35)
    hashes ^= hashes >> np.uint32(16)
    return hashes


def _is_among(stream: Stream, spellings: tuple[str, ...]) -> Array:
    """Whether each of the stream's spellings is one of these."""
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


def _meaningful_numbers(stream: Stream, is_number: Array) -> Array:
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


def _candidate_pairs(shingles: _Shingles, rows: Array) -> Array:
    """Pairs of positions among `rows`, shape (2, n_pairs), whose texts may be near-copies.

    Texts that agree on two hashes share a bucket, where each is paired with the first and the previous.
    """
    long_enough = np.flatnonzero((shingles.sizes * shingles.unit_words)[rows] >= _WORDS_IF_CONTAINED)
    signatures = shingles.signatures()[:, rows[long_enough]]
    n_texts = len(long_enough)
    places, shift = np.arange(n_texts, dtype=np.uint64), np.uint64(n_texts.bit_length())
    found = []
    for one, other in zip(signatures, np.roll(signatures, 1, axis=0), strict=True):
        # An entry has its bucket in the high bits and its text in the low ones, so one sort orders both.
        band_hashes = (one * _MIX + other) * _MIX
        entries = np.sort(band_hashes >> shift << shift | places)
        buckets = entries >> shift
        texts = (entries - (buckets << shift)).astype(np.int64)
        later = np.flatnonzero(buckets[1:] == buckets[:-1]) + 1
        for earlier in (later - 1, np.searchsorted(buckets, buckets[later])):
            found.append(texts[earlier] * n_texts + texts[later])
    codes = np.sort(np.concatenate(found))
    distinct_codes = codes[np.diff(codes, prepend=-1) > 0]
    pairs = np.array(np.divmod(distinct_codes, max(n_texts, 1)))
    n_agreeing = sum(signature[pairs[0]] == signature[pairs[1]] for signature in signatures)
    return long_enough[pairs[:, n_agreeing >= _LEAST_AGREEING]]


def _connected_groups(shingles: _Shingles, rows: Array, pairs: Array) -> Array:
    """For each of `rows`, the position of the first row in its group, given the pairs to consider."""
    shared, smaller, larger = shingles.overlaps(rows[pairs])
    n_shared_words = shared * shingles.unit_words[rows[pairs]].max(axis=0)
    strengths = shared / np.maximum(larger, 1)
    is_contained = shared >= _CONTAINED * smaller
    is_extension = is_contained & (n_shared_words >= _WORDS_IF_CONTAINED) & (strengths >= _SHARE_IF_CONTAINED)
    is_edit = (n_shared_words >= _WORDS_IF_EDITED) & (strengths >= _SHARE_IF_EDITED)
    is_linked = is_extension | is_edit

    groups = np.arange(len(rows))
    for least in _LINK_STRENGTHS:
        is_linked &= strengths >= least
        if not is_linked.any():
            break
        firsts = _first_of_component(pairs[:, is_linked], len(rows))
        members = np.flatnonzero(firsts != np.arange(len(rows)))

        # Two texts alone are linked directly, so only larger components can be chains.
        to_check = members[np.bincount(firsts)[firsts[members]] > 2]
        shared, smaller, _ = shingles.overlaps(rows[np.array([firsts[to_check], to_check])])
        unlike_first = to_check[shared < _SHARE_IN_GROUP * smaller]
        in_chain = np.isin(firsts, firsts[unlike_first])

        groups[members] = np.where(in_chain[members], members, firsts[members])
        is_linked &= in_chain[pairs[0]]
    return groups


def _first_of_component(edges: Array, n_nodes: int) -> Array:
    """For each node, the lowest node of its connected component. `edges` has shape (2, n_edges)."""
    graph = sparse.coo_matrix((np.ones(edges.shape[1], bool), tuple(edges)), (n_nodes, n_nodes))
    _, components = connected_components(graph, directed=False)
    _, firsts = np.unique(components, return_index=True)
    return firsts[components]


def _bounds(sizes: Array) -> Array:
    """Where each of some consecutive items starts, and where the last ends."""
    return np.concatenate([[0], np.cumsum(sizes)])


def _blocks(sizes: Array, total: int) -> list[slice]:
    """Runs of items whose sizes add up to about `total`."""
    cuts = (np.flatnonzero(np.diff(np.cumsum(sizes) // total)) + 1).tolist()
    return list(map(slice, [0, *cuts], [*cuts, len(sizes)]))
