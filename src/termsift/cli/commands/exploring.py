"""The command that lists each class's terms."""

from typing import Annotated

from typer import Argument

import termsift
from termsift.cli.arguments import DayFirst, LabelledReading, Scheduler, Tags, flag, load_model, option
from termsift.cli.destinations import Output
from termsift.cli.option_groups import TermOptions
from termsift.core.errors import TermsiftError

_TOP = 20


def terms(
    paths: Annotated[
        list[str],
        Argument(metavar="MODEL|FILE...", help="A model, or tables of texts. --subjects takes both."),
    ],
    output: Output,
    options: TermOptions,
    reading: LabelledReading,
    top: Annotated[
        int | None,
        option("N", f"How many terms to list for each class (default: {_TOP}), or how many themes.", min=1),
    ] = None,
    score: Annotated[
        str | None, option("NAME", "The score that ranks a file's terms (default: chi2).")
    ] = None,
    by: Annotated[
        list[str] | None, option("COL", "Split a file's counts by this column. Repeat it for several.")
    ] = None,
    day_first: DayFirst = None,
    subjects: Annotated[
        bool, flag("List the things that each class talks about, such as battery or lid.", "--subjects")
    ] = False,
    themes: Annotated[bool, flag("List topics, as is done for a file with no labels.", "--themes")] = False,
    teacher: Annotated[
        str | None, option("NAME", "Find themes with this sentence encoder: auto, a name or a folder.")
    ] = None,
    tags: Tags = False,
    parts: Annotated[bool, flag("Show the terms that make up each of a model's words.", "--parts")] = False,
    scheduler: Scheduler = None,
) -> None:
    """List the keywords of each class, or the themes of a file.

    It takes a model, or a file of texts. If the file has no labels, it lists the themes.

    Examples:
      termsift terms model.json
      termsift terms reviews.csv --subjects --by product
    """
    from termsift.api.tables import is_model_file

    output.check(*paths, *options.files)
    models = list(filter(is_model_file, paths))
    files = [path for path in paths if path not in models]
    if len(models) > 1 or (models and files and not subjects):
        raise TermsiftError(
            f"{models[0]} is a model. Give one model or files of texts, not both, except with --subjects."
        )
    model = load_model(models[0]) if models else None
    if not files:
        for_files = (
            score,
            by,
            subjects,
            themes,
            teacher,
            tags,
            scheduler,
            reading != LabelledReading(),
            options,
        )
        if any(for_files) or day_first is not None:
            raise TermsiftError(
                f"{models[0]} is a model, which alone takes only --top, --parts, -o and --json. "
                "For the other options, give a file of texts."
            )
        output.deliver(termsift.terms(model, top=top, parts=parts))
        return
    if subjects and (score or themes or teacher or parts):
        raise TermsiftError(
            "--subjects ranks by its own counts, and takes no --score, --themes, --teacher or --parts."
        )
    table = reading.open(files, scheduler)
    shared = {"by": by, "day_first": day_first, "tags": tags, **options.read()}
    if subjects:
        output.deliver(termsift.subjects(table, model=model, top=top or _TOP, **shared))
    else:
        output.deliver(
            termsift.terms(table, top=top, score=score, themes=themes, teacher=teacher, parts=parts, **shared)
        )
