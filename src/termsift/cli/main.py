"""The `termsift` command."""

import errno
import functools
import gc
import glob
import io
import os
import signal
import sys
from collections.abc import Callable
from typing import Any, BinaryIO, cast

import typer

from termsift.cli.commands import (
    adapting,
    applying,
    cascade,
    checking,
    exploring,
    labelling,
    serving,
    shipping,
    training,
    watching,
)
from termsift.cli.console import Reporter, complain
from termsift.cli.help import SectionedCommand, SectionedGroup, help_of
from termsift.cli.option_groups import with_groups
from termsift.core import progress
from termsift.core.errors import TermsiftError
from termsift.core.version import __version__

_COMMANDS: dict[str, tuple[Callable[..., None], ...]] = {
    "Train and use a model": (training.train, applying.predict, applying.evaluate, applying.explain),
    "Get labels": (labelling.label, cascade.cascade, adapting.suggest, checking.audit),
    "Look into a model or your texts": (applying.report, exploring.terms, checking.compare),
    "Deploy and maintain": (serving.serve, shipping.export, shipping.diff, watching.monitor, adapting.adapt),
}
_COMMANDS_THAT_FIT = ("label", "cascade", "train", "adapt", "audit", "compare")
_LISTS_OF_FILES = ("files", "inputs", "paths", "unlabelled", "exclude", "against")


def _with_wildcards(command: Callable[..., None]) -> Callable[..., None]:
    """The command with patterns among its files expanded, which Windows' shells leave to each program.

    Typer would expand every argument, and so turn a term such as `refun*` into the name of a file.
    """

    @functools.wraps(command)
    def expanding(**values: Any) -> None:
        for name in filter(values.get, _LISTS_OF_FILES):
            values[name] = [path for pattern in values[name] for path in _paths_like(pattern)]
        command(**values)

    return expanding


def _paths_like(pattern: str) -> list[str]:
    if os.path.lexists(pattern):
        return [pattern]
    return sorted(glob.glob(pattern)) or [pattern]  # noqa: PTH207 (`Path.glob` refuses absolute patterns)


app = typer.Typer(
    cls=SectionedGroup,
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    epilog="For a command's options and examples, run termsift COMMAND --help.",
)
for title, commands in _COMMANDS.items():
    for command in commands:
        register = app.command(cls=SectionedCommand, help=help_of(command), rich_help_panel=title)
        register(_with_wildcards(with_groups(command)))


def _print_version(asked: bool) -> None:
    if asked:
        print(f"termsift {__version__}")
        raise typer.Exit


@app.callback(context_settings={"help_option_names": ["-h", "--help"]})
def _termsift(
    version: bool = typer.Option(False, "--version", callback=_print_version, help="Print the version."),
) -> None:
    """Text classification with small, fast models that you can read."""


def run(arguments: list[str]) -> int:
    """The exit status of one command."""
    fits = any(name in _COMMANDS_THAT_FIT for name in arguments[:1])
    try:
        with Reporter(logs_compiling=fits) as reporter, progress.listening(reporter):
            app(arguments, prog_name="termsift")
    except SystemExit as stop:
        # Typer exits with 1 when the output's reader has gone, as `head` does. That is no failure.
        return 0 if isinstance(stop.__context__, BrokenPipeError) else int(stop.code or 0)
    except TermsiftError as error:
        complain(str(error))
    except OSError as error:
        complain(f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror or error}.")
    except MemoryError:
        complain("There is not enough memory for this. Close other programs, or ask for fewer terms.")
    return 2


class _RedirectedOutput(io.BufferedIOBase):
    """Standard output that goes to a file, to a pipe or nowhere, and that fails alike on every system."""

    def __init__(self, stream: BinaryIO | None) -> None:
        self._stream = stream

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return 1

    def write(self, data: Any) -> int:
        if not data:
            return 0
        if self._stream is None:
            raise OSError(errno.EBADF, f"Standard output is closed. To discard it, send it to {os.devnull}")
        try:
            self._stream.write(data)
            self._stream.flush()
        except OSError as error:
            if error.errno == errno.EINVAL:  # Windows' word for a pipe whose reader has gone.
                raise BrokenPipeError(errno.EPIPE, os.strerror(errno.EPIPE)) from error
            raise
        return len(data)


def _prepare_streams() -> None:
    """Give a terminal its own encoding and anything else UTF-8, and fill the place of a closed stream.

    Python leaves None for a closed stream, and the next file to be opened would get its number.
    """
    if sys.stdin is None:
        sys.stdin = os.fdopen(os.open(os.devnull, os.O_RDONLY), encoding="utf-8")
    if sys.stdout is None:
        os.open(os.devnull, os.O_RDONLY)
    if sys.stderr is None:
        sys.stderr = os.fdopen(os.open(os.devnull, os.O_WRONLY), "w", encoding="utf-8")
    if not (sys.stdout and sys.stdout.isatty()):
        output = _RedirectedOutput(sys.stdout.buffer if sys.stdout else None)
        sys.stdout = io.TextIOWrapper(cast(BinaryIO, output), "utf-8", write_through=True)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="backslashreplace")


def main() -> None:
    # Importing and compiling make many objects and little garbage.
    gc.set_threshold(50_000)
    _prepare_streams()
    # Leaving through an exception removes half-written files.
    for name in ("SIGTERM", "SIGHUP"):
        if hasattr(signal, name) and signal.getsignal(getattr(signal, name)) == signal.SIG_DFL:
            signal.signal(getattr(signal, name), lambda number, _: sys.exit(128 + number))
    status = run(sys.argv[1:])
    if not sys.stdout.isatty():
        # Python would try what could not be written again on the way out, and complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    sys.exit(status)
