"""The files around a store: finding it beside its texts, a list of classes, and the sheet of its labels."""

import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from termsift.api.labels import Labels
from termsift.core.errors import TermsiftError
from termsift.core.limits import MAX_SHEET_ROWS
from termsift.core.wording import free_name
from termsift.files.table import Table
from termsift.files.wordlists import read_described
from termsift.files.writing import write_table
from termsift.label.database import is_database
from termsift.label.rows import OUR_COLUMNS, SourceLayout
from termsift.model.model import Model

_SUFFIX = ".labels"
_TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".xlsm", ".xls", ".json", ".jsonl", ".parquet", ".gz")


def store_with(
    paths: Sequence[str],
    read: Callable[[Sequence[str]], Table],
    store: str | None,
    classes: Mapping[str, str] | None,
    tags: bool,
) -> Labels:
    """The store, with these files added. It is `store`, or one of `paths`, or named after the first.

    If the files cannot be read, no new store is left behind.
    """
    stores = list(filter(is_database, paths))
    store = store or next(iter(stores), None) or _name_beside(paths[0])
    is_new = not Path(store).exists()
    if is_new and Path(store).suffix.lower() in _TABLE_SUFFIXES:
        raise TermsiftError(f"{store} would be a store, and not such a file. End its name in {_SUFFIX}.")
    if any(
        Path(store).resolve().is_relative_to(Path(path).resolve()) for path in paths if Path(path).is_dir()
    ):
        raise TermsiftError(f"{store} is in a folder that is read as texts. Put it elsewhere.")
    others = [path for path in paths if path not in stores]
    tables = [read(some) for some in (*([path] for path in stores), others) if some]
    labels = Labels(store, tags=tags)
    try:
        # Given first, the classes keep their order and their spelling.
        labels = Labels(store, classes) if classes else labels
        for table in tables:
            labels.add(table)
    except TermsiftError:
        if is_new and not labels.summary().rows:
            Path(store).unlink()
        raise
    return labels


def read_classes(given: str) -> dict[str, str]:
    """Each class's description, from a file of names and any descriptions, or from names between commas."""
    if Path(given[:255]).is_file() or given.lower().endswith(_TABLE_SUFFIXES):
        return read_described(given)
    return dict.fromkeys(filter(None, map(str.strip, re.split("[,，、]", given))), "")


def write_labelled_sheet(labels: Labels, model: Model | None, folder: Path) -> Path:
    """The path of a new sheet that has every row: its own columns, then its label and any prediction.

    It is a workbook if the store's first file was one, and if the rows fit.
    """
    dataset = labels.dataset("ignored")
    first = next(iter(labels.layouts), SourceLayout("", [], [], []))
    is_workbook = (
        first.name.lower().endswith((".xlsx", ".xlsm", ".xls")) and labels.summary().rows < MAX_SHEET_ROWS
    )
    path = folder / f"{Path(labels.name).stem}.labelled.{'xlsx' if is_workbook else 'csv'}"

    headings = {name: name for name in dataset.columns}
    if len(first.text_columns) == 1 and first.text_columns[0] not in headings:
        headings["text"] = first.text_columns[0]
    theirs = [heading for heading in headings.values() if heading not in OUR_COLUMNS[1:]]
    columns = [*dict.fromkeys([*filter(theirs.__contains__, first.columns), *theirs]), *OUR_COLUMNS[1:]]
    added = {name: free_name(name, columns) for name in (model.decide([]) if model else ())}

    with write_table(str(path), [*columns, *added.values()]) as writer:
        for batch in dataset.batches():
            cells: dict[str, Any] = {heading: batch.cells[name] for name, heading in headings.items()}
            if model:
                cells |= zip(added.values(), model.decide(batch.texts).values(), strict=True)
            writer.write(cells)
    return path


def _name_beside(path: str) -> str:
    if path == "-":
        raise TermsiftError(
            f'Texts from standard input need a name for their store: `output="texts{_SUFFIX}"`.'
        )
    source = Path(path) if Path(path).name not in ("", "..") else Path(path).resolve()
    if source.is_dir():
        return f"{source}{_SUFFIX}"
    return str(source.with_name(source.name.removesuffix(".gz")).with_suffix(_SUFFIX))
