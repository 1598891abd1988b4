"""What is predicted for each labelled row of a batch, beside its label."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np

from termsift.core.arrays import Array
from termsift.files import Batch
from termsift.jobs.evaluate import ClassFinder
from termsift.learn.assessment import Assessment
from termsift.learn.audit import BlindModels
from termsift.learn.labels import UNLABELLED
from termsift.learn.passes import locate
from termsift.learn.rows import Rows, is_blank
from termsift.model.model import Model, softmax
from termsift.model.records import Label


class Verdicts(NamedTuple):
    positions: Array  # in the batch
    y: Array
    predicted: Array
    confidence: Array  # in the predicted class
    belief: Array  # in the row's own label; NaN if the model lacks that class
    reader: Array  # which of the judge's readers can say why

    def take(self, chosen: Array) -> "Verdicts":
        return Verdicts(*(column[chosen] for column in self))


class Judge(Protocol):
    @property
    def readers(self) -> list[Model]: ...

    def __call__(self, batch: Batch) -> Verdicts: ...


@dataclass(frozen=True)
class ModelJudge:
    """A model's own predictions. `labels` are its classes, and after them any others that the table has."""

    model: Model
    labels: list[Label]

    @property
    def readers(self) -> list[Model]:
        return [self.model]

    def __call__(self, batch: Batch) -> Verdicts:
        y = ClassFinder(self.labels).number(batch.labels)
        return _ask(self.model, batch, y, np.flatnonzero((y != UNLABELLED) & ~is_blank(batch.texts)))


@dataclass(frozen=True)
class HeldOutJudge:
    """The predictions of fits that never saw the row.

    `outsider` is a model of the same corpus, for rows that its sample lacks. Without one they are skipped.
    """

    rows: Rows
    class_of: Mapping[Any, int]
    assessment: Assessment
    blind: BlindModels
    outsider: Model | None = None

    @property
    def readers(self) -> list[Model]:
        return [*self.blind.models, *filter(None, [self.outsider])]

    def __call__(self, batch: Batch) -> Verdicts:
        y, found = locate(batch, self.rows, self.class_of)
        held = self.assessment
        # The extra place at the end answers for -1, a row outside the sample.
        place = np.full(len(self.rows.y) + 1, -1)
        place[held.rows] = np.arange(len(held.rows))
        positions = np.flatnonzero(place[found] >= 0)
        at = place[found[positions]]
        figures = held.predicted[at], held.confidence[at], held.belief[at]
        inside = Verdicts(positions, y[positions], *figures, self.blind.of_row[found[positions]])
        if self.outsider is None:
            return inside
        outside = _ask(self.outsider, batch, y, np.flatnonzero((y != UNLABELLED) & (found < 0)))
        return Verdicts(*map(np.concatenate, zip(inside, outside, strict=True)))


def _ask(model: Model, batch: Batch, y: Array, positions: Array) -> Verdicts:
    """The verdicts of the last of a judge's readers."""
    chances = softmax(model.score_texts([batch.texts[at] for at in positions.tolist()])[0])
    y, n_classes = y[positions], chances.shape[1]
    belief = np.where(y < n_classes, chances[np.arange(len(y)), np.minimum(y, n_classes - 1)], np.nan)
    return Verdicts(positions, y, chances.argmax(axis=1), chances.max(axis=1), belief, np.full(len(y), -1))
