"""Bytes that can be read again and again, from a file, a gzip file or a pipe."""

import atexit
import gzip
import io
import shutil
import sys
import tempfile
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, BinaryIO

from termsift.core import progress
from termsift.core.errors import TermsiftError
from termsift.core.limits import FREE_EXPANSION_BYTES, MAX_EXPANSION, check_expansion

BLOCK_BYTES = 2**16


@dataclass(frozen=True)
class File:
    """The bytes at `path`, unpacked, which messages call `name`."""

    name: str
    path: Path
    gzipped: bool = False

    def open(self) -> BinaryIO:
        try:
            stream = self.path.open("rb")
        except OSError as error:
            raise _unreadable(self.name, error) from None
        return io.BufferedReader(_Unpacker(self.name, stream), BLOCK_BYTES) if self.gzipped else stream

    def start(self, size: int) -> bytes:
        with self.open() as stream:
            return stream.read(size)

    def plain_path(self) -> Path:
        """A path to the unpacked bytes, for libraries that seek."""
        if not self.gzipped:
            return self.path
        with self.open() as stream:
            return _spool(stream)


def open_file(name: str) -> File:
    """The user's file. Standard input and pipes are copied to disk, to be read in several passes."""
    if name == "-":
        if sys.stdin.isatty():
            progress.note("Reading from the keyboard. End with Ctrl-D (on Windows, Ctrl-Z and Enter).")
        name, path = "standard input", _spool(sys.stdin.buffer)
    elif not (path := Path(name).absolute()).is_file():
        with File(name, path).open() as pipe:
            path = _spool(pipe)

    file = File(name, path, gzipped=File(name, path).start(2) == b"\x1f\x8b")
    if file.gzipped:
        # Unpacking is far quicker than parsing, so a small file that expands hugely is refused here.
        with path.open("rb") as packed, _Unpacker(name, packed) as stream:
            while stream.read(BLOCK_BYTES) and packed.tell() * MAX_EXPANSION < 2 * FREE_EXPANSION_BYTES:
                pass
    return file


class _Unpacker(io.RawIOBase):
    def __init__(self, name: str, packed: BinaryIO) -> None:
        self._name, self._packed = name, packed
        self._gzip = gzip.GzipFile(fileobj=packed)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            size = self._gzip.readinto(buffer)
        except (EOFError, zlib.error, gzip.BadGzipFile):
            raise TermsiftError(f"{self._name} is a damaged or cut-off gzip file. Copy it again.") from None
        check_expansion(self._name, self._packed.tell(), self._gzip.tell())
        return size

    def close(self) -> None:
        self._gzip.close()
        self._packed.close()
        super().close()


def _spool(stream: IO[bytes]) -> Path:
    with tempfile.NamedTemporaryFile(prefix="termsift-", delete=False) as copy:
        atexit.register(Path(copy.name).unlink, missing_ok=True)
        shutil.copyfileobj(stream, copy)
    return Path(copy.name)


def _unreadable(name: str, error: OSError) -> TermsiftError:
    return TermsiftError(f"Cannot read {name}: {error.strerror}. Check the path and its permissions.")
