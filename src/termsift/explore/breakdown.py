"""Count texts by the values of further columns, such as a month or a product."""

import operator
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial, reduce
from itertools import islice
from typing import Any, TypeAlias, TypeVar

import numpy as np
from scipy import sparse

from termsift.core import progress
from termsift.core.arrays import Array, Matrix
from termsift.core.errors import TermsiftError
from termsift.core.wording import free_name
from termsift.data.cells import column_text
from termsift.data.dataset import Batch, Dataset
from termsift.data.labels import label_key, whole_number
from termsift.text.matching import Matcher

Count = TypeVar("Count")
# For each splitting column, a count for each of its values.
Split: TypeAlias = dict[str, dict[str, Count]]

MAX_VALUES = 10_000
MAX_CELLS = 5_000_000

_DATE = re.compile(r"(\d{4})[-/.年](\d\d?)[-/.月](\d\d?)日?(?:[ T]\d\d?:\d\d.*)?")
_DIGITS = re.compile(r"([0-9]{1,30})")
_LONGEST_MONTH = 31


@dataclass
class Breakdown:
    """Counts for each value. Breakdowns of the parts of a dataset add up to that of the whole."""

    column: str
    texts: dict[str, int] = field(default_factory=dict)
    class_sizes: dict[str, Array] = field(default_factory=dict)
    term_texts: dict[str, Array] = field(default_factory=dict)  # inside the term's class, and in all classes

    @staticmethod
    def count(column: str, cells: list[Any], membership: Matrix, uses: Matrix, owners: Array) -> "Breakdown":
        """`membership` is texts by classes, and `uses` texts by listed terms, whose classes are `owners`."""
        values = values_of(cells)
        place = {value: at for at, value in enumerate(set(values))}
        check_size(column, len(place), len(owners) + membership.shape[1])
        groups = np.array([place[value] for value in values], int)
        of_group = sparse.identity(len(place), int, "csr")[groups].T
        held = uses.astype(bool)
        counts = [(of_group @ part).toarray() for part in (held.multiply(membership[:, owners]), held)]
        parts = np.bincount(groups).tolist(), (of_group @ membership).toarray(), np.stack(counts, 1)
        return Breakdown(column, *(dict(zip(place, part, strict=True)) for part in parts))

    def __iadd__(self, other: "Breakdown") -> "Breakdown":
        for value, sizes in other.class_sizes.items():
            self._add(value, other, value)
            check_size(self.column, len(self.texts), len(sizes) + other.term_texts[value].shape[1])
        return self

    def merged(self) -> "Breakdown":
        """With the values that `shown_values` gives, in that order."""
        merged = Breakdown(self.column)
        for value, shown in shown_values(self.column, self.texts).items():
            merged._add(shown, self, value)
        return merged

    def _add(self, value: str, other: "Breakdown", theirs: str) -> None:
        self.texts[value] = self.texts.get(value, 0) + other.texts[theirs]
        self.class_sizes[value] = self.class_sizes.get(value, 0) + other.class_sizes[theirs]
        self.term_texts[value] = self.term_texts.get(value, 0) + other.term_texts[theirs]


def break_down(
    dataset: Dataset,
    column: str,
    classify: Callable[[Batch], tuple[Array, Matrix]],
    matcher: Matcher,
    listed: Array,
    owners: Array,
    n_jobs: int | None,
) -> Breakdown:
    """Count the `listed` ones of the matcher's terms, each for the class that `owners` has beside it.

    `classify` gives the rows of a batch that count, and a matrix of those by the classes that they are in.
    """
    count = partial(_count, column, classify, matcher, listed, owners, n_jobs)
    return reduce(operator.iadd, dataset.map_parts(count, "Splitting")).merged()


def _count(
    column: str,
    classify: Callable[[Batch], tuple[Array, Matrix]],
    matcher: Matcher,
    listed: Array,
    owners: Array,
    n_jobs: int | None,
    batches: Iterable[Batch],
) -> Breakdown:
    total = Breakdown(column)
    for batch in batches:
        used, membership = classify(batch)
        if len(used):
            uses = matcher.count(batch.texts_at(used), n_jobs)[0][:, listed]
            total += Breakdown.count(
                column, [batch.cells[column][at] for at in used], membership, uses, owners
            )
    return total


def splitting_columns(dataset: Dataset, names: Sequence[str]) -> list[str]:
    """The columns that the user means. One such as an id is refused by its first rows, before long work."""
    columns = list(dict.fromkeys(map(dataset.column, names)))
    for batch in islice(dataset.batches(), 1 if columns else 0):
        for column in columns:
            check_size(column, len(set(values_of(batch.cells[column]))))
    return columns


def values_of(cells: Sequence[Any]) -> list[str]:
    """Cells as the values by which rows are grouped."""
    texts = column_text(cells)
    return list(map({text: _value(text) for text in set(texts)}.__getitem__, texts))


def shown_values(column: str, values: Mapping[str, int]) -> dict[str, str]:
    """Each value in natural order, with 2 before 10 and the empty one last, and what it is counted under.

    `values` says how many rows have each. Spellings merge under the commonest, as those of a label do, and
    dates that are too many to read one by one become months.
    """

    def key(value: str) -> tuple[bool, list[Any], str]:
        parts = _DIGITS.split(value.casefold())
        return not value, [int(part) if at % 2 else part for at, part in enumerate(parts)], value

    dates = set(values) - {""}
    if by_month := len(dates) > _LONGEST_MONTH and all(map(_DATE.fullmatch, dates)):
        progress.note(f"The dates in {column!r} are grouped by month.")
    usual = {label_key(value): value for value in sorted(values, key=lambda value: (values[value], value))}
    return {
        value: value[: len("2000-01")] if by_month else usual[label_key(value)]
        for value in sorted(values, key=key)
    }


def split_document(split: Split[Any]) -> dict[str, Any]:
    """The member `by` of a JSON object, if any. It names the columns only where there are several."""
    return {"by": split if len(split) > 1 else next(iter(split.values()))} if split else {}


def split_rows(split: Split[Count], whole: Count) -> list[tuple[dict[str, str], Count]]:
    """Each count with its column and value, or the `whole` if nothing is split."""
    rows = [({column: value}, count) for column, counts in split.items() for value, count in counts.items()]
    return rows or [({}, whole)]


def split_columns(
    names: Sequence[str], by: Sequence[str], rows: Sequence[tuple[Mapping[str, str], Sequence[Any]]]
) -> dict[str, list[Any]]:
    """A table with the splitting columns after its first two. A row is its values and then its cells."""
    own = [(name, [cells[at] for _, cells in rows]) for at, name in enumerate(names)]
    table = dict(own[:2])
    for column in by:
        table[free_name(column, [*names, *table])] = [values.get(column) for values, _ in rows]
    return table | dict(own[2:])


def _value(cell: str) -> str:
    """A cell without surrounding space or the ".0" of a whole number, or the day of a date.

    >>> _value(" kettle "), _value("2024/3/7 18:05")
    ('kettle', '2024-03-07')
    """
    date = _DATE.fullmatch(cell.strip())
    return "{:04}-{:02}-{:02}".format(*map(int, date.groups())) if date else whole_number(cell.strip())


def check_size(column: str, n_values: int, n_counts: int = 0) -> None:
    if n_values > MAX_VALUES:
        raise TermsiftError(
            f"{column!r} has over {MAX_VALUES:,} different values. Split by one such as month or product."
        )
    if n_values * n_counts > MAX_CELLS:
        raise TermsiftError(
            f"Splitting these terms by {column!r} takes over {MAX_CELLS:,} counts. List fewer with `top=`."
        )
