"""JSON Lines, and JSON documents that hold a list of rows."""

import json
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

from termsift.core.errors import TermsiftError
from termsift.core.limits import MAX_JSON_CHARACTERS, check_width
from termsift.files.decoding import Text
from termsift.files.names import TEXT
from termsift.files.part import Part, Row

Records = Callable[[], Iterator[tuple[int, Any]]]

# Hand-made files hold raw tabs in their strings.
_decode = json.JSONDecoder(strict=False).decode


def open_json(text: Text, start: Sequence[str], named_lines: bool) -> Part:
    """Open either kind, by its first lines, since `.json` is a common name for both."""
    # A document that takes several lines does not close on its first.
    is_one_record = named_lines and start[0][0] == "{" and is_json(start[0])
    if is_one_record or (len(start) > 1 and (is_json(start[0]) or start[0][0] == start[1][0] == "{")):
        return _part(text.file.name, partial(_line_records, text), "line")
    return _part(text.file.name, partial(enumerate, _document_records(text), 1), "item")


def is_json(line: str) -> bool:
    try:
        _decode(line)
    except (ValueError, RecursionError):
        return False
    return True


def _part(name: str, records: Records, unit: str) -> Part:
    # A key may first appear in the last record, and it must still reach the output.
    columns: dict[str, Any] = {}
    for _, record in records():
        columns |= _as_object(record)
        check_width(name, len(columns))
    return Part(name, list(columns), partial(_rows, records, list(columns)), unit)


def _rows(records: Records, columns: list[str]) -> Iterator[Row]:
    for number, record in records():
        yield number, list(map(_as_object(record).get, columns))


def _as_object(record: Any) -> dict[str, Any]:
    if isinstance(record, list):
        return {f"column {position}": cell for position, cell in enumerate(record, 1)}
    return record if isinstance(record, dict) else {"text": record}


def _line_records(text: Text) -> Iterator[tuple[int, Any]]:
    for number, line in enumerate(text.lines(), 1):
        if line.strip():
            yield number, _parse(line.rstrip().lstrip("\ufeff"), text.file.name, number)


def _document_records(text: Text) -> list[Any]:
    if (content := text.whole(MAX_JSON_CHARACTERS)) is None:
        raise TermsiftError(
            f"{text.file.name} is a JSON document of more than {MAX_JSON_CHARACTERS:,} characters, "
            "which is the limit. Save it as JSON Lines, which has none."
        )
    document = _parse(content, text.file.name, 1)
    if not isinstance(document, dict):
        return document if isinstance(document, list) else [document]

    values = list(document.values())
    tables = [value for value in values if isinstance(value, list) and value and isinstance(value[0], dict)]
    if document.keys() - {"index"} == {"columns", "data"} and _is_split(document):  # pandas' "split"
        return [dict(zip(map(str, document["columns"]), cells, strict=True)) for cells in document["data"]]
    has_text = any(TEXT.rank(key) > 1 and isinstance(value, str) for key, value in document.items())
    if len(tables) == 1 and not has_text:  # {"data": [{...}, ...]}
        return tables[0]
    if values and all(isinstance(value, dict) for value in values):  # pandas: {"text": {"0": ...}, ...}
        if not any(TEXT.rank(key) for key in values[0]):
            index = dict.fromkeys(key for column in values for key in column)
            return [{name: column.get(key) for name, column in document.items()} for key in index]
        return values
    if not tables and all(isinstance(value, list) and len(value) == len(values[0]) for value in values):
        return [dict(zip(document, cells, strict=True)) for cells in zip(*values, strict=True)]
    return [document]


def _is_split(document: dict[str, Any]) -> bool:
    columns, rows = document["columns"], document["data"]
    if not isinstance(columns, list) or not isinstance(rows, list):
        return False
    return all(isinstance(cells, list) and len(cells) == len(columns) for cells in rows)


def _parse(document: str, name: str, first_line: int) -> Any:
    try:
        return _decode(document)
    except json.JSONDecodeError as error:
        number, cause = (
            first_line + error.lineno - 1,
            f"{error.msg.removesuffix(' at')} at column {error.colno}",
        )
    except (ValueError, RecursionError):
        number, cause = first_line, "it is nested too deeply, or a number has thousands of digits"
    raise TermsiftError(f"Line {number} of {name} is not valid JSON ({cause}). Correct it or leave it out.")
