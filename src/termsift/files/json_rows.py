"""JSON Lines, and JSON documents that hold a list of rows."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import chain, repeat
from typing import Any

from termsift.core.errors import TermsiftError
from termsift.core.limits import MAX_JSON_CHARACTERS, check_width
from termsift.core.wording import first_few, free_name
from termsift.files.decoding import Text
from termsift.files.names import TEXT
from termsift.files.part import CHUNK_CHARACTERS, DAMAGE, Chunk, Part, Source

# Reads the records and their numbers, at most the given number at a time.
Records = Callable[[int], Iterator[tuple[Sequence[int], list[Any]]]]

# Hand-made files hold raw tabs in their strings.
_decode = json.JSONDecoder(strict=False).decode
# A blank line, a comment, or the fence of a code block.
_REMARK = re.compile(r"\s*+(?:$|#|//|```)")
# What stands before JSON that is saved as a script, as in `window.data = [`.
ASSIGNMENT = re.compile(
    r"\A\s*(?:(?:(?:export|var|let|const) +)*[\w.$]+ *=|export default) *(?=\[\s*(?:\{|$)|\{\s*(?:\"|$))"
)
# Past this many keys that under one record in this many has, those keys share a column.
_RARE = 100
_COUNTED_RECORDS = 500
_DEEPEST_ROWS = 6


def open_json(text: Text, start: Sequence[str], source: Source, named_lines: bool) -> Part:
    """The rows of either kind, told by its first lines, since `.json` is a common name for both."""
    start = [line for line in start if not _REMARK.match(line)] or start
    # A document that takes several lines does not close on its first.
    is_one_record = named_lines and start[0][0] == "{" and is_json(start[0])
    if is_one_record or (len(start) > 1 and (is_json(start[0]) or start[0][0] == start[1][0] == "{")):
        return _part(text.file.name, partial(_line_records, text), "line", source)
    root, records = _document_records(text, source)
    part = _part(text.file.name, partial(_listed_records, records), "item", source)
    return replace(part, root=root, holds_more=bool(root))


def is_json(line: str) -> bool:
    try:
        _decode(line)
    except (ValueError, RecursionError):
        return False
    return True


def _part(name: str, records: Records, unit: str, source: Source) -> Part:
    # A key may first appear in the last record, and it must still reach the output.
    uses: Counter[str] = Counter()
    n_records = 0
    for _, some in records(_COUNTED_RECORDS):
        uses.update(chain.from_iterable(_as_objects(some)))
        n_records += len(some)
    named = {wanted.partition(".")[0] for wanted in (*source.text, source.label or "")}
    rare = {key for key, count in uses.items() if _RARE * count < n_records and key not in named}
    keys = [key for key in uses if len(rare) <= _RARE or key not in rare]
    check_width(name, len(keys))
    others = [free_name("other keys", keys)] if len(keys) < len(uses) else []
    return Part(name, keys + others, partial(_chunks, records, keys, bool(others)), unit)


def _chunks(records: Records, keys: list[str], has_others: bool, size: int) -> Iterator[Chunk]:
    known = set(keys)
    for numbers, some in records(min(size, CHUNK_CHARACTERS // (len(keys) + 1))):
        objects = _as_objects(some)
        columns: list[list[Any]] = [list(map(dict.get, objects, repeat(key))) for key in keys]
        if has_others:
            columns.append([{key: one[key] for key in one if key not in known} or None for one in objects])
        yield Chunk(numbers, columns, objects)


def _as_objects(records: list[Any]) -> list[dict[str, Any]]:
    return records if set(map(type, records)) == {dict} else list(map(_as_object, records))


def _as_object(record: Any) -> dict[str, Any]:
    if isinstance(record, list):
        return {f"column {position}": cell for position, cell in enumerate(record, 1)}
    return record if isinstance(record, dict) else {"text": record}


def _listed_records(records: list[Any], size: int) -> Iterator[tuple[Sequence[int], list[Any]]]:
    for start in range(0, len(records), size):
        yield range(1, len(records) + 1)[start : start + size], records[start : start + size]


def _line_records(text: Text, size: int) -> Iterator[tuple[Sequence[int], list[Any]]]:
    numbers: list[int] = []
    records: list[Any] = []
    first, length = 1, 0
    for block in text.blocks():
        lines = list(text.lines_in(block))
        if (found := _parse_together(lines)) is not None:
            numbers += range(first, first + len(lines))
            records += found
        else:
            filled = [(number, line) for number, line in enumerate(lines, first) if not _REMARK.match(line)]
            numbers += [number for number, _ in filled]
            records += [_parse_line(text, line, number) for number, line in filled]
        first, length = first + len(lines), length + len(block)
        while len(records) >= size or (records and length >= CHUNK_CHARACTERS):
            yield numbers[:size], records[:size]
            numbers, records, length = numbers[size:], records[size:], 0
    if records:
        yield numbers, records


def _parse_together(lines: list[str]) -> list[Any] | None:
    """A record for each line, or None if any is not one. One call for many is several times as quick."""
    with suppress(ValueError, RecursionError):
        if len(records := _decode(f"[{','.join(lines)}]")) == len(lines):
            return records
    return None


def _parse_line(text: Text, line: str, number: int) -> Any:
    line = line.rstrip().lstrip("\ufeff")
    if text.marks_damage and not is_json(line):
        return {"damaged line": line + DAMAGE}
    return _parse(line, text.file.name, number, "Correct it, or pass over it with `skip_damaged=True`.")


def _document_records(text: Text, source: Source) -> tuple[str, list[Any]]:
    """The path to the rows of a document, and those rows."""
    if (content := text.whole(MAX_JSON_CHARACTERS)) is None:
        raise TermsiftError(
            f"{text.file.name} is a JSON document of more than {MAX_JSON_CHARACTERS:,} characters, "
            "which is the limit. Save it as JSON Lines, which has none."
        )
    if ASSIGNMENT.match(content):
        content = ASSIGNMENT.sub("", content).rstrip().removesuffix(";")
    document = _parse(content, text.file.name, 1, "Correct it or leave it out.")
    if not isinstance(document, dict):
        return "", document if isinstance(document, list) else [document]
    if {"format", "classes", "terms"} <= document.keys():
        raise TermsiftError(f"{text.file.name} is a termsift model, not a table. Give a file of texts here.")
    if (records := _pandas_records(document)) is not None:
        return "", records

    tables = dict(_tables_in(document, ""))
    named = [root for root in tables if any(path.startswith(f"{root}.") for path in source.text)]
    has_text = any(TEXT.rank(key) > 1 and isinstance(value, str) for key, value in document.items())
    if has_text or not tables:
        return "", [document]
    if len(found := named or list(tables)) == 1:
        return found[0], tables[found[0]]
    longest = max(tables, key=lambda root: len(tables[root]))
    raise TermsiftError(
        f"{text.file.name} has several lists of rows: {first_few(list(map(repr, tables)), 10)}. "
        f'Choose one by the path to its texts, as in `text="{longest}.text"`.'
    )


def _tables_in(value: Any, path: str) -> Iterator[tuple[str, list[Any]]]:
    if isinstance(value, list) and value and isinstance(value[0], dict | list):
        yield path[1:], value
    elif isinstance(value, dict) and path.count(".") < _DEEPEST_ROWS:
        for key, inner in value.items():
            yield from _tables_in(inner, f"{path}.{key}")


def _pandas_records(document: dict[str, Any]) -> list[Any] | None:
    """The rows of a document in the form that pandas calls split, columns, index or list."""
    values = list(document.values())
    if document.keys() - {"index"} == {"columns", "data"} and _is_split(document):
        return [dict(zip(map(str, document["columns"]), cells, strict=True)) for cells in document["data"]]
    has_text, has_rows = any(map(TEXT.rank, document)), any(_tables_in(document, ""))
    if values and all(isinstance(value, dict) for value in values):
        if (len(values) > 1 and all(any(map(TEXT.rank, value)) for value in values[:2])) or (
            not has_rows and any(map(TEXT.rank, values[0]))
        ):
            return values
        if not has_rows or (has_text and len(values) > 1):
            index = dict.fromkeys(key for column in values for key in column)
            return [{name: column.get(key) for name, column in document.items()} for key in index]
    is_even = all(isinstance(value, list) and len(value) == len(values[0]) for value in values)
    if is_even and (not has_rows or any(value and isinstance(value[0], str) for value in values)):
        return [dict(zip(document, cells, strict=True)) for cells in zip(*values, strict=True)]
    return None


def _is_split(document: dict[str, Any]) -> bool:
    columns, rows = document["columns"], document["data"]
    if not isinstance(columns, list) or not isinstance(rows, list):
        return False
    return all(isinstance(cells, list) and len(cells) == len(columns) for cells in rows)


def _parse(document: str, name: str, first_line: int, way_out: str) -> Any:
    try:
        return _decode(document)
    except json.JSONDecodeError as error:
        number = first_line + error.lineno - 1
        cause = f"{error.msg.removesuffix(' at')} at column {error.colno}"
    except (ValueError, RecursionError):
        number, cause = first_line, "it is nested too deeply, or a number has thousands of digits"
    raise TermsiftError(f"Line {number} of {name} is not valid JSON ({cause}). {way_out}")
