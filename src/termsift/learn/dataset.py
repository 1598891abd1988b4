"""Labelled texts that are read in passes: from local files, or by Dask workers from their own parts."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, Protocol, TypeVar

Result = TypeVar("Result")


class Batch(Protocol):
    @property
    def texts(self) -> list[str]: ...

    @property
    def labels(self) -> list[Any]:
        """None for a row with no label."""


class Dataset(Protocol):
    def each_part(self, work: Callable[[Iterable[Any]], Result], stage: str) -> Iterator[Result]:
        """Run `work` on the batches of each part, where that part is, and yield the results in order."""
