"""The opaque id of each row of a sheet that we write: which row it is, and the version of its label.

It holds all that it needs, so any store can tell an edited row from a copy. It starts with a letter, so no
spreadsheet takes it for a number or a date.
"""

import re
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from hashlib import blake2b
from typing import Any, NamedTuple

from termsift.data.cells import cell_text
from termsift.data.labels import label_key
from termsift.data.tags import classes_in

_FORM = re.compile(r"([nlpsm])([0-9a-f]{16})-([0-9a-f]{1,8})-([0-9a-f]{1,14})-([0-9a-f]{8})")
_LETTERS = {"none": "n", "labelled": "l", "partial": "p", "settled": "s", "model": "m"}
_KINDS = {letter: kind for kind, letter in _LETTERS.items()}
_NUMBER = re.compile(r"([-+]?(?:[0-9]{1,30}\.?[0-9]{0,30}|\.[0-9]{1,30})(?:e[-+]?[0-9]{1,3})?)(%?)")
_EPOCH, _MICROSECOND = datetime(1970, 1, 1, tzinfo=UTC), timedelta(microseconds=1)


class RowId(NamedTuple):
    """What a row was when its sheet was written.

    >>> written = RowId(-5, 2, "labelled", "2026-01-02T03:04:05.678901+00:00", label_digest("01"))
    >>> RowId.parse(str(written)) == written, written.digest == label_digest("1")
    (True, True)
    """

    key: int  # its text's, from `store_keys`
    copy: int  # which of the rows with that text it is, from 1
    kind: str  # of its label: none, model, or the outcome of a person's decision
    at: str | None  # when its label was given, which serves as the label's version
    digest: str  # its label's `label_digest`

    def __str__(self) -> str:
        microseconds = (datetime.fromisoformat(self.at) - _EPOCH) // _MICROSECOND if self.at else 0
        key = self.key.to_bytes(8, signed=True).hex()
        return f"{_LETTERS[self.kind]}{key}-{self.copy:x}-{microseconds:x}-{self.digest}"

    @staticmethod
    def parse(cell: Any) -> "RowId | None":
        """The id in a cell, or None if it holds none."""
        match = _FORM.fullmatch(cell_text(cell).strip().lower())
        if match is None:
            return None
        letter, key, copy, time, digest = match.groups()
        at = (_EPOCH + int(time, 16) * _MICROSECOND).isoformat() if int(time, 16) else None
        return RowId(
            int.from_bytes(bytes.fromhex(key), signed=True), int(copy, 16), _KINDS[letter], at, digest
        )


def label_digest(label: Any) -> str:
    """A short hash of a class or of some tags, which stays if a spreadsheet respells a number."""
    names = sorted(map(spreadsheet_key, classes_in(label)))
    return blake2b("\n".join(names).encode(errors="backslashreplace"), digest_size=4).hexdigest()


def spreadsheet_key(name: Any) -> str:
    """A name's `label_key`, or its value if a spreadsheet would take it for a number.

    >>> [spreadsheet_key(name) for name in ("007", "2.50", "50%", " Late")]
    ['7', '2.5', '0.5', 'late']
    """
    key = label_key(str(name))
    if match := _NUMBER.fullmatch(key):
        value = Decimal(match[1]) / (100 if match[2] else 1)
        return format(value.normalize(), "f")
    return key
