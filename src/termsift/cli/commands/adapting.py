"""The commands that choose texts to label, and carry a model to a new domain."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

import termsift
from termsift.cli.arguments import (
    Guard,
    LabelledReading,
    ReadingOptions,
    Threads,
    load_model,
    option,
)
from termsift.cli.console import share_terminal
from termsift.cli.destinations import Display, Force, PageOptions, check_destination, check_model_destination
from termsift.cli.help import Section
from termsift.cli.option_groups import AdaptingOptions, Like
from termsift.core import progress
from termsift.core.errors import TermsiftError

if TYPE_CHECKING:
    from termsift.api.tables import Table


@dataclass(frozen=True)
class TargetReading:
    """How to read the target, where it differs from the source."""

    target_text: Annotated[
        list[str] | None, option("COL", "As --text, for TARGET alone.", section=Section.COLUMNS)
    ] = None
    target_sheet: Annotated[
        str | None, option("NAME", "As --sheet, for TARGET alone.", section=Section.FILES)
    ] = None
    target_encoding: Annotated[
        str | None, option("NAME", "As --encoding, for TARGET alone.", section=Section.FILES)
    ] = None

    def open(self, path: str, shared: LabelledReading) -> "Table":
        own = {name.removeprefix("target_"): value for name, value in vars(self).items() if value}
        return replace(shared, **own, label=None, map=None).open([path])


def suggest(
    inputs: Annotated[
        list[str],
        Argument(
            metavar="[MODEL] FILE", help="A model file, if you have one, and tables or folders of texts."
        ),
    ],
    output: Annotated[
        str, Option("--output", "-o", metavar="OUT", help="The sheet to write: .csv or .xlsx.")
    ],
    reading: ReadingOptions,
    rows: Annotated[int, option("N", "How many rows to suggest (default: 50).", "--rows", "-n")] = 50,
    exclude: Annotated[
        list[str] | None,
        option("FILE", "Skip the texts that are labelled in this file. Repeat it for several."),
    ] = None,
    teacher: Annotated[
        str | None, option("NAME", "Compare texts by this sentence encoder: auto, a name or a folder.")
    ] = None,
    force: Force = False,
    guard: Guard = True,
    threads: Threads = -1,
) -> None:
    """Write a spreadsheet of the texts most worth labelling.

    Examples:
      termsift suggest tickets.csv -o first.xlsx
      termsift suggest model.json tickets.csv --exclude first.xlsx -o next.xlsx
    """
    from termsift.api.tables import is_model_file

    check_destination(None if output == "-" else output, *inputs, *(exclude or []))
    model = load_model(inputs[0], threads) if is_model_file(inputs[0]) else None
    if not (files := inputs[1:] if model else inputs):
        raise TermsiftError(f"{inputs[0]} is a model. Name the file of texts after it.")
    if output == "-":
        share_terminal()
    done = termsift.read(exclude) if exclude else None
    termsift.write_suggestions(
        model, reading.open(files), output, rows, done, teacher, guard=guard, force=force
    )


def adapt(
    source: Annotated[str, Argument(metavar="SOURCE", help="The labelled texts of the old domain.")],
    target: Annotated[
        str, Argument(metavar="TARGET", help="The texts of the new domain. Labels are ignored.")
    ],
    output: Annotated[str, Option("--output", "-o", metavar="MODEL", help="The model file to write.")],
    options: AdaptingOptions,
    reading: LabelledReading,
    target_reading: TargetReading,
    page: PageOptions,
    display: Display,
    labels: Annotated[
        str | None, option("FILE", "Labelled texts of the new domain, if you have some.")
    ] = None,
    like: Like = None,
    top: Annotated[
        int, option("N", "How many terms of each kind to show (default: 10).", section=Section.OUTPUT, min=0)
    ] = 10,
    force: Force = False,
) -> None:
    """Train a model for a new domain that has few labels or none.

    Examples:
      termsift adapt books.csv hotels.csv -o hotels.json \\
          --class-mix positive=0.8,negative=0.2
    """
    check_model_destination(output, force, source, target, labels, *options.files)
    page.check(output, source, target, labels, like, *options.files, force=force)
    if [source, target, labels].count("-") > 1:
        raise TermsiftError("Only one input can be standard input. Save the others as files.")
    result = termsift.adapt(
        reading.open([source]),
        X_target=target_reading.open(target, reading),
        y_target=labels and _open_labels(labels, reading),
        like=like and load_model(like),
        **options.read(),
    )
    result.model.save(output, force=force)
    progress.note(f"Wrote {output}.")
    page.deliver(result, display.language, output, force=force)
    display.show(result, top)


def _open_labels(path: str, reading: LabelledReading) -> "Table":
    try:
        return termsift.read(path, map=reading.map)
    except TermsiftError as error:
        raise TermsiftError(
            f"{error} No option but --map applies to the file of --labels, so give it as UTF-8 CSV, "
            "with the columns 'text' and 'label'."
        ) from None
