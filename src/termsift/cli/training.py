"""The command that makes a model from labelled texts."""

from typing import Annotated

from typer import Option

from termsift.cli.console import show
from termsift.cli.options import Files, Json, LabelledReading, Scheduler, TrainingOptions, check_destination
from termsift.cli.reviewing import PageOptions
from termsift.core import progress


def train(
    files: Files,
    output: Annotated[str, Option("--output", "-o", metavar="MODEL", help="The model file to write.")],
    options: TrainingOptions,
    reading: LabelledReading,
    page: PageOptions,
    scheduler: Scheduler = None,
    as_json: Json = False,
) -> None:
    """Learn a model from labelled texts, and say how good it is."""
    from termsift.jobs.datasets import open_dataset
    from termsift.jobs.review import review_training
    from termsift.jobs.train import train_model
    from termsift.report.page import model_page, write_page
    from termsift.report.scores import show_training, training_document

    lists = options.dictionary, options.stop_words, options.ban, options.keep, options.lexicon
    check_destination(output, *files, *lists)
    page.check(output, *files, *lists, options.like)
    settings = options.settings(assess=True)
    with open_dataset(reading.open_labelled(files), scheduler) as dataset:
        result = train_model(dataset, settings)
        result.model.save(output)
        progress.note(f"Wrote {output}.")
        if page.report:
            review = review_training(result, dataset, settings)
            write_page(model_page(review, output, page.language), page.report)
    show(show_training(result.model, result.scores), training_document(result.model, result.scores), as_json)
