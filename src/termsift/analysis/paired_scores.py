"""Two models' scores on the same labelled texts, and whether each change is beyond noise.

The tests are paired. If the models are equally good, each text on which they differ was as likely to go
either way, and texts on which they agree say nothing. A class is treated as a tag that excludes the others.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import bdtr, ndtr

from termsift.core.arrays import Array, Label
from termsift.linear.metrics import ratio

# The chance that equally good models give any significant loss. Each of the two overall scores gets a
# quarter of it, and the classes whose answers changed share the other half.
FALSE_ALARMS = 0.05
_ROUNDING = 1e-9


class Outcome(NamedTuple):
    """The positions of a text's true labels, and of those that each model gave it."""

    true: frozenset[int]
    old: frozenset[int]
    new: frozenset[int]


@dataclass(frozen=True)
class ScoreChange:
    """A score from 0 to 1 for each model. The p-value is one-sided, in the direction of the change."""

    old: float
    new: float
    p_value: float
    significant: bool

    @property
    def is_loss(self) -> bool:
        return self.significant and self.new < self.old


@dataclass(frozen=True)
class ClassScoreChange:
    """A class's F1, and what changed it. Precision and recall are the old model's and then the new one's."""

    label: Label
    texts: int
    f1: ScoreChange
    precision: tuple[float, float]
    recall: tuple[float, float]
    found: int  # its texts that only the new model gives it
    lost: int  # its texts that only the old model gave it


@dataclass(frozen=True)
class PairedScores:
    """Macro-F1 is over the classes that have texts. With one class to a text, micro-F1 is accuracy."""

    texts: int
    macro_f1: ScoreChange
    micro_f1: ScoreChange
    fixed: int  # texts that only the new model gets wholly right
    broken: int  # texts that only the old one did
    classes: list[ClassScoreChange]  # significant losses, significant gains, the rest; each largest first

    @property
    def is_worse(self) -> bool:
        return any(one.is_loss for one in (self.macro_f1, self.micro_f1, *(one.f1 for one in self.classes)))


def paired_scores(
    outcomes: Mapping[Outcome, int], distinct: Mapping[Outcome, int], labels: Sequence[Label]
) -> PairedScores:
    """From the number of rows with each outcome, and of different texts where the models disagree.

    Copies of a text flip together, so they count in the scores but only once in the tests.
    """
    # For each label: its texts, and then for each model the true positives and the false positives.
    counts = np.zeros((5, len(labels)), int)
    for (true, old, new), n in outcomes.items():
        for row, members in enumerate((true, old & true, new & true, old - true, new - true)):
            counts[row, list(members)] += n
    texts, right, wrong = counts[0], counts[1:3], counts[3:]
    f1, sizes = ratio(2 * right, texts + right + wrong), texts + right.mean(axis=0) + wrong.mean(axis=0)
    micro = ratio(2 * right.sum(axis=1), (texts + right + wrong).sum(axis=1))

    # F1 rises exactly when (2 - F) · true positives gained > F · false positives gained, for the pooled F.
    pooled, overall = ratio(2 * right.mean(axis=0), sizes), ratio(2 * right.mean(axis=0).sum(), sizes.sum())
    stakes = ratio(np.array([2 - pooled, -pooled]), sizes) * (texts > 0)
    flips, repeats = _Flips.of(distinct), np.array(list(distinct.values()), int)
    macro_effects = flips.sign * stakes[flips.is_false, flips.label]
    micro_effects = flips.sign * np.where(flips.is_false, -overall, 2 - overall)
    macro_f1, micro_f1 = (
        _change(
            scores,
            _sum_test(np.bincount(flips.outcome, effects, len(repeats)), repeats, scores),
            FALSE_ALARMS / 4,
        )
        for scores, effects in (
            (f1.sum(axis=1) / max(np.count_nonzero(texts), 1), macro_effects),
            (micro, micro_effects),
        )
    )

    # For each label, true and false positives, lost and gained.
    moves = np.zeros((len(labels), 2, 2), int)
    np.add.at(moves, (flips.label, flips.is_false, (flips.sign + 1) // 2), repeats[flips.outcome])
    level = FALSE_ALARMS / 2 / max(int((moves.any(axis=(1, 2)) & (texts > 0)).sum()), 1)
    found, lost, fixed, broken = Counter[int](), Counter[int](), 0, 0
    for (true, old, new), n in outcomes.items():
        found.update(dict.fromkeys(true & new - old, n))
        lost.update(dict.fromkeys(true & old - new, n))
        fixed, broken = fixed + n * (new == true != old), broken + n * (old == true != new)
    precision, recall = ratio(right, right + wrong).T.tolist(), ratio(right, texts).T.tolist()
    classes = [
        ClassScoreChange(
            labels[k],
            int(texts[k]),
            _change(f1[:, k], _class_test(moves[k], pooled[k], f1[:, k]), level),
            tuple(precision[k]),
            tuple(recall[k]),
            found[k],
            lost[k],
        )
        for k in np.flatnonzero(texts).tolist()
    ]
    classes.sort(key=lambda one: (not one.f1.is_loss, not one.f1.significant, -abs(one.f1.new - one.f1.old)))
    return PairedScores(sum(outcomes.values()), macro_f1, micro_f1, fixed, broken, classes)


class _Flips(NamedTuple):
    """An entry for each label that only one of the models gives in an outcome."""

    outcome: Array
    label: Array
    is_false: Array  # 1 if the text lacks the label, and else 0
    sign: Array  # 1 if it is the new model that gives it, and else -1

    @staticmethod
    def of(outcomes: Mapping[Outcome, int]) -> "_Flips":
        entries = [
            (at, label, label not in true, 1 if label in new else -1)
            for at, (true, old, new) in enumerate(outcomes)
            for label in old ^ new
        ]
        return _Flips(*np.array(entries, int).reshape(-1, 4).T)


def _change(scores: Array, p_value: float, level: float) -> ScoreChange:
    old, new = scores.tolist()
    return ScoreChange(old, new, p_value, p_value <= level and old != new)


def _sum_test(effects: Array, repeats: Array, scores: Array) -> float:
    """The chance that texts' effects with random signs go as far in the direction in which the scores moved.

    It is the normal approximation, less the largest effect, so that a handful of texts prove nothing.
    """
    if not effects.any():
        return 1.0
    total = np.sign(scores[1] - scores[0]) * (effects @ repeats)
    return float(ndtr((abs(effects).max() - total) / np.sqrt(effects**2 @ repeats)))


def _class_test(moves: Array, pooled: float, scores: Array) -> float:
    """The exact chance of as large a change in one class's F1. `moves` is true and false by lost and gained.

    Twelve of twelve texts lost, with nothing else changed, is one chance in 2 ** 12:

    >>> round(1 / _class_test(np.array([[12, 0], [0, 0]]), 0.8, np.array([0.9, 0.7])))
    4096
    """
    if scores[0] == scores[1]:
        return 1.0
    # A gain for the new model is a loss for the old one.
    (lost, found), (cleared, added) = (moves if scores[1] < scores[0] else moves[:, ::-1]).tolist()
    chances = np.diff(bdtr(np.arange(lost + found + 1), lost + found, 0.5), prepend=0)
    # For each number of texts found, the most false positives that can be cleared with as large a loss.
    most = np.floor(cleared + (found - np.arange(len(chances))) * (2 - pooled) / pooled + _ROUNDING)
    enough = bdtr(most.clip(0, cleared + added).astype(int), cleared + added, 0.5) * (most >= 0)
    return float(min(chances @ enough, 1))
