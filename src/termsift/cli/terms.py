"""The command that lists each class's terms."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from termsift.cli.options import LabelledReading, Scheduler, TermOptions, text_option
from termsift.cli.tables import Output
from termsift.core.errors import TermsiftError

if TYPE_CHECKING:
    from termsift.jobs.datasets import TableDataset

_TOP = 20
# A JSON tool that sorts keys puts the classes before the name of the format.
_MODEL_HEAD = 2**20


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
    output.check(*paths, options.dictionary, options.stop_words, options.ban)
    if model_path := next(filter(_is_model, paths), None):
        if len(paths) > 1:
            raise TermsiftError(
                f"{model_path} is a model. Give either one model or labelled files, not both."
            )
        if any((score, by, subjects, scheduler, reading != LabelledReading(), options != TermOptions())):
            raise TermsiftError(
                f"{model_path} is a model, which takes only --top, -o and --json. "
                "For the other options, give the labelled file instead."
            )
        _list_model(model_path, top, output)
        return

    if subjects and (score or by):
        raise TermsiftError("--subjects ranks by its own counts, and takes neither --score nor --by.")

    from termsift.jobs.datasets import open_dataset

    with open_dataset(reading.open_labelled(paths), scheduler) as dataset:
        if subjects:
            _list_subjects(dataset, options, top or _TOP, output)
        else:
            _list_file(dataset, options, score, by, top or _TOP, output)


def _list_file(
    dataset: "TableDataset", options: TermOptions, score: str | None, by: str | None, top: int, output: Output
) -> None:
    from termsift.jobs.terms import SCORE, list_terms
    from termsift.report.file_terms import listing_document, listing_table, show_listing

    listing = list_terms(dataset, options.settings(whole_words=True), score or SCORE, top, by)
    output.deliver(show_listing(listing), listing_document(listing), listing_table(listing))


def _list_subjects(dataset: "TableDataset", options: TermOptions, top: int, output: Output) -> None:
    from termsift.jobs.subjects import find_subjects
    from termsift.jobs.train import train_model
    from termsift.report.subjects import show_subjects, subjects_document, subjects_table

    found = find_subjects(train_model(dataset, options.settings()).model, dataset, top)
    output.deliver(show_subjects(found), subjects_document(found), subjects_table(found))


def _is_model(path: str) -> bool:
    """By content, since a table may be JSON too. A damaged model is a model, for `load` to report."""
    from termsift.model.file import FORMAT

    if not Path(path).is_file():
        return False
    with Path(path).open("rb") as stream:
        start = stream.read(_MODEL_HEAD)
    return re.search(rb'"format"\s*:\s*"%b"' % FORMAT.encode(), start) is not None


def _list_model(path: str, top: int | None, output: Output) -> None:
    """The terminal gets the first terms of each class. JSON and a table get all, unless `top` is given."""
    from termsift.model.file import load
    from termsift.report.model_terms import show_model_terms

    listed = load(path).terms_by_class()
    document = {"classes": [{"label": label, "terms": terms[:top]} for label, terms in listed.items()]}
    rows = [{"class": label, **vars(term)} for label, terms in listed.items() for term in terms[:top]]
    cells = {name: [row[name] for row in rows] for name in ("class", "term", "weight", "texts")}
    output.deliver(show_model_terms(listed, top or _TOP), document, cells)
