"""The prediction for each labelled row of a batch, beside its label: a model's own, or a held-out one."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from termsift.analysis.evaluation import Answers, tag_cells
from termsift.analysis.performance import NO_TAG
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
from termsift.model.answers import Scored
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

    @property
    def models(self) -> list[Model]:
        return [self.model]

    def __call__(self, batch: Batch) -> Predictions:
        answers = Answers(self.model, LabelMatcher(self.labels), batch)
        found = _of_model(answers.positions, answers.y, answers.predicted, answers.scored)
        return found.take(batch.has_text[found.positions])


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
        rest = np.flatnonzero((y != UNLABELLED) & (rows < 0))
        scored = self._finished.score_texts(batch.texts_at(rest))
        outside = _of_model(rest, y[rest], scored.predicted, scored)
        return Predictions(*map(np.concatenate, zip(inside, outside, strict=True)))


def _of_model(positions: Array, y: Array, predicted: Array, scored: Scored) -> Predictions:
    """From a model's answers for some rows. It must be the last of its predictor's `models`."""
    chances, explainer = scored.probabilities, np.full(len(y), -1)
    if y.ndim == 2:
        return _of_tags(positions, y, predicted, chances, explainer)
    return Predictions(
        positions, y, predicted, scored.confidence, _pick(chances, np.arange(len(y)), y), explainer
    )


def _of_tags(positions: Array, y: Array, predicted: Array, chances: Array, explainer: Array) -> Predictions:
    bare = np.flatnonzero(~(y | predicted).any(axis=1))
    no_tag = np.full(len(bare), NO_TAG)
    rows, has, gets = map(np.append, tag_cells(y, predicted), (bare, no_tag, no_tag))
    chance = _pick(chances, rows, np.maximum(has, gets))
    confidence = np.nan_to_num(np.where(gets == NO_TAG, 1 - chance, chance), nan=1)
    of_label = np.where(has == NO_TAG, 1 - chance, chance)
    return Predictions(positions[rows], has, gets, confidence, of_label, explainer[rows])


def _pick(chances: Array, rows: Array, classes: Array) -> Array:
    """One probability from each of these rows, or NaN for a label that is no class."""
    n_classes = chances.shape[1]
    return np.where(classes < n_classes, chances[rows, np.minimum(classes, n_classes - 1)], np.nan)
