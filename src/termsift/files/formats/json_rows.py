"""JSON Lines, and JSON documents that hold a list of rows."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import chain, repeat
from typing import Any

from termsift.core.errors import TermsiftError
from termsift.core.limits import MAX_JSON_CHARACTERS, check_width
from termsift.core.wording import first_few, free_name
from termsift.files.formats import polars_columns
from termsift.files.formats.decoding import Text
from termsift.files.formats.polars_columns import suits_polars
from termsift.files.names import LIKELY, TEXT
from termsift.files.nesting import paths_in
from termsift.files.part import CHUNK_CHARACTERS, DAMAGE, HEAD_ROWS, Chunk, Part, Source

# Reads the records and their numbers, at most the given number at a time.
Records = Callable[[int], Iterator[tuple[Sequence[int], list[Any]]]]

# Hand-made files hold raw tabs in their strings.
_decode = json.JSONDecoder(strict=False).decode
# A blank line, a comment, or the fence of a code block.
_NO_RECORD = re.compile(r"\s*+(?:$|#|//|```)")
# What stands before JSON that is saved as a script, as in `window.data = [`.
ASSIGNMENT = re.compile(
    r"\A\s*(?:(?:(?:export|var|let|const) +)*[\w.$]+ *=|export default) *(?=\[\s*(?:\{|$)|\{\s*(?:\"|$))"
)
# Past this many keys that under one record in this many has, those keys share a column.
_RARE = 100
_COUNTED_RECORDS = 500
_MAX_ROWS_DEPTH = 6
_KEY_BLOCK_BYTES = 2**20


def open_json(text: Text, start: Sequence[str], source: Source, named_lines: bool) -> Part:
    """The rows of either kind, told by its first lines, since `.json` is a common name for both."""
    start = [line for line in start if not _NO_RECORD.match(line)] or start
    # A document that takes several lines does not close on its first.
    is_one_record = named_lines and start[0][0] == "{" and is_json(start[0])
    are_several_records = len(start) > 1 and (is_json(start[0]) or start[0][0] == start[1][0] == "{")
    if is_one_record or are_several_records:
        return _lines_part(text, source)
    root, records = _document_records(text, source)
    part = records_part(text.file.name, partial(_listed_records, records), "item", source)
    return replace(part, root=root, holds_more=bool(root))


def is_json(line: str) -> bool:
    try:
        _decode(line)
    except (ValueError, RecursionError):
        return False
    return True


def _lines_part(text: Text, source: Source) -> Part:
    """The table of a file of JSON Lines. Polars reads the regular blocks of a large one."""
    keys = _few_keys(text) if suits_polars(text.file) else None
    if keys is None:
        return records_part(text.file.name, partial(_line_records, text), "line", source)
    return Part(text.file.name, keys, partial(_large_file_chunks, text, keys), "line")


def _few_keys(text: Text) -> list[str] | None:
    """All the keys of a large file in order of first use, or None if it has enough that some may be rare."""
    from termsift.files.formats.json_blocks import keys_in

    keys: dict[str, None] = {}
    is_regular = True
    for block in text.blocks(_KEY_BLOCK_BYTES):
        found = keys_in(block) if is_regular else None
        if found is not None and found <= keys.keys():
            continue
        try:
            for _, records in _line_records(text, _COUNTED_RECORDS, [block]):
                keys |= dict.fromkeys(chain.from_iterable(_as_objects(records)))
        except TermsiftError:
            return None  # The caller reads from the start, and so can name the line.
        if len(keys) > _RARE:
            return None
        is_regular = found is not None  # Each further try could be as slow as this one.
    return list(keys)


def _large_file_chunks(text: Text, keys: list[str], size: int) -> Iterator[Chunk]:
    if size <= HEAD_ROWS or not suits_polars(text.file):
        yield from _chunks(partial(_line_records, text), keys, False, size)
        return
    from termsift.files.formats.json_blocks import regular_chunks

    first_line = 1
    for block in text.blocks(polars_columns.LARGE_BLOCK_BYTES):
        if chunks := regular_chunks(block, first_line, keys, size):
            yield from chunks
            first_line = chunks[-1].numbers[-1] + 1
        else:
            records = partial(_line_records, text, blocks=[block], first=first_line)
            yield from _chunks(records, keys, False, size)
            first_line += len(block.splitlines())


def records_part(name: str, records: Records, unit: str, source: Source) -> Part:
    """The table of some JSON records, with a column for each key."""
    # A key may first appear in the last record, and it must still reach the output.
    uses: Counter[str] = Counter()
    n_records = 0
    for _, some in records(_COUNTED_RECORDS):
        uses.update(chain.from_iterable(_as_objects(some)))
        n_records += len(some)
    named = {wanted.partition(".")[0] for wanted in (*source.text, source.label or "")}
    rare = {key for key, count in uses.items() if _RARE * count < n_records and key not in named}
    keys = list(uses) if len(rare) <= _RARE else [key for key in uses if key not in rare]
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
    """A record as a row. A list of objects, as in a page of posts, is one value. Other lists are cells."""
    if isinstance(record, list) and set(map(type, record)) == {dict}:
        return {"items": record}
    if isinstance(record, list):
        return {f"column {position}": cell for position, cell in enumerate(record, 1)}
    return record if isinstance(record, dict) else {"text": record}


def _listed_records(records: list[Any], size: int) -> Iterator[tuple[Sequence[int], list[Any]]]:
    for start in range(0, len(records), size):
        yield range(1, len(records) + 1)[start : start + size], records[start : start + size]


def _line_records(
    text: Text, size: int, blocks: Iterable[bytes] | None = None, first: int = 1
) -> Iterator[tuple[Sequence[int], list[Any]]]:
    """The records of a whole file, or of some of its `blocks`, whose first line has the number `first`."""
    numbers: list[int] = []
    records: list[Any] = []
    length = 0
    for block in blocks or text.blocks():
        lines = list(text.lines_in(block))
        if (found := _parse_together(lines)) is not None:
            numbers += range(first, first + len(lines))
            records += found
        else:
            filled = [
                (number, line) for number, line in enumerate(lines, first) if not _NO_RECORD.match(line)
            ]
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
    has_text = any(TEXT.rank(key) >= LIKELY and isinstance(value, str) for key, value in document.items())
    if has_text or not tables:
        return "", [document]
    if len(found := named or list(tables)) == 1:
        return found[0], tables[found[0]]
    longest = max(tables, key=lambda root: len(tables[root]))
    paths = list(paths_in(longest, tables[longest])) or [f"{longest}.1"]
    example = max(paths, key=lambda path: TEXT.rank(path.rpartition(".")[2]))
    raise TermsiftError(
        f"{text.file.name} has several lists of rows: {first_few(list(map(repr, tables)), 10)}. "
        f'Choose one by the path to its texts, as in `text="{example}"`.'
    )


def _tables_in(value: Any, path: str) -> Iterator[tuple[str, list[Any]]]:
    """Each list of rows inside a value, with its path."""
    if isinstance(value, list) and value and isinstance(value[0], dict | list):
        yield path[1:], value
    elif isinstance(value, dict) and path.count(".") < _MAX_ROWS_DEPTH:
        for key, inner in value.items():
            yield from _tables_in(inner, f"{path}.{key}")


def _pandas_records(document: dict[str, Any]) -> list[Any] | None:
    """The rows of a document in the form that pandas calls split, index, columns or list."""
    if document.keys() - {"index"} == {"columns", "data"} and _is_split(document):
        names = list(map(str, document["columns"]))
        return [dict(zip(names, cells, strict=True)) for cells in document["data"]]

    values = list(document.values())
    holds_tables = any(_tables_in(document, ""))
    if values and all(isinstance(value, dict) for value in values):
        # The form "index" maps each row's id to the row.
        first_two_have_text = len(values) > 1 and all(map(_has_text_key, values[:2]))
        if first_two_have_text or (not holds_tables and _has_text_key(values[0])):
            return values
        # The form "columns" maps each column's name to its cells by row id.
        if not holds_tables or (_has_text_key(document) and len(values) > 1):
            row_ids = dict.fromkeys(row_id for column in values for row_id in column)
            return [{name: column.get(row_id) for name, column in document.items()} for row_id in row_ids]

    # The form "list" maps each column's name to a list of its cells.
    are_equal_lists = all(isinstance(value, list) and len(value) == len(values[0]) for value in values)
    if are_equal_lists and (not holds_tables or any(value and isinstance(value[0], str) for value in values)):
        return [dict(zip(document, cells, strict=True)) for cells in zip(*values, strict=True)]
    return None


def _has_text_key(record: dict[str, Any]) -> bool:
    return any(map(TEXT.rank, record))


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
