"""gzip and Zstandard: how each is recognised, read and written."""

import gzip
import sys
import zlib
from collections.abc import Callable
from typing import Any, BinaryIO, NamedTuple

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

DAMAGE_ERRORS = (EOFError, zlib.error, gzip.BadGzipFile, zstd.ZstdError)
# `zstd --long=31`, with which large corpora are often packed, needs more than the reader allows by default.
_MAX_WINDOW_LOG = 31


class Compression(NamedTuple):
    """A format's name, its files' extension and first bytes, and the streams that unpack and pack it."""

    name: str
    extension: str
    signatures: tuple[bytes, ...]
    reader: Callable[[BinaryIO], Any]
    writer: Callable[[BinaryIO], Any]


def _gzip_reader(packed: BinaryIO) -> gzip.GzipFile:
    return gzip.GzipFile(fileobj=packed)


def _gzip_writer(packed: BinaryIO) -> gzip.GzipFile:
    return gzip.GzipFile(filename="", mode="wb", compresslevel=6, fileobj=packed, mtime=0)


def _zstd_reader(packed: BinaryIO) -> zstd.ZstdFile:
    return zstd.ZstdFile(packed, options={zstd.DecompressionParameter.window_log_max: _MAX_WINDOW_LOG})


def _zstd_writer(packed: BinaryIO) -> zstd.ZstdFile:
    return zstd.ZstdFile(packed, "wb", options={zstd.CompressionParameter.checksum_flag: True})


COMPRESSIONS = (
    Compression("gzip", ".gz", (b"\x1f\x8b",), _gzip_reader, _gzip_writer),
    # The second signature is that of a skippable frame, with which `pzstd` starts its files.
    Compression("Zstandard", ".zst", (b"\x28\xb5\x2f\xfd", b"\x50\x2a\x4d\x18"), _zstd_reader, _zstd_writer),
)


def compression_of(start: bytes) -> Compression | None:
    """The compression of a file that starts with these bytes, if it has one."""
    return next((one for one in COMPRESSIONS if start.startswith(one.signatures)), None)


def without_compression(name: str) -> str:
    """A file's name, less any extension of compression.

    >>> without_compression("part-1.jsonl.zst")
    'part-1.jsonl'
    """
    stem, dot, extension = name.rpartition(".")
    return stem if any(one.extension == dot + extension.lower() for one in COMPRESSIONS) else name
