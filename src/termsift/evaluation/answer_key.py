"""Read the labels of a batch and mark predictions against them. `evaluate`, `diff` and reports share this."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from termsift.core.arrays import Array, Label
from termsift.data.dataset import Batch, Dataset
from termsift.data.labels import UNLABELLED, LabelMatcher
from termsift.data.provenance import Provenance
from termsift.data.tags import classes_in
from termsift.model.model import Model
from termsift.training.sampling_design import FEWEST_RANDOM_ROWS


@dataclass(frozen=True)
class Truth:
    """The labelled rows of a batch. For tags, `y` and `is_judged` have shape (n_rows, n_labels)."""

    labels: list[Label]  # those of the key, and then any others that the rows have
    positions: Array  # in the batch
    y: Array  # positions in `labels`, or for tags whether the row has each
    is_judged: Array  # False where a row was labelled without the choice of a tag
    has_known_label: bool  # whether any row has one of the key's own labels

    def aligned(self, predicted: Array, label_positions: Array | None = None) -> Array:
        """A model's predictions for these rows in the form of `y`, without the tags that were not judged.

        `label_positions` says where its labels are among `labels`, if they are not the first.
        """
        if label_positions is None:
            label_positions = np.arange(len(self.labels))
        if self.y.ndim == 1:
            return label_positions[predicted]
        rows, columns = predicted.nonzero() if predicted.ndim == 2 else (np.arange(len(predicted)), predicted)
        tags = np.zeros(self.y.shape, bool)
        tags[rows, label_positions[columns]] = True
        return tags & self.is_judged

    def is_right(self, aligned: Array) -> Array:
        """Whether each row has its class, or exactly its tags."""
        matches = self.y == aligned
        return matches if matches.ndim == 1 else matches.all(axis=1)


@dataclass(frozen=True)
class AnswerKey:
    """How rows' labels are read for one model or two."""

    labels: list[Label]
    of_tags: bool
    other: int | None = None  # the position of "none of these", which is right for any unknown label
    unoffered: Collection[int] = ()  # the positions of tags that no row was judged for
    only_random: bool = False  # whether rows count only if they were drawn at random

    @staticmethod
    def of(model: Model, dataset: Dataset) -> "AnswerKey":
        """The key for one model. A tag that only overrides give is not judged unless some row has it."""
        labels, n_classes = model.labels_.tolist(), len(model.classes_)
        only_by_overrides = set(range(n_classes, len(labels))) if model.gives_tags else set()
        unoffered = absent_tags(labels, only_by_overrides, dataset)
        other = n_classes if model.other else None
        return AnswerKey(labels, model.gives_tags, other, unoffered, is_partly_random(dataset))

    def read(self, batch: Batch) -> Truth:
        """The rows of a batch that count."""
        if self.only_random:
            batch = only_random(batch)
        matcher = LabelMatcher(self.labels)
        if not self.of_tags:
            y = matcher.number(batch.labels)
            positions = np.flatnonzero(y != UNLABELLED)
            y = y[positions]
            is_judged = np.ones(len(y), bool)
            return Truth(matcher.labels, positions, self._with_other(y), is_judged, self._knows_any(y))

        positions = np.flatnonzero([label is not None for label in batch.labels])
        rows, columns = _cells(matcher, [classes_in(batch.labels[at]) for at in positions.tolist()])
        y = np.zeros((len(positions), len(matcher.labels)), bool)
        y[rows, self._with_other(columns)] = True
        is_judged = y | ~self._unjudged(batch, positions, matcher.labels)
        return Truth(matcher.labels, positions, y, is_judged, self._knows_any(columns))

    def _unjudged(self, batch: Batch, positions: Array, labels: list[Label]) -> Array:
        """Whether nobody judged each of the labels for each of the rows at these positions."""
        is_unjudged = np.zeros((len(positions), len(labels)), bool)
        is_unjudged[:, list(self.unoffered)] = True
        if batch.provenance is not None:
            unknown = [tuple(batch.provenance[at].unknown_tags) for at in positions.tolist()]
            rows, columns = _cells(LabelMatcher(labels), unknown)
            is_listed = columns < len(labels)
            is_unjudged[rows[is_listed], columns[is_listed]] = True
        return is_unjudged

    def _with_other(self, y: Array) -> Array:
        return y if self.other is None else np.where(y < len(self.labels), y, self.other)

    def _knows_any(self, y: Array) -> bool:
        return bool((y < len(self.labels)).any())


def absent_tags(labels: list[Label], candidates: set[int], dataset: Dataset) -> set[int]:
    """Those of the `candidates`, which are positions in `labels`, that no row has as a tag."""
    if not candidates:
        return set()
    present = sorted(set().union(*dataset.map_parts(_tags_of, "Reading labels")), key=str)
    return candidates - set(LabelMatcher(labels).number(present).tolist())


def is_partly_random(dataset: Dataset) -> bool:
    """Whether a partly labelled store has a person's labels for both random texts and chosen ones."""
    if not dataset.holds_pool or dataset.background.language_models:
        return False
    n_labelled, n_random = dataset.total(_count_random, "Reading labels")
    return bool(FEWEST_RANDOM_ROWS <= n_random < n_labelled)


def _count_random(batches: Iterable[Batch]) -> Array:
    """How many rows have a label, and how many of those were drawn at random."""
    counts = np.zeros(2, int)
    for batch in batches:
        counts[0] += sum(label is not None for label in batch.labels)
        counts[1] += sum(label is not None for label in only_random(batch).labels)
    return counts


def only_random(batch: Batch) -> Batch:
    """The batch, with no label for each row that was not drawn at random."""
    provenance = batch.provenance or [Provenance()] * len(batch)
    labels = [label if one.is_random else None for label, one in zip(batch.labels, provenance, strict=True)]
    return replace(batch, labels=labels)


def _tags_of(batches: Iterable[Batch]) -> set[Label]:
    return {tag for batch in batches for tags in batch.labels for tag in tags or ()}


def _cells(matcher: LabelMatcher, tags: Sequence[Sequence[Any]]) -> tuple[Array, Array]:
    """The row and the column of each tag in these rows. The matcher gains any new tags."""
    rows = np.repeat(np.arange(len(tags)), np.array(list(map(len, tags)), int))
    return rows, matcher.number([tag for row in tags for tag in row])
