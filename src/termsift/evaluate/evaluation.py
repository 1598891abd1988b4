"""Score a model on labelled rows, and say whether they are a fair test of it."""

import operator
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Literal

import numpy as np

from termsift.core import progress
from termsift.core.arrays import Array, Label
from termsift.core.errors import TermsiftError
from termsift.core.results import TableResult, columns_of
from termsift.core.wording import counted, first_few
from termsift.data.dataset import Batch, Dataset
from termsift.data.labels import UNLABELLED, LabelMatcher
from termsift.evaluate.intervals import Interval, Z, as_interval, count_by, rate_bounds
from termsift.evaluate.performance import NO_TAG, Performance, Scope
from termsift.model.answers import Scored
from termsift.model.model import Model
from termsift.model.overlap import overlap, sketch_of
from termsift.model.training_record import Tradeoff

Source = Literal[
    "applied",  # there is no sign that the model was trained on the texts
    "seen",  # it was trained on some or all of them
    "too_few",  # they are too few to tell
    "unknown",  # the model has no record to tell by
]

_THRESHOLDS = np.array([0, 0.3, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99])
_NAMED_LABELS = 10
_FIT_BANDS = 10_000
_GIVEN_UP = (0.01, 0.02, 0.05, 0.1, 0.2)
# Of more texts than this, those with the lowest hashes stand for all. Training's sample favours the same.
_MOST_KEYS = 2**18
# In standard errors: about one file in a thousand is wrongly called seen, or wrongly called new.
_BEYOND_DOUBT = 3
_SLIGHT_OVERLAP, _LARGE_OVERLAP = 0.01, 0.25
# A shorter sketch could equal that of other texts by chance.
_TELLING_SKETCH = 4


@dataclass(frozen=True)
class Coverage:
    """The share of texts predicted with at least this confidence, and the accuracy on those."""

    min_confidence: float
    coverage: float
    accuracy: float  # for tags, the share of texts that get exactly their own
    accuracy_interval: Interval


@dataclass(frozen=True)
class Fairness:
    """Whether a model was trained on some texts, and an interval for the share that it was trained on."""

    source: Source
    trained_on: Interval | None = None

    @staticmethod
    def of(model: Model, keys: Array) -> "Fairness":
        """`keys` are the texts' hashes. This is the one rule, for `evaluate` and for the report."""
        sketch = model.training.sketch
        if (found := overlap(sketch, keys)) is None:
            return Fairness("unknown")
        if len(sketch) >= _TELLING_SKETCH and sketch_of(keys) == sketch:
            return Fairness("seen", (1.0, 1.0))

        def error_at(share: float) -> float:
            """Texts that were trained on also meet each other in the counters."""
            return float(np.hypot(found.error, share / np.sqrt(len(sketch))))

        share = min(max(found.share, 0), 1)
        bounds = as_interval(np.clip(share + Z * error_at(share) * np.array([-1, 1]), 0, 1))
        if found.share > max(_BEYOND_DOUBT * found.error, _SLIGHT_OVERLAP):
            return Fairness("seen", bounds)
        return Fairness("applied", bounds) if share + _BEYOND_DOUBT * error_at(1) < 1 else Fairness("too_few")

    @property
    def is_spoilt(self) -> bool:
        """Whether so many of the texts may have been trained on that their scores say little."""
        return self.source == "seen" and (self.trained_on or (0, 1))[1] >= _LARGE_OVERLAP

    @property
    def in_words(self) -> str:
        """How much of the texts was trained on.

        >>> Fairness("seen", (1, 1)).in_words, Fairness("seen", (0.412, 0.63)).in_words
        ('all', '41% to 63%')
        """
        low, high = self.trained_on or (0, 1)
        return "all" if low == 1 else f"{low:.0%} to {high:.0%}"


@dataclass(frozen=True, repr=False)
class Evaluation(TableResult, view="scores.show_evaluation"):
    """How well a model does on labelled texts. As a table, it has a row for each class.

    Attributes
    ----------
    macro_f1, accuracy, micro_f1
        From 0 to 1. Macro-F1 is the mean over the classes that have texts. Tags have micro-F1, and their
        accuracy is the share of texts that get exactly their own tags.
    scores
        Those with their 95% intervals, the baseline, each class's precision, recall and F1, the confusion
        matrix, and as `scope` the two errors of "none of these".
    coverage
        For rising confidences, the share of texts that reach each, and the accuracy on those.
    fairness
        Its `source` is "seen" if the model was trained on these texts, "applied" if there is no sign of that,
        "too_few" if they are too few to tell, and "unknown" if the model has no record to tell by.
    held_out
        The scores from training, if the model has them and has not been edited since.
    texts, unmatched, overridden
        How many texts were scored, how many hold none of the model's terms, and how many an override decided.
    edited
        Whether the model has been edited since training. None if it cannot tell.
    """

    scores: Performance
    coverage: list[Coverage]
    fairness: Fairness
    held_out: Performance | None
    texts: int
    unmatched: int
    overridden: int
    edited: bool | None

    @property
    def macro_f1(self) -> float:
        return self.scores.macro_f1

    @property
    def accuracy(self) -> float:
        return self.coverage[0].accuracy if self.scores.accuracy is None else self.scores.accuracy

    @property
    def micro_f1(self) -> float:
        """With one class to a text, this is the accuracy."""
        return self.accuracy if self.scores.micro_f1 is None else self.scores.micro_f1

    def to_columns(self) -> Mapping[str, Any]:
        figures = ["precision", "recall", "f1"]
        rows = list(map(vars, self.scores.classes))
        return columns_of(rows, ["label", "texts", *figures, "too_small"]) | {
            f"{figure}_{end}": [row[f"{figure}_interval"][at] for row in rows]
            for figure in figures
            for at, end in enumerate(("low", "high"))
        }

    def _document(self) -> Mapping[str, Any]:
        names = "coverage", "texts", "unmatched", "overridden", "edited"
        return self.scores.to_dict() | vars(self.fairness) | {name: getattr(self, name) for name in names}


def evaluate_model(model: Model, dataset: Dataset) -> Evaluation:
    counts = _count_all(model, dataset)
    if counts.n_rows > counts.n_texts:
        progress.warn(f"Left out {counted(counts.n_rows - counts.n_texts, 'row')} with no label.")
    _check_labels(model, counts.labels)

    right, wrong = counts.bands[..., ::-1].cumsum(axis=-1)[..., ::-1]
    called, bounds = right[0] + wrong[0], rate_bounds(right, wrong)
    least = 0 if model.gives_tags or model.other else 1 / len(model.classes_)
    coverage = [
        Coverage(
            threshold,
            float(called[at] / called[0]),
            float(right[0, at] / called[at]),
            as_interval(bounds[:, at]),
        )
        for at, threshold in enumerate(_THRESHOLDS.tolist())
        if called[at] and (threshold == 0 or threshold > least)
    ]
    fairness = Fairness.of(model, counts.keys)
    if fairness.source == "seen":
        progress.warn(
            f"The model was trained on {fairness.in_words} of these texts, so its scores on them are too "
            "high. Test it on others."
        )
    return Evaluation(
        _performance(model, counts),
        coverage,
        fairness,
        Performance.held_out(model),
        counts.n_texts,
        counts.n_unmatched,
        counts.n_overridden,
        model.is_edited,
    )


def score_of(model: Model, dataset: Dataset) -> float:
    """Accuracy, or micro-F1 for tags, with no note and no check of the labels, for scikit-learn's `score`."""
    scores = _performance(model, _count_all(model, dataset))
    return scores.figures["micro_f1" if model.gives_tags else "accuracy"].value


class Answers:
    """A model's answers for the labelled rows of a batch, and those rows' labels.

    Labels are positions in `matcher.labels`, which start as the model's `labels_`. For tags, `y` and
    `predicted` are boolean, of shape (n_rows, n_labels).
    """

    def __init__(self, model: Model, matcher: LabelMatcher, batch: Batch) -> None:
        if model.gives_tags:
            self.positions = np.flatnonzero([tags is not None for tags in batch.labels])
            self.y = tag_matrix(matcher, [batch.labels[at] for at in self.positions.tolist()])
        else:
            y = matcher.number(batch.labels)
            self.positions = np.flatnonzero(y != UNLABELLED)
            self.y = y[self.positions]
        if model.other:
            self.y[self.y >= len(model.labels_)] = len(model.classes_)
        self.scored = model.score_texts(batch.texts_at(self.positions))
        self.predicted = self.scored.predicted
        if model.gives_tags:
            self.predicted = np.pad(self.predicted, [(0, 0), (0, self.y.shape[1] - len(model.labels_))])


def tag_matrix(matcher: LabelMatcher, tags: list[tuple[Any, ...]]) -> Array:
    """Whether each row has each of `matcher.labels`, which gain any new tags."""
    columns = matcher.number([tag for row in tags for tag in row])
    matrix = np.zeros((len(tags), len(matcher.labels)), bool)
    matrix[np.repeat(np.arange(len(tags)), list(map(len, tags))), columns] = True
    return matrix


def tag_cells(y: Array, predicted: Array) -> tuple[Array, Array, Array]:
    """For each tag that a row has or gets: the row, and then twice the tag or `NO_TAG`, as in a `Cell`."""
    rows, tags = (y | predicted).nonzero()
    return rows, np.where(y[rows, tags], tags, NO_TAG), np.where(predicted[rows, tags], tags, NO_TAG)


@dataclass
class _Counts:
    """What one pass counts. The counts of a dataset's parts add up to those of the whole."""

    # By label and answer, where None is a tag's absence: the texts' weights, and their squares.
    weights: Counter[tuple[Label | None, Label | None]] = field(default_factory=Counter)
    squares: Counter[tuple[Label | None, Label | None]] = field(default_factory=Counter)
    # (2, 2, n_thresholds): counts of the right answers and of the wrong ones, in each band of confidence.
    bands: Array = field(default_factory=lambda: np.zeros((2, 2, len(_THRESHOLDS))))
    # (2, n_bands): the weight of the texts in scope and of those out of it, in each band of fit.
    fits: Array = field(default_factory=lambda: np.zeros((2, _FIT_BANDS + 1)))
    n_rows: int = 0
    n_texts: int = 0
    n_unmatched: int = 0
    n_overridden: int = 0
    labels: frozenset[Label] = frozenset()  # as the rows have them
    keys: Array = field(default_factory=lambda: np.zeros(0, np.uint64))

    def __add__(self, other: "_Counts") -> "_Counts":
        joins: dict[str, Any] = {"labels": operator.or_, "keys": lambda *keys: np.union1d(*keys)[:_MOST_KEYS]}
        return _Counts(
            **{
                name: joins.get(name, operator.add)(own, getattr(other, name))
                for name, own in vars(self).items()
            }
        )


def _count_all(model: Model, dataset: Dataset) -> _Counts:
    counts = dataset.total(partial(_count, model), "Evaluating")
    if not counts.bands.any():
        raise TermsiftError(
            f"{dataset.name} has no row with a label{' and a weight above 0' if counts.n_texts else ''}."
        )
    return counts


def _count(model: Model, batches: Iterable[Batch]) -> _Counts:
    counts, matcher = _Counts(), LabelMatcher(model.labels_.tolist())
    for batch in batches:
        answers = Answers(model, matcher, batch)
        y, predicted, scored = answers.y, answers.predicted, answers.scored
        weights = batch.row_weights[answers.positions]
        count, is_right = np.array([weights, weights**2]), y == predicted
        rows = np.arange(len(y))
        if model.gives_tags:
            (rows, y, predicted), is_right = tag_cells(y, predicted), is_right.all(axis=1)

        names = [*matcher.labels, None]
        cells, cell_of_row = np.unique(
            y % len(names) * len(names) + predicted % len(names), return_inverse=True
        )
        pairs = [(names[cell // len(names)], names[cell % len(names)]) for cell in cells.tolist()]
        totals, squares = count_by(cell_of_row, count[:, rows], len(cells)).tolist()
        band = np.searchsorted(_THRESHOLDS, scored.confidence, "right") - 1
        distinct = [label for label in dict.fromkeys(batch.labels) if label is not None]
        given = matcher.number([tag for tags in distinct for tag in tags] if model.gives_tags else distinct)
        counts += _Counts(
            Counter(dict(zip(pairs, totals, strict=True))),
            Counter(dict(zip(pairs, squares, strict=True))),
            np.array([count_by(band, count * side, len(_THRESHOLDS)) for side in (is_right, ~is_right)]),
            _fit_bands(scored, y, weights),
            len(batch),
            len(weights),
            int((scored.n_terms == 0).sum()),
            int(scored.is_overridden.sum()),
            frozenset(names[k] for k in given.tolist()),
            batch.keys[answers.positions[weights > 0]] if model.training.sketch else counts.keys,
        )
    return counts


def _fit_bands(scored: Scored, y: Array, weights: Array) -> Array:
    """An override stands at any threshold, so its texts lie at one end or the other."""
    bands, other = np.zeros((2, _FIT_BANDS + 1)), scored.scores.shape[1]
    if scored.fit is not None:
        fit = np.where(scored.is_overridden, scored.predicted != other, scored.fit)
        np.add.at(bands, ((y == other).astype(int), (fit * _FIT_BANDS).astype(int)), weights)
    return bands


def _performance(model: Model, counts: _Counts) -> Performance:
    matcher = LabelMatcher(model.labels_.tolist())
    totals: dict[tuple[int, int], Array] = {}
    pairs = sorted(counts.weights, key=str)
    # `NO_TAG` is what the matcher gives for None. Parts may spell one unknown label differently.
    cells = zip(*(matcher.number([pair[side] for pair in pairs]).tolist() for side in (0, 1)), strict=True)
    for pair, cell in zip(pairs, cells, strict=True):
        totals[cell] = totals.get(cell, 0) + np.array([counts.weights[pair], counts.squares[pair]])
    confusion = [(*cell, float(total[0])) for cell, total in totals.items()]
    squares = [total[1] for total in totals.values()]
    if model.gives_tags:
        return Performance.of_tagging(matcher.labels, confusion, float(counts.bands[:, 0].sum()), squares)
    scores = Performance.of(matcher.labels, confusion, squares=squares)
    return replace(scores, scope=Scope.of(model, confusion, squares, _tradeoffs(counts.fits)))


def _tradeoffs(fits: Array) -> list[Tradeoff]:
    """What the highest threshold that gives up at most each usual share of the texts in scope would catch."""
    if not fits.any(axis=1).all():
        return []
    given_up, caught = np.pad(fits[:, :-1].cumsum(axis=1), [(0, 0), (1, 0)]) / fits.sum(axis=1, keepdims=True)
    bands = np.unique(np.searchsorted(given_up, _GIVEN_UP, "right") - 1)
    return list(map(Tradeoff, given_up[bands].tolist(), caught[bands].tolist()))


def _check_labels(model: Model, labels: frozenset[Label]) -> None:
    known = model.labels_.tolist()
    if not (unknown := sorted(labels.difference(known), key=str)):
        return
    strangers = first_few(list(map(repr, unknown)), _NAMED_LABELS)
    if model.other:
        progress.warn(
            f"These labels are not classes of the model, so the right answer for their rows is "
            f"{model.other.label!r}: {strangers}."
        )
    elif len(unknown) == len(labels):
        raise TermsiftError(
            f"None of the labels ({strangers}) is a class of the model "
            f"({first_few(list(map(repr, known)), _NAMED_LABELS)}). "
            "In a file, choose the column with `label=`, or translate the labels with `map=`."
        )
    else:
        progress.warn(
            f"These labels are not classes of the model, so their rows count as errors: {strangers}."
        )
