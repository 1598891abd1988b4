"""Write a table in the format that its name asks for, whole or not at all."""

import codecs
import sys
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

from termsift.core import progress
from termsift.core.atomic import atomic_write
from termsift.core.errors import TermsiftError
from termsift.core.limits import MAX_LINE_CHARACTERS
from termsift.core.wording import counted, inert
from termsift.files.formats import write_text
from termsift.files.formats.compression import COMPRESSIONS
from termsift.files.formats.polars_columns import series_of
from termsift.files.formats.write_text import as_cells
from termsift.files.formats.write_workbook import is_as_written, write_xlsx

_TEXT_EXTENSIONS = (".csv", ".tsv", ".jsonl")
_PLAIN_EXTENSIONS = (*_TEXT_EXTENSIONS, ".xlsx", ".parquet")
_COMPRESSED = {plain + one.extension: one for one in COMPRESSIONS for plain in _TEXT_EXTENSIONS}
EXTENSIONS = (*_PLAIN_EXTENSIONS, *_COMPRESSED)
# A list or a NumPy array for each column.
Cells = Mapping[str, Any]
# The same rows as JSON input had them. JSON Lines keeps these, and adds the columns that are given.
Records = Sequence[dict[str, Any]] | None


@dataclass(frozen=True)
class Writer:
    """Adds rows in two steps: `encode` may run in any thread, and `append` takes its results in order."""

    encode: Callable[[Cells, Records], Any]
    append: Callable[[Any], object]

    def write(self, cells: Cells) -> None:
        self.append(self.encode(cells, None))


def check_output(path: str | None) -> str:
    """The extension that decides the format. A path that cannot take a table is refused."""
    if path is None or path == "-":
        return ".csv"
    if Path(path).is_dir():
        raise TermsiftError(f"{path} is a folder. Name a file in it, such as {Path(path, 'out.csv')}.")
    if not Path(path).parent.is_dir():
        raise TermsiftError(f"Cannot write {path}: there is no folder {Path(path).parent}. Create it first.")
    if extension := next(filter(path.lower().endswith, EXTENSIONS), None):
        return extension
    if Path(path).is_char_device() or Path(path).is_fifo():
        return ".csv"
    raise TermsiftError(f"Cannot tell which format to write to {path}. End it in {', '.join(EXTENSIONS)}.")


def looks_as_written(path: str) -> bool:
    """Whether a file still has the marks of `write_table` that a spreadsheet drops when it saves."""
    extension = check_output(path)
    if extension in (".csv", ".tsv"):
        with Path(path).open("rb") as stream:
            header = stream.readline(MAX_LINE_CHARACTERS)
        return header.startswith(codecs.BOM_UTF8) and not header.endswith(b"\r\n")
    return extension != ".xlsx" or is_as_written(path)


@contextmanager
def write_table(
    path: str | None,
    columns: Sequence[str],
    guard: bool | Collection[str] = True,
    types: Mapping[str, Any] | None = None,
) -> Iterator[Writer]:
    """A writer to `path`, or of CSV to standard output for None or "-".

    `guard` keeps the cells of CSV and TSV, or of the columns that it names, from running as formulas.
    `types` is `FileDataset.types`, for Parquet to keep.
    """
    extension = check_output(path)
    with ExitStack() as stack:
        emit: Callable[[bytes], object] = _print
        if path is not None and path != "-":
            stream = stack.enter_context(atomic_write(path))
            if extension in _COMPRESSED:
                stream = stack.enter_context(_COMPRESSED[extension].writer(stream))
            elif extension in (".csv", ".tsv") and stream.seekable() and not stream.tell():
                stream.write(codecs.BOM_UTF8)  # Without it Excel assumes the system's code page.
            emit = partial(_show, stream) if stream.isatty() else stream.write

        if extension == ".xlsx":
            append = stack.enter_context(write_xlsx(stream, columns))
            yield Writer(lambda cells, _: [as_cells(cells[name]) for name in columns], append)
        elif extension == ".parquet":
            from termsift.files.formats.parquet import as_frame, write_parquet

            encode = partial(as_frame, columns, types or {})
            save = stack.enter_context(write_parquet(stream, encode(dict.fromkeys(columns, ()))))
            yield Writer(lambda cells, _: encode(cells), save)
        elif extension.startswith(".jsonl"):
            yield Writer(partial(_json_lines, columns), emit)
        else:
            guards = [guard if isinstance(guard, bool) else name in guard for name in columns]
            yield stack.enter_context(_delimited(emit, columns, "\t" if ".tsv" in extension else ",", guards))


def _json_lines(columns: Sequence[str], cells: Cells, records: Records) -> bytes:
    added = {name: cells[name] for name in columns if name in cells}
    if _any_in_polars(added.values() if records is None else [records]):
        from termsift.files.formats import write_polars

        return write_polars.json_lines(added, series_of(records))
    rows = zip(*map(as_cells, added.values()), strict=True)
    members = (dict(zip(added, row, strict=True)) for row in rows)
    return write_text.json_lines(members if records is None else map(dict.__or__, records, members))


def _delimited_lines(columns: list[Any], separator: str, guards: list[bool]) -> tuple[bytes, int]:
    if _any_in_polars(columns):
        from termsift.files.formats import write_polars

        return write_polars.delimited_lines(columns, separator, guards)
    return write_text.delimited_lines(columns, separator, guards)


def _any_in_polars(columns: Iterable[Any]) -> bool:
    return any(series_of(column) is not None for column in columns)


@contextmanager
def _delimited(
    emit: Callable[[bytes], object], columns: Sequence[str], separator: str, guards: list[bool]
) -> Iterator[Writer]:
    n_guarded = 0

    def append(encoded: tuple[bytes, int]) -> None:
        nonlocal n_guarded
        emit(encoded[0])
        n_guarded += encoded[1]

    writer = Writer(
        lambda cells, _: _delimited_lines([cells[name] for name in columns], separator, guards), append
    )
    writer.write({name: [name] for name in columns})
    yield writer
    if n_guarded:
        progress.note(
            f"Put an apostrophe before {counted(n_guarded, 'cell')} that a spreadsheet would run. "
            "`guard=False` leaves them as they are."
        )


def _show(terminal: BinaryIO, lines: bytes) -> None:
    terminal.write(inert(lines.decode()).encode())


def _print(lines: bytes) -> None:
    """A person gets the console's encoding and no control codes; a program gets exact UTF-8."""
    out = sys.stdout
    if out.isatty():
        out.write(inert(lines.decode()).encode(out.encoding, "backslashreplace").decode(out.encoding))
    elif hasattr(out, "buffer"):
        out.flush()
        out.buffer.write(lines)
    else:
        out.write(lines.decode())
    out.flush()
