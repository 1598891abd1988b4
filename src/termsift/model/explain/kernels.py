"""Kernels that find the main terms and reasons of many texts: the twins of `Explainer.amounts` and `pieces`.

A query is a row of three numbers: a text, the class to explain, and the class that it is against or -1.
The other arguments are as in `model.kernels`. Sums are taken in the same order as in plain Python, so the
results are exactly equal.
"""

import math
from typing import Any

import numpy as np

from termsift.core.arrays import Array
from termsift.core.compiled import inline, kernel
from termsift.model.explain.pieces import (
    CHARACTER,
    MAIN_REASONS,
    NOTABLE,
    PAUSES,
    PUNCTUATION_MARK,
    WIDEST,
    WIDTHS,
    WORD,
)
from termsift.text.kernels.units import CODE

_MIX = np.uint64(0x9E3779B97F4A7C15)
_PAUSES = tuple(map(ord, PAUSES))
# This many terms are sorted by insertion.
_SHORT_LIST = 64


@kernel
def rank_terms(
    queries: Array,
    n_own: int,
    indptr: Array,
    terms: Array,
    counts: Array,
    lengths: Array,
    values: Array,
    dense: Array,
    starts: Array,
    classes: Array,
    weights: Array,
    offset: float,
) -> tuple[Array, Array, Array]:
    """`Explainer.amounts`: where each query's start, then the cells of `terms` and their amounts."""
    room = 0
    for text in queries[:, 0]:
        room += indptr[text + 1] - indptr[text]
    edges, cells, amounts = np.zeros(len(queries) + 1, np.int64), np.empty(room, np.int64), np.empty(room)
    for query in range(len(queries)):
        text, first = queries[query, 0], edges[query]
        scale, out = 1 / math.sqrt(lengths[text] + offset) if offset else 1.0, first
        is_short = indptr[text + 1] - indptr[text] <= _SHORT_LIST
        for cell in range(indptr[text], indptr[text + 1]):
            term, margin = terms[cell], 0.0
            if term >= n_own:
                continue
            for side in range(1 + (queries[query, 2] >= 0)):
                k, weight = queries[query, 1 + side], 0.0
                if len(dense):
                    weight = dense[term, k]
                else:
                    for at in range(starts[term], starts[term + 1]):
                        weight = weights[at] if classes[at] == k else weight
                margin = margin - weight if side else weight
            amount, place = values[counts[cell]] * scale * margin, out
            while is_short and place > first and abs(amounts[place - 1]) < abs(amount):
                cells[place], amounts[place] = cells[place - 1], amounts[place - 1]
                place -= 1
            cells[place], amounts[place] = cell, amount
            out += 1
        if not is_short:
            order, unsorted = (
                np.argsort(-np.abs(amounts[first:out]), kind="mergesort"),
                amounts[first:out].copy(),
            )
            places = cells[first:out].copy()
            for at in range(out - first):
                cells[first + at], amounts[first + at] = places[order[at]], unsorted[order[at]]
        edges[query + 1] = out
    return edges, cells, amounts


@kernel
def find_uses(
    units: Array,
    ends: Array,
    indptr: Array,
    terms: Array,
    uses_from: Array,
    spelt: Array,
    spelt_from: Array,
    wider: Array,
) -> Array:
    """The first units at which each cell of `terms` is used, from `uses_from[cell]` up to the next cell's.

    Pattern p is the unit numbers from `spelt[spelt_from[p]]` up to a 0.
    """
    uses, filled = np.empty(uses_from[-1], np.int64), uses_from[:-1].copy()
    # The cells of one text, chained by the first unit of their terms.
    first_cell, next_cell = np.full(len(wider), -1), np.empty(len(terms), np.int64)
    for text in range(len(ends)):
        for cell in range(indptr[text], indptr[text + 1]):
            head = spelt[spelt_from[terms[cell]]]
            next_cell[cell], first_cell[head] = first_cell[head], cell
        for unit in range(ends[text - 1] if text else 0, ends[text] - 1):
            head = units[unit]
            while head:
                cell = first_cell[head]
                while cell >= indptr[text]:
                    at, wanted = unit + 1, spelt_from[terms[cell]] + 1
                    while spelt[wanted] and _stands_for(units[at], spelt[wanted], wider):
                        at, wanted = at + 1, wanted + 1
                    if not spelt[wanted] and filled[cell] < uses_from[cell + 1]:
                        uses[filled[cell]] = unit
                        filled[cell] += 1
                    cell = next_cell[cell]
                head = wider[head]
    return uses


@inline
def _stands_for(number: int, wanted: int, wider: Array) -> bool:
    while number and number != wanted:
        number = wider[number]
    return number != 0


@kernel
def find_roles(cells: Array, starts: Array, stops: Array, kinds: Array, role_of: Array) -> Array:
    """The role of each unit, from the `kinds` of code points and a table of roles by two of those."""
    roles = np.empty(len(starts), np.uint8)
    for unit in range(len(starts)):
        start = np.int64(starts[unit])
        second = kinds[cells[start + 1] & CODE] if stops[unit] > start + 1 else 0
        roles[unit] = role_of[kinds[cells[start] & CODE], second]
    return roles


@kernel
def find_reasons(
    has_bans: bool,
    queries: Array,
    edges: Array,
    cells: Array,
    amounts: Array,
    sizes: Array,
    uses_from: Array,
    uses: Array,
    text_ends: Array,
    roles: Array,
    starts: Array,
    ends: Array,
    codes: Array,
) -> tuple[Array, Array]:
    """The `main_reasons` for each query: spans of `codes`, and amounts that are NaN past the last.

    Their shapes are (n_queries, MAIN_REASONS, 2) and (n_queries, MAIN_REASONS). `sizes` has that of each
    cell's term. `roles`, `starts` and `ends` are the texts' `Layout`, with an empty unit after each.
    """
    spans = np.zeros((len(queries), MAIN_REASONS + 1, 2), np.int64)
    totals = np.full((len(queries), MAIN_REASONS + 1), np.nan)
    runs_on = _runs(roles, starts, ends)
    is_joined = np.zeros(len(roles), np.uint8)
    shares = np.zeros(len(roles))
    matches = np.empty((len(uses), 2), np.int64)
    pieces = np.empty((len(roles), 2), np.int64)
    sums, slots = np.empty(len(roles)), np.empty(2 * len(roles), np.int64)
    for query in range(len(queries)):
        text = queries[query, 0]
        begin = text_ends[text - 1] if text else 0
        end = text_ends[text] - 1
        n_matches = 0
        for at in range(edges[query], edges[query + 1]):
            cell = cells[at]
            n_uses = uses_from[cell + 1] - uses_from[cell]
            for use in range(uses_from[cell], uses_from[cell] + n_uses):
                first, last = _trimmed(roles, uses[use], uses[use] + sizes[cell] - 1)
                matches[n_matches, 0], matches[n_matches, 1] = first, last
                n_matches += 1
                for unit in range(first, last + 1):
                    shares[unit] += amounts[at] / (n_uses * (last + 1 - first))

        _join_short_runs(is_joined, roles, shares, has_bans, runs_on, begin, end)
        for at in range(n_matches):
            if matches[at, 0] < matches[at, 1]:
                _join(is_joined, roles, shares, has_bans, matches[at, 0], matches[at, 1], True)
        _join_short_runs(is_joined, roles, shares, has_bans, runs_on, begin, end)
        for at in range(n_matches):
            unit = matches[at, 0]
            if unit == matches[at, 1] and roles[unit] == CHARACTER and _is_alone(is_joined, unit):
                _widen(is_joined, roles, shares, has_bans, runs_on, unit)

        # `slots` is a hash table of the different pieces, so that repeats are added up.
        n_slots, n_pieces, first, amount = 2 * (end - begin), 0, begin, 0.0
        for slot in range(n_slots):
            slots[slot] = -1
        for unit in range(begin, end):
            amount += shares[unit]
            if not is_joined[unit] and ends[unit] <= starts[unit + 1]:
                if amount:
                    slot = _slot_of(slots, n_slots, pieces, codes, starts[first], ends[unit])
                    if slots[slot] < 0:
                        slots[slot], sums[n_pieces] = n_pieces, 0.0
                        pieces[n_pieces, 0], pieces[n_pieces, 1] = starts[first], ends[unit]
                        n_pieces += 1
                    sums[slots[slot]] += amount
                first, amount = unit + 1, 0.0
            shares[unit], is_joined[unit] = 0.0, 0
        _keep_main(codes, pieces, sums, n_pieces, spans[query], totals[query])
    return spans[:, :MAIN_REASONS], totals[:, :MAIN_REASONS]


@inline
def _runs(roles: Array, starts: Array, ends: Array) -> Array:
    runs_on = np.zeros(len(roles), np.uint8)
    for unit in range(1, len(roles)):
        if ends[unit - 1] != starts[unit]:
            continue
        if roles[unit - 1] == roles[unit] == CHARACTER:
            runs_on[unit - 1] = 1
        elif roles[unit - 1] == PUNCTUATION_MARK and roles[unit - 2] == roles[unit] == WORD:
            runs_on[unit - 2] = runs_on[unit - 1] = ends[unit - 2] == starts[unit - 1]
    return runs_on


@inline
def _trimmed(roles: Array, first: int, last: int) -> tuple[int, int]:
    start, stop = first, last
    while start <= last and roles[start] == PUNCTUATION_MARK:
        start += 1
    while stop > start and roles[stop] == PUNCTUATION_MARK:
        stop -= 1
    return (start, stop) if start <= last else (first, last)


@kernel
def _width(roles: Array, first: int, last: int) -> int:
    width = 0
    for unit in range(first, last + 1):
        width += WIDTHS[roles[unit]]
    return width


@kernel
def _is_alone(is_joined: Array, unit: int) -> bool:
    return (is_joined[unit - 1] | is_joined[unit]) == 0


@kernel
def _have_one_sign(
    is_joined: Array, roles: Array, shares: Array, has_bans: bool, start: int, stop: int
) -> bool:
    has_positive = has_negative = has_unmatched = False
    amount = 0.0
    for unit in range(start, stop + 1):
        amount += shares[unit]
        if not is_joined[unit]:
            has_unmatched |= (amount == 0) & (roles[unit] != PUNCTUATION_MARK)
            has_positive |= amount > 0
            has_negative |= amount < 0
            amount = 0.0
    return not ((has_positive & has_negative) | (has_bans & has_unmatched))


@kernel
def _join(
    is_joined: Array, roles: Array, shares: Array, has_bans: bool, first: int, last: int, is_term: bool
) -> None:
    start, stop = first, last
    while is_joined[start - 1]:
        start -= 1
    while is_joined[stop]:
        stop += 1
    is_only_term = is_term & (start == first) & (stop == last)
    fits = _width(roles, start, stop) <= WIDEST
    has_one_sign = _have_one_sign(is_joined, roles, shares, has_bans, start, stop)
    is_allowed = is_only_term | (fits & has_one_sign)
    for unit in range(first, last):
        is_joined[unit] |= is_allowed


@kernel
def _join_short_runs(
    is_joined: Array, roles: Array, shares: Array, has_bans: bool, runs_on: Array, begin: int, end: int
) -> None:
    first = begin
    for unit in range(begin, end):
        if not (runs_on[unit] and _is_alone(is_joined, unit) and _is_alone(is_joined, unit + 1)):
            # No unit is narrower than 1, so a longer run cannot fit.
            if 0 < unit - first < WIDEST:
                _join(is_joined, roles, shares, has_bans, first, unit, False)
            first = unit + 1


@kernel
def _widen(is_joined: Array, roles: Array, shares: Array, has_bans: bool, runs_on: Array, unit: int) -> None:
    before, after = unit - runs_on[unit - 1], unit + runs_on[unit]
    for beside in (before, after):
        if beside != unit and _is_alone(is_joined, beside):
            _join(is_joined, roles, shares, has_bans, min(beside, unit), max(beside, unit), False)
    for beside in (before, after):
        if beside != unit and _is_alone(is_joined, unit):
            _join(is_joined, roles, shares, has_bans, min(beside, unit), max(beside, unit), False)


@kernel
def _slot_of(slots: Array, n_slots: int, pieces: Array, codes: Array, start: int, end: int) -> int:
    """The slot of the piece that is spelt as `codes[start:end]`, or the empty one where it would go."""
    mixed = np.uint64(0)
    for at in range(start, end):
        mixed = (mixed ^ np.uint64(codes[at])) * _MIX
    slot: Any = np.int64((mixed >> np.uint64(32)) * np.uint64(n_slots) >> np.uint64(32))
    while slots[slot] >= 0:
        other, at = pieces[slots[slot], 0], start
        if pieces[slots[slot], 1] - other == end - start:
            while at < end and codes[at] == codes[other + at - start]:
                at += 1
            if at == end:
                break
        slot = slot + 1 if slot + 1 < n_slots else 0
    return int(slot)


@kernel
def _keep_main(codes: Array, pieces: Array, sums: Array, n_pieces: int, spans: Array, totals: Array) -> None:
    """Fill `spans` and `totals`, which have one place to spare, with the notable pieces, largest first."""
    largest, size = 0.0, 0
    for piece in range(n_pieces):
        largest = max(largest, abs(sums[piece]))
    for piece in range(n_pieces):
        is_pause = pieces[piece, 1] - pieces[piece, 0] == 1 and codes[pieces[piece, 0]] in _PAUSES
        if abs(sums[piece]) > NOTABLE * largest and (not is_pause or abs(sums[piece]) == largest):
            place = size
            while place and abs(totals[place - 1]) < abs(sums[piece]):
                totals[place] = totals[place - 1]
                spans[place, 0], spans[place, 1] = spans[place - 1, 0], spans[place - 1, 1]
                place -= 1
            totals[place], spans[place, 0], spans[place, 1] = sums[piece], pieces[piece, 0], pieces[piece, 1]
            size = min(size + 1, MAIN_REASONS)
