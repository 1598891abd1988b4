"""Kernels that list every term of numbered texts, with its counts.

They sort positions by the units that follow, one unit at a time. The positions of a term are then one
run, in text order, which is a column of a CSC matrix. Nothing is hashed, a rare term's longer terms are
never visited, and runs that begin with different units can go to different threads.
"""

import numpy as np

from termsift.core.arrays import Array
from termsift.core.compiled import inline, kernel

_u = np.uint64


# A record holds the unit after a position, its text and its marks, so that all cost one cache miss.
_UNIT, _TEXT_SHIFT, _WHOLE_SHIFT = 2**28 - 1, 28, 56


@kernel
def sort_positions(units: Array, whole_at: Array, n_units: int, positions: Array, records: Array) -> Array:
    """Fill `records`, and `positions` in order of their unit. Returns where each unit's run begins.

    Bit n - 1 of `whole_at` says whether the n units from there are whole words.
    """
    bounds = np.zeros(n_units + 1, np.int64)
    for unit in units:
        bounds[_u(unit + 1)] += 1
    bounds = np.cumsum(bounds)
    free = bounds.copy()
    text = 0
    for at in range(len(units)):
        unit = _u(units[at])
        positions[_u(free[unit])] = at
        free[unit] += 1
        records[at] = (
            _u(units[min(at + 1, len(units) - 1)])
            | _u(text << _TEXT_SHIFT)
            | _u(whole_at[at]) << _u(_WHOLE_SHIFT)
        )
        text += unit == 0
    return bounds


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
    records: Array,
    positions: Array,
    first_unit: int,
    bounds: Array,
    costs: Array,
    budget: int,
    longest: int,
    support: Array,
    enough: float,
    terms: Array,
    cells: Array,
) -> tuple[int, int]:
    """List the terms that begin with the units from `first_unit` on. Returns how many terms and cells.

    `positions` are those of these units, in runs with `bounds`; they are sorted further in place.
    A term's units may cost `budget` in all, and the `support` of its texts must add up to `enough`. For a term
    of several units, only the texts where it is whole count.
    A column of `terms` is a position, a length and a number of cells. A column of `cells` is a text, the
    term's count there, and how many of those uses are whole.
    """
    # One tight loop lets the processor overlap all the cache misses; after it, every read is nearby.
    heads = np.empty(len(positions), np.uint64)
    for use in range(len(positions)):
        heads[use] = records[positions[use]]

    widest = np.diff(bounds).max()
    moved, moved_heads = np.empty(widest, np.uint32), np.empty(widest, np.uint64)
    free, distinct = np.zeros(len(costs), np.uint32), np.empty(min(widest, len(costs)) + 1, np.uint32)
    stack = np.empty((len(bounds) + len(distinct) * longest, 4), np.int64)
    top = 0
    for run in range(len(bounds) - 2, -1, -1):
        stack[top, 0], stack[top, 1] = bounds[run], bounds[run + 1]
        stack[top, 2], stack[top, 3] = 1, costs[first_unit + run]
        top += 1

    n_terms = n_cells = 0
    while top:
        top -= 1
        low, high, length, cost = _u(stack[top, 0]), _u(stack[top, 1]), stack[top, 2], stack[top, 3]

        cell, previous, total, whole_total = n_cells - 1, -1, 0.0, 0.0
        count = whole = 0
        for i in range(low, high):
            text = np.int64(heads[i] >> _u(_TEXT_SHIFT)) & _UNIT
            is_new, is_whole = text != previous, np.int64(heads[i] >> _u(_WHOLE_SHIFT + length - 1)) & 1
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
            terms[0, n_terms], terms[1, n_terms] = positions[low], length
            terms[2, n_terms] = cell + 1 - n_cells
            n_terms, n_cells = n_terms + 1, cell + 1
        if length == longest or cost == budget:
            continue

        if length > 1:
            for i in range(low, high):
                heads[i] = heads[i] & ~_u(_UNIT) | records[positions[i] + length - 1] & _u(_UNIT)
        n_distinct = 0
        for i in range(low, high):
            moved[i - low], moved_heads[i - low] = positions[i], heads[i]
            unit = distinct[_u(n_distinct)] = np.uint32(heads[i] & _u(_UNIT))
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
            unit = np.uint32(moved_heads[i] & _u(_UNIT))
            positions[free[unit]], heads[free[unit]] = moved[i], moved_heads[i]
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
