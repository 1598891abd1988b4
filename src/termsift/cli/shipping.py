"""The commands that ship a model and replace it safely."""

from contextlib import suppress
from typing import Annotated

from typer import Argument, Exit, Option

import termsift
from termsift.cli.arguments import LabelledReading, ModelPath, Scheduler, Threads, load_model
from termsift.cli.destinations import Force, Output, check_destination
from termsift.core import progress
from termsift.core.errors import TermsiftError

_PRINTED = 10
_SAVED = 10_000


def export(
    model_path: ModelPath,
    output: Annotated[
        str,
        Option("--output", "-o", metavar="FILE", help="A .js or .mjs file for JavaScript; .py for Python."),
    ],
    force: Force = False,
) -> None:
    """Write a model as one JavaScript or Python file that needs nothing else."""
    from termsift.api.replacing import check_earlier_export

    check_destination(output, model_path)
    if not force:
        check_earlier_export(output)
    written = load_model(model_path).export(output)
    progress.note(f"Wrote {' and '.join(map(str, written))}.")


def diff(
    old_path: Annotated[str, Argument(metavar="OLD", help="The model that is in use.")],
    new_path: Annotated[str, Argument(metavar="NEW", help="The model that may replace it.")],
    reading: LabelledReading,
    output: Output,
    files: Annotated[
        list[str] | None,
        Argument(metavar="[FILE]...", help="Texts to compare answers on, with or without labels."),
    ] = None,
    fail_if_worse: Annotated[
        bool,
        Option(
            "--fail-if-worse",
            help="Exit with 1 for a significant loss beyond the tolerance, overall or in a class.",
        ),
    ] = False,
    tolerance: Annotated[float, Option(metavar="POINTS", help="The largest loss that may pass.")] = 1.0,
    top: Annotated[
        int | None,
        Option(
            metavar="N",
            min=1,
            help=f"The most rows to list ({_PRINTED}; with --output or --json, {_SAVED:,}).",
        ),
    ] = None,
    scheduler: Scheduler = None,
    threads: Threads = -1,
) -> None:
    """Show what changed between two models: their terms, their answers and their scores."""
    if fail_if_worse and not files:
        raise TermsiftError("--fail-if-worse needs a file of labelled texts. Name it after the two models.")
    output.check(old_path, new_path, *files or [])
    old, new = load_model(old_path, threads), load_model(new_path, threads)
    top = top or (_SAVED if output.output or output.as_json else _PRINTED)
    table = reading.open(files, scheduler) if files else None
    changes = termsift.diff(old, new, table, top=top, tolerance=tolerance)
    is_failure = fail_if_worse and changes.is_worse
    with suppress(BrokenPipeError):  # The status must stand, even if nobody reads to the end.
        output.deliver(changes, _PRINTED if output.output else top)
    if (output.output or output.as_json) and changes.answers and changes.answers.changed > top:
        progress.note(f"Listed the first {top:,} of {changes.answers.changed:,} rows. Raise --top for more.")
    if is_failure:
        raise Exit(1)


COMMANDS = (export, diff)
