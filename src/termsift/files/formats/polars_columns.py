"""Columns that stay in Polars until a cell is asked for, so that passing them through costs little."""

import math
import os
from collections import UserList
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

from termsift.core.arrays import Array
from termsift.files.formats.streams import File
from termsift.files.part import Chunk

if TYPE_CHECKING:
    import polars as pl

# From this size a file repays loading Polars.
LARGE_FILE_BYTES = 2**22
LARGE_BLOCK_BYTES = 2**22
_FIRST_PROCESS = os.getpid()


class PolarsColumn(UserList[Any]):
    """A list of cells that is made from `series` on first use."""

    series: "pl.Series"

    @classmethod
    def of(cls, series: "pl.Series") -> Self:
        column = cls.__new__(cls)
        column.series = series
        return column

    @cached_property
    def data(self) -> list[Any]:  # type: ignore[override]
        return _cells(self.series)

    def __len__(self) -> int:
        return len(self.series if "series" in vars(self) else self.data)

    def __iter__(self) -> Iterator[Any]:
        return iter(self.data)


def series_of(column: Any) -> "pl.Series | None":
    return getattr(column, "series", None)


def strings_of(column: Any) -> "pl.Series | None":
    """The series of a `PolarsColumn` of strings. None for any other column."""
    if (series := series_of(column)) is None or series.dtype.to_python() is not str:
        return None
    return series.cast(str)


def rows_at(column: Any, positions: Array | None) -> Any:
    """Some rows of a list, a series or a `PolarsColumn`, as the same kind of column. None takes them all."""
    if positions is None:
        return column
    if (series := series_of(column)) is not None:
        return type(column).of(series.gather(positions))
    if isinstance(column, Sequence):
        return [column[at] for at in positions.tolist()]
    return column.gather(positions)


def frame_chunks(frame: "pl.DataFrame", numbers: Sequence[int], size: int) -> Iterator[Chunk]:
    """A frame's rows, in chunks of even length."""
    for rows in even_slices(frame.height, size):
        yield Chunk(numbers[rows], [PolarsColumn.of(series[rows]) for series in frame])


def even_slices(n_rows: int, most: int) -> list[slice]:
    """The fewest slices of about one length that cover the rows, with at most `most` in each."""
    n_slices = math.ceil(n_rows / most)
    step = math.ceil(n_rows / n_slices) if n_slices else 1
    return [slice(start, start + step) for start in range(0, n_rows, step)]


def suits_polars(file: File) -> bool:
    """Whether a file repays loading Polars. In a fork none does: Polars hangs if the parent has used it."""
    estimated_bytes = file.path.stat().st_size * (3 if file.compression else 1)
    return estimated_bytes >= LARGE_FILE_BYTES and os.getpid() == _FIRST_PROCESS


def _cells(column: "pl.Series") -> list[Any]:
    """Python values, or text for those that Python would round or cannot hold."""
    import polars as pl

    if column.dtype == pl.Float32:
        return column.cast(pl.String).cast(pl.Float64).to_list()
    if column.dtype in (pl.Date, pl.Datetime):
        is_fine = column.dtype == pl.Datetime("ns", "*") or column.dtype == pl.Datetime("ns")
        if (is_fine and (column.dt.nanosecond() % 1000 > 0).any()) or not _in_range(column):
            return column.dt.to_string().to_list()
    if column.dtype in (pl.Duration("ns"), pl.Time) and (column.to_physical() % 1000 != 0).any():
        return column.to_physical().to_list()
    if column.dtype.is_nested() and not _in_range(column):
        return column.cast(_dates_as_text(column.dtype)).to_list()
    return column.to_list()


def _in_range(column: "pl.Series") -> bool:
    """Whether every date in the column is one that Python holds, in any time zone."""
    import polars as pl

    if column.dtype == pl.Struct:
        return all(map(_in_range, column.struct.unnest()))
    if column.dtype.is_nested():
        return _dates_as_text(column.dtype) == column.dtype or _in_range(column.explode())
    if column.dtype not in (pl.Date, pl.Datetime):
        return True
    is_zoned = bool(getattr(column.dtype, "time_zone", None))
    readings = [column, column.dt.convert_time_zone("UTC")] if is_zoned else [column]
    return all(reading.dt.year().is_between(1, 9999).all() for reading in readings)


def _dates_as_text(kind: Any) -> Any:
    import polars as pl

    if kind == pl.Struct:
        return pl.Struct({one.name: _dates_as_text(one.dtype) for one in kind.fields})
    if kind == pl.List:
        return pl.List(_dates_as_text(kind.inner))
    return pl.String if kind in (pl.Date, pl.Datetime) else kind
