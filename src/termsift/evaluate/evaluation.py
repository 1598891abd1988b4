"""Score a model on labelled rows, and say whether they are a fair test of it."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial, reduce
from operator import add
from typing import Any, Literal

import numpy as np

from termsift.core import progress
from termsift.core.arrays import Array, Label
from termsift.core.errors import TermsiftError
from termsift.core.results import TableResult, columns_of
from termsift.core.wording import counted, first_few
from termsift.data.dataset import Batch, Dataset
from termsift.data.labels import UNLABELLED, LabelMatcher
from termsift.evaluate.intervals import rate_bounds
from termsift.evaluate.performance import Performance, Scope
from termsift.linear.metrics import Confusion, count_by
from termsift.linear.statistics import Interval, Z, as_interval
from termsift.model.answers import Scored
from termsift.model.model import Model
from termsift.model.overlap import overlap, sketch_of
from termsift.model.training_record import Tradeoff

Exposure = Literal[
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

    source: Exposure
    trained_on: Interval | None = None

    @staticmethod
    def of(model: Model, keys: Array) -> "Fairness":
        """The verdict on the texts with these hashes."""
        sketch, keys = model.training.sketch, np.unique(keys)[:_MOST_KEYS]
        if (found := overlap(sketch, keys)) is None:
            return Fairness("unknown")
        if len(sketch) >= _TELLING_SKETCH and sketch_of(keys) == sketch:
            return Fairness("seen", (1.0, 1.0))

        def error_at(share: float) -> float:
            """The standard error. Texts that were trained on also meet each other in the counters."""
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
class Evaluation(TableResult, view="evaluation"):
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
    def gives_tags(self) -> bool:
        return self.scores.of_tags

    @property
    def macro_f1(self) -> float:
        return self.scores.macro_f1

    @property
    def accuracy(self) -> float:
        return self.coverage[0].accuracy if self.scores.accuracy is None else self.scores.accuracy

    @property
    def micro_f1(self) -> float:
        """The F1 of all the tags together. With one class to a text, it is the accuracy."""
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
    """The model's scores on the dataset's labelled rows, from one pass."""
    counts = _count_all(model, dataset)
    if counts.n_rows > counts.n_texts:
        progress.warn(f"Left out {counted(counts.n_rows - counts.n_texts, 'row')} with no label.")
    _check_labels(model, counts)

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
        replace(_performance(model, counts), language_model=dataset.background.as_agreement() or None),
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
    return _count_all(model, dataset).table.micro_f1


class LabelledAnswers:
    """A model's answers for the labelled rows of a batch, and those rows' labels.

    Labels are positions in `matcher.labels`, which start as the model's `labels_`. For tags, `y` and
    `predicted` are boolean, of shape (n_rows, n_labels). So is `known`, which is False where a row was
    labelled without the choice of a tag, as all were of the `unoffered`. The tag is not predicted there.
    """

    def __init__(self, model: Model, matcher: LabelMatcher, batch: Batch, unoffered: Collection[int]) -> None:
        if model.gives_tags:
            self.positions = np.flatnonzero([tags is not None for tags in batch.labels])
            self.y = _tag_matrix(matcher, [batch.labels[at] for at in self.positions.tolist()])
        else:
            y = matcher.number(batch.labels)
            self.positions = np.flatnonzero(y != UNLABELLED)
            self.y = y[self.positions]
        if model.other:
            self.y[self.y >= len(model.labels_)] = len(model.classes_)
        self.scored = model.score_texts(batch.texts_at(self.positions))
        self.predicted, self.known = self.scored.predicted, np.ones(self.y.shape, bool)
        if model.gives_tags:
            self.known[:, list(unoffered)] = False
            if batch.provenance is not None:
                unknown = [tuple(batch.provenance[at].unknown_tags) for at in self.positions.tolist()]
                is_unknown = _tag_matrix(LabelMatcher(matcher.labels), unknown)[:, : self.y.shape[1]]
                self.known &= self.y | ~is_unknown
            self.predicted = np.pad(self.predicted, [(0, 0), (0, self.y.shape[1] - len(model.labels_))])
            self.predicted &= self.known


def unoffered_tags(model: Model, dataset: Dataset) -> set[int]:
    """The positions in `labels_` of the tags that only overrides give, and that no row has."""
    if not model.gives_tags or not (further := set(range(len(model.classes_), len(model.labels_)))):
        return set()
    return further - set(LabelMatcher(model.labels_.tolist()).number(tags_in(dataset)).tolist())


def tags_in(dataset: Dataset) -> list[Label]:
    """All the tags that its rows have, sorted."""
    return sorted(set().union(*dataset.map_parts(_tags_of, "Reading labels")), key=str)


def _tags_of(batches: Iterable[Batch]) -> set[Label]:
    return {tag for batch in batches for tags in batch.labels for tag in tags or ()}


def _tag_matrix(matcher: LabelMatcher, tags: list[tuple[Any, ...]]) -> Array:
    """Whether each row has each of `matcher.labels`, which gain any new tags."""
    columns = matcher.number([tag for row in tags for tag in row])
    matrix = np.zeros((len(tags), len(matcher.labels)), bool)
    matrix[np.repeat(np.arange(len(tags)), list(map(len, tags))), columns] = True
    return matrix


@dataclass(frozen=True)
class _Totals:
    """What one pass counts. The totals of a dataset's parts add up to those of the whole."""

    labels: list[Label]  # the model's, and then any others that the rows have
    table: Confusion
    bands: Array  # (2, 2, n_thresholds): counts of the right answers and of the wrong ones, by confidence
    fits: Array  # (2, n_bands): the weight of the texts in scope and of those out of it, by fit
    n_rows: int
    n_texts: int
    n_unmatched: int
    n_overridden: int
    keys: Array

    def __add__(self, other: "_Totals") -> "_Totals":
        # Each part has numbered the labels that the model lacks as it met them.
        matcher = LabelMatcher(self.labels)
        table = self.table + other.table.renumbered(matcher.number(other.labels))
        sums = "bands", "fits", "n_rows", "n_texts", "n_unmatched", "n_overridden"
        return _Totals(
            matcher.labels,
            table,
            **{name: getattr(self, name) + getattr(other, name) for name in sums},
            keys=np.union1d(self.keys, other.keys)[:_MOST_KEYS],
        )


def _count_all(model: Model, dataset: Dataset) -> _Totals:
    counts = dataset.total(partial(_count, model, unoffered_tags(model, dataset)), "Evaluating")
    if not counts.bands.any():
        raise TermsiftError(
            f"{dataset.name} has no row with a label{' and a weight above 0' if counts.n_texts else ''}."
        )
    return counts


def _count(model: Model, unoffered: set[int], batches: Iterable[Batch]) -> _Totals:
    nothing = _count_batch(model, unoffered, Batch([], [], {}, "", "row", []))
    return reduce(add, (_count_batch(model, unoffered, batch) for batch in batches), nothing)


def _count_batch(model: Model, unoffered: set[int], batch: Batch) -> _Totals:
    matcher = LabelMatcher(model.labels_.tolist())
    answers = LabelledAnswers(model, matcher, batch, unoffered)
    y, scored, weights = answers.y, answers.scored, batch.row_weights[answers.positions]
    is_right = (y == answers.predicted).all(axis=tuple(range(1, y.ndim)))
    band = np.searchsorted(_THRESHOLDS, scored.confidence, "right") - 1
    count = np.array([weights, weights**2])
    return _Totals(
        matcher.labels,
        Confusion.of(y, answers.predicted, weights, answers.known, len(matcher.labels)),
        np.array([count_by(band, count * side, len(_THRESHOLDS)) for side in (is_right, ~is_right)]),
        _fit_bands(scored, y, weights),
        len(batch),
        len(weights),
        int((scored.n_terms == 0).sum()),
        int(scored.is_overridden.sum()),
        batch.keys[answers.positions[weights > 0]] if model.training.sketch else np.zeros(0, np.uint64),
    )


def _fit_bands(scored: Scored, y: Array, weights: Array) -> Array:
    """`_Totals.fits`. An override stands at any threshold, so its texts lie at one end or the other."""
    bands, other = np.zeros((2, _FIT_BANDS + 1)), scored.scores.shape[1]
    if scored.fit is not None:
        fit = np.where(scored.is_overridden, scored.predicted != other, scored.fit)
        np.add.at(bands, ((y == other).astype(int), (fit * _FIT_BANDS).astype(int)), weights)
    return bands


def _performance(model: Model, counts: _Totals) -> Performance:
    """The scores, with the labels that the model lacks in order after its own."""
    known = model.labels_.tolist()
    labels = known + sorted(counts.labels[len(known) :], key=str)
    scores = Performance.of(labels, counts.table.renumbered(LabelMatcher(labels).number(counts.labels)))
    if model.other is None:
        return scores
    # The rows of those labels were counted as "none of these".
    scope = Scope.of(model, counts.table, _tradeoffs(counts.fits))
    return replace(scores, classes=scores.classes[: len(known)], scope=scope)


def _tradeoffs(fits: Array) -> list[Tradeoff]:
    """What the highest threshold that gives up at most each usual share of the texts in scope would catch."""
    if not fits.any(axis=1).all():
        return []
    given_up, caught = np.pad(fits[:, :-1].cumsum(axis=1), [(0, 0), (1, 0)]) / fits.sum(axis=1, keepdims=True)
    bands = np.unique(np.searchsorted(given_up, _GIVEN_UP, "right") - 1)
    return list(map(Tradeoff, given_up[bands].tolist(), caught[bands].tolist()))


def _check_labels(model: Model, counts: _Totals) -> None:
    known = model.labels_.tolist()
    if not (unknown := sorted(counts.labels[len(known) :], key=str)):
        return
    strangers = first_few(list(map(repr, unknown)), _NAMED_LABELS)
    if model.other:
        progress.warn(
            f"These labels are not classes of the model, so the right answer for their rows is "
            f"{model.other.label!r}: {strangers}."
        )
    elif not counts.table.actual[0, : len(known)].any():
        raise TermsiftError(
            f"None of the labels ({strangers}) is a class of the model "
            f"({first_few(list(map(repr, known)), _NAMED_LABELS)}). "
            "In a file, choose the column with `label=`, or translate the labels with `map=`."
        )
    else:
        progress.warn(
            f"These labels are not classes of the model, so their rows count as errors: {strangers}."
        )
