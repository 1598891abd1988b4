"""A store's rows with their own columns: the layout of each source, storing texts, and reading rows back."""

import json
import sqlite3
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from termsift.core.arrays import Array
from termsift.core.wording import free_name
from termsift.data.cells import encodable
from termsift.data.dataset import Batch, content_keys
from termsift.data.sampling import text_key
from termsift.data.tags import listed_label
from termsift.store.database import Database, as_json
from termsift.store.replaying import FIRST_MADE, TIMED_DECISIONS, highest_id
from termsift.store.snapshot import Snapshot

# The columns that every store has. A file's own come after them.
OUR_COLUMNS = ("text", "label", "labelled_by", "labelled_at")
# The column by which a store knows the rows of a sheet that it wrote.
ID_COLUMN = "termsift_id"

_ROWS = (
    "SELECT rows.id, text_id, source_id, text, coalesce(spelling, text), cells "
    "FROM rows JOIN texts ON texts.id = text_id"
)
_PAGE_CHARACTERS = 4_000_000


@dataclass(frozen=True)
class SourceLayout:
    """The columns of one source."""

    name: str
    columns: list[str]
    text_columns: list[str]
    label_columns: list[str]

    @cached_property
    def kept(self) -> list[str]:
        """The columns that a row's `cells` hold."""
        return [name for name in self.columns if [name] != self.text_columns]

    @cached_property
    def own(self) -> list[str]:
        """Those of them that neither hold the label nor came from a store."""
        return [name for name in self.kept if name not in (*self.label_columns, *OUR_COLUMNS[2:], ID_COLUMN)]

    @cached_property
    def shown(self) -> dict[str, str]:
        """For each column that a table of the store shows, its name there."""
        ours = (*OUR_COLUMNS, ID_COLUMN)
        names = [name for name in self.kept if name in self.own or name.casefold() not in ours]
        return {
            name: free_name(name, [*OUR_COLUMNS, *names]) if name.casefold() in OUR_COLUMNS else name
            for name in names
        }


class StoredText(NamedTuple):
    id: int
    text: str | None  # None if it was removed


class StoredRow(NamedTuple):
    id: int
    text_id: int
    layout: SourceLayout
    text: str
    spelling: str  # the text as this row has it
    cells: dict[str, Any]


def store_keys(texts: list[str]) -> Array:
    """The hash by which the store knows each text, as SQLite's signed integers."""
    return content_keys(list(map(text_key, texts))).view(np.int64)


BLANK_KEY = int(store_keys([""])[0])


def texts_by_key(connection: sqlite3.Connection, keys: list[int]) -> dict[int, StoredText]:
    """Those of these texts that the store has, or has had."""
    query = "SELECT key, id, text FROM texts WHERE key IN (SELECT value FROM json_each(?))"
    return {key: StoredText(*rest) for key, *rest in connection.execute(query, [as_json(keys)])}


def store_texts(connection: sqlite3.Connection, texts: list[str]) -> list[StoredText]:
    """Each text as the store has it, once those that are new have been added."""
    keys = store_keys(texts).tolist()
    draws = content_keys(texts).view(np.int64).tolist()
    known = texts_by_key(connection, keys)
    text_id = highest_id(connection, "texts")
    new = []
    for key, draw, text in zip(keys, draws, texts, strict=True):
        if key not in known:
            text_id += 1
            known[key] = StoredText(text_id, text)
            new.append((text_id, key, None if key == BLANK_KEY else draw, text))
    connection.executemany("INSERT INTO texts VALUES (?, ?, ?, ?)", new)
    return [known[key] for key in keys]


def store_rows(
    connection: sqlite3.Connection, layout: SourceLayout, rows: list[tuple[int, str | None, str]]
) -> None:
    """Add rows, each as its text's id, its own spelling if that differs, and its cells as JSON."""
    if not rows:
        return
    lists = layout.columns, layout.text_columns, layout.label_columns
    values = [layout.name, *(encodable(as_json(names)) for names in lists)]
    connection.execute("INSERT OR IGNORE INTO sources VALUES (NULL, ?, ?, ?, ?)", values)
    query = "SELECT id FROM sources WHERE (name, columns, text_columns, label_columns) = (?, ?, ?, ?)"
    (source_id,) = connection.execute(query, values).fetchone()
    connection.executemany(f"INSERT INTO rows VALUES (NULL, ?, {source_id}, ?, ?)", rows)


def decision_times(database: Database, decision_ids: list[int]) -> list[str | None]:
    """When each decision was first made. The id 0 has no time."""
    wanted = "decisions.id IN (SELECT value FROM json_each(?))"
    with database.reading() as connection:
        query = f"SELECT decisions.id, {FIRST_MADE} FROM {TIMED_DECISIONS} WHERE {wanted}"
        times = dict(connection.execute(query, [as_json(list(filter(None, decision_ids)))]))
    return list(map(times.get, decision_ids))


def to_seconds(time: str) -> str:
    """A stored time without its fraction of a second.

    >>> to_seconds("2026-01-02T03:04:05.678901+00:00")
    '2026-01-02T03:04:05+00:00'
    """
    return time[:19] + time[-6:]


def read_layouts(connection: sqlite3.Connection) -> dict[int, SourceLayout]:
    """Each source's layout, by id."""
    sources = connection.execute("SELECT * FROM sources ORDER BY id")
    return {source: SourceLayout(name, *map(json.loads, lists)) for source, name, *lists in sources}


def own_columns(layouts: Iterable[SourceLayout]) -> list[str]:
    """The columns of a store's table after `OUR_COLUMNS`."""
    return list(dict.fromkeys(name for layout in layouts for name in layout.shown.values()))


def remembered_reading(layouts: Iterable[SourceLayout]) -> dict[str, Any]:
    """The `Dataset.reading` by which a model of a store finds the text in files like the store's first."""
    columns = next((layout.text_columns for layout in layouts), ["text"])
    return {} if columns == ["text"] else {"text": columns}


def rows_of(connection: sqlite3.Connection, text_ids: Iterable[int]) -> Iterator[StoredRow]:
    """Every row of these texts."""
    where = "WHERE text_id IN (SELECT value FROM json_each(?))"
    return _rows(connection, where, [as_json(list(map(int, text_ids)))])


def first_rows(connection: sqlite3.Connection, text_ids: Iterable[int]) -> dict[int, tuple[StoredRow, int]]:
    """By id, the first row of each of these texts and how many it has."""
    copies = dict(
        connection.execute(
            "SELECT min(id), count(*) FROM rows WHERE text_id IN (SELECT value FROM json_each(?)) "
            "GROUP BY text_id",
            [as_json(list(map(int, text_ids)))],
        )
    )
    rows = _rows(connection, "WHERE rows.id IN (SELECT value FROM json_each(?))", [as_json(list(copies))])
    return {row.text_id: (row, copies[row.id]) for row in rows}


def row_batches(database: Database, snapshot: Snapshot, columns: list[str], size: int) -> Iterator[Batch]:
    """The rows that the store had at that moment, with the labels that they had then.

    `columns` are those after `OUR_COLUMNS`. No transaction is open between batches, so writers go on.
    """
    last_id = n_done = 0
    while rows := _page(database, last_id, snapshot.last_row, size):
        ids = [row.text_id for row in rows]
        annotations = [snapshot.annotations[code] for code in snapshot.codes[ids].tolist()]
        labels = [annotation.label for annotation in annotations]
        times = decision_times(database, snapshot.states["decision"][ids].tolist())
        cells: dict[str, list[Any]] = {name: [None] * len(rows) for name in (*OUR_COLUMNS, *columns)}
        for at, (row, annotation, time) in enumerate(zip(rows, annotations, times, strict=True)):
            cells["text"][at] = row.spelling
            if time and annotation.shown_label is not None:
                cells["label"][at] = listed_label(annotation.label)
                cells["labelled_by"][at] = str(annotation.labeller)
                cells["labelled_at"][at] = to_seconds(time)
            for name, shown in row.layout.shown.items():
                cells[shown][at] = row.cells[name]
        yield Batch(
            [row.text for row in rows],
            labels,
            cells,
            database.name,
            "row",
            range(n_done + 1, n_done + len(rows) + 1),
            provenance=snapshot.provenance(ids),
        )
        last_id, n_done = rows[-1].id, n_done + len(rows)


def _page(database: Database, after: int, last: int, size: int) -> list[StoredRow]:
    page, n_characters = [], 0
    with database.reading() as connection:
        where = "WHERE rows.id > ? AND rows.id <= ? ORDER BY rows.id LIMIT ?"
        for row in _rows(connection, where, [after, last, size]):
            page.append(row)
            if (n_characters := n_characters + len(row.text)) > _PAGE_CHARACTERS:
                break
    return page


def _rows(connection: sqlite3.Connection, where: str, values: list[Any]) -> Iterator[StoredRow]:
    layouts = read_layouts(connection)
    for row_id, text_id, source, text, spelling, cells in connection.execute(f"{_ROWS} {where}", values):
        layout = layouts[source]
        named = dict(zip(layout.kept, json.loads(cells), strict=True)) if layout.kept else {}
        yield StoredRow(row_id, text_id, layout, text, spelling, named)
