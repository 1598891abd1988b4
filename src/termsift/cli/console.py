"""Results go to standard output; progress, notes and errors to standard error."""

import sys
import threading
import time
from typing import TYPE_CHECKING, Self

from termsift.core.progress import COMPILING, Listener
from termsift.core.wording import as_options, inert

if TYPE_CHECKING:
    from rich.progress import Progress


# Where standard error is a log, a pass over rows gets a line this often, so that short jobs stay silent.
_LOG_SECONDS = 30


class Reporter(Listener):
    """One progress bar on a terminal, for the present stage.

    A command that may compile for long sets `logs_compiling`, and then says so once in a log too.
    """

    active: "Reporter | None" = None

    def __init__(self, logs_compiling: bool = False) -> None:
        self.draws = True
        self._logs_compiling = logs_compiling
        self._lock = threading.RLock()
        self._bar: Progress | None = None
        self._stage: str | None = None
        self._logged, self._detail = time.monotonic(), ""

    def __enter__(self) -> Self:
        Reporter.active = self
        return self

    def __exit__(self, *_: object) -> None:
        self.clear()
        Reporter.active = None

    def advance(self, stage: str, done: int, total: int | None) -> None:
        with self._lock:
            if stage == COMPILING and self._logs_compiling and not sys.stderr.isatty():
                self._logs_compiling = False
                print(f"{stage} ...", file=sys.stderr)
            if self.draws:
                self._draw(stage, done, total)

    def annotate(self, detail: str) -> None:
        self._detail = f", {detail}"

    def pause(self) -> None:
        self.clear()

    def _draw(self, stage: str, done: int, total: int | None) -> None:
        count = f"{done:,}/{total:,}" if total else f"{done:,} rows" if done else ""
        count, self._detail = count + self._detail, ""
        if not sys.stderr.isatty():
            if (total and stage != self._stage) or time.monotonic() - self._logged > _LOG_SECONDS:
                self._stage, self._logged = stage, time.monotonic()
                print(f"{stage} ... {count if done else ''}".rstrip(), file=sys.stderr)
            return
        if stage != self._stage or self._bar is None:
            self.clear()
            self._stage, self._bar = stage, _start_bar(stage)
        self._bar.update(self._bar.task_ids[0], completed=done, total=total, count=count)

    def note(self, message: str) -> None:
        with self._lock:
            self.clear()
            print(inert(as_options(message)), file=sys.stderr)

    def clear(self) -> None:
        if self._bar:
            self._bar.stop()
        self._bar = None


def _start_bar(stage: str) -> "Progress":
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TimeElapsedColumn

    columns = "{task.description}", BarColumn(), "{task.fields[count]}", TimeElapsedColumn()
    bar = Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
    bar.add_task(stage, total=None, count="")
    bar.start()
    return bar


def share_terminal() -> None:
    """Results are about to be printed. If they go to the terminal, a bar would draw over them."""
    if Reporter.active and sys.stdout.isatty():
        Reporter.active.clear()
        Reporter.active.draws = False


def complain(message: str) -> None:
    print(f"Error: {inert(as_options(message))}", file=sys.stderr)
