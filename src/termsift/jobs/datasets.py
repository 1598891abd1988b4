"""A table as a dataset that is read in passes, in this process or by the workers of a Dask cluster."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from termsift.core import cluster, progress
from termsift.files import Batch, Table

Result = TypeVar("Result")


@dataclass(frozen=True)
class TableDataset:
    table: Table
    client: Any = None

    def each_part(self, work: Callable[[Iterable[Batch]], Result], stage: str) -> Iterator[Result]:
        """Locally the whole table is one part. On a cluster each file is, and its worker reads it."""
        if self.client is None:
            return iter([work(with_progress(self.table, stage))])
        return cluster.map_parts(self.client, partial(_work_on, work), self.table.parts(), stage)


@contextmanager
def open_dataset(table: Table, scheduler: str | None = None) -> Iterator[TableDataset]:
    if scheduler is None:
        yield TableDataset(table)
    else:
        with cluster.connect(scheduler) as client:
            yield TableDataset(table, client)


def with_progress(table: Table, stage: str) -> Iterator[Batch]:
    done = 0
    for batch in table.batches():
        yield batch
        progress.advance(stage, done := done + len(batch))


def _work_on(work: Callable[[Iterable[Batch]], Result], part: Table) -> Result:
    return work(part.batches())
