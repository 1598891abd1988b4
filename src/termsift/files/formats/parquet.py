"""Read and write Parquet, a batch at a time."""

import json
import os
import re
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

import polars as pl

from termsift.core.errors import TermsiftError
from termsift.core.limits import check_width
from termsift.data.cells import cell_text, column_text, encodable
from termsift.files.formats.polars_columns import frame_chunks, series_of
from termsift.files.formats.streams import File
from termsift.files.formats.write_text import as_cells
from termsift.files.part import Chunk, Part

_CHUNK_BYTES = 2**24
_NATIVE = {str, bool, int, float, bytes, date, datetime, time, timedelta, Decimal}
_FAILURES = (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError)


def open_parquet(file: File) -> Part:
    path = file.plain_path()
    with _reading(file.name):
        types = dict(_scan(path).collect_schema())
        described = pl.read_parquet_metadata(path).get("huggingface", "{}")
    check_width(file.name, len(types))
    names = {}
    with suppress(ValueError, LookupError, TypeError, AttributeError):
        for name, feature in json.loads(described)["info"]["features"].items():
            # A column of tags is a list of the same feature.
            kind = feature[0] if isinstance(feature, list) else feature.get("feature", feature)
            if kind.get("_type") == "ClassLabel":
                names[name] = list(map(str, kind.get("names", ())))
    return Part(file.name, list(types), partial(_chunks, file.name, path), types=types, class_names=names)


def _scan(path: Path) -> pl.LazyFrame:
    return pl.scan_parquet(path, glob=False, hive_partitioning=False)


def _chunks(name: str, path: Path, size: int) -> Iterator[Chunk]:
    first = 1
    with _reading(name):
        for frame in _scan(path).collect_batches(chunk_size=size):
            fitting = int(len(frame) * _CHUNK_BYTES // (frame.estimated_size() + 1)) + 1
            yield from frame_chunks(frame, range(first, first + len(frame)), min(size, fitting))
            first += len(frame)


@contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        yield
    except _FAILURES as error:
        cause = str(error).partition("\n")[0]
        raise TermsiftError(f"{name} is not a whole Parquet file ({cause}). Export it again.") from None


def as_frame(columns: Sequence[str], types: Mapping[str, Any], cells: Mapping[str, Any]) -> pl.DataFrame:
    return pl.DataFrame([_series(cells[name], types.get(name)).alias(encodable(name)) for name in columns])


@contextmanager
def write_parquet(stream: BinaryIO, empty: pl.DataFrame) -> Iterator[Callable[[pl.DataFrame], None]]:
    """A function that appends frames. They wait on disk, since the last may change a column's type."""
    with _writing(), tempfile.TemporaryDirectory(prefix="termsift-") as folder:
        pieces: list[tuple[pl.LazyFrame, list[pl.DataType]]] = []
        seen: dict[str, set[pl.DataType]] = {name: set() for name in empty.columns}
        past_floats: set[str] = set()  # columns with a whole number that a float would round

        def append(frame: pl.DataFrame) -> None:
            for series in frame:
                seen[series.name].add(series.dtype)
                if series.dtype == pl.Int64 and not series.is_between(-(2**53), 2**53).all():
                    past_floats.add(series.name)
            path = Path(folder, f"{len(pieces)}.parquet")
            frame.write_parquet(path, compression="uncompressed", statistics=False)
            pieces.append((_scan(path), frame.dtypes))

        append(empty)
        yield append
        common = [_common_type(kinds, name in past_floats) for name, kinds in seen.items()]
        alike = [piece.select(map(_cast, range(len(common)), kinds, common)) for piece, kinds in pieces]
        pl.concat(alike).sink_parquet(stream, compression_level=1)


def _cast(position: int, kind: pl.DataType, common: pl.DataType) -> pl.Expr:
    column = pl.nth(position)  # Polars reads a name such as "*" or "^a$" as a pattern.
    if kind.is_nested() and common == pl.String:
        return column.map_batches(lambda cells: pl.Series(column_text(cells.to_list())), pl.String)
    return column.cast(common)


@contextmanager
def _writing() -> Iterator[None]:
    """A block in which a full disk is an `OSError`, where Polars raises an error of its own."""
    try:
        yield
    except pl.exceptions.PolarsError as error:
        if code := re.search(r"\(os error (\d+)\)", str(error)):
            raise OSError(int(code[1]), os.strerror(int(code[1]))) from None
        raise


def _series(column: Any, declared: Any) -> pl.Series:
    if (stored := series_of(column)) is not None and (declared is not None or stored.dtype == pl.String):
        return stored
    if getattr(column, "dtype", None) == "float64":
        return pl.Series(column)
    cells = list(as_cells(column))
    kinds = set(map(type, cells)) - {type(None)}
    if str in kinds and declared in (pl.Date, pl.Datetime):
        # These are dates that Python would have rounded, or cannot hold.
        texts = pl.Series([cell_text(cell) or None for cell in cells])
        if declared == pl.Date:
            return texts.str.to_date("%Y-%m-%d")
        spelling = "%Y-%m-%d %H:%M:%S%.f" + ("%:z" if declared.time_zone else "")
        return texts.str.to_datetime(spelling, time_unit=declared.time_unit, time_zone=declared.time_zone)
    if declared is not None or not kinds:
        return pl.Series(cells, dtype=declared or pl.Null)
    if kinds == {int, float} and all(abs(cell) <= 2**53 for cell in cells if isinstance(cell, int)):
        return pl.Series(cells, dtype=pl.Float64)
    if kinds == {date, datetime}:
        return pl.Series(cells, dtype=pl.Datetime("us"), strict=False)
    fits = kinds != {int} or all(-(2**63) <= cell < 2**63 for cell in cells if cell is not None)
    with suppress(UnicodeError):
        if len(kinds) == 1 and kinds <= _NATIVE and fits:
            return pl.Series(cells)
    if kinds == {list} and all(
        type(tag) is str and tag == encodable(tag) for tags in cells for tag in tags or ()
    ):
        return pl.Series(cells, dtype=pl.List(pl.String))
    return pl.Series(
        [None if cell is None else encodable(cell_text(cell)) for cell in cells], dtype=pl.String
    )


def _common_type(kinds: set[pl.DataType], is_past_floats: bool) -> pl.DataType:
    kinds = kinds - {pl.Null()}
    if kinds == {pl.Int64(), pl.Float64()} and not is_past_floats:
        return pl.Float64()
    if kinds == {pl.Date(), pl.Datetime("us")}:
        return pl.Datetime("us")
    return kinds.pop() if len(kinds) == 1 else pl.String()
