"""The command that keeps texts in a store, and opens the page in which to label them."""

from typing import Annotated

from typer import Argument, Option

from termsift.cli.arguments import LabelledReading, text_option
from termsift.cli.destinations import Display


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
) -> None:
    """Label texts in a page, and keep the labels in a store that every command reads."""
    from termsift.api.store_files import read_classes, store_with

    labels = store_with(files, reading.open, output, read_classes(classes) if classes else None, tags)
    if page:
        from termsift.api.labelling import Session
        from termsift.web.labelling import serve

        with Session(labels, teacher) as session:
            serve(session, port, browser)
    display.show(labels.summary())


COMMANDS = (label,)
