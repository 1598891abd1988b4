"""Some of a store's texts as a dataset, so that learning need not read all of a large store."""

from collections.abc import Iterator

import numpy as np

from termsift.core.arrays import Array
from termsift.data.background import Background
from termsift.data.dataset import Batch, Dataset
from termsift.store.rows import first_rows, read_layouts, remembered_reading
from termsift.store.runs import read_background
from termsift.store.snapshot import Snapshot
from termsift.store.store import Store

_READ_AT_ONCE = 2000


class StoredTexts(Dataset):
    """One row for each of these texts, which is numbered by its id and weighs as much as its copies."""

    has_chosen_classes = True

    def __init__(
        self, store: Store, snapshot: Snapshot, ids: Array, background: Background | None = None
    ) -> None:
        self._store, self._snapshot, self._ids = store, snapshot, ids
        self.name, self.columns, self.text_columns = store.name, ["text", "label"], ["text"]
        self.label_column, self.has_tags = "label", snapshot.has_tags
        self.background = background or read_background(store, snapshot)
        with store.database.reading() as connection:
            self.reading = remembered_reading(read_layouts(connection).values())

    def batches(self) -> Iterator[Batch]:
        for start in range(0, len(self._ids), _READ_AT_ONCE):
            with self._store.database.reading() as connection:
                found = first_rows(connection, self._ids[start : start + _READ_AT_ONCE])
            ids, texts = list(found), [row.text for row, _ in found.values()]
            labels = [self._snapshot.annotation(text_id).label for text_id in ids]
            copies = np.array([copies for _, copies in found.values()], float)
            cells = {"text": texts, "label": labels}
            if ids:
                yield Batch(
                    texts, labels, cells, self.name, "item", ids, copies, self._snapshot.provenance(ids)
                )
