"""The commands that ship a model and replace it safely."""

from contextlib import suppress
from typing import Annotated

from typer import Argument, Exit, Option

import termsift
from termsift.cli.arguments import LabelledReading, ModelPath, Scheduler, Threads, flag, load_model, option
from termsift.cli.destinations import Force, Output, check_destination
from termsift.core import progress
from termsift.core.errors import TermsiftError

_PRINTED = 10
_SAVED = 10_000


def export(
    model_path: ModelPath,
    output: Annotated[
        str,
        Option("--output", "-o", metavar="FILE", help="A .js or .mjs file for JavaScript, or a .py file."),
    ],
    force: Force = False,
) -> None:
    """Write a model as one JavaScript or Python file.

    The file needs no other package, and gives the same predictions.

    Examples:
      termsift export model.json -o model.mjs
    """
    check_destination(output, model_path)
    written = load_model(model_path).export(output, force=force)
    progress.note(f"Wrote {' and '.join(map(str, written))}.")


def diff(
    old_path: Annotated[str, Argument(metavar="OLD", help="The model that is in use.")],
    new_path: Annotated[str, Argument(metavar="NEW", help="The model that may replace it.")],
    reading: LabelledReading,
    output: Output,
    files: Annotated[
        list[str] | None,
        Argument(metavar="[FILE]...", help="Texts to compare the predictions on, with or without labels."),
    ] = None,
    fail_if_worse: Annotated[
        bool,
        flag(
            "Exit with 1 if NEW is significantly worse by more than the tolerance, overall or in one class.",
            "--fail-if-worse",
        ),
    ] = False,
    tolerance: Annotated[float, option("POINTS", "The largest loss that may pass (default: 1).")] = 1.0,
    top: Annotated[
        int | None,
        option("N", f"The most rows to list (default: {_PRINTED}, or {_SAVED:,} with -o or --json).", min=1),
    ] = None,
    scheduler: Scheduler = None,
    threads: Threads = -1,
) -> None:
    """Compare the terms, predictions and scores of two models.

    Examples:
      termsift diff old.json new.json test.csv --fail-if-worse
    """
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
