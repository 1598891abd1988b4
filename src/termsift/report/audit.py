"""Likely label errors, for the terminal and for JSON."""

from collections.abc import Iterator
from typing import Any

from rich.console import RenderableType

from termsift.core.progress import counted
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
    yield plain("The least probable labels come first. Further down, more are the model's own mistakes.")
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


def audit_document(audit: Audit) -> dict[str, Any]:
    suspects = [
        {name: value for name, value in vars(one).items() if name != "cells"} for one in audit.suspects
    ]
    return vars(audit) | {"suspects": suspects}
