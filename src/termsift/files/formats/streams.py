"""Bytes that can be read again and again, from a file, a compressed file or a pipe."""

import atexit
import io
import shutil
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, BinaryIO

from termsift.core import progress
from termsift.core.errors import TermsiftError
from termsift.core.limits import FREE_EXPANSION_BYTES, MAX_EXPANSION, check_expansion
from termsift.files.formats.compression import DAMAGE_ERRORS, Compression, compression_of

BLOCK_BYTES = 2**16


@dataclass(frozen=True)
class File:
    """The bytes at `path`, unpacked, which messages call `name`."""

    name: str
    path: Path
    compression: Compression | None = None

    def open(self) -> BinaryIO:
        try:
            stream = self.path.open("rb")
        except OSError as error:
            raise _unreadable(self.name, error) from None
        if self.compression is None:
            return stream
        return io.BufferedReader(_Unpacker(self.name, stream, self.compression), BLOCK_BYTES)

    def start(self, size: int) -> bytes:
        with self.open() as stream:
            return stream.read(size)

    def plain_path(self) -> Path:
        """A path to the unpacked bytes, for libraries that seek."""
        if self.compression is None:
            return self.path
        with self.open() as stream:
            return _spool(stream)


def open_file(name: str, path: Path | None = None) -> File:
    """The user's file, which is at `path` if that is given.

    Standard input and pipes are copied to disk, to be read in several passes.
    """
    path = path or Path(name).absolute()
    if name == "-":
        if sys.stdin.isatty():
            progress.note("Reading from the keyboard. End with Ctrl-D (on Windows, Ctrl-Z and Enter).")
        name, path = "standard input", _spool(sys.stdin.buffer)
    elif not path.is_file():
        with File(name, path).open() as pipe:
            path = _spool(pipe)

    file = File(name, path, compression_of(File(name, path).start(4)))
    if file.compression:
        # Unpacking is far quicker than parsing, so a small file that expands hugely is refused here.
        with path.open("rb") as packed, _Unpacker(name, packed, file.compression) as stream:
            while stream.read(BLOCK_BYTES) and packed.tell() * MAX_EXPANSION < 2 * FREE_EXPANSION_BYTES:
                pass
    return file


class _Unpacker(io.RawIOBase):
    def __init__(self, name: str, packed: BinaryIO, compression: Compression) -> None:
        self._name, self._packed, self._compression = name, packed, compression
        self._unpacked = compression.reader(packed)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            size = self._unpacked.readinto(buffer)
        except DAMAGE_ERRORS:
            raise TermsiftError(
                f"{self._name} is a damaged or cut-off {self._compression.name} file. Copy it again."
            ) from None
        check_expansion(self._name, self._packed.tell(), self._unpacked.tell())
        return size

    def close(self) -> None:
        self._unpacked.close()
        self._packed.close()
        super().close()


def _spool(stream: IO[bytes]) -> Path:
    with tempfile.NamedTemporaryFile(prefix="termsift-", delete=False) as copy:
        atexit.register(Path(copy.name).unlink, missing_ok=True)
        shutil.copyfileobj(stream, copy)
    return Path(copy.name)


def _unreadable(name: str, error: OSError) -> TermsiftError:
    return TermsiftError(f"Cannot read {name}: {error.strerror}. Check the path and its permissions.")
