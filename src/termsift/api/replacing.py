"""Keep an output from replacing a file that a person may have written in."""

from collections.abc import Callable, Collection
from contextlib import suppress
from itertools import dropwhile
from pathlib import Path

from termsift.core import progress
from termsift.core.atomic import is_stream
from termsift.core.errors import TermsiftError
from termsift.files.names import LABEL
from termsift.files.part import Source
from termsift.files.table import Table
from termsift.files.writing import looks_as_written
from termsift.label.database import is_database
from termsift.model.export import files_of_export, starts_as_export
from termsift.model.file import is_model_file

_LONGEST_PLACEHOLDER_BYTES = 100


def check_untouched(output: str, is_ours: Callable[[Table], bool]) -> None:
    """Refuse a file at `output` unless it is empty, or is a table from `write_table` that `is_ours`.

    One that another program has saved is always refused, since its cells may not show all that it holds.
    """
    if not _start_of(output):
        return
    with suppress(TermsiftError), progress.silenced():
        if looks_as_written(output) and is_ours(Table(Source((output,)))):
            return
    raise _refusal(output)


def check_earlier_result(output: str, own: Collection[str]) -> None:
    """Refuse to replace a table unless it is an earlier result of this kind, with no labels added.

    `own` are the result's columns, which vary a little with its options. Its input's come before them.
    """

    def is_ours(table: Table) -> bool:
        from_ours = list(dropwhile(lambda name: name not in own, table.columns))
        added = [name for name in from_ours if name not in own]
        is_of_this_kind = 3 * (len(from_ours) - len(added)) >= min(len(own), len(table.columns))
        return is_of_this_kind and not any(LABEL.is_certain(name) for name in added)

    if not _is_placeholder(output):
        check_untouched(output, is_ours)


def check_earlier_model(output: str) -> None:
    """Refuse to replace anything but a model."""
    if not (_is_placeholder(output) or is_model_file(output)):
        raise _refusal(output)


def check_earlier_export(output: str) -> None:
    """Refuse to replace any code but an export's."""
    for path in map(str, files_of_export(Path(output))):
        if (start := _start_of(path)) and not starts_as_export(start):
            raise _refusal(path)


def check_no_store(output: str) -> None:
    """Refuse to replace a store, which may be the only copy of days of labelling. Nothing forces this."""
    if _start_of(output) and is_database(output):
        raise TermsiftError(f"{output} is a store of labels or another database. Choose another name.")


def _refusal(output: str) -> TermsiftError:
    return TermsiftError(
        f"{output} exists, and may hold someone's work. Choose another name, or replace it with `force=True`."
    )


def _is_placeholder(output: str) -> bool:
    """Whether there is at most one short line to lose."""
    start = _start_of(output)
    return len(start) < _LONGEST_PLACEHOLDER_BYTES and len(start.splitlines()) <= 1


def _start_of(output: str) -> bytes:
    """The first bytes of what writing to `output` would destroy."""
    if output == "-" or is_stream(output) or not Path(output).is_file():
        return b""
    with Path(output).open("rb") as stream:
        return stream.read(_LONGEST_PLACEHOLDER_BYTES)
