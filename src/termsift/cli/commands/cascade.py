"""The command that puts a cascade before a language model, and the options that `serve` shares with it."""

from dataclasses import dataclass
from typing import Annotated

from typer import Option

import termsift
from termsift.cli.arguments import Files, Guard, ReadingOptions, Threads, flag, option
from termsift.cli.console import share_terminal
from termsift.cli.destinations import Display, Force, check_destination
from termsift.cli.help import Section
from termsift.cli.language_model import LanguageModelOptions
from termsift.core import progress
from termsift.core.errors import TermsiftError
from termsift.core.wording import counted


@dataclass(frozen=True)
class CascadeOptions(LanguageModelOptions):
    """The keywords of `termsift.Cascade`."""

    classes: Annotated[
        str | None,
        option(
            "A,B|FILE",
            "For a new store: the names of the classes, or a file of names and descriptions.",
            section=Section.CASCADE,
        ),
    ] = None
    tags: Annotated[
        bool, flag("Multi-label: a text may have any number of labels.", "--tags", section=Section.CASCADE)
    ] = False
    max_error: Annotated[
        float | None,
        option(
            "P",
            "The share of all texts whose answer may differ from the language model's (default: 0.03).",
            section=Section.CASCADE,
        ),
    ] = None
    teacher: Annotated[
        str | None,
        option(
            "NAME",
            "Try this sentence encoder before the language model: auto, a name or a folder.",
            section=Section.CASCADE,
        ),
    ] = None
    ask: Annotated[
        int | None,
        option(
            "N", "The most texts to send in this run (default: no limit).", section=Section.CASCADE, min=0
        ),
    ] = None

    def open(self, store: str, threads: int, patient: bool = True) -> "termsift.Cascade":
        from termsift.api.tables import read_classes

        if self.llm is None:
            raise TermsiftError(
                "A cascade needs a language model. Name it with --llm, and its server with --llm-url."
            )
        keywords = self.client_keywords()
        if self.max_error is not None:
            keywords["max_error"] = self.max_error
        return termsift.Cascade(
            self.llm,
            store,
            classes=read_classes(self.classes) if self.classes else None,
            tags=self.tags,
            teacher=self.teacher,
            url=self.llm_url,
            yes=self.yes,
            ask=self.ask,
            patient=patient,
            n_jobs=threads,
            **keywords,
        )


def cascade(
    files: Files,
    store: Annotated[
        str,
        Option(
            "--store",
            metavar="STORE",
            help="The store that keeps the language model's answers. It is made if needed.",
        ),
    ],
    options: CascadeOptions,
    reading: ReadingOptions,
    display: Display,
    output: Annotated[str, option("OUT", "The table to write (default: print CSV).", "--output", "-o")] = "-",
    guard: Guard = True,
    force: Force = False,
    threads: Threads = -1,
) -> None:
    """Label texts, sending only the unsure ones to a language model.

    termsift learns from the language model's answers, and answers by itself where it is sure enough to keep
    --max-error. If some texts get no answer, the exit status is 2, and running it again goes on from there.

    Examples:
      termsift cascade tickets.csv --store tickets.labels -o answers.csv \\
          --classes billing,delivery,account \\
          --llm qwen3 --llm-url http://localhost:11434/v1
    """
    prints = output == "-"
    if prints and display.as_json:
        raise TermsiftError("--json and the table would both print. Give the table a file with -o.")
    if not prints:
        check_destination(output, store, options.classes)
    table = reading.open(files)
    opened = options.open(store, threads)
    if prints:
        share_terminal()
    n_unanswered = opened.write(table, output, guard, force=force)
    if prints:
        progress.note(str(opened.summary().in_language(display.language)))
    else:
        progress.note(f"Wrote {output}.")
        display.show(opened.summary())
    if n_unanswered:
        raise TermsiftError(
            f"The output is incomplete: its column 'cause' says why {counted(n_unanswered, 'text')} got no "
            "answer. Run the command again to go on. No stored answer is paid for twice."
        )
