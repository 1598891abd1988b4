"""How good some predictions are, class by class and beside always guessing the commonest class."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from termsift.core.arrays import Array
from termsift.linear.metrics import ratio
from termsift.model.model import Model
from termsift.model.records import Label

Cell = tuple[int, int, float]


@dataclass(frozen=True)
class ClassScore:
    label: Label
    precision: float
    recall: float
    f1: float
    texts: float


@dataclass(frozen=True)
class Baseline:
    """Always predicting `label`, the commonest class in training."""

    label: Label
    macro_f1: float
    accuracy: float


@dataclass(frozen=True)
class Scores:
    """Macro-F1 is the mean over the classes that have texts."""

    macro_f1: float
    accuracy: float
    baseline: Baseline
    classes: list[ClassScore]
    confusion: list[Cell]  # (true class, predicted class, texts), as positions in `classes`, without zeros

    @staticmethod
    def of(labels: Sequence[Label], confusion: list[Cell], majority: int) -> "Scores":
        true, predicted, weights = map(np.array, zip(*confusion, strict=True))
        actual = np.bincount(true, weights, len(labels))

        def figures(calls: Array) -> tuple[Array, Array, Array, float]:
            called, right = (
                np.bincount(calls, weights, len(labels)),
                np.bincount(true, weights * (true == calls), len(labels)),
            )
            return (
                ratio(right, called),
                ratio(right, actual),
                ratio(2 * right, actual + called),
                float(right.sum() / actual.sum()),
            )

        precision, recall, f1, accuracy = figures(predicted)
        *_, baseline_f1, baseline_accuracy = figures(np.full_like(true, majority))
        return Scores(
            macro_f1=float(f1[actual > 0].mean()),
            accuracy=accuracy,
            baseline=Baseline(labels[majority], float(baseline_f1[actual > 0].mean()), baseline_accuracy),
            classes=list(
                map(ClassScore, labels, precision.tolist(), recall.tolist(), f1.tolist(), actual.tolist())
            ),
            confusion=sorted(confusion),
        )

    @staticmethod
    def held_out(model: Model) -> "Scores | None":
        """The scores that training measured, if it did."""
        confusion = model.training.confusion
        return (
            Scores.of(model.classes_.tolist(), confusion, int(model.priors_.argmax())) if confusion else None
        )
