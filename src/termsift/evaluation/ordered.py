"""Score a model of ordered labels on labelled rows."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from termsift.core import progress
from termsift.core.arrays import Array
from termsift.core.errors import TermsiftError
from termsift.core.results import TableResult, columns_of
from termsift.core.wording import counted
from termsift.data.dataset import Batch, Dataset
from termsift.data.ordered import numbers_of
from termsift.evaluation.answer_key import is_partly_random, only_random
from termsift.evaluation.exposure import TrainingOverlap
from termsift.linear.ordered_metrics import Clusters
from termsift.model.model import Model
from termsift.model.scale import Scale
from termsift.model.training_record import Level, OrderedScores
from termsift.training.validation.ordered_scores import score_ordered


@dataclass(frozen=True, repr=False)
class OrderedEvaluation(TableResult, view="ordered_evaluation"):
    """How well a model of ordered labels does on labelled texts. As a table, it has a row for each level.

    Attributes
    ----------
    spearman, mae
        Spearman's rank correlation, which is None if all the labels are equal, and the mean absolute error.
    scores
        Those with their 95% intervals, the `baseline` of always giving the median, and as `levels` the mean
        prediction for each label or band of labels.
    scale
        The model's lowest and highest score.
    fairness, held_out, texts, unmatched, edited
        As in `Evaluation`.
    language_models
        Any that gave the labels. The scores are then only agreement with those.
    """

    scores: OrderedScores
    scale: Scale
    fairness: TrainingOverlap
    held_out: OrderedScores | None
    texts: int
    unmatched: int
    edited: bool | None
    language_models: Sequence[str] = ()

    @property
    def spearman(self) -> float | None:
        return self.scores.spearman

    @property
    def mae(self) -> float:
        return self.scores.mae

    def to_columns(self) -> Mapping[str, Any]:
        return columns_of(list(map(vars, self.scores.levels)), [member.name for member in fields(Level)])

    def _document(self) -> Mapping[str, Any]:
        names = "scale", "texts", "unmatched", "edited", "language_models"
        return self.scores.to_dict() | vars(self.fairness) | {name: getattr(self, name) for name in names}


class LabelledPredictions(NamedTuple):
    """The rows that have a label and some weight. Ranks need them all at once, but not their texts."""

    y: Array
    weights: Array
    keys: Array
    predicted: Array  # (n_rows, n_models)
    is_unmatched: Array  # (n_rows, n_models)

    @staticmethod
    def of_batch(models: Sequence[Model], batch: Batch) -> "LabelledPredictions":
        y = numbers_of(batch)
        rows = np.flatnonzero(~np.isnan(y) & (batch.row_weights > 0))
        predicted, is_unmatched = [], []
        for model in models:
            assert model.scale
            scored = model.score_texts(batch.texts_at(rows))
            predicted.append(model.scale.score(scored.probabilities[:, 1]))
            is_unmatched.append(scored.n_terms == 0)
        return LabelledPredictions(
            y[rows],
            batch.row_weights[rows],
            batch.keys[rows],
            np.transpose(predicted),
            np.transpose(is_unmatched),
        )

    @staticmethod
    def joined(parts: Iterable["LabelledPredictions"]) -> "LabelledPredictions | None":
        """The rows of all the parts, or None if there are none."""
        filled = [part for part in parts if len(part.y)]
        return LabelledPredictions(*map(np.concatenate, zip(*filled, strict=True))) if filled else None


def evaluate_ordered(model: Model, dataset: Dataset) -> OrderedEvaluation:
    """The model's scores on the dataset's labelled rows."""
    assert model.scale
    rows = predict_labelled([model], dataset)
    warn_of_other_scale(model.scale, rows.y)
    fairness = TrainingOverlap.of(model, rows.keys)
    fairness.warn_if_seen()
    return OrderedEvaluation(
        score_ordered(rows.y, rows.predicted[:, 0], rows.weights, Clusters(rows.keys, rows.weights)),
        model.scale,
        fairness,
        held_out_scores(model),
        len(rows.y),
        int(rows.is_unmatched.sum()),
        model.is_edited,
        list(dataset.background.language_models),
    )


def held_out_scores(model: Model) -> OrderedScores | None:
    """The scores that training measured. None if it did not, or if the model has been edited since."""
    return None if model.is_edited else model.training.ordered_scores


def predict_labelled(models: Sequence[Model], dataset: Dataset) -> LabelledPredictions:
    """The models' predictions for the labelled rows. A store is scored on its random texts alone."""
    is_sampled = is_partly_random(dataset)
    work = partial(_predict_batches, models, is_sampled)
    n_rows, parts = 0, []
    for n_batch_rows, part in chain.from_iterable(dataset.map_parts(work, "Evaluating")):
        n_rows += n_batch_rows
        parts.append(part)
    rows = LabelledPredictions.joined(parts)
    if rows is None:
        raise TermsiftError(f"{dataset.name} has no row with a label and a weight above 0.")
    if n_rows > len(rows.y) and not is_sampled:
        progress.warn(f"Left out {counted(n_rows - len(rows.y), 'row')} with no label.")
    return rows


def warn_of_other_scale(scale: Scale, y: Array) -> None:
    """Warn of labels that lie well outside a model's scale, as they do if they are on another."""
    if n_outside := int((abs(scale.share(y) - 0.5) > 0.6).sum()):
        progress.warn(
            f"The model's scale is {scale.low:g} to {scale.high:g}, but the labels run from {y.min():g} to "
            f"{y.max():g}. The error counts the {counted(n_outside, 'label')} well outside it in full."
        )


def _predict_batches(
    models: Sequence[Model], is_sampled: bool, batches: Iterable[Batch]
) -> list[tuple[int, LabelledPredictions]]:
    """For each batch, how many of its rows have some weight, and the predictions for its labelled ones."""
    return [
        (int((batch.row_weights > 0).sum()), LabelledPredictions.of_batch(models, batch))
        for batch in (map(only_random, batches) if is_sampled else batches)
    ]
