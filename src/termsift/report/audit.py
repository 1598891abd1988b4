"""Likely label errors, for the terminal, for JSON and as a table."""

from collections.abc import Iterator
from typing import Any

from rich.console import RenderableType

from termsift.core.progress import counted
from termsift.files import free_name
from termsift.jobs.audit import Audit
from termsift.jobs.quotes import excerpt
from termsift.report.terminal import percent, plain, table

_TEXT_BYTES = 90


def show_audit(audit: Audit, n_shown: int) -> Iterator[RenderableType]:
    yield plain(
        f"Out-of-fold predictions disagree with {audit.disputed:,} of {counted(audit.texts, 'label')} "
        f"({percent(audit.disputed / audit.texts)}).",
        "bold",
    )
    if not (shown := audit.suspects[:n_shown]):
        return
    yield plain(
        "The least probable labels come first. Some are the model's own mistakes, more so further down."
    )
    yield ""
    yield table(
        ["where", "label", "suggested", "confidence", "text"],
        (
            [
                suspect.where,
                suspect.label,
                suspect.suggested,
                percent(suspect.confidence),
                excerpt(suspect.text, [], _TEXT_BYTES),
            ]
            for suspect in shown
        ),
        "lllrl",
    )


def audit_table(audit: Audit, columns: list[str]) -> dict[str, list[Any]]:
    """The input's own `columns`, and after them the findings."""
    cells = {name: [suspect.cells[name] for suspect in audit.suspects] for name in columns}
    for name in ("suggested", "confidence", "label_probability", "terms", "where"):
        values = [getattr(suspect, name) for suspect in audit.suspects]
        cells[free_name(name, cells)] = list(map("; ".join, values)) if name == "terms" else values
    return cells


def audit_document(audit: Audit) -> dict[str, Any]:
    suspects = [
        {name: value for name, value in vars(one).items() if name != "cells"} for one in audit.suspects
    ]
    return vars(audit) | {"suspects": suspects}
