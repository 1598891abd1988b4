"""Write a file whole or not at all."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

_MAX_LINKS = 40


def is_stream(path: str | os.PathLike[str]) -> bool:
    """Whether this is a device, a pipe or a name such as /dev/stdout: written to, and never replaced."""
    return Path(path).exists() and (not Path(path).is_file() or _descriptor_of(Path(path)) is not None)


@contextmanager
def atomic_write(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` only if the block ends without an error."""
    if is_stream(path):
        # Opening a descriptor's file anew would empty it, or write over what others have added.
        descriptor = _descriptor_of(Path(path))
        with Path(path).open("wb") if descriptor is None else os.fdopen(os.dup(descriptor), "wb") as stream:
            yield stream
        return

    target = Path(path).resolve()
    draft = target.with_name(f".termsift-{secrets.token_hex(6)}.tmp")
    try:
        with draft.open("xb") as stream:
            if target.exists():
                shutil.copymode(target, draft)
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(target)
    except OSError as error:
        if error.filename in (None, str(draft)):
            error.filename = os.fspath(path)
        raise
    finally:
        draft.unlink(missing_ok=True)


def remove_drafts(folder: Path) -> None:
    """Remove the unfinished files that `atomic_write` left in a folder when its process was killed."""
    for draft in folder.glob(".termsift-*.tmp"):
        draft.unlink(missing_ok=True)


def _descriptor_of(path: Path) -> int | None:
    """The open file of this process that a name such as /dev/stdout or /dev/fd/3 stands for."""
    for _ in range(_MAX_LINKS):
        if path.name.isdecimal() and path.parent.resolve() == Path("/dev/fd").resolve():
            return int(path.name)
        if not path.is_symlink():
            break
        path = path.parent / path.readlink()
    return None
