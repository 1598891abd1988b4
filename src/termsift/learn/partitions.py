"""A Dask collection of texts and one of labels, as a dataset whose workers read their own partitions."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, TypeVar

from termsift.core import cluster
from termsift.core.errors import TermsiftError
from termsift.learn.corpus import Corpus
from termsift.learn.labels import number_labels
from termsift.learn.passes import read_corpus
from termsift.learn.settings import Settings
from termsift.text.inputs import as_texts

Result = TypeVar("Result")

_BATCH_ROWS = 20_000


class _Batch(NamedTuple):
    texts: list[str]
    labels: list[Any]


@dataclass(frozen=True)
class _Partitions:
    pairs: list[tuple[Any, Any]]

    def each_part(self, work: Callable[[Iterable[Any]], Result], stage: str) -> Iterator[Result]:
        return cluster.map_partitions(partial(_work_on, work), self.pairs)


def read_partitions(X: Any, y: Any, sample_weight: Any, settings: Settings) -> Corpus:
    if sample_weight is not None:
        raise TermsiftError("Sample weights cannot be used with a Dask collection.")
    texts, labels = cluster.partitions(X), cluster.partitions(y) if cluster.is_collection(y) else []
    if len(texts) != len(labels):
        raise TermsiftError("The labels must be a Dask collection with the same partitions as the texts.")
    return read_corpus(_Partitions(list(zip(texts, labels, strict=True))), settings)[0]


def _work_on(work: Callable[[Iterable[Any]], Result], X: Any, y: Any) -> Result:
    texts, (classes, numbers) = as_texts(X), number_labels(y)
    if len(texts) != len(numbers):
        raise TermsiftError(f"A partition has {len(texts):,} texts but {len(numbers):,} labels.")
    labels = [classes[k] if k >= 0 else None for k in numbers.tolist()]
    starts = range(0, len(texts), _BATCH_ROWS)
    return work(_Batch(texts[at : at + _BATCH_ROWS], labels[at : at + _BATCH_ROWS]) for at in starts)
