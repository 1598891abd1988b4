"""Choose the columns by which a table is imported. Some that are named like labels are not a person's."""

from itertools import islice
from typing import Any

from termsift.core import progress
from termsift.core.errors import TermsiftError
from termsift.data.dataset import Dataset
from termsift.data.tags import classes_in
from termsift.files.names import LABEL, name_key
from termsift.files.table import Table, label_advice
from termsift.store.rows import ID_COLUMN, read_layouts
from termsift.store.store import Store


def dataset_to_import(table: Table, store: Store, expects_labels: bool) -> Dataset:
    """The table's rows, with labels if the user chose a column, or if one can be taken for labels."""
    source = table.source
    choices: dict[str, Any] = {"tags": store.has_tags}
    if "labelled_by" in table.columns or ID_COLUMN in table.columns:
        choices["finished"] = True  # A store's sheet says for each row whether it was judged.
    if ID_COLUMN in table.columns:
        choices["text"] = source.text or _text_column_of_sheet(table, store)
        choices["label"] = source.label or ("label" if "label" in table.columns else None)

    is_chosen = expects_labels or source.label or source.label_map or source.label_from_name
    if is_chosen or any(map(LABEL.is_certain, table.columns)) or _may_hold_labels(table, store):
        return table.dataset("optional", None, None, **choices)
    dataset = table.dataset("ignored", tags=store.has_tags)
    if advice := label_advice(table, store.has_tags):
        progress.warn(f"Took no labels from {table.name}. {advice}")
    return dataset


def _text_column_of_sheet(table: Table, store: Store) -> tuple[str, ...]:
    """The column that this store's sheets have their text in, if the table has it."""
    with store.database.reading() as connection:
        first = next((one.text_columns for one in read_layouts(connection).values()), [])
    name = first[0] if len(first) == 1 else "text"
    return (name,) if name in table.columns else ()


def _may_hold_labels(table: Table, store: Store) -> bool:
    """Whether a column that is named like labels can be taken for a person's.

    One such as `stars` or `category` cannot, if it is mostly filled and holds no class of the store.
    """
    has_label_like_column = any(map(LABEL.rank, table.columns))
    has_tags_column = store.has_tags and "tags" in map(name_key, table.columns)
    if not has_label_like_column or has_tags_column:
        return True
    try:
        with progress.silenced():
            dataset = table.dataset("optional", tags=store.has_tags)
            labels = [label for batch in islice(dataset.batches(), 1) for label in batch.labels]
    except TermsiftError:
        return False
    names = {name for label in labels if label for name in classes_in(label)}
    is_mostly_empty = 2 * sum(map(bool, labels)) < len(labels)
    return is_mostly_empty or any(map(store.now().classes.has_had, names))
