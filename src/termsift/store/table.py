"""A store of labels as a table, which any command or function can read."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from termsift.core.errors import TermsiftError
from termsift.data.cells import cell_text
from termsift.data.dataset import BATCH_ROWS, Batch
from termsift.data.labels import label_key
from termsift.data.tags import classes_in
from termsift.files.dataset import FileDataset
from termsift.files.labels.cells import check_map
from termsift.files.part import Chunk, LabelNeed, Part, Source
from termsift.files.table import Table
from termsift.store.rows import OUR_COLUMNS, own_columns, read_layouts, remembered_reading, row_batches
from termsift.store.runs import read_background
from termsift.store.snapshot import Snapshot
from termsift.store.store import Store

_Reader = Callable[[int], Iterator[Batch]]


def open_store(path: str, source: Source) -> "StoreTable":
    """The table of a store that is among the source's files."""
    store = Store(path)
    if len(source.paths) > 1:
        raise TermsiftError(
            f"{store.name} is a store of labels, and is read by itself. "
            f"Add the other files to it first: termsift label FILE -o {store.name} --no-page"
        )
    return StoreTable(store, source)


class StoreTable(Table):
    """A store's rows. Each use reads them with the labels that stand at its start."""

    def __init__(self, store: Store, source: Source) -> None:
        self.store, self.source, self.scheduler, self.name = store, source, None, store.name
        self._refresh()

    def declares_tags(self, label: Any = None) -> bool:
        chosen = label if isinstance(label, str) else self.source.label
        return self.store.has_tags and chosen in (None, "label")

    def dataset(
        self,
        labels: LabelNeed = "required",
        weight: str | None = None,
        remembered: Mapping[str, Any] | None = None,
        **choices: Any,
    ) -> FileDataset:
        """The store's texts and labels, unless the user has chosen other columns of it."""
        snapshot, read = self._refresh()
        source = replace(self.source, **choices)
        if source.text not in ((), ("text",)) or source.label not in (None, "label") or weight:
            chosen = {"text": source.text or ("text",), "label": source.label or "label"}
            tags = source.tags or (snapshot.has_tags and chosen["label"] == "label")
            return super().dataset(labels, weight, remembered, **choices | chosen | {"tags": tags})
        has_labels = bool(snapshot.is_labelled.any())
        if labels == "required" and not has_labels:
            raise TermsiftError(f"{self.name} has no labels yet. Give some with: termsift label {self.name}")
        is_used = has_labels and labels != "ignored"
        if is_used and source.label_map:
            check_map(self.name, source.label_map, [map(cell_text, snapshot.classes.names.values())])
        given_map = source.label_map or (remembered or {}).get("map", {})
        label_map = {label_key(old): new for old, new in given_map.items()}
        dataset = StoreDataset(
            self.name,
            self.columns,
            ["text"],
            "label" if is_used else None,
            self._parts,
            label_columns=["label"] * is_used,
            has_tags=snapshot.has_tags or source.tags,
            reading=remembered_reading(self.layouts) | ({"map": label_map} if label_map else {}),
            read=read,
            label_map=label_map,
        )
        if is_used:
            from termsift.training.training_set import MIN_POOL  # Predicting does without it.

            dataset.holds_pool = len(snapshot.order) - int(snapshot.is_labelled.sum()) >= MIN_POOL
            dataset.background = read_background(self.store, snapshot).mapped(dataset.mapped)
        return dataset

    def _refresh(self) -> tuple[Snapshot, _Reader]:
        snapshot = self.store.now()
        with self.store.database.reading() as connection:
            self.layouts = list(read_layouts(connection).values())
        own = own_columns(self.layouts)
        read = partial(row_batches, self.store.database, snapshot, own)
        self.columns = [*OUR_COLUMNS, *own]
        self._parts = [Part(self.name, self.columns, partial(_chunks, read), holds_more=True)]
        return snapshot, read


@dataclass(kw_only=True)
class StoreDataset(FileDataset):
    """Labels keep their type, and each comes with its provenance."""

    read: _Reader
    label_map: Mapping[str, str | None]

    merges_labels = False

    def batches(self) -> Iterator[Batch]:
        for batch in self.read(BATCH_ROWS):
            labels = {label: self._wanted(label) for label in set(batch.labels)}
            cells = batch.cells | {
                name: path.follow(batch.cells[path.column]) for name, path in self.paths.items()
            }
            provenance = batch.provenance
            if self.label_map and provenance:
                provenance = [
                    one._replace(unknown_tags=frozenset(self.mapped(one.unknown_tags))) for one in provenance
                ]
            yield replace(
                batch, labels=list(map(labels.get, batch.labels)), cells=cells, provenance=provenance
            )

    def _wanted(self, label: Any) -> Any:
        """A label of the store as this dataset gives it."""
        if label is None or self.label_column is None:
            return None
        classes = self.mapped(classes_in(label))
        return classes if self.has_tags else next(iter(classes), None)

    def mapped(self, classes: Any) -> tuple[Any, ...]:
        """What the user's map makes of some classes."""
        if self.label_map:
            classes = filter(
                None, (self.label_map.get(label_key(name), name) for name in map(cell_text, classes))
            )
        return tuple(sorted(set(classes)))


def _chunks(read: _Reader, size: int) -> Iterator[Chunk]:
    return (Chunk(batch.numbers, list(batch.cells.values())) for batch in read(size))  # type: ignore[arg-type]
