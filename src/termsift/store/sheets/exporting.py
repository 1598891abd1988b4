"""Write the sheet of a store's rows and labels."""

from collections import Counter
from contextlib import suppress
from pathlib import PurePath
from typing import Any

from termsift.core.errors import TermsiftError
from termsift.core.limits import MAX_SHEET_ROWS
from termsift.core.wording import free_name
from termsift.data.dataset import BATCH_ROWS
from termsift.files.replacing import check_table_replaceable
from termsift.files.table import Table
from termsift.files.writing import write_table
from termsift.model.model import Model
from termsift.store.rows import (
    ID_COLUMN,
    OUR_COLUMNS,
    SourceLayout,
    decision_times,
    own_columns,
    read_layouts,
    row_batches,
    store_keys,
    texts_by_key,
)
from termsift.store.sheets.row_ids import RowId, label_digest
from termsift.store.snapshot import Snapshot
from termsift.store.store import Store

_NO_SOURCE = SourceLayout("", [], [], [])


def sheet_name(store: Store) -> str:
    """The name of the store's sheet. It is a workbook if the store's first file was one, and the rows fit."""
    first = next(iter(_layouts(store)), _NO_SOURCE)
    was_workbook = first.name.lower().endswith((".xlsx", ".xlsm", ".xls"))
    extension = "xlsx" if was_workbook and store.now().n_rows < MAX_SHEET_ROWS else "csv"
    return f"{PurePath(store.name).stem}.labelled.{extension}"


def check_sheet_replaceable(store: Store, path: str, force: bool) -> None:
    """Refuse a file at `path` unless it is a sheet of this store whose labels nobody has edited."""
    check_table_replaceable(path, lambda table: _is_unedited_sheet(table, store), force)


def write_labelled_sheet(store: Store, model: Model | None, path: str) -> None:
    """Write every row with its own columns, its label, its id and any model's prediction."""
    snapshot, layouts = store.now(), _layouts(store)
    first = next(iter(layouts), _NO_SOURCE)
    own = own_columns(layouts)

    headings = {name: name for name in (*OUR_COLUMNS, *own)}
    if len(first.text_columns) == 1 and first.text_columns[0] not in headings:
        headings["text"] = first.text_columns[0]
    users_columns = [headings["text"], *own]
    as_in_first_file = [name for name in first.columns if name in users_columns]
    columns = [*dict.fromkeys(as_in_first_file + users_columns), *OUR_COLUMNS[1:], ID_COLUMN]
    predicted = [free_name(name, columns) for name in (model.decide([]) if model else ())]

    n_copies = Counter[int]()
    with write_table(path, columns + predicted) as writer:
        for batch in row_batches(store.database, snapshot, own, BATCH_ROWS):
            cells: dict[str, Any] = {heading: batch.cells[name] for name, heading in headings.items()}
            cells[ID_COLUMN] = _row_ids(store, snapshot, batch.texts, n_copies)
            if model:
                cells |= zip(predicted, model.decide(batch.texts).values(), strict=True)
            writer.write(cells)


def _layouts(store: Store) -> list[SourceLayout]:
    with store.database.reading() as connection:
        return list(read_layouts(connection).values())


def _row_ids(store: Store, snapshot: Snapshot, texts: list[str], n_copies: Counter[int]) -> list[str]:
    """The ids of the next rows of a sheet. `n_copies` counts the rows of each text so far."""
    keys = store_keys(texts).tolist()
    with store.database.reading() as connection:
        stored = texts_by_key(connection, keys)
    text_ids = [stored[key].id for key in keys]
    times = decision_times(store.database, snapshot.states["decision"][text_ids].tolist())
    row_ids = []
    for key, text_id, time in zip(keys, text_ids, times, strict=True):
        n_copies[text_id] += 1
        digest = label_digest(snapshot.annotation(text_id).label)
        row_ids.append(str(RowId(key, n_copies[text_id], _kind_of_label(snapshot, text_id), time, digest)))
    return row_ids


def _kind_of_label(snapshot: Snapshot, text_id: int) -> str:
    annotation = snapshot.annotation(text_id)
    if annotation.shown_label is None:
        return "none"
    if not annotation.is_by_person:
        return "model"
    if text_id in snapshot.several and snapshot.several[text_id].settlement:
        return "settled"
    return "partial" if annotation.is_partial else "labelled"


def _is_unedited_sheet(table: Table, store: Store) -> bool:
    """Whether each row is one of this store's, with the label that it was written with."""
    if not {ID_COLUMN, "label"} <= set(table.columns):
        return False
    with suppress(TermsiftError):
        choices = {"text": (ID_COLUMN,), "label": "label", "tags": store.has_tags, "finished": True}
        for batch in table.dataset("optional", None, None, **choices).batches():
            row_ids = list(filter(None, map(RowId.parse, batch.texts)))
            if [one.digest for one in row_ids] != list(map(label_digest, batch.labels)):
                return False
            with store.database.reading() as connection:
                keys = {one.key for one in row_ids}
                if texts_by_key(connection, list(keys)).keys() != keys:
                    return False
        return True
    return False
