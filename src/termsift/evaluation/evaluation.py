"""Score a model on labelled rows, and say whether they are a fair test of it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial, reduce
from operator import add
from typing import Any

import numpy as np

from termsift.core import progress
from termsift.core.arrays import Array, Label
from termsift.core.errors import TermsiftError
from termsift.core.results import TableResult, columns_of
from termsift.core.wording import counted, first_few
from termsift.data.dataset import Batch, Dataset
from termsift.data.labels import LabelMatcher
from termsift.evaluation.abstention import Abstention, AbstentionCounts, answered_by
from termsift.evaluation.answer_key import AnswerKey
from termsift.evaluation.exposure import MOST_KEYS, TrainingOverlap
from termsift.evaluation.intervals import rate_bounds
from termsift.evaluation.performance import Performance, Scope
from termsift.linear.metrics import Confusion, count_by
from termsift.linear.statistics import Interval, as_interval
from termsift.model.answers import Scored
from termsift.model.model import Model
from termsift.model.training_record import Tradeoff

_THRESHOLDS = np.array([0, 0.3, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99])
_NAMED_LABELS = 10
_FIT_BANDS = 10_000
_GIVEN_UP = (0.01, 0.02, 0.05, 0.1, 0.2)


@dataclass(frozen=True)
class Coverage:
    """The share of texts predicted with at least this confidence, and the accuracy on those."""

    min_confidence: float
    coverage: float
    accuracy: float  # for tags, the share of texts that get exactly their own
    accuracy_interval: Interval


@dataclass(frozen=True, repr=False)
class Evaluation(TableResult, view="evaluation"):
    """How well a model does on labelled texts. As a table, it has a row for each class.

    Attributes
    ----------
    macro_f1, accuracy, micro_f1
        From 0 to 1. Macro-F1 is the mean over the classes that have texts. Tags have micro-F1, and their
        accuracy is the share of texts that get exactly their own tags. A store is scored on its random texts
        alone, and macro-F1 is None until every class has ten of those.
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
    abstention
        For a model with a `max_error`: the shares of all texts that it `answered`, and that are an `error`.
        The other scores count the likeliest answer for every text.
    """

    scores: Performance
    coverage: list[Coverage]
    fairness: TrainingOverlap
    held_out: Performance | None
    texts: int
    unmatched: int
    overridden: int
    edited: bool | None
    abstention: Abstention | None = None

    @property
    def gives_tags(self) -> bool:
        return self.scores.of_tags

    @property
    def macro_f1(self) -> float | None:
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
            f"{figure}_{end}": [(row[f"{figure}_interval"] or (None, None))[at] for row in rows]
            for figure in figures
            for at, end in enumerate(("low", "high"))
        }

    def _document(self) -> Mapping[str, Any]:
        names = "coverage", "texts", "unmatched", "overridden", "edited", "abstention"
        return self.scores.to_dict() | vars(self.fairness) | {name: getattr(self, name) for name in names}


def evaluate_model(model: Model, dataset: Dataset) -> Evaluation:
    """The model's scores on the dataset's labelled rows."""
    key = AnswerKey.of(model, dataset)
    counts = _count_all(model, key, dataset)
    if counts.n_rows > counts.n_texts and not key.only_random:
        progress.warn(f"Left out {counted(counts.n_rows - counts.n_texts, 'row')} with no label.")
    _check_labels(model, counts)

    fairness = TrainingOverlap.of(model, counts.keys)
    fairness.warn_if_seen()
    scores = _performance(model, counts)
    if key.only_random:
        scores = scores.as_random_sample(len(model.classes_))
    return Evaluation(
        replace(scores, language_model=dataset.background.as_agreement() or None),
        _coverage(model, counts.bands),
        fairness,
        Performance.held_out(model),
        counts.n_texts,
        counts.n_unmatched,
        counts.n_overridden,
        model.is_edited,
        None if model.min_confidence is None else counts.abstention.summary(model),
    )


def score_of(model: Model, dataset: Dataset) -> float:
    """Accuracy, or micro-F1 for tags, with no note and no check of the labels, for scikit-learn's `score`."""
    return _count_all(model, AnswerKey.of(model, dataset), dataset).table.micro_f1


@dataclass(frozen=True)
class _Totals:
    """What one pass counts. The totals of a dataset's parts add up to those of the whole."""

    labels: list[Label]  # the model's, and then any others that the rows have
    table: Confusion
    bands: Array  # (2, 2, n_thresholds): counts of the right answers and of the wrong ones, by confidence
    fits: Array  # (2, n_bands): the weight of the texts in scope and of those out of it, by fit
    abstention: AbstentionCounts
    n_rows: int
    n_texts: int
    n_unmatched: int
    n_overridden: int
    keys: Array

    def __add__(self, other: "_Totals") -> "_Totals":
        # Each part has numbered the labels that the model lacks as it met them.
        matcher = LabelMatcher(self.labels)
        table = self.table + other.table.renumbered(matcher.number(other.labels))
        sums = "bands", "fits", "abstention", "n_rows", "n_texts", "n_unmatched", "n_overridden"
        return _Totals(
            matcher.labels,
            table,
            **{name: getattr(self, name) + getattr(other, name) for name in sums},
            keys=np.union1d(self.keys, other.keys)[:MOST_KEYS],
        )


def _count_all(model: Model, key: AnswerKey, dataset: Dataset) -> _Totals:
    counts = dataset.total(partial(_count, model, key), "Evaluating")
    if not counts.bands.any():
        raise TermsiftError(
            f"{dataset.name} has no row with a label{' and a weight above 0' if counts.n_texts else ''}."
        )
    return counts


def _count(model: Model, key: AnswerKey, batches: Iterable[Batch]) -> _Totals:
    nothing = _count_batch(model, key, Batch([], [], {}, "", "row", []))
    return reduce(add, (_count_batch(model, key, batch) for batch in batches), nothing)


def _count_batch(model: Model, key: AnswerKey, batch: Batch) -> _Totals:
    truth = key.read(batch)
    scored = model.score_texts(batch.texts_at(truth.positions))
    predicted = truth.aligned(scored.predicted)
    is_right = truth.is_right(predicted)
    weights = batch.row_weights[truth.positions]
    band = np.searchsorted(_THRESHOLDS, scored.confidence, "right") - 1
    count = np.array([weights, weights**2])
    return _Totals(
        labels=truth.labels,
        table=Confusion.of(truth.y, predicted, weights, truth.is_judged, len(truth.labels)),
        bands=np.array([count_by(band, count * side, len(_THRESHOLDS)) for side in (is_right, ~is_right)]),
        fits=_fit_bands(scored, truth.y, weights),
        abstention=AbstentionCounts.of(
            answered_by(model, scored), ~is_right, np.arange(len(weights)), weights
        ),
        n_rows=len(batch),
        n_texts=len(weights),
        n_unmatched=int((scored.n_terms == 0).sum()),
        n_overridden=int(scored.is_overridden.sum()),
        keys=batch.keys[truth.positions[weights > 0]] if model.training.sketch else np.zeros(0, np.uint64),
    )


def _coverage(model: Model, bands: Array) -> list[Coverage]:
    """A row for each threshold that some text reaches, except those that every text must."""
    right, wrong = bands[..., ::-1].cumsum(axis=-1)[..., ::-1]
    n_reaching = right[0] + wrong[0]
    bounds = rate_bounds(right, wrong)
    lowest_confidence = 0 if model.gives_tags or model.other else 1 / len(model.classes_)
    return [
        Coverage(
            threshold,
            float(n_reaching[at] / n_reaching[0]),
            float(right[0, at] / n_reaching[at]),
            as_interval(bounds[:, at]),
        )
        for at, threshold in enumerate(_THRESHOLDS.tolist())
        if n_reaching[at] and (threshold == 0 or threshold > lowest_confidence)
    ]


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
    under_each_band = np.pad(fits[:, :-1].cumsum(axis=1), [(0, 0), (1, 0)])
    given_up, caught = under_each_band / fits.sum(axis=1, keepdims=True)
    bands = np.unique(np.searchsorted(given_up, _GIVEN_UP, "right") - 1)
    return list(map(Tradeoff, given_up[bands].tolist(), caught[bands].tolist()))


def _check_labels(model: Model, counts: _Totals) -> None:
    known = model.labels_.tolist()
    if not (unknown := sorted(counts.labels[len(known) :], key=str)):
        return
    named = first_few(list(map(repr, unknown)), _NAMED_LABELS)
    if model.other:
        progress.warn(
            f"These labels are not classes of the model, so the right answer for their rows is "
            f"{model.other.label!r}: {named}."
        )
    elif not counts.table.actual[0, : len(known)].any():
        raise TermsiftError(
            f"None of the labels ({named}) is a class of the model "
            f"({first_few(list(map(repr, known)), _NAMED_LABELS)}). "
            "In a file, choose the column with `label=`, or translate the labels with `map=`."
        )
    else:
        progress.warn(f"These labels are not classes of the model, so their rows count as errors: {named}.")
