"""Some of a store's texts as a dataset, so that learning need not read all of a large store."""

from collections.abc import Iterator

import numpy as np

from termsift.core.arrays import Array
from termsift.data.dataset import Batch, Dataset
from termsift.label.rows import first_rows, read_layouts, remembered_reading
from termsift.label.runs import read_background
from termsift.label.standing import Standing
from termsift.label.store import Store

_READ_AT_ONCE = 2000


class StoredTexts(Dataset):
    """One row for each of these texts, which is numbered by its id and weighs as much as its copies."""

    def __init__(self, store: Store, standing: Standing, ids: Array) -> None:
        self._store, self._standing, self._ids = store, standing, ids
        self.name, self.columns, self.text_columns = store.name, ["text", "label"], ["text"]
        self.label_column, self.has_tags = "label", standing.has_tags
        self.background = read_background(store, standing)
        with store.database.reading() as connection:
            self.reading = remembered_reading(read_layouts(connection).values())

    def batches(self) -> Iterator[Batch]:
        for start in range(0, len(self._ids), _READ_AT_ONCE):
            with self._store.database.reading() as connection:
                found = first_rows(connection, self._ids[start : start + _READ_AT_ONCE])
            ids, texts = list(found), [row.text for row, _ in found.values()]
            labels = [self._standing.verdict(text_id).label for text_id in ids]
            copies = np.array([copies for _, copies in found.values()], float)
            cells = {"text": texts, "label": labels}
            if ids:
                yield Batch(
                    texts, labels, cells, self.name, "item", ids, copies, self._standing.provenance(ids)
                )
