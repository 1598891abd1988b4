"""The command that lists each class's terms."""

from typing import Annotated

from typer import Argument, Option

import termsift
from termsift.cli.arguments import DayFirst, LabelledReading, Scheduler, load_model, text_option
from termsift.cli.destinations import Output
from termsift.cli.option_groups import TermOptions
from termsift.core.errors import TermsiftError

_TOP = 20


def terms(
    paths: Annotated[
        list[str],
        Argument(
            metavar="MODEL|FILE...", help="A model or tables; both with --subjects. - is standard input."
        ),
    ],
    output: Output,
    options: TermOptions,
    reading: LabelledReading,
    top: Annotated[
        int | None,
        Option(metavar="N", min=1, help=f"Terms for each class ({_TOP}), or themes.", show_default=False),
    ] = None,
    score: Annotated[str | None, text_option("NAME", "What to rank a file's terms by (chi2).")] = None,
    by: Annotated[
        list[str] | None, text_option("COL", "Split a file's counts by this column. Repeat it for more.")
    ] = None,
    day_first: DayFirst = None,
    subjects: Annotated[
        bool, Option("--subjects", help="List what each class of a file is about instead.")
    ] = False,
    themes: Annotated[
        bool, Option("--themes", help="List a file's themes instead, as for one with no labels.")
    ] = False,
    teacher: Annotated[
        str | None, text_option("NAME", "An encoder that finds themes by meaning, or auto.")
    ] = None,
    tags: Annotated[bool, Option("--tags", help="Each text has any number of tags.")] = False,
    parts: Annotated[bool, Option("--parts", help="Show the terms behind each of a model's words.")] = False,
    scheduler: Scheduler = None,
) -> None:
    """List the terms of each class, from a model or from labelled texts; or the themes of unlabelled ones."""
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


COMMANDS = (terms,)
