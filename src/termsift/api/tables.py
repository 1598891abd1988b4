"""Read users' files, and write results and predictions to them."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from itertools import accumulate, chain, repeat
from pathlib import Path
from typing import Any, TypeVar

from termsift.api.inputs import as_model
from termsift.core import progress
from termsift.core.errors import TermsiftError
from termsift.core.results import TableResult
from termsift.core.threads import thread_count
from termsift.core.wording import counted, free_name
from termsift.data.cells import cell_text
from termsift.data.dataset import BATCH_ROWS, Batch
from termsift.files.dataset import FileDataset, TableRows
from termsift.files.label_cells import parse_label_map
from termsift.files.part import Source
from termsift.files.table import Table
from termsift.files.wordlists import read_lexicon, read_overrides, read_text, read_words
from termsift.files.write_workbook import check_sheet_rows
from termsift.files.writing import check_output, write_table
from termsift.label.database import is_database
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
Item = TypeVar("Item")
Value = TypeVar("Value")

# One thread reads and writes, and it cannot keep more than these busy.
_MOST_THREADS = 8
# The scores of one piece, rows times classes, take this many floats at most.
_MOST_SCORES = 4_000_000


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
        from termsift.api.store_table import open_store  # Other files do without it.

        return open_store(store, source)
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
        As in `write`. If the output is one of the table's files, its own cells stay as they are.
    columns
        The keywords of `Model.decide`, which choose the columns to add.
    """
    model, output = as_model(model), os.fspath(output)
    threads = min(thread_count(model.n_jobs), _MOST_THREADS)
    # Here each thread takes a piece of the table through every step, so the model needs none of its own.
    decide = partial((model.replace(n_jobs=1) if threads > 1 else model).decide, **columns)
    wanted, extension = list(decide([])), check_output(output)
    dataset = table.dataset("ignored", remembered=model.training.reading)
    added: list[str] = []
    for name in wanted:
        added.append(free_name(name, dataset.columns + added))
    is_in_place = _replaces_input(table, dataset, output)
    guarded = added if guard and is_in_place else guard
    if extension == ".xlsx":
        for n_rows in accumulate(len(piece.numbers) for piece in dataset.pieces()):
            check_sheet_rows(n_rows)

    n_rows = n_unmatched = n_doubtful = 0
    with write_table(output, dataset.columns + added, guarded, dataset.types) as writer:

        def label(job: tuple[TableRows, Decisions | None]) -> tuple[Any, Decisions]:
            piece, known = job
            decisions = decide(dataset.texts(piece)) if known is None else known
            cells = dict(zip(added, decisions.values(), strict=True))
            if piece.records is not None and extension.startswith(".jsonl"):
                constants = {name: piece.cells[name] for name in piece.part.constants}
                return writer.encode(constants | cells, piece.records), decisions
            return writer.encode(piece.cells | cells, None), decisions

        size = min(2 * BATCH_ROWS, max(2_000, _MOST_SCORES // len(model.labels_)))
        for encoded, decisions in _in_order(label, _jobs(decide, dataset, size), threads):
            writer.append(encoded)
            progress.advance("Predicting", n_rows := n_rows + len(decisions["prediction"]))
            n_unmatched += decisions.n_unmatched
            n_doubtful += decisions.n_doubtful
    if n_unmatched:
        fate = "" if model.other or model.gives_tags else ", which got the class priors"
        progress.note(f"No term matched in {counted(n_unmatched, 'row')}{fate}.")
    if n_doubtful:
        progress.note(
            f"Left {counted(n_doubtful, 'row')} of {n_rows:,} unlabelled, under the confidence asked for."
        )
    return n_rows


def _replaces_input(table: Table, dataset: FileDataset, output: str) -> bool:
    """Whether the output is one of the table's files. That is refused if it would lose any of the file."""
    for path in table.source.paths:
        with suppress(OSError):
            if output != "-" and os.path.samestat(
                os.fstat(0) if path == "-" else Path(path).stat(), Path(output).stat()
            ):
                if dataset.finds_damage or any(part.holds_more for part in dataset.parts):
                    raise TermsiftError(
                        f"Writing {output} would replace the input, and lose what it holds besides its rows, "
                        "such as a title, other sheets or damaged bytes. Put it elsewhere."
                    )
                return True
    return False


def _jobs(
    decide: Callable[[list[str]], Decisions], dataset: FileDataset, size: int
) -> Iterator[tuple[TableRows, Decisions | None]]:
    """Each piece of the table, with its decisions if a cluster has made them."""
    if dataset.scheduler is None:
        return zip(dataset.pieces(size), repeat(None))
    # Workers send back only the new columns. The rows that they belong to are read again here.
    parts = dataset.map_parts(partial(_decide_batches, decide), "Predicting")
    return zip(dataset.pieces(), chain.from_iterable(parts), strict=True)


def _in_order(work: Callable[[Item], Value], items: Iterable[Item], threads: int) -> Iterator[Value]:
    """`map` in threads, which takes an item only when one of them is about to be free."""
    if threads == 1:
        yield from map(work, items)
        return
    with ThreadPoolExecutor(threads) as pool:
        running: deque[Future[Value]] = deque()
        for item in items:
            running.append(pool.submit(work, item))
            if len(running) > threads:
                yield running.popleft().result()
        yield from (future.result() for future in running)


def _decide_batches(decide: Callable[[list[str]], Decisions], batches: Iterable[Batch]) -> list[Decisions]:
    return [decide(batch.texts) for batch in batches]
