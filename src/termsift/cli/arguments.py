"""The arguments that several commands take, and the options for reading a table."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import termsift
from termsift.api.options import INPUT_FORMATS

if TYPE_CHECKING:
    from termsift.api.tables import Table

ModelPath = Annotated[str, Argument(metavar="MODEL", help="A model file.")]
Files = Annotated[list[str], Argument(metavar="FILE", help="Tables or folders; - is standard input.")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
DayFirst = Annotated[bool | None, Option(help="Whether 7/3/2024 is in March, if no other date settles it.")]
Guard = Annotated[bool, Option(help="Put an apostrophe before a CSV cell that a spreadsheet would run.")]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Let a Dask cluster read the files.")]
Threads = Annotated[int, Option(metavar="N", help="Threads to use; -1 is one for each core.")]


def text_option(metavar: str, help: str, *names: str) -> Any:
    return Option(*names, metavar=metavar, help=help, show_default=False)


@dataclass(frozen=True)
class ReadingOptions:
    """How to read a table of texts. The fields are keywords of `termsift.read`."""

    text: Annotated[
        list[str] | None,
        text_option("COL", "The text column, or a path such as data.text. Repeat it to join several."),
    ] = None
    encoding: Annotated[str | None, text_option("NAME", "The encoding, if it cannot be told.")] = None
    format: Annotated[str | None, text_option("NAME", f"One of {', '.join(INPUT_FORMATS)}.")] = None
    sheet: Annotated[str | None, text_option("NAME", "The sheet of a workbook.")] = None
    header: Annotated[bool | None, Option(help="Whether the first row names the columns.")] = None
    separator: Annotated[str | None, text_option("TEXT", "What stands between cells, such as @ or ' '.")] = (
        None
    )
    quotes: Annotated[bool | None, Option(help="Whether a quoted cell may hold line breaks.")] = None
    skip_damaged: Annotated[
        bool, Option("--skip-damaged", help="Go on past damaged texts, and count them.")
    ] = False

    def open(self, paths: Sequence[str], scheduler: str | None = None) -> "Table":
        return termsift.read(paths, **vars(self), scheduler=scheduler)


@dataclass(frozen=True)
class LabelledReading(ReadingOptions):
    """How to read a table of texts and labels."""

    label: Annotated[str | None, text_option("COL", "The label column, a path, or several as in A,B.")] = None
    map: Annotated[str | None, text_option("OLD=NEW,...", "Rename labels; OLD= drops the rows.")] = None
    label_from_name: Annotated[bool, Option("--label-from-name", help="Each file's name is its label.")] = (
        False
    )
    whole_labels: Annotated[bool, Option("--whole-labels", help="Keep a label such as a,b as one class.")] = (
        False
    )
    tag_separator: Annotated[str | None, text_option("TEXT", "What joins the tags in a cell.")] = None
    finished: Annotated[bool | None, Option(help="Whether the rows below the last tag were judged.")] = None


def load_model(path: str, threads: int = -1) -> "termsift.Model":
    model = termsift.load(path)
    model.n_jobs = threads
    return model
