"""The `termsift` command."""

import io
import os
import signal
import sys

import typer

from termsift.cli import adapting, applying, checking, exploring, shipping, training, watching
from termsift.cli.console import Reporter, complain
from termsift.cli.option_groups import with_groups
from termsift.core import progress
from termsift.core.errors import TermsiftError
from termsift.core.version import __version__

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
    try:
        with Reporter() as reporter, progress.listening(reporter):
            app(arguments, prog_name="termsift")
    except SystemExit as stop:
        return int(stop.code or 0)
    except TermsiftError as error:
        complain(str(error))
    except OSError as error:
        complain(f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror or error}.")
    except MemoryError:
        complain("There is not enough memory for this. Close other programs, or ask for fewer terms.")
    return 2


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    # Leaving through an exception removes half-written files.
    for name in ("SIGTERM", "SIGHUP"):
        if hasattr(signal, name) and signal.getsignal(getattr(signal, name)) == signal.SIG_DFL:
            signal.signal(getattr(signal, name), lambda number, _: sys.exit(128 + number))
    status = run(sys.argv[1:])
    try:
        sys.stdout.flush()
    except OSError:
        # The reader has gone, as `head` does. Python would try again on the way out, and complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    sys.exit(status)
