"""Read users' files, and write results and predictions to them."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import chain
from typing import Any

from termsift.api.inputs import as_model
from termsift.core import progress
from termsift.core.results import TableResult
from termsift.core.wording import counted, free_name
from termsift.data.cells import cell_text
from termsift.data.dataset import Batch
from termsift.files.dataset import FileDataset
from termsift.files.label_cells import parse_label_map
from termsift.files.part import Source
from termsift.files.table import Table
from termsift.files.wordlists import read_lexicon, read_overrides, read_text, read_words
from termsift.files.writing import check_output, write_table
from termsift.model.answers import Decisions
from termsift.model.file import is_model_file

__all__ = [
    "Table",
    "check_output",
    "is_model_file",
    "read",
    "read_lexicon",
    "read_overrides",
    "read_text",
    "read_words",
    "write",
    "write_predictions",
]

PathLike = str | os.PathLike[str]


def read(
    *paths: PathLike | Sequence[PathLike],
    text: str | Sequence[str] | None = None,
    label: str | None = None,
    map: str | Mapping[Any, Any] | None = None,
    encoding: str | None = None,
    format: str | None = None,
    sheet: str | int | None = None,
    header: bool | None = None,
    scheduler: str | None = None,
) -> Table:
    """Open files as one table, which stands for `X` and `y` in any function or `fit`.

    It is read in batches, so it may be larger than memory. What is left unset is found from the data.

    Parameters
    ----------
    paths
        Files or folders. "-" is standard input.
    text
        The text column, by name or by position from 1. Several are joined.
    label
        The label column.
    map
        New names for labels, as a dictionary or as in "1=bad,3=,5=good". None or nothing drops those rows.
    encoding
        The encoding of a text file.
    format
        One of csv, tsv, xlsx, xls, jsonl, json, parquet, fasttext and lines.
    sheet
        The sheet of a workbook, by name or by position from 1.
    header
        Whether the first row names the columns.
    scheduler
        The address of a Dask scheduler, whose workers then read the files.
    """
    names = [path for given in paths for path in ([given] if isinstance(given, str | os.PathLike) else given)]
    columns = [text] if isinstance(text, str | int) else text or ()
    if isinstance(map, Mapping):
        label_map = {cell_text(old): cell_text(new) or None for old, new in map.items()}
    else:
        label_map = parse_label_map(map or "")
    source = Source(
        tuple(os.fspath(name) for name in names),
        encoding,
        format,
        None if sheet is None else str(sheet),
        header,
        tuple(str(column) for column in columns),
        None if label is None else str(label),
        label_map,
    )
    return Table(source, scheduler)


def write(result: TableResult, output: PathLike, guard: bool = True) -> None:
    """Write a result that is a table to a file, whole or not at all.

    Parameters
    ----------
    result
        What `terms`, `subjects`, `audit`, `compare`, `evaluate` or `Model.decide` returned.
    output
        A name that ends in .csv, .tsv, .jsonl, .xlsx or .parquet. "-" prints CSV.
    guard
        Put an apostrophe before a CSV cell that a spreadsheet would run.
    """
    cells = result.to_columns()
    with write_table(os.fspath(output), list(cells), guard) as writer:
        writer.write(cells)


def write_predictions(model: Any, table: Table, output: PathLike, guard: bool = True, **columns: Any) -> int:
    """Write every row of a table, in order, with a model's predictions added. Returns the number of rows.

    Parameters
    ----------
    model
        A `Model` or a fitted estimator.
    table
        From `read`. It passes through in batches, so it may be larger than memory.
    output, guard
        As in `write`.
    columns
        The keywords of `Model.decide`, which choose the columns to add.
    """
    decide: Callable[[list[str]], Decisions] = partial(as_model(model).decide, **columns)
    added = list(decide([]))
    check_output(os.fspath(output))
    dataset = table.dataset("ignored", remembered=as_model(model).training.reading)
    names = list(dataset.columns)
    for wanted in added:
        names.append(free_name(wanted, names))

    n_rows = n_unmatched = n_doubtful = 0
    with write_table(os.fspath(output), names, guard, dataset.types) as writer:
        for batch, decisions in _decided(decide, dataset):
            writer.write(batch.cells | dict(zip(names[-len(added) :], decisions.values(), strict=True)))
            n_rows += len(batch)
            n_unmatched += decisions.n_unmatched
            n_doubtful += decisions.n_doubtful
    if n_unmatched:
        progress.note(f"No term matched in {counted(n_unmatched, 'row')}, which got the class priors.")
    if n_doubtful:
        progress.note(
            f"Left {counted(n_doubtful, 'row')} of {n_rows:,} unlabelled, under the confidence asked for."
        )
    return n_rows


def _decided(
    decide: Callable[[list[str]], Decisions], dataset: FileDataset
) -> Iterator[tuple[Batch, Decisions]]:
    if dataset.scheduler is None:
        return ((batch, decide(batch.texts)) for batch in dataset.batches_with_progress("Predicting"))
    # Workers send back only the new columns. The rows that they belong to are read again here.
    parts = dataset.map_parts(partial(_decide_batches, decide), "Predicting")
    return zip(dataset.batches(), chain.from_iterable(parts), strict=True)


def _decide_batches(decide: Callable[[list[str]], Decisions], batches: Iterable[Batch]) -> list[Decisions]:
    return [decide(batch.texts) for batch in batches]
