"""A store's classes, as given by the edits that have not been undone."""

import json
import re
import sqlite3
from collections.abc import Collection
from functools import cached_property
from typing import Any, NamedTuple

from termsift.core.arrays import Label
from termsift.core.errors import TermsiftError, check_choice
from termsift.core.limits import MAX_CLASSES
from termsift.data.cells import encodable
from termsift.data.labels import label_key, plain_labels, too_many_classes
from termsift.store.database import as_json
from termsift.store.errors import StoreError


class _ClassState(NamedTuple):
    name: Label
    description: str
    successor: int | None  # its own number, that of the class that it was merged into, or None if deleted
    since: int  # the action that added it


class ClassList:
    """The classes by number. Decisions name the numbers, so an edit to a class rewrites none of them."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._states: dict[int, _ClassState] = {}
        self._ever_named: dict[str, int] = {}
        self._ever_described: set[tuple[str, str]] = set()
        for action, number, name, description, successor in connection.execute(
            "SELECT action_id, class, name, description, successor FROM class_edits "
            "WHERE action_id NOT IN (SELECT action_id FROM undone) ORDER BY id"
        ):
            self._note(action, number, json.loads(name), description, successor)

    @cached_property
    def names(self) -> dict[int, Label]:
        """The name of each present class, oldest first. Names of mixed types all become strings."""
        names = {number: one.name for number, one in self._states.items() if one.successor == number}
        is_mixed = len(set(map(type, names.values()))) > 1
        return {number: str(name) for number, name in names.items()} if is_mixed else names

    @property
    def descriptions(self) -> dict[Label, str]:
        return {name: self._states[number].description for number, name in self.names.items()}

    def find(self, label: Any, or_former: bool = False) -> int | None:
        """The present class that has this name in any spelling or, with `or_former`, that succeeded it."""
        key = label_key(str(_checked(label)))
        number = self._ever_named.get(key)
        if number is None or or_former:
            return self.present(number)
        state = self._states[number]
        return number if state.successor == number and label_key(str(state.name)) == key else None

    def numbers_by_key(self) -> dict[str, int]:
        """The present class for the `label_key` of each name, with those from before a rename or merge."""
        return {key: present for key, number in self._ever_named.items() if (present := self.present(number))}

    def has_had(self, label: Any, description: str = "") -> bool:
        """Whether any class has ever had this name, and with it any description that is given."""
        key = label_key(str(_checked(label)))
        return (key, description) in self._ever_described if description else key in self._ever_named

    def number(self, label: Any) -> int:
        """The present class of this name, which must exist."""
        if (number := self.find(label)) is None:
            try:
                check_choice("class", str(label), list(map(str, self.names.values())))
            except TermsiftError as error:
                raise StoreError(str(error), "no_class") from None
        assert number
        return number

    def since(self, label: Any) -> int:
        """The action that added the class of this name."""
        return self._states[self.number(label)].since

    def present(self, number: int | None) -> int | None:
        """The class that this one has become through any merges, or None if that was deleted."""
        last = self.after_merges(number)
        return last if last in self._states and self._states[last].successor else None

    def after_merges(self, number: int | None) -> int | None:
        """The class that this one has become through any merges, even if that was then deleted."""
        while number in self._states and self._states[number].successor not in (number, None):
            number = self._states[number].successor
        return number if number in self._states else None

    def ever_named(self, label: Any) -> int | None:
        """`after_merges` of the class that last had this name."""
        return self.after_merges(self._ever_named.get(label_key(str(_checked(label)))))

    def last_name(self, number: int) -> Label:
        """The name of a class, which may have been deleted."""
        return self._states[number].name

    def unknown_at(self, action: int, unjudged: Collection[int]) -> set[int]:
        """The present tags that a decision in this action did not judge, under any of their numbers."""
        judged = (number for number, one in self._states.items() if one.since <= action)
        return self.names.keys() - {self.present(number) for number in judged if number not in unjudged}

    @cached_property
    def beginnings(self) -> list[int]:
        """The actions that added classes, in order."""
        return sorted({one.since for one in self._states.values()})

    def add(self, connection: sqlite3.Connection, action: int, label: Any, description: str = "") -> int:
        """The number of a new class, which is recorded."""
        if len(self._states) >= MAX_CLASSES and len(self.names) >= MAX_CLASSES:
            raise too_many_classes()
        number = connection.execute("SELECT coalesce(max(class), 0) + 1 FROM class_edits").fetchone()[0]
        self._record(connection, action, number, self._typed(label), description, number)
        return int(number)

    def edit(self, connection: sqlite3.Connection, action: int, number: int, **changes: Any) -> None:
        """Record a class's new `name`, `description` or `successor`."""
        state = self._states[number]._replace(**changes)
        name = self._typed(state.name) if "name" in changes else state.name
        self._record(connection, action, number, name, state.description, state.successor)

    def _typed(self, label: Any) -> Label:
        """A name as it is kept. Among whole numbers, one that was typed as digits is a number too."""
        name = _checked(label)
        if isinstance(name, str) and re.fullmatch("0|-?[1-9][0-9]{0,17}", name):
            return int(name) if set(map(type, self.names.values())) == {int} else name
        return name

    def _record(
        self,
        connection: sqlite3.Connection,
        action: int,
        number: int,
        name: Label,
        description: str,
        successor: int | None,
    ) -> None:
        connection.execute(
            "INSERT INTO class_edits VALUES (NULL, ?, ?, ?, ?, ?)",
            [action, number, as_json(name), encodable(description), successor],
        )
        self._note(action, number, name, description, successor)
        vars(self).pop("names", None)
        vars(self).pop("beginnings", None)

    def _note(self, action: int, number: int, name: Label, description: str, successor: int | None) -> None:
        since = self._states[number].since if number in self._states else action
        self._states[number] = _ClassState(name, description, successor, since)
        self._ever_named[key := label_key(str(name))] = number
        self._ever_described.add((key, description))


def _checked(label: Any) -> Label:
    (name,) = plain_labels([label])
    if name is None or not label_key(str(name)):
        raise StoreError("A class needs a name.", "bad_name")
    if isinstance(name, float):
        return int(name)
    return encodable(name.strip()) if isinstance(name, str) else name
