"""Each class's subjects, for the terminal, for JSON and as a table."""

from collections.abc import Iterator
from typing import Any

from rich.console import RenderableType

from termsift.core.progress import counted
from termsift.jobs.subjects import ClassSubjects
from termsift.report.terminal import plain, table


def show_subjects(found: list[ClassSubjects]) -> Iterator[RenderableType]:
    for entry in found:
        yield plain(f"{entry.label}: subjects in {counted(entry.texts, 'text')}", "bold")
        rows = [[subject.word, f"{subject.texts:,}", subject.quotes[0]] for subject in entry.subjects]
        yield table(["subject", "texts", "for example"], rows, "lrl") if rows else plain("No noun recurs.")
        yield ""


def subjects_table(found: list[ClassSubjects]) -> dict[str, list[Any]]:
    rows = [
        (entry.label, subject.word, subject.texts, "\n".join(map(str, subject.quotes)))
        for entry in found
        for subject in entry.subjects
    ]
    return {
        name: [row[at] for row in rows] for at, name in enumerate(("class", "subject", "texts", "quotes"))
    }


def subjects_document(found: list[ClassSubjects]) -> dict[str, Any]:
    def subjects(entry: ClassSubjects) -> list[dict[str, Any]]:
        return [vars(subject) | {"quotes": list(map(str, subject.quotes))} for subject in entry.subjects]

    return {"classes": [vars(entry) | {"subjects": subjects(entry)} for entry in found]}
