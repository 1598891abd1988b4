"""One change to a store: writing its decisions, and undoing it as a whole."""

import sqlite3
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple

from termsift.data.cells import encodable
from termsift.data.labels import label_key
from termsift.store.annotations import Labeller
from termsift.store.classes import ClassList
from termsift.store.database import as_json
from termsift.store.errors import StoreError
from termsift.store.replaying import NOT_UNDONE, highest_id

_MAX_NAME_CHARACTERS = 60
_LATEST_TO_UNDO = """
    SELECT actions.id, json_extract(details, '$.import')
    FROM actions JOIN labellers ON labellers.id = labeller_id
    WHERE actions.id NOT IN (SELECT action_id FROM undone) AND ({}) ORDER BY actions.id DESC LIMIT 1
"""
_IS_IMPORT = """
    actions.kind = 'add' AND (labellers.kind != 'model' OR json_extract(details, '$.import'))
    AND EXISTS (SELECT 1 FROM decisions WHERE action_id = actions.id)
"""
_IS_LABEL_OR_EDIT = "actions.kind IN ('label', 'edit')"


class Decision(NamedTuple):
    """What a labeller says of one text. Classes go by their numbers. `schema.sql` describes the fields."""

    text_id: int
    outcome: str = "labelled"
    classes: Sequence[int] = ()
    unknown: Sequence[int] = ()
    is_random: bool = False
    given: str | None = None
    original_time: str | None = None  # if it was first made in another store


class Action:
    """One thing that a labeller is doing, inside its transaction. It is kept, and undone, as a whole."""

    def __init__(self, connection: sqlite3.Connection, kind: str, labeller: Labeller) -> None:
        self.connection, self.classes = connection, ClassList(connection)
        connection.execute("INSERT OR IGNORE INTO labellers VALUES (NULL, ?, ?, ?)", labeller)
        (labeller_id,) = connection.execute(
            "SELECT id FROM labellers WHERE kind = ? AND name = ? AND run = ?", labeller
        ).fetchone()
        now = datetime.now(UTC).isoformat()
        connection.execute("INSERT INTO actions VALUES (NULL, ?, ?, ?, NULL)", [labeller_id, kind, now])
        self.id: int = connection.execute("SELECT last_insert_rowid()").fetchone()[0]

    def class_number(self, label: Any, or_former: bool = False) -> int:
        """The number of the class of this name, which is added if need be."""
        return self.classes.find(label, or_former) or self.classes.add(self.connection, self.id, label)

    def edit_class(self, label: Any, **changes: Any) -> None:
        self.classes.edit(self.connection, self.id, self.classes.number(label), **changes)

    def set_details(self, details: Mapping[str, Any]) -> None:
        self.connection.execute("UPDATE actions SET details = ? WHERE id = ?", [as_json(details), self.id])

    def decide(self, decisions: Iterable[Decision]) -> None:
        rows, times = [], []
        for number, one in enumerate(decisions, highest_id(self.connection, "decisions") + 1):
            classes, unknown = str(list(one.classes)), str(list(one.unknown))
            rows.append(
                (number, self.id, one.text_id, one.outcome, classes, unknown, one.is_random, one.given)
            )
            if one.original_time:
                times.append((number, one.original_time))
        self.connection.executemany("INSERT INTO decisions VALUES (?, ?, ?, ?, ?, ?, ?, ?)", rows)
        self.connection.executemany("INSERT INTO original_times VALUES (?, ?)", times)

    def undo(self, action_id: int | None, only_imports: bool = False) -> list[int]:
        """Undo an action, or else the latest import or person's change. Returns the texts that it decided."""
        if action_id is not None:
            wanted = f"actions.id = {int(action_id)} AND {_IS_LABEL_OR_EDIT}"
        elif only_imports:
            wanted = _IS_IMPORT
        else:
            wanted = f"{_IS_IMPORT} OR {_IS_LABEL_OR_EDIT} AND labellers.kind = 'person'"
        found = self.connection.execute(_LATEST_TO_UNDO.format(wanted)).fetchone()
        if found is None:
            message = "There is no import to undo." if only_imports else "There is nothing to undo."
            raise StoreError(message, "nothing_to_undo")
        latest, import_id = found
        if import_id:
            self._undo_import(import_id)
        elif self._has_dependants(latest):
            message = "That cannot be undone, since later changes rest on it. Undo those first."
            raise StoreError(message, "undo_blocked")
        else:
            self._mark_undone(latest)
        query = "SELECT text_id FROM decisions JOIN undone USING (action_id) WHERE by_action_id = ?"
        return [text_id for (text_id,) in self.connection.execute(query, [self.id])]

    def _undo_import(self, import_id: int) -> None:
        """Undo the action of each of an import's labellers, and its new classes unless they are in use."""
        parts = self.connection.execute(
            "SELECT id FROM actions WHERE id > ?1 AND json_extract(details, '$.import') = ?1", [import_id]
        )
        for (part,) in parts.fetchall():
            self._mark_undone(part)
        if not self._has_dependants(import_id):
            self._mark_undone(import_id)

    def _mark_undone(self, action_id: int) -> None:
        self.connection.execute("INSERT OR IGNORE INTO undone VALUES (?, ?)", [action_id, self.id])

    def _has_dependants(self, action_id: int) -> bool:
        """Whether the action edited classes, and a later one has too, or has used a class that it added."""
        edits = f"SELECT 1 FROM class_edits WHERE {NOT_UNDONE} AND action_id"
        if not self.connection.execute(f"{edits} = ?", [action_id]).fetchone():
            return False
        uses = (
            f"SELECT 1 FROM decisions, json_each(decisions.classes) WHERE {NOT_UNDONE} AND action_id > ?1 "
            "AND value IN (SELECT class FROM class_edits GROUP BY class HAVING min(action_id) = ?1)"
        )
        return bool(self.connection.execute(f"{edits} > ?1 UNION ALL {uses}", [action_id]).fetchone())


def checked_name(name: Any) -> str:
    """A labeller's name without spare spaces. A blank or very long one is refused."""
    cleaned = encodable(" ".join(name.split())) if isinstance(name, str) else ""
    if not label_key(cleaned) or len(cleaned) > _MAX_NAME_CHARACTERS:
        message = f"A labeller's name must be a text of 1 to {_MAX_NAME_CHARACTERS} characters."
        raise StoreError(message, "bad_name")
    return cleaned


def person_named(connection: sqlite3.Connection, name: str | None) -> Labeller:
    """The person of this name, in the spelling that the store first had. None is the one with no name."""
    if name is None:
        return Labeller()
    name = checked_name(name)
    known = connection.execute("SELECT name FROM labellers WHERE kind = 'person' ORDER BY id").fetchall()
    return Labeller("person", next((one for (one,) in known if label_key(one) == label_key(name)), name))
