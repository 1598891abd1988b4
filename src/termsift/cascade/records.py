"""Read and write what a cascade keeps in its store. No query here takes longer as the store grows."""

import json
import sqlite3
from collections.abc import Sequence
from typing import Any, NamedTuple

from termsift.store.annotations import Annotation
from termsift.store.classes import ClassList
from termsift.store.database import as_json
from termsift.store.replaying import NOT_UNDONE, highest_id, read_annotations
from termsift.store.store import Store

_IN_LIST = "IN (SELECT value FROM json_each(?))"
NO_CLASS_FITS = "None of the classes fits."


class Answer(NamedTuple):
    """A text's label and who gave it, or else the `cause` of its having none."""

    label: Any = None  # a class, or a list of tags
    decided_by: str | None = None
    cause: str | None = None


class FitRecord(NamedTuple):
    """A row of `cascade_fits`, which `schema_2.sql` describes."""

    last_action: int
    last_decision: int
    learnt: list[int]
    model: bytes | None
    teacher_weights: bytes | None


class Audits(NamedTuple):
    """The ids of the latest audited texts, the latest first."""

    first_sights: list[int]
    all: list[int]


def stored_answers(connection: sqlite3.Connection, has_tags: bool, keys: list[int]) -> dict[int, Answer]:
    """By key, the answers that the store has for any of these texts. A person's label wins."""
    query = f"SELECT id, key FROM texts WHERE key {_IN_LIST} AND text NOT NULL"
    key_of = dict(connection.execute(query, [as_json(keys)]))
    if not key_of:
        return {}
    answers = {}
    for text_id, annotation in read_annotations(connection, has_tags, list(key_of)).items():
        if not annotation.is_partial:
            label = list(annotation.label) if has_tags else annotation.label
            answers[key_of.pop(text_id)] = Answer(label, "person" if annotation.is_by_person else "store")
    for text_id in _fitting_no_class(connection, list(key_of)):
        answers[key_of[text_id]] = Answer(None, "store", NO_CLASS_FITS)
    return answers


def _fitting_no_class(connection: sqlite3.Connection, ids: list[int]) -> set[int]:
    """Those of the texts that a language model has put in no class, since the last class was added."""
    if not ids:
        return set()
    since = max(ClassList(connection).beginnings, default=0)
    query = (
        f"SELECT text_id, action_id FROM decisions WHERE text_id {_IN_LIST} "
        f"AND outcome = 'none' AND {NOT_UNDONE}"
    )
    return {text_id for text_id, action in connection.execute(query, [as_json(ids)]) if action >= since}


def latest_audits(connection: sqlite3.Connection, n: int) -> Audits:
    """Up to `n` of each kind, without any that were removed or whose run was discarded."""

    def latest(condition: str) -> list[int]:
        query = (
            "SELECT text_id FROM sampled_texts CROSS JOIN texts ON texts.id = text_id "
            f"WHERE {condition} AND draw NOT NULL AND {NOT_UNDONE} ORDER BY sampled_texts.id DESC LIMIT ?"
        )
        return list(dict.fromkeys(text_id for (text_id,) in connection.execute(query, [n])))

    return Audits(latest("NOT is_repeat"), latest("true"))


def labelled_texts(store: Store, ids: Sequence[int]) -> dict[int, tuple[str, Annotation]]:
    """By id, each of these texts with its present label, if it has not been removed."""
    texts = store.texts(ids)
    with store.database.reading() as connection:
        annotations = read_annotations(connection, store.has_tags, list(texts))
    return {text_id: (text, annotations.get(text_id, Annotation())) for text_id, text in texts.items()}


def read_salt(store: Store, new: int) -> int:
    """The number by which the store's texts are drawn for audit. It is `new` unless the store has one."""
    with store.database.writing() as connection:
        connection.execute(
            "INSERT INTO cascade_salt SELECT ? WHERE NOT EXISTS (SELECT 1 FROM cascade_salt)", [new]
        )
        return int(connection.execute("SELECT salt FROM cascade_salt").fetchone()[0])


def fit_id(connection: sqlite3.Connection, teacher: str) -> int | None:
    """A number that changes with each fit for this teacher. None if there is no fit."""
    found = connection.execute("SELECT id FROM cascade_fits WHERE teacher = ?", [teacher]).fetchone()
    return found and found[0]


def read_fit(connection: sqlite3.Connection, teacher: str) -> FitRecord:
    """The latest fit for this teacher, or else one that has learnt nothing."""
    columns = ", ".join(FitRecord._fields)
    found = connection.execute(f"SELECT {columns} FROM cascade_fits WHERE teacher = ?", [teacher]).fetchone()
    if found is None:
        return FitRecord(0, 0, [], None, None)
    last_action, last_decision, learnt, model, teacher_weights = found
    return FitRecord(last_action, last_decision, json.loads(learnt), model, teacher_weights)


def write_fit(store: Store, teacher: str, fit: FitRecord) -> None:
    """Replace the fit for this teacher, unless a text was removed while it was being made."""
    with store.database.writing() as connection:
        removals = "SELECT 1 FROM actions WHERE id > ? AND kind = 'remove'"
        if not connection.execute(removals, [fit.last_action]).fetchone():
            row = [teacher, fit.last_action, fit.last_decision, as_json(fit.learnt), *fit[3:]]
            connection.execute("REPLACE INTO cascade_fits VALUES (NULL, ?, ?, ?, ?, ?, ?)", row)


def count_new_decisions(connection: sqlite3.Connection, fit: FitRecord) -> int:
    return highest_id(connection, "decisions") - fit.last_decision


def has_been_edited(connection: sqlite3.Connection, fit: FitRecord) -> bool:
    """Whether a person has done anything since the fit, such as label, import, undo or rename a class."""
    query = (
        "SELECT 1 FROM actions CROSS JOIN labellers ON labellers.id = labeller_id "
        "WHERE actions.id > ? AND labellers.kind != 'model'"
    )
    return connection.execute(query, [fit.last_action]).fetchone() is not None
