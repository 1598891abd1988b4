"""Add a table's rows to a store, except those that it has already."""

import re
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Mapping
from itertools import repeat
from typing import Any, NamedTuple

from termsift.core.errors import TermsiftError
from termsift.core.limits import MAX_TEXT_CHARACTERS, too_long
from termsift.data.cells import cell_text, encodable
from termsift.data.dataset import Batch
from termsift.data.sampling import text_key
from termsift.store.database import as_json
from termsift.store.replaying import highest_id
from termsift.store.rows import (
    ID_COLUMN,
    SourceLayout,
    rows_of,
    store_keys,
    store_rows,
    store_texts,
    texts_by_key,
)
from termsift.store.sheets.row_ids import RowId

_WORD = re.compile(r"[^\W\d]{2}")


class MatchedRow(NamedTuple):
    text_id: int | None  # None if the text is blank or was removed, and so takes no label
    row_id: RowId | None  # if it is a row of a store's sheet


class RowMatcher:
    """Knows a row of our own sheet by its id, and any other by its text and the columns that both have.

    `counts` has the rows that were "added", "known" or "removed", and those whose text was "respelt".
    """

    def __init__(self, connection: sqlite3.Connection) -> None:
        self.counts = Counter[str]()
        self._connection = connection
        self._last_old_id = highest_id(connection, "texts")
        self._n_old_rows = Counter[int]()  # by text, for those that have been looked up
        self._seen_ids: set[tuple[str, int, int]] = set()
        # The old rows that no new row has matched yet: for each list of columns that they share with the new
        # rows, the hashes of their text and those cells.
        self._unmatched = defaultdict[tuple[str, ...], Counter[int]](Counter)

    def add(self, batch: Batch, layout: SourceLayout) -> list[MatchedRow]:
        """Store a batch's new texts and rows. Returns what each of its rows is in the store."""
        longest = max(batch.texts, key=len)
        if len(longest) > MAX_TEXT_CHARACTERS:
            raise too_long(str(batch.place(batch.texts.index(longest))))
        texts = list(map(encodable, batch.texts))
        row_ids, removed = self._identify(batch, texts)
        stored = store_texts(self._connection, texts)
        self._look_up({one.id for one in stored if one.id <= self._last_old_id}, layout)

        columns = [batch.cells[name] for name in layout.kept]
        all_cells = zip(*columns, strict=True) if columns else repeat((), len(batch))
        new_rows, matched = [], []
        for at, ((text_id, text), row_id, cells) in enumerate(zip(stored, row_ids, all_cells, strict=True)):
            if text is None or at in removed:
                self.counts["removed"] += 1
                matched.append(MatchedRow(None, None))
                continue
            if self._is_known(text_id, row_id, layout, cells):
                self.counts["known"] += 1
            else:
                spelling = None if texts[at] == text else texts[at]
                new_rows.append((text_id, spelling, encodable(as_json(cells)) if cells else "[]"))
            matched.append(MatchedRow(text_id if text_key(text) else None, row_id))
        store_rows(self._connection, layout, new_rows)
        self.counts["added"] += len(new_rows)
        return matched

    def _identify(self, batch: Batch, texts: list[str]) -> tuple[list[RowId | None], set[int]]:
        """Each row's id, and the positions of those whose id is a removed text's.

        Where a spreadsheet has respelt a text, `texts` gets the store's spelling back.
        """
        if ID_COLUMN not in batch.cells:
            return [None] * len(batch), set()
        row_ids = list(map(RowId.parse, batch.cells[ID_COLUMN]))
        keys = store_keys(texts).tolist()
        stored = texts_by_key(self._connection, keys + [one.key for one in row_ids if one])
        removed = set()
        for at, (row_id, key) in enumerate(zip(row_ids, keys, strict=True)):
            if row_id is None:
                continue
            is_repeated = (batch.source, row_id.key, row_id.copy) in self._seen_ids
            self._seen_ids.add((batch.source, row_id.key, row_id.copy))
            if key == row_id.key or row_id.key not in stored:
                continue
            if is_repeated:  # A row was copied, to type a new text into.
                row_ids[at] = None
                continue
            if key in stored and _WORD.search(texts[at]):
                raise TermsiftError(
                    f"The text and the {ID_COLUMN!r} of {batch.place(at)} belong to different rows, as when "
                    "only some columns are sorted. Undo that, or delete the column."
                )
            texts[at] = stored[row_id.key].text or ""
            if stored[row_id.key].text is None:
                removed.add(at)
            self.counts["respelt"] += 1
        return row_ids, removed

    def _look_up(self, text_ids: set[int], layout: SourceLayout) -> None:
        for row in rows_of(self._connection, text_ids - self._n_old_rows.keys()):
            shared = tuple(name for name in row.layout.own if name in layout.own)
            self._unmatched[shared][_fingerprint(row.text_id, row.cells, shared)] += 1
            self._n_old_rows[row.text_id] += 1

    def _is_known(self, text_id: int, row_id: RowId | None, layout: SourceLayout, cells: Any) -> bool:
        if text_id not in self._n_old_rows:
            return False
        if row_id:
            return row_id.copy <= self._n_old_rows[text_id]
        named_cells = dict(zip(layout.kept, cells, strict=True))
        for shared, unmatched in self._unmatched.items():
            fingerprint = _fingerprint(text_id, named_cells, shared)
            if unmatched[fingerprint]:
                unmatched[fingerprint] -= 1
                return True
        return False


def _fingerprint(text_id: int, cells: Mapping[str, Any], columns: tuple[str, ...]) -> int:
    return hash((text_id, *(text_key(encodable(cell_text(cells.get(name)))) for name in columns)))
