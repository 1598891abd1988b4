"""The command that lists each class's terms."""

from typing import Annotated

from typer import Argument, Option

import termsift
from termsift.cli.arguments import LabelledReading, Scheduler, load_model, text_option
from termsift.cli.destinations import Output
from termsift.cli.option_groups import TermOptions
from termsift.core.errors import TermsiftError

_TOP = 20


def terms(
    paths: Annotated[
        list[str], Argument(metavar="MODEL|FILE...", help="A model, or labelled tables; - is standard input.")
    ],
    output: Output,
    options: TermOptions,
    reading: LabelledReading,
    top: Annotated[
        int | None, Option(metavar="N", min=1, help=f"Terms for each class ({_TOP}).", show_default=False)
    ] = None,
    score: Annotated[str | None, text_option("NAME", "What to rank a file's terms by (chi2).")] = None,
    by: Annotated[str | None, text_option("COL", "Split a file's counts by this column.")] = None,
    subjects: Annotated[
        bool, Option("--subjects", help="List what each class of a file is about instead.")
    ] = False,
    scheduler: Scheduler = None,
) -> None:
    """List the terms of each class, from a model or straight from labelled texts."""
    from termsift.api.tables import is_model_file

    output.check(*paths, *options.files)
    if model_path := next(filter(is_model_file, paths), None):
        if len(paths) > 1:
            raise TermsiftError(
                f"{model_path} is a model. Give either one model or labelled files, not both."
            )
        if any((score, by, subjects, scheduler, reading != LabelledReading(), options)):
            raise TermsiftError(
                f"{model_path} is a model, which takes only --top, -o and --json. "
                "For the other options, give the labelled file instead."
            )
        output.deliver(termsift.terms(load_model(model_path), top=top))
    elif subjects:
        if score or by:
            raise TermsiftError("--subjects ranks by its own counts, and takes neither --score nor --by.")
        output.deliver(termsift.subjects(reading.open(paths, scheduler), top=top or _TOP, **options.read()))
    else:
        output.deliver(
            termsift.terms(
                reading.open(paths, scheduler), by=by, top=top, score=score or "chi2", **options.read()
            )
        )


COMMANDS = (terms,)
