"""Scores of training and evaluation, for the terminal and for JSON."""

from collections.abc import Iterator
from typing import Any

from rich.console import RenderableType

from termsift.core.progress import counted
from termsift.jobs.evaluate import Evaluation
from termsift.jobs.scores import Scores
from termsift.model.model import Model
from termsift.report.terminal import amount, percent, plain, table

_LEADING_TERMS = 8
_FEW_TEXTS = 20
_MATRIX_CLASSES = 12
_LISTED_CONFUSIONS = 15


def show_training(model: Model, scores: Scores | None) -> Iterator[RenderableType]:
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
    listed = model.leading_terms(_LEADING_TERMS)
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


def show_evaluation(evaluation: Evaluation) -> Iterator[RenderableType]:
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


def training_document(model: Model, scores: Scores | None) -> dict[str, Any]:
    return _scores_document(scores) | {
        "n_terms": len(model.terms_),
        "texts": model.training.texts,
        "texts_fitted": model.training.texts_fitted,
        "curve": model.training.curve,
        "leading_terms": {str(label): terms for label, terms in model.leading_terms(_LEADING_TERMS).items()},
    }


def evaluation_document(evaluation: Evaluation) -> dict[str, Any]:
    return _scores_document(evaluation.scores) | {
        "coverage": evaluation.coverage,
        "texts": evaluation.texts,
        "unmatched": evaluation.unmatched,
    }


def _scores_document(scores: Scores | None) -> dict[str, Any]:
    if scores is None:
        return {"macro_f1": None, "accuracy": None}
    labels = [entry.label for entry in scores.classes]
    cells = [
        {"label": labels[true], "prediction": labels[guess], "texts": texts}
        for true, guess, texts in scores.confusion
    ]
    return vars(scores) | {"confusion": cells}


def _headline(scores: Scores, source: str) -> RenderableType:
    baseline = scores.baseline
    return table(
        [source, "macro-F1", "accuracy"],
        [
            ["this model", plain(percent(scores.macro_f1), "bold"), percent(scores.accuracy)],
            [f"baseline: always {baseline.label}", percent(baseline.macro_f1), percent(baseline.accuracy)],
        ],
        "lr",
    )


def _class_rows(scores: Scores) -> Iterator[list[object]]:
    for entry in scores.classes:
        figures = map(percent, (entry.precision, entry.recall, entry.f1)) if entry.texts else "---"
        yield [entry.label, amount(entry.texts), *figures]


def _confusion(scores: Scores) -> RenderableType:
    labels = [entry.label for entry in scores.classes]
    if len(labels) > _MATRIX_CLASSES:
        errors = sorted((cell for cell in scores.confusion if cell[0] != cell[1]), key=lambda cell: -cell[2])
        rows = (
            [labels[true], labels[guess], amount(texts)] for true, guess, texts in errors[:_LISTED_CONFUSIONS]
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
