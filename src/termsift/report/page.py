"""The report, as one HTML page that needs nothing else."""

from collections.abc import Sequence
from pathlib import PurePath
from typing import TYPE_CHECKING, Any

from termsift.core import progress
from termsift.core.atomic import atomic_write
from termsift.jobs.review import Review
from termsift.report.html import content, findings
from termsift.report.html.chart import Chart
from termsift.report.html.rendering import render
from termsift.report.html.wording import Wording

if TYPE_CHECKING:
    from termsift.adapt.changes import Changes
    from termsift.jobs.compare import Comparison


def model_page(review: Review, name: str, language: str = "en") -> str:
    """`name` is the model's file, of which the page shows only the last part."""
    return render("model.html", language, **_model_values(review, name, language), changes=None)


def adaptation_page(review: Review, changes: "Changes", name: str, language: str = "en") -> str:
    """The page of an adapted model, which opens with what adapting changed."""
    return render("model.html", language, **_model_values(review, name, language), changes=changes)


def comparison_page(comparison: "Comparison", files: Sequence[str], language: str = "en") -> str:
    best = comparison.best
    return render(
        "comparison.html",
        language,
        name=Wording(language).join([PurePath(file).name for file in files]),
        comparison=comparison,
        near={(cell.method, cell.terms) for cell in comparison.within_noise},
        chart=Chart.of(comparison.curves, best.method, best.terms),
    )


def write_page(page: str, path: str) -> None:
    with atomic_write(path) as stream:
        stream.write(page.encode())
    progress.note(f"Wrote {path}.")


def _model_values(review: Review, name: str, language: str) -> dict[str, Any]:
    model, cards = review.model, content.class_cards(review)
    curve = model.training.curve
    return {
        "name": PurePath(name).name,
        "review": review,
        "model": model,
        "evidence": review.evidence,
        "cards": cards,
        "position": {term: at for at, term in enumerate(model.terms_)},
        "chart": Chart.of({"": curve}, "", len(model.terms_)) if curve else None,
        "data": content.script_data(review, cards, Wording(language)),
        "content": content,
        "findings": findings,
    }
