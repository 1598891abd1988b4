"""The label that stands for each text, worked out from the record of decisions."""

import json
import sqlite3
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any, Literal, NamedTuple

import numpy as np

from termsift.core.arrays import Array, Label
from termsift.data.provenance import Origin, Provenance
from termsift.data.tags import classes_in
from termsift.label.classes import ClassList

_DECISIONS = """
    SELECT text_id, decisions.action_id, outcome, classes, unknown, labeller_id
    FROM decisions JOIN actions ON actions.id = decisions.action_id
    WHERE decisions.action_id NOT IN (SELECT action_id FROM undone) {} ORDER BY decisions.id
"""
_TOUCHED_SINCE = """
    SELECT text_id FROM decisions WHERE action_id > :since
    UNION SELECT text_id FROM decisions
    WHERE action_id IN (SELECT action_id FROM undone WHERE by_action_id > :since)
"""
_RESHAPED_SINCE = """
    SELECT 1 FROM actions WHERE id > :since AND kind IN ('add', 'remove')
    UNION ALL SELECT 1 FROM class_edits LEFT JOIN undone USING (action_id)
    WHERE action_id > :since OR by_action_id > :since
"""


class Labeller(NamedTuple):
    """Who decides. A file's labels count as a person's."""

    kind: Literal["person", "file", "model"] = "person"
    name: str = ""
    run: str = ""

    def __str__(self) -> str:
        kind = "model-labelled" if self.kind == "model" else self.kind
        return f"{kind}: {self.name}" if self.name else kind


class Verdict(NamedTuple):
    """A label that stands, and who gave it."""

    label: Any = None  # a class, or a sorted tuple of tags; None is no label
    unknown_tags: frozenset[Label] = frozenset()
    labeller: Labeller | None = None

    @property
    def classes(self) -> tuple[Label, ...]:
        return classes_in(self.label)

    @property
    def origin(self) -> Origin:
        return Origin.LANGUAGE_MODEL if self.labeller and self.labeller.kind == "model" else Origin.PERSON

    @property
    def is_by_person(self) -> bool:
        return self.labeller is not None and self.origin == Origin.PERSON


@dataclass(frozen=True, eq=False)
class Standing:
    """A store's labels at one moment. Arrays but `order` are indexed by the id of a text.

    A person's latest label stands. A language model's stands only where there is no person's.
    """

    version: int  # the last action
    has_tags: bool
    classes: ClassList
    last_row: int
    n_rows: int
    order: Array  # the ids of all texts that are neither blank nor removed, in the one random order
    verdicts: list[Verdict]  # the distinct ones; the first is no label
    codes: Array  # positions in `verdicts`
    actions: Array  # in which the label was given, or else the text was last skipped; otherwise 0
    is_skipped: Array
    is_asked: Array  # whether a language model has replied about it, though perhaps with no label

    def verdict(self, text_id: int) -> Verdict:
        return self.verdicts[self.codes[text_id]]

    def provenance(self, text_ids: list[int]) -> list[Provenance]:
        """What training needs to know of each of these texts beside its label."""
        pairs = list(
            zip(self.codes[text_ids].tolist(), self.is_random_for_training[text_ids].tolist(), strict=True)
        )
        distinct = {
            (code, is_random): Provenance(
                self.verdicts[code].origin, is_random, self.verdicts[code].unknown_tags
            )
            for code, is_random in set(pairs)
        }
        return [distinct[pair] for pair in pairs]

    def where(self, is_wanted: Callable[[Verdict], bool]) -> Array:
        """A mask of the texts whose verdict passes a test."""
        return np.array(list(map(is_wanted, self.verdicts)))[self.codes]

    def latest_first(self, is_wanted: Array) -> Array:
        """The ids in a mask, from the last to be decided. Those of one action are in the random order."""
        ids = self.order[is_wanted[self.order]]
        return ids[np.argsort(-self.actions[ids], kind="stable")]

    def has_rows_of(self, other: "Standing") -> bool:
        """Whether no row was added or removed between the two moments."""
        has_same_texts = len(self.codes) == len(other.codes)
        return has_same_texts and self.last_row == other.last_row and self.n_rows == other.n_rows

    @cached_property
    def is_present(self) -> Array:
        """A mask of the texts in `order`."""
        return np.bincount(self.order, minlength=len(self.codes)) > 0

    @cached_property
    def is_labelled(self) -> Array:
        return self.codes > 0

    @cached_property
    def is_by_person(self) -> Array:
        return self.where(lambda verdict: verdict.is_by_person)

    @cached_property
    def is_model_labelled(self) -> Array:
        return self.is_labelled & ~self.is_by_person

    @cached_property
    def undrawn(self) -> Array:
        """The ids that a person has neither labelled nor skipped, in the random order."""
        return self.order[~(self.is_by_person | self.is_skipped)[self.order]]

    @cached_property
    def n_drawn(self) -> int:
        """How far into the random order a person has labelled or skipped every text."""
        return int(np.argmax(self.order == self.undrawn[0])) if len(self.undrawn) else len(self.order)

    @cached_property
    def is_random(self) -> Array:
        """A mask of the fair sample: the longest start of the random order that a person has been through.

        It counts texts that were labelled for any reason, since those left over would be no fair sample.
        """
        is_drawn = np.zeros(len(self.codes), bool)
        is_drawn[self.order[: self.n_drawn]] = True
        return is_drawn & self.is_by_person

    @cached_property
    def is_random_for_training(self) -> Array:
        """The same for a person and language models together. Training takes the class mix from these."""
        is_passed = (self.is_labelled | self.is_skipped | self.is_asked)[self.order]
        is_drawn = np.zeros(len(self.codes), bool)
        is_drawn[self.order] = np.logical_and.accumulate(is_passed)
        return is_drawn & self.is_labelled

    def class_sizes(self, among: Array | None = None) -> dict[Label, int]:
        """How many texts each class has, of all or of those in a mask."""
        sizes = Counter(dict.fromkeys(self.classes.names.values(), 0))
        counts = np.bincount(self.codes if among is None else self.codes[among], minlength=len(self.verdicts))
        for verdict, count in zip(self.verdicts[1:], counts[1:].tolist(), strict=True):
            for label in verdict.classes:
                sizes[label] += count
        return dict(sizes)


def read_standing(connection: sqlite3.Connection, has_tags: bool, last: Standing | None) -> Standing:
    """The labels as they stand. Where it can, it reads only what has changed since the `last` reading."""
    version = _highest_id(connection, "actions")
    if last and last.version == version:
        return last
    since = {"since": last.version if last else 0}
    if not last or version < last.version or connection.execute(_RESHAPED_SINCE, since).fetchone():
        standing = _unlabelled(connection, has_tags, version)
        _replay(connection, standing, connection.execute(_DECISIONS.format("")))
        return standing

    arrays = {name: getattr(last, name).copy() for name in ("codes", "actions", "is_skipped", "is_asked")}
    touched = [text_id for (text_id,) in connection.execute(_TOUCHED_SINCE, since)]
    for array in arrays.values():
        array[touched] = 0
    standing = replace(last, version=version, verdicts=list(last.verdicts), **arrays)
    _replay(
        connection,
        standing,
        connection.execute(_DECISIONS.format(f"AND text_id IN ({_TOUCHED_SINCE})"), since),
    )
    return standing


def _highest_id(connection: sqlite3.Connection, table: str) -> int:
    return int(connection.execute(f"SELECT coalesce(max(id), 0) FROM {table}").fetchone()[0])


def _unlabelled(connection: sqlite3.Connection, has_tags: bool, version: int) -> Standing:
    draws = np.fromiter(connection.execute("SELECT id, draw FROM texts WHERE draw IS NOT NULL"), "i8, i8")
    size = _highest_id(connection, "texts") + 1
    return Standing(
        version,
        has_tags,
        ClassList(connection),
        last_row=_highest_id(connection, "rows"),
        n_rows=connection.execute("SELECT count(*) FROM rows").fetchone()[0],
        order=draws["f0"][np.argsort(draws["f1"].view(np.uint64))],
        verdicts=[Verdict()],
        codes=np.zeros(size, np.int32),
        actions=np.zeros(size, np.int32),
        is_skipped=np.zeros(size, bool),
        is_asked=np.zeros(size, bool),
    )


def _replay(connection: sqlite3.Connection, standing: Standing, decisions: Iterable[tuple[Any, ...]]) -> None:
    """Fill in a new `Standing` from some texts' decisions, oldest first."""
    classes, verdicts, codes = standing.classes, standing.verdicts, standing.codes
    labellers = {row[0]: Labeller(*row[1:]) for row in connection.execute("SELECT * FROM labellers")}
    known = {verdict: code for code, verdict in enumerate(verdicts)}

    @cache
    def code_of(numbers: str, unjudged: str, n_beginnings: int, labeller: int) -> int:
        given = set(filter(None, map(classes.present, json.loads(numbers))))
        labels = tuple(sorted(classes.names[number] for number in given))
        if standing.has_tags:
            action = classes.beginnings[n_beginnings - 1] if n_beginnings else 0
            unknown = classes.unknown_at(action, json.loads(unjudged)) - given
            verdict = Verdict(labels, frozenset(map(classes.names.__getitem__, unknown)), labellers[labeller])
        else:
            verdict = Verdict(labels[0], labeller=labellers[labeller]) if labels else Verdict()
        if verdict not in known:
            known[verdict] = len(verdicts)
            verdicts.append(verdict)
        return known[verdict]

    for text_id, action, outcome, numbers, unjudged, labeller in decisions:
        is_model = labellers[labeller].kind == "model"
        standing.is_asked[text_id] |= is_model and outcome != "unanswered"
        if is_model and (outcome != "labelled" or verdicts[codes[text_id]].is_by_person):
            continue
        if outcome == "skipped":
            standing.is_skipped[text_id] = True
            if codes[text_id]:
                continue
        elif outcome == "labelled":
            codes[text_id] = code_of(numbers, unjudged, bisect_right(classes.beginnings, action), labeller)
            standing.is_skipped[text_id] &= is_model
        else:
            codes[text_id] = standing.is_skipped[text_id] = 0
        standing.actions[text_id] = action
