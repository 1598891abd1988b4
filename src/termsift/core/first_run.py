"""Shorten the first fit after installing, which has to compile its kernels.

A process compiles one kernel at a time. So while a command compiles those that count terms, a second process
fits a toy model, too small to need them, and matches some texts, which leaves the other kernels cached.
"""

import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress

from termsift.core.threads import thread_count

# The stage of progress that a kernel reports when the cache lacks it.
COMPILING = "Compiling for the first run"

_TOY_FIT = """
import gc, termsift
gc.disable()
texts = [f"{'ab'[row % 2]} c{row % 7} d{row % 11}" for row in range(60)]
termsift.train(texts, [row % 2 for row in range(60)], n_jobs=1).model.matcher.match_in_kernels(texts)
"""


@contextmanager
def compiling_ahead() -> Iterator[Callable[[], None]]:
    """Yield a function that starts the second process. That process ends with the block."""

    def start() -> None:
        if thread_count(-1) > 1:
            with suppress(OSError):
                nothing = subprocess.DEVNULL
                # -P keeps the user's own files, in the working folder, from being imported.
                command = [sys.executable, "-P", "-c", _TOY_FIT]
                process = subprocess.Popen(command, stdin=nothing, stdout=nothing, stderr=nothing)
                stack.enter_context(process)
                stack.callback(process.kill)

    with ExitStack() as stack:
        yield start
