"""Counts that are split by further columns, such as a month or a product, as JSON and as tables."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias, TypeVar

from termsift.core.wording import free_name

Count = TypeVar("Count")
# For each splitting column, a count for each of its values.
Split: TypeAlias = dict[str, dict[str, Count]]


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
