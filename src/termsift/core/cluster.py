"""Run work on the parts of a dataset on a Dask cluster. Dask is loaded only here, and only when asked for."""

import logging
import operator
import pickle
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from importlib import import_module
from itertools import islice
from typing import Any, TypeVar

from termsift.core import progress
from termsift.core.errors import TermsiftError
from termsift.core.version import __version__

Result = TypeVar("Result")

_CONNECT_SECONDS = 5
_WORKER_SECONDS = 60
_PARTITIONS_AT_ONCE = 64


@contextmanager
def connect(address: str) -> Iterator[Any]:
    try:
        import distributed
    except ImportError:
        raise TermsiftError(
            'A scheduler needs the dask extra. In a clone of termsift: pip install ".[dask]"'
        ) from None

    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    try:
        client: Any = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError) as error:
        raise TermsiftError(
            f"Cannot reach a Dask scheduler at {address} ({error}). Check that `dask scheduler` is running "
            "there, and give its address as tcp://HOST:PORT."
        ) from None
    with client:
        _await_workers(client)
        if not _workers_match(client):
            raise TermsiftError(
                f"Every worker needs termsift {__version__}, as here. Install it and restart them."
            )
        yield client


def map_parts(
    client: Any, work: Callable[[Any], Result], parts: Sequence[Any], stage: str
) -> Iterator[Result]:
    """The result for each part, in order. Dask repeats the part of a worker that dies.

    Only a few parts run ahead of the reader, so results never pile up.
    """
    # Dask does not search bytes for tasks. As a task's result, `work` is sent once and outlives any worker.
    shared = client.submit(pickle.loads, pickle.dumps(work), pure=False)
    tasks = (client.submit(_call, shared, pickle.dumps(part), pure=False) for part in parts)
    running = deque(islice(tasks, 2 * max(1, sum(client.nthreads().values()))))
    for done in range(len(parts)):
        progress.advance(stage, done, len(parts))
        yield _result(client, running.popleft())
        running.extend(islice(tasks, 1))


def is_collection(column: Any) -> bool:
    return hasattr(column, "__dask_graph__")


def partitions(collection: Any) -> list[Any]:
    """The lazy partitions of a Dask series, bag or one-dimensional array."""
    if getattr(collection, "ndim", 1) != 1:
        raise TermsiftError(
            'Expected one column, but got a Dask table. Pass the column alone, as in table["text"].'
        )
    return list(collection.to_delayed())


def map_partitions(work: Callable[..., Result], groups: Sequence[Sequence[Any]]) -> Iterator[Result]:
    """`work(*group)` for each group of lazy partitions, in order, on Dask's present scheduler."""
    dask: Any = import_module("dask")
    for start in range(0, len(groups), _PARTITIONS_AT_ONCE):
        shared = _share(work)
        yield from dask.compute(*(shared(*group) for group in groups[start : start + _PARTITIONS_AT_ONCE]))


def lazy_rows(work: Callable[[Any], Any], collection: Any) -> Any:
    """A Dask array of the rows that `work` gives for each partition."""
    array: Any = import_module("dask.array")
    shared, empty = _share(work), work([])
    shape = (float("nan"), *empty.shape[1:])
    return array.concatenate(
        [array.from_delayed(shared(part), shape, meta=empty) for part in partitions(collection)]
    )


def _share(work: Callable[..., Any]) -> Any:
    """A lazy function that a graph holds once, however often it is called."""
    dask: Any = import_module("dask")
    return partial(
        dask.delayed(operator.call, pure=False), dask.delayed(pickle.loads, pure=False)(pickle.dumps(work))
    )


def _call(work: Callable[[Any], Result], part: bytes) -> Result:
    return work(pickle.loads(part))


def _result(client: Any, future: Any) -> Any:
    from concurrent.futures import CancelledError

    from distributed import KilledWorker

    while True:
        try:
            return future.result(timeout=_CONNECT_SECONDS)
        except TimeoutError:
            _await_workers(client)
        except KilledWorker:
            raise TermsiftError(
                "One part killed every worker that tried it. Give the workers more memory."
            ) from None
        except CancelledError:
            raise TermsiftError(
                "The connection to the Dask scheduler was lost. Run the command again."
            ) from None


def _await_workers(client: Any) -> None:
    try:
        client.wait_for_workers(1, timeout=_WORKER_SECONDS)
    except TimeoutError:
        raise TermsiftError(
            "The Dask scheduler has no workers. Start some with `dask worker ADDRESS`."
        ) from None


def _workers_match(client: Any) -> bool:
    try:
        return set(client.run(_version).values()) == {__version__}
    except ImportError:
        return False


def _version() -> str:
    return __version__
