"""The command that keeps texts in a store, and opens the page in which to label them."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

from typer import Argument

from termsift.cli.arguments import Classes, LabelledReading, Tags, flag, option
from termsift.cli.commands.serving import ignore_trace_settings
from termsift.cli.destinations import Display
from termsift.cli.help import Section
from termsift.cli.language_model import LanguageModelOptions
from termsift.core import progress
from termsift.core.errors import TermsiftError
from termsift.core.sqlite_files import is_database
from termsift.core.wording import counted

if TYPE_CHECKING:
    from termsift.api.labels import Labels, Run

_ASKED = 1000


@dataclass(frozen=True)
class AskingOptions(LanguageModelOptions):
    """What to ask a language model before the page opens."""

    ask: Annotated[
        int | None,
        option(
            "N",
            f"How many texts to have it label (default: {_ASKED}).",
            section=Section.LANGUAGE_MODEL,
            min=1,
        ),
    ] = None
    ban: Annotated[
        str | None,
        option("FILE", "Words not to ask it about, one to a line.", section=Section.LANGUAGE_MODEL),
    ] = None


def label(
    files: Annotated[list[str], Argument(metavar="FILE", help="Tables or folders to add, or a store.")],
    reading: LabelledReading,
    language_model: AskingOptions,
    display: Display,
    output: Annotated[
        str | None, option("STORE", "The store (default: FILE's name, ending in .labels).", "--output", "-o")
    ] = None,
    classes: Classes = None,
    tags: Tags = False,
    teacher: Annotated[
        str | None, option("NAME", "Also learn from this sentence encoder: auto, a name or a folder.")
    ] = None,
    port: Annotated[int | None, option("N", "The page's port.", min=0, max=65535)] = None,
    browser: Annotated[bool, flag("Open the page in a browser (default: on).")] = True,
    page: Annotated[bool, flag("Serve the page (default: on). Without it, only add to the store.")] = True,
    host: Annotated[
        str | None, option("ADDRESS", "Serve the page to colleagues on this address.", section=Section.TEAM)
    ] = None,
    labeller: Annotated[
        str | None, option("NAME", "The person who labels, or whose files these are.", section=Section.TEAM)
    ] = None,
    from_llm: Annotated[
        str | None,
        option("NAME", "The files are a log of this language model's labels.", section=Section.TEAM),
    ] = None,
    unfiltered: Annotated[
        bool,
        flag("That log has all the traffic, or a random sample of it.", "--unfiltered", section=Section.TEAM),
    ] = False,
    force: Annotated[
        bool,
        flag("Also import labels that their labeller has since changed.", "--force", section=Section.TEAM),
    ] = False,
    undo: Annotated[
        bool, flag("Take back the labels of the latest import.", "--undo", section=Section.TEAM)
    ] = False,
    discard: Annotated[
        int | None,
        option("RUN", "Take back the labels of one of its runs.", section=Section.LANGUAGE_MODEL, min=1),
    ] = None,
) -> None:
    """Label texts in your browser, or with a language model.

    Active learning chooses the texts that are most worth labelling. The texts and labels are kept in one
    file, called a store, which every other command can read.

    Examples:
      termsift label tickets.csv --classes billing,delivery,account
      termsift label tickets.labels --llm qwen3 \\
          --llm-url http://localhost:11434/v1
    """
    from termsift.api.labels import store_with
    from termsift.api.tables import read_classes

    if undo and (output or len(files) > 1 or not is_database(files[0])):
        raise TermsiftError("--undo takes the store alone: termsift label STORE --undo")
    if host is not None and not host.strip():
        raise TermsiftError("--host needs an address of this machine.")
    described = read_classes(classes) if classes else None
    # With a language model's files, the name is for the page alone.
    importer = {"from_llm": from_llm} if from_llm is not None else {"labeller": labeller}
    labels = store_with(
        files, reading.open, output, described, tags, force=force, unfiltered=unfiltered, **importer
    )
    if undo:
        n_labels = len(labels.store.undo(only_imports=True))
        progress.note(f"Took back {counted(n_labels, 'label')} of the latest import. Its rows stay.")
    if discard:
        labels.discard(discard)
    run = _ask(labels, language_model, teacher)
    failure = _failure_of(run) if run else None
    if run and failure:
        display.show(run)
        raise TermsiftError(failure)
    if page:
        if run:
            progress.note(str(run))
        ignore_trace_settings()
        from termsift.web.labelling import serve
        from termsift.web.session import Session

        with Session(labels, teacher, labeller) as session:
            serve(session, port, browser, host)
    display.show(run if run and not page else labels.summary())


def _ask(labels: "Labels", options: AskingOptions, teacher: str | None) -> "Run | None":
    """The record of the language model's run. None if no model was named, or it only proposed classes."""
    from termsift.api.tables import read_words

    if options.llm is None:
        return None
    return labels.ask(
        options.llm,
        options.ask or _ASKED,
        options.llm_url,
        options.yes,
        ban=read_words(options.ban) if options.ban else (),
        teacher=teacher,
        **options.client_keywords(),
    )


def _failure_of(run: "Run") -> str | None:
    """Why the command should exit with an error after this run, if it should."""
    if not run.is_finished:
        return f"Run {run.number} stopped early. Its answers are kept: ask again to go on from there."
    if run.texts and not run.labelled:
        return f"Run {run.number} labelled no text."
    if not run.texts and run.words_failed and not run.words:
        return f"Run {run.number} put no word in a class."
    return None
