"""Refuse a text file whose lines repeat a structure, so that they are not simply one text each."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from termsift.core.errors import TermsiftError
from termsift.core.wording import first_few
from termsift.files.formats.layout import kind_of
from termsift.files.names import LABEL, TEXT

_MIN_LINES = 5
# The share of lines that must have a separator for it to be on "every" line.
_NEARLY_ALL = 0.9
# The share of lines that must have the same number of cells. A few texts may hold the separator too.
_MIN_REGULAR_SHARE = 0.75
# The share of lines that must start a record. The others may continue its text.
_MIN_RECORD_SHARE = 0.2

_LINK = re.compile(r"https?://\S+")
# A run of signs that sentences seldom have, a dash between spaces, a colon, or several spaces.
_SEPARATOR = re.compile(r"""[^\w\s.,!?'"()\-:，。！？、“”‘’（）：…]+|_\W+_| -+ |::+|: |：| {2,}|-{2,}""")
_DATE = r"\d{1,4}[-/.年]\d\d?[-/.月]\d{1,4}日?"
_TIME = r"\d\d?:\d\d"
# A time that starts a line, or a date with a time near its start.
_TIMESTAMP = re.compile(rf"\W?{_TIME}|.{{0,40}}?(?:{_DATE}\W{{0,2}}T?(?:[上下]午 ?)?{_TIME}|{_TIME}:\d\d)")
_FIELD_NAME = re.compile(r"(?:- )?[^\W\d][\w/ -]{0,24}(?::(?= |$)|：)")
_MARKUP = re.compile(r"</?\w.*>")
_RULE = re.compile(r"([-=*_#~%])\1+")

_AS_TABLE = "Save the texts as a column of a CSV file, or as a folder with one text in each file"
_AS_LINES = 'If each whole line is one text, use `format="lines"`.'


def check_lines_are_texts(name: str, lines: Sequence[str]) -> None:
    """Raise an error that says what the file seems to be, if its first `lines` repeat a structure."""
    if len(lines) < _MIN_LINES:
        return
    check_is_no_log(name, lines)
    if 2 * sum(bool(_MARKUP.fullmatch(line)) for line in lines) > len(lines):
        raise TermsiftError(f"{name} seems to be XML, as in {lines[0][:60]!r}. {_AS_TABLE}. {_AS_LINES}")
    markers = _record_markers(lines)
    # Lines that start with "text:" and "label:" are fields, where those with "good:" and "bad:" are cells.
    are_fields = any(TEXT.rank(marker) or LABEL.rank(marker) for marker in markers)
    if not are_fields and (separator := _cell_separator(lines)):
        raise TermsiftError(
            f"The lines of {name} seem to be cells with {separator!r} between them, as in {lines[0][:60]!r}. "
            f"To split them, give {separator!r} as `separator=`. {_AS_LINES}"
        )
    if markers:
        raise TermsiftError(
            f"{name} seems to hold records of several lines, since many lines start with "
            f"{first_few(list(map(repr, markers)), 3)}. {_AS_TABLE}. {_AS_LINES}"
        )


def check_is_no_log(name: str, lines: Sequence[str]) -> None:
    """Raise an error if many of the lines start with a timestamp, as those of a chat log do."""
    stamped = [line for line in lines if _TIMESTAMP.match(line)]
    if len(stamped) < max(_MIN_LINES, _MIN_RECORD_SHARE * len(lines)):
        return
    way_on = _AS_TABLE
    for separator in (": ", "：", "> ", "] "):
        if sum(separator in line for line in stamped) >= _NEARLY_ALL * len(lines):
            way_on = f'To read only the messages, give {separator!r} as `separator=`, with `text="2"`'
            break
    raise TermsiftError(
        f"{name} seems to be a chat or a log, with times as in {stamped[0][:60]!r}. {way_on}. {_AS_LINES}"
    )


def _cell_separator(lines: Sequence[str]) -> str | None:
    """A sign that nearly every line has, with a label or an id in the first cell or the last."""
    lines = [_LINK.sub("link", line) for line in lines]
    n_lines = Counter(sign for line in lines for sign in dict.fromkeys(_SEPARATOR.findall(line)))
    for sign, count in n_lines.most_common():
        if count < _NEARLY_ALL * len(lines):
            break
        rows = [line.split(sign) for line in lines if sign in line]
        n_regular = max(Counter(map(len, rows)).values())
        if n_regular < _MIN_REGULAR_SHARE * len(rows):
            continue
        if _are_labels_or_ids([row[0] for row in rows]) or _are_labels_or_ids([row[-1] for row in rows]):
            return str(sign)
    return None


def _are_labels_or_ids(cells: list[str]) -> bool:
    if not all(map(str.strip, cells)):
        return False
    return 2 * len(set(cells)) <= len(cells) or all(kind_of(cell) != "words" for cell in cells[1:])


def _record_markers(lines: Sequence[str]) -> list[str]:
    """The field names such as "Subject:", or the rules such as "-----", that many of the lines start with."""
    matches = (_FIELD_NAME.match(line) or _RULE.fullmatch(line) for line in lines)
    starts = [match[0] if match else "" for match in matches]
    counts = {marker: count for marker, count in Counter(starts).most_common() if marker and count > 2}
    # A start that every line shares, such as "Review:", divides no records.
    alternates = any(first != second for first, second in pairwise(starts))
    return list(counts) if alternates and sum(counts.values()) >= _MIN_RECORD_SHARE * len(lines) else []
