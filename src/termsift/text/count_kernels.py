"""Kernels that list every term of numbered texts, with its counts.

They sort positions by the units that follow, one unit at a time. The positions of a term are then one
run, in text order, which is a column of a CSC matrix. Nothing is hashed, a rare term's longer terms are
never visited, and runs that begin with different units can go to different threads.
"""

import numpy as np

from termsift.core.arrays import Array
from termsift.core.compiled import inline, kernel

_u = np.uint64


@kernel
def sort_positions(units: Array, n_units: int) -> tuple[Array, Array]:
    """The positions in order of their unit, and where each unit's run begins."""
    bounds = np.zeros(n_units + 1, np.int64)
    for unit in units:
        bounds[_u(unit + 1)] += 1
    bounds = np.cumsum(bounds)
    free = bounds.copy()
    positions = np.empty(len(units), np.uint32)
    for at in range(len(units)):
        unit = _u(units[at])
        positions[_u(free[unit])] = at
        free[unit] += 1
    return positions, bounds


@inline
def _sort_start(values: Array, size: int) -> None:
    if size > 24:
        values[:size].sort()
        return
    for i in range(1, size):
        value = values[i]
        while i and values[_u(i - 1)] > value:
            values[_u(i)] = values[_u(i - 1)]
            i -= 1
        values[_u(i)] = value


@kernel
def list_terms(
    units: Array,
    text_at: Array,
    whole_at: Array,
    positions: Array,
    bounds: Array,
    costs: Array,
    budget: int,
    support: Array,
    enough: float,
    terms: Array,
    cells: Array,
) -> tuple[int, int]:
    """List the terms that begin at `positions`, whose runs have `bounds`. Returns how many terms and cells.

    A term's units may cost `budget` in all, and the `support` of its texts must add up to `enough`. Bit n - 1
    of `whole_at` says whether the n units from there are whole words; for n above 1, only such uses support.
    A column of `terms` is a position, a length and a number of cells. A column of `cells` is a text, the
    term's count there, and how many of those uses are whole.
    """
    longest = terms.shape[1] // len(positions)
    # One tight loop lets the processor overlap all the cache misses; after it, every read is nearby.
    uses = np.empty((len(positions), longest + 2), np.uint32)
    last = _u(len(units) - 1)
    for use in range(len(positions)):
        at = _u(positions[use])
        uses[use, longest], uses[use, longest + 1] = text_at[at], whole_at[at]
        for i in range(longest):
            uses[use, i] = units[min(at + _u(i), last)]

    widest = np.diff(bounds).max()
    order, moved = np.arange(len(positions)).astype(np.uint32), np.empty(widest, np.uint32)
    free, distinct = np.zeros(len(costs), np.uint32), np.empty(min(widest, len(costs)) + 1, np.uint32)
    stack = np.empty((len(bounds) + len(distinct) * longest, 4), np.int64)
    top = 0
    for run in range(len(bounds) - 2, -1, -1):
        stack[top, 0], stack[top, 1] = bounds[run], bounds[run + 1]
        stack[top, 2], stack[top, 3] = 1, costs[uses[bounds[run], 0]]
        top += 1

    n_terms = n_cells = 0
    while top:
        top -= 1
        low, high, length, cost = _u(stack[top, 0]), _u(stack[top, 1]), stack[top, 2], stack[top, 3]

        cell, previous, total, whole_total = n_cells - 1, -1, 0.0, 0.0
        count = whole = 0
        for i in range(low, high):
            text = np.int64(uses[order[i], _u(longest)])
            is_new, is_whole = text != previous, (uses[order[i], _u(longest + 1)] >> (length - 1)) & 1
            cell += is_new
            count, whole = count * (not is_new) + 1, whole * (not is_new) + is_whole
            cells[0, _u(cell)], cells[1, _u(cell)], cells[2, _u(cell)] = text, count, whole
            previous = int(text)
        for i in range(n_cells, cell + 1):
            total += support[_u(cells[0, _u(i)])]
            whole_total += support[_u(cells[0, _u(i)])] * (length == 1 or cells[2, _u(i)] > 0)
            if whole_total >= enough:
                break
        if total < enough:
            continue
        if whole_total >= enough:
            terms[0, n_terms], terms[1, n_terms] = positions[order[low]], length
            terms[2, n_terms] = cell + 1 - n_cells
            n_terms, n_cells = n_terms + 1, cell + 1
        if length == longest or cost == budget:
            continue

        n_distinct = 0
        for i in range(low, high):
            moved[i - low] = order[i]
            unit = distinct[_u(n_distinct)] = uses[order[i], _u(length)]
            n_distinct += free[unit] == 0
            free[unit] += 1
        _sort_start(distinct, n_distinct)
        end = np.int64(high)
        for i in range(n_distinct - 1, -1, -1):
            unit = distinct[_u(i)]
            stack[top, 0], stack[top, 1] = end - free[unit], end
            stack[top, 2], stack[top, 3] = length + 1, cost + costs[unit]
            free[unit] = end = end - free[unit]
            top += cost + costs[unit] <= budget
        for i in range(high - low):
            unit = uses[moved[i], _u(length)]
            order[free[unit]] = moved[i]
            free[unit] += 1
        for i in range(n_distinct):
            free[distinct[i]] = 0
    return n_terms, n_cells


@kernel
def spell_terms(
    units: Array, starts: Array, lengths: Array, codes: Array, offsets: Array, kinds: Array, joins: Array
) -> Array:
    """The code points of each term, then a line break. `codes` and `offsets` are `Stream.letters`."""
    size = 0
    for term in range(len(starts)):
        for at in range(starts[term], starts[term] + lengths[term]):
            unit = _u(units[_u(at)])
            size += offsets[unit + _u(1)] - offsets[unit]
    spelt = np.empty(size, np.uint32)
    out = _u(0)
    for term in range(len(starts)):
        for at in range(starts[term], starts[term] + lengths[term]):
            unit = _u(units[_u(at)])
            if at > starts[term] and not joins[kinds[units[_u(at - 1)]], kinds[unit]]:
                spelt[out] = 32
                out += _u(1)
            for code in range(_u(offsets[unit]), _u(offsets[unit + _u(1)] - 1)):
                spelt[out] = codes[code]
                out += _u(1)
        spelt[out] = 10
        out += _u(1)
    return spelt[:out]
