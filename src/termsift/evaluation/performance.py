"""The scores of some predictions: overall and for each class, with intervals, beside a baseline."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from termsift.core.arrays import Array, Label
from termsift.evaluation.intervals import f1_bounds, mean_f1_bounds, rate_bounds
from termsift.linear.folds import FOLD_VARIANCE
from termsift.linear.metrics import NO_TAG as NO_TAG
from termsift.linear.metrics import Cell as Cell
from termsift.linear.metrics import Confusion, count_by
from termsift.linear.statistics import Interval as Interval
from termsift.linear.statistics import as_interval, effective_size
from termsift.model.model import Model
from termsift.model.training_record import Tradeoff, Training

# Which texts some scores and their counts are of.
Basis = Literal[
    "rows",  # every labelled row of a test set
    "distinct",  # the held-out texts of a table, where copies and near-copies count once
    "random",  # only the held-out texts that were drawn at random
    "estimate",  # held-out texts that were picked by hand, reweighted to stand for the unlabelled texts
]

# A class with fewer texts is too small to score: even with no error, its recall could be under 70%.
MIN_SCORED = 10


@dataclass(frozen=True)
class ClassScore:
    """One class's scores. They are None where too few of its texts were drawn at random."""

    label: Label
    precision: float | None
    recall: float | None
    f1: float | None
    texts: float
    precision_interval: Interval | None
    recall_interval: Interval | None
    f1_interval: Interval | None
    too_small: bool  # whether it has too few texts for its scores to say much

    def without_scores(self) -> "ClassScore":
        return ClassScore(self.label, None, None, None, self.texts, None, None, None, too_small=True)


@dataclass(frozen=True)
class Estimate:
    """A share from 0 to 1, with its 95% interval."""

    value: float
    interval: Interval

    @staticmethod
    def of(hits: Array, misses: Array) -> "Estimate | None":
        """The share of hits, from two counts as `Confusion` has them. None if there are no texts."""
        total = hits[0] + misses[0]
        return Estimate(float(hits[0] / total), as_interval(rate_bounds(hits, misses))) if total else None


@dataclass(frozen=True)
class Baseline:
    """Always predicting `label`, the commonest class among the texts that are scored."""

    label: Label
    macro_f1: float | None
    accuracy: float


@dataclass(frozen=True)
class Scope:
    """The two errors of "none of these", and how they trade. A rate is None where it has no texts."""

    label: Label
    turned_away: Estimate | None  # of the texts that belong to a class
    let_through: Estimate | None  # of those that belong to none
    tradeoffs: list[Tradeoff]

    @staticmethod
    def of(model: Model, table: Confusion, tradeoffs: Sequence[Tradeoff]) -> "Scope | None":
        """The errors in a table of the model's `labels_`. None if the model rejects nothing."""
        if model.other is None:
            return None
        other = len(model.classes_)
        outcomes = 2 * (table.true == other) + (table.predicted == other)
        kept, rejected, missed, caught = count_by(outcomes, table.count, 4).T
        return Scope(
            model.other.label, Estimate.of(rejected, kept), Estimate.of(missed, caught), list(tradeoffs)
        )


@dataclass(frozen=True)
class Performance:
    """The scores of some predictions, from 0 to 1. Each interval is a 95% one.

    Macro-F1 is the mean over the classes that have texts. Tags have `micro_f1`, and no accuracy or baseline.
    Where the `basis` is "random", macro-F1 is None until there are about `random_needed` more such texts.
    In any other scores from training, it has no interval if some class is too small to score.
    """

    macro_f1: float | None
    macro_f1_interval: Interval | None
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
    language_model: Mapping[str, Any] | None = None  # if one gave labels: see `language_model_record`
    basis: Basis = "rows"
    random_needed: int = 0

    @property
    def is_agreement(self) -> bool:
        """Whether the scores are against a language model's labels, and so say nothing of what is true."""
        return self.language_model is not None and not self.language_model["random_texts"]

    @property
    def of_tags(self) -> bool:
        return self.micro_f1 is not None

    @property
    def small_classes(self) -> list[Label]:
        return [entry.label for entry in self.classes if entry.too_small]

    @property
    def figures(self) -> dict[str, Estimate]:
        """The overall scores that have intervals, by their attributes' names. The leading one is first."""
        names = "micro_f1" if self.of_tags else "accuracy", "macro_f1"
        return {
            name: Estimate(getattr(self, name), getattr(self, f"{name}_interval"))
            for name in names
            if getattr(self, f"{name}_interval")
        }

    @property
    def leading(self) -> Estimate:
        """The score to lead with, which is always measured: accuracy, or micro-F1 for tags."""
        return next(iter(self.figures.values()))

    @staticmethod
    def of(labels: Sequence[Label], table: Confusion, variance_factor: float = 1.0) -> "Performance":
        """The scores of a table. `variance_factor` widens the intervals, for errors that are correlated."""
        is_scored = table.actual[0] > 0
        is_small = is_scored & (effective_size(*table.actual) < MIN_SCORED - 0.5)
        is_large = is_scored & ~is_small
        table = table.with_variance(variance_factor)
        macro_f1 = _mean_f1(table, is_scored)
        scores = Performance(
            macro_f1.value,
            macro_f1.interval,
            _class_scores(labels, table, is_small),
            table.cells(),
            table.texts,
            without_small=_mean_f1(table, is_large) if is_large.any() and is_small.any() else None,
        )
        right = table.right.sum(axis=1)
        if table.of_tags:
            interval = as_interval(f1_bounds(right, table.wrong.sum(axis=1)))
            return replace(scores, micro_f1=table.micro_f1, micro_f1_interval=interval)
        interval = as_interval(rate_bounds(right, table.false_negatives.sum(axis=1)))
        baseline = _baseline(labels, table)
        return replace(scores, accuracy=table.micro_f1, accuracy_interval=interval, baseline=baseline)

    @staticmethod
    def held_out(model: Model) -> "Performance | None":
        """The scores that training measured. None if it did not, or if the model has been edited since."""
        training, labels = model.training, model.labels_.tolist()
        table = Confusion.recorded(
            training.confusion, training.tag_confusion, len(labels), training.usual_weights
        )
        if not table.count.any() or model.is_edited:
            return None
        basis, variance_factor = _basis_of(training), 1.0
        if basis != "random":
            # Where training took a sample, each text that it scored stands for several.
            texts_per_row = training.texts / training.texts_fitted if training.texts_fitted else 1
            table = table.with_variance(max(texts_per_row, 1))
            variance_factor = FOLD_VARIANCE if training.folds > 1 else 1.0
        scores = replace(
            Performance.of(labels, table, variance_factor),
            scope=Scope.of(model, table.with_variance(variance_factor), training.tradeoffs),
            language_model=training.teaching.get("language_model"),
            basis=basis,
        )._in_whole_texts()
        if basis == "random":
            return scores.as_random_sample(len(model.classes_))
        # A table with tiny classes probably lacks some rarer ones, on which the model would score nothing.
        return replace(scores, macro_f1_interval=None) if scores.small_classes else scores

    def to_dict(self) -> dict[str, Any]:
        """Its part of a result's `to_dict`, in which the confusion matrix names its classes."""
        labels = [*(entry.label for entry in self.classes), None]
        cells = [
            {"label": labels[true], "prediction": labels[predicted], "texts": texts}
            for true, predicted, texts in self.confusion
        ]
        members = dict.fromkeys(["macro_f1", "macro_f1_interval"])
        members |= {name: value for name, value in vars(self).items() if value is not None}
        members["scored_texts"] = members.pop("texts")
        if self.without_small:
            members["macro_f1_without_small"] = members.pop("without_small")
        if self.is_agreement:
            members = _as_agreement(members)
            if self.baseline:
                members["baseline"] = _as_agreement(vars(self.baseline))
        return members | {"confusion": cells}

    def _in_whole_texts(self) -> "Performance":
        """The same with whole counts that add up. Copies under different labels are parts of one text."""
        confusion = [(true, predicted, max(round(texts), 1)) for true, predicted, texts in self.confusion]
        sizes = Counter[int]()
        for true, _, texts in confusion:
            sizes[true] += texts
        return replace(
            self,
            confusion=list(confusion),
            classes=[replace(entry, texts=sizes[k]) for k, entry in enumerate(self.classes)],
            texts=round(self.texts) if self.of_tags else sizes.total(),
        )

    def as_random_sample(self, n_classes: int) -> "Performance":
        """The same without the scores that too few random texts support. Only classes need some texts."""
        sizes = [entry.texts for k, entry in enumerate(self.classes) if entry.texts or k < n_classes]
        if min(sizes) >= MIN_SCORED:
            return replace(self, basis="random")
        # A class that has not been drawn yet is taken to come next.
        texts_per_member = self.texts / max(min(sizes), 1)
        if not self.of_tags:
            texts_per_member = max(texts_per_member, len(sizes))
        language_model = self.language_model
        if language_model and "own_scores" in language_model:
            own_scores = {**language_model["own_scores"], "macro_f1": None}
            language_model = {**language_model, "own_scores": own_scores}
        return replace(
            self,
            basis="random",
            macro_f1=None,
            macro_f1_interval=None,
            without_small=None,
            baseline=self.baseline and replace(self.baseline, macro_f1=None),
            classes=[one if one.texts >= MIN_SCORED else one.without_scores() for one in self.classes],
            language_model=language_model,
            random_needed=math.ceil(MIN_SCORED * texts_per_member - self.texts),
        )


def _basis_of(training: Training) -> Basis:
    teaching = training.teaching
    if teaching.get("random_texts") or teaching.get("language_model", {}).get("random_texts"):
        return "random"
    return "estimate" if "mix" in teaching or training.usual_weights else "distinct"


def _class_scores(labels: Sequence[Label], table: Confusion, is_small: Array) -> list[ClassScore]:
    precision, recall, f1 = table.precision, table.recall, table.f1
    precision_bounds = rate_bounds(table.right, table.false_positives, table.usual_weight)
    recall_bounds = rate_bounds(table.right, table.false_negatives)
    bounds_of_f1 = f1_bounds(table.right, table.wrong, table.usual_weight)
    return [
        ClassScore(
            label,
            float(precision[k]),
            float(recall[k]),
            float(f1[k]),
            float(table.actual[0, k]),
            as_interval(precision_bounds[:, k]),
            as_interval(recall_bounds[:, k]),
            as_interval(bounds_of_f1[:, k]),
            bool(is_small[k]),
        )
        for k, label in enumerate(labels[: len(f1)])
    ]


def _baseline(labels: Sequence[Label], table: Confusion) -> Baseline:
    sizes = table.actual[0]
    majority = int(sizes.argmax())
    share = float(sizes[majority] / table.texts)
    f1_of_majority = 2 * share / (1 + share)
    return Baseline(labels[majority], f1_of_majority / int((sizes > 0).sum()), share)


def _mean_f1(table: Confusion, chosen: Array) -> Estimate:
    if not chosen.any():
        return Estimate(0.0, (0.0, 1.0))
    return Estimate(float(table.f1[chosen].mean()), as_interval(mean_f1_bounds(table, chosen)))


def _as_agreement(members: Mapping[str, Any]) -> dict[str, Any]:
    return {name.replace("accuracy", "agreement"): value for name, value in members.items()}
