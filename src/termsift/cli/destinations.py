"""Where results go: tables and pages beside the terminal, and the check that none replaces an input."""

import os
import sys
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import Annotated, Any

from typer import Option

import termsift
from termsift.cli.arguments import Guard, Json, text_option
from termsift.cli.console import share_terminal
from termsift.core import progress
from termsift.core.errors import TermsiftError
from termsift.core.results import Result, TableResult
from termsift.render import results
from termsift.render.wording import Wording


def _known(language: str) -> str:
    return Wording(language).language


Language = Annotated[str, Option(metavar="en|zh", callback=_known, help="The language of results and pages.")]
Force = Annotated[bool, Option("--force", help="Replace the output even if someone may have written in it.")]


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
        str | None, text_option("OUT", "Write a table too; - prints CSV instead.", "--output", "-o")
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
        from termsift.api.replacing import check_earlier_result

        if self.output == "-":
            share_terminal()
        if self.output is not None:
            if not self.force:
                check_earlier_result(self.output, result.to_columns())
            termsift.write(result, self.output, self.guard)
        if self.output != "-":
            if self.output is not None:
                progress.note(f"Wrote {self.output}.")
            self.show(result, top)


@dataclass(frozen=True)
class PageOptions:
    """What a command takes if it can also write its result as a page."""

    report: Annotated[str | None, text_option("PAGE", "Also write a report, as one HTML file.")] = None

    def check(self, *others: str | None) -> None:
        """Refuse, before any long work, a page that cannot be written or would replace one of `others`."""
        check_destination(self.report, *others)
        # A browser opens nothing else, and a forgotten name must not make a table the page.
        if self.report is not None and PurePath(self.report).suffix.lower() not in (".html", ".htm"):
            raise TermsiftError(
                f"A report is a web page. End its name in .html, which {self.report!r} does not."
            )

    def deliver(self, subject: Any, language: str, *names: str, X: Any = None) -> None:
        """Write the page, if one was asked for. Its title is the last part of each of the `names`."""
        if self.report is not None:
            title = Wording(language).join([PurePath(name).name for name in names])
            termsift.report(subject, X, language=language, title=title).save(self.report)
            progress.note(f"Wrote {self.report}.")


def check_destination(path: str | None, *inputs: str | None) -> None:
    """Refuse, before any long work, an output that cannot be written or would replace an input or a store."""
    from termsift.api.replacing import check_no_store

    if path is None:
        return
    target = Path(path)
    if path == "-" or target.is_dir():
        raise TermsiftError(f"Cannot write to {path!r}. Name a file.")
    if not target.parent.is_dir():
        raise TermsiftError(f"Cannot write {path}: there is no folder {target.parent}. Create it first.")
    for other in filter(None, inputs):
        if is_or_holds(other, target):
            harm = "write into" if Path(other).is_dir() else "replace"
            raise TermsiftError(
                f"Writing {path} would {harm} {other}, which this command also uses. Put it elsewhere."
            )
    check_no_store(path)


def check_model_destination(path: str, force: bool, *inputs: str | None) -> None:
    """As `check_destination`. Unless it is forced, a model replaces only another."""
    from termsift.api.replacing import check_earlier_model

    check_destination(path, *inputs)
    if not force:
        check_earlier_model(path)


def is_or_holds(other: str, target: Path) -> bool:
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
