"""Views of how good a model, a method or some labels are."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from rich.console import RenderableType
from rich.text import Text

from termsift.analysis.performance import Performance, mistakes
from termsift.analysis.quotes import excerpt
from termsift.core.wording import counted
from termsift.model.training_record import CurvePoint
from termsift.render.blocks import Layout, amount, percent, plain, table

if TYPE_CHECKING:
    from termsift.analysis.audit import Audit
    from termsift.analysis.comparison import Comparison, Entry
    from termsift.analysis.evaluation import Evaluation
    from termsift.analysis.training_summary import TrainingSummary


_FEW_TEXTS = 20
_TEXT_BYTES = 90
_SUSPECTS = 20
_MARKS = {"best": ("*", "bold"), "within noise": ("~", "cyan"), "worse": (" ", "")}
_MATRIX_CLASSES = 12
_LISTED_CONFUSIONS = 15


def show_training(summary: TrainingSummary, layout: Layout) -> Iterator[RenderableType]:
    model, scores = summary.model, summary.scores
    training = model.training
    yield plain(
        f"{counted(len(model.terms_), 'term')} for {counted(len(model.classes_), 'class')}, "
        f"from {counted(training.texts, 'text')}",
        "bold",
    )
    if training.texts_fitted < training.texts:
        yield plain(
            f"All were tallied, and the weights were fitted on a sample of {training.texts_fitted:,} rows."
        )
    if scores is None:
        yield plain("There are too few different texts to score the model.")
        return

    yield ""
    yield _headline(scores, "cross-validated" if training.folds > 1 else "on held-out texts")
    if sum(entry.texts for entry in scores.classes) < _FEW_TEXTS:
        yield plain("With so few different texts, these scores say next to nothing.")
    yield ""
    listed = summary.leading_terms
    yield table(
        ["class", "texts", "precision", "recall", "F1", "leading terms"],
        (
            [*row, " · ".join(listed[entry.label])]
            for entry, row in zip(scores.classes, _class_rows(scores), strict=True)
        ),
        "lrrrrl",
    )
    for goal, other in (("recall", "precision"), ("precision", "recall")):
        for label, level in training.settings.get(goal, {}).items():
            entry = next(entry for entry in scores.classes if str(entry.label).casefold() == label.casefold())
            yield ""
            yield plain(
                f"The boundary of {label!r} is set for a {goal} of {percent(level)}. Held-out {goal} is "
                f"{percent(getattr(entry, goal))}, at a {other} of {percent(getattr(entry, other))}."
            )


def show_evaluation(evaluation: Evaluation, layout: Layout) -> Iterator[RenderableType]:
    scores = evaluation.scores
    yield _headline(scores, counted(evaluation.texts, "text"))
    yield ""
    yield table(["class", "texts", "precision", "recall", "F1"], _class_rows(scores), "lr")
    yield ""
    yield _confusion(scores)
    yield ""
    yield table(
        ["min. confidence", "coverage", "accuracy"],
        (
            [f"{row.min_confidence:.2f}", percent(row.coverage), percent(row.accuracy)]
            for row in evaluation.coverage
        ),
        "r",
    )
    if evaluation.unmatched:
        yield ""
        yield plain(
            f"No term matched in {counted(evaluation.unmatched, 'text')}, which got the class priors."
        )


def show_audit(audit: Audit, layout: Layout) -> Iterator[RenderableType]:
    yield plain(
        f"Out-of-fold predictions disagree with {audit.disputed:,} of {counted(audit.texts, 'label')} "
        f"({percent(audit.disputed / audit.texts)}).",
        "bold",
    )
    if not (shown := audit.suspects[: layout.top or _SUSPECTS]):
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


def show_comparison(comparison: Comparison, layout: Layout) -> Iterator[RenderableType]:
    def cell(method: str, point: CurvePoint) -> Text:
        mark, style = _MARKS[comparison.standing(method, point)]
        return plain(f"{mark}{100 * point.macro_f1:.1f} ±{100 * point.spread:4.1f}", style)

    best, smallest = comparison.best, comparison.smallest
    n_folds = len(comparison.fold_scores[best.method][0])
    yield plain(
        f"Macro-F1 on {counted(comparison.texts, 'text')}, ± its standard deviation over {n_folds} folds",
        "bold",
    )
    yield table(
        ["method \\ terms", *(f"{point.terms:,}" for point in comparison.curves[best.method])],
        ([method, *(cell(method, point) for point in curve)] for method, curve in comparison.curves.items()),
        "lr",
    )
    yield ""
    yield plain(f"* The best: {_described(best)}.")
    if smallest != best:
        yield plain(f"~ Within noise of the best. The smallest is {_described(smallest)}.")
    elif comparison.within_noise:
        yield plain("~ Within noise of the best.")
    yield layout.hint(f'For the best, train with `selector="{best.method}"` `n_terms={best.terms}`')


def _described(cell: Entry) -> str:
    return f"{cell.method} with {counted(cell.terms, 'term')}, at {percent(cell.macro_f1)}"


def _headline(scores: Performance, source: str) -> RenderableType:
    baseline = scores.baseline
    return table(
        [source, "macro-F1", "accuracy"],
        [
            ["this model", plain(percent(scores.macro_f1), "bold"), percent(scores.accuracy)],
            [f"baseline: always {baseline.label}", percent(baseline.macro_f1), percent(baseline.accuracy)],
        ],
        "lr",
    )


def _class_rows(scores: Performance) -> Iterator[list[object]]:
    for entry in scores.classes:
        figures = map(percent, (entry.precision, entry.recall, entry.f1)) if entry.texts else "---"
        yield [entry.label, amount(entry.texts), *figures]


def _confusion(scores: Performance) -> RenderableType:
    labels = [entry.label for entry in scores.classes]
    if len(labels) > _MATRIX_CLASSES:
        rows = (
            [labels[true], labels[guess], amount(texts)]
            for true, guess, texts in mistakes(scores)[:_LISTED_CONFUSIONS]
        )
        return table(["most confused: label", "predicted as", "texts"], rows, "llr")
    cells = {(true, guess): texts for true, guess, texts in scores.confusion}
    # Many long names do not fit across a terminal, so the columns are numbered after the rows.
    is_wide = sum(len(str(label)) + 2 for label in labels) > 50
    across = [f"({k + 1})" if is_wide else label for k, label in enumerate(labels)]
    return table(
        ["confusion: label \\ predicted", *across],
        (
            [
                f"({true + 1}) {label}" if is_wide else label,
                *(amount(cells.get((true, guess), 0)) for guess in range(len(labels))),
            ]
            for true, label in enumerate(labels)
        ),
        "lr",
    )
