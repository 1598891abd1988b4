"""The prediction for each labelled row of a batch, beside its label: a model's own, or a held-out one."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol

import numpy as np

from termsift.core.arrays import Array, Label
from termsift.core.threads import map_threads
from termsift.data.dataset import Batch
from termsift.data.labels import LabelMatcher
from termsift.data.sampling import classes_of
from termsift.evaluate.evaluation import LabelledAnswers
from termsift.learn.corpus import Corpus
from termsift.learn.cross_validation import FoldPlan, Hidden
from termsift.learn.nested_score import NestedScore
from termsift.learn.settings import Settings
from termsift.learn.term_fit import Sizes, TermFit, TermFitter, draft_of
from termsift.linear.metrics import NO_TAG, tag_entries
from termsift.model.model import Model


class Predictions(NamedTuple):
    """Arrays of one length, with an entry for each row that has a label and a text.

    For tags a row has an entry for each tag that it has or gets, with `NO_TAG` on the side that lacks it, or
    else one entry with `NO_TAG` on both sides.
    """

    positions: Array  # in the batch
    y: Array
    predicted: Array
    confidence: Array  # in the answer
    label_probability: Array  # NaN if the model lacks the row's class
    explainer: Array  # the position in `Predictor.models` of the model that can say why

    @staticmethod
    def joined(parts: Sequence["Predictions"]) -> "Predictions":
        return Predictions(*map(np.concatenate, zip(*parts, strict=True)))

    def take(self, chosen: Array) -> "Predictions":
        return Predictions(*(column[chosen] for column in self))


class Predictor(Protocol):
    @property
    def models(self) -> list[Model]: ...

    def __call__(self, batch: Batch) -> Predictions: ...


@dataclass(frozen=True)
class ModelPredictor:
    """A model's own predictions. `labels` are its `labels_`, and after them any others that the rows have."""

    model: Model
    labels: list[Label]
    unoffered: Collection[int] = ()  # see `LabelledAnswers`

    @property
    def models(self) -> list[Model]:
        return [self.model]

    def __call__(self, batch: Batch) -> Predictions:
        found = _of_model(LabelledAnswers(self.model, LabelMatcher(self.labels), batch, self.unoffered))
        return found.take(batch.has_text[found.positions])


class HeldOutPredictor:
    """The predictions of fits that never saw the row.

    The finished model cannot explain those, since it has learnt the row's label, right or wrong. So each of
    the plan's trials comes with one of the `fits`, which has not seen its rows. `finished` answers for the
    rows that the corpus's sample lacks.
    """

    def __init__(
        self,
        corpus: Corpus,
        settings: Settings,
        plan: FoldPlan,
        scores: Sequence[NestedScore],
        fits: Sequence[TermFit],
        finished: Model | None = None,
    ) -> None:
        self._rows, self._class_of = corpus.rows, corpus.sample.class_of
        self._finished = ModelPredictor(finished, finished.labels_.tolist()) if finished else None
        self.models, explainers = list[Model](), np.full(len(plan.folds), -1)
        for hidden, fit in zip(plan.trials, fits, strict=True):
            is_hidden = plan.rows_in(hidden)
            explainers[is_hidden] = len(self.models)
            self.models.append(draft_of(corpus, settings, fit, ~is_hidden).tidied())
        self.models += [finished] if finished else []

        # Here a position is a row of the corpus, and they are in order.
        found = Predictions.joined([_of_nested(nested, corpus.truth, explainers) for nested in scores])
        self._found = found.take(np.argsort(found.positions, kind="stable"))

    def __call__(self, batch: Batch) -> Predictions:
        y = classes_of(batch, self._class_of)
        rows = self._rows.find(batch.keys, y)
        starts, stops = (np.searchsorted(self._found.positions, rows, side) for side in ("left", "right"))
        sizes = stops - starts
        entries = np.repeat(stops - sizes.cumsum(), sizes) + np.arange(sizes.sum())
        inside = self._found.take(entries)._replace(positions=np.repeat(np.arange(len(batch)), sizes))
        if self._finished is None:
            return inside
        is_left = (rows < 0) & (batch.row_weights > 0)
        labels = [label if left else None for label, left in zip(batch.labels, is_left.tolist(), strict=True)]
        return Predictions.joined([inside, self._finished(replace(batch, labels=labels))])


def fit_each_trial(corpus: Corpus, settings: Settings, plan: FoldPlan, sizes: Sizes) -> list[TermFit]:
    """For each of the plan's trials, a fit of the first of the sizes that has not seen its rows."""

    def without(hidden: Hidden) -> TermFit:
        return TermFitter(corpus, ~plan.rows_in(hidden), settings).fits(sizes)[0]

    return map_threads(without, plan.trials, settings.n_jobs, "Finding reasons")


def _of_nested(nested: NestedScore, truth: Array, explainers: Array) -> Predictions:
    rows = nested.rows
    if nested.tag_probabilities is not None:
        return _of_tags(rows, truth[rows], nested.predicted, nested.tag_probabilities, explainers[rows])
    return Predictions(
        rows, truth[rows], nested.predicted, nested.confidence, nested.label_probability, explainers[rows]
    )


def _of_model(answers: LabelledAnswers) -> Predictions:
    """The predictions of a model, which must be the last of its predictor's `models`."""
    positions, y, predicted = answers.positions, answers.y, answers.predicted
    chances, explainer = answers.scored.probabilities, np.full(len(y), -1)
    if y.ndim == 2:
        return _of_tags(positions, y, predicted, chances, explainer)
    of_label = _pick(chances, np.arange(len(y)), y)
    return Predictions(positions, y, predicted, answers.scored.confidence, of_label, explainer)


def _of_tags(positions: Array, y: Array, predicted: Array, chances: Array, explainer: Array) -> Predictions:
    bare = np.flatnonzero(~(y | predicted).any(axis=1))
    no_tag = np.full(len(bare), NO_TAG)
    rows, has, gets = map(np.append, tag_entries(y, predicted), (bare, no_tag, no_tag))
    chance = _pick(chances, rows, np.maximum(has, gets))
    confidence = np.nan_to_num(np.where(gets == NO_TAG, 1 - chance, chance), nan=1)
    of_label = np.where(has == NO_TAG, 1 - chance, chance)
    return Predictions(positions[rows], has, gets, confidence, of_label, explainer[rows])


def _pick(chances: Array, rows: Array, classes: Array) -> Array:
    """One probability from each of these rows, or NaN for a label that is no class."""
    n_classes = chances.shape[1]
    return np.where(classes < n_classes, chances[rows, np.minimum(classes, n_classes - 1)], np.nan)
