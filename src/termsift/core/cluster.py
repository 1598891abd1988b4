"""Run work on the parts of a dataset on a Dask cluster. Dask is loaded only here, and only when asked for."""

import logging
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import Any, TypeVar

from termsift.core import progress
from termsift.core.errors import TermsiftError
from termsift.core.version import __version__

Result = TypeVar("Result")

_CONNECT_SECONDS = 5
_WORKER_SECONDS = 60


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
        if set(client.run(_version).values()) != {__version__}:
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
    import dask

    shared = dask.delayed(work, pure=False, traverse=False)  # type: ignore[attr-defined]
    tasks = (client.compute(dask.delayed(_call, pure=False)(shared, _Opaque(part))) for part in parts)  # type: ignore[attr-defined]
    running = deque(islice(tasks, 2 * max(1, sum(client.nthreads().values()))))
    for done in range(len(parts)):
        progress.advance(stage, done, len(parts))
        yield _result(client, running.popleft())
        running.extend(islice(tasks, 1))


class _Opaque:
    """Keeps Dask from taking a dataclass apart in search of tasks."""

    def __init__(self, value: Any) -> None:
        self.value = value


def _call(work: Callable[[Any], Result], part: _Opaque) -> Result:
    return work(part.value)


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


def _version() -> str:
    return __version__
