"""A bounded sample of the different texts of each class, with the groups that they are in."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from termsift.core.arrays import Array
from termsift.data.dataset import Batch, Dataset, content_keys
from termsift.data.shortlist import Shortlist
from termsift.explore.breakdown import Split
from termsift.explore.grouping import Grouping, values_of

# The classes share this many texts equally, and each text is read this far.
SAMPLE_TEXTS = 20_000
TEXT_CHARACTERS = 2_000

# From a batch, the pairs of a row and a class of it, as two arrays.
Classify = Callable[[Batch], tuple[Array, Array]]
_Row = tuple[str, ...]  # a text, and then its value in each grouping's column


@dataclass(frozen=True)
class TextSample:
    """Texts, class by class. One is there again for each further class or value that it comes with."""

    texts: list[str]
    labels: Array  # (n_texts,): the class of each
    groups: list[tuple[Grouping, Array]]  # with each text's group

    def split(self, rows: Array) -> Split[int]:
        """How many of the texts at these positions are in each group that the sample has."""
        split = {}
        for grouping, numbers in self.groups:
            sizes = grouping.count(numbers)
            counts = grouping.count(numbers[rows])
            split[grouping.column] = {name: n for name, n in counts.items() if sizes[name]}
        return split


def sample_texts(
    dataset: Dataset,
    classify: Classify,
    n_classes: int,
    groupings: Sequence[Grouping] = (),
    n_texts: int | None = None,
) -> TextSample:
    """The sample of a dataset, which does not depend on the order of its rows."""
    size = math.ceil((n_texts or SAMPLE_TEXTS) / n_classes)
    columns = [grouping.column for grouping in groupings]
    by_class = dataset.total(partial(_sample, classify, size, columns), "Sampling").groups()
    rows = [row for own in by_class.values() for row in own]
    return TextSample(
        [row[0] for row in rows],
        np.array([k for k, own in by_class.items() for _ in own], int),
        [(one, one.number([row[at] for row in rows])) for at, one in enumerate(groupings, 1)],
    )


def _sample(classify: Classify, size: int, columns: list[str], batches: Iterable[Batch]) -> Shortlist[_Row]:
    sample = Shortlist[_Row](size)
    for batch in batches:
        rows, classes = classify(batch)
        rows, classes = rows[batch.has_text[rows]], classes[batch.has_text[rows]]
        values, keys = [values_of(batch.cells[column]) for column in columns], batch.keys
        for own in values:
            keys = keys * np.uint64(3) + content_keys(own)
        sample.offer(classes, np.zeros(len(rows)), keys[rows], partial(_row, batch.texts, values, rows))
    return sample


def _row(texts: list[str], values: list[list[str]], rows: Array, at: int) -> _Row:
    return texts[rows[at]][:TEXT_CHARACTERS], *(own[rows[at]] for own in values)
