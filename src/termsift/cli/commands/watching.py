"""The command that watches the texts which come in."""

from typing import Annotated

import termsift
from termsift.cli.arguments import (
    DayFirst,
    Files,
    ModelPath,
    ReadingOptions,
    Scheduler,
    Threads,
    load_model,
    option,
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
    by: Annotated[
        list[str] | None, option("COL", "Group the texts by this column. Repeat it for several.")
    ] = None,
    date: Annotated[str | None, option("COL", "The column of dates.")] = None,
    against: Annotated[
        list[str] | None, option("FILE", "Earlier texts to compare with. Repeat it for several.")
    ] = None,
    period: Annotated[
        str | None, option("NAME", "day, week, month, quarter or year (default: what suits the dates).")
    ] = None,
    day_first: DayFirst = None,
    title: Annotated[str | None, option("TEXT", "The report's title (default: the files' names).")] = None,
    top: Annotated[int, option("N", "How many subjects to list for each class (default: 10).", min=1)] = 10,
    threads: Threads = -1,
    scheduler: Scheduler = None,
) -> None:
    """Track the classes in new texts, and test them for drift.

    Examples:
      termsift monitor model.json new.csv --date date --report monitor.html
    """
    if title is not None and page.report is None:
        raise TermsiftError("--title names the page. Ask for one with --report.")
    inputs = model, *files, *(against or ())
    output.check(*inputs)
    page.check(output.output, *inputs, force=output.force)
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
        result.save(page.report, output.language, title, force=output.force)
        progress.note(f"Wrote {page.report}.")
    output.deliver(result)
