"""The command that keeps texts in a store, and opens the page in which to label them."""

from typing import Annotated

from typer import Argument, Option

from termsift.cli.arguments import LabelledReading, text_option
from termsift.cli.destinations import Display
from termsift.core import progress
from termsift.core.errors import TermsiftError

_ASKED = 1000


def label(
    files: Annotated[list[str], Argument(metavar="FILE", help="Tables or folders to add, or a store.")],
    reading: LabelledReading,
    display: Display,
    output: Annotated[
        str | None, text_option("STORE", "The store; by default FILE's name with .labels.", "--output", "-o")
    ] = None,
    classes: Annotated[
        str | None, text_option("A,B|FILE", "The classes, or a file of their names and descriptions.")
    ] = None,
    tags: Annotated[bool, Option("--tags", help="Each text has any number of labels.")] = False,
    teacher: Annotated[str | None, text_option("NAME", "An encoder that helps to learn, or auto.")] = None,
    port: Annotated[
        int | None, Option(metavar="N", min=0, max=65535, help="The page's port.", show_default=False)
    ] = None,
    browser: Annotated[bool, Option(help="Open the page in a browser.")] = True,
    page: Annotated[bool, Option(help="Serve the page; without it, only add to the store.")] = True,
    llm: Annotated[
        str | None, text_option("MODEL", "A language model to label texts first, or to propose classes.")
    ] = None,
    llm_url: Annotated[str | None, text_option("URL", "Its server. There is no default.")] = None,
    ask: Annotated[
        int | None, Option(metavar="N", min=1, help=f"Texts to ask it about ({_ASKED}).", show_default=False)
    ] = None,
    ban: Annotated[str | None, text_option("FILE", "Words not to ask it about, one to a line.")] = None,
    yes: Annotated[bool, Option("--yes", help="Send to another machine without asking first.")] = False,
    discard: Annotated[
        int | None, Option(metavar="RUN", min=1, help="Take back what one run answered.", show_default=False)
    ] = None,
) -> None:
    """Label texts in a page, and keep the labels in a store that every command reads."""
    from termsift.api.store_files import read_classes, store_with
    from termsift.api.tables import read_words

    if llm is None and (llm_url or ask or ban or yes):
        raise TermsiftError("--llm-url, --ask, --ban and --yes are for a language model. Name it with --llm.")
    labels = store_with(files, reading.open, output, read_classes(classes) if classes else None, tags)
    if discard:
        labels.discard(discard)
    run = None
    if llm is not None:
        run = labels.ask(
            llm, ask or _ASKED, llm_url, yes, ban=read_words(ban) if ban else (), teacher=teacher
        )
    if page:
        if run:
            progress.note(str(run))
        from termsift.api.labelling import Session
        from termsift.web.labelling import serve

        with Session(labels, teacher) as session:
            serve(session, port, browser)
    display.show(run if run and not page else labels.summary())


COMMANDS = (label,)
