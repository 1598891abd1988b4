"""Read users' files, and write results to them."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

from termsift.api.predicting import write_predictions
from termsift.core.results import TableResult
from termsift.core.sqlite_files import is_database
from termsift.data.cells import cell_text
from termsift.files.classes import read_classes
from termsift.files.labels.cells import parse_label_map
from termsift.files.part import Source
from termsift.files.replacing import check_result_replaceable
from termsift.files.table import Table
from termsift.files.wordlists import read_lexicon, read_overrides, read_text, read_words
from termsift.files.writing import check_output, write_table
from termsift.model.file import is_model_file

__all__ = [
    "Table",
    "check_output",
    "is_model_file",
    "read",
    "read_classes",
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
    separator: str | None = None,
    quotes: bool | None = None,
    label_from_name: bool = False,
    whole_labels: bool = False,
    tag_separator: str | None = None,
    finished: bool | None = None,
    skip_damaged: bool = False,
    scheduler: str | None = None,
) -> Table:
    """The files as one table, which stands for `X` and `y` in any function or `fit`.

    It is read in batches, so it may be larger than memory. What is left unset is found from the data.

    Parameters
    ----------
    paths
        Files or folders, or one store of labels. "-" is standard input.
    text
        The text column, by name, by position from 1, or by a path such as "data.text". Several are joined.
    label
        The label column, likewise. Several, of names or of 0 and 1, are given as in "urgent,billing".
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
    separator
        What stands between the cells of a text file, such as "@", " " or "_!_".
    quotes
        Whether a quoted cell may hold line breaks. With False, each line is a row.
    label_from_name
        Take each file's name as the label of its rows, as for pos.txt and neg.txt.
    whole_labels
        Keep a label such as "joy,anger" as one class.
    tag_separator
        What joins the tags in a cell, such as "/". With "", each cell is one tag.
    finished
        Whether the rows below a file's last tag were judged to have none. With False they are unlabelled.
    skip_damaged
        Give no label to a row with bad bytes, bad JSON or too many cells, where it would be an error.
    scheduler
        The address of a Dask scheduler, whose workers then read the files.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "reviews.csv")
    ...     _ = path.write_text("review,stars\\nIt leaks,1\\nPours well,5\\n")
    ...     read(path, text="review", label="stars", map={"1": "bad", "5": "good"}).columns
    ['review', 'stars']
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
        whole_labels=whole_labels,
        separator=separator,
        quotes=quotes,
        label_from_name=label_from_name,
        skip_damaged=skip_damaged,
        tag_separator=tag_separator,
        finished=finished,
    )
    if store := next(filter(is_database, source.paths), None):
        from termsift.store.table import open_store  # Other files do without it.

        return open_store(store, source)
    return Table(source, scheduler)


def write(result: TableResult, output: PathLike, guard: bool = True, *, force: bool = False) -> None:
    """Write a result that is a table to a file, whole or not at all.

    Parameters
    ----------
    result
        What `terms`, `subjects`, `audit`, `compare`, `evaluate` or `Model.decide` returned.
    output
        A name that ends in .csv, .tsv, .jsonl, .xlsx or .parquet. "-" prints CSV.
    guard
        Put an apostrophe before a CSV cell that a spreadsheet would run.
    force
        Replace `output` even if it is not an earlier result of this kind. A store is never replaced.

    Examples
    --------
    >>> import tempfile, termsift
    >>> keywords = termsift.terms(["It leaks", "Pours well"] * 5, ["bad", "good"] * 5)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     write(keywords, f"{folder}/keywords.xlsx")
    """
    cells = result.to_columns()
    check_result_replaceable(os.fspath(output), cells, force)
    with write_table(os.fspath(output), list(cells), guard) as writer:
        writer.write(cells)
