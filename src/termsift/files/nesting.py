"""Values inside other values, which users name by a path such as `data.text`."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from termsift.files.names import name_key

NESTED = re.compile(r'\[\s*[\[{"\]]|\[[-\d., ]*\]$|\{\s*["}]')
"""The start of a list or an object, as `cell_text` writes it."""
_DEEPEST = 8


class ValuePath(NamedTuple):
    """A column, and the keys that lead from its cells to a value."""

    column: str
    keys: tuple[str, ...]

    def follow(self, cells: Iterable[Any]) -> list[Any]:
        """Each cell's value, or None. A number picks an item of a list, and a key looks in every item."""
        return [_follow(_opened(cell), self.keys) for cell in cells]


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
    if isinstance(cell := _opened(cell), str):
        yield name
    elif isinstance(cell, dict) and depth:
        for key, value in cell.items():
            yield from paths_in(f"{name}.{key}", value, depth - 1)
    elif isinstance(cell, list) and cell and depth:
        yield from paths_in(name, cell[0], depth - 1)


def _opened(cell: Any) -> Any:
    """A cell of CSV may hold JSON."""
    if isinstance(cell, str) and NESTED.match(cell):
        with suppress(ValueError, RecursionError):
            return json.loads(cell)
    return cell


def _follow(value: Any, keys: tuple[str, ...]) -> Any:
    if not keys:
        return value
    if isinstance(value, dict):
        return _follow(value.get(keys[0]), keys[1:])
    if not isinstance(value, list):
        return None
    if keys[0].isdecimal():
        return _follow(value[int(keys[0])], keys[1:]) if int(keys[0]) < len(value) else None
    return [found for item in value if (found := _follow(item, keys)) not in (None, [])]
