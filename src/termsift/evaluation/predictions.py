"""The prediction for each labelled row of a batch, beside its label."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from termsift.core.arrays import Array
from termsift.data.dataset import Batch
from termsift.evaluation.answer_key import AnswerKey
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

    @staticmethod
    def of_tags(
        positions: Array, y: Array, predicted: Array, probabilities: Array, explainer: Array
    ) -> "Predictions":
        """The entries of some rows, whose `y`, `predicted` and `probabilities` have a column for each tag."""
        untagged = np.flatnonzero(~(y | predicted).any(axis=1))
        no_tag = np.full(len(untagged), NO_TAG)
        rows, has, gets = map(np.append, tag_entries(y, predicted), (untagged, no_tag, no_tag))
        probability = _pick(probabilities, rows, np.maximum(has, gets))
        confidence = np.nan_to_num(np.where(gets == NO_TAG, 1 - probability, probability), nan=1)
        label_probability = np.where(has == NO_TAG, 1 - probability, probability)
        return Predictions(positions[rows], has, gets, confidence, label_probability, explainer[rows])

    def take(self, chosen: Array) -> "Predictions":
        return Predictions(*(column[chosen] for column in self))


class Predictor(Protocol):
    @property
    def models(self) -> list[Model]: ...

    def __call__(self, batch: Batch) -> Predictions: ...


@dataclass(frozen=True)
class ModelPredictor:
    """A model's own predictions. The key's labels are its `labels_`, and then any others of the rows."""

    model: Model
    key: AnswerKey

    @property
    def models(self) -> list[Model]:
        return [self.model]

    def __call__(self, batch: Batch) -> Predictions:
        truth = self.key.read(batch)
        positions, y = truth.positions, truth.y
        scored = self.model.score_texts(batch.texts_at(positions))
        predicted = truth.aligned(scored.predicted)
        explainer = np.full(len(y), -1)  # A predictor's own model is the last of its `models`.
        if y.ndim == 2:
            found = Predictions.of_tags(positions, y, predicted, scored.probabilities, explainer)
        else:
            label_probability = _pick(scored.probabilities, np.arange(len(y)), y)
            found = Predictions(positions, y, predicted, scored.confidence, label_probability, explainer)
        return found.take(batch.has_text[found.positions])


def _pick(probabilities: Array, rows: Array, classes: Array) -> Array:
    """One probability from each of these rows, or NaN for a label that is no class."""
    n_classes = probabilities.shape[1]
    return np.where(classes < n_classes, probabilities[rows, np.minimum(classes, n_classes - 1)], np.nan)
