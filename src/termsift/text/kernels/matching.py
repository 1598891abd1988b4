"""Kernels that find a fixed list of terms in texts that have been cut into units.

They use two tries. The trie of characters gives each unit a number: twice the deepest node that the unit
reaches, plus 1 if it ends there. So if `refun` is node n, the word `refun` is 2n + 1 and the beginning
`refun*` is 2n. `wider` maps a number to that of the next shorter beginning that matches the same word. The
trie of terms has those numbers as its alphabet, and as its first level of nodes.

In both, `slots` is a hash table of the deeper nodes, and `keys` has each node's (parent << 32 | step), so a
look-up is exact. Node 0 leads nowhere. All walks advance a level at a time, and lists grow by adding a truth
value to their length, because a branch on "does this walk go on?" cannot be predicted.
"""

import numpy as np

from termsift.core.arrays import Array
from termsift.core.compiled import inline, kernel
from termsift.text.kernels.units import CODE

_u = np.uint64
_u32 = np.uint32
_ONE = _u(1)
# 2**64 divided by the golden ratio, for Fibonacci hashing.
_MIX = _u(0x9E3779B97F4A7C15)
# This many units are walked together, within the processor's nearest cache.
_BLOCK = 1024


@inline
def _slot(slots: Array, keys: Array, key: np.uint64) -> np.uint64:
    """The slot of the key's node, or the empty slot where it would go, by linear probing."""
    mask = _u(len(slots) - 1)
    slot = ((key * _MIX) >> _u(32)) & mask
    while min(_u(slots[slot]), keys[slots[slot]] ^ key) != 0:
        slot = (slot + _ONE) & mask
    return slot


@kernel
def add_units(
    cells: Array, starts: Array, stops: Array, by_code: Array, slots: Array, keys: Array
) -> tuple[Array, int]:
    """Fill the trie of characters, which starts from `by_code`. Gives the units' numbers, and its size."""
    numbers, n_nodes = np.zeros(len(starts), np.int32), 1
    for unit in range(len(starts)):
        node = 0
        for at in range(starts[unit], stops[unit]):
            code = cells[at] & CODE
            key = _u(node) << _u(32) | _u(code)
            table, slot = (slots, _slot(slots, keys, key)) if node else (by_code, _u(code))
            if table[slot] == 0:
                table[slot], keys[n_nodes] = n_nodes, key
                n_nodes += 1
            node = table[slot]
            numbers[unit] = 2 * node + 1
    return numbers, n_nodes


@kernel
def add_terms(
    units: Array,
    ends: Array,
    n_nodes: int,
    slots: Array,
    keys: Array,
    term_at: Array,
    leads: Array,
    follows: Array,
) -> None:
    """Fill the last five arrays from terms that have been numbered as if they were texts.

    A step from a node by a number can only succeed if `leads[node]` and `follows[number]` share a bit, which
    saves most look-ups. This is a Bloom filter of 64 bits for each node.
    """
    start = 0
    for term in range(len(ends)):
        node = units[start]
        for at in range(start + 1, ends[term] - 1):
            follows[units[at]] = _ONE << (_u(units[at]) * _MIX >> _u(58))
            leads[node] |= follows[units[at]]
            key = _u(node) << _u(32) | _u(units[at])
            slot = _slot(slots, keys, key)
            if slots[slot] == 0:
                slots[slot], keys[n_nodes] = n_nodes, key
                n_nodes += 1
            node = slots[slot]
        term_at[node] = term
        start = ends[term]


@kernel
def number(cells: Array, starts: Array, stops: Array, by_code: Array, slots: Array, keys: Array) -> Array:
    """The number of each unit. An empty one, which stands on a space, gets 0."""
    numbers = np.empty(len(starts), np.int32)
    walks = np.empty(_BLOCK + 1, _u32)
    for block in range(0, len(starts), _BLOCK):
        n_walks = _u(0)
        for offset in range(min(_BLOCK, len(starts) - block)):
            unit = _u(block + offset)
            node = by_code[cells[starts[unit]] & _u32(CODE)]
            is_whole = stops[unit] - starts[unit] == 1
            numbers[unit] = 2 * node + (is_whole & (node != 0))
            walks[n_walks] = unit
            n_walks += _u((node != 0) & ~is_whole)
        depth = _u(0)
        while n_walks:
            before, n_walks, depth = n_walks, _u(0), depth + _ONE
            for walk in range(before):
                unit = _u(walks[walk])
                at, reached = _u(starts[unit]) + depth, _u(_u32(numbers[unit]))
                node = slots[_slot(slots, keys, reached << _u(31) | _u(cells[at] & _u32(CODE)))]
                is_whole = at + _ONE == _u(stops[unit])
                # A node comes after its parent, so a miss leaves the number as it was.
                numbers[unit] = max(reached, _u(2 * node + is_whole))
                walks[n_walks] = unit
                n_walks += _u((node != 0) & ~is_whole)
    return numbers


@kernel
def match(
    units: Array,
    ends: Array,
    slots: Array,
    keys: Array,
    term_at: Array,
    leads: Array,
    follows: Array,
    wider: Array,
    has_singles: Array,
    singles: Array,
    singles_from: Array,
    width: int,
    most_per_unit: int,
    ends_phrases: bool,
    n_terms: int,
) -> tuple[Array, Array, Array, Array]:
    """Count the terms of each text: the parts of a CSR matrix, then each text's length in units.

    The terms of one unit that number n gives are `singles[singles_from[n] : singles_from[n + 1]]`, at most
    `width` of them. At most `most_per_unit` terms start at a unit. `ends_phrases` says whether a longer
    term ends in a beginning.
    """
    lengths, longest, room = np.empty(len(ends), np.int64), 0, 1
    for text in range(len(ends)):
        lengths[text] = ends[text] - (ends[text - 1] if text else 0) - 1
        longest, room = max(longest, lengths[text]), room + min(n_terms, lengths[text] * most_per_unit)
    positions, nodes = np.empty(longest + 1, _u32), np.empty(longest + 1, _u32)
    hits, text_counts = np.empty((longest + 1) * width, _u32), np.zeros(n_terms, np.int32)
    indptr, terms, counts = (
        np.zeros(len(ends) + 1, np.int64),
        np.empty(room, np.int32),
        np.empty(room, np.int32),
    )

    out = _u(0)
    for text in range(len(ends)):
        start, stop = _u(ends[text] - lengths[text] - 1), _u(ends[text] - 1)
        n_hits = n_walks = _u(0)
        for place in range(start, stop):
            given, following = _u32(units[place]), _u32(units[place + _ONE])
            nodes[n_hits], positions[n_walks] = given, place
            n_hits += _u(has_singles[given])
            n_walks += _u(leads[given] & follows[following] != 0)
        n_units, n_hits = n_hits, _u(0)
        for hit in range(n_units):
            first = _u(singles_from[nodes[hit]])
            hits[n_hits] = singles[first]
            # Copying too many takes less time than a loop whose length varies.
            more = _ONE
            while more < _u(width):
                hits[n_hits + more] = singles[first + more]
                hits[n_hits + more + _ONE] = singles[first + more + _ONE]
                hits[n_hits + more + _u(2)] = singles[first + more + _u(2)]
                more += _u(3)
            n_hits += _u(singles_from[nodes[hit] + _ONE]) - first
        for walk in range(n_walks):
            nodes[walk] = units[positions[walk]]
        while True:
            for hit in range(n_hits):
                term = hits[hit]
                terms[out] = term
                out += _u(text_counts[term] == 0)
                text_counts[term] += 1
            if not n_walks:
                break
            before, n_walks, n_hits = n_walks, _u(0), _u(0)
            for walk in range(before):
                at, parent = _u(positions[walk]) + _ONE, _u(nodes[walk]) << _u(32)
                unit = _u(_u32(units[at]))
                node = slots[_slot(slots, keys, parent | unit)]
                hits[n_hits] = term_at[node]
                n_hits += _u(term_at[node] >= 0)
                positions[n_walks], nodes[n_walks] = at, node
                n_walks += _u(leads[node] & follows[_u32(units[at + _ONE])] != 0)
                while ends_phrases and wider[unit]:
                    unit = _u(wider[unit])
                    node = slots[_slot(slots, keys, parent | unit)]
                    hits[n_hits] = term_at[node]
                    n_hits += _u(term_at[node] >= 0)
        for cell in range(_u(indptr[text]), out):
            term = _u32(terms[cell])
            counts[cell], text_counts[term] = text_counts[term], 0
        indptr[text + 1] = out
    return indptr, terms[:out], counts[:out], lengths
