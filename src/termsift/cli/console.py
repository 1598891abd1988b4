"""Results go to standard output; progress, notes and errors to standard error."""

import sys
import time
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Self

from termsift.core.progress import Listener
from termsift.files import inert

if TYPE_CHECKING:
    from rich.progress import Progress

_PIPED_WIDTH = 160
# Where standard error is a log, a pass over rows gets a line this often, so that short jobs stay silent.
_LOG_SECONDS = 30


class Reporter(Listener):
    """One progress bar on a terminal, for the present stage."""

    active: "Reporter | None" = None

    def __init__(self) -> None:
        self.draws = True
        self._bar: Progress | None = None
        self._stage: str | None = None
        self._logged = time.monotonic()

    def __enter__(self) -> Self:
        Reporter.active = self
        return self

    def __exit__(self, *_: object) -> None:
        self.clear()
        Reporter.active = None

    def advance(self, stage: str, done: int, total: int | None) -> None:
        if not self.draws:
            return
        count = f"{done:,}/{total:,}" if total else f"{done:,} rows" if done else ""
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
        self.clear()
        print(inert(message), file=sys.stderr)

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
    print(f"Error: {inert(message)}", file=sys.stderr)


def show(renderables: Iterable[Any], document: Any, as_json: bool) -> None:
    """Print a result for people, or its `document` for programs."""
    from rich.console import Console

    from termsift.report.terminal import to_json

    share_terminal()
    if as_json:
        print(to_json(document, sys.stdout.encoding))
        return
    console = Console(
        width=None if sys.stdout.isatty() else _PIPED_WIDTH, markup=False, highlight=False, emoji=False
    )
    with console.capture() as captured:
        for renderable in renderables:
            console.print(renderable)
    print("\n".join(line.rstrip() for line in captured.get().split("\n")).rstrip())
