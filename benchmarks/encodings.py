"""An encoder whose vectors stay on disk between runs, since encoding is most of a benchmark's time."""

import os
import sqlite3
from functools import cached_property
from pathlib import Path

import numpy as np

from termsift.data.columns import Columns
from termsift.semisupervised.encoder import Teacher, open_teacher

FOLDER = Path(os.environ.get("TERMSIFT_VECTORS") or Path.home() / ".cache" / "termsift-benchmarks")


class CachedEncoder:
    """A teacher for `teacher=`. The encoder of this name is loaded only if a text is not on disk yet."""

    def __init__(self, name: str) -> None:
        FOLDER.mkdir(parents=True, exist_ok=True)
        self._name = name
        self._file = sqlite3.connect(FOLDER / f"{Path(name).name}.sqlite", check_same_thread=False)
        self._file.execute("CREATE TABLE IF NOT EXISTS vectors (text TEXT PRIMARY KEY, vector BLOB)")
        self._vectors = dict(self._file.execute("SELECT * FROM vectors"))

    def encode(self, texts: list[str]) -> np.ndarray:
        if new := sorted(set(texts) - self._vectors.keys()):
            found = dict(zip(new, map(np.ndarray.tobytes, self._teacher.encode(new)), strict=True))
            with self._file:
                self._file.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?)", found.items())
            self._vectors |= found
        return np.array([np.frombuffer(self._vectors[text], np.float32) for text in texts])

    @cached_property
    def _teacher(self) -> Teacher:
        return open_teacher(self._name, Columns([]), n_jobs=1)
