"""Kernels that list every term of numbered texts, with its counts.

The method is a most-significant-digit radix sort of the suffixes, with units as digits, cut off at the
longest term. The positions of a term are then one run, in text order, which is a column of a CSC matrix.
Nothing is hashed, the extensions of a rare term are never visited (as in Apriori), and runs that begin with
different units can go to different threads.
"""

import numpy as np

from termsift.core.arrays import Array
from termsift.core.compiled import kernel

# numba tests every signed index for being negative, so the hot loops use unsigned ones.
_u = np.uint64

# A record packs three things about a position into 64 bits, so that reading them costs one cache miss: the
# next unit (28 bits), the number of the text (28 bits), and its byte of `whole_at`.
_UNIT_MASK, _TEXT_SHIFT, _WHOLE_SHIFT = 2**28 - 1, 28, 56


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


@kernel
def _sort_first(values: Array, size: int) -> None:
    """Sort the first `size` values in place, by insertion sort if they are few."""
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
def _text_of(record: np.uint64) -> np.uint64:
    return record >> _u(_TEXT_SHIFT) & _u(_UNIT_MASK)


@kernel
def _write_cells(run: Array, length: int, cells: Array, n_cells: int) -> int:
    """Add a cell for each text among a term's records. Returns the new number of cells."""
    cell, previous, count, whole = n_cells - 1, np.int64(-1), 0, 0
    for record in run:
        text = np.int64(_text_of(record))
        is_same, is_whole = text == previous, np.int64(record >> _u(_WHOLE_SHIFT + length - 1)) & 1
        cell += not is_same
        count, whole = count * is_same + 1, whole * is_same + int(is_whole)
        cells[0, _u(cell)], cells[1, _u(cell)], cells[2, _u(cell)] = text, count, whole
        previous = text
    return cell + 1


@kernel
def _has_support(cells: Array, start: int, stop: int, support: Array, enough: float) -> tuple[bool, bool]:
    """Whether a term's texts give enough support, and whether those where it is whole do."""
    total = whole_total = 0.0
    for cell in range(_u(start), _u(stop)):
        total += support[_u(cells[0, cell])]
        whole_total += support[_u(cells[0, cell])] * (cells[2, cell] > 0)
        if whole_total >= enough:
            break
    return total >= enough, whole_total >= enough


@kernel
def _has_whole_extension(run: Array, length: int) -> bool:
    """Whether any use is whole at a greater length. If none is, no longer term can be kept."""
    marks = _u(0)
    for record in run:
        marks |= record
    return bool(marks >> _u(_WHOLE_SHIFT + length))


@kernel
def _group_by_next_unit(run: Array, positions: Array, spare: Array, ends: Array, distinct: Array) -> int:
    """Sort records and their positions by unit, keeping text order. Returns how many units there are.

    They are left at the start of `distinct`. `ends` must be zero, and then says where each one's group ends.
    """
    n_distinct = 0
    for i in range(len(run)):
        spare[0, i], spare[1, i] = run[i], positions[i]
        unit = distinct[_u(n_distinct)] = run[i] & _u(_UNIT_MASK)
        n_distinct += ends[unit] == 0
        ends[unit] += 1
    _sort_first(distinct, n_distinct)
    start = 0
    for i in range(n_distinct):
        ends[distinct[i]], start = start, start + ends[distinct[i]]
    for i in range(len(run)):
        unit = spare[0, i] & _u(_UNIT_MASK)
        run[ends[unit]], positions[ends[unit]] = spare[0, i], spare[1, i]
        ends[unit] += 1
    return n_distinct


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

    `positions` are those of these units, in runs with `bounds`. A term's units may cost `budget` in all. The
    `support` of its texts must be `enough`, and with several units, that of the texts where it is whole.
    A column of `terms` is a position, a length and a number of cells. A column of `cells` is a text, the
    term's count there, and how many of those uses are whole.
    """
    # One tight loop lets the processor overlap all the cache misses.
    own = np.empty(len(positions), np.uint64)
    for i in range(len(positions)):
        own[i] = records[positions[i]]

    widest = 0
    for run in range(len(bounds) - 1):
        widest = max(widest, bounds[run + 1] - bounds[run])
    spare, ends = np.empty((2, widest), np.uint64), np.zeros(len(costs), np.uint32)
    distinct = np.empty(min(widest, len(costs)) + 1, np.uint32)
    # Each row is a term still to visit: the ends of its run, its length and its cost. They are set one by
    # one, since assigning a whole row takes numba seconds longer to compile.
    stack = np.empty((len(bounds) + len(distinct) * longest, 4), np.int64)
    top = n_terms = n_cells = 0
    for run in range(len(bounds) - 2, -1, -1):
        stack[top, 0], stack[top, 1] = bounds[run], bounds[run + 1]
        stack[top, 2], stack[top, 3] = 1, costs[first_unit + run]
        top += 1

    while top:
        top -= 1
        low, high, length, cost = stack[top, 0], stack[top, 1], stack[top, 2], stack[top, 3]
        stop = _write_cells(own[low:high], length, cells, n_cells)
        is_common, is_common_whole = _has_support(cells, n_cells, stop, support, enough)
        if is_common_whole or (is_common and length == 1):
            terms[0, n_terms], terms[1, n_terms], terms[2, n_terms] = positions[low], length, stop - n_cells
            n_terms, n_cells = n_terms + 1, stop
        if (
            not is_common
            or length == longest
            or cost == budget
            or not _has_whole_extension(own[low:high], length)
        ):
            continue

        if length > 1:
            for i in range(_u(low), _u(high)):
                own[i] = own[i] & ~_u(_UNIT_MASK) | records[_u(positions[i] + length - 1)] & _u(_UNIT_MASK)
        for i in range(
            _group_by_next_unit(own[low:high], positions[low:high], spare, ends, distinct) - 1, -1, -1
        ):
            unit, start = distinct[i], ends[distinct[i - 1]] if i else 0
            stack[top, 0], stack[top, 1] = low + start, low + ends[unit]
            stack[top, 2], stack[top, 3] = length + 1, cost + costs[unit]
            is_alone = ends[unit] == start + 1 and support[_text_of(own[low + start])] < enough
            top += cost + costs[unit] <= budget and not is_alone
            ends[unit] = 0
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
