"""The command that makes a model from labelled texts."""

from dataclasses import replace
from typing import Annotated

from typer import Option

import termsift
from termsift.cli.arguments import Files, LabelledReading, Scheduler, load_model, text_option
from termsift.cli.destinations import Display, Force, PageOptions, check_model_destination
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
        list[str] | None, text_option("FILE", "Texts to learn from without labels; it may be FILE itself.")
    ] = None,
    tags: Annotated[bool, Option("--tags", help="Each text has any number of labels.")] = False,
    like: Like = None,
    force: Force = False,
    scheduler: Scheduler = None,
) -> None:
    """Learn a model from labelled texts, and say how good it is."""
    check_model_destination(output, force, *files, *(unlabelled or []), *options.files)
    page.check(output, *files, *(unlabelled or []), *options.files, like)
    table, more = reading.open(files, scheduler), None
    if unlabelled == files:
        more = table
    elif unlabelled:
        more = replace(reading, label=None, map=None, label_from_name=False).open(unlabelled, scheduler)
    summary = termsift.train(
        table, X_unlabelled=more, tags=tags, like=like and load_model(like), **options.read()
    )
    summary.model.save(output)
    progress.note(f"Wrote {output}.")
    page.deliver(summary, display.language, output)
    display.show(summary)


COMMANDS = (train,)
