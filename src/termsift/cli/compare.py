"""The command that compares selection methods."""

import re
from typing import Annotated

from termsift.cli.options import Files, LabelledReading, Scheduler, TermOptions, text_option
from termsift.cli.reviewing import PageOptions
from termsift.cli.tables import Output
from termsift.core.errors import TermsiftError


def compare(
    files: Files,
    options: TermOptions,
    reading: LabelledReading,
    output: Output,
    page: PageOptions,
    methods: Annotated[
        list[str] | None,
        text_option(
            "NAME,...", "The selectors to compare, or all (seven by default).", "--methods", "--selector"
        ),
    ] = None,
    terms: Annotated[
        list[str] | None, text_option("N,...", "The term counts (50,100,300,1000,3000).")
    ] = None,
    learner: Annotated[str, text_option("NAME", "svm (the default), logistic or naive-bayes.")] = "svm",
    scheduler: Scheduler = None,
) -> None:
    """Cross-validate selection methods against term counts, on the same folds."""
    from termsift.jobs import compare as job
    from termsift.jobs.datasets import open_dataset
    from termsift.report.comparison import comparison_document, comparison_table, show_comparison
    from termsift.report.page import comparison_page, write_page

    inputs = *files, options.dictionary, options.stop_words, options.ban
    output.check(*inputs)
    page.check(output.output, *inputs)
    names = _items(methods) if methods else job.METHODS
    counts = list(map(_count, _items(terms))) if terms else job.COUNTS
    settings = options.settings(learner=learner)
    with open_dataset(reading.open_labelled(files), scheduler) as dataset:
        comparison = job.compare(dataset, settings, names, counts)
    if page.report:
        write_page(comparison_page(comparison, files, page.language), page.report)
    output.deliver(show_comparison(comparison), comparison_document(comparison), comparison_table(comparison))


def _items(lists: list[str]) -> list[str]:
    return re.findall(r"[^,，\s]+", ",".join(lists))


def _count(text: str) -> int:
    if not re.fullmatch(r"[1-9][0-9]{0,11}", text):
        raise TermsiftError(
            f"Cannot read {text!r} as a term count. List whole numbers from 1 up, as in --terms 100,1000."
        )
    return int(text)
