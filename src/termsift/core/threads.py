"""Python threads over kernels that release the GIL. A pool never outlives its call, so forking is safe."""

import os
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import copy_context
from numbers import Integral
from threading import Thread
from typing import TypeVar

from termsift.core import progress
from termsift.core.errors import TermsiftError

Item = TypeVar("Item")
Value = TypeVar("Value")

_QUICK_SWITCH_SECONDS = 0.0002


def thread_count(n_jobs: int | None) -> int:
    """The number of threads for `n_jobs`. As in scikit-learn, None is one and -1 is one for each core."""
    if n_jobs is None:
        return 1
    if not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise TermsiftError(
            f"The number of threads (n_jobs) must be 1 or more, or -1 for every core; got {n_jobs!r}."
        )
    if n_jobs > 0:
        return n_jobs
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return max(1, cores + 1 + n_jobs)


def map_threads(
    work: Callable[[Item], Value], items: Sequence[Item], n_jobs: int | None, stage: str | None = None
) -> list[Value]:
    """The result of `work` for each item, in order. Progress is reported under `stage`, if there is one."""
    threads = min(thread_count(n_jobs), len(items))
    pool = ThreadPoolExecutor(threads) if threads > 1 else None
    # A new thread would not inherit the listener for progress and notes.
    context = copy_context()
    results: list[Value] = []
    try:
        if stage and items:
            progress.advance(stage, 0, len(items))
        outcomes = pool.map(lambda item: context.copy().run(work, item), items) if pool else map(work, items)
        for result in outcomes:
            results.append(result)
            if stage:
                progress.advance(stage, len(results), len(items))
    finally:
        if pool:
            pool.shutdown(cancel_futures=True)
    return results


def start_thread(task: Callable[..., None], *arguments: object) -> None:
    """Run a task in a thread that has the caller's listener for notes, and does not hold up Ctrl-C."""
    Thread(target=copy_context().run, args=[task, *arguments], daemon=True).start()


@contextmanager
def quick_switching() -> Iterator[None]:
    """A block in which a thread that trains gives up the GIL sooner, so that requests are answered promptly.

    A request waits for the GIL again after each of its calls to SQLite, which takes 5 ms by default.
    """
    usual = sys.getswitchinterval()
    sys.setswitchinterval(_QUICK_SWITCH_SECONDS)
    try:
        yield
    finally:
        sys.setswitchinterval(usual)


def map_in_order(work: Callable[[Item], Value], items: Iterable[Item], threads: int) -> Iterator[Value]:
    """`map` in threads, which takes an item only when one of them is about to be free."""
    if threads == 1:
        yield from map(work, items)
        return
    with ThreadPoolExecutor(threads) as pool:
        running: deque[Future[Value]] = deque()
        for item in items:
            running.append(pool.submit(work, item))
            if len(running) > threads:
                yield running.popleft().result()
        yield from (future.result() for future in running)
