"""The store: texts, classes and a record of every decision about them, in one file."""

import os
import sqlite3
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, Literal, NamedTuple

from termsift.core import progress
from termsift.core.errors import TermsiftError
from termsift.core.wording import first_few
from termsift.data.cells import encodable
from termsift.store.actions import Action, Decision, person_named
from termsift.store.annotations import Annotation, Labeller
from termsift.store.database import Database, as_json
from termsift.store.erasing import erase_text
from termsift.store.errors import StoreError
from termsift.store.replaying import NOT_UNDONE, read_snapshot
from termsift.store.rows import store_keys
from termsift.store.snapshot import Snapshot

PERSON = Labeller()

_CONFIRMED = f"""
    SELECT text_id FROM (
        SELECT text_id, labeller_id, classes = lag(classes) OVER history AS is_same,
            lead(1) OVER history AS more
        FROM decisions JOIN actions ON actions.id = action_id
        WHERE outcome IN ('labelled', 'settled') AND {NOT_UNDONE}
        WINDOW history AS (PARTITION BY text_id ORDER BY decisions.id)
    ) WHERE is_same AND more IS NULL AND labeller_id IN (SELECT id FROM labellers WHERE kind = 'person')
"""


class Seen(NamedTuple):
    """What a person was shown before they gave a label."""

    version: int  # `Snapshot.label_version`, or the highest of several texts'
    tags: Sequence[Any] = ()


class Store:
    """A store's file. Threads and processes may share it, and each change is on disk when its call returns.

    A method that changes something returns the id of its action, for `undo`.
    """

    def __init__(self, path: str | os.PathLike[str], has_tags: bool = False) -> None:
        self.database = Database(path, has_tags)
        self.name, self.has_tags = self.database.name, self.database.has_tags
        self._last: Snapshot | None = None

    def now(self) -> Snapshot:
        """The present labels, with all that other processes have written."""
        if (last := self._last) and last.version == self.database.last_action():
            return last
        with self.database.reading() as connection:
            return self._snapshot(connection)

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
    ) -> Iterator[tuple[Action, Snapshot]]:
        """A new action, and the labels as they stood before it. No other writer comes between the two."""
        with self.database.writing() as connection:
            before = self._snapshot(connection)
            yield Action(connection, kind, labeller), before

    def person(self, name: str | None) -> Labeller:
        """The person of this name, in any spelling. None is the one who has no name."""
        if name is None:
            return PERSON
        with self.database.reading() as connection:
            return person_named(connection, name)

    def label(
        self,
        text_id: int,
        label: Any,
        labeller: Labeller = PERSON,
        *,
        may_add_class: bool = False,
        seen: Seen | None = None,
    ) -> int:
        """Record a person's class for a text, or all its tags. None takes their label back.

        If they have given it another label since the one `seen`, that is an error for a class. With tags,
        only those that they have added or removed are changed.
        """
        self._check_form(label)
        with self.acting("label", labeller) as (action, before):
            self.check_texts([text_id], before)
            numbers = _class_numbers(action, label, may_add_class)
            if seen and (unseen := _own_vote_after(seen.version, before, text_id, labeller)):
                present = _class_numbers(action, unseen.label)
                if self.has_tags and label is not None:
                    shown = set(map(action.classes.find, seen.tags))
                    numbers = (present - (shown - numbers)) | (numbers - shown)
                elif numbers != present:
                    raise _changed_meanwhile()
            is_random = label is not None and text_id in before.undrawn[:1]
            outcome = "cleared" if label is None else "labelled"
            action.decide([Decision(text_id, outcome, sorted(numbers), is_random=is_random)])
        return action.id

    def settle(self, text_id: int, label: Any, labeller: Labeller = PERSON, seen: Seen | None = None) -> int:
        """Give a text its label, whatever the majority is. It is an error if any has changed since `seen`."""
        if label is None:
            raise TermsiftError("Settling a disagreement needs a label.")
        self._check_form(label)
        with self.acting("label", labeller) as (action, before):
            self.check_texts([text_id], before)
            if seen and seen.version != before.label_version(text_id):
                raise _changed_meanwhile()
            action.decide([Decision(text_id, "settled", sorted(_class_numbers(action, label)))])
        return action.id

    def label_many(
        self,
        label: Any,
        accepted: Sequence[int],
        rejected: Sequence[int] = (),
        labeller: Labeller = PERSON,
        seen: Seen | None = None,
    ) -> int:
        """Give a class to the `accepted` texts. A tag is also no for the `rejected`, and no other is judged.

        It is an error if the person has given one of them another class, or answer, since `seen`.
        """
        with self.acting("label", labeller) as (action, before):
            self.check_texts([*accepted, *rejected], before)
            number = action.classes.number(label)
            name = action.classes.names[number]
            answers = dict.fromkeys(rejected if self.has_tags else (), False) | dict.fromkeys(accepted, True)
            for text_id, is_yes in answers.items():
                unseen = seen and _own_vote_after(seen.version, before, text_id, labeller)
                # A tag that is absent from the unseen label was not chosen, so adding it erases nothing.
                if unseen and (name in unseen.classes) != is_yes and not (self.has_tags and is_yes):
                    raise _changed_meanwhile()
            if self.has_tags:
                action.decide(_with_tag(before, one, labeller, number, answers[one]) for one in answers)
            else:
                action.decide(Decision(text_id, classes=[number]) for text_id in answers)
        return action.id

    def skip(self, text_id: int, labeller: Labeller = PERSON) -> int:
        with self.acting("label", labeller) as (action, before):
            self.check_texts([text_id], before)
            action.decide([Decision(text_id, "skipped", is_random=text_id in before.undrawn[:1])])
        return action.id

    def remove(self, text_id: int) -> None:
        """Erase a text and its rows. Its hash stays, so that adding its file again does not bring it back."""
        with self.acting("remove") as (action, before):
            self.check_texts([text_id], before)
            action.decide([Decision(text_id, "removed")])
            erase_text(action.connection, text_id)
        try:
            self.database.vacuum()
        except TermsiftError as error:
            raise TermsiftError(
                f"The text is removed, but {self.name} could not be written anew, so traces may remain. "
                "Make room on the disk, and remove another text or run VACUUM on it in SQLite."
            ) from error

    def add_classes(self, descriptions: Mapping[Any, str], labeller: Labeller = PERSON) -> int:
        """Add the classes that are new, and describe the others anew."""
        with self.acting("edit", labeller) as (action, _):
            for label, description in descriptions.items():
                if action.classes.find(label) is None:
                    action.classes.add(action.connection, action.id, label, description)
                else:
                    action.edit_class(label, description=description)
        return action.id

    def declare_classes(self, descriptions: Mapping[Any, str]) -> None:
        """Add the classes and descriptions that the store has never had, so that no later edit is undone."""
        classes = self.now().classes
        new = {
            name: description
            for name, description in descriptions.items()
            if not classes.has_had(name) or (classes.find(name) and not classes.has_had(name, description))
        }
        if not new:
            return
        self.add_classes(new)
        named = {classes.find(name) for name in descriptions}
        if named == {None} and classes.names:
            progress.warn(
                f"{self.name} also has the classes {first_few(list(map(repr, classes.names.values())), 5)}. "
                "If the new ones are for another task, use another store."
            )

    def rename(self, old: Any, new: Any, labeller: Labeller = PERSON) -> int:
        """Rename a class, or merge it into `new` if that exists."""
        with self.acting("edit", labeller) as (action, _):
            if (other := action.classes.find(new)) in (None, action.classes.number(old)):
                action.edit_class(old, name=new)
            else:
                action.edit_class(old, successor=other)
        return action.id

    def delete_class(self, label: Any, labeller: Labeller = PERSON) -> int:
        """Delete a class, whose texts then have no label; or a tag, whose texts keep their others."""
        with self.acting("edit", labeller) as (action, _):
            action.edit_class(label, successor=None)
        return action.id

    def undo(self, action_id: int | None = None, only_imports: bool = False) -> list[int]:
        """Undo an action, or else the latest import or person's change. Returns the texts that it decided."""
        with self.acting("undo") as (action, _):
            return action.undo(action_id, only_imports)

    def check_texts(self, ids: Sequence[int], snapshot: Snapshot) -> None:
        if not all(0 < text_id < len(snapshot.states) and snapshot.is_present[text_id] for text_id in ids):
            raise StoreError(f"That text is not in {self.name}. It may have been removed.", "no_text")

    def _snapshot(self, connection: sqlite3.Connection) -> Snapshot:
        self._last = snapshot = read_snapshot(connection, self.has_tags, self._last)
        return snapshot

    def _check_form(self, label: Any) -> None:
        if label is not None and self.has_tags != _is_list(label):
            wanted = "a list of tags" if self.has_tags else "one class"
            raise TermsiftError(f"Each text of {self.name} takes {wanted}, but got {label!r}.")


def _is_list(label: Any) -> bool:
    return isinstance(label, Iterable) and not isinstance(label, str)


def _class_numbers(action: Action, label: Any, may_add_class: bool = False) -> set[int]:
    if label is None:
        return set()
    number_of = action.class_number if may_add_class else action.classes.number
    return set(map(number_of, label if _is_list(label) else [label]))


def _own_vote_after(version: int, snapshot: Snapshot, text_id: int, labeller: Labeller) -> Annotation | None:
    """The label that this person has given a text since that version of its labels, if any."""
    vote = snapshot.votes(text_id).get(labeller.voter)
    return vote.annotation if vote and vote.decision > version else None


def _changed_meanwhile() -> StoreError:
    return StoreError("A label was changed elsewhere after it was shown here. Look at it again.", "changed")


def _with_tag(snapshot: Snapshot, text_id: int, labeller: Labeller, number: int, is_yes: bool) -> Decision:
    """The decision that judges one tag, and repeats what this person has said of the others."""
    names = snapshot.classes.names
    nothing_judged = Annotation((), frozenset(names.values()), is_partial=True)
    vote = snapshot.votes(text_id).get(labeller.voter)
    own = vote.annotation if vote else nothing_judged
    others = [other for other in names if other != number]
    tags = [other for other in others if names[other] in own.classes] + [number] * is_yes
    unknown = [other for other in others if names[other] in own.unknown_tags]
    return Decision(text_id, "partial" if own.is_partial and unknown else "labelled", tags, unknown)
