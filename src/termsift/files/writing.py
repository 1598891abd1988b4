"""Write a table in the format that its name asks for, whole or not at all."""

import codecs
import gzip
import json
import math
import re
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO, cast

from termsift.core.atomic import atomic_write
from termsift.core.errors import TermsiftError
from termsift.core.wording import inert
from termsift.data.cells import cell_text, column_text, guarded

_TEXT_EXTENSIONS = (".csv", ".tsv", ".jsonl")
_EXTENSIONS = (*_TEXT_EXTENSIONS, ".xlsx", ".parquet", *(f"{plain}.gz" for plain in _TEXT_EXTENSIONS))
Write = Callable[[Sequence[Sequence[Any]]], None]
# Any separator is quoted, so that a spreadsheet set to another one cannot start a cell in mid-text.
_NEEDS_QUOTES = re.compile(r'[",;\t\r\n]|^[ `]')


@dataclass(frozen=True)
class Writer:
    columns: Sequence[str]
    _write: Write

    def write(self, cells: Mapping[str, Any]) -> None:
        """Add rows, given as a list or a NumPy array for each column."""
        columns = [cells[name] for name in self.columns]
        self._write([column.tolist() if hasattr(column, "tolist") else column for column in columns])


def check_output(path: str | None) -> str:
    """Refuse a path that cannot take a table, before any long work. Return its extension."""
    if path is None or path == "-":
        return ".csv"
    if Path(path).is_dir():
        raise TermsiftError(f"{path} is a folder. Name a file in it, such as {Path(path, 'out.csv')}.")
    if not Path(path).parent.is_dir():
        raise TermsiftError(f"Cannot write {path}: there is no folder {Path(path).parent}. Create it first.")
    if extension := next(filter(path.lower().endswith, _EXTENSIONS), None):
        return extension
    if Path(path).is_char_device() or Path(path).is_fifo():
        return ".csv"
    raise TermsiftError(f"Cannot tell which format to write to {path}. End it in {', '.join(_EXTENSIONS)}.")


@contextmanager
def write_table(
    path: str | None, columns: Sequence[str], guard: bool = True, types: Mapping[str, Any] | None = None
) -> Iterator[Writer]:
    """Write to `path`, or CSV to standard output for None or "-".

    `guard` keeps CSV and TSV cells from running as formulas. `types` is `Table.types`, for Parquet to keep.
    """
    extension = check_output(path)
    with ExitStack() as stack:
        if path is None or path == "-":
            write = _delimited(_print, columns, ",", guard)
        else:
            stream = stack.enter_context(atomic_write(path))
            if extension == ".xlsx":
                from termsift.files.write_workbook import write_xlsx

                write = stack.enter_context(write_xlsx(stream, columns))
            elif extension == ".parquet":
                from termsift.files.parquet import write_parquet

                write = stack.enter_context(write_parquet(stream, columns, types or {}))
            else:
                if extension.endswith(".gz"):
                    stream = cast(BinaryIO, stack.enter_context(gzip.GzipFile("", "wb", 6, stream, mtime=0)))
                elif extension != ".jsonl" and stream.seekable():
                    stream.write(codecs.BOM_UTF8)  # Without it Excel assumes the system's code page.
                write = _plain(stream, extension.removesuffix(".gz"), columns, guard)
        yield Writer(columns, write)


def _plain(stream: BinaryIO, extension: str, columns: Sequence[str], guard: bool) -> Write:
    def emit(text: str) -> None:
        stream.write((inert(text) if stream.isatty() else text).encode(errors="backslashreplace"))

    if extension == ".jsonl":
        return lambda cells: emit(json_lines(columns, cells))
    return _delimited(emit, columns, "\t" if extension == ".tsv" else ",", guard)


def _delimited(emit: Callable[[str], None], columns: Sequence[str], separator: str, guard: bool) -> Write:
    emit(delimited_lines([[name] for name in columns], separator, guard))
    return lambda cells: emit(delimited_lines(cells, separator, guard))


def _print(text: str) -> None:
    """A person gets the console's encoding and no control codes; a program gets exact UTF-8."""
    out = sys.stdout
    if out.isatty():
        out.write(inert(text).encode(out.encoding, "backslashreplace").decode(out.encoding))
    elif hasattr(out, "buffer"):
        out.flush()
        out.buffer.write(text.encode(errors="backslashreplace"))
    else:
        out.write(text)
    out.flush()


def delimited_lines(columns: Sequence[Sequence[Any]], separator: str, guard: bool) -> str:
    texts = [list(map(guarded, column)) if guard else column for column in map(column_text, columns)]
    fields = [[_quoted(text) if _NEEDS_QUOTES.search(text) else text for text in column] for column in texts]
    lines = list(map(separator.join, zip(*fields, strict=True)))
    for at, line in enumerate(lines):
        # Quoting the whole row shows a reader that its line breaks do not lie between stray quotes.
        if not line or "\n" in line or "\r" in line:
            lines[at] = separator.join(_quoted(column[at]) for column in texts)
    return "\n".join([*lines, ""])


def json_lines(names: Sequence[str], columns: Sequence[Sequence[Any]]) -> str:
    encode = json.JSONEncoder(ensure_ascii=False, default=cell_text).encode
    rows = zip(*(map(_finite, cells) for cells in columns), strict=True)
    lines = "".join(encode(dict(zip(names, row, strict=True))) + "\n" for row in rows)
    # Many readers would end a line at these.
    return lines.replace("\x85", r"\u0085").replace("\u2028", r"\u2028").replace("\u2029", r"\u2029")


def _quoted(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'


def _finite(cell: Any) -> Any:
    """JSON has no NaN and no infinity."""
    if isinstance(cell, float) and not math.isfinite(cell):
        return cell_text(cell) or None
    if isinstance(cell, dict):
        return {key: _finite(value) for key, value in cell.items()}
    return list(map(_finite, cell)) if isinstance(cell, list) else cell
