"""Read the texts of a Polars, Arrow or pandas column with no copy, by Arrow's C stream interface."""

import ctypes
from collections.abc import Iterator, Sequence
from ctypes import CFUNCTYPE, POINTER, c_char_p, c_int, c_int64, c_void_p
from typing import Any, Self, overload

import numpy as np

from termsift.core.arrays import Array

# The formats of string arrays that have offsets, with the type of those.
_OFFSET_TYPES = {b"u": np.int32, b"U": np.int64}
_STRING_VIEW = b"vu"
# A view is a size and then either the text itself, if it is this short, or its location.
_VIEW_BYTES, _INLINE_BYTES = 16, 12

_Release = CFUNCTYPE(None, c_void_p)
_pointer_in = ctypes.PYFUNCTYPE(c_void_p, ctypes.py_object, c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class _Owned(ctypes.Structure):
    """A structure that keeps its producer's memory alive for as long as it lives."""

    def __del__(self, address_of: Any = ctypes.addressof) -> None:
        if self.release:
            self.release(address_of(self))

    @classmethod
    def moved_from(cls, capsule: object, name: bytes) -> Self:
        """Take over the one in a capsule, which then no longer releases it."""
        held = cls.from_address(_pointer_in(capsule, name))
        moved = cls.from_buffer_copy(held)
        held.release = _Release()
        return moved


# The last fields of both ArrowSchema and ArrowArray.
_TAIL: list[Any] = [
    ("children", c_void_p),
    ("dictionary", c_void_p),
    ("release", _Release),
    ("private_data", c_void_p),
]


class _ArrowSchema(_Owned):
    _fields_ = (
        *[(name, c_char_p) for name in ("format", "name", "metadata")],
        *[(name, c_int64) for name in ("flags", "n_children")],
        *_TAIL,
    )


class _ArrowArray(_Owned):
    _fields_ = (
        *[(name, c_int64) for name in ("length", "null_count", "offset", "n_buffers", "n_children")],
        ("buffers", POINTER(c_void_p)),
        *_TAIL,
    )

    def buffer(self, at: int, kind: Any, size: int) -> Array:
        """The first `size` values of one of its buffers."""
        n_bytes = size * np.dtype(kind).itemsize
        return np.frombuffer((ctypes.c_char * n_bytes).from_address(self.buffers[at] or 0), kind)


class _ArrowArrayStream(ctypes.Structure):
    _fields_ = (
        ("get_schema", CFUNCTYPE(c_int, c_void_p, POINTER(_ArrowSchema))),
        ("get_next", CFUNCTYPE(c_int, c_void_p, POINTER(_ArrowArray))),
    )


class Utf8Texts(Sequence[str]):
    """Texts as the address and the size of each one's bytes. A missing value is the empty text."""

    def __init__(self, addresses: Array, sizes: Array, owners: object) -> None:
        self.addresses, self.sizes, self._owners = addresses, sizes, owners

    def __len__(self) -> int:
        return len(self.sizes)

    @overload
    def __getitem__(self, at: int) -> str: ...
    @overload
    def __getitem__(self, at: slice) -> "Utf8Texts": ...
    def __getitem__(self, at: int | slice) -> "str | Utf8Texts":
        if isinstance(at, slice):
            return Utf8Texts(self.addresses[at], self.sizes[at], self._owners)
        return ctypes.string_at(int(self.addresses[at]), int(self.sizes[at])).decode()


def utf8_texts(column: Any) -> Utf8Texts | None:
    """The texts of a column of Arrow strings, with no copy. None for any other value."""
    # pandas would make Arrow strings of Python ones, and needs pyarrow for it.
    if hasattr(column, "iloc") and getattr(getattr(column, "dtype", None), "storage", None) != "pyarrow":
        return None
    if len(getattr(column, "shape", [0])) != 1:
        return None
    if hasattr(column, "__arrow_c_array__"):
        capsules = column.__arrow_c_array__()
        schema = _ArrowSchema.moved_from(capsules[0], b"arrow_schema")
        chunks: Iterator[_ArrowArray] = iter([_ArrowArray.moved_from(capsules[1], b"arrow_array")])
    elif hasattr(column, "__arrow_c_stream__"):
        capsules = column.__arrow_c_stream__()
        stream = _ArrowArrayStream.from_address(_pointer_in(capsules, b"arrow_array_stream"))
        schema = _ArrowSchema()
        _check(stream.get_schema(ctypes.addressof(stream), schema))
        chunks = _chunks_of(stream)
    else:
        return None
    form = schema.format
    if form != _STRING_VIEW and form not in _OFFSET_TYPES:
        return None
    owners = [chunk for chunk in chunks if chunk.length]
    parts = [_locate(chunk, form) for chunk in owners] or [(np.zeros(0, np.int64),) * 2]
    addresses, sizes = parts[0] if len(parts) == 1 else map(np.concatenate, zip(*parts, strict=True))
    return Utf8Texts(addresses, sizes, owners)


def _chunks_of(stream: _ArrowArrayStream) -> Iterator[_ArrowArray]:
    while True:
        _check(stream.get_next(ctypes.addressof(stream), chunk := _ArrowArray()))
        if not chunk.release:
            return
        yield chunk


def _check(status: int) -> None:
    if status:
        raise OSError(status, "The column could not be read as Arrow data")


def _locate(chunk: _ArrowArray, form: bytes) -> tuple[Array, Array]:
    """The address and the size of each text."""
    start, stop = chunk.offset, chunk.offset + chunk.length
    if form == _STRING_VIEW:
        views = chunk.buffer(1, np.int32, 4 * stop).reshape(-1, 4)[start:]
        sizes = views[:, 0].astype(np.int64)
        bases = np.array([base or 0 for base in chunk.buffers[2 : chunk.n_buffers]], np.int64)
        inside = chunk.buffers[1] + _VIEW_BYTES * np.arange(start, stop) + _VIEW_BYTES - _INLINE_BYTES
        addresses = np.where(
            sizes <= _INLINE_BYTES, inside, bases.take(views[:, 2], mode="clip") + views[:, 3]
        )
    else:
        offsets = chunk.buffer(1, _OFFSET_TYPES[form], stop + 1)[start:].astype(np.int64)
        addresses, sizes = (chunk.buffers[2] or 0) + offsets[:-1], np.diff(offsets)
    if chunk.null_count and chunk.buffers[0]:
        bits = chunk.buffer(0, np.uint8, (stop + 7) // 8)[start // 8 :]
        sizes *= np.unpackbits(bits, bitorder="little")[start % 8 :][: chunk.length]
    return addresses, sizes
