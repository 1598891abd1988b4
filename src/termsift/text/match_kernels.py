"""Kernels that find a fixed list of terms in numbered texts.

The terms form a trie. Node n, for n up to the number of units, is the term that begins with unit n. A
deeper node is found in a hash table under (parent << 32 | unit), which is exact. Node 0 leads nowhere.
"""

import numpy as np

from termsift.core.arrays import Array
from termsift.core.compiled import inline, kernel

_u = np.uint64
_ONE = _u(1)
_MIX = _u(0x9E3779B97F4A7C15)


@inline
def _slot(keys: Array, key: np.uint64) -> np.uint64:
    """Where the key is, or the empty slot where it would go."""
    mask = _u(len(keys) - 1)
    slot = ((key * _MIX) >> _u(32)) & mask
    while min(keys[slot], keys[slot] ^ key) != 0:
        slot = (slot + _ONE) & mask
    return slot


@kernel
def build_trie(
    units: Array, ends: Array, n_nodes: int, keys: Array, children: Array, term_at: Array, is_parent: Array
) -> None:
    """Fill the last four arrays from terms that have been numbered as if they were texts."""
    start = 0
    for term in range(len(ends)):
        node = units[start]
        for at in range(start + 1, ends[term] - 1):
            is_parent[node] = 1
            key = _u(node) << _u(32) | _u(units[at])
            slot = _slot(keys, key)
            if keys[slot] == 0:
                keys[slot], children[slot] = key, n_nodes
                n_nodes += 1
            node = children[slot]
        term_at[node] = term + 1
        start = ends[term]


@kernel
def match(
    units: Array,
    ends: Array,
    keys: Array,
    children: Array,
    term_at: Array,
    is_parent: Array,
    wider: Array,
    has_beginnings: bool,
    ends_phrases: bool,
    tally: Array,
) -> tuple[Array, Array, Array, Array]:
    """Count the terms of each text: the parts of a CSR matrix, then each text's length in units.

    `tally` has a zero for each term and one more. All walks advance a level at a time, and lists grow by
    adding a truth value to their length, because a branch on "is this a term?" cannot be predicted.
    `wider` leads from a unit through its beginnings. `ends_phrases` says whether a longer term ends in one.
    """
    lengths = np.empty(len(ends), np.int64)
    start = 0
    for text in range(len(ends)):
        lengths[text] = ends[text] - start - 1
        start = ends[text]
    longest = lengths.max() if len(ends) else 0
    positions, nodes = np.empty(longest + 1, np.uint32), np.empty(longest + 1, np.uint32)
    found = np.empty(len(tally) + 1, np.uint32)
    indptr = np.zeros(len(ends) + 1, np.int64)
    terms, counts = np.empty(len(units), np.int32), np.empty(len(units), np.int32)

    for text in range(len(ends)):
        n_found = _walk(
            units[ends[text] - lengths[text] - 1 : ends[text]],
            keys, children, term_at, is_parent, wider, has_beginnings, ends_phrases,
            tally, positions, nodes, found,
        )  # fmt: skip
        out = indptr[text]
        if out + n_found > len(terms):
            terms, counts = _doubled(terms, n_found), _doubled(counts, n_found)
        for i in range(n_found):
            terms[_u(out + i)], counts[_u(out + i)] = found[i] - 1, tally[found[i]]
            tally[found[i]] = 0
        indptr[text + 1] = out + n_found
    return indptr, terms[: indptr[-1]], counts[: indptr[-1]], lengths


@inline
def _walk(
    units: Array,
    keys: Array,
    children: Array,
    term_at: Array,
    is_parent: Array,
    wider: Array,
    has_beginnings: bool,
    ends_phrases: bool,
    tally: Array,
    positions: Array,
    nodes: Array,
    found: Array,
) -> int:
    n_found = _u(0)
    n_walks = _u(0)
    for at in range(_u(len(units) - 1)):
        node = np.uint32(units[at])
        term = term_at[node]
        found[n_found] = term
        n_found += _u((tally[term] == 0) & (term != 0))
        tally[term] += 1
        positions[n_walks], nodes[n_walks] = at + _ONE, node
        n_walks += _u(is_parent[node])
        while has_beginnings:
            node = np.uint32(wider[node])
            if node == 0:
                break
            term = term_at[node]
            found[n_found] = term
            n_found += _u((tally[term] == 0) & (term != 0))
            tally[term] += 1
    while n_walks:
        walks, n_walks = n_walks, _u(0)
        for walk in range(walks):
            after, parent = _u(positions[walk]), _u(nodes[walk]) << _u(32)
            unit = _u(units[after])
            node = children[_slot(keys, parent | unit)]
            term = term_at[node]
            found[n_found] = term
            n_found += _u((tally[term] == 0) & (term != 0))
            tally[term] += 1
            positions[n_walks], nodes[n_walks] = after + _ONE, node
            n_walks += _u(is_parent[node])
            while ends_phrases:
                unit = _u(wider[unit])
                if unit == 0:
                    break
                term = term_at[children[_slot(keys, parent | unit)]]
                found[n_found] = term
                n_found += _u((tally[term] == 0) & (term != 0))
                tally[term] += 1
    return np.int64(n_found)  # type: ignore[return-value]


@inline
def _doubled(array: Array, extra: int) -> Array:
    return np.concatenate((array, np.empty(len(array) + extra, array.dtype)))
