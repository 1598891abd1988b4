"""The arguments that several commands take, and the options for reading a table."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import termsift
from termsift.api.options import INPUT_FORMATS
from termsift.cli.help import Section

if TYPE_CHECKING:
    from termsift.api.tables import Table


def option(metavar: str, help: str, *names: str, section: Section = Section.COMMON, **limits: Any) -> Any:
    """An option that takes a value. Its `help` says the default, if there is one."""
    return Option(*names, metavar=metavar, help=help, show_default=False, rich_help_panel=section, **limits)


def flag(help: str, *names: str, section: Section = Section.COMMON) -> Any:
    """An option that takes no value. Unless it is given `names`, it also has a form with --no-."""
    return Option(*names, help=help, show_default=False, rich_help_panel=section)


ModelPath = Annotated[str, Argument(metavar="MODEL", help="A model file.")]
Files = Annotated[list[str], Argument(metavar="FILE", help="Tables or folders. Use - for standard input.")]
Tags = Annotated[bool, flag("Multi-label: a text may have any number of labels.", "--tags")]
Classes = Annotated[
    str | None, option("A,B|FILE", "The names of the classes, or a file of names and descriptions.")
]
DayFirst = Annotated[
    bool | None, flag("Whether 7/3/2024 is in March, if no other date settles it.", section=Section.FILES)
]
Json = Annotated[bool, flag("Print the result as JSON.", "--json", section=Section.OUTPUT)]
Guard = Annotated[
    bool,
    flag(
        "Put an apostrophe before a CSV cell that a spreadsheet would run as a formula (default: on).",
        section=Section.OUTPUT,
    ),
]
Scheduler = Annotated[
    str | None,
    option("ADDRESS", "Let the Dask cluster at this address do the work.", section=Section.RESOURCES),
]
Threads = Annotated[
    int, option("N", "How many threads to use (default: -1, one for each core).", section=Section.RESOURCES)
]


@dataclass(frozen=True)
class ReadingOptions:
    """How to read a table of texts. The fields are keywords of `termsift.read`."""

    text: Annotated[
        list[str] | None,
        option(
            "COL",
            "The column of texts, or a JSON path such as data.text. Repeat it to join several.",
            section=Section.COLUMNS,
        ),
    ] = None
    encoding: Annotated[
        str | None, option("NAME", "The encoding, if it is not detected.", section=Section.FILES)
    ] = None
    format: Annotated[
        str | None, option("NAME", f"The format: {', '.join(INPUT_FORMATS)}.", section=Section.FILES)
    ] = None
    sheet: Annotated[str | None, option("NAME", "The sheet of a workbook.", section=Section.FILES)] = None
    header: Annotated[
        bool | None, flag("Whether the first row names the columns.", section=Section.FILES)
    ] = None
    separator: Annotated[
        str | None, option("TEXT", "What stands between the cells, such as @ or ' '.", section=Section.FILES)
    ] = None
    quotes: Annotated[
        bool | None, flag("Whether a quoted cell may contain line breaks.", section=Section.FILES)
    ] = None
    skip_damaged: Annotated[
        bool, flag("Skip texts with damaged bytes, and count them.", "--skip-damaged", section=Section.FILES)
    ] = False

    def open(self, paths: Sequence[str], scheduler: str | None = None) -> "Table":
        return termsift.read(paths, **vars(self), scheduler=scheduler)


@dataclass(frozen=True)
class LabelledReading(ReadingOptions):
    """How to read a table of texts and labels."""

    label: Annotated[
        str | None,
        option(
            "COL", "The column of labels, a JSON path, or several columns as A,B.", section=Section.COLUMNS
        ),
    ] = None
    map: Annotated[
        str | None,
        option("OLD=NEW,...", "Rename labels. OLD= alone leaves those rows out.", section=Section.COLUMNS),
    ] = None
    label_from_name: Annotated[
        bool, flag("Use each file's name as its label.", "--label-from-name", section=Section.COLUMNS)
    ] = False
    whole_labels: Annotated[
        bool, flag("Read a label such as a,b as one class.", "--whole-labels", section=Section.COLUMNS)
    ] = False
    tag_separator: Annotated[
        str | None, option("TEXT", "What stands between the tags in one cell.", section=Section.COLUMNS)
    ] = None
    finished: Annotated[
        bool | None,
        flag(
            "With tags: whether empty cells at the end of the file mean no tags, or no label yet.",
            section=Section.COLUMNS,
        ),
    ] = None


def load_model(path: str, threads: int = -1) -> "termsift.Model":
    model = termsift.load(path)
    model.n_jobs = threads
    return model
