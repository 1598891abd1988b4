"""Two models' scores on the same labelled texts, and whether each change is beyond noise.

The tests are paired, and allow for two kinds of noise. One is the choice of texts: if the models are equally
good, each text on which they differ was as likely to go either way. The other is training: another seed puts
the boundaries between classes a little elsewhere, which flips the texts near a boundary all the same way. On
a large file whose class mix is not training's, a test without that fails a third of all pairs of seeds.

A class is treated as a tag that excludes the others.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from termsift.core.arrays import Array, Label
from termsift.linear.metrics import ratio

# The chance that equally good models give any significant loss. Each of the two overall scores gets a
# quarter of it, and the classes whose answers changed share the other half.
FALSE_ALARMS = 0.05
# In log-odds: the standard deviation of how far another seed moves a boundary. See benchmarks/diffing.py.
SEED_DRIFT = 0.15
# The same for an overall score, since another seed may choose another size of model.
_SIZE_DRIFT = 0.002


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
    outcomes: Mapping[Outcome, int],
    distinct: Mapping[Outcome, int],
    drift: Mapping[Outcome, float],
    labels: Sequence[Label],
) -> PairedScores:
    """Score both models, and test each change.

    Parameters
    ----------
    outcomes
        The number of rows with each outcome.
    distinct
        The same where the models differ, but with copies of a text counted once, since they flip together.
    drift
        How many rows would have each outcome if its one new label's score rose by a standard deviation.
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
    n_differing = sum(n for outcome, n in outcomes.items() if outcome.old != outcome.new)
    share_distinct = sum(n for outcome, n in distinct.items() if outcome.old != outcome.new) / max(
        n_differing, 1
    )
    flips, drifts = _Flips.of(distinct), _Flips.of({one: n * share_distinct for one, n in drift.items()})
    macro = f1.sum(axis=1) / max(np.count_nonzero(texts), 1)
    even = np.array([2 - overall, -overall])[:, None] * np.ones(len(labels))
    macro_f1, micro_f1 = (
        _changes(
            scores[:, None],
            own,
            np.zeros(len(labels), int),
            flips,
            drifts,
            FALSE_ALARMS / 4,
            _SIZE_DRIFT * unit,
        )[0]
        for scores, own, unit in ((macro, stakes, np.count_nonzero(texts)), (micro, even, sizes.sum()))
    )
    level = FALSE_ALARMS / 2 / max(int((texts[np.unique(flips.label)] > 0).sum()), 1)
    by_class = _changes(f1, stakes, np.arange(len(labels)), flips, drifts, level)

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
            by_class[k],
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
    """An entry for each label that only one side of an outcome gives."""

    outcome: Array
    label: Array
    is_false: Array  # 1 if the text lacks the label, and else 0
    sign: Array  # 1 if it is the new side that gives it, and else -1
    rising: Array  # a label that the new side gives
    texts: Array  # how many have the outcome

    @staticmethod
    def of(outcomes: Mapping[Outcome, float]) -> "_Flips":
        entries = [
            (at, label, label not in true, 1 if label in new else -1, min(new, default=0))
            for at, (true, old, new) in enumerate(outcomes)
            for label in old ^ new
        ]
        columns = np.array(entries, int).reshape(-1, 5).T
        return _Flips._make([*columns, np.array(list(outcomes.values()), float)[columns[0]]])

    def effects(self, stakes: Array) -> Array:
        return self.sign * stakes[self.is_false, self.label]


def _changes(
    scores: Array,
    stakes: Array,
    score_of: Array,
    flips: _Flips,
    drifts: _Flips,
    level: float,
    noise: float = 0,
) -> list[ScoreChange]:
    """Test scores of shape (2, n_scores), by the normal approximation.

    Label k plays a part in score `score_of[k]`. `stakes`, shape (2, n_labels), has what one more true
    positive of each label adds to its score, and one more false positive. `noise` is a further standard
    deviation, in the units of the stakes.
    """
    n_scores = scores.shape[1]
    which, effects, firsts = _summed(score_of[flips.label], flips.outcome, flips.effects(stakes))
    texts, largest = flips.texts[firsts], np.zeros(n_scores)
    total, variance = (np.bincount(which, texts * effects**power, n_scores) for power in (1, 2))
    np.maximum.at(largest, which, abs(effects))
    which, effects, _ = _summed(score_of[drifts.label], drifts.rising, drifts.effects(stakes) * drifts.texts)
    variance = variance + np.bincount(which, effects**2, n_scores) + noise**2
    # One text's effect is taken off, so that a handful of texts prove nothing.
    evidence = np.sign(scores[1] - scores[0]) * total - largest
    p_values = np.where(scores[0] == scores[1], 1, ndtr(-ratio(evidence, np.sqrt(variance))))
    return [
        ScoreChange(old, new, p_value, p_value <= level)
        for old, new, p_value in zip(*scores.tolist(), p_values.tolist(), strict=True)
    ]


def _summed(scores: Array, causes: Array, effects: Array) -> tuple[Array, Array, Array]:
    """For each pair of a score and a cause: the score, the sum of its effects, and its first entry."""
    _, firsts, pair = np.unique(scores << 32 | causes, return_index=True, return_inverse=True)
    return scores[firsts], np.bincount(pair, effects, len(firsts)), firsts
