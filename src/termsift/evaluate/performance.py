"""How good some predictions are: class by class, with intervals, beside a baseline, and in plain words."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from termsift.core.arrays import Array, Label
from termsift.evaluate.intervals import f1_bounds, mean_f1_bounds, rate_bounds
from termsift.linear.metrics import NO_TAG as NO_TAG
from termsift.linear.metrics import Cell as Cell
from termsift.linear.metrics import Confusion, count_by
from termsift.linear.statistics import Interval as Interval
from termsift.linear.statistics import as_interval, effective_size, ratio
from termsift.model.model import Model
from termsift.model.training_record import Tradeoff

Grade = Literal["far", "clearly", "little", "no", "mixed", "unsure", "one_class"]

# A class with fewer texts is too small to score: even with no error, its recall could be under 70%.
MIN_SCORED = 10
WEAK_F1 = 0.6
WEAK_GAP = 0.1  # below macro-F1
# The share of the way from guessing to a perfect macro-F1 that earns each grade.
_GRADES: list[tuple[float, Grade]] = [(0.6, "far"), (0.25, "clearly"), (0.04, "little")]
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
        """The share of hits, from two counts as `Confusion` has them. None if there are no texts."""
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
    def of(model: Model, table: Confusion, tradeoffs: Sequence[Tradeoff]) -> "Scope | None":
        """The errors in a table of the model's `labels_`. None if the model turns nothing away."""
        if model.other is None:
            return None
        k = len(model.classes_)
        kept, away, through, caught = count_by(
            2 * (table.true == k) + (table.predicted == k), table.count, 4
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
    language_model: Mapping[str, Any] | None = None  # if one gave labels: see `learn.judging`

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
        """The two overall scores, by the names of their attributes."""
        names = ("micro_f1", "macro_f1") if self.of_tags else ("macro_f1", "accuracy")
        return {name: Estimate(getattr(self, name), getattr(self, f"{name}_interval")) for name in names}

    @staticmethod
    def of(labels: Sequence[Label], table: Confusion, linkage: float = 1.0) -> "Performance":
        """The scores of a table. `linkage` multiplies every variance, for errors that are not independent."""
        is_scored = table.actual[0] > 0
        is_small = is_scored & (effective_size(*table.actual) < MIN_SCORED - 0.5)
        is_large = is_scored & ~is_small
        table = table.with_variance(linkage)
        figures = table.precision, table.recall, table.f1, table.actual[0]
        bounds = (
            rate_bounds(table.right, table.stray, table.usual_weight),
            rate_bounds(table.right, table.missed),
            f1_bounds(table.right, table.wrong, table.usual_weight),
        )
        columns = [*(part.tolist() for part in figures), *(map(as_interval, part.T) for part in bounds)]
        macro_f1 = _mean_f1(table, is_scored)
        scores = Performance(
            macro_f1.value,
            macro_f1.interval,
            list(map(ClassScore, labels, *columns, is_small.tolist())),
            table.cells(),
            table.texts,
            _mean_f1(table, is_large) if is_large.any() and is_small.any() else None,
        )
        right, missed, wrong = (count.sum(axis=1) for count in (table.right, table.missed, table.wrong))
        if table.of_tags:
            interval = as_interval(f1_bounds(right, wrong))
            return replace(scores, micro_f1=table.micro_f1, micro_f1_interval=interval)
        majority = int(table.actual[0].argmax())
        share = float(table.actual[0, majority] / table.texts)
        return replace(
            scores,
            accuracy=table.micro_f1,
            accuracy_interval=as_interval(rate_bounds(right, missed)),
            baseline=Baseline(labels[majority], 2 * share / (1 + share) / int(is_scored.sum()), share),
        )

    @staticmethod
    def held_out(model: Model) -> "Performance | None":
        """The scores that training measured. None if it did not, or if the model has been edited since."""
        training, labels = model.training, model.labels_.tolist()
        table = Confusion.recorded(
            training.confusion, training.tag_confusion, len(labels), training.usual_weights
        )
        if not table.count.any() or model.is_edited:
            return None
        # Where training took a sample, each text that it scored stands for several.
        table = table.with_variance(max(training.texts / (training.texts_fitted or training.texts or 1), 1))
        linkage = _FOLD_LINKAGE if training.folds > 1 else 1.0
        scope = Scope.of(model, table.with_variance(linkage), training.tradeoffs)
        scores = Performance.of(labels, table, linkage)
        return replace(
            scores, scope=scope, language_model=training.teaching.get("language_model")
        )._in_whole_texts()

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
        if self.is_agreement:
            members = {name.replace("accuracy", "agreement"): value for name, value in members.items()}
            if baseline := self.baseline:
                members["baseline"] = {
                    "label": baseline.label,
                    "macro_f1": baseline.macro_f1,
                    "agreement": baseline.accuracy,
                }
        return members | {"confusion": cells}

    def _in_whole_texts(self) -> "Performance":
        """The same with whole counts that add up. Copies under different labels are parts of one text."""
        confusion = [(true, guess, max(round(texts), 1)) for true, guess, texts in self.confusion]
        sizes = Counter[int]()
        for true, _, texts in confusion:
            sizes[true] += texts
        return replace(
            self,
            confusion=list(confusion),
            classes=[replace(entry, texts=sizes[k]) for k, entry in enumerate(self.classes)],
            texts=round(self.texts) if self.of_tags else sizes.total(),
        )


def _mean_f1(table: Confusion, chosen: Array) -> Estimate:
    if not chosen.any():
        return Estimate(0.0, (0.0, 1.0))
    return Estimate(float(table.f1[chosen].mean()), as_interval(mean_f1_bounds(table, chosen)))


@dataclass(frozen=True)
class Weakness:
    score: ClassScore
    mistaken_for: Label | None


def grade(scores: Performance) -> Grade:
    """How macro-F1 stands against guessing: the baseline, or the same answers dealt out at random.

    It is "unsure" if the interval takes in guessing, and "mixed" if accuracy is under the baseline's.
    """
    table = Confusion.recorded(scores.confusion, n_labels=len(scores.classes))
    actual, called = table.actual[0], table.called[0]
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
