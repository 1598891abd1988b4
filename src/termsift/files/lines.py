"""Files with one text to a line: plain, or with fastText's `__label__` words."""

import re
from collections.abc import Iterator
from functools import partial

from termsift.core.errors import TermsiftError
from termsift.files.decoding import Text
from termsift.files.part import Part, Row

FASTTEXT_LABEL = re.compile(r"(?<!\S)__label__(\S*)[ \t]?")


def open_lines(text: Text, has_header: bool) -> Part:
    return Part(text.file.name, ["text"], partial(_plain_rows, text, has_header), unit="line")


def open_fasttext(text: Text) -> Part:
    return Part(text.file.name, ["text", "label"], partial(_fasttext_rows, text), unit="line")


def _plain_rows(text: Text, has_header: bool = False) -> Iterator[Row]:
    rows = ((number, [line.rstrip("\r\n")]) for number, line in enumerate(text.lines(), 1) if line.strip())
    if has_header:
        next(rows, None)
    return rows


def _fasttext_rows(text: Text) -> Iterator[Row]:
    for number, (line,) in _plain_rows(text):
        pieces = FASTTEXT_LABEL.split(line)
        if len(labels := set(pieces[1::2])) > 1:
            raise TermsiftError(
                f"Line {number} of {text.file.name} has {len(labels)} labels. Give each text one label."
            )
        yield number, ["".join(pieces[::2]).strip(), labels.pop() if labels else ""]
