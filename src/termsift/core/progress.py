"""How long work reports its progress and its notes, so that no call has to pass callbacks down.

In Python a note is logged, or raised as a `TermsiftWarning` if it may need action. The command line installs
a listener that prints both kinds and draws progress bars.
"""

import functools
import inspect
import logging
import os
import warnings
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from pathlib import Path

from termsift.core.errors import TermsiftWarning
from termsift.core.wording import inert

# The stage that a kernel reports when the cache lacks it.
COMPILING = "Compiling for the first run"

# The files whose frames are not the user's: ours, and that of `cached_property`.
_NOT_THE_USERS = (str(Path(__file__).parents[1]) + os.sep, functools.__file__)


class Listener:
    """Receives progress and notes. This one ignores them."""

    def advance(self, stage: str, done: int, total: int | None) -> None:
        """`done` steps of `stage` are finished, out of `total` where that is known."""

    def annotate(self, detail: str) -> None:
        """A few words to show beside the next count, such as what the work has cost so far."""

    def pause(self) -> None:
        """The user is about to be asked something."""

    def note(self, message: str) -> None:
        """Something that the user may like to know, such as a choice made for them."""

    def warn(self, message: str) -> None:
        """Something that may need the user's action, such as rows that were left out."""
        self.note(message)


class _PythonListener(Listener):
    def note(self, message: str) -> None:
        logging.getLogger("termsift").info("%s", inert(message))

    def warn(self, message: str) -> None:
        # The warning points at the user's own line, however deep in the library it arose.
        frame, level = inspect.currentframe(), 1
        while frame and frame.f_code.co_filename.startswith(_NOT_THE_USERS):
            frame, level = frame.f_back, level + 1
        warnings.warn(inert(message), TermsiftWarning, stacklevel=level)


_IN_PYTHON = _PythonListener()
_listener: ContextVar[Listener] = ContextVar("listener", default=_IN_PYTHON)


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    """A block in which progress and notes go to `listener`."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def silenced() -> AbstractContextManager[None]:
    """A block in which all progress and notes are dropped."""
    return listening(Listener())


def advance(stage: str, done: int, total: int | None = None) -> None:
    _listener.get().advance(stage, done, total)


def annotate(detail: str) -> None:
    _listener.get().annotate(detail)


def pause() -> None:
    _listener.get().pause()


def note(message: str) -> None:
    _listener.get().note(message)


def warn(message: str) -> None:
    _listener.get().warn(message)
