"""The commands that apply a saved model. None of them loads scikit-learn."""

import sys
import zipfile
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from termsift.cli.console import share_terminal, show
from termsift.cli.options import (
    Files,
    Guard,
    Json,
    LabelledReading,
    ModelPath,
    Reading,
    Scheduler,
    Threads,
    check_destination,
    text_option,
)
from termsift.core import progress


def predict(
    model_path: ModelPath,
    files: Files,
    reading: Reading,
    output: Annotated[
        str | None, text_option("OUT", "The table to write; else CSV is printed.", "--output", "-o")
    ] = None,
    top: Annotated[int, Option(metavar="N", help="Give the N likeliest classes.")] = 1,
    probabilities: Annotated[bool, Option("--probabilities", help="Add every class's probability.")] = False,
    explain: Annotated[bool, Option("--explain", help="Add the terms that decide each row.")] = False,
    min_confidence: Annotated[
        float, Option(metavar="P", help="Leave rows under this confidence unlabelled.")
    ] = 0,
    guard: Guard = True,
    scheduler: Scheduler = None,
    threads: Threads = -1,
) -> None:
    """Label texts: the input's columns, plus prediction and confidence."""
    from termsift.jobs import predict as job
    from termsift.jobs.datasets import open_dataset
    from termsift.model.file import load

    prints = output in (None, "-")
    check_destination(None if prints else output, model_path, *filter(_holds_more_than_rows, files))
    model = load(model_path)
    model.n_jobs = threads
    extras = job.Extras(top, probabilities, explain, min_confidence)
    if prints:
        share_terminal()
    with open_dataset(reading.open(files), scheduler) as dataset:
        n_rows = job.predict(model, dataset, output, extras, guard)
    if not prints and sys.stderr.isatty():
        progress.note(f"Wrote {progress.counted(n_rows, 'row')} to {output}.")


def _holds_more_than_rows(path: str) -> bool:
    """The output may replace an input that it repeats, but not a workbook's other sheets and formulas."""
    return Path(path).is_dir() or (Path(path).is_file() and zipfile.is_zipfile(path))


def evaluate(
    model_path: ModelPath,
    files: Files,
    reading: LabelledReading,
    weight: Annotated[str | None, text_option("COL", "A column that gives each row's weight.")] = None,
    threads: Threads = -1,
    as_json: Json = False,
) -> None:
    """Score a model on labelled texts that it was not trained on."""
    from termsift.jobs import evaluate as job
    from termsift.model.file import load
    from termsift.report.scores import evaluation_document, show_evaluation

    model = load(model_path)
    model.n_jobs = threads
    evaluation = job.evaluate(model, reading.open_labelled(files), weight)
    show(show_evaluation(evaluation), evaluation_document(evaluation), as_json)


def explain(
    model_path: ModelPath,
    text: Annotated[str, Argument(metavar="TEXT", help="One text; - reads it from standard input.")],
    as_json: Json = False,
) -> None:
    """Show the terms that decide one text, and the exact part of each."""
    from termsift.files import read_text
    from termsift.model.file import load
    from termsift.report.model_terms import show_explanation

    explanation = load(model_path).explain(read_text(text) if text == "-" else text)
    show(show_explanation(explanation), explanation, as_json)
