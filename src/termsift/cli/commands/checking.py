"""The commands that check labels and methods by cross-validation."""

import re
from typing import Annotated

from typer import Option

import termsift
from termsift.cli.arguments import Files, LabelledReading, Scheduler, Tags, option
from termsift.cli.destinations import Output, PageOptions
from termsift.cli.option_groups import ComparingOptions, TermOptions
from termsift.core import progress
from termsift.core.errors import TermsiftError

_PRINTED_SUSPECTS = 20
_SAVED_SUSPECTS = 10_000
_PREVIEWED_SUSPECTS = 5


def audit(
    files: Files,
    options: TermOptions,
    reading: LabelledReading,
    output: Output,
    tags: Tags = False,
    top: Annotated[
        int | None,
        option(
            "N",
            f"The most rows to list (default: {_PRINTED_SUSPECTS}, or {_SAVED_SUSPECTS:,} with -o).",
            min=1,
        ),
    ] = None,
    scheduler: Scheduler = None,
) -> None:
    """List the rows whose labels are most likely wrong.

    Examples:
      termsift audit reviews.csv -o suspects.xlsx
    """
    output.check(*files, *options.files)
    top = top or (_SAVED_SUSPECTS if output.output else _PRINTED_SUSPECTS)
    result = termsift.audit(reading.open(files, scheduler), tags=tags, top=top, **options.read())
    output.deliver(result, _PREVIEWED_SUSPECTS if output.output else top)
    if result.disputed > top:
        progress.note(f"Listed the first {top:,} of {result.disputed:,} rows. Raise --top for more.")


def compare(
    files: Files,
    options: ComparingOptions,
    reading: LabelledReading,
    output: Output,
    page: PageOptions,
    methods: Annotated[
        list[str] | None,
        option(
            "NAME,...", "The methods to compare, or all (default: seven of them).", "--methods", "--selector"
        ),
    ] = None,
    terms: Annotated[
        list[str] | None, option("N,...", "The numbers of terms to try (default: 50,100,300,1000,3000).")
    ] = None,
    tags: Annotated[bool, Option("--tags", hidden=True)] = False,
    scheduler: Scheduler = None,
) -> None:
    """Compare feature selection methods by cross-validation.

    Examples:
      termsift compare reviews.csv --methods auto,chi2 --terms 100,1000
    """
    output.check(*files, *options.files)
    page.check(output.output, *files, *options.files, force=output.force)
    names = _items(methods) if methods else None
    counts = list(map(_count, _items(terms))) if terms else None
    comparison = termsift.compare(
        reading.open(files, scheduler), methods=names, n_terms=counts, tags=tags, **options.read()
    )
    page.deliver(comparison, output.language, *files, force=output.force)
    output.deliver(comparison)


def _items(lists: list[str]) -> list[str]:
    return re.findall(r"[^,，\s]+", ",".join(lists))


def _count(text: str) -> int:
    if not re.fullmatch(r"[1-9][0-9]{0,11}", text):
        raise TermsiftError(
            f"Cannot read {text!r} as a term count. List whole numbers from 1 up, as in --terms 100,1000."
        )
    return int(text)
