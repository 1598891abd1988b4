"""Score a model on labelled rows."""

import operator
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from termsift.analysis.performance import Performance
from termsift.core import progress
from termsift.core.arrays import Array, Label
from termsift.core.errors import TermsiftError
from termsift.core.results import TableResult, columns_of
from termsift.core.wording import counted, first_few
from termsift.data.dataset import Batch, Dataset
from termsift.data.labels import UNLABELLED, LabelMatcher
from termsift.linear.metrics import confusion_cells
from termsift.model.model import Model

_THRESHOLDS = np.array([0, 0.3, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99])
_NAMED_LABELS = 10


@dataclass(frozen=True)
class Coverage:
    """The share of texts predicted with at least this confidence, and the accuracy on those."""

    min_confidence: float
    coverage: float
    accuracy: float


@dataclass(frozen=True, repr=False)
class Evaluation(TableResult, view="scores.show_evaluation"):
    """How well a model does on labelled texts. As a table, it has a row for each class.

    Attributes
    ----------
    macro_f1, accuracy
        From 0 to 1. Macro-F1 is the mean over the classes that have texts.
    scores
        Those two, the baseline, each class's precision, recall and F1, and the confusion matrix.
    coverage
        For rising confidences, the share of texts that reach each, and the accuracy on those.
    texts, unmatched
        How many texts were scored, and how many of them hold none of the model's terms.
    """

    scores: Performance
    coverage: list[Coverage]
    texts: int
    unmatched: int

    @property
    def macro_f1(self) -> float:
        return self.scores.macro_f1

    @property
    def accuracy(self) -> float:
        return self.scores.accuracy

    def to_columns(self) -> Mapping[str, Any]:
        return columns_of(
            list(map(vars, self.scores.classes)), ["label", "texts", "precision", "recall", "f1"]
        )

    def _document(self) -> Mapping[str, Any]:
        return self.scores.to_dict() | {
            "coverage": self.coverage,
            "texts": self.texts,
            "unmatched": self.unmatched,
        }


@dataclass
class _Counts:
    """What one pass counts. The counts of a dataset's parts add up to those of the whole."""

    confusion: Counter[tuple[Label, int]] = field(default_factory=Counter)  # by label and predicted class
    # (2, n_thresholds): the weight of the texts in each band of confidence, and of those that are right.
    bands: Array = field(default_factory=lambda: np.zeros((2, len(_THRESHOLDS))))
    n_rows: int = 0
    n_texts: int = 0
    n_unmatched: int = 0

    def __add__(self, other: "_Counts") -> "_Counts":
        return _Counts(*map(operator.add, vars(self).values(), vars(other).values()))


def evaluate_model(model: Model, dataset: Dataset) -> Evaluation:
    counts = dataset.total(partial(_count, model), "Evaluating")
    if not counts.confusion:
        raise TermsiftError(
            f"{dataset.name} has no row with a label{' and a weight above 0' if counts.n_texts else ''}."
        )
    if counts.n_rows > counts.n_texts:
        progress.warn(f"Left out {counted(counts.n_rows - counts.n_texts, 'row')} with no label.")

    matcher = LabelMatcher(model.classes_.tolist())
    labels, predicted = zip(*sorted(counts.confusion, key=lambda cell: str(cell[0])), strict=True)
    y, weights = (
        matcher.number(labels),
        np.array([counts.confusion[cell] for cell in zip(labels, predicted, strict=True)], float),
    )
    _check_labels(model, matcher.labels, set(y.tolist()))
    called, right = counts.bands[:, ::-1].cumsum(axis=1)[:, ::-1]
    coverage = [
        Coverage(float(threshold), float(above / called[0]), float(correct / above))
        for threshold, above, correct in zip(_THRESHOLDS, called, right, strict=True)
        if above and (threshold == 0 or threshold > 1 / len(model.classes_))
    ]
    scores = Performance.of(
        matcher.labels, confusion_cells(y, np.array(predicted), weights), int(model.priors_.argmax())
    )
    return Evaluation(scores, coverage, counts.n_texts, counts.n_unmatched)


def accuracy_of(model: Model, dataset: Dataset) -> float:
    """The accuracy alone, with no note and no check of the labels, as scikit-learn's `score` must give it."""
    called, right = dataset.total(partial(_count, model), "Evaluating").bands.sum(axis=1)
    return float(right / called)


def _count(model: Model, batches: Iterable[Batch]) -> _Counts:
    counts, matcher = _Counts(), LabelMatcher(model.classes_.tolist())
    for batch in batches:
        y = matcher.number(batch.labels)
        used = np.flatnonzero(y != UNLABELLED)
        y, weights, scored = y[used], batch.row_weights[used], model.score_texts(batch.texts_at(used))
        cells = confusion_cells(y, scored.predicted, weights)
        band = np.searchsorted(_THRESHOLDS, scored.probabilities.max(axis=1), "right") - 1
        counts += _Counts(
            Counter({(matcher.labels[true], guess): total for true, guess, total in cells}),
            np.array(
                [
                    np.bincount(band, part, len(_THRESHOLDS))
                    for part in (weights, weights * (y == scored.predicted))
                ]
            ),
            len(batch),
            len(y),
            int((scored.n_terms == 0).sum()),
        )
    return counts


def _check_labels(model: Model, labels: list[Label], seen: set[int]) -> None:
    n_known = len(model.classes_)
    known, strangers = (
        first_few(list(map(repr, part)), _NAMED_LABELS) for part in (labels[:n_known], labels[n_known:])
    )
    if min(seen) >= n_known:
        raise TermsiftError(
            f"None of the labels ({strangers}) is a class of the model ({known}). "
            "In a file, choose the column with `label=`, or translate the labels with `map=`."
        )
    if strangers:
        progress.warn(
            f"These labels are not classes of the model, so their rows count as errors: {strangers}."
        )
