"""What some scores come to in plain words: a grade, the weak classes and the commonest mistakes."""

from dataclasses import dataclass
from typing import Literal

from termsift.jobs.scores import Cell, ClassScore, Scores
from termsift.model.records import Label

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


def grade(scores: Scores) -> Literal["far", "clearly", "little", "no"]:
    baseline = scores.baseline.macro_f1
    gain = (scores.macro_f1 - baseline) / (1 - baseline) if baseline < 1 else 0
    return next((name for least, name in _GRADES if gain >= least), "no")


def weaknesses(scores: Scores) -> list[Weakness]:
    """The weak classes, first those in which most texts are at stake."""
    mistaken_for = {true: scores.classes[guess].label for true, guess, _ in reversed(mistakes(scores))}
    weak = [
        Weakness(entry, mistaken_for.get(k))
        for k, entry in enumerate(scores.classes)
        if entry.texts and entry.f1 < max(WEAK_F1, scores.macro_f1 - WEAK_GAP)
    ]
    return sorted(weak, key=lambda found: (found.score.f1 - 1) * found.score.texts)


def mistakes(scores: Scores) -> list[Cell]:
    """The cells off the diagonal, fullest first."""
    return sorted((cell for cell in scores.confusion if cell[0] != cell[1]), key=lambda cell: -cell[2])
