"""Where results go: tables and pages beside the terminal, and the check that none replaces an input."""

import os
import sys
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import Annotated, Any

import termsift
from termsift.cli.arguments import Guard, Json, flag, option
from termsift.cli.console import share_terminal
from termsift.cli.help import Section
from termsift.core import progress
from termsift.core.errors import TermsiftError
from termsift.core.replacing import check_no_store, check_replaceable, is_page
from termsift.core.results import Result, TableResult
from termsift.render import results
from termsift.render.wording import Wording


def _known(language: str) -> str:
    return Wording(language).language


Language = Annotated[
    str,
    option(
        "en|zh", "The language of results and pages (default: en).", section=Section.OUTPUT, callback=_known
    ),
]
Force = Annotated[
    bool,
    flag(
        "Replace the output even if it holds something other than an earlier result.",
        "--force",
        section=Section.OUTPUT,
    ),
]


@dataclass(frozen=True)
class Display:
    """What a command takes if it prints a result."""

    language: Language = "en"
    as_json: Json = False

    def show(self, result: Result, top: int | None = None) -> None:
        """Print it for people or for programs. `top` is how many entries of a long list people get."""
        share_terminal()
        if self.as_json:
            print(results.as_json(result, sys.stdout.encoding))
        else:
            print(results.as_printed(result, self.language, top, sys.stdout.isatty()))


@dataclass(frozen=True)
class Output(Display):
    """What a command takes if its result is a table."""

    output: Annotated[
        str | None,
        option("OUT", "Also write the result as a table. Use - to print it as CSV.", "--output", "-o"),
    ] = None
    guard: Guard = True
    force: Force = False

    def check(self, *inputs: str | None) -> None:
        from termsift.api.tables import check_output

        if self.output != "-":
            check_destination(self.output, *inputs)
            check_output(self.output)
        elif self.as_json:
            raise TermsiftError("--json and -o - would both print. Leave one out, or give -o a file name.")

    def deliver(self, result: TableResult, top: int | None = None) -> None:
        """One result in up to two forms: as a table, and for people or for `--json`."""
        if self.output == "-":
            share_terminal()
        if self.output is not None:
            termsift.write(result, self.output, self.guard, force=self.force)
        if self.output != "-":
            if self.output is not None:
                progress.note(f"Wrote {self.output}.")
            self.show(result, top)


@dataclass(frozen=True)
class PageOptions:
    """What a command takes if it can also write its result as a page."""

    report: Annotated[str | None, option("PAGE", "Also write a report to this HTML file.")] = None

    def check(self, *others: str | None, force: bool) -> None:
        """Refuse, before any long work, a page that cannot be written or would replace one of `others`."""
        if self.report is None:
            return
        check_destination(self.report, *others)
        # A browser opens nothing else, and a forgotten name must not make a table the page.
        if PurePath(self.report).suffix.lower() not in (".html", ".htm"):
            raise TermsiftError(
                f"A report is a web page. End its name in .html, which {self.report!r} does not."
            )
        check_replaceable(self.report, is_page, force)

    def deliver(self, subject: Any, language: str, *names: str, X: Any = None, force: bool) -> None:
        """Write the page, if one was asked for. Its title is the last part of each of the `names`."""
        if self.report is not None:
            title = Wording(language).join([PurePath(name).name for name in names])
            termsift.report(subject, X, language=language, title=title).save(self.report, force=force)
            progress.note(f"Wrote {self.report}.")


def check_destination(path: str | None, *inputs: str | None) -> None:
    """Refuse, before any long work, an output that cannot be written or would replace an input or a store."""
    if path is None:
        return
    target = Path(path)
    if path == "-" or target.is_dir():
        raise TermsiftError(f"Cannot write to {path!r}. Name a file.")
    if not target.parent.is_dir():
        raise TermsiftError(f"Cannot write {path}: there is no folder {target.parent}. Create it first.")
    for other in filter(None, inputs):
        if _is_or_holds(other, target):
            harm = "write into" if Path(other).is_dir() else "replace"
            raise TermsiftError(
                f"Writing {path} would {harm} {other}, which this command also uses. Put it elsewhere."
            )
    check_no_store(path)


def check_model_destination(path: str, force: bool, *inputs: str | None) -> None:
    """As `check_destination`. Unless it is forced, a model replaces only another."""
    from termsift.api.tables import is_model_file

    check_destination(path, *inputs)
    check_replaceable(path, is_model_file, force)


def _is_or_holds(other: str, target: Path) -> bool:
    if other == "-":
        with suppress(OSError):
            return os.path.samestat(os.fstat(0), target.stat())
    elif Path(other).is_dir():
        # A new table in a folder of tables would be read as input next time.
        is_data = target.exists() or target.suffix.lower() not in (".json", ".html", ".htm")
        return is_data and target.resolve().is_relative_to(Path(other).resolve())
    with suppress(OSError):
        return target.samefile(other)
    return target.resolve() == Path(other).resolve()
