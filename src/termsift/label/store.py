"""The store: texts, classes and a record of every decision about them, in one file."""

import os
import sqlite3
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Any, Literal, NamedTuple

import numpy as np

from termsift.core.arrays import Array
from termsift.core.errors import TermsiftError
from termsift.data.cells import encodable
from termsift.data.dataset import content_keys
from termsift.data.sampling import text_key
from termsift.label.classes import ClassList
from termsift.label.database import Database, as_json
from termsift.label.standing import Labeller, Standing, read_standing

PERSON = Labeller()

_STANDS = "action_id NOT IN (SELECT action_id FROM undone)"
_CONFIRMED = f"""
    SELECT text_id FROM (
        SELECT text_id, labeller_id, classes = lag(classes) OVER history AS is_same,
            lead(1) OVER history AS more
        FROM decisions JOIN actions ON actions.id = action_id WHERE outcome = 'labelled' AND {_STANDS}
        WINDOW history AS (PARTITION BY text_id ORDER BY decisions.id)
    ) WHERE is_same AND more IS NULL AND labeller_id IN (SELECT id FROM labellers WHERE kind = 'person')
"""


class Decision(NamedTuple):
    """What a labeller says of one text. Classes go by their numbers."""

    text_id: int
    outcome: str = "labelled"  # or cleared, skipped or removed; or why a language model gave no label
    classes: Sequence[int] = ()
    unknown: Sequence[int] = ()
    is_random: bool = False
    given: str | None = None


class Action:
    """One thing that a labeller is doing, inside its transaction. It is kept, and undone, as a whole."""

    def __init__(self, connection: sqlite3.Connection, kind: str, labeller: Labeller) -> None:
        self.connection, self.classes = connection, ClassList(connection)
        connection.execute("INSERT OR IGNORE INTO labellers VALUES (NULL, ?, ?, ?)", labeller)
        (self.labeller_id,) = connection.execute(
            "SELECT id FROM labellers WHERE kind = ? AND name = ? AND run = ?", labeller
        ).fetchone()
        self.id: int = connection.execute(
            "INSERT INTO actions VALUES (NULL, ?, ?, ?, NULL) RETURNING id",
            [self.labeller_id, kind, datetime.now(UTC).isoformat(timespec="seconds")],
        ).fetchall()[0][0]

    def class_number(self, label: Any, or_former: bool = False) -> int:
        """The number of the class of this name, which is added if need be."""
        return self.classes.find(label, or_former) or self.classes.add(self.connection, self.id, label)

    def edit_class(self, label: Any, **changes: Any) -> None:
        self.classes.edit(self.connection, self.id, self.classes.number(label), **changes)

    def decide(self, decisions: Iterable[Decision]) -> None:
        self.connection.executemany(
            "INSERT INTO decisions VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)",
            (
                (self.id, text_id, outcome, str(list(classes)), str(list(unknown)), is_random, given)
                for text_id, outcome, classes, unknown, is_random, given in decisions
            ),
        )


class Store:
    """A store's file. Threads and processes may share it, and each change is on disk when its call returns.

    A method that changes something returns the id of its action, for `undo`.
    """

    def __init__(self, path: str | os.PathLike[str], has_tags: bool = False) -> None:
        self.database = Database(path, has_tags)
        self.name, self.has_tags = self.database.name, self.database.has_tags
        self._last: Standing | None = None

    def now(self) -> Standing:
        """The labels as they stand, with all that other processes have written."""
        if (last := self._last) and last.version == self.database.last_action():
            return last
        with self.database.reading() as connection:
            return self._standing(connection)

    def texts(self, ids: Iterable[int]) -> dict[int, str]:
        """These texts by id, in the order given, without any that have been removed."""
        wanted = list(map(int, ids))
        with self.database.reading() as connection:
            found = dict(
                connection.execute(
                    "SELECT id, text FROM texts WHERE text NOT NULL "
                    "AND id IN (SELECT value FROM json_each(?))",
                    [as_json(wanted)],
                )
            )
        return {text_id: found[text_id] for text_id in wanted if text_id in found}

    def id_of(self, text: str) -> int:
        """The id of a text that is in the store, however a spreadsheet has respaced it."""
        with self.database.reading() as connection:
            found = connection.execute(
                "SELECT id FROM texts WHERE key = ? AND draw NOT NULL", store_keys([encodable(text)]).tolist()
            ).fetchone()
        if found is None:
            raise TermsiftError(f"The text {text[:60]!r} is not in {self.name}. Add it first.")
        return int(found[0])

    def confirmed(self) -> set[int]:
        """The ids of the texts that a person has given the label that they had already."""
        with self.database.reading() as connection:
            return {text_id for (text_id,) in connection.execute(_CONFIRMED)}

    @contextmanager
    def acting(
        self, kind: Literal["add", "label", "edit", "undo", "remove"], labeller: Labeller = PERSON
    ) -> Iterator[tuple[Action, Standing]]:
        """A new action, and the labels as they stood before it. No other writer comes between the two."""
        with self.database.writing() as connection:
            before = self._standing(connection)
            yield Action(connection, kind, labeller), before

    def label(self, text_id: int, label: Any, may_add_class: bool = False) -> int:
        """Give a text a class, or all its tags. None takes its label back."""
        if label is not None and self.has_tags == (isinstance(label, str) or not isinstance(label, Iterable)):
            wanted = "a list of tags" if self.has_tags else "one class"
            raise TermsiftError(f"Each text of {self.name} takes {wanted}, but got {label!r}.")
        with self.acting("label") as (action, before):
            self.check_texts([text_id], before)
            if label is None:
                action.decide([Decision(text_id, "cleared")])
            else:
                number = action.class_number if may_add_class else action.classes.number
                numbers = sorted(set(map(number, label if self.has_tags else [label])))
                is_random = text_id in before.undrawn[:1]
                action.decide([Decision(text_id, classes=numbers, is_random=is_random)])
        return action.id

    def label_many(self, label: Any, accepted: Sequence[int], rejected: Sequence[int] = ()) -> int:
        """Give a class to the `accepted` texts. A tag is also no for the `rejected`, and other tags stay."""
        with self.acting("label") as (action, before):
            self.check_texts([*accepted, *rejected], before)
            number = action.classes.number(label)
            if self.has_tags:
                answers = dict.fromkeys(rejected, False) | dict.fromkeys(accepted, True)
                action.decide([_with_tag(before, one, number, is_yes) for one, is_yes in answers.items()])
            else:
                action.decide(Decision(text_id, classes=[number]) for text_id in accepted)
        return action.id

    def skip(self, text_id: int) -> int:
        with self.acting("label") as (action, before):
            self.check_texts([text_id], before)
            action.decide([Decision(text_id, "skipped", is_random=text_id in before.undrawn[:1])])
        return action.id

    def remove(self, text_id: int) -> None:
        """Erase a text and its rows. Its hash stays, so that adding its file again does not bring it back."""
        with self.acting("remove") as (action, before):
            self.check_texts([text_id], before)
            action.decide([Decision(text_id, "removed")])
            action.connection.execute("DELETE FROM rows WHERE text_id = ?", [text_id])
            action.connection.execute("UPDATE texts SET text = NULL, draw = NULL WHERE id = ?", [text_id])
        try:
            self.database.vacuum()
        except TermsiftError as error:
            raise TermsiftError(
                f"The text is removed, but {self.name} could not be written anew, so traces may remain. "
                "Make room on the disk, and remove another text or run VACUUM on it in SQLite."
            ) from error

    def add_classes(self, descriptions: Mapping[Any, str]) -> int:
        """Add the classes that are new, and describe the others anew."""
        with self.acting("edit") as (action, _):
            for label, description in descriptions.items():
                if action.classes.find(label) is None:
                    action.classes.add(action.connection, action.id, label, description)
                else:
                    action.edit_class(label, description=description)
        return action.id

    def rename(self, old: Any, new: Any) -> int:
        """Rename a class, or merge it into `new` if that exists."""
        with self.acting("edit") as (action, _):
            if (other := action.classes.find(new)) in (None, action.classes.number(old)):
                action.edit_class(old, name=new)
            else:
                action.edit_class(old, successor=other)
        return action.id

    def delete_class(self, label: Any) -> int:
        """Delete a class, whose texts then have no label; or a tag, whose texts keep their others."""
        with self.acting("edit") as (action, _):
            action.edit_class(label, successor=None)
        return action.id

    def undo(self, action_id: int | None = None) -> list[int]:
        """Undo an action, or else a person's latest. Returns the ids of the texts that it had decided."""
        with self.acting("undo") as (action, _):
            connection = action.connection
            (undone,) = connection.execute(
                "SELECT max(id) FROM actions WHERE (id = ?1 OR ?1 IS NULL AND labeller_id = ?2) "
                "AND kind IN ('label', 'edit') AND id NOT IN (SELECT action_id FROM undone)",
                [action_id, action.labeller_id],
            ).fetchone()
            if undone is None:
                raise TermsiftError("There is nothing to undo.")
            _check_nothing_rests_on(connection, undone)
            connection.execute("INSERT INTO undone VALUES (?, ?)", [undone, action.id])
            decided = connection.execute("SELECT text_id FROM decisions WHERE action_id = ?", [undone])
            return [text_id for (text_id,) in decided]

    def _standing(self, connection: sqlite3.Connection) -> Standing:
        self._last = standing = read_standing(connection, self.has_tags, self._last)
        return standing

    def check_texts(self, ids: Sequence[int], standing: Standing) -> None:
        if not np.isin(ids, standing.order).all():
            raise TermsiftError(f"That text is not in {self.name}. It may have been removed.")


def store_keys(texts: list[str]) -> Array:
    """The hash by which the store knows each text, as SQLite's signed integers."""
    return content_keys(list(map(text_key, texts))).view(np.int64)


def _with_tag(standing: Standing, text_id: int, number: int, is_yes: bool) -> Decision:
    """The decision that judges one tag, and repeats what a person has said of the others."""
    verdict, names = standing.verdict(text_id), standing.classes.names
    others = [other for other in names if other != number]
    if not verdict.is_by_person:
        return Decision(text_id, classes=[number] * is_yes, unknown=others)
    return Decision(
        text_id,
        classes=[other for other in others if names[other] in verdict.label] + [number] * is_yes,
        unknown=[other for other in others if names[other] in verdict.unknown_tags],
    )


def _check_nothing_rests_on(connection: sqlite3.Connection, action: int) -> None:
    """Refuse to undo an edit of classes under a later one, or the adding of a class that is now in use."""
    edits = f"SELECT 1 FROM class_edits WHERE {_STANDS} AND action_id"
    uses = (
        f"SELECT 1 FROM decisions, json_each(decisions.classes) WHERE {_STANDS} AND action_id > ?1 "
        "AND value IN (SELECT class FROM class_edits GROUP BY class HAVING min(action_id) = ?1)"
    )
    if (
        connection.execute(f"{edits} = ?", [action]).fetchone()
        and connection.execute(f"{edits} > ?1 UNION ALL {uses}", [action]).fetchone()
    ):
        raise TermsiftError("That cannot be undone, since later changes rest on it. Undo those first.")
