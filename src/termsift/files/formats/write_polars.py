"""The twin of `write_text` for rows that Polars has read. Their strings never become Python's."""

import io
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from termsift.data.cells import FORMULA_START, cell_text, encodable, guarded
from termsift.files.formats.polars_columns import series_of, strings_of
from termsift.files.formats.write_text import (
    LINE_END_ESCAPES,
    QUOTED_ANYWHERE,
    QUOTED_FIRST,
    as_cells,
    json_text,
)


def delimited_lines(columns: Sequence[Any], separator: str, guards: Sequence[bool]) -> tuple[bytes, int]:
    """The same as `write_text.delimited_lines`."""
    texts = []
    n_guarded = 0
    for column, has_guard in zip(columns, guards, strict=True):
        strings = _as_strings(column)
        if strings is None:
            strings = _spelt(column, cell_text)
        strings = strings.fill_null("")
        if has_guard:
            strings, n_formulas = _with_guards(strings)
            n_guarded += n_formulas
        texts.append(strings)

    marks = [strings.str.contains(QUOTED_ANYWHERE.pattern) for strings in texts]
    quotes_all = texts[0] == "" if len(texts) == 1 else pl.repeat(False, len(texts[0]), eager=True)
    for strings, has_mark in zip(texts, marks, strict=True):
        if has_mark.any():
            quotes_all |= strings.str.contains(r"[\r\n]")
    fields = []
    for strings, needs_quotes in zip(texts, marks, strict=True):
        for start in QUOTED_FIRST:
            needs_quotes |= strings.str.starts_with(start)
        fields.append(_quoted(strings, needs_quotes | quotes_all))
    return _joined(fields, separator), n_guarded


def json_lines(columns: Mapping[str, Any], lines: pl.Series | None) -> bytes:
    """A line of JSON for each row. With `lines`, the columns are added to those objects, as they stand."""
    members = [] if lines is None else [lines.str.strip_suffix("}")]
    for name, column in columns.items():
        before = " " if members else "{"
        members.append(f"{before}{encodable(json_text(name))}: " + _json_values(column))
    members[-1] += "}"
    return _joined(list(map(_with_line_ends_escaped, members)), ",")


def _as_strings(column: Any) -> pl.Series | None:
    """A column that holds only strings and missing values as a series. None for any other column."""
    if series_of(column) is not None:
        return strings_of(column)
    if _is_float_array(column):
        return None
    cells = list(as_cells(column))
    if not set(map(type, cells)) <= {str, type(None)}:
        return None
    try:
        return pl.Series(cells, dtype=pl.String)
    except UnicodeError:
        return None


def _spelt(column: Any, spell: Callable[[Any], str]) -> pl.Series:
    """The result of `spell` for each cell. A missing number may stay missing."""
    series = pl.Series(column) if _is_float_array(column) else series_of(column)
    if series is not None and _are_plain_numbers(series):
        return series.cast(pl.String)
    return pl.Series([encodable(spell(cell)) for cell in as_cells(column)], dtype=pl.String)


def _is_float_array(column: Any) -> bool:
    return isinstance(column, np.ndarray) and column.dtype == np.float64


def _are_plain_numbers(series: pl.Series) -> bool:
    """Whether these are numbers that need no exponent, which Polars and Python spell alike."""
    if series.dtype != pl.Float64:
        return series.dtype.is_integer()
    return (series.abs().is_between(1e-4, 1e15) | (series == 0)).all()


def _with_guards(strings: pl.Series) -> tuple[pl.Series, int]:
    """The strings as `guarded` gives them, and how many it changed."""
    positions = strings.str.contains(rf"\A{FORMULA_START}").arg_true()
    candidates = strings.gather(positions)
    checked = pl.Series(list(map(guarded, candidates.to_list())), dtype=pl.String)
    n_changed = int((checked != candidates).sum())
    return (strings.clone().scatter(positions, checked) if n_changed else strings), n_changed


def _quoted(strings: pl.Series, where: pl.Series) -> pl.Series:
    if not where.any():
        return strings
    text = pl.first()
    # The strings that need no quotes are left out first, so that they are not copied.
    inside = pl.when(where).then(text).str.replace_all('"', '""', literal=True)
    return strings.to_frame().select(pl.format('"{}"', inside).fill_null(text)).to_series()


def _json_values(column: Any) -> pl.Series:
    strings = _as_strings(column)
    if strings is None:
        return _spelt(column, json_text).fill_null("null")
    # Polars encodes only objects.
    objects = strings.to_frame("s").to_struct().struct.json_encode()
    return objects.str.strip_prefix('{"s":').str.strip_suffix("}")


def _with_line_ends_escaped(texts: pl.Series) -> pl.Series:
    has_any = texts.str.contains("|".join(LINE_END_ESCAPES)).any()
    return texts.str.replace_many(LINE_END_ESCAPES) if has_any else texts


def _joined(fields: list[pl.Series], separator: str) -> bytes:
    """A line for each row, with its fields as they are."""
    frame = pl.DataFrame({str(position): column for position, column in enumerate(fields)})
    lines = io.BytesIO()
    frame.write_csv(lines, include_header=False, separator=separator, quote_style="never")
    return lines.getvalue()
