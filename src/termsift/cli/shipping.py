"""The commands that ship a model and replace it safely."""

from typing import Annotated

from typer import Option

from termsift.cli.arguments import ModelPath, load_model
from termsift.cli.destinations import check_destination
from termsift.core import progress


def export(
    model_path: ModelPath,
    output: Annotated[
        str,
        Option("--output", "-o", metavar="FILE", help="A .js or .mjs file for JavaScript; .py for Python."),
    ],
) -> None:
    """Write a model as one JavaScript or Python file that needs nothing else."""
    check_destination(output, model_path)
    written = load_model(model_path).export(output)
    progress.note(f"Wrote {' and '.join(map(str, written))}.")


COMMANDS = (export,)
