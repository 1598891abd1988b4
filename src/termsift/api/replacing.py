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
    raise TermsiftError(
        f"{output} exists, and may hold someone's work. Choose another name, or replace it with `force=True`."
    )


def check_earlier_result(output: str, own: Collection[str]) -> None:
    """Refuse to replace a table unless it is an earlier result of this kind, with no labels added.

    `own` are the result's columns, which vary a little with its options. Its input's come before them.
    """

    def is_ours(table: Table) -> bool:
        from_ours = list(dropwhile(lambda name: name not in own, table.columns))
        added = [name for name in from_ours if name not in own]
        is_of_this_kind = 3 * (len(from_ours) - len(added)) >= min(len(own), len(table.columns))
        return is_of_this_kind and not any(LABEL.rank(name) == 3 for name in added)

    start = _start_of(output)
    # One short line is no table.
    if len(start) == _LONGEST_PLACEHOLDER_BYTES or len(start.splitlines()) > 1:
        check_untouched(output, is_ours)


def _start_of(output: str) -> bytes:
    """The first bytes of what writing to `output` would destroy."""
    if output == "-" or is_stream(output) or not Path(output).is_file():
        return b""
    with Path(output).open("rb") as stream:
        return stream.read(_LONGEST_PLACEHOLDER_BYTES)
