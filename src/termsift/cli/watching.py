"""The command that watches the texts which come in."""

from typing import Annotated

from typer import Option

import termsift
from termsift.cli.arguments import (
    DayFirst,
    Files,
    ModelPath,
    ReadingOptions,
    Scheduler,
    Threads,
    load_model,
    text_option,
)
from termsift.cli.destinations import Output, PageOptions
from termsift.core import progress
from termsift.core.errors import TermsiftError


def monitor(
    model: ModelPath,
    files: Files,
    reading: ReadingOptions,
    page: PageOptions,
    output: Output,
    by: Annotated[list[str] | None, text_option("COL", "Group by this column. Repeat it for more.")] = None,
    date: Annotated[str | None, text_option("COL", "The column of dates.")] = None,
    against: Annotated[
        list[str] | None, text_option("FILE", "Earlier texts to compare with. Repeat it for more.")
    ] = None,
    period: Annotated[
        str | None, text_option("NAME", "day, week, month, quarter or year (what suits the dates).")
    ] = None,
    day_first: DayFirst = None,
    title: Annotated[str | None, text_option("TEXT", "The page's title (the files' names).")] = None,
    top: Annotated[int, Option(metavar="N", min=1, help="Subjects for each class.")] = 10,
    threads: Threads = -1,
    scheduler: Scheduler = None,
) -> None:
    """Say what is in new texts and what has changed, and whether the model still fits."""
    if title is not None and page.report is None:
        raise TermsiftError("--title names the page. Ask for one with --report.")
    inputs = model, *files, *(against or ())
    output.check(*inputs)
    page.check(output.output, *inputs)
    result = termsift.monitor(
        load_model(model, threads),
        reading.open(files, scheduler),
        by,
        date,
        reading.open(against, scheduler) if against else None,
        period=period,
        day_first=day_first,
        top=top,
    )
    if page.report is not None:
        result.save(page.report, output.language, title)
        progress.note(f"Wrote {page.report}.")
    output.deliver(result)


COMMANDS = (monitor,)
