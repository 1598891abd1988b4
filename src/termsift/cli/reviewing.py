"""The commands with which a person looks over a model or a table's labels, and the options for a page."""

from dataclasses import dataclass
from pathlib import PurePath
from typing import Annotated

from typer import Argument, Option

from termsift.cli.options import (
    Files,
    LabelledReading,
    ModelPath,
    Scheduler,
    TermOptions,
    Threads,
    check_destination,
    text_option,
)
from termsift.cli.tables import Output
from termsift.core import progress
from termsift.core.errors import TermsiftError, check_choice
from termsift.report.html.wording import LANGUAGES

Language = Annotated[str, Option(metavar="en|zh", help="The language of the page: English or Chinese.")]

_PRINTED_SUSPECTS = 20
_SAVED_SUSPECTS = 10_000
_PREVIEWED_SUSPECTS = 5


@dataclass(frozen=True)
class PageOptions:
    """What a command takes if it can also write its result as a page."""

    report: Annotated[str | None, text_option("PAGE", "Also write a report, as one HTML file.")] = None
    language: Language = "en"

    def check(self, *others: str | None) -> None:
        """Refuse, before any long work, a page that cannot be written or would replace one of `others`."""
        check_choice("language", self.language, LANGUAGES)
        check_destination(self.report, *others)
        # A browser opens nothing else, and a forgotten name must not make a table the page.
        if self.report is not None and PurePath(self.report).suffix.lower() not in (".html", ".htm"):
            raise TermsiftError(
                f"A report is a web page. End its name in .html, which {self.report!r} does not."
            )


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
    from termsift.jobs.datasets import TableDataset
    from termsift.jobs.review import Review, review_model
    from termsift.model.file import load
    from termsift.report.page import model_page, write_page

    PageOptions(output, language).check(model_path, *files or [])
    model = load(model_path)
    model.n_jobs = threads
    if files:
        review = review_model(model, TableDataset(reading.open_labelled(files, "optional")))
    else:
        review = Review(model)
    write_page(model_page(review, model_path, language), output)


def audit(
    files: Files,
    options: TermOptions,
    reading: LabelledReading,
    output: Output,
    top: Annotated[
        int | None,
        Option(
            metavar="N",
            min=1,
            help=f"The most rows to list ({_PRINTED_SUSPECTS}; with --output, {_SAVED_SUSPECTS:,}).",
        ),
    ] = None,
    scheduler: Scheduler = None,
) -> None:
    """List the rows whose labels are most likely wrong, worst first."""
    from termsift.jobs import audit as job
    from termsift.jobs.datasets import open_dataset
    from termsift.report.audit import audit_document, audit_table, show_audit

    output.check(*files, options.dictionary, options.stop_words, options.ban)
    top = top or (_SAVED_SUSPECTS if output.output else _PRINTED_SUSPECTS)
    settings = options.settings(n_terms=job.N_TERMS)
    with open_dataset(reading.open_labelled(files), scheduler) as dataset:
        result = job.audit(dataset, settings, top)
    shown = show_audit(result, _PREVIEWED_SUSPECTS if output.output else top)
    output.deliver(shown, audit_document(result), audit_table(result, dataset.table.columns))
    if result.disputed > top:
        progress.note(f"Listed the first {top:,} of {result.disputed:,} rows. Raise --top for more.")
