"""A store's rows with their own columns: the layout of each source, and reading them back."""

import json
import sqlite3
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from termsift.core.wording import free_name
from termsift.data.dataset import Batch
from termsift.data.tags import listed_label
from termsift.label.database import Database, as_json
from termsift.label.standing import Standing

# The columns that every store has. A file's own come after them.
OUR_COLUMNS = ("text", "label", "labelled_by", "labelled_at")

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
        return [name for name in self.kept if name not in (*self.label_columns, *OUR_COLUMNS[2:])]

    @cached_property
    def shown(self) -> dict[str, str]:
        """For each column that a table of the store shows, its name there."""
        names = [name for name in self.kept if name in self.own or name.casefold() not in OUR_COLUMNS]
        return {
            name: free_name(name, [*OUR_COLUMNS, *names]) if name.casefold() in OUR_COLUMNS else name
            for name in names
        }


class StoredRow(NamedTuple):
    id: int
    text_id: int
    layout: SourceLayout
    text: str
    spelling: str  # the text as this row has it
    cells: dict[str, Any]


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


def row_batches(database: Database, standing: Standing, columns: list[str], size: int) -> Iterator[Batch]:
    """The rows that the store had at that moment, with the labels that they had then.

    `columns` are those after `OUR_COLUMNS`. No transaction is open between batches, so writers go on.
    """
    with database.reading() as connection:
        times = dict(connection.execute("SELECT id, at FROM actions"))
    last_id = n_done = 0
    while rows := _page(database, last_id, standing.last_row, size):
        ids = [row.text_id for row in rows]
        verdicts = [standing.verdicts[code] for code in standing.codes[ids].tolist()]
        labels = [verdict.label for verdict in verdicts]
        actions = (standing.actions[ids] * standing.is_labelled[ids]).tolist()
        cells: dict[str, list[Any]] = {
            "text": [row.spelling for row in rows],
            "label": list(map(listed_label, labels)),
            "labelled_by": [verdict.labeller and str(verdict.labeller) for verdict in verdicts],
            "labelled_at": list(map(times.get, actions)),
        }
        cells |= {name: [None] * len(rows) for name in columns}
        for at, row in enumerate(rows):
            for name, shown in row.layout.shown.items():
                cells[shown][at] = row.cells[name]
        yield Batch(
            [row.text for row in rows],
            labels,
            cells,
            database.name,
            "row",
            range(n_done + 1, n_done + len(rows) + 1),
            provenance=standing.provenance(ids),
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
