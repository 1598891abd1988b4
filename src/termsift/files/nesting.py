"""Values inside other values, which users name by a path such as `data.text`.

At a list, a path's next step may choose among the items: a number picks one, `role=user` keeps those with
that value, `majority` takes the value that most of them give, and `all` or a plain key looks in every item.
`each` makes a row of every item; see `item_rows`.
"""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from termsift.data.cells import cell_text
from termsift.files.names import name_key

# The start of a list or an object, as `cell_text` writes it.
NESTED = re.compile(r'\[\s*[\[{"\]]|\[[-\d., ]*\]$|\{\s*["}]')
ALL, EACH, MAJORITY = "all", "each", "majority"
_MAX_DEPTH = 8
# How labelling tools mark an answer that its annotator skipped or did not submit.
_WITHDRAWN = (("was_cancelled", True), ("status", "discarded"), ("status", "draft"))
# How chat formats mark the turns of the person who asks.
_USER_TURNS = (("role", "user"), ("from", "human"))


class ValuePath(NamedTuple):
    """A column, and the steps that lead from its cells to a value."""

    column: str
    keys: tuple[str, ...]

    def __str__(self) -> str:
        return ".".join([self.column, *self.keys])

    def follow(self, cells: Iterable[Any]) -> list[Any]:
        """Each cell's value, or None.

        The first list on the way is taken to hold a row's answers, so if it is empty there is no value.
        A plain cell is short for an object with the last key: "late" for {"choices": ["late"]}.
        """
        return [
            cell if isinstance(cell, str) and len(self.keys) == 1 else _follow(cell, self.keys, True)
            for cell in map(parse_nested, cells)
        ]

    def prefix(self, depth: int) -> "ValuePath":
        """The path of the first `depth` steps."""
        return self._replace(keys=self.keys[:depth])

    def with_step(self, depth: int, step: str) -> "ValuePath":
        """The path with `step` inserted after the first `depth` steps."""
        return self._replace(keys=(*self.keys[:depth], step, *self.keys[depth:]))

    def crosses_list(self, cells: Sequence[Any]) -> bool:
        """Whether the path leads through a list, as to the answers that several people may give."""
        prefixes = map(self.prefix, range(len(self.keys)))
        return any(isinstance(value, list) for prefix in prefixes for value in prefix.follow(cells))

    def items_at(self, depth: int, cell: Any) -> list[dict[str, Any]]:
        """The objects in a cell that the first `depth` steps lead to."""
        (value,) = self.prefix(depth).follow([cell])
        return [item for item in flattened(value) if isinstance(item, dict) and not _is_withdrawn(item)]

    def values_by_item(self, depth: int, cell: Any) -> list[Any]:
        """What the rest of the path gives for each of `items_at`, without the items that give nothing."""
        return _values_of(self.items_at(depth, cell), self.keys[depth:])

    def branching_depth(self, cells: Sequence[Any]) -> int | None:
        """The number of steps to the first list in which several items give a value, or None.

        A list does not count if the path says how to choose among its items.
        """
        for depth, key in enumerate(self.keys):
            if _is_selector(key) or (depth and self.keys[depth - 1] in (ALL, MAJORITY)):
                return None
            if any(len(self.values_by_item(depth, cell)) > 1 for cell in cells):
                return depth
        return None


def parse_path(wanted: str, columns: Sequence[str]) -> ValuePath | None:
    """The path that a name spells, unless it is a column's own name.

    >>> parse_path("Data.items[0].text", ["id", "data"])
    ValuePath(column='data', keys=('items', '0', 'text'))
    """
    if wanted in columns:
        return None
    steps = re.sub(r"\[(\d*)\]", lambda match: match[1] and f".{match[1]}", wanted).split(".")
    by_key = {name_key(name): name for name in columns}
    for at in range(len(steps), 0, -1):
        if column := by_key.get(name_key(".".join(steps[:at]))):
            return ValuePath(column, tuple(steps[at:])) if at < len(steps) else None
    return None


def paths_in(name: str, cell: Any, depth: int = _MAX_DEPTH) -> Iterator[str]:
    """The path of each string inside a cell. A chat has paths for each speaker, the user's first."""
    cell = parse_nested(cell)
    if isinstance(cell, str):
        yield name
    elif isinstance(cell, dict) and depth:
        for key, value in cell.items():
            yield from paths_in(f"{name}.{key}", value, depth - 1)
    elif isinstance(cell, list) and cell and depth:
        if (user := user_turn_marker(cell)) is None:
            yield from paths_in(name, cell[0], depth - 1)
            return
        key, role = user
        turns = [turn for turn in cell if isinstance(turn, dict)]
        for turn in sorted(turns, key=lambda turn: turn.get(key) != role):
            yield from paths_in(f"{name}.{key}={turn.get(key)}", turn, depth - 1)


def user_turn_marker(items: Sequence[Any]) -> tuple[str, str] | None:
    """The key and value that mark the user's turns, if these items are the turns of a chat."""
    for key, role in _USER_TURNS:
        if any(isinstance(item, dict) and item.get(key) == role for item in items):
            return key, role
    return None


def parse_nested(cell: Any) -> Any:
    """The list or object that a cell holds as JSON, or else the cell."""
    if isinstance(cell, str) and NESTED.match(cell):
        with suppress(ValueError, RecursionError):
            return json.loads(cell)
    return cell


def flattened(value: Any) -> list[Any]:
    """The items of a list and of any lists inside it. Any other value is one item.

    >>> flattened([["a", ["b"]], "c"]), flattened("a")
    (['a', 'b', 'c'], ['a'])
    """
    items, waiting = [], [value]
    while waiting:
        if isinstance(item := waiting.pop(), list):
            waiting += reversed(item)
        else:
            items.append(item)
    return items


def _follow(value: Any, keys: tuple[str, ...], needs_answer: bool = False) -> Any:
    if not keys:
        return value
    step, rest = keys[0], keys[1:]
    if isinstance(value, dict):
        return _follow(value.get(step), rest, needs_answer)
    if not isinstance(value, list):
        # A message's content is either a string or a list of parts, each with a "text".
        return value if isinstance(value, str) and keys == ("text",) else None

    items = [item for item in value if not _is_withdrawn(item)]
    if step.isdecimal():
        return _follow(items[int(step)], rest) if int(step) < len(items) else None
    if needs_answer and not items:
        return None
    objects = [item for item in items if isinstance(item, dict)]
    if not _is_selector(step) or any(step in item for item in objects):
        return _values_of(items, keys)
    if step == MAJORITY:
        return _majority(_values_of(items, rest))
    if "=" in step:
        key, _, wanted = step.partition("=")
        items = [item for item in objects if cell_text(item.get(key)) == wanted]
    return _values_of(items, rest)


def _values_of(items: Iterable[Any], keys: tuple[str, ...]) -> list[Any]:
    return [found for item in items if (found := _follow(item, keys)) not in (None, [])]


def answer_key(value: Any) -> frozenset[str]:
    """An item's labels as a set, for comparing it with another's."""
    return frozenset(map(cell_text, flattened(value)))


def _majority(values: list[Any]) -> Any:
    """The value that more than half of them have, or None."""
    votes = Counter(map(answer_key, values))
    return next((value for value in values if 2 * votes[answer_key(value)] > len(values)), None)


def _is_selector(step: str) -> bool:
    return step in (ALL, EACH, MAJORITY) or step.isdecimal() or "=" in step


def _is_withdrawn(item: Any) -> bool:
    return isinstance(item, dict) and any(item.get(key) == mark for key, mark in _WITHDRAWN)
