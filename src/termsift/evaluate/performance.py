"""How good some predictions are: class by class, with intervals, beside a baseline, and in plain words."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from termsift.core.arrays import Array, Label
from termsift.evaluate.intervals import (
    Interval,
    as_interval,
    count_by,
    effective_size,
    f1_bounds,
    f1_variances,
    mean_f1_bounds,
    rate_bounds,
)
from termsift.linear.metrics import ratio
from termsift.model.model import Model
from termsift.model.training_record import Tradeoff

Cell = tuple[int, int, float]
Grade = Literal["far", "clearly", "little", "no", "mixed", "unsure", "one_class"]

# In a cell of a model that gives tags, this stands for the tag's absence.
NO_TAG = -1
# A class with fewer texts is too small to score: even with no error, its recall could be under 70%.
MIN_SCORED = 10
WEAK_F1 = 0.6
WEAK_GAP = 0.1  # below macro-F1
# The share of the way from guessing to a perfect macro-F1 that earns each grade.
_GRADES: list[tuple[float, Grade]] = [(0.6, "far"), (0.25, "clearly"), (0.04, "little")]
# One text's tags tend to be wrong together. This is how much that adds to the variance of a score over tags.
_TAG_LINKAGE = 1.5
# Folds share their training texts, which adds this much to the variance. With 1, an interval holds the score
# on new texts only four times in five.
_FOLD_LINKAGE = 2.0


@dataclass(frozen=True)
class ClassScore:
    label: Label
    precision: float
    recall: float
    f1: float
    texts: float
    precision_interval: Interval
    recall_interval: Interval
    f1_interval: Interval
    too_small: bool  # it has texts, but too few for its scores to say much


@dataclass(frozen=True)
class Estimate:
    """A share from 0 to 1, with its 95% interval."""

    value: float
    interval: Interval

    @staticmethod
    def of(hits: Array, misses: Array) -> "Estimate | None":
        """From two counts, as `intervals` has them. None if there are no texts."""
        total = hits[0] + misses[0]
        return Estimate(float(hits[0] / total), as_interval(rate_bounds(hits, misses))) if total else None


@dataclass(frozen=True)
class Baseline:
    """Always predicting `label`, the commonest class among the texts that are scored."""

    label: Label
    macro_f1: float
    accuracy: float


@dataclass(frozen=True)
class Scope:
    """The two errors of "none of these", and how they trade. A rate is None where it has no texts."""

    label: Label
    turned_away: Estimate | None  # of the texts that belong to a class
    let_through: Estimate | None  # of those that belong to none
    tradeoffs: list[Tradeoff]

    @staticmethod
    def of(
        model: Model, confusion: Sequence[Cell], squares: Any, tradeoffs: list[Tradeoff]
    ) -> "Scope | None":
        """None if the model turns nothing away. The cells have positions in its `labels_`."""
        if model.other is None:
            return None
        true, predicted, weights = map(np.array, zip(*confusion, strict=True))
        k = len(model.classes_)
        kept, away, through, caught = count_by(
            2 * (true == k) + (predicted == k), np.array([weights, squares]), 4
        ).T
        return Scope(
            model.other.label, Estimate.of(away, kept), Estimate.of(through, caught), list(tradeoffs)
        )


@dataclass(frozen=True)
class Performance:
    """The scores of some predictions, from 0 to 1. Each interval is a 95% one.

    Macro-F1 is the mean over the classes that have texts. Tags have `micro_f1`, and no accuracy or baseline.
    """

    macro_f1: float
    macro_f1_interval: Interval
    classes: list[ClassScore]
    # (true class, predicted class, texts), as positions in `classes` or `NO_TAG`, without zeros.
    confusion: list[Cell]
    texts: float
    without_small: Estimate | None  # macro-F1 of the other classes, if some but not all are too small
    accuracy: float | None = None
    accuracy_interval: Interval | None = None
    baseline: Baseline | None = None
    micro_f1: float | None = None
    micro_f1_interval: Interval | None = None
    scope: Scope | None = None

    @property
    def of_tags(self) -> bool:
        return self.micro_f1 is not None

    @property
    def small_classes(self) -> list[Label]:
        return [entry.label for entry in self.classes if entry.too_small]

    @property
    def figures(self) -> dict[str, Estimate]:
        """The two overall scores, by the names of their attributes."""
        names = ("micro_f1", "macro_f1") if self.of_tags else ("macro_f1", "accuracy")
        return {name: Estimate(getattr(self, name), getattr(self, f"{name}_interval")) for name in names}

    @staticmethod
    def of(
        labels: Sequence[Label],
        confusion: Sequence[Cell],
        *,
        squares: Any = None,
        linkage: float = 1.0,
    ) -> "Performance":
        """Without `squares`, every text weighs 1.

        `squares` has each cell's sum of squared weights. `linkage` multiplies every variance, for texts whose
        errors are not independent.
        """
        cells = _Cells(len(labels), confusion, squares, linkage)
        actual, right, wrong = cells.actual[0], cells.right.sum(axis=1), cells.missed.sum(axis=1)
        majority = int(actual.argmax())
        share = float(actual[majority] / actual.sum())
        return replace(
            cells.performance(labels, float(actual.sum())),
            accuracy=float(right[0] / (right[0] + wrong[0])),
            accuracy_interval=as_interval(rate_bounds(right, wrong)),
            baseline=Baseline(labels[majority], 2 * share / (1 + share) / int((actual > 0).sum()), share),
        )

    @staticmethod
    def of_tagging(
        labels: Sequence[Label],
        confusion: Sequence[Cell],
        texts: float,
        squares: Any = None,
        linkage: float = 1.0,
    ) -> "Performance":
        """For tags. Tag k is found in the cell (k, k), missed in (k, NO_TAG), and wrong in (NO_TAG, k)."""
        cells = _Cells(len(labels), confusion, squares, linkage)
        right, wrong = (part.sum(axis=1) * [1, _TAG_LINKAGE] for part in (cells.right, cells.wrong))
        return replace(
            cells.performance(labels, texts, _TAG_LINKAGE),
            micro_f1=float(ratio(2 * right, 2 * right + wrong)[0]),
            micro_f1_interval=as_interval(f1_bounds(right, wrong)),
        )

    @staticmethod
    def held_out(model: Model) -> "Performance | None":
        """The scores that training measured. None if it did not, or if the model has been edited since."""
        training, labels = model.training, model.labels_.tolist()
        cells = list(training.confusion) or [
            (*cell, texts)
            for k, counts in enumerate(training.tag_confusion)
            for cell, texts in zip([(k, k), (NO_TAG, k), (k, NO_TAG)], counts, strict=False)
            if texts
        ]
        if not cells or model.is_edited:
            return None
        # Where training took a sample, each text that it scored stands for several.
        stands_for = max(training.texts / (training.texts_fitted or training.texts or 1), 1)
        squares = [texts * stands_for for *_, texts in cells]
        linkage = _FOLD_LINKAGE if training.folds > 1 else 1.0
        if training.confusion:
            scores = Performance.of(labels, cells, squares=squares, linkage=linkage)
            scope = Scope.of(model, cells, linkage * np.array(squares), training.tradeoffs)
            scores = replace(scores, scope=scope)
        else:
            n_texts = round(sum(training.tag_confusion[0]))
            scores = Performance.of_tagging(labels, cells, n_texts, squares, linkage)
        return scores._in_whole_texts()

    def to_dict(self) -> dict[str, Any]:
        """Its part of a result's `to_dict`, in which the confusion matrix names its classes."""
        labels = [*(entry.label for entry in self.classes), None]
        cells = [
            {"label": labels[true], "prediction": labels[guess], "texts": texts}
            for true, guess, texts in self.confusion
        ]
        members = {name: value for name, value in vars(self).items() if value is not None}
        members["scored_texts"] = members.pop("texts")
        if self.without_small:
            members["macro_f1_without_small"] = members.pop("without_small")
        return members | {"confusion": cells}

    def _in_whole_texts(self) -> "Performance":
        """With counts that are whole and add up. Copies under different labels count as parts of one text."""
        confusion = [(true, guess, max(round(texts), 1)) for true, guess, texts in self.confusion]
        sizes = Counter[int]()
        for true, _, texts in confusion:
            sizes[true] += texts
        return replace(
            self,
            confusion=list(confusion),
            classes=[replace(entry, texts=sizes[k]) for k, entry in enumerate(self.classes)],
            texts=self.texts if self.of_tags else sizes.total(),
        )


class _Cells:
    """A confusion matrix as counts for `intervals`: of each cell, and then of each class."""

    def __init__(self, n_classes: int, confusion: Sequence[Cell], squares: Any, linkage: float) -> None:
        self.confusion = sorted(confusion)
        true, predicted, weights = np.array(confusion, float).reshape(-1, 3).T
        # `NO_TAG` becomes one more class, which is then cut off.
        self.true, self.predicted = (side.astype(int) % (n_classes + 1) for side in (true, predicted))
        self.count = np.array([weights, linkage * np.asarray(weights if squares is None else squares)])
        is_right = self.true == self.predicted
        self.right, self.missed, self.stray = (
            count_by(side[chosen], self.count[:, chosen], n_classes + 1)[:, :-1]
            for side, chosen in ((self.true, is_right), (self.true, ~is_right), (self.predicted, ~is_right))
        )
        self.actual, self.wrong = self.right + self.missed, self.missed + self.stray
        self.usual_weight = float(ratio(*self.count.sum(axis=1)[::-1]))
        self.f1 = ratio(2 * self.right[0], 2 * self.right[0] + self.wrong[0])
        self.is_small = (self.actual[0] > 0) & (linkage * effective_size(self.actual) < MIN_SCORED - 0.5)

    def performance(self, labels: Sequence[Label], texts: float, linkage: float | None = None) -> Performance:
        right, actual = self.right[0], self.actual[0]
        figures = ratio(right, right + self.stray[0]), ratio(right, actual), self.f1, actual
        bounds = (
            rate_bounds(self.right, self.stray, self.usual_weight),
            rate_bounds(self.right, self.missed),
            f1_bounds(self.right, self.wrong, self.usual_weight),
        )
        columns = [*(part.tolist() for part in figures), *(map(as_interval, part.T) for part in bounds)]
        macro_f1, large = self._mean_f1(actual > 0, linkage), (actual > 0) & ~self.is_small
        return Performance(
            macro_f1.value,
            macro_f1.interval,
            list(map(ClassScore, labels, *columns, self.is_small.tolist())),
            self.confusion,
            texts,
            self._mean_f1(large, linkage) if large.any() and self.is_small.any() else None,
        )

    def _mean_f1(self, chosen: Array, linkage: float | None) -> Estimate:
        if not chosen.any():
            return Estimate(0.0, (0.0, 1.0))
        bounds = mean_f1_bounds(
            self.right[:, chosen], self.wrong[:, chosen], self.usual_weight, linkage or self._linkage(chosen)
        )
        return Estimate(float(self.f1[chosen].mean()), as_interval(bounds))

    def _linkage(self, chosen: Array) -> float:
        """Each error lowers the F1 of two classes at once, which can double the variance of their sum."""
        cost = ratio(self.f1, 2 * self.right[0] + self.wrong[0]) * chosen
        shared = (self.count[1] * cost[self.true] * cost[self.predicted])[self.true != self.predicted].sum()
        apart = f1_variances(self.right, self.wrong)[chosen].sum()
        return float(1 + 2 * shared / apart) if apart else min(float(chosen.sum()), 2.0)


@dataclass(frozen=True)
class Weakness:
    score: ClassScore
    mistaken_for: Label | None


def grade(scores: Performance) -> Grade:
    """How macro-F1 stands against guessing: the baseline, or the same answers dealt out at random.

    It is "unsure" if the interval takes in guessing, and "mixed" if accuracy is under the baseline's.
    """
    actual, called = np.zeros((2, len(scores.classes) + 1))
    for true, guess, texts in scores.confusion:
        actual[true] += texts
        called[guess] += texts
    actual, called = actual[:-1], called[:-1]
    if (actual > 0).sum() < (1 if scores.of_tags else 2):
        return "no" if scores.of_tags else "one_class"
    shuffled = ratio(2 * actual * called, (actual + called) * scores.texts)[actual > 0].mean()
    chance = max(shuffled, scores.baseline.macro_f1 if scores.baseline else 0)
    gain = (scores.macro_f1 - chance) / (1 - chance) if chance < 1 else 0
    if not (earned := [name for least, name in _GRADES if gain >= least]):
        return "no"
    if scores.macro_f1_interval[0] <= chance:
        return "unsure"
    return "mixed" if scores.baseline and (scores.accuracy or 0) < scores.baseline.accuracy else earned[0]


def weaknesses(scores: Performance) -> list[Weakness]:
    """The weak classes, first those in which most texts are at stake."""
    mistaken_for = {
        true: scores.classes[guess].label for true, guess, _ in reversed(mistakes(scores)) if guess != NO_TAG
    }
    weak = [
        Weakness(entry, mistaken_for.get(k))
        for k, entry in enumerate(scores.classes)
        if entry.texts and entry.f1 < max(WEAK_F1, scores.macro_f1 - WEAK_GAP)
    ]
    return sorted(weak, key=lambda found: (found.score.f1 - 1) * found.score.texts)


def mistakes(scores: Performance) -> list[Cell]:
    """The cells off the diagonal, fullest first."""
    return sorted((cell for cell in scores.confusion if cell[0] != cell[1]), key=lambda cell: -cell[2])
