"""A model that follows its file."""

import hashlib
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import termsift
from termsift.core import progress
from termsift.core.errors import ModelFileError
from termsift.core.threads import start_thread

_SECONDS_BETWEEN_LOOKS = 0.25
# Enough for predicting to turn to its kernels, and in each of the widths in which Python stores a text.
_WARM_UP = ["Warm up.", "Café", "预热", "🙂"]
_WARM_UP_TEXTS = 5_000


class Loaded(NamedTuple):
    model: "termsift.Model"
    sha256: str  # of the file that it came from


def warm_up(model: "termsift.Model") -> None:
    """Load the kernels and build the model's tables, so that no request has to wait for that."""
    for text in _WARM_UP:
        model.decide([text] * (_WARM_UP_TEXTS // len(_WARM_UP)))
    model.decide(_WARM_UP, top=1 if model.is_ordered else 2, explain=True)


class ServedModel:
    """Has the last whole model at `path` as `loaded`. A request reads that once, so it never sees two."""

    def __init__(self, path: str, n_jobs: int = -1) -> None:
        self._path, self._n_jobs = Path(path), n_jobs
        self._seen = self._stamp()
        self.loaded = self._load()

    @contextmanager
    def following(self) -> Iterator[None]:
        """A block in which a thread calls `refresh` every so often."""
        has_ended = threading.Event()

        def follow() -> None:
            while not has_ended.wait(_SECONDS_BETWEEN_LOOKS):
                self.refresh()

        start_thread(follow)
        try:
            yield
        finally:
            has_ended.set()

    def refresh(self) -> None:
        """Load the file if it has changed. If that fails, say so once and keep the model in hand."""
        if (stamp := self._stamp()) == self._seen:
            return
        self._seen = stamp
        try:
            self.loaded = self._load()
        except Exception as error:  # Whatever is wrong with this file, the next one must still be tried.
            progress.warn(f"Still serving SHA-256 {self.loaded.sha256}. {error}")
        else:
            progress.note(f"Loaded {self._path} again, with SHA-256 {self.loaded.sha256}.")

    def _load(self) -> Loaded:
        stamp = self._stamp()
        model = termsift.load(self._path)
        with self._path.open("rb") as stream:
            sha256 = hashlib.file_digest(stream, "sha256").hexdigest()
        if self._stamp() != stamp:
            raise ModelFileError(f"{self._path} changed while it was being read.")
        model.n_jobs = self._n_jobs
        warm_up(model)
        return Loaded(model, sha256)

    def _stamp(self) -> tuple[int, ...] | None:
        """What changes when the file is written or replaced, or a link to it is moved. None if it is gone."""
        try:
            status = self._path.stat()
        except OSError:
            return None
        return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
