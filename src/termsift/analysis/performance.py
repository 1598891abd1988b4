"""How good some predictions are: class by class, beside a baseline, and in plain words."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from termsift.core.arrays import Array, Label
from termsift.linear.metrics import ratio
from termsift.model.model import Model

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
class Performance:
    """Macro-F1 is the mean over the classes that have texts."""

    macro_f1: float
    accuracy: float
    baseline: Baseline
    classes: list[ClassScore]
    confusion: list[Cell]  # (true class, predicted class, texts), as positions in `classes`, without zeros

    @staticmethod
    def of(labels: Sequence[Label], confusion: list[Cell], majority: int) -> "Performance":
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
        return Performance(
            macro_f1=float(f1[actual > 0].mean()),
            accuracy=accuracy,
            baseline=Baseline(labels[majority], float(baseline_f1[actual > 0].mean()), baseline_accuracy),
            classes=list(
                map(ClassScore, labels, precision.tolist(), recall.tolist(), f1.tolist(), actual.tolist())
            ),
            confusion=sorted(confusion),
        )

    def to_dict(self) -> dict[str, Any]:
        """Its part of a result's `to_dict`, in which the confusion matrix names its classes."""
        labels = [entry.label for entry in self.classes]
        cells = [
            {"label": labels[true], "prediction": labels[guess], "texts": texts}
            for true, guess, texts in self.confusion
        ]
        return vars(self) | {"confusion": cells}

    @staticmethod
    def held_out(model: Model) -> "Performance | None":
        """The scores that training measured, if it did."""
        confusion = model.training.confusion
        return (
            Performance.of(model.classes_.tolist(), confusion, int(model.priors_.argmax()))
            if confusion
            else None
        )


# The share of the way from the baseline's macro-F1 to a perfect one that earns each grade.
_GRADES: list[tuple[float, Literal["far", "clearly", "little"]]] = [
    (0.6, "far"),
    (0.25, "clearly"),
    (0.04, "little"),
]
WEAK_F1 = 0.6
WEAK_GAP = 0.1  # below macro-F1


@dataclass(frozen=True)
class Weakness:
    score: ClassScore
    mistaken_for: Label | None


def grade(scores: Performance) -> Literal["far", "clearly", "little", "no"]:
    baseline = scores.baseline.macro_f1
    gain = (scores.macro_f1 - baseline) / (1 - baseline) if baseline < 1 else 0
    return next((name for least, name in _GRADES if gain >= least), "no")


def weaknesses(scores: Performance) -> list[Weakness]:
    """The weak classes, first those in which most texts are at stake."""
    mistaken_for = {true: scores.classes[guess].label for true, guess, _ in reversed(mistakes(scores))}
    weak = [
        Weakness(entry, mistaken_for.get(k))
        for k, entry in enumerate(scores.classes)
        if entry.texts and entry.f1 < max(WEAK_F1, scores.macro_f1 - WEAK_GAP)
    ]
    return sorted(weak, key=lambda found: (found.score.f1 - 1) * found.score.texts)


def mistakes(scores: Performance) -> list[Cell]:
    """The cells off the diagonal, fullest first."""
    return sorted((cell for cell in scores.confusion if cell[0] != cell[1]), key=lambda cell: -cell[2])
