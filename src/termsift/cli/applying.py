"""The commands that apply a saved model."""

import os
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import termsift
from termsift.cli.arguments import (
    Files,
    Guard,
    LabelledReading,
    ModelPath,
    ReadingOptions,
    Scheduler,
    Threads,
    load_model,
    text_option,
)
from termsift.cli.console import share_terminal
from termsift.cli.destinations import Display, Force, Language, PageOptions, check_destination, is_or_holds
from termsift.core import progress
from termsift.core.wording import counted


def predict(
    model_path: ModelPath,
    files: Files,
    reading: ReadingOptions,
    output: Annotated[
        str | None, text_option("OUT", "The table to write; else CSV is printed.", "--output", "-o")
    ] = None,
    top: Annotated[int, Option(metavar="N", help="Give the N likeliest classes.")] = 1,
    probabilities: Annotated[bool, Option("--probabilities", help="Add every class's probability.")] = False,
    explain: Annotated[bool, Option("--explain", help="Add the reasons for each row's answer.")] = False,
    min_confidence: Annotated[
        float, Option(metavar="P", help="Leave rows under this confidence unlabelled.")
    ] = 0,
    guard: Guard = True,
    force: Force = False,
    scheduler: Scheduler = None,
    threads: Threads = -1,
) -> None:
    """Label texts: the input's columns, plus prediction and confidence."""
    from termsift.api.replacing import check_earlier_result

    prints = output in (None, "-")
    # The output may replace a file whose rows it repeats.
    check_destination(
        None if prints else output, model_path, *(path for path in files if Path(path).is_dir())
    )
    if output and not force and not any(is_or_holds(path, Path(output)) for path in files):
        check_earlier_result(output, ["prediction"])
    if threads > 0:
        os.environ.setdefault("POLARS_MAX_THREADS", str(threads))
    model = load_model(model_path, threads)
    if prints:
        share_terminal()
    n_rows = termsift.write_predictions(
        model,
        reading.open(files, scheduler),
        output or "-",
        guard,
        top=top,
        probabilities=probabilities,
        explain=explain,
        min_confidence=min_confidence,
    )
    if not prints and sys.stderr.isatty():
        progress.note(f"Wrote {counted(n_rows, 'row')} to {output}.")


def evaluate(
    model_path: ModelPath,
    files: Files,
    reading: LabelledReading,
    display: Display,
    weight: Annotated[str | None, text_option("COL", "A column that gives each row's weight.")] = None,
    scheduler: Scheduler = None,
    threads: Threads = -1,
) -> None:
    """Score a model on labelled texts that it was not trained on."""
    model = load_model(model_path, threads)
    display.show(termsift.evaluate(model, reading.open(files, scheduler), sample_weight=weight))


def explain(
    model_path: ModelPath,
    text: Annotated[str, Argument(metavar="TEXT", help="One text; - reads it from standard input.")],
    display: Display,
    tag: Annotated[str | None, text_option("TAG", "For a model of tags, explain this one.")] = None,
) -> None:
    """Show the words and phrases that decide one text, and the exact part of each."""
    from termsift.api.tables import read_text

    display.show(load_model(model_path).explain(read_text(text) if text == "-" else text, tag))


def report(
    model_path: ModelPath,
    output: Annotated[str, Option("--output", "-o", metavar="PAGE", help="The HTML file to write.")],
    reading: LabelledReading,
    files: Annotated[
        list[str] | None, Argument(metavar="[FILE]...", help="Texts to quote, with or without labels.")
    ] = None,
    language: Language = "en",
    threads: Threads = -1,
) -> None:
    """Write a page that shows how good a model is, and what it has learnt."""
    page = PageOptions(output)
    page.check(model_path, *files or [])
    page.deliver(
        load_model(model_path, threads), language, model_path, X=reading.open(files) if files else None
    )


COMMANDS = (predict, evaluate, explain, report)
