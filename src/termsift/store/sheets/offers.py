"""The labels that an import offers: from a table's rows, or from the decisions of another store."""

import re
from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any

from termsift.core.errors import TermsiftError
from termsift.data.cells import cell_text
from termsift.data.dataset import Batch
from termsift.data.provenance import Origin
from termsift.data.tags import classes_in
from termsift.store.actions import Action, person_named
from termsift.store.annotations import Labeller
from termsift.store.replaying import (
    FIRST_MADE,
    NOT_UNDONE,
    TIMED_DECISIONS,
    annotation_of,
    read_labellers,
)
from termsift.store.rows import texts_by_key
from termsift.store.sheets.import_rule import Offer, PastDecision, is_same_labeller, read_histories
from termsift.store.sheets.matching import MatchedRow
from termsift.store.sheets.row_ids import RowId, label_digest, spreadsheet_key
from termsift.store.store import Store

_TAG_SIGNS = re.compile("[,，、;；|]")
_LIKE_A_DATE = re.compile(r"\d{1,4}[-/.:月]\w{1,4}([-/.:]\d{1,4})?日?( [\d:]+)?|[A-Za-z]{3}-\d{1,4}")
_PEOPLES_DECISIONS = f"""
    SELECT key, action_id, outcome, classes, unknown, labeller_id, {FIRST_MADE}
    FROM {TIMED_DECISIONS} JOIN texts ON texts.id = text_id
    WHERE {NOT_UNDONE} AND text NOT NULL AND outcome IN ('labelled', 'partial', 'settled', 'cleared')
        AND labeller_id IN (SELECT id FROM labellers WHERE kind != 'model')
    ORDER BY decisions.id
"""


class OfferReader:
    """Reads labels as the store's class numbers. `action` records the classes that are new."""

    def __init__(self, action: Action, has_tags: bool, is_file: bool) -> None:
        self.n_from_models = 0  # rows left out, since a language model labelled them in another store
        self._action, self._classes = action, action.classes
        self._has_tags, self._is_file = has_tags, is_file
        self._old_keys = {number: spreadsheet_key(name) for number, name in self._classes.names.items()}
        self._numbers = cache(self._read_numbers)
        self._person = cache(lambda name: person_named(action.connection, name))

    def of_rows(
        self, batch: Batch, rows: list[MatchedRow], importer: Labeller, label_column: str | None
    ) -> Iterator[Offer]:
        """The labels of a batch. A row that does not say who labelled it is the `importer`'s."""
        # A sheet's ids and authors describe its own label column, and no other that the user has chosen.
        is_our_column = label_column == "label"
        authors = batch.cells.get("labelled_by") if is_our_column else None
        text_ids = [row.text_id for row in rows if row.text_id and (authors or row.row_id)]
        histories = read_histories(self._action.connection, self._classes, self._has_tags, text_ids)
        for at, (label, (text_id, row_id)) in enumerate(zip(batch.labels, rows, strict=True)):
            provenance = batch.provenance[at] if batch.provenance else None
            if text_id is None or (provenance and provenance.origin != Origin.PERSON):
                continue
            author = cell_text(authors[at]) if authors else None
            if row_id and is_our_column:
                is_blank = not cell_text(batch.cells["label"][at]).strip()
                if label is None and not is_blank:  # such as an error value, which empties nothing
                    continue
                label = None if is_blank else label
                offer = self._of_sheet_row(text_id, label, row_id, author, importer, histories[text_id])
            elif label is None or (label == () and author == ""):
                offer = None
            else:
                unknown = self._numbers(tuple(provenance.unknown_tags)) if provenance else frozenset()
                offer = Offer(text_id, importer, self._numbers(classes_in(label)), unknown)
                offer = self._attributed(offer, author, histories[text_id]) if author else offer
            if offer:
                yield offer

    def of_store(self, other: Store, importer: Labeller) -> list[Offer]:
        """Each person's latest decision about each text of another store, and its latest settlement."""
        classes = other.now().classes
        with other.database.reading() as connection:
            labellers = read_labellers(connection)
            decisions = connection.execute(_PEOPLES_DECISIONS).fetchall()
        stored = texts_by_key(self._action.connection, [key for key, *_ in decisions])
        shared_tags = self._numbers(tuple(classes.names.values()))
        absent_tags = frozenset(self._classes.names) - shared_tags if self._has_tags else frozenset()

        latest: dict[tuple[int, str | None], Offer] = {}
        for key, action, outcome, numbers, unjudged, labeller_id, at in decisions:
            if key not in stored or stored[key].text is None:
                continue
            labeller = labellers[labeller_id]
            given = annotation_of(classes, other.has_tags, action, numbers, unjudged, labeller)
            is_cleared = outcome == "cleared" or given.label is None
            latest[key, None if outcome == "settled" else labeller.voter] = Offer(
                stored[key].id,
                self._person(labeller.voter) if labeller.voter else importer,
                None if is_cleared else self._numbers(given.classes),
                self._numbers(tuple(given.unknown_tags)) | absent_tags,
                "cleared" if is_cleared else outcome,
                original_time=at,
            )
        return list(latest.values())

    def _of_sheet_row(
        self,
        text_id: int,
        label: Any,
        row_id: RowId,
        author: str | None,
        importer: Labeller,
        history: list[PastDecision],
    ) -> Offer | None:
        """The edit in a row of a store's sheet, or else a copy of the decision that the row shows."""
        names = self._split(classes_in(label), is_typed=True)
        says_no_tag = label == () and row_id.kind == "none"
        if label_digest(names) != row_id.digest or says_no_tag:
            self._check_no_dates(names)
            version = row_id.at or "unlabelled"
            if not names and not self._has_tags:
                return Offer(text_id, importer, None, outcome="cleared", edited_version=version)
            return Offer(text_id, importer, self._numbers(names), edited_version=version)

        if row_id.kind == "none":
            return None
        if any(past.at == row_id.at for past in history):
            return Offer(text_id, importer, None, original_time=row_id.at)
        if row_id.kind == "model":
            self.n_from_models += 1
            return None
        named = self._labeller_in(author or "")
        classes = self._numbers(names)
        unknown = frozenset(self._classes.names) - classes if row_id.kind == "partial" else frozenset()
        labeller = named if named and named.voter else importer
        return Offer(text_id, labeller, classes, unknown, row_id.kind, original_time=row_id.at)

    def _attributed(self, offer: Offer, author: str, history: list[PastDecision]) -> Offer | None:
        """The offer of a row that has no id, but whose `labelled_by` names a person or a language model."""
        named = self._labeller_in(author)
        if named is None or is_same_labeller(named, offer.labeller):
            return offer
        theirs = [past for past in history if is_same_labeller(past.labeller, named)]
        if copied := next((past for past in theirs if past.classes == offer.classes), None):
            return offer._replace(original_time=copied.at)
        if theirs:  # Someone has typed over their label.
            return offer
        if named.kind == "model" and offer.labeller.kind != "model":
            self.n_from_models += 1
            return None
        return offer._replace(labeller=named) if named.voter else offer

    def _labeller_in(self, cell: str) -> Labeller | None:
        """The language model or the named person in a cell of `labelled_by`."""
        kind, _, name = cell.partition(": ")
        if kind == str(Labeller("model")):
            return Labeller("model", name)
        return self._person(name) if kind == "person" and name.strip() else None

    def _read_numbers(self, names: tuple[Any, ...]) -> frozenset[int]:
        names = self._split(names, is_typed=False)
        return frozenset(self._known(name) or self._action.class_number(name) for name in names)

    def _known(self, name: Any) -> int | None:
        """The class of this name. A file may have a former name, or `1` where a spreadsheet read `01`."""
        number = self._classes.ever_named(name) if self._is_file else self._classes.find(name)
        if number or not self._is_file:
            return number
        key = spreadsheet_key(name)
        alike = [one for one, known in self._old_keys.items() if known == key]
        return alike[0] if len(alike) == 1 else None

    def _split(self, names: Iterable[Any], is_typed: bool) -> tuple[Any, ...]:
        """The names, with a new tag such as "a, b" in its parts if those are tags or a person typed it."""
        if not (self._has_tags and self._is_file):
            return tuple(names)
        split: list[Any] = []
        for name in names:
            parts = list(filter(None, map(str.strip, _TAG_SIGNS.split(str(name)))))
            is_list = len(parts) > 1 and not self._classes.has_had(name)
            n_known = sum(self._known(part) is not None for part in parts) if is_list else 0
            split += parts if n_known == len(parts) or (is_typed and n_known) else [name]
        return tuple(split)

    def _check_no_dates(self, names: Iterable[Any]) -> None:
        """Refuse a new class that looks like what a spreadsheet makes of a class such as `1-2`."""
        for name in names:
            if _LIKE_A_DATE.fullmatch(str(name)) and not self._known(name):
                for known in filter(_LIKE_A_DATE.fullmatch, map(str, self._classes.names.values())):
                    raise TermsiftError(
                        f"The label {name!r} is no class, and may be a date that a spreadsheet made of one "
                        f"such as {known!r}. Open the sheet with its label column as text, or write it as "
                        ".xlsx. If it is a new class, add it first with `classes=`."
                    )
