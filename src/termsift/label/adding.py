"""Add a dataset's rows and labels to a store, without doubling a row or undoing a later correction."""

import json
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache
from itertools import repeat
from pathlib import PurePath
from typing import Any

import numpy as np

from termsift.core import progress
from termsift.core.limits import MAX_TEXT_CHARACTERS, too_long
from termsift.core.wording import counted
from termsift.data.cells import cell_text, encodable
from termsift.data.dataset import Batch, Dataset, content_keys
from termsift.data.labels import label_key
from termsift.data.provenance import Origin, Provenance
from termsift.data.sampling import text_key
from termsift.data.tags import classes_in
from termsift.label.database import as_json
from termsift.label.rows import OUR_COLUMNS, SourceLayout, rows_of
from termsift.label.standing import Labeller, Standing
from termsift.label.store import PERSON, Action, Decision, Store, store_keys

# A text's label, and the tags that are unknown for it.
_Answer = tuple[Any, frozenset[Any]]


def add_dataset(store: Store, dataset: Dataset, label_columns: list[str]) -> None:
    """Add all the rows and labels or, on any error, none. The user is told what was added."""
    with store.acting("add") as (action, before):
        addition = _Addition(action.connection, before)
        for batch in dataset.batches_with_progress("Storing"):
            name = encodable(PurePath(batch.source).name) if dataset.file_names else ""
            addition.add(batch, SourceLayout(name, dataset.columns, dataset.text_columns, label_columns))
        for name, answers in addition.answers.items():
            labeller = Labeller("file", name) if name else PERSON
            addition.record(Action(action.connection, "add", labeller), answers, is_file=bool(name))
    addition.report(dataset.name, store.name)


@dataclass
class _Addition:
    connection: sqlite3.Connection
    before: Standing
    answers: defaultdict[str, dict[int, _Answer]] = field(default_factory=lambda: defaultdict(dict))
    counts: Counter[str] = field(default_factory=Counter)
    # The rows that the store had, and that no new row has been matched with yet: for each list of columns
    # that they share with the new rows, the hashes of their text and those cells.
    _unmatched: defaultdict[tuple[str, ...], Counter[int]] = field(
        default_factory=lambda: defaultdict(Counter)
    )
    _looked_up: set[int] = field(default_factory=set)

    def add(self, batch: Batch, layout: SourceLayout) -> None:
        """Store a batch's new texts and rows, and note its labels."""
        if len(longest := max(batch.texts, key=len)) > MAX_TEXT_CHARACTERS:
            raise too_long(str(batch.place(batch.texts.index(longest))))
        texts = list(map(encodable, batch.texts))
        stored = self._store_texts(texts)
        self._look_up({text_id for text_id, _ in stored if text_id < len(self.before.codes)}, layout)
        columns = [batch.cells[name] for name in layout.kept]
        all_cells = zip(*columns, strict=True) if columns else repeat((), len(batch))
        rows = []
        for (text_id, text), spelling, cells in zip(stored, texts, all_cells, strict=True):
            if text is None:
                self.counts["removed"] += 1
            elif text_id in self._looked_up and self._match(
                text_id, dict(zip(layout.kept, cells, strict=True))
            ):
                self.counts["known"] += 1
            else:
                kept = encodable(as_json(cells)) if cells else "[]"
                rows.append((text_id, None if spelling == text else spelling, kept))
        if rows:
            self.connection.executemany(
                f"INSERT INTO rows VALUES (NULL, ?, {self._source(layout)}, ?, ?)", rows
            )
        self.counts["rows"] += len(rows)
        self._note_labels(batch, stored, self.answers[layout.name])

    def record(self, action: Action, answers: dict[int, _Answer], is_file: bool) -> None:
        """Record one source's labels. What a file has said before, it does not say again."""
        said_before = {}
        if is_file:
            said_before = dict(
                self.connection.execute(
                    "SELECT text_id, given FROM decisions JOIN actions ON actions.id = action_id "
                    "WHERE labeller_id = ? ORDER BY decisions.id",
                    [action.labeller_id],
                )
            )
            # A column of tags that is empty throughout is waiting to be filled in.
            if all(label == () for label, _ in answers.values()):
                return
        spelt = cache(as_json)

        @cache
        def numbers(labels: tuple[Any, ...]) -> list[int]:
            return sorted({action.class_number(label, or_former=is_file) for label in labels})

        def decisions() -> Iterator[Decision]:
            for text_id, (label, unknown) in answers.items():
                given = spelt(label) if is_file else None
                if is_file and said_before.get(text_id) == given:
                    self.counts["repeated"] += 1
                    continue
                self.counts["labels"] += 1
                classes = numbers(label if self.before.has_tags else (label,))
                yield Decision(text_id, classes=classes, unknown=numbers(tuple(unknown)), given=given)

        action.decide(decisions())

    def report(self, source: str, store: str) -> None:
        counts = self.counts
        message = (
            f"Added {counted(counts['rows'], 'row')} and {counted(counts['labels'], 'label')} to {store}."
        )
        if counts["known"]:
            message += f" It had {counted(counts['known'], 'row')} of {source} already."
        if counts["repeated"]:
            message += (
                f" It took {counted(counts['repeated'], 'label')} from there before, so later changes stand."
            )
        progress.note(message)
        if counts["removed"]:
            progress.warn(f"Left out {counted(counts['removed'], 'row')} whose text was removed for good.")
        if counts["conflicts"]:
            progress.warn(
                f"In {counted(counts['conflicts'], 'row')} of {source}, a text has another label than it had "
                "further up. Copies share one label, so the last stands."
            )

    def _store_texts(self, texts: list[str]) -> list[tuple[int, str | None]]:
        """Each text's id, and its spelling in the store, which is None if it was removed."""
        keys = store_keys(texts).tolist()
        query = "SELECT key, id, text FROM texts WHERE key IN (SELECT value FROM json_each(?))"
        known = {
            key: (text_id, text) for key, text_id, text in self.connection.execute(query, [as_json(keys)])
        }
        (text_id,) = self.connection.execute("SELECT coalesce(max(id), 0) FROM texts").fetchone()
        blank, new = int(store_keys([""])[0]), []
        for key, draw, text in zip(keys, content_keys(texts).view(np.int64).tolist(), texts, strict=True):
            if key not in known:
                known[key] = (text_id := text_id + 1), text
                new.append((text_id, key, None if key == blank else draw, text))
        self.connection.executemany("INSERT INTO texts VALUES (?, ?, ?, ?)", new)
        return [known[key] for key in keys]

    def _source(self, layout: SourceLayout) -> int:
        lists = layout.columns, layout.text_columns, layout.label_columns
        values = [layout.name, *(encodable(as_json(names)) for names in lists)]
        self.connection.execute("INSERT OR IGNORE INTO sources VALUES (NULL, ?, ?, ?, ?)", values)
        query = "SELECT id FROM sources WHERE (name, columns, text_columns, label_columns) = (?, ?, ?, ?)"
        return int(self.connection.execute(query, values).fetchone()[0])

    def _look_up(self, text_ids: set[int], layout: SourceLayout) -> None:
        for row in rows_of(self.connection, text_ids - self._looked_up):
            shared = tuple(name for name in row.layout.own if name in layout.own)
            self._unmatched[shared][_fingerprint(row.text_id, row.cells, shared)] += 1
        self._looked_up |= text_ids

    def _match(self, text_id: int, cells: Mapping[str, Any]) -> bool:
        """Whether the store had this row: one of the same text, that agrees in each column that both have."""
        for shared, unmatched in self._unmatched.items():
            if unmatched[fingerprint := _fingerprint(text_id, cells, shared)]:
                unmatched[fingerprint] -= 1
                if not unmatched[fingerprint]:
                    del unmatched[fingerprint]
                return True
        return False

    def _note_labels(
        self, batch: Batch, stored: list[tuple[int, str | None]], answers: dict[int, _Answer]
    ) -> None:
        plain, is_sheet = Provenance(), {"labelled_by", "labelled_at"} <= batch.cells.keys()
        for at, (label, (text_id, text)) in enumerate(zip(batch.labels, stored, strict=True)):
            facts = batch.provenance[at] if batch.provenance else plain
            if label is None or not text or not text_key(text) or facts.origin != Origin.PERSON:
                continue
            if is_sheet and self._is_stale(
                text_id, label, *(cell_text(batch.cells[name][at]) for name in OUR_COLUMNS[2:])
            ):
                continue
            if text_id in answers and _spelling(answers[text_id][0]) != _spelling(label):
                self.counts["conflicts"] += 1
            answers[text_id] = label, facts.unknown_tags

    def _is_stale(self, text_id: int, label: Any, labelled_by: str, labelled_at: str) -> bool:
        """Whether a row of a store's sheet is as it was written, and so no word of a person's since.

        Of another store's sheet that cannot be told, so only its model-labelled rows are taken to be.
        """
        if not labelled_at:
            return bool(label == ())
        decided = self.connection.execute(
            "SELECT classes FROM decisions JOIN actions ON actions.id = action_id "
            "WHERE text_id = ? AND at = ? AND outcome = 'labelled'",
            [text_id, labelled_at],
        ).fetchall()
        if not decided:
            return labelled_by.startswith(str(Labeller("model")))
        classes, names = self.before.classes, classes_in(label)
        given = {classes.find(name, or_former=True) for name in names}
        written = (set(map(classes.present, json.loads(numbers))) for (numbers,) in decided)
        return all(map(classes.has_had, names)) and given in written


def _fingerprint(text_id: int, cells: Mapping[str, Any], columns: tuple[str, ...]) -> int:
    return hash((text_id, *(text_key(encodable(cell_text(cells[name]))) for name in columns)))


def _spelling(label: Any) -> set[str]:
    return {label_key(str(one)) for one in classes_in(label)}
