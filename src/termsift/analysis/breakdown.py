"""Count texts by the values of one more column, such as a month or a product."""

import operator
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import partial, reduce
from itertools import islice
from typing import Any

import numpy as np

from termsift.core import progress
from termsift.core.arrays import Array, Matrix
from termsift.core.errors import TermsiftError
from termsift.data.cells import column_text
from termsift.data.dataset import Batch, Dataset
from termsift.data.labels import UNLABELLED
from termsift.data.sampling import classes_of
from termsift.select.tally import Tally
from termsift.text.matching import Matcher

MAX_VALUES = 10_000
MAX_CELLS = 5_000_000

_DATE = re.compile(r"(\d{4})[-/.年](\d\d?)[-/.月](\d\d?)日?(?:[ T]\d\d?:\d\d.*)?")
_DIGITS = re.compile(r"([0-9]{1,30})")
_LONGEST_MONTH = 31


@dataclass
class Breakdown:
    """Counts for each value. Breakdowns of the parts of a dataset add up to that of the whole."""

    column: str
    class_sizes: dict[str, Array] = field(default_factory=dict)
    term_texts: dict[str, Array] = field(default_factory=dict)  # inside the term's class, and in all classes

    @staticmethod
    def count(
        column: str, cells: list[Any], y: Array, n_classes: int, uses: Matrix, owners: Array
    ) -> "Breakdown":
        """`uses` is CSR, texts by listed terms, and `owners` has the class that each term is listed for."""
        texts = column_text(cells)
        spellings = {text: _value(text) for text in set(texts)}
        place = {value: at for at, value in enumerate(set(spellings.values()))}
        _check_size(column, len(place), len(owners) + n_classes)
        groups, ones = np.array([place[spellings[text]] for text in texts], int), np.ones(len(y))

        inside = uses.copy()
        inside.data = owners[uses.indices] == np.repeat(y, np.diff(uses.indptr))
        inside.eliminate_zeros()
        counts = [Tally.count(part, groups, len(place), ones).present.toarray() for part in (inside, uses)]
        sizes = np.bincount(groups * n_classes + y, minlength=len(place) * n_classes).reshape(-1, n_classes)
        return Breakdown(
            column, dict(zip(place, sizes, strict=True)), dict(zip(place, np.stack(counts, 1), strict=True))
        )

    def __iadd__(self, other: "Breakdown") -> "Breakdown":
        for value, sizes in other.class_sizes.items():
            self._add(value, sizes, other.term_texts[value])
            _check_size(self.column, len(self.class_sizes), len(sizes) + other.term_texts[value].shape[1])
        return self

    def by_month(self) -> "Breakdown":
        """Dates that are too many to read one by one become months. Any other values stay as they are."""
        dates = self.class_sizes.keys() - {""}
        if len(dates) <= _LONGEST_MONTH or not all(map(_DATE.fullmatch, dates)):
            return self
        progress.note(f"The dates in {self.column!r} are grouped by month.")
        months = Breakdown(self.column)
        for day, sizes in self.class_sizes.items():
            months._add(day[: len("2000-01")], sizes, self.term_texts[day])
        return months

    def values(self) -> list[str]:
        """In natural order, with 2 before 10, and the empty value last."""

        def key(value: str) -> tuple[bool, list[Any], str]:
            parts = _DIGITS.split(value.casefold())
            return not value, [int(part) if at % 2 else part for at, part in enumerate(parts)], value

        return sorted(self.class_sizes, key=key)

    def _add(self, value: str, sizes: Array, texts: Array) -> None:
        self.class_sizes[value] = self.class_sizes.get(value, 0) + sizes
        self.term_texts[value] = self.term_texts.get(value, 0) + texts


def break_down(
    dataset: Dataset,
    column: str,
    class_of: Mapping[Any, int],
    matcher: Matcher,
    listed: Array,
    owners: Array,
    n_jobs: int | None,
) -> Breakdown:
    """Count the `listed` ones of the matcher's terms, each for the class that `owners` has beside it."""
    count = partial(_count, column, class_of, matcher, listed, owners, n_jobs)
    return reduce(operator.iadd, dataset.map_parts(count, "Splitting")).by_month()


def _count(
    column: str,
    class_of: Mapping[Any, int],
    matcher: Matcher,
    listed: Array,
    owners: Array,
    n_jobs: int | None,
    batches: Iterable[Batch],
) -> Breakdown:
    total, n_classes = Breakdown(column), max(class_of.values()) + 1
    for batch in batches:
        y = classes_of(batch, class_of)
        if len(used := np.flatnonzero(y != UNLABELLED)):
            uses = matcher.count(batch.texts_at(used), n_jobs)[0][:, listed]
            total += Breakdown.count(
                column, [batch.cells[column][at] for at in used], y[used], n_classes, uses, owners
            )
    return total


def check_splittable(dataset: Dataset, column: str) -> None:
    """Refuse a column such as an id by its first rows, before any long work."""
    for batch in islice(dataset.batches(), 1):
        _check_size(column, len(set(map(_value, column_text(batch.cells[column])))), 0)


def _value(cell: str) -> str:
    """A cell without surrounding space, or the day of a date.

    >>> _value(" kettle "), _value("2024/3/7 18:05")
    ('kettle', '2024-03-07')
    """
    date = _DATE.fullmatch(cell.strip())
    return "{:04}-{:02}-{:02}".format(*map(int, date.groups())) if date else cell.strip()


def _check_size(column: str, n_values: int, n_counts: int) -> None:
    if n_values > MAX_VALUES:
        raise TermsiftError(
            f"{column!r} has over {MAX_VALUES:,} different values. Split by one such as month or product."
        )
    if n_values * n_counts > MAX_CELLS:
        raise TermsiftError(
            f"Splitting these terms by {column!r} takes over {MAX_CELLS:,} counts. List fewer with `top=`."
        )
