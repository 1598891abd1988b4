"""The held-out prediction for each training row, with a fit that can explain it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from termsift.core.arrays import Array
from termsift.core.threads import map_threads
from termsift.data.dataset import Batch
from termsift.data.sampling import classes_of
from termsift.evaluation.answer_key import AnswerKey
from termsift.evaluation.predictions import ModelPredictor, Predictions
from termsift.model.model import Model
from termsift.training.features.corpus import Corpus
from termsift.training.fitting.sizes import Sizes
from termsift.training.fitting.term_fit import TermFit, TermFitter, draft_of
from termsift.training.settings import Settings
from termsift.training.validation.folds import FoldPlan, Split
from termsift.training.validation.nested_score import NestedScore


class HeldOutPredictor:
    """The predictions of fits that never saw the row.

    The finished model cannot explain those, since it has learnt the row's label, right or wrong. So each of
    the plan's splits comes with one of the `fits`, which has not seen its rows. `finished` answers for the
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
        self._finished = None
        if finished:
            key = AnswerKey(finished.labels_.tolist(), finished.gives_tags)
            self._finished = ModelPredictor(finished, key)
        self.models: list[Model] = []
        explainers = np.full(len(plan.folds), -1)
        for hidden, fit in zip(plan.splits, fits, strict=True):
            is_hidden = plan.rows_in(hidden)
            explainers[is_hidden] = len(self.models)
            self.models.append(draft_of(corpus, settings, fit, ~is_hidden).canonical())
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


def fit_each_split(corpus: Corpus, settings: Settings, plan: FoldPlan, sizes: Sizes) -> list[TermFit]:
    """For each of the plan's splits, a fit of the first of the sizes that has not seen its rows."""

    def without(hidden: Split) -> TermFit:
        return TermFitter(corpus, ~plan.rows_in(hidden), settings).fits(sizes)[0]

    return map_threads(without, plan.splits, settings.n_jobs, "Finding reasons")


def _of_nested(nested: NestedScore, truth: Array, explainers: Array) -> Predictions:
    rows = nested.rows
    if nested.tag_probabilities is not None:
        return Predictions.of_tags(
            rows, truth[rows], nested.predicted, nested.tag_probabilities, explainers[rows]
        )
    return Predictions(
        rows, truth[rows], nested.predicted, nested.confidence, nested.label_probability, explainers[rows]
    )
