"""A file that lists classes, each with any description."""

import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from statistics import fmean

from termsift.core import progress
from termsift.core.errors import TermsiftError
from termsift.core.wording import first_few
from termsift.data.cells import column_text, unguarded
from termsift.data.labels import whole_number
from termsift.files.formats.detection import is_plain_text, open_parts
from termsift.files.formats.layout import kind_of
from termsift.files.formats.streams import open_file
from termsift.files.names import LABEL, could_be_name, is_metadata, name_key
from termsift.files.part import Part, Source
from termsift.files.wordlists import typed_rows

TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".xlsm", ".xls", ".json", ".jsonl", ".parquet", ".gz")

_CLASS_HEADINGS = ("label", "labels", "class", "classes", "category", "tag", "intent", "标签", "类别", "分类")
_NAME_HEADINGS = (*_CLASS_HEADINGS, "name", "名称")
_DESCRIPTION_HEADINGS = ("description", "definition", "meaning", "描述", "说明", "定义", "含义")
_ID_HEADINGS = ("id", "序号", "编号")
_SHOWN_CLASSES = 8


def read_described(path: str) -> dict[str, str]:
    """Each class's description, from a table with a header or from lines such as `late: slow or lost`."""
    rows = _table_rows(path) or _headerless_rows(path)
    classes = {whole_number(name): ", ".join(filter(None, rest)) for name, *rest in rows if name}
    if not classes:
        raise TermsiftError(
            f"There are no classes in {path}. Write one on each line, and then what it means."
        )
    progress.note(f"{path}: the classes are {first_few(list(map(repr, classes)), _SHOWN_CLASSES)}.")
    return classes


def _table_rows(path: str) -> list[Sequence[str]]:
    """Each class's name and then its descriptions, if the table reader finds a header. Otherwise nothing."""
    # Naming these as columns makes the table reader know them in a header.
    source = Source((path,), text=(*_NAME_HEADINGS, *_DESCRIPTION_HEADINGS, *_ID_HEADINGS))
    part, rows = None, []
    # Typed lines may be no table at all, as when their descriptions hold unquoted commas.
    with suppress(TermsiftError), progress.silenced():
        part = open_parts(source)[0]
        rows = [[unguarded(cell).strip() for cell in column_text(cells)] for _, cells in part.rows()]
    if part is None or not rows:
        return []
    is_json = part.unit != "row" and not is_plain_text(open_file(path))
    if is_json and len(rows) == 1 and not any(map(_is_name_heading, part.columns)):
        return list(zip(part.columns, rows[0], strict=True))  # One object, from names to descriptions.
    if not is_json and not _has_known_header(part):
        return []

    columns = dict(zip(part.columns, zip(*rows, strict=True), strict=True))
    name = _name_column(columns)
    others = [column for column in columns if column != name and not is_metadata(column)]
    described = [column for column in others if name_key(column).endswith(_DESCRIPTION_HEADINGS)]
    described = described or [column for column in others if _are_words(columns[column])]
    return list(zip(*(columns[column] for column in (name, *described)), strict=True))


def _has_known_header(part: Part) -> bool:
    """Whether the header is surely one. A class may well be called "name" or "feedback"."""
    if not part.has_header or part.as_labelled or not all(map(could_be_name, part.columns)):
        return False
    keys = list(map(name_key, part.columns))
    if len(keys) == 1:
        return keys[0] in _CLASS_HEADINGS
    n_known = sum(key.endswith((*_NAME_HEADINGS, *_DESCRIPTION_HEADINGS, *_ID_HEADINGS)) for key in keys)
    return n_known > 1 or keys[0] in (*_CLASS_HEADINGS, *_ID_HEADINGS) or keys[1] in _CLASS_HEADINGS


def _name_column(columns: Mapping[str, Sequence[str]]) -> str:
    """The column of the classes' names: by its heading, or else the first that holds different words."""
    distinct = [name for name, cells in columns.items() if len(set(cells)) == len(cells)] or list(columns)
    headed = [name for name in distinct if _is_name_heading(name)]
    worded = [
        name
        for name in distinct
        if _are_words(columns[name]) and not name_key(name).endswith(_DESCRIPTION_HEADINGS)
    ]
    return (headed or worded or distinct)[0]


def _headerless_rows(path: str) -> list[Sequence[str]]:
    """Each typed line's cells, with the class's name first."""
    rows: list[Sequence[str]] = [cells for _, cells in typed_rows(path)]
    if rows and (LABEL.is_certain(rows[0][0]) or name_key(rows[0][0]) in _NAME_HEADINGS):
        rows = rows[1:]
    if not rows or not all(len(row) > 1 and row[1] for row in rows):
        return rows
    firsts, seconds = [row[0] for row in rows], [row[1] for row in rows]
    is_swapped = all(map(could_be_name, seconds)) and fmean(map(could_be_name, firsts)) < 0.5
    return [[row[1], row[0], *row[2:]] for row in rows] if is_swapped else rows


def _is_name_heading(column: str) -> bool:
    return name_key(column).endswith(_NAME_HEADINGS) or LABEL.is_certain(column)


def _are_words(cells: Sequence[str]) -> bool:
    """Whether the cells hold more than numbers, codes, colours or shortcut keys."""
    return any(kind_of(cell) == "words" and len(cell.encode()) > 1 and cell[0] != "#" for cell in cells)


def read_classes(given: str) -> dict[str, str]:
    """Each class's description, from a file of names and any descriptions, or from names between commas."""
    # `Path.is_file` raises an error where a list of names is too long to be a file's name.
    is_file = os.path.isfile(given)  # noqa: PTH113
    if is_file or given.lower().endswith(TABLE_SUFFIXES):
        return read_described(given)
    names = map(str.strip, re.split("[,，、]", given))
    return dict.fromkeys(filter(None, names), "")
