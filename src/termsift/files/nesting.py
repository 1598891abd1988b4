"""Values inside other values, which users name by a path such as `data.text`."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from termsift.files.names import name_key

# The start of a list or an object, as `cell_text` writes it.
NESTED = re.compile(r'\[\s*[\[{"\]]|\[[-\d., ]*\]$|\{\s*["}]')
_DEEPEST = 8
# How labelling tools mark an answer that its annotator skipped or did not submit.
_WITHDRAWN = (("was_cancelled", True), ("status", "discarded"), ("status", "draft"))


class ValuePath(NamedTuple):
    """A column, and the keys that lead from its cells to a value."""

    column: str
    keys: tuple[str, ...]

    def follow(self, cells: Iterable[Any]) -> list[Any]:
        """Each cell's value, or None. A number picks an item of a list, and a key looks in every item.

        The first list on the way is taken to hold a row's answers, so with none in it there is no value.
        A plain cell is short for an object with the last key: "late" for {"choices": ["late"]}.
        """
        return [
            cell if isinstance(cell, str) and len(self.keys) == 1 else _follow(cell, self.keys, True)
            for cell in map(opened, cells)
        ]

    def crosses_list(self, cells: Sequence[Any]) -> bool:
        """Whether the path leads through a list, as to the answers that several people may give."""
        steps = (self._replace(keys=self.keys[:depth]) for depth in range(len(self.keys)))
        return any(isinstance(value, list) for step in steps for value in step.follow(cells))


def parse_path(wanted: str, columns: Sequence[str]) -> ValuePath | None:
    """The path that a name spells, unless it is a column's own name.

    >>> parse_path("Data.items[0].text", ["id", "data"])
    ValuePath(column='data', keys=('items', '0', 'text'))
    """
    steps = re.sub(r"\[(\d*)\]", lambda match: match[1] and f".{match[1]}", wanted).split(".")
    by_key = {name_key(name): name for name in columns}
    for at in range(len(steps) if wanted not in columns else 0, 0, -1):
        if column := by_key.get(name_key(".".join(steps[:at]))):
            return ValuePath(column, tuple(steps[at:])) if at < len(steps) else None
    return None


def paths_in(name: str, cell: Any, depth: int = _DEEPEST) -> Iterator[str]:
    """The path of each string inside a cell."""
    if isinstance(cell := opened(cell), str):
        yield name
    elif isinstance(cell, dict) and depth:
        for key, value in cell.items():
            yield from paths_in(f"{name}.{key}", value, depth - 1)
    elif isinstance(cell, list) and cell and depth:
        yield from paths_in(name, cell[0], depth - 1)


def opened(cell: Any) -> Any:
    """The list or object that a cell holds as JSON, or else the cell."""
    if isinstance(cell, str) and NESTED.match(cell):
        with suppress(ValueError, RecursionError):
            return json.loads(cell)
    return cell


def _follow(value: Any, keys: tuple[str, ...], needs_answer: bool = False) -> Any:
    if not keys:
        return value
    if isinstance(value, dict):
        return _follow(value.get(keys[0]), keys[1:], needs_answer)
    if not isinstance(value, list):
        return None
    items = [item for item in value if not _is_withdrawn(item)]
    if keys[0].isdecimal():
        return _follow(items[int(keys[0])], keys[1:]) if int(keys[0]) < len(items) else None
    if needs_answer and not items:
        return None
    return [found for item in items if (found := _follow(item, keys)) not in (None, [])]


def _is_withdrawn(item: Any) -> bool:
    return isinstance(item, dict) and any(item.get(key) == mark for key, mark in _WITHDRAWN)
