"""Score a model on a labelled table, a batch at a time."""

import math
from collections import Counter
from dataclasses import dataclass

import numpy as np

from termsift.core import progress
from termsift.core.arrays import Array
from termsift.core.errors import TermsiftError
from termsift.core.limits import MAX_CLASSES
from termsift.core.progress import counted
from termsift.files import Batch, Table, label_key
from termsift.jobs.datasets import with_progress
from termsift.jobs.scores import Scores
from termsift.linear.metrics import confusion_cells
from termsift.model.model import Model, softmax
from termsift.model.records import Label

_THRESHOLDS = np.array([0, 0.3, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99])


@dataclass(frozen=True)
class Coverage:
    """The share of texts predicted with at least this confidence, and the accuracy on those."""

    min_confidence: float
    coverage: float
    accuracy: float


@dataclass(frozen=True)
class Evaluation:
    scores: Scores
    coverage: list[Coverage]
    texts: int
    unmatched: int  # texts that hold none of the model's terms


class ClassFinder:
    """Numbers a file's labels as a model's classes, and after those any that the model lacks."""

    def __init__(self, classes: list[Label]) -> None:
        self.labels = list(classes)
        self._by_spelling = {str(label): k for k, label in enumerate(self.labels)}
        self._by_key = {label_key(spelling): k for spelling, k in self._by_spelling.items()}

    def number(self, labels: list[str | None]) -> Array:
        """Each label's class, or -1 for None."""
        numbers = {label: self._find(label) for label in dict.fromkeys(labels) if label is not None}
        return np.array([-1 if label is None else numbers[label] for label in labels], int)

    def _find(self, label: str) -> int:
        k = self._by_spelling.get(label, self._by_key.setdefault(label_key(label), len(self.labels)))
        if k == len(self.labels):
            self.labels.append(label.strip())
        if len(self.labels) > 2 * MAX_CLASSES:
            raise TermsiftError(
                "Thousands of labels are not classes of the model. Is this the right label column?"
            )
        return k


def evaluate(model: Model, table: Table, weight_column: str | None = None) -> Evaluation:
    column = table.column(weight_column) if weight_column else None
    finder = ClassFinder(model.classes_.tolist())
    confusion: Counter[tuple[int, int]] = Counter()
    called, right = np.zeros((2, len(_THRESHOLDS)))
    n_rows = n_texts = n_unmatched = 0
    for batch in with_progress(table, "Evaluating"):
        y = finder.number(batch.labels)
        used = np.flatnonzero(y >= 0)
        y, weights = y[used], _weights(batch, column, used)
        scores, n_terms = model.score_texts([batch.texts[at] for at in used.tolist()])
        predicted = scores.argmax(axis=1)
        confusion.update(
            {(true, guess): total for true, guess, total in confusion_cells(y, predicted, weights)}
        )
        band = np.searchsorted(_THRESHOLDS, softmax(scores).max(axis=1), "right") - 1
        called += np.bincount(band, weights, len(called))
        right += np.bincount(band, weights * (y == predicted), len(right))
        n_rows, n_texts, n_unmatched = (
            n_rows + len(batch),
            n_texts + len(y),
            n_unmatched + int((n_terms == 0).sum()),
        )

    if not confusion:
        raise TermsiftError(
            f"{table.name} has no row with a label{' and a weight above 0' if column else ''}."
        )
    if n_rows > n_texts:
        progress.note(f"Left out {counted(n_rows - n_texts, 'row')} with no label.")
    _check_labels(model, finder.labels, {true for true, _ in confusion})
    cells = [(true, guess, float(total)) for (true, guess), total in confusion.items()]
    called, right = called[::-1].cumsum()[::-1], right[::-1].cumsum()[::-1]
    coverage = [
        Coverage(float(threshold), float(above / called[0]), float(correct / above))
        for threshold, above, correct in zip(_THRESHOLDS, called, right, strict=True)
        if above and (threshold == 0 or threshold > 1 / len(model.classes_))
    ]
    return Evaluation(
        Scores.of(finder.labels, cells, int(model.priors_.argmax())), coverage, n_texts, n_unmatched
    )


def _check_labels(model: Model, labels: list[Label], seen: set[int]) -> None:
    n_known = len(model.classes_)
    known = ", ".join(map(repr, labels[: min(n_known, 10)]))
    strangers = ", ".join(map(repr, labels[n_known : n_known + 10]))
    if min(seen) >= n_known:
        raise TermsiftError(
            f"None of the file's labels ({strangers}) is a class of the model ({known}). "
            "Choose the column with --label, or translate the labels with --map."
        )
    if strangers:
        progress.note(
            f"These labels are not classes of the model, so their rows count as errors: {strangers}."
        )


def _weights(batch: Batch, column: str | None, positions: Array) -> Array:
    if column is None:
        return np.ones(len(positions))
    weights = []
    for at in positions.tolist():
        cell = batch.cells[column][at]
        try:
            weights.append(float(cell))
        except (TypeError, ValueError, OverflowError):
            weights.append(math.nan)
        if not 0 <= weights[-1] < 1e100:
            raise TermsiftError(
                f"The weight in {batch.where(at)} is {cell!r}. Write a number of 0 or more, such as 0.5."
            )
    return np.array(weights)
