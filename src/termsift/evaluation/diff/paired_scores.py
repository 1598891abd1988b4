"""Two models' scores on the same labelled texts, and whether each change is beyond noise.

Every score gets the same paired test. The two overall scores share half of the chance of a false alarm, and
the classes whose answers changed share the other half, each by Holm's method.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from termsift.core.arrays import Array, Label
from termsift.linear.metrics import Confusion, f1_gaps
from termsift.linear.statistics import ALPHA, Interval, PairedGap, as_interval, holm


@dataclass(frozen=True)
class ScoreChange:
    """A score from 0 to 1 for each model. The p-value is one-sided, in the direction of the change."""

    old: float
    new: float
    p_value: float
    significant: bool  # allowing for the number of tests
    interval: Interval  # 95%, for `new - old`
    is_worse: bool  # whether it is a significant loss, and larger than the tolerance

    @property
    def is_loss(self) -> bool:
        return self.significant and self.new < self.old

    @property
    def possible_loss(self) -> float:
        """The largest loss that these texts do not rule out."""
        return max(0.0, -self.interval[0])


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
    """Copies of a text count once. With one class to a text, micro-F1 is accuracy."""

    texts: int
    macro_f1: ScoreChange  # over the classes that have texts
    micro_f1: ScoreChange
    fixed: int  # rows that only the new model gets wholly right, copies and all
    broken: int  # rows that only the old one did
    classes: list[ClassScoreChange]  # significant losses, significant gains, the rest; each largest first
    untested: list[Label]  # the models' labels that no text has
    copies: int  # the rows that were not counted again
    tolerance: float  # in points
    language_models: Sequence[str] = ()  # if any gave labels, the scores are only agreement with those

    @property
    def is_worse(self) -> bool:
        return any(one.is_worse for one in (self.macro_f1, self.micro_f1, *(one.f1 for one in self.classes)))


def paired_scores(
    y: Any, old: Any, new: Any, texts: Array, rows: Array, labels: Sequence[Label], tolerance: float
) -> PairedScores:
    """Both models' scores, with a test of each change.

    `y`, `old` and `new` are sparse and boolean, shape (n_cases, n_labels): a class is a tag that excludes the
    others. `texts` and `rows` say how many different texts and rows each case stands for.
    """
    before, after, both = (Confusion.of(y, given, texts) for given in (old, new, old * new))
    macro, micro, by_class = f1_gaps(y, old, new, texts, squares=texts)
    macro_f1, micro_f1 = _tested(
        np.array([[table.macro_f1, table.micro_f1] for table in (before, after)]),
        PairedGap(*np.transpose([macro, micro])),
        tolerance,
    )
    f1 = _tested(np.array([before.f1, after.f1]), by_class, tolerance)
    precisions, recalls = (before.precision, after.precision), (before.recall, after.recall)
    everything = [
        ClassScoreChange(
            label,
            texts=int(before.actual[0, k]),
            f1=f1[k],
            precision=(float(precisions[0][k]), float(precisions[1][k])),
            recall=(float(recalls[0][k]), float(recalls[1][k])),
            found=int(after.right[0, k] - both.right[0, k]),
            lost=int(before.right[0, k] - both.right[0, k]),
        )
        for k, label in enumerate(labels)
    ]
    classes = [one for one in everything if one.texts]
    classes.sort(key=lambda one: (not one.f1.is_loss, not one.f1.significant, -abs(one.f1.new - one.f1.old)))
    was_right, is_right = ((y != given).sum(axis=1) == 0 for given in (old, new))
    return PairedScores(
        int(texts.sum()),
        macro_f1,
        micro_f1,
        fixed=int(rows[is_right & ~was_right].sum()),
        broken=int(rows[was_right & ~is_right].sum()),
        classes=classes,
        untested=[one.label for one in everything if not one.texts],
        copies=int(rows.sum() - texts.sum()),
        tolerance=tolerance,
    )


def _tested(scores: Array, gaps: PairedGap, tolerance: float) -> list[ScoreChange]:
    """The changes in one family of scores, from the old and the new, shape (2, n_scores)."""
    old, new = scores
    p_values = gaps.p_value
    is_tested = gaps.error > 0
    is_significant = np.zeros(len(old), bool)
    is_significant[is_tested] = holm(p_values[is_tested]) <= ALPHA / 2
    is_worse = is_significant & (np.round(-100 * gaps.size, 9) > tolerance)
    bounds = gaps.bounds.clip(-old, 1 - old)
    return [
        ScoreChange(
            float(old[k]),
            float(new[k]),
            float(p_values[k]),
            bool(is_significant[k]),
            as_interval(bounds[:, k]),
            bool(is_worse[k]),
        )
        for k in range(len(old))
    ]
