"""Kernels that fold characters, cut them into units, and give each distinct unit a number.

They work on cells: one uint32 for each character, with its folded code point in the low 21 bits and its
kind in the top byte. A space follows every text, so a scan needs no test for the end.
"""

from typing import Any

import numpy as np
from numba import types
from numba.cpython.unsafe.numbers import leading_zeros
from numba.extending import intrinsic

from termsift.core.arrays import Array
from termsift.core.compiled import inline, kernel

CODE = 0x1FFFFF
# Flags in the folding table: the character becomes none or several, or may combine with its neighbours.
EXPANDS = 1 << 22
COMBINES = 1 << 23
KIND_SHIFT = 24
START_SLOTS = 4096
# The kinds of `characters`, in an order that makes the common tests one comparison.
KINDS = "awm jhuefp+'"
_ASCII_LETTER, _LETTER, _MARK, _SPACE, _JOINER, _HAN, _UNSPACED, _EMOJI, _FLAG, _, _SUFFIX, _APOSTROPHE = (
    range(len(KINDS))
)

# numba tests every signed index for being negative; the hot loops count in unsigned numbers instead.
_u = np.uint64
_ONE = _u(1)
_MIX = _u(0x9E3779B97F4A7C15)


@intrinsic  # type: ignore[untyped-decorator]
def _byte_at(_: Any, address: Any) -> Any:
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
        bits = 0
        for i in range(sizes[text]):
            codes[out + _u(i)] = _byte_at(at + i)
            bits |= _byte_at(at + i)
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


@inline
def _unit_end(cells: Array, start: np.uint64) -> np.uint64:
    """The end of the unit that begins at `start`: the twin of the pattern in `rules`."""
    kind = cells[start] >> KIND_SHIFT
    end = start + _ONE
    if kind == _ASCII_LETTER and cells[end] >> KIND_SHIFT == _SUFFIX:
        while cells[end] >> KIND_SHIFT == _SUFFIX:
            end += _ONE
    elif kind <= _LETTER:
        while True:
            while cells[end] >> KIND_SHIFT <= _MARK:
                end += _ONE
            if cells[end] >> KIND_SHIFT != _APOSTROPHE or cells[end + _ONE] >> KIND_SHIFT > _LETTER:
                break
            end += _ONE
    elif kind <= _UNSPACED:
        while cells[end] >> KIND_SHIFT == _MARK:
            end += _ONE
    elif kind == _EMOJI:
        while cells[end] >> KIND_SHIFT == _JOINER:
            end += _u(2)
    elif kind == _FLAG and cells[end] >> KIND_SHIFT == _FLAG:
        end += _ONE
    return end


@kernel
def number_units(
    cells: Array,
    starts: Array,
    lengths: Array,
    known: Array,
    by_code: Array,
    by_hash: Array,
    spans: Array,
    wider: Array,
    stem_lengths: Array,
    grow: bool,
    units: Array,
    ends: Array,
) -> int:
    """Write each text's unit numbers to `units`, then a 0, and the position after that 0 to `ends`.

    Unit n is spelt `known[spans[n, 0]:spans[n, 1]]`. `by_code` finds those of one character, and the hash
    table `by_hash` the rest, always by comparing the whole spelling. An unknown unit is its longest
    beginning or 0, or with `grow` takes the next number (`known` is then `cells`). Returns how many units
    were added.
    """
    mask = _u(len(by_hash) - 1)
    added = 0
    out = _u(0)
    for text in range(len(starts)):
        at = _u(starts[text])
        stop = at + _u(lengths[text])
        while at < stop:
            if _MARK <= cells[at] >> KIND_SHIFT <= _JOINER:
                at += _ONE
                continue
            end = _unit_end(cells, at)
            single = end == at + _ONE
            if single:
                slot = _u(cells[at] & CODE)
                number = by_code[slot]
            else:
                # The whole unit is tried first, and then each length at which it may have a beginning.
                tried, shorter = end, _u(0)
                if len(stem_lengths):
                    first, second = cells[at] & CODE, cells[at + _ONE] & CODE
                    shorter = _u(stem_lengths[_u(first * 61 + second) & _u(START_SLOTS - 1)])
                    shorter &= (_ONE << min(end - at, _u(32))) - _ONE
                while True:
                    slot = _u(0)
                    for cell in range(at, tried):
                        slot = (slot ^ _u(cells[cell])) * _MIX
                    slot = (slot >> _u(32)) & mask
                    while True:
                        number = by_hash[slot]
                        if number == 0:
                            break
                        other = _u(spans[number, 0])
                        if _u(spans[number, 1]) - other == tried - at:
                            i = at
                            while i < tried and cells[i] == known[other + i - at]:
                                i += _ONE
                            if i == tried:
                                break
                        slot = (slot + _ONE) & mask
                    if number != 0 or shorter == 0:
                        break
                    length = _u(63) - _u(leading_zeros(shorter))
                    tried, shorter = at + length, shorter ^ (_ONE << length)
                if tried != end:
                    number = wider[number]
            if grow and number == 0:
                added += 1
                number = added
                spans[number, 0], spans[number, 1] = at, end
                if single:
                    by_code[slot] = number
                else:
                    by_hash[slot] = number
            units[out] = number
            out += _ONE
            at = end
        units[out] = 0
        out += _ONE
        ends[text] = out
    return added


@kernel
def join_spans(cells: Array, spans: Array) -> Array:
    """The cells of the spans, with a space after each."""
    joined = np.empty((spans[:, 1] - spans[:, 0] + 1).sum(), np.uint32)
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
