"""Sheets of texts for a person to label: write one, and read it back filled in."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import Any

from termsift.adaptation.target import read_answers
from termsift.core import progress
from termsift.core.arrays import Label
from termsift.core.errors import TermsiftError
from termsift.core.results import columns_of
from termsift.core.wording import counted, first_few, free_name
from termsift.data.cells import cell_text, column_text, unguarded
from termsift.data.dataset import Batch, Dataset
from termsift.data.labels import label_key
from termsift.files.dataset import FileDataset
from termsift.files.labels.tag_rows import sheet_order
from termsift.files.names import LABEL, name_key
from termsift.files.part import LabelNeed
from termsift.files.replacing import check_table_replaceable
from termsift.files.table import Table
from termsift.files.writing import write_table
from termsift.store.rows import ID_COLUMN, OUR_COLUMNS
from termsift.store.table import StoreDataset, StoreTable

_LABEL_COLUMN = "label"
_OUR_COLUMN = re.compile(rf"{_LABEL_COLUMN}(?:_([0-9]{{1,9}}))?", re.IGNORECASE)
_NAMED_CLASSES = 12
# This many labels in one class suggest that the other rows were left blank as "not this".
_ONE_SIDED = 5


def write_sheet(
    rows: list[dict[str, Any]], dataset: FileDataset, classes: list[Label] | None, output: str, guard: bool
) -> None:
    """Write some rows of the dataset, with an empty column for their labels. `classes` are a model's."""
    order = sheet_order([_text_of(row, dataset) for row in rows])
    # With a store's record of who labelled each row, one that is judged to have no tag would pass as unread.
    record = OUR_COLUMNS[2:] if set(OUR_COLUMNS) <= set(dataset.columns) else ()
    names = [name for name in dataset.columns if name not in (*record, ID_COLUMN)]
    columns = columns_of([rows[at] for at in order], names)
    for name in names:
        if name not in dataset.text_columns and _holds_labels(name, columns[name], classes):
            del columns[name]
            progress.note(
                f"Left the column {name!r} out of the sheet: it holds labels, which would steer yours."
            )
    # The user's own empty label column is the one that they will fill.
    empty = (name for name, cells in columns.items() if not "".join(map(cell_text, cells)).strip())
    label_column = next(
        (name for name in empty if LABEL.is_certain(name)),
        free_name(_LABEL_COLUMN, dataset.columns if classes else columns),
    )
    columns[label_column] = [None] * len(rows)
    with write_table(output, list(columns), guard, dataset.types) as writer:
        writer.write(columns)
    choices = f" ({first_few(list(map(str, classes)), _NAMED_CLASSES)})" if classes else ""
    if isinstance(dataset, StoreDataset):
        then = f"add the sheet to the store: termsift label SHEET -o {dataset.name} --no-page"
    elif classes:
        then = "pass the sheet to adapt with `y_target=`"
    else:
        then = f"train on the sheet with {dataset.name} as `X_unlabelled=`"
    progress.note(
        f"Wrote {counted(len(rows), 'row')} to {'standard output' if output == '-' else output}. "
        f"Fill in the column {label_column!r}{choices}, then {then}."
    )


def _text_of(row: dict[str, Any], dataset: Dataset) -> str:
    return "\n".join(filter(None, (cell_text(row[name]) for name in dataset.text_columns)))


def labelled_in_store(X: Any) -> list[str]:
    """The texts that have a label, if `X` is a store. A plain file's labels may be of another kind."""
    if not isinstance(X, StoreTable):
        return []
    return list(X.store.texts(X.store.now().is_complete.nonzero()[0]).values())


def labelled_texts(table: Table, target: Dataset) -> list[str]:
    """The texts of a sheet that have been judged, or all of them if none has."""
    with suppress(TermsiftError):
        if answers := read_answers(_open(table, target, "optional")):
            return [answer.text for answer in answers]
    # Cells such as a|b, or several columns, are tags. The rows after the last tag have not been reached.
    finished = bool(table.source.finished)
    sheet = _open(table, target, "optional", tags=True, finished=finished, tag_separator="")
    rows = [row for batch in sheet.batches() for row in zip(batch.texts, batch.labels, strict=True)]
    return [text for text, tags in rows if tags is not None] or [text for text, _ in rows]


def open_filled_sheet(table: Table, target: Dataset) -> Dataset:
    """The rows of a sheet that was written for this target, or of any table with some labels in it."""
    try:
        sheet = _open(table, target)
    except TermsiftError as error:
        raise TermsiftError(f"{error} Or save the sheet with the columns 'text' and 'label'.") from None
    answers = read_answers(sheet)
    if not answers:
        raise TermsiftError(
            f"The column {sheet.label_column!r} of {sheet.name} is empty. "
            "Fill in some labels and save the file, or leave out `y_target=`."
        )
    if blank := [answer for answer in answers if not answer.text.strip()]:
        raise TermsiftError(f"There is a label but no text in {blank[0].place}. Delete that row.")
    if len(answers) >= _ONE_SIDED and len({label_key(str(answer.label)) for answer in answers}) == 1:
        progress.warn(
            f"Every label in {sheet.name} is {answers[0].label!r}, so most of the target is taken to be. "
            "If the blank rows belong to other classes, label those too."
        )
    return sheet


def refuse_to_lose_labels(output: str, target: Dataset, force: bool) -> None:
    """Refuse to replace anything but a sheet of the target's rows that nobody has written in."""
    check_table_replaceable(output, partial(_is_blank_sheet, target), force)


def _is_blank_sheet(target: Dataset, sheet: Table) -> bool:
    """Whether each row is one of the target's, unchanged, beside one empty column for its label."""
    added = [name for name in sheet.columns if name not in target.columns]
    if len(added) > 1 or not set(target.text_columns) <= set(sheet.columns):
        return False
    batches = list(sheet.dataset("ignored", text=tuple(target.text_columns)).batches())
    if not batches or batches[0].numbers[0] not in (1, 2):
        return False  # Something stands above the header.
    empty = [
        name
        for name in sheet.columns
        if not any(cell_text(cell) for batch in batches for cell in batch.cells[name])
    ]
    awaits_labels = any(LABEL.is_certain(name) or _OUR_COLUMN.fullmatch(name) for name in empty)
    if not awaits_labels or not set(added) <= set(empty):
        return False
    filled = [name for name in sheet.columns if name not in empty]
    unmatched = {row for batch in batches for row in _spelt_rows(batch, filled)}
    for batch in target.batches():
        unmatched.difference_update(_spelt_rows(batch, filled))
    return not unmatched


def _spelt_rows(batch: Batch, names: list[str]) -> Iterator[tuple[str, ...]]:
    return zip(*(map(unguarded, column_text(batch.cells[name])) for name in names), strict=True)


def _open(table: Table, target: Dataset, labels: LabelNeed = "required", **choices: Any) -> Dataset:
    source = table.source
    shares_text = {name_key(name) for name in target.text_columns} <= set(map(name_key, table.columns))
    # A label column that the target has too was not left for the user to fill.
    added = [name for name in table.columns if name not in target.columns]
    ours = {int(match[1] or 1): name for name in added if (match := _OUR_COLUMN.fullmatch(name.strip()))}
    return table.dataset(
        labels,
        text=source.text or (tuple(target.text_columns) if shares_text else ()),
        label=source.label or (ours[max(ours)] if ours else None),
        **choices,
    )


def _holds_labels(name: str, cells: list[Any], labels: list[Label] | None) -> bool:
    filled = [key for cell in cells if (key := label_key(cell_text(cell)))]
    if labels is None:
        # Training would take such a column for the one that the user fills in.
        return bool(filled) and LABEL.is_certain(name)
    classes = {label_key(str(label)) for label in labels}
    # Any flag or count may share these values with the classes.
    if not LABEL.rank(name) and all(
        key.isdigit() or key in ("true", "false", "yes", "no") for key in classes
    ):
        return False
    return 2 * sum(key in classes for key in filled) > len(filled)
