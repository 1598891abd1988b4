"""The command that makes a model from labelled texts."""

from dataclasses import replace
from typing import Annotated

from typer import Option

import termsift
from termsift.cli.arguments import Files, LabelledReading, Scheduler, Tags, flag, load_model, option
from termsift.cli.destinations import Display, Force, PageOptions, check_model_destination
from termsift.cli.help import Section
from termsift.cli.option_groups import Like, TrainingOptions
from termsift.core import progress


def train(
    files: Files,
    output: Annotated[str, Option("--output", "-o", metavar="MODEL", help="The model file to write.")],
    options: TrainingOptions,
    reading: LabelledReading,
    page: PageOptions,
    display: Display,
    unlabelled: Annotated[
        list[str] | None,
        option(
            "FILE",
            "Also learn from these unlabelled texts. It may be the training file itself.",
            section=Section.FEW_LABELS,
        ),
    ] = None,
    tags: Tags = False,
    ordered: Annotated[
        bool, flag("The labels are stars, grades or other numbers: learn a score.", "--ordered")
    ] = False,
    like: Like = None,
    force: Force = False,
    scheduler: Scheduler = None,
) -> None:
    """Train a model on labelled texts, and say how good it is.

    A table needs a column of texts and a column of labels. The printed scores are measured on held-out rows,
    so you need no separate test file.

    Examples:
      termsift train reviews.csv -o model.json
      termsift train tickets.csv --text message --label team -o model.json
      termsift train few.csv --unlabelled many.csv -o model.json
    """
    check_model_destination(output, force, *files, *(unlabelled or []), *options.files)
    page.check(output, *files, *(unlabelled or []), *options.files, like, force=force)
    table, more = reading.open(files, scheduler), None
    if unlabelled == files:
        more = table
    elif unlabelled:
        more = replace(reading, label=None, map=None, label_from_name=False).open(unlabelled, scheduler)
    summary = termsift.train(
        table, X_unlabelled=more, tags=tags, ordered=ordered, like=like and load_model(like), **options.read()
    )
    summary.model.save(output, force=force)
    progress.note(f"Wrote {output}.")
    page.deliver(summary, display.language, output, force=force)
    display.show(summary)
