"""The commands that carry a model to a new domain."""

import re
from dataclasses import dataclass, replace
from typing import Annotated, Any

from typer import Argument, Option

from termsift.cli.console import share_terminal, show
from termsift.cli.options import (
    Files,
    Guard,
    Json,
    LabelledReading,
    ModelOptions,
    ModelPath,
    Reading,
    Threads,
    check_destination,
    text_option,
)
from termsift.cli.reviewing import PageOptions
from termsift.core import progress
from termsift.core.errors import TermsiftError
from termsift.files import Table, label_key, read_words

_NAMED_CLASSES = 12
# A label may hold commas, so a pair ends at the comma that follows its number.
_SHARE = re.compile(r"(.+?)[=＝]\s*([0-9]+\.?[0-9]*|\.[0-9]+)\s*([%％]?)\s*(?:[,，]\s*|$)")


@dataclass(frozen=True)
class BayesFlags:
    """The settings of --method adapted-bayes. None leaves one at its default."""

    general_terms: Annotated[
        str | None, text_option("N|FILE", "adapted-bayes: how many general terms (200), or a list of them.")
    ] = None
    soft_labels: Annotated[
        bool | None, Option("--soft-labels/--hard-labels", help="adapted-bayes: count texts by probability.")
    ] = None
    hold_mix: Annotated[bool | None, Option(help="adapted-bayes: --no-hold-mix is the published form.")] = (
        None
    )
    alpha: Annotated[float | None, text_option("X", "adapted-bayes: FCE's smoothing of rates (0.0001).")] = (
        None
    )
    beta: Annotated[float | None, text_option("X", "adapted-bayes: FCE's smoothing of their gap (1).")] = None
    delta: Annotated[float | None, text_option("X", "adapted-bayes: how fast the source fades (0.2).")] = None

    def given(self) -> dict[str, Any]:
        given = {name: value for name, value in vars(self).items() if value is not None}
        if (terms := self.general_terms) is not None:
            given["general_terms"] = int(terms) if terms.isdecimal() else read_words(terms)
        return given


@dataclass(frozen=True)
class TargetReading:
    """How to read the target, where it differs from the source."""

    target_text: Annotated[list[str] | None, text_option("COL", "As --text, for the target alone.")] = None
    target_sheet: Annotated[str | None, text_option("NAME", "As --sheet, for the target alone.")] = None
    target_encoding: Annotated[str | None, text_option("NAME", "As --encoding, for the target alone.")] = None

    def open(self, path: str, shared: Reading) -> Table:
        own = {name.removeprefix("target_"): value for name, value in vars(self).items() if value}
        return replace(shared, **own).open([path])


def suggest(
    model_path: ModelPath,
    files: Files,
    output: Annotated[
        str, Option("--output", "-o", metavar="OUT", help="The sheet to write: .csv or .xlsx.")
    ],
    reading: Reading,
    rows: Annotated[int, Option("--rows", "-n", metavar="N", help="How many rows to suggest.")] = 50,
    force: Annotated[bool, Option("--force", help="Replace OUT even if it holds labels.")] = False,
    guard: Guard = True,
    threads: Threads = -1,
) -> None:
    """Write the rows of a new domain that are most worth labelling."""
    from termsift.jobs.suggest import write_suggestions
    from termsift.model.file import load

    check_destination(None if output == "-" else output, model_path, *files)
    model = load(model_path)
    model.n_jobs = threads
    if output == "-":
        share_terminal()
    n_rows, column = write_suggestions(model, reading.open(files), output, rows, guard, force)
    names = ", ".join(map(str, model.classes_[:_NAMED_CLASSES]))
    more = ", ..." * (len(model.classes_) > _NAMED_CLASSES)
    progress.note(
        f"Wrote {progress.counted(n_rows, 'row')} to {'standard output' if output == '-' else output}. "
        f"Fill in the column {column!r} ({names}{more}), then pass the sheet to termsift adapt --labels."
    )


def adapt(
    source: Annotated[str, Argument(metavar="SOURCE", help="The labelled texts of the old domain.")],
    target: Annotated[str, Argument(metavar="TARGET", help="The new domain's texts; labels are ignored.")],
    output: Annotated[str, Option("--output", "-o", metavar="MODEL", help="The model file to write.")],
    options: ModelOptions,
    bayes: BayesFlags,
    reading: LabelledReading,
    target_reading: TargetReading,
    page: PageOptions,
    labels: Annotated[str | None, text_option("FILE", "Labelled target texts, as from suggest.")] = None,
    class_mix: Annotated[str | None, text_option("A=P,...", "Each class's share of the target.")] = None,
    method: Annotated[
        str | None, text_option("NAME", "self-training (the default) or adapted-bayes.")
    ] = None,
    new_class: Annotated[
        list[str] | None, text_option("LABEL", "A label that is a new class, though it looks misspelt.")
    ] = None,
    top: Annotated[int, Option(metavar="N", min=0, help="How many terms of each kind to show.")] = 10,
    as_json: Json = False,
) -> None:
    """Carry a model to a new domain, with no labels there or a few."""
    from termsift.jobs.adapt import adapt_tables, plan_recipe
    from termsift.jobs.datasets import TableDataset
    from termsift.jobs.review import review_model
    from termsift.model.file import load
    from termsift.report.adaptation import adaptation_document, show_adaptation
    from termsift.report.page import adaptation_page, write_page

    lists = options.dictionary, options.stop_words, options.ban, options.keep, bayes.general_terms
    check_destination(output, source, target, labels, *lists)
    page.check(output, source, target, labels, options.like, *lists)
    if [source, target, labels].count("-") > 1:
        raise TermsiftError("Only one input can be standard input. Save the others as files.")
    recipe = plan_recipe(
        method,
        None if class_mix is None else parse_class_mix(class_mix),
        replace(options, like=None).given(),
        bayes.given(),
        load(options.like) if options.like else None,
    )
    tables = reading.open_labelled([source]), target_reading.open(target, reading)
    result = adapt_tables(*tables, recipe, labels, new_class or ())
    result.model.save(output)
    progress.note(f"Wrote {output}.")
    if page.report:
        review = review_model(result.model, TableDataset(tables[1]))
        write_page(adaptation_page(review, result.changes, output, page.language), page.report)
    show(show_adaptation(result, top), adaptation_document(result), as_json)


def parse_class_mix(text: str) -> dict[str, float]:
    """Read `--class-mix`.

    >>> parse_class_mix("good=0.8, late, or lost = 20%")
    {'good': 0.8, 'late, or lost': 0.2}
    """
    pairs = list(_SHARE.finditer(text))
    if not pairs or "".join(pair[0] for pair in pairs) != text:
        raise TermsiftError(f"Cannot read --class-mix {text}. Write it as in positive=0.8,negative=0.2.")
    if len({label_key(pair[1]) for pair in pairs}) < len(pairs):
        raise TermsiftError("--class-mix names a class twice. Give each one share.")
    return {pair[1].strip(): float(pair[2]) / (100 if pair[3] else 1) for pair in pairs}
