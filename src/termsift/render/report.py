"""The report, as one HTML page that needs nothing else."""

import html
import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from termsift.core.atomic import atomic_write
from termsift.core.replacing import check_replaceable, is_page
from termsift.core.results import Result
from termsift.core.wording import inert
from termsift.diagnostics.comparison import Comparison
from termsift.evaluation import findings
from termsift.evaluation.review import Review
from termsift.render.html import content
from termsift.render.html.chart import Chart
from termsift.render.html.rendering import render
from termsift.render.html.try_box import TryBox
from termsift.render.views import adaptation, ordered_evaluation, ordered_model, promises, scores
from termsift.render.views.comparison import score_table
from termsift.render.wording import Wording


@dataclass(frozen=True, repr=False)
class Report(Result):
    """A page about a model or a comparison of methods. A notebook shows it in a frame."""

    subject: Review | Comparison
    language: str
    title: str

    def to_html(self) -> str:
        """The whole page."""
        if isinstance(self.subject, Comparison):
            return _comparison_page(self.subject, self.title, self.language)
        return _model_page(self.subject, self.title, self.language)

    def save(self, path: str | os.PathLike[str], *, force: bool = False) -> None:
        """Write the page, whole or not at all. Without `force`, it replaces only a page of termsift's."""
        check_replaceable(path, is_page, force)
        page = self.to_html().encode()
        with atomic_write(path) as stream:
            stream.write(page)

    def in_language(self, language: str) -> "Report":
        """The same report in "en" or "zh"."""
        return replace(self, language=Wording(language).language)

    def _document(self) -> Mapping[str, Any]:
        return self.subject.to_dict()

    def __repr__(self) -> str:
        return inert(f"<termsift.Report on {self.title}: save it as an .html file>")

    def _repr_html_(self) -> str:
        return (
            f'<iframe title="termsift report" srcdoc="{html.escape(self.to_html())}" '
            'sandbox="allow-scripts allow-downloads" style="width:100%;height:70vh;border:0"></iframe>'
        )


def _comparison_page(comparison: Comparison, title: str, language: str) -> str:
    best = comparison.best
    return render(
        "comparison.html",
        Wording(language, is_command=True),
        name=title,
        comparison=comparison,
        table=score_table(comparison),
        chart=Chart.of(comparison.curves, best.method, best.terms),
    )


def _model_page(review: Review, title: str, language: str) -> str:
    model, cards = review.model, content.class_cards(review)
    curve = [] if model.is_edited else model.training.curve
    wording = Wording(language, model.gives_tags, is_command=True)
    return render(
        "report.html",
        wording,
        name=title,
        review=review,
        model=model,
        evidence=review.evidence,
        changes=review.changes,
        cards=cards,
        position=content.word_numbers(review),
        chart=Chart.of({"": curve}, "", len(model.terms_)) if curve else None,
        data=content.script_data(review, cards, wording),
        try_box=TryBox.of(model),
        content=content,
        findings=findings,
        views={
            "scores": scores,
            "adaptation": adaptation,
            "promises": promises,
            "ordered_evaluation": ordered_evaluation,
            "ordered_model": ordered_model,
        },
    )
