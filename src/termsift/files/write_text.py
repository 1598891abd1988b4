"""Rows as lines of CSV, TSV or JSON Lines."""

import io
import json
import math
import re
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from termsift.data.cells import FORMULA_START, cell_text, column_text, encodable, guarded
from termsift.files.stored import series_of, strings_of

if TYPE_CHECKING:
    import polars as pl

# Any separator is quoted, so that a spreadsheet set to another one cannot start a cell in mid-text.
_NEEDS_QUOTES = re.compile(r'[",;\t\r\n]|^[ `]')


def as_cells(column: Any) -> Sequence[Any]:
    """A list, from a list or a NumPy array."""
    return column.tolist() if hasattr(column, "tolist") else column


def delimited_lines(columns: Sequence[Any], separator: str, guards: Sequence[bool]) -> tuple[bytes, int]:
    """The rows as UTF-8, and how many cells were guarded, in the columns for which `guards` is true.

    A row with a line break has every cell quoted, which shows a reader that it holds no stray quotes.
    """
    if len(columns) > 1 and any(series_of(column) is not None for column in columns):
        return _lines_in_polars(columns, separator, guards)
    plain = [column_text(as_cells(column)) for column in columns]
    texts = [
        list(map(guarded, column)) if guard else column for column, guard in zip(plain, guards, strict=True)
    ]
    n_guarded = sum(
        sum(map(str.__ne__, old, new)) for old, new in zip(plain, texts, strict=True) if old != new
    )
    fields = [[_quoted(text) if _NEEDS_QUOTES.search(text) else text for text in column] for column in texts]
    lines = list(map(separator.join, zip(*fields, strict=True)))
    for at, line in enumerate(lines):
        if not line or "\n" in line or "\r" in line:
            lines[at] = separator.join(_quoted(column[at]) for column in texts)
    return "\n".join([*lines, ""]).encode(errors="backslashreplace"), n_guarded


def _quoted(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'


def _lines_in_polars(columns: Sequence[Any], separator: str, guards: Sequence[bool]) -> tuple[bytes, int]:
    """The same bytes and count, without making Python strings of the columns that are stored."""
    import polars as pl

    texts, n_guarded = {}, 0
    for at, (column, guard) in enumerate(zip(columns, guards, strict=True)):
        texts[str(at)] = series = _as_strings(column)
        if guard and len(signed := series.str.contains(f"^{FORMULA_START}").arg_true()):
            texts[str(at)] = series.clone().scatter(signed, list(map(guarded, series[signed])))
            n_guarded += int((texts[str(at)] != series).sum())
    frame = pl.DataFrame(texts)
    needs = [series.str.contains(_NEEDS_QUOTES.pattern) for series in frame]
    spans = pl.repeat(False, len(frame), eager=True)
    for series in (series for series, need in zip(frame, needs, strict=True) if need.any()):
        spans |= series.str.contains(r"[\r\n]")
    fields = {}
    for series, need in zip(frame, needs, strict=True):
        if len(rows := (need | spans).arg_true()):
            series = series.clone().scatter(
                rows, '"' + series[rows].str.replace_all('"', '""', literal=True) + '"'
            )
        fields[series.name] = series
    stream = io.BytesIO()
    pl.DataFrame(fields).write_csv(stream, include_header=False, separator=separator, quote_style="never")
    return stream.getvalue(), n_guarded


def _as_strings(column: Any) -> "pl.Series":
    import polars as pl

    if (strings := strings_of(column)) is not None:
        return strings
    series = pl.Series(column) if getattr(column, "dtype", None) == "float64" else series_of(column)
    if series is not None:
        # Outside this range Polars spells a float in another way than Python does.
        is_usual = series.dtype == pl.Float64 and (series.abs().is_between(1e-4, 1e15) | (series == 0)).all()
        if is_usual or series.dtype.is_integer() or series.dtype == pl.Boolean:
            return series.cast(pl.String).fill_null("")
    texts = column_text(as_cells(column))
    try:
        return pl.Series(texts, dtype=pl.String)
    except UnicodeError:
        return pl.Series(map(encodable, texts), dtype=pl.String)


def json_lines(records: Iterable[dict[str, Any]]) -> bytes:
    """A line of strict JSON for each record, as UTF-8."""
    encode = json.JSONEncoder(ensure_ascii=False, allow_nan=False, default=cell_text).encode
    text = "".join(f"{encode(_finite(record))}\n" for record in records)
    # Many readers would end a line at these.
    text = text.replace("\x85", r"\u0085").replace("\u2028", r"\u2028").replace("\u2029", r"\u2029")
    return text.encode(errors="backslashreplace")


def _finite(cell: Any) -> Any:
    """The cell with NaN as None and an infinity as text, at any depth. JSON has neither."""
    if isinstance(cell, float) and not math.isfinite(cell):
        return cell_text(cell) or None
    if isinstance(cell, dict):
        return {key: _finite(value) for key, value in cell.items()}
    return list(map(_finite, cell)) if isinstance(cell, list) else cell
