"""Datasets made of Python columns: in memory, or as the partitions of Dask collections."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, TypeVar

import numpy as np

from termsift.core import cluster
from termsift.core.arrays import Array
from termsift.core.errors import TermsiftError
from termsift.core.limits import MAX_SAMPLE_WEIGHT
from termsift.data.dataset import BATCH_ROWS, Batch, Dataset
from termsift.data.labels import plain_labels
from termsift.data.ordered import plain_numbers
from termsift.data.tags import plain_tags
from termsift.text.inputs import as_list, as_texts

Value = TypeVar("Value")


class Columns(Dataset):
    """Lists, arrays, or pandas, Polars or Arrow columns of one length.

    `others` are further columns by name, and `name` is what messages call the rows.
    """

    is_in_memory = True

    def __init__(
        self,
        texts: Any,
        labels: Any = None,
        weights: Any = None,
        others: Mapping[str, Any] | None = None,
        name: str = "X",
        tags: bool = False,
        ordered: bool = False,
    ) -> None:
        cells: dict[str, list[Any]] = {"text": as_texts(texts)}
        if labels is not None and ordered:
            cells["label"] = plain_numbers(labels)
        elif labels is not None:
            cells["label"] = plain_tags(labels) if tags else plain_labels(labels)
        for column, values in (others or {}).items():
            cells[column] = as_list(values, f"values for {column!r}")
        n_rows = len(cells["text"])
        for column, values in cells.items():
            if len(values) != n_rows:
                what = "labels" if column == "label" else f"values for {column!r}"
                raise TermsiftError(f"There are {n_rows:,} texts but {len(values):,} {what}.")
        weights = None if weights is None else check_weights(weights, n_rows)

        self.name = name
        self.columns = list(cells)
        self.text_columns = ["text"]
        self.label_column = None if labels is None else "label"
        self.has_tags = tags
        self.is_ordered = ordered
        self._batches = []
        for start in range(0, n_rows, BATCH_ROWS):
            rows = slice(start, start + BATCH_ROWS)
            batch_cells = {column: values[rows] for column, values in cells.items()}
            batch = Batch(
                texts=batch_cells["text"],
                labels=batch_cells.get("label", [None] * len(batch_cells["text"])),
                cells=batch_cells,
                source=name,
                unit="index",
                numbers=range(n_rows)[rows],
                weights=None if weights is None else weights[rows],
            )
            self._batches.append(batch)

    def batches(self) -> Iterator[Batch]:
        return iter(self._batches)


class Partitions(Dataset):
    """The same columns as Dask collections. Each partition is read as `Columns`, where Dask puts it."""

    def __init__(
        self,
        texts: Any,
        labels: Any = None,
        weights: Any = None,
        others: Mapping[str, Any] | None = None,
        name: str = "X",
        tags: bool = False,
        ordered: bool = False,
    ) -> None:
        given = {"texts": texts, "labels": labels, "weights": weights}
        given = {role: column for role, column in given.items() if column is not None}
        others = others or {}
        self._parts = cluster.partitions(*given.values(), *others.values())
        self._open = partial(_open_partition, list(given), list(others), name, tags, ordered)
        self.name = name
        self.text_columns = ["text"]
        self.label_column = None if labels is None else "label"
        self.has_tags = tags
        self.is_ordered = ordered
        self.columns = ["text", *filter(None, [self.label_column]), *others]

    def batches(self) -> Iterator[Batch]:
        for number, part in enumerate(self._parts):
            yield from self._open(number, part.compute())

    def map_parts(self, work: Callable[[Iterable[Batch]], Value], stage: str) -> Iterator[Value]:
        return cluster.map_partitions(partial(_work_on, work, self._open), self._parts)


def _open_partition(
    roles: list[str],
    others: list[str],
    name: str,
    tags: bool,
    ordered: bool,
    number: int,
    pieces: Sequence[Any],
) -> Iterator[Batch]:
    """The batches of one partition, whose `pieces` are the columns for `roles` and then for `others`."""
    given = dict(zip(roles, pieces, strict=False))
    further = dict(zip(others, pieces[len(roles) :], strict=True))
    name = f"{name}.partitions[{number}]"
    return Columns(**given, others=further, name=name, tags=tags, ordered=ordered).batches()


def _work_on(
    work: Callable[[Iterable[Batch]], Value], open_partition: Callable[..., Iterator[Batch]], *partition: Any
) -> Value:
    return work(open_partition(*partition))


def check_weights(column: Any, n_rows: int) -> Array:
    """A column of sample weights as floats, shape (n_rows,). Any that is out of range is refused."""
    try:
        weights = np.array(as_list(column, "sample weights"), float)
    except (TypeError, ValueError):
        raise TermsiftError("sample_weight must be one column of numbers.") from None
    if weights.shape != (n_rows,):
        raise TermsiftError(f"There are {n_rows:,} texts but {len(weights):,} sample weights.")
    if not ((weights >= 0) & (weights <= MAX_SAMPLE_WEIGHT)).all():
        raise TermsiftError(
            f"Sample weights are numbers of texts, from 0 to {MAX_SAMPLE_WEIGHT:,}. Scale them."
        )
    return weights
