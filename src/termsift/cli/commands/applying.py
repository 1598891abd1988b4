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
    flag,
    load_model,
    option,
)
from termsift.cli.console import share_terminal
from termsift.cli.destinations import Display, Force, Language, PageOptions, check_destination
from termsift.core import progress
from termsift.core.wording import counted


def predict(
    model_path: ModelPath,
    files: Files,
    reading: ReadingOptions,
    output: Annotated[
        str | None,
        option(
            "OUT",
            "The table to write, or a FOLDER/ with one table for each input (default: print CSV).",
            "--output",
            "-o",
        ),
    ] = None,
    explain: Annotated[bool, flag("Add the words that decided each prediction.", "--explain")] = False,
    top: Annotated[int, option("N", "Give the N likeliest classes (default: 1).")] = 1,
    probabilities: Annotated[bool, flag("Add the probability of every class.", "--probabilities")] = False,
    min_confidence: Annotated[float, option("P", "Give no prediction under this confidence.")] = 0,
    keep_top: Annotated[
        str | None,
        option("SHARE", "Write only this share of the rows, such as 20%: those with the best score."),
    ] = None,
    keep_class: Annotated[
        str | None, option("CLASS", "For --keep-top, rank the rows by the probability of this class.")
    ] = None,
    guard: Guard = True,
    force: Force = False,
    scheduler: Scheduler = None,
    threads: Threads = -1,
) -> None:
    """Predict a label for each text in a file.

    The output has the input's columns, and then `prediction` and `confidence`.

    Examples:
      termsift predict model.json new.csv -o predictions.csv --explain
      termsift predict quality.json shards/*.jsonl -o best/ --keep-top 20%
    """
    from termsift.api.predicting import is_folder

    output = output or "-"
    prints = output == "-"
    if not (prints or is_folder(output)):
        # The output may replace a file whose rows it repeats.
        check_destination(output, model_path, *(path for path in files if Path(path).is_dir()))
    if threads > 0:
        os.environ.setdefault("POLARS_MAX_THREADS", str(threads))
    model = load_model(model_path, threads)
    if prints:
        share_terminal()
    n_rows = termsift.write_predictions(
        model,
        reading.open(files, scheduler),
        output,
        guard,
        force=force,
        keep_top=keep_top,
        keep_class=keep_class,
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
    weight: Annotated[str | None, option("COL", "The column with each row's weight.")] = None,
    scheduler: Scheduler = None,
    threads: Threads = -1,
) -> None:
    """Score a model on labelled texts that it was not trained on.

    Examples:
      termsift evaluate model.json test.csv
    """
    model = load_model(model_path, threads)
    display.show(termsift.evaluate(model, reading.open(files, scheduler), sample_weight=weight))


def explain(
    model_path: ModelPath,
    text: Annotated[str, Argument(metavar="TEXT", help="One text. Use - to read it from standard input.")],
    display: Display,
    tag: Annotated[str | None, option("TAG", "For a multi-label model, explain this tag.")] = None,
) -> None:
    """Show which words decide the prediction for one text.

    Examples:
      termsift explain model.json "It stopped working after a week."
    """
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
    force: Force = False,
    threads: Threads = -1,
) -> None:
    """Write a web page about a model's scores and terms.

    Examples:
      termsift report model.json reviews.csv -o report.html
    """
    page = PageOptions(output)
    page.check(model_path, *files or [], force=force)
    model = load_model(model_path, threads)
    page.deliver(model, language, model_path, X=reading.open(files) if files else None, force=force)
