"""What a text path means where it leads through a list: a chat's user turns, a row each, or one text."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any

from termsift.core.errors import TermsiftError
from termsift.files.formats.json_rows import records_part
from termsift.files.names import LABEL
from termsift.files.nesting import (
    ALL,
    EACH,
    ValuePath,
    parse_nested,
    parse_path,
    user_turn_marker,
)
from termsift.files.part import Part, Source

# For each column, its first cells.
Sample = Mapping[str, Sequence[Any]]


def text_path_readings(name: str, sample: Sample, label: str | None, joins: bool = False) -> list[str]:
    """The paths that `name` may mean, each of which says how to read the list that it leads through.

    There are two only if the structure does not tell whether the items are rows or parts of one text.
    `joins` says that they are parts.
    """
    path = parse_path(name, list(sample))
    depth = path and path.branching_depth(sample[path.column])
    if path is None or depth is None:
        return [name]
    items = [item for cell in sample[path.column] for item in path.items_at(depth, cell)]
    if marker := user_turn_marker(items):
        return [str(path.with_step(depth, "=".join(marker)))]

    as_rows, as_one_text = str(path.with_step(depth, EACH)), str(path.with_step(depth, ALL))
    if joins:
        return [as_one_text]
    if label:
        label_path = parse_path(label, list(sample))
        is_in_items = label_path is not None and label_path.prefix(depth) == path.prefix(depth)
        is_in_items = is_in_items or (label not in sample and label in items[0])
        return [as_rows if is_in_items else as_one_text]
    if any(map(LABEL.is_certain, sample)):
        return [as_one_text]
    has_own_values = any(_is_plain(cell) for cells in sample.values() for cell in cells)
    return [as_rows, as_one_text] if has_own_values else [as_rows]


def explicit_text_path(table: str, name: str, sample: Sample, label: str | None, joins: bool) -> str:
    """The only one of `text_path_readings`. If there are two, the user is asked."""
    readings = text_path_readings(name, sample, label, joins)
    if len(readings) > 1:
        raise TermsiftError(
            f'A row of {table} has several texts at {name!r}. Use `text="{readings[0]}"` for a row for each '
            f'of them, or `text="{readings[1]}"` to join them into one text.'
        )
    return readings[0]


def list_of_rows(texts: Sequence[str], columns: Sequence[str]) -> ValuePath | None:
    """The path to the list whose items a text path asks for as rows, as `data` in `data.each.text`."""
    for name in texts:
        path = parse_path(name, columns)
        if path and EACH in path.keys[:-1]:
            return path.prefix(path.keys.index(EACH))
    return None


def item_rows(part: Part, path: ValuePath, source: Source) -> Part:
    """The file with a row for each item of the lists at `path`, beside its parent's plain values."""
    if path.column not in part.columns:
        raise TermsiftError(f"{part.name} has no column {path.column!r}, as the other files do.")
    items = records_part(part.name, partial(_item_records, part, path), "item", source)
    return replace(items, constants=part.constants, root=f"{path}.{EACH}", holds_more=True)


def _item_records(part: Part, path: ValuePath, size: int) -> Iterator[tuple[Sequence[int], list[Any]]]:
    records, first = _items(part, path), 1
    while batch := list(islice(records, size)):
        yield range(first, first + len(batch)), batch
        first += len(batch)


def _items(part: Part, path: ValuePath) -> Iterator[dict[str, Any]]:
    for _, cells in part.rows():
        parent = dict(zip(part.columns, cells, strict=True))
        inherited = {name: cell for name, cell in parent.items() if _is_plain(cell)}
        for item in path.items_at(len(path.keys), parent[path.column]):
            yield item | {
                f"parent_{name}" if name in item else name: cell for name, cell in inherited.items()
            }


def _is_plain(cell: Any) -> bool:
    return not isinstance(parse_nested(cell), list | dict | None)
