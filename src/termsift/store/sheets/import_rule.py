"""The one rule by which a label from a table is applied, or is known for a repeated or stale one."""

import json
import sqlite3
from collections import defaultdict
from collections.abc import Iterable
from functools import cache
from typing import Literal, NamedTuple

from termsift.store.annotations import Labeller
from termsift.store.classes import ClassList
from termsift.store.database import as_json
from termsift.store.replaying import FIRST_MADE, TIMED_DECISIONS, read_labellers

_HISTORY = f"""
    SELECT text_id, labeller_id, outcome, classes, {FIRST_MADE}, given, kind,
        action_id IN (SELECT action_id FROM undone)
    FROM {TIMED_DECISIONS}
    WHERE text_id IN (SELECT value FROM json_each(?))
        AND outcome IN ('labelled', 'partial', 'settled', 'cleared')
    ORDER BY decisions.id
"""

# Class numbers, or None where a label is taken back. A deleted class keeps its number here, so that an old
# file does not bring it back.
Classes = frozenset[int] | None


class Offer(NamedTuple):
    """A label that an import offers for a text."""

    text_id: int
    labeller: Labeller
    classes: Classes
    unknown: frozenset[int] = frozenset()
    outcome: str = "labelled"
    original_time: str | None = None  # if it is a copy of a decision in some store
    edited_version: str | None = None  # if it was typed over this version of a label, in one of our sheets


class PastDecision(NamedTuple):
    labeller: Labeller
    outcome: str
    classes: Classes
    at: str
    edited_version: str | None
    is_undone: bool


def judge(offer: Offer, history: list[PastDecision]) -> Literal["new", "repeated", "stale"]:
    """Whether a label is new, or is already recorded, or has since been replaced by its own labeller."""
    if any(_is_copy_of(past, offer) for past in history):
        return "repeated"
    own = [past for past in history if not past.is_undone and _has_same_author(past, offer)]
    if not own:
        return "new"
    if own[-1].classes == offer.classes and own[-1].outcome == offer.outcome:
        return "repeated"
    if offer.edited_version:
        # An edit counts even if it brings back an old label, but a sheet that is added twice counts once.
        earlier_edits = [past for past in own if past.edited_version == offer.edited_version]
        is_stale = bool(earlier_edits) and earlier_edits[-1].classes == offer.classes
    elif offer.original_time and offer.labeller.voter:
        is_stale = offer.original_time < own[-1].at
    else:
        is_stale = any(past.classes == offer.classes and past.outcome == offer.outcome for past in own)
    return "stale" if is_stale else "new"


def is_same_labeller(one: Labeller, other: Labeller) -> bool:
    """Whether two are runs of one language model, or have one vote between them."""
    if "model" in (one.kind, other.kind):
        return (one.kind, one.name) == (other.kind, other.name)
    return one.voter == other.voter


def read_histories(
    connection: sqlite3.Connection, classes: ClassList, has_tags: bool, text_ids: Iterable[int]
) -> defaultdict[int, list[PastDecision]]:
    """The labels that each text has had, oldest first. An import that was undone leaves no history."""
    labellers = read_labellers(connection)

    @cache
    def merged(numbers: str) -> Classes:
        found = frozenset(filter(None, map(classes.after_merges, json.loads(numbers))))
        return found if found or has_tags else None

    histories = defaultdict[int, list[PastDecision]](list)
    rows = connection.execute(_HISTORY, [as_json(list(text_ids))])
    for text_id, labeller, outcome, numbers, at, given, kind, is_undone in rows:
        if not (is_undone and kind == "add"):
            label = None if outcome == "cleared" else merged(numbers)
            histories[text_id].append(PastDecision(labellers[labeller], outcome, label, at, given, is_undone))
    return histories


def _is_copy_of(past: PastDecision, offer: Offer) -> bool:
    return past.at == offer.original_time and offer.classes in (None, past.classes)


def _has_same_author(past: PastDecision, offer: Offer) -> bool:
    """Settlements replace each other, whoever made them. Any other label replaces its labeller's own."""
    if "settled" in (past.outcome, offer.outcome):
        return past.outcome == offer.outcome
    return is_same_labeller(past.labeller, offer.labeller)
