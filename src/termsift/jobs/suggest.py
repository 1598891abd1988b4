"""Write the rows of a table that are most worth labelling, with an empty column for the labels."""

from pathlib import Path
from typing import Any

from termsift.adapt.suggestions import check_count, suggest
from termsift.core import progress
from termsift.core.errors import TermsiftError
from termsift.files import Table, check_output, free_name, label_key, write_table
from termsift.files.cells import cell_text
from termsift.files.names import LABEL
from termsift.jobs.adapt_sheet import LABEL_COLUMN, open_sheet, read_answers
from termsift.jobs.adapt_target import find_rows, read_texts, sample_rows
from termsift.learn.rows import Rows
from termsift.model.model import Model


def write_suggestions(
    model: Model, table: Table, output: str, n: int, guard: bool = True, force: bool = False
) -> tuple[int, str]:
    """Returns the number of rows and the name of the column to fill."""
    check_count(n)
    check_output(output)
    if not force and output != "-":
        _refuse_to_lose_labels(output, table)
    rows, _ = sample_rows(table, len(model.classes_))
    chosen = suggest(model, read_texts(table, rows), n)
    ordered = sorted(chosen.tolist())
    found: dict[int, dict[str, Any]] = {}
    for batch, held in find_rows(table, Rows(rows.keys[ordered], rows.y[ordered], rows.counts[ordered])):
        for at, row in held:
            found.setdefault(ordered[row], {name: cells[at] for name, cells in batch.cells.items()})
    columns = {name: [found[row][name] for row in chosen.tolist()] for name in table.columns}

    for name in table.columns:
        if name not in table.text_columns and _holds_classes(name, columns[name], model):
            del columns[name]
            progress.note(
                f"Left the column {name!r} out of the sheet: it holds labels, which would steer yours."
            )
    # The user's own empty label column is the one that they will fill.
    empty = (name for name, cells in columns.items() if not "".join(map(cell_text, cells)).strip())
    label_column = next(
        (name for name in empty if LABEL.rank(name) == 3), free_name(LABEL_COLUMN, table.columns)
    )
    columns[label_column] = [None] * len(chosen)
    with write_table(output, list(columns), guard, table.types) as writer:
        writer.write(columns)
    return len(chosen), label_column


def _holds_classes(name: str, cells: list[Any], model: Model) -> bool:
    classes = {label_key(str(label)) for label in model.classes_}
    # Any flag or count may share these values with the classes.
    if not LABEL.rank(name) and all(
        key.isdigit() or key in ("true", "false", "yes", "no") for key in classes
    ):
        return False
    filled = [key for cell in cells if (key := label_key(cell_text(cell)))]
    return 2 * sum(key in classes for key in filled) > len(filled)


def _refuse_to_lose_labels(output: str, table: Table) -> None:
    """Only a sheet that nobody has filled in yet is replaced without asking."""
    if not Path(output).is_file() or not Path(output).stat().st_size:
        return
    try:
        with progress.listening(None):
            n_labels = len(read_answers(open_sheet(output, table, {})))
    except TermsiftError:
        state = "is not an unfilled sheet"
    else:
        if not n_labels:
            return
        state = f"holds {progress.counted(n_labels, 'label')}"
    raise TermsiftError(f"{output} exists and {state}. Choose another name, or replace it with --force.")
