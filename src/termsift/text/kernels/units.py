"""Kernels that fold characters, cut them into units, and give each distinct unit a number.

They work on cells: one uint32 for each character, with its folded code point in the low 21 bits and its
kind in the top byte. A space follows every text, so a scan needs no test for the end.
"""

from itertools import product
from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from termsift.core.arrays import Array
from termsift.core.compiled import kernel

CODE = 0x1FFFFF
# Flags in the folding table: the character becomes none or several, or may combine with its neighbours.
EXPANDS = 1 << 22
COMBINES = 1 << 23
KIND_SHIFT = 24
# The kinds of `characters`, in an order that makes the common tests one comparison.
KINDS = "awm jhuefp+'"
_SPACE, _LETTER, _APOSTROPHE = map(KINDS.index, " w'")

# The regular expression of `rules.py` as a finite automaton. For each state, the kinds that continue the
# unit, and the state that they lead to. A ^ is an apostrophe that a letter follows.
_STATES = {
    "between": {},
    "one letter": {"awm^": "word", "+": "suffix"},
    "word": {"awm^": "word"},
    "suffix": {"+": "suffix"},
    "character": {"m": "character"},
    "emoji": {"j": "joiner"},
    "joiner": {"e": "emoji"},
    "half a flag": {"f": "complete"},
    "complete": {},
}
# Any other kind starts a unit in one of these states, or else stands between units.
_FIRST_STATES = {
    "a": "one letter",
    "w": "word",
    "hu": "character",
    "e": "emoji",
    "f": "half a flag",
    "p+'^": "complete",
}
_STATE_BITS = 6


def _automaton() -> Array:
    """The transitions of a shift-based automaton, as one 64-bit word for each kind of character.

    A state is a bit offset. At that offset the word has the next state, plus 1 if a unit starts there. So a
    transition is one shift, and never waits for a load that depends on the state.
    """
    places = {state: _STATE_BITS * at for at, state in enumerate(_STATES)}
    steps = [0] * (len(KINDS) + 1)
    for (at, kind), (state, place) in product(enumerate(KINDS + "^"), places.items()):
        if continued := _next_state(_STATES[state], kind):
            steps[at] |= places[continued] << place
        elif started := _next_state(_FIRST_STATES, kind):
            steps[at] |= (places[started] + 1) << place
    return np.array(steps, np.uint64)


def _next_state(transitions: dict[str, str], kind: str) -> str | None:
    return next((state for kinds, state in transitions.items() if kind in kinds), None)


_STEPS = _automaton()

# numba tests every signed index for being negative; the hot loops count in unsigned numbers instead.
_u = np.uint64
_ONE = _u(1)
# 2**64 divided by the golden ratio, for Fibonacci hashing.
_MIX = _u(0x9E3779B97F4A7C15)


@intrinsic  # type: ignore[untyped-decorator]
def _byte_at(_: Any, address: Any) -> Any:
    """The byte at a memory address, for a kernel."""

    def load(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer = builder.inttoptr(arguments[0], context.get_value_type(types.CPointer(types.uint8)))
        return builder.zext(builder.load(pointer), context.get_value_type(types.int64))

    return types.int64(types.int64), load


@kernel
def decode(addresses: Array, sizes: Array) -> tuple[Array, Array]:
    """The code points of UTF-8 texts, with a space after each, and their lengths.

    Arrow's strings are valid. Other bytes give other characters, but nothing outside a text is read.
    """
    codes, lengths = np.empty(sizes.sum() + len(sizes), np.uint32), np.empty(len(sizes), np.int64)
    out = _u(0)
    for text in range(len(sizes)):
        at, stop, start = addresses[text], addresses[text] + sizes[text], out
        # Most texts that start in ASCII are all ASCII, and copying those takes many bytes at a time.
        if at < stop and _byte_at(at) < 0x80:
            bits = 0
            for i in range(sizes[text]):
                codes[out + _u(i)] = byte = _byte_at(at + i)
                bits |= byte
            if bits < 0x80:
                at, out = stop, out + _u(sizes[text])
        while at < stop:
            code = _byte_at(at)
            if code >> 4 == 0xE and at + 2 < stop:
                code = (code & 0xF) << 12 | (_byte_at(at + 1) & 0x3F) << 6 | _byte_at(at + 2) & 0x3F
                at += 2
            elif code >= 0xC0:
                n_more = min(1 if code < 0xE0 else 3, stop - at - 1)
                code &= 0x3F >> n_more
                for _ in range(n_more):
                    at += 1
                    code = min(code << 6 | _byte_at(at) & 0x3F, 0x10FFFF)
            codes[out] = code
            at, out = at + 1, out + _ONE
        codes[out], lengths[text] = 32, out - start
        out += _ONE
    return codes[:out], lengths


@kernel
def fold_characters(
    codes: Array, table: Array, expansions: Array, cells: Array, starts: Array, lengths: Array
) -> Array:
    """Fill `cells` and `starts`, and return the texts that the tables alone cannot normalise.

    A text whose length changes is written again in the spare cells after all the texts. A cell that
    `EXPANDS` names a row of `expansions`: a length, then that many cells.
    """
    unfinished = np.empty(len(lengths), np.int64)
    n_unfinished = 0
    start, spare = _u(0), len(codes)
    for text in range(len(lengths)):
        starts[text] = start
        stop = start + _u(lengths[text] + 1)
        flags = np.uint32(0)
        for at in range(start, stop):
            cell = table[codes[at]]
            flags |= cell
            cells[at] = cell & ~COMBINES
        if flags & EXPANDS:
            starts[text] = spare
            for at in range(start, stop):
                if spare + expansions.shape[1] > len(cells):
                    flags |= np.uint32(COMBINES)
                elif cells[at] & EXPANDS:
                    row = cells[at] & CODE
                    for i in range(expansions[row, 0]):
                        cells[spare] = expansions[row, i + 1]
                        spare += 1
                else:
                    cells[spare] = cells[at]
                    spare += 1
            lengths[text] = spare - starts[text] - 1
        if flags & COMBINES:
            unfinished[n_unfinished] = text
            n_unfinished += 1
        start = stop
    return unfinished[:n_unfinished]


@kernel
def cut_units(cells: Array, starts: Array, lengths: Array) -> tuple[Array, Array, Array]:
    """Where in `cells` each unit starts and stops, and the number of units up to the end of each text.

    An empty unit follows each text. No branch depends on where a word ends, which could not be predicted.
    """
    size = 1
    for length in lengths:
        size += length + 1
    firsts, stops, ends = (
        np.empty(size, np.uint32),
        np.empty(size, np.uint32),
        np.empty(len(lengths), np.int64),
    )
    n_units = _u(0)
    for text in range(len(starts)):
        state, stop = _u(0), _u(starts[text] + lengths[text])
        for at in range(_u(starts[text]), stop):
            kind = _u(cells[at] >> KIND_SHIFT)
            if kind == _u(_APOSTROPHE) and cells[at + _ONE] >> KIND_SHIFT <= _LETTER:
                kind += _ONE
            step = _STEPS[kind] >> state
            firsts[n_units] = at
            n_units += step & _ONE
            state = step & _u(2**_STATE_BITS - 2)
            # Between units this writes to the place of the next one.
            stops[n_units - _u(state != 0)] = at + _ONE
        firsts[n_units] = stops[n_units] = stop
        n_units += _ONE
        ends[text] = n_units
    return firsts[:n_units], stops[:n_units], ends


@kernel
def number_units(
    cells: Array, starts: Array, stops: Array, by_code: Array, by_hash: Array
) -> tuple[Array, Array]:
    """Number units from 1 in order of first use, and the empty one 0. Also gives each number's first span.

    `by_code` finds those of one character, and the hash table `by_hash` the rest, always by comparing the
    whole spelling. Both start empty.
    """
    units, firsts = np.zeros(len(starts), np.int32), np.empty((len(starts) + 1, 2), np.int64)
    firsts[0, 0] = firsts[0, 1] = added = 0
    mask = _u(len(by_hash) - 1)
    for unit in range(len(starts)):
        start, end = _u(starts[unit]), _u(stops[unit])
        if end == start:
            continue
        single = end == start + _ONE
        if single:
            slot = _u(cells[start] & CODE)
            number = by_code[slot]
        else:
            slot = _u(0)
            for cell in range(start, end):
                slot = (slot ^ _u(cells[cell])) * _MIX
            slot = (slot >> _u(32)) & mask
            while True:
                number = by_hash[slot]
                if number == 0:
                    break
                other = _u(firsts[number, 0])
                if _u(firsts[number, 1]) - other == end - start:
                    at = start
                    while at < end and cells[at] == cells[other + at - start]:
                        at += _ONE
                    if at == end:
                        break
                slot = (slot + _ONE) & mask
        if number == 0:
            added += 1
            number = added
            firsts[number, 0], firsts[number, 1] = start, end
            if single:
                by_code[slot] = number
            else:
                by_hash[slot] = number
        units[unit] = number
    return units, firsts[: added + 1]


@kernel
def join_spans(cells: Array, spans: Array) -> Array:
    """The cells of the spans, with a space after each."""
    size = 0
    for span in range(len(spans)):
        size += spans[span, 1] - spans[span, 0] + 1
    joined = np.empty(size, np.uint32)
    out = _u(0)
    for span in range(len(spans)):
        for at in range(_u(spans[span, 0]), _u(spans[span, 1])):
            joined[out] = cells[at]
            out += _ONE
        joined[out] = _SPACE << KIND_SHIFT | 32
        out += _ONE
    return joined


@kernel
def rough_order_keys(cells: Array, spans: Array) -> Array:
    """Numbers that sort as the spans do, as far as their first nine characters are ASCII."""
    keys = np.zeros(len(spans), np.int64)
    for span in range(len(spans)):
        for i in range(min(9, spans[span, 1] - spans[span, 0])):
            keys[span] |= min(cells[spans[span, 0] + i] & CODE, 127) << (56 - 7 * i)
    return keys
