"""Recognise termsift's own tables, for the rule in `core.replacing`."""

from collections.abc import Callable, Collection
from contextlib import suppress
from functools import partial
from itertools import dropwhile

from termsift.core import progress
from termsift.core.errors import TermsiftError
from termsift.core.replacing import check_replaceable
from termsift.files.names import LABEL
from termsift.files.part import Source
from termsift.files.table import Table
from termsift.files.writing import looks_as_written


def check_table_replaceable(output: str, is_ours: Callable[[Table], bool], force: bool) -> None:
    """Refuse a file at `output` unless it is a table from `write_table` that `is_ours`.

    One that another program has saved is refused, since its cells may not show all that it holds.
    """

    def is_our_table(path: str) -> bool:
        with suppress(TermsiftError), progress.silenced():
            return looks_as_written(path) and is_ours(Table(Source((path,))))
        return False

    if output != "-":
        check_replaceable(output, is_our_table, force)


def check_result_replaceable(output: str, columns: Collection[str], force: bool) -> None:
    """Refuse a file at `output` unless it is an earlier result with such columns, and no labels added."""
    check_table_replaceable(output, partial(_is_earlier_result, columns), force)


def _is_earlier_result(own: Collection[str], table: Table) -> bool:
    """`own` are a result's columns, which vary a little with its options. Its input's come before them."""
    after_input = list(dropwhile(lambda name: name not in own, table.columns))
    has_added_labels = any(LABEL.is_certain(name) for name in after_input if name not in own)
    shared = {name for name in after_input if name in own}
    # A person's sheet has these two as well, so they alone show nothing.
    is_distinctive = bool(shared - {"text", "label"})
    shares_a_third = 3 * len(shared) >= min(len(own), len(table.columns))
    return is_distinctive and shares_a_third and not has_added_labels
