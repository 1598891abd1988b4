"""What some scores show: how they compare with guessing, which classes are weak, and the commonest errors."""

from dataclasses import dataclass
from typing import Literal

from termsift.core.arrays import Label
from termsift.evaluation.performance import ClassScore, Performance
from termsift.linear.metrics import NO_TAG, Cell, Confusion
from termsift.linear.statistics import ratio

Grade = Literal["far", "clearly", "little", "no", "mixed", "unsure", "one_class"]

WEAK_F1 = 0.6
WEAK_GAP = 0.1  # below macro-F1
# The share of the way from guessing to a perfect score that earns each grade.
_GRADES: list[tuple[float, Grade]] = [(0.6, "far"), (0.25, "clearly"), (0.04, "little")]


@dataclass(frozen=True)
class Weakness:
    """A class with a low F1, and the class that its texts are most often taken for."""

    score: ClassScore
    mistaken_for: Label | None


def grade(scores: Performance) -> Grade:
    """How macro-F1 compares with guessing. Where it has no interval, the leading score stands in.

    It is "unsure" if the interval takes in guessing, and "mixed" if accuracy is under the baseline's.
    """
    n_present = sum(entry.texts > 0 for entry in scores.classes)
    if n_present < (1 if scores.of_tags else 2):
        return "no" if scores.of_tags else "one_class"
    score = scores.figures.get("macro_f1", scores.leading)
    chance = _chance_level(scores)
    gain = (score.value - chance) / (1 - chance) if chance < 1 else 0
    earned = [name for least, name in _GRADES if gain >= least]
    if not earned:
        return "no" if "macro_f1" in scores.figures else "unsure"
    if score.interval[0] <= chance:
        return "unsure"
    return "mixed" if scores.baseline and scores.leading.value < scores.baseline.accuracy else earned[0]


def weaknesses(scores: Performance) -> list[Weakness]:
    """The weak classes, first those in which most texts are at stake."""
    # The commonest mistake comes last, and so stays.
    mistaken_for = {
        true: scores.classes[predicted].label
        for true, predicted, _ in reversed(mistakes(scores))
        if predicted != NO_TAG
    }
    least_f1 = max(WEAK_F1, (scores.macro_f1 or 0) - WEAK_GAP)
    texts_at_stake = {
        k: (1 - entry.f1) * entry.texts
        for k, entry in enumerate(scores.classes)
        if entry.texts and entry.f1 is not None and entry.f1 < least_f1
    }
    worst_first = sorted(texts_at_stake, key=lambda k: -texts_at_stake[k])
    return [Weakness(scores.classes[k], mistaken_for.get(k)) for k in worst_first]


def mistakes(scores: Performance) -> list[Cell]:
    """The cells off the diagonal, fullest first."""
    return sorted((cell for cell in scores.confusion if cell[0] != cell[1]), key=lambda cell: -cell[2])


def _chance_level(scores: Performance) -> float:
    """What guessing gets of the score that `grade` uses: the baseline, or the predictions shuffled."""
    table = Confusion.recorded(scores.confusion, n_labels=len(scores.classes))
    actual, predicted = table.actual[0], table.n_predicted[0]
    right_by_chance = actual * predicted / scores.texts
    baseline = scores.baseline
    if "macro_f1" not in scores.figures:
        shuffled = 2 * right_by_chance.sum() / (actual + predicted).sum()
        return max(shuffled, baseline.accuracy if baseline else 0)
    shuffled = ratio(2 * right_by_chance, actual + predicted)[actual > 0].mean()
    return max(shuffled, baseline.macro_f1 or 0 if baseline else 0)
