"""Read a `Snapshot` by replaying the record of decisions, or only what has changed since the last one."""

import json
import sqlite3
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache
from itertools import groupby
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np

from termsift.store.annotations import LABELLING_OUTCOMES, Annotation, Labeller, TextLabels, Vote
from termsift.store.classes import ClassList
from termsift.store.database import as_json
from termsift.store.snapshot import TEXT_STATE, Snapshot

NOT_UNDONE = "action_id NOT IN (SELECT action_id FROM undone)"
# Each decision with its action, and the time at which it was first made.
TIMED_DECISIONS = """
    decisions JOIN actions ON actions.id = action_id LEFT JOIN original_times ON decision_id = decisions.id
"""
FIRST_MADE = "coalesce(original_times.at, actions.at)"

_DECISIONS = f"""
    SELECT text_id, decisions.id, action_id, outcome, classes, unknown, labeller_id, {FIRST_MADE},
        kind = 'add'
    FROM {TIMED_DECISIONS} WHERE {NOT_UNDONE} {{}} ORDER BY text_id, decisions.id
"""
_TOUCHED_SINCE = """
    SELECT text_id FROM decisions WHERE action_id > :since
    UNION ALL SELECT text_id FROM decisions
    WHERE action_id IN (SELECT action_id FROM undone WHERE by_action_id > :since)
"""
_RESHAPED_SINCE = """
    SELECT 1 FROM actions WHERE id > :since AND kind = 'remove'
    UNION ALL SELECT 1 FROM class_edits LEFT JOIN undone USING (action_id)
    WHERE action_id > :since OR by_action_id > :since
"""
_RESAMPLED_SINCE = "SELECT 1 FROM actions WHERE id > :since AND kind IN ('add', 'undo')"


class _Replayed(NamedTuple):
    """What all the decisions about one text come to. `TEXT_STATE` describes the last three fields."""

    text_id: int
    labels: TextLabels
    last_action: int
    is_skipped: bool
    is_asked: bool


def read_snapshot(connection: sqlite3.Connection, has_tags: bool, last: Snapshot | None) -> Snapshot:
    """The store's present labels. Where it can, it reads only what has changed since the `last` reading."""
    version = highest_id(connection, "actions")
    if last and last.version == version:
        return last
    since = {"since": last.version if last else 0}
    if last is None or version < last.version or connection.execute(_RESHAPED_SINCE, since).fetchone():
        snapshot = _with_new_texts(connection, _empty(has_tags, ClassList(connection)), version)
        decisions = connection.execute(_DECISIONS.format(""))
    else:
        snapshot = _with_new_texts(connection, last, version)
        for (text_id,) in connection.execute(_TOUCHED_SINCE, since):
            snapshot.states[text_id] = 0
            snapshot.several.pop(text_id, None)
        decisions = connection.execute(_DECISIONS.format(f"AND text_id IN ({_TOUCHED_SINCE})"), since)
    _replay(snapshot, decisions, read_labellers(connection))
    return snapshot


def read_annotations(connection: sqlite3.Connection, has_tags: bool, ids: list[int]) -> dict[int, Annotation]:
    """The labels of those of these texts that have one, in a time that does not grow with the store."""
    query = _DECISIONS.format("AND text_id IN (SELECT value FROM json_each(?))")
    decisions = connection.execute(query, [as_json(ids)])
    replayed = _replayed(decisions, ClassList(connection), has_tags, read_labellers(connection))
    return {one.text_id: result.annotation for one in replayed if (result := one.labels.result())}


def read_labellers(connection: sqlite3.Connection) -> dict[int, Labeller]:
    return {row[0]: Labeller(*row[1:]) for row in connection.execute("SELECT * FROM labellers")}


def highest_id(connection: sqlite3.Connection, table: str) -> int:
    return int(connection.execute(f"SELECT coalesce(max(id), 0) FROM {table}").fetchone()[0])


def annotation_of(
    classes: ClassList, has_tags: bool, action: int, numbers: str, unjudged: str, labeller: Labeller
) -> Annotation:
    """The label of a decision in this action, under the classes' present names. The numbers are JSON."""
    given = set(filter(None, map(classes.present, json.loads(numbers))))
    names = tuple(sorted(classes.names[number] for number in given))
    if not has_tags:
        return Annotation(names[0], labeller=labeller) if names else Annotation()
    unknown = classes.unknown_at(action, json.loads(unjudged)) - given
    return Annotation(names, frozenset(classes.names[number] for number in unknown), labeller)


def _empty(has_tags: bool, classes: ClassList) -> Snapshot:
    no_ids, no_draws = np.zeros(0, np.int64), np.zeros(0, np.uint64)
    states = np.zeros(1, TEXT_STATE)  # No text has the id 0.
    return Snapshot(0, has_tags, classes, 0, 0, no_ids, no_draws, no_ids, [Annotation()], states, {})


def _with_new_texts(connection: sqlite3.Connection, last: Snapshot, version: int) -> Snapshot:
    """A copy of a snapshot that may be filled in, with the rows and texts that have been added since."""
    states = np.zeros(highest_id(connection, "texts") + 1, TEXT_STATE)
    # As bytes, a structured array is copied many times faster.
    states[: len(last.states)].view(np.uint8)[:] = last.states.view(np.uint8)
    copy = replace(
        last, version=version, states=states, annotations=list(last.annotations), several=dict(last.several)
    )
    if not connection.execute(_RESAMPLED_SINCE, {"since": last.version}).fetchone():
        return copy

    query = "SELECT id, draw FROM texts WHERE id >= ? AND draw NOT NULL"
    new = np.fromiter(connection.execute(query, [len(last.states)]), [("id", "i8"), ("draw", "i8")])
    new = new[np.argsort(new["draw"].view(np.uint64))]
    new_draws = new["draw"].view(np.uint64)
    places = np.searchsorted(last.draws, new_draws)
    (n_new_rows,) = connection.execute("SELECT count(*) FROM rows WHERE id > ?", [last.last_row]).fetchone()
    sampled = connection.execute(f"SELECT text_id FROM sampled_texts WHERE NOT is_repeat AND {NOT_UNDONE}")
    return replace(
        copy,
        last_row=highest_id(connection, "rows"),
        n_rows=last.n_rows + n_new_rows,
        order=np.insert(last.order, places, new["id"]),
        draws=np.insert(last.draws, places, new_draws),
        sampled=np.fromiter(map(itemgetter(0), sampled), np.int64),
    )


def _replay(snapshot: Snapshot, decisions: Iterable[tuple[Any, ...]], labellers: dict[int, Labeller]) -> None:
    """Fill in a new snapshot from some texts' decisions."""
    codes = {annotation: code for code, annotation in enumerate(snapshot.annotations)}
    for one in _replayed(decisions, snapshot.classes, snapshot.has_tags, labellers):
        result = one.labels.result() or Vote(Annotation(), 0)
        code = codes.setdefault(result.annotation, len(codes))
        state = code, result.decision, one.last_action, result.is_imported, one.is_skipped, one.is_asked
        snapshot.states[one.text_id] = state
        if not one.labels.is_simple:
            snapshot.several[one.text_id] = one.labels
    snapshot.annotations[:] = codes


def _replayed(
    decisions: Iterable[tuple[Any, ...]], classes: ClassList, has_tags: bool, labellers: dict[int, Labeller]
) -> Iterator[_Replayed]:
    """The result for each text, from decisions that come text by text and oldest first."""
    beginnings = [0, *classes.beginnings]

    @cache
    def annotation_for(outcome: str, action: int, numbers: str, unjudged: str, labeller: int) -> Annotation:
        if outcome not in LABELLING_OUTCOMES:
            return Annotation()
        given = annotation_of(classes, has_tags, action, numbers, unjudged, labellers[labeller])
        return given._replace(is_partial=outcome == "partial")

    for text_id, own_decisions in groupby(decisions, itemgetter(0)):
        labels = TextLabels()
        last_action, is_skipped, is_asked = 0, False, False
        for _, decision, action, outcome, numbers, unjudged, labeller, at, is_imported in own_decisions:
            is_model = labellers[labeller].kind == "model"
            is_asked |= is_model and outcome != "unanswered"
            if is_model and outcome != "labelled":
                continue
            if outcome == "skipped":
                is_skipped = True
                last_action = last_action if labels.result() else action
                continue
            if outcome == "removed":
                labels, is_skipped = TextLabels(), False
                break
            # Decisions between two additions of a class know the same tags, and so share an annotation.
            last_beginning = beginnings[bisect_right(beginnings, action) - 1]
            annotation = annotation_for(outcome, last_beginning, numbers, unjudged, labeller)
            vote = Vote(annotation, decision, at, is_imported)
            labels.record(labellers[labeller], outcome, vote)
            is_skipped &= is_model
            if not is_model or labels.from_model is vote:
                last_action = action
        yield _Replayed(text_id, labels, last_action, is_skipped, is_asked)
