"""Add a model's predictions to a table, a batch at a time."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from termsift.core import progress
from termsift.core.errors import TermsiftError
from termsift.core.progress import counted
from termsift.files import Batch, check_output, free_name, write_table
from termsift.jobs.datasets import TableDataset, with_progress
from termsift.model.model import Model, softmax

_DECIDING_TERMS = 5
_DECIMALS = 4


@dataclass(frozen=True)
class Extras:
    """What to write beside each row's prediction and confidence."""

    top: int = 1
    probabilities: bool = False
    explain: bool = False
    min_confidence: float = 0.0

    def __post_init__(self) -> None:
        if self.top < 1:
            raise TermsiftError(f"--top is a number of classes, 1 or more; got {self.top}.")
        if not 0 <= self.min_confidence <= 1:
            raise TermsiftError(f"--min-confidence is a probability from 0 to 1; got {self.min_confidence}.")


@dataclass(frozen=True)
class Predicted:
    """The new columns for one batch."""

    columns: dict[str, Any]
    unmatched: int
    doubtful: int


def predict_texts(model: Model, extras: Extras, texts: list[str]) -> Predicted:
    scores, n_terms = model.score_texts(texts)
    chances = softmax(scores)
    ranked = scores.argmax(axis=1)[:, None] if extras.top == 1 else np.argsort(-scores, axis=1, kind="stable")
    columns: dict[str, Any] = {}
    for place, classes in enumerate(ranked.T[: extras.top], 1):
        names = ("prediction", "confidence") if place == 1 else (f"top{place}", f"top{place}_confidence")
        columns[names[0]] = model.classes_[classes].astype(object)
        columns[names[1]] = chances[np.arange(len(texts)), classes].round(_DECIMALS)
    doubtful = columns["confidence"] < extras.min_confidence
    columns["prediction"][doubtful] = None
    if extras.probabilities:
        columns |= {f"p_{label}": chances[:, k].round(_DECIMALS) for k, label in enumerate(model.classes_)}
    if extras.explain:
        columns["terms"] = [deciding_terms(model, text) for text in texts]
    return Predicted(columns, int((n_terms == 0).sum()), int(doubtful.sum()))


def deciding_terms(model: Model, text: str) -> str:
    explanation = model.explain(text)
    if not explanation.matched:
        return "(no term matched)"
    return "; ".join(
        f"{part.term} ({part.contribution:+.2f})" for part in explanation.contributions[:_DECIDING_TERMS]
    )


def predict(
    model: Model, dataset: TableDataset, output: str | None, extras: Extras, guard: bool = True
) -> int:
    """Write every row of the table, in order, with the new columns. Returns the number of rows."""
    check_output(output)
    table = dataset.table
    names = list(table.columns)
    for wanted in predict_texts(model, extras, []).columns:
        names.append(free_name(wanted, names))

    n_rows = n_unmatched = n_doubtful = 0
    with write_table(output, names, guard, table.types) as writer:
        for batch, predicted in _predictions(model, extras, dataset):
            writer.write(
                batch.cells | dict(zip(names[len(table.columns) :], predicted.columns.values(), strict=True))
            )
            n_rows += len(batch)
            n_unmatched += predicted.unmatched
            n_doubtful += predicted.doubtful
    if n_unmatched:
        progress.note(f"No term matched in {counted(n_unmatched, 'row')}, which got the class priors.")
    if n_doubtful:
        progress.note(
            f"Left {counted(n_doubtful, 'row')} of {n_rows:,} unlabelled, under the confidence asked for."
        )
    return n_rows


def _predictions(model: Model, extras: Extras, dataset: TableDataset) -> Iterator[tuple[Batch, Predicted]]:
    if dataset.client is None:
        for batch in with_progress(dataset.table, "Predicting"):
            yield batch, predict_texts(model, extras, batch.texts)
        return
    # Workers send back only the new columns. The rows that they belong to are read again here.
    parts = dataset.each_part(partial(_predict_batches, model, extras), "Predicting")
    yield from zip(dataset.table.batches(), (predicted for part in parts for predicted in part), strict=True)


def _predict_batches(model: Model, extras: Extras, batches: Iterable[Batch]) -> list[Predicted]:
    return [predict_texts(model, extras, batch.texts) for batch in batches]
