"""Read and write Parquet, a batch at a time."""

import os
import re
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

import polars as pl

from termsift.core.errors import TermsiftError
from termsift.core.limits import check_width
from termsift.data.cells import cell_text, encodable
from termsift.files.part import Part, Row
from termsift.files.streams import File

_CHUNK_ROWS = 5_000
_NATIVE = {bool, int, float, bytes, date, datetime, time, timedelta, Decimal}
_FAILURES = (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError)


def open_parquet(file: File) -> Part:
    path = file.plain_path()
    with _reading(file.name):
        types = dict(_scan(path).collect_schema())
    check_width(file.name, len(types))
    return Part(file.name, list(types), partial(_rows, file.name, path), types=types)


def _scan(path: Path) -> pl.LazyFrame:
    return pl.scan_parquet(path, glob=False, hive_partitioning=False)


def _rows(name: str, path: Path) -> Iterator[Row]:
    number = 1
    with _reading(name):
        for frame in _scan(path).collect_batches(chunk_size=_CHUNK_ROWS):
            yield from enumerate(zip(*map(_cells, frame), strict=True), number)
            number += frame.height


def _cells(column: pl.Series) -> list[Any]:
    # Python's datetime stops at microseconds.
    if isinstance(column.dtype, pl.Datetime) and column.dtype.time_unit == "ns":
        return (column.dt.to_string() if (column.dt.nanosecond() % 1000 > 0).any() else column).to_list()
    if column.dtype in (pl.Duration("ns"), pl.Time) and (column.to_physical() % 1000 != 0).any():
        return column.to_physical().to_list()
    return column.to_list()


@contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        yield
    except _FAILURES as error:
        cause = str(error).partition("\n")[0]
        raise TermsiftError(f"{name} is not a whole Parquet file ({cause}). Export it again.") from None


@contextmanager
def write_parquet(
    stream: BinaryIO, columns: Sequence[str], types: Mapping[str, Any]
) -> Iterator[Callable[[Sequence[Sequence[Any]]], None]]:
    """Batches wait on disk, because a column's type is known only when the last one has come."""
    with _writing(), tempfile.TemporaryDirectory(prefix="termsift-") as folder:
        pieces: list[pl.LazyFrame] = []
        seen: dict[str, set[pl.DataType]] = {encodable(name): set() for name in columns}
        past_floats: set[str] = set()  # columns with a whole number that a float would round

        def write(cells: Sequence[Sequence[Any]]) -> None:
            batch = [_series(name, column, types.get(name)) for name, column in zip(seen, cells, strict=True)]
            for series in batch:
                seen[series.name].add(series.dtype)
                if series.dtype == pl.Int64 and not series.is_between(-(2**53), 2**53).all():
                    past_floats.add(series.name)
            path = Path(folder, f"{len(pieces)}.parquet")
            pl.DataFrame(batch).write_parquet(path, compression="lz4")
            pieces.append(_scan(path))

        write([[] for _ in columns])
        yield write
        # By position, because Polars reads a name such as "*" or "^a$" as a pattern.
        common = [
            pl.nth(at).cast(_common_type(seen[name], name in past_floats)) for at, name in enumerate(seen)
        ]
        pl.concat([piece.select(common) for piece in pieces]).sink_parquet(stream)


@contextmanager
def _writing() -> Iterator[None]:
    """Polars reports a full disk as an error of its own."""
    try:
        yield
    except pl.exceptions.PolarsError as error:
        if code := re.search(r"\(os error (\d+)\)", str(error)):
            raise OSError(int(code[1]), os.strerror(int(code[1]))) from None
        raise


def _series(name: str, cells: Sequence[Any], declared: Any) -> pl.Series:
    kinds = set(map(type, cells)) - {type(None)}
    if isinstance(declared, pl.Datetime) and kinds == {str}:
        return pl.Series(name, cells).str.to_datetime(time_unit="ns", time_zone=declared.time_zone)
    if declared is not None or not kinds:
        return pl.Series(name, cells, declared or pl.Null)
    if kinds == {list} and (inner := _list_type(cells)) is not None:
        return pl.Series(name, cells, pl.List(inner))
    if kinds == {int, float} and all(abs(cell) <= 2**53 for cell in cells if isinstance(cell, int)):
        return pl.Series(name, cells, pl.Float64)
    if kinds == {date, datetime}:
        return pl.Series(name, cells, pl.Datetime("us"), strict=False)
    fits = kinds != {int} or all(-(2**63) <= cell < 2**63 for cell in cells if cell is not None)
    if len(kinds) == 1 and kinds <= _NATIVE and fits:
        return pl.Series(name, cells)
    return pl.Series(
        name, [None if cell is None else encodable(cell_text(cell)) for cell in cells], pl.String
    )


def _list_type(cells: Sequence[Any]) -> Any:
    """The type of the items in lists such as tags, if it is one that Parquet holds exactly."""
    items = [item for cell in cells for item in cell or ()]
    kinds = set(map(type, items))
    if kinds <= {str}:
        return pl.String if all(item == encodable(item) for item in set(items)) else None
    return None


def _common_type(kinds: set[pl.DataType], is_past_floats: bool) -> pl.DataType:
    kinds = kinds - {pl.Null()}
    if kinds == {pl.Int64(), pl.Float64()} and not is_past_floats:
        return pl.Float64()
    if kinds == {pl.Date(), pl.Datetime("us")}:
        return pl.Datetime("us")
    return kinds.pop() if len(kinds) == 1 else pl.String()
