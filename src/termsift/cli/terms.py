"""The command that lists each class's terms."""

from typing import Annotated

from typer import Option

from termsift.cli.console import show
from termsift.cli.options import Json, ModelPath


def terms(
    model_path: ModelPath,
    top: Annotated[int, Option(metavar="N", min=1, help="Terms to show for each class.")] = 20,
    as_json: Json = False,
) -> None:
    """List the terms of each class."""
    from termsift.model.file import load
    from termsift.report.model_terms import show_model_terms

    listed = load(model_path).terms_by_class()
    document = {"classes": [{"label": label, "terms": terms} for label, terms in listed.items()]}
    show(show_model_terms(listed, top), document, as_json)
