"""The hook through which long work reports progress and notes, so that no call passes callbacks down."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar


class Listener:
    """Ignores everything. The command line installs a subclass that draws."""

    def advance(self, stage: str, done: int, total: int | None) -> None:
        """`done` steps of `stage` are finished, out of `total` where that is known."""

    def note(self, message: str) -> None:
        """Something that the user should know, such as a choice made for them."""


_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


@contextmanager
def listening(listener: Listener | None) -> Iterator[None]:
    """Send progress and notes to `listener` inside the block; `None` silences them."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def advance(stage: str, done: int, total: int | None = None) -> None:
    if listener := _listener.get():
        listener.advance(stage, done, total)


def note(message: str) -> None:
    if listener := _listener.get():
        listener.note(message)


def counted(count: float, noun: str) -> str:
    """A number with its noun, for a note.

    >>> counted(1, "row"), counted(2000, "class")
    ('1 row', '2,000 classes')
    """
    return f"{count:,.0f} {noun}" + ("" if count == 1 else "es" if noun.endswith("s") else "s")
