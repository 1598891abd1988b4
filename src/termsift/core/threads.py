"""Python threads over kernels that release the GIL. A pool never outlives its call, so forking is safe."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from numbers import Integral
from typing import TypeVar

from termsift.core import progress
from termsift.core.errors import TermsiftError

Item = TypeVar("Item")
Value = TypeVar("Value")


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
    # A new thread would not know who listens to its progress and notes.
    context = copy_context()
    results: list[Value] = []
    try:
        if stage and items:
            progress.advance(stage, 0, len(items))
        for result in (
            pool.map(lambda item: context.copy().run(work, item), items) if pool else map(work, items)
        ):
            results.append(result)
            if stage:
                progress.advance(stage, len(results), len(items))
    finally:
        if pool:
            pool.shutdown(cancel_futures=True)
    return results
