"""Run work on the parts of a dataset on a Dask cluster. Dask is loaded only here, and only when asked for."""

import logging
import operator
import pickle
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, wait
from contextlib import contextmanager, suppress
from functools import partial
from importlib import import_module
from itertools import islice
from typing import Any, TypeVar

from termsift.core import progress
from termsift.core.errors import TermsiftError
from termsift.core.version import __version__

Value = TypeVar("Value")

_CONNECT_SECONDS = 5
_WORKER_SECONDS = 60
_POLL_SECONDS = 1
_PARTITIONS_AT_ONCE = 64
_MISALIGNED = (
    "These Dask columns were shuffled or persisted one by one, so their rows may not be in the same order, "
    'and no index matches them. Pass the columns of one frame as they are, as in frame["text"], '
    'frame["label"], and persist that frame as a whole.'
)


@contextmanager
def connect(address: str) -> Iterator[Any]:
    """A client whose scheduler has workers, all with this version of termsift."""
    try:
        import distributed
    except ImportError:
        raise TermsiftError(
            'A scheduler needs the dask extra. In a clone of termsift: pip install ".[dask]"'
        ) from None

    # Dask logs a traceback for each failure that is reported here, and gives its client a level of its own.
    for name in ("distributed", "distributed.client"):
        logging.getLogger(name).setLevel(logging.CRITICAL)
    try:
        client: Any = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError) as error:
        raise TermsiftError(
            f"Cannot reach a Dask scheduler at {address} ({error}). Check that `dask scheduler` is running "
            "there, and give its address as tcp://HOST:PORT."
        ) from None
    try:
        with _failures_as_errors(client):
            _await_workers(client)
            if not _workers_match(client):
                raise TermsiftError(
                    f"Every worker needs termsift {__version__}, as here. Install it and restart them."
                )
            yield client
    finally:
        with suppress(OSError):
            client.close()


def map_parts(client: Any, work: Callable[[Any], Value], parts: Sequence[Any], stage: str) -> Iterator[Value]:
    """The result for each part, in order. Dask repeats the part of a worker that dies.

    Only a few parts run ahead of the reader, so results never pile up.
    """
    # As a task's result, `work` is sent once and outlives any worker. Dask searches no pickle for tasks.
    shared = client.submit(pickle.loads, pickle.dumps(work), pure=False)
    tasks = (client.submit(_call, shared, pickle.dumps(part), pure=False) for part in parts)
    running = deque(islice(tasks, 2 * max(1, sum(client.nthreads().values()))))
    for done in range(len(parts)):
        progress.advance(stage, done, len(parts))
        yield _result(client, running.popleft())
        running.extend(islice(tasks, 1))


def is_collection(column: Any) -> bool:
    """Whether this is a Dask series, frame, bag or array."""
    return hasattr(column, "__dask_graph__")


def partitions(*columns: Any) -> list[Any]:
    """The lazy partitions of some Dask series, bags or arrays. Each is a tuple, with a piece of each."""
    if any(getattr(column, "ndim", 1) != 1 for column in columns):
        raise TermsiftError(
            'Expected one column, but got a Dask table. Pass the column alone, as in table["text"].'
        )
    if not all(is_collection(column) and column.npartitions == columns[0].npartitions for column in columns):
        raise TermsiftError("The labels must be a Dask collection with the same partitions as the texts.")
    dask: Any = import_module("dask")
    # Dask shuffles anew for each column that is persisted or converted by itself, in another order.
    if all(map(_is_series, columns)):
        by_index = len({_persisted(column, "Future", "Series", "DataFrame") for column in columns}) > 1
        if by_index and not _has_unique_index(columns[0]):
            raise TermsiftError(_MISALIGNED)
        frames: Any = import_module("dask.dataframe")
        gather = partial(_gather, by_index)
        together = frames.map_partitions(gather, *columns, meta=gather(), enforce_metadata=False)
        return [dask.delayed(_only_item)(part) for part in together.to_delayed()]
    if len({(_shuffles(column), _persisted(column, "Future")) for column in columns}) > 1:
        raise TermsiftError(_MISALIGNED)
    pieces = (column.to_delayed(optimize_graph=False) for column in columns)
    return [dask.delayed(tuple)(list(group)) for group in zip(*pieces, strict=True)]


def map_partitions(work: Callable[[int, Any], Value], parts: Sequence[Any]) -> Iterator[Value]:
    """`work(number, partition)` for each lazy partition, in order, on Dask's present scheduler."""
    dask: Any = import_module("dask")
    for start in range(0, len(parts), _PARTITIONS_AT_ONCE):
        shared, some = _delayed_once(work), parts[start : start + _PARTITIONS_AT_ONCE]
        yield from dask.compute(*(shared(number, part) for number, part in enumerate(some, start)))


def lazy_rows(work: Callable[[Any], Any], collection: Any, names: str | list[Any]) -> Any:
    """The rows of the array that `work` gives for each partition, lazily. `names` are for its columns.

    A series gives a series or a frame with the same index, so that the rows can be joined back. A bag or an
    array gives an array.
    """
    if _is_series(collection):
        return _with_index(partial(_as_pandas, work, names), collection)
    array: Any = import_module("dask.array")
    shared, empty = _delayed_once(work), work([])
    shape = (float("nan"), *empty.shape[1:])
    return array.concatenate(
        [array.from_delayed(shared(part[0]), shape, meta=empty) for part in partitions(collection)]
    )


def lazy_frame(work: Callable[[Any], Any], collection: Any) -> Any:
    """A Dask frame of the named columns that `work` gives for each partition, with the index of a series."""
    as_frame = partial(_as_pandas, work, None)
    if _is_series(collection):
        return _with_index(as_frame, collection)
    frames: Any = import_module("dask.dataframe")
    shared = _delayed_once(as_frame)
    parts = [shared(part[0]) for part in partitions(collection)]
    # Dask would turn every column of objects into strings, and with them tags and whole-number labels.
    with import_module("dask").config.set({"dataframe.convert-string": False}):
        return frames.from_delayed(parts, as_frame([]), verify_meta=False)


def _is_series(collection: Any) -> bool:
    return hasattr(collection, "to_frame")


def _shuffles(collection: Any) -> frozenset[str]:
    """The shuffles that leave rows in the order of their arrival. Dask ends each with a barrier task."""
    return frozenset(name for name in map(str, collection.__dask_graph__()) if "barrier-" in name)


def _persisted(collection: Any, *kinds: str) -> frozenset[Any]:
    """The keys of the results that a collection has computed: futures on a cluster, or else pandas' own."""
    graph = collection.__dask_graph__()
    return frozenset(key for key, value in graph.items() if type(value).__name__ in kinds)


def _has_unique_index(series: Any) -> bool:
    """Whether no two rows share an index. After a merge, each partition numbers its own from 0."""
    can_tell = series.known_divisions or series.npartitions > 1
    return can_tell and bool(series.index.nunique().compute() == len(series))


def _gather(by_index: bool, *pieces: Any) -> Any:
    """A series whose one item is the pieces, with their rows in the order of the first."""
    return import_module("pandas").Series(
        [tuple(_in_order_of(pieces[0].index, piece, by_index) for piece in pieces)], dtype=object
    )


def _in_order_of(index: Any, piece: Any, by_index: bool) -> Any:
    """The piece with its rows in the order of `index`. Unless `by_index`, they must be in it already."""
    if piece.index.equals(index):
        return piece
    has_same_rows = (
        len(piece) == len(index) and piece.index.isin(index).all() and index.isin(piece.index).all()
    )
    if has_same_rows and by_index:
        return piece.reindex(index)
    if has_same_rows or by_index:
        raise TermsiftError(_MISALIGNED)
    return piece


def _only_item(series: Any) -> Any:
    return series.iloc[0]


def _with_index(work: Callable[[Any], Any], series: Any) -> Any:
    """`work` mapped lazily over the partitions of a Dask series."""
    empty = import_module("dask.dataframe.utils").make_meta(series)
    return series.map_partitions(work, meta=work(empty), enforce_metadata=False)


def _as_pandas(work: Callable[[Any], Any], names: str | list[Any] | None, piece: Any) -> Any:
    """The result of `work` on one partition, as a series if `names` is a string and else as a frame."""
    pandas: Any = import_module("pandas")
    values, index = work(piece), piece.index if _is_series(piece) else None
    if isinstance(names, str):
        return pandas.Series(values, index, name=names, dtype=values.dtype)
    return pandas.DataFrame(dict(values), index) if names is None else pandas.DataFrame(values, index, names)


def _delayed_once(work: Callable[..., Any]) -> Any:
    """A lazy function that a graph holds once, however often it is called."""
    dask: Any = import_module("dask")
    return partial(
        dask.delayed(operator.call, pure=False), dask.delayed(pickle.loads, pure=False)(pickle.dumps(work))
    )


def _call(work: Callable[[Any], Value], pickled_part: bytes) -> Value:
    return work(pickle.loads(pickled_part))


@contextmanager
def _failures_as_errors(client: Any) -> Iterator[None]:
    """A block in which lost workers or a lost scheduler raise a `TermsiftError` that names the cause."""
    from distributed import KilledWorker
    from distributed.comm.core import CommClosedError

    try:
        yield
    except KilledWorker:
        raise TermsiftError(
            "One part killed every worker that tried it. Give the workers more memory."
        ) from None
    except Exception as error:
        # Which error a lost scheduler causes depends on the call that it interrupts.
        if client.status == "running" and not isinstance(error, CancelledError | CommClosedError):
            raise
        raise TermsiftError(
            "The connection to the Dask scheduler was lost. Check that it is running, and run this again."
        ) from None


def _result(client: Any, future: Any) -> Any:
    """The future's result. Unlike a plain wait, this fails if the cluster is left with no workers."""
    import asyncio

    # A worker can die after its task ends and before the result arrives, so workers are checked until then.
    # `future.result(timeout)` will not do, because it would keep cancelling the transfer of a large result.
    fetch = asyncio.run_coroutine_threadsafe(
        client.gather(future, asynchronous=True), client.loop.asyncio_loop
    )
    while not wait([fetch], _POLL_SECONDS).done:
        _await_workers(client)
    return fetch.result()


def _await_workers(client: Any) -> None:
    if client.nthreads():
        return
    progress.note(f"The Dask scheduler has no workers. Waiting {_WORKER_SECONDS} seconds for one.")
    try:
        client.wait_for_workers(1, _WORKER_SECONDS)
    except TimeoutError:
        raise TermsiftError("No Dask worker came. Start some with `dask worker ADDRESS`.") from None


def _workers_match(client: Any) -> bool:
    try:
        return set(client.run(_version).values()) == {__version__}
    except ImportError:
        return False


def _version() -> str:
    return __version__
