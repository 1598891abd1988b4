"""The `termsift` command."""

import errno
import gc
import io
import os
import signal
import sys
from typing import BinaryIO, cast

import typer

from termsift.cli import adapting, applying, checking, exploring, shipping, training, watching
from termsift.cli.console import Reporter, complain
from termsift.cli.option_groups import with_groups
from termsift.core import progress
from termsift.core.errors import TermsiftError
from termsift.core.version import __version__

_COMMANDS_THAT_FIT = ("train", "adapt", "audit", "compare")

app = typer.Typer(
    add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None
)
for module in (training, applying, exploring, checking, adapting, shipping, watching):
    for command in module.COMMANDS:
        app.command()(with_groups(command))


def _print_version(asked: bool) -> None:
    if asked:
        print(f"termsift {__version__}")
        raise typer.Exit


@app.callback(context_settings={"help_option_names": ["-h", "--help"]})
def _termsift(
    version: bool = typer.Option(False, "--version", callback=_print_version, help="Print the version."),
) -> None:
    """Find the terms that matter in labelled text, and classify with them alone."""


def run(arguments: list[str]) -> int:
    """Run one command and return its exit status."""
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


class _ClosedOutput(io.BufferedIOBase):
    """Stands in for a closed standard output, so that results are never dropped in silence."""

    def writable(self) -> bool:
        return True

    def write(self, data: object) -> int:
        if data:
            raise OSError(errno.EBADF, f"Standard output is closed. To discard it, send it to {os.devnull}")
        return 0


def _replace_closed_streams() -> None:
    """Python leaves None for a closed stream, and the next file to be opened would get its number."""
    if sys.stdin is None:
        sys.stdin = os.fdopen(os.open(os.devnull, os.O_RDONLY), encoding="utf-8")
    if sys.stdout is None:
        os.open(os.devnull, os.O_RDONLY)
        sys.stdout = io.TextIOWrapper(cast(BinaryIO, _ClosedOutput()), "utf-8", write_through=True)
    if sys.stderr is None:
        sys.stderr = os.fdopen(os.open(os.devnull, os.O_WRONLY), "w", encoding="utf-8")


def main() -> None:
    # Importing and compiling make many objects and little garbage.
    gc.set_threshold(50_000)
    _replace_closed_streams()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    # Leaving through an exception removes half-written files.
    for name in ("SIGTERM", "SIGHUP"):
        if hasattr(signal, name) and signal.getsignal(getattr(signal, name)) == signal.SIG_DFL:
            signal.signal(getattr(signal, name), lambda number, _: sys.exit(128 + number))
    status = run(sys.argv[1:])
    try:
        sys.stdout.flush()
    except OSError as error:
        if status == 0 and not isinstance(error, BrokenPipeError):
            complain(f"{error.strerror}.")
            status = 2
        # Python would try again on the way out, and complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    sys.exit(status)
