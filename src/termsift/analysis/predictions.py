"""The prediction for each labelled row of a batch, beside its label: a model's own, or a held-out one."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from termsift.core.arrays import Array, Label
from termsift.core.threads import map_threads
from termsift.data.dataset import Batch
from termsift.data.labels import UNLABELLED, LabelMatcher
from termsift.data.sampling import classes_of
from termsift.learn.corpus import Corpus
from termsift.learn.cross_validation import FoldPlan, Hidden
from termsift.learn.nested_score import NestedScore
from termsift.learn.settings import Settings
from termsift.learn.supervised import counts_to_try
from termsift.learn.term_fit import TermFitter, model_of_fit
from termsift.linear.calibration import Calibration
from termsift.model.model import Model


class Predictions(NamedTuple):
    """Arrays of one length, with an entry for each row that has a label and a text."""

    positions: Array  # in the batch
    y: Array
    predicted: Array
    confidence: Array  # in the predicted class
    label_probability: Array  # NaN if the model lacks the row's class
    explainer: Array  # the position in `Predictor.models` of the model that can say why

    def take(self, chosen: Array) -> "Predictions":
        return Predictions(*(column[chosen] for column in self))


class Predictor(Protocol):
    @property
    def models(self) -> list[Model]: ...

    def __call__(self, batch: Batch) -> Predictions: ...


@dataclass(frozen=True)
class ModelPredictor:
    """A model's own predictions. `labels` are its classes, and after them any others that the rows have."""

    model: Model
    labels: list[Label]

    @property
    def models(self) -> list[Model]:
        return [self.model]

    def __call__(self, batch: Batch) -> Predictions:
        y = LabelMatcher(self.labels).number(batch.labels)
        return _predict(self.model, batch, y, np.flatnonzero((y != UNLABELLED) & batch.has_text))


class HeldOutPredictor:
    """The predictions of fits that never saw the row.

    The finished model cannot explain those, since it has learnt the row's label, right or wrong. So each fold
    gets an uncalibrated model of `n_terms` terms that has not seen it. `finished` serves for rows that the
    corpus's sample lacks; without it they are skipped.
    """

    def __init__(
        self,
        corpus: Corpus,
        settings: Settings,
        plan: FoldPlan,
        nested: NestedScore,
        n_terms: int,
        finished: Model | None = None,
    ) -> None:
        counts = counts_to_try(corpus, settings)

        def without(hidden: Hidden) -> Model:
            seen = ~np.isin(plan.folds, list(hidden))
            (fit,) = TermFitter(corpus, seen, settings).path(counts and [min(n_terms, counts[-1])])
            return model_of_fit(
                corpus, settings, fit, Calibration(1, np.zeros(len(corpus.classes))), corpus.priors(seen)
            )

        self._rows, self._class_of, self._nested, self._finished = (
            corpus.rows,
            corpus.sample.class_of,
            nested,
            finished,
        )
        self.models = [
            *map_threads(without, plan.trials, settings.n_jobs, "Finding reasons"),
            *filter(None, [finished]),
        ]
        self._explainer = np.full(len(plan.folds), -1)
        for trial, hidden in enumerate(plan.trials):
            self._explainer[np.isin(plan.folds, list(hidden))] = trial
        # Where each row of the corpus stands in `nested`. The extra place answers for -1, a row outside it.
        self._place = np.full(len(corpus.y) + 1, -1)
        self._place[nested.rows] = np.arange(len(nested.rows))

    def __call__(self, batch: Batch) -> Predictions:
        y = classes_of(batch, self._class_of)
        rows, nested = self._rows.find(batch.keys, y), self._nested
        positions = np.flatnonzero(self._place[rows] >= 0)
        at = self._place[rows[positions]]
        figures = nested.predicted[at], nested.confidence[at], nested.label_probability[at]
        inside = Predictions(positions, y[positions], *figures, self._explainer[rows[positions]])
        if self._finished is None:
            return inside
        outside = _predict(self._finished, batch, y, np.flatnonzero((y != UNLABELLED) & (rows < 0)))
        return Predictions(*map(np.concatenate, zip(inside, outside, strict=True)))


def _predict(model: Model, batch: Batch, y: Array, positions: Array) -> Predictions:
    """A model's predictions for some rows. It must be the last of its predictor's `models`."""
    scored = model.score_texts(batch.texts_at(positions))
    y, chances, n_classes = y[positions], scored.probabilities, len(model.classes_)
    of_label = np.where(y < n_classes, chances[np.arange(len(y)), np.minimum(y, n_classes - 1)], np.nan)
    return Predictions(positions, y, scored.predicted, chances.max(axis=1), of_label, np.full(len(y), -1))
