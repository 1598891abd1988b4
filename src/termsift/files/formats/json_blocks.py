"""Regular blocks of JSON Lines, read by Polars.

The `json` module defines the values. Polars gives only the columns of strings on which the two agree.
"""

import json
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from typing import Any

import polars as pl

from termsift.files.formats.polars_columns import PolarsColumn, even_slices
from termsift.files.part import Chunk

# Polars' time to find the keys grows with the square of their number, at any depth.
_MAX_FIELDS = 300
_FAILURES = (pl.exceptions.PolarsError, pl.exceptions.PanicException, ValueError, RecursionError)
# Polars spells any other value as a string, and reads a lone surrogate as NUL.
_MAY_BE_NO_STRING = r"\A(?:[\[{]|(?:true|false|-?[0-9][-+0-9.eE]*)\z)"


class JsonRecords(PolarsColumn):
    """A list of records whose `series` holds their lines, which are parsed on first use."""

    @cached_property
    def data(self) -> list[Any]:  # type: ignore[override]
        return _parsed(self.series)


class JsonColumn(PolarsColumn):
    """The values of one key in some records. Its `series` is None unless all are strings or missing."""

    _records: JsonRecords
    _key: str
    _read_by_polars: pl.Series | None

    @staticmethod
    def of_key(records: JsonRecords, key: str, read_by_polars: pl.Series | None) -> "JsonColumn":
        column = JsonColumn.__new__(JsonColumn)
        column._records, column._key, column._read_by_polars = records, key, read_by_polars
        return column

    @cached_property
    def series(self) -> pl.Series | None:  # type: ignore[override]
        """Polars' strings, if the `json` module gives the same in the rows where the two might differ."""
        strings, lines = self._read_by_polars, self._records.series
        if strings is None:
            return None
        is_doubtful = strings.str.contains(_MAY_BE_NO_STRING) | strings.str.contains("\0", literal=True)
        # Of a key that is repeated, Polars takes the first value and Python the last.
        spellings = {json.dumps(self._key), json.dumps(self._key, ensure_ascii=False)}
        is_doubtful |= sum(lines.str.count_matches(one, literal=True) for one in spellings) > 1
        values = [record.get(self._key) for record in _parsed(lines.filter(is_doubtful))]
        return strings if values == strings.filter(is_doubtful).to_list() else None

    @cached_property
    def data(self) -> list[Any]:  # type: ignore[override]
        if self.series is not None:
            return self.series.to_list()
        return [record.get(self._key) for record in self._records]

    def __len__(self) -> int:
        return len(self._records) if "_records" in vars(self) else super().__len__()


def keys_in(block: bytes) -> set[str] | None:
    """The keys of a block's records, or None if Polars cannot tell them or they are too varied for it."""
    with suppress(*_FAILURES):
        schema = pl.scan_ndjson(block, infer_schema_length=None).collect_schema()
        if _count_fields(pl.Struct(schema)) <= _MAX_FIELDS:
            return set(schema)
    return None


def regular_chunks(block: bytes, first_line: int, keys: list[str], size: int) -> list[Chunk] | None:
    """The rows of a block, at most `size` at a time, if each line is an object in strict JSON."""
    with suppress(*_FAILURES):
        lines = _lines_of(block)
        are_objects = lines.str.starts_with('{"') & lines.str.ends_with("}")
        if not are_objects.fill_null(False).all():
            return None
        first_record = json.loads(lines[0])
        string_keys = [key for key in keys if isinstance(first_record.get(key), str)]
        strings = pl.read_ndjson(block, schema=dict.fromkeys(string_keys or keys[:1], pl.String))
        if len(strings) == len(lines):
            return list(_chunks(lines, strings, range(first_line, first_line + len(lines)), keys, size))
    return None


def _chunks(
    lines: pl.Series, strings: pl.DataFrame, numbers: range, keys: list[str], size: int
) -> Iterator[Chunk]:
    for rows in even_slices(len(lines), size):
        records = JsonRecords.of(lines[rows])
        by_key = {series.name: series[rows] for series in strings}
        columns = [JsonColumn.of_key(records, key, by_key.get(key)) for key in keys]
        yield Chunk(numbers[rows], columns, records)


def _lines_of(block: bytes) -> pl.Series:
    """The lines without their endings. Strict JSON holds no control code, so one serves as the separator."""
    schema = {"line": pl.String}
    return pl.read_csv(block, has_header=False, separator="\x1f", quote_char=None, schema=schema).to_series()


def _parsed(lines: pl.Series) -> list[Any]:
    return json.loads(f"[{lines.str.join(',').item()}]")


def _count_fields(kind: Any) -> int:
    if kind == pl.Struct:
        return sum(1 + _count_fields(field.dtype) for field in kind.fields)
    return _count_fields(kind.inner) if kind == pl.List else 0
