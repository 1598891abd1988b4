"""Read the labels that a user typed into a sheet of target texts."""

import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, replace

from termsift.core import progress
from termsift.core.errors import TermsiftError
from termsift.files import Source, Table, open_table

LABEL_COLUMN = "label"
_OUR_COLUMN = re.compile(rf"{LABEL_COLUMN}(?:_([0-9]{{1,9}}))?", re.IGNORECASE)


@dataclass(frozen=True)
class Answer:
    text: str
    label: str
    where: str


def text_key(text: str) -> str:
    """What is left of a text after any trip through a spreadsheet.

    >>> text_key("'=好\\r\\n 用 ") == text_key("=好\\n用")
    True
    """
    return " ".join(unicodedata.normalize("NFKC", text).split()).lstrip("' ")


def open_sheet(path: str, target: Table, label_map: Mapping[str, str | None]) -> Table:
    """A sheet that `suggest` wrote for this target, or any other table of texts and labels."""
    source = Source((path,), text=tuple(target.text_columns))
    with progress.listening(None):
        try:
            columns = open_table(source, "ignored").columns
        except TermsiftError:
            source, columns = Source((path,)), []
    # A label column that the target has too was not left for the user to fill.
    added = [name for name in columns if name not in target.columns]
    ours = {int(match[1] or 1): name for name in added if (match := _OUR_COLUMN.fullmatch(name.strip()))}
    try:
        return open_table(replace(source, label=ours[max(ours)] if ours else None, label_map=label_map))
    except TermsiftError as error:
        if " --" not in str(error):
            raise
        raise TermsiftError(
            f"{error} No option but --map applies to the file of --labels, so save it as UTF-8 CSV instead, "
            f"with the columns 'text' and {LABEL_COLUMN!r}."
        ) from None


def read_answers(sheet: Table) -> list[Answer]:
    """The rows that have a label."""
    answers = []
    for batch in sheet.batches():
        for at, (text, label) in enumerate(zip(batch.texts, batch.labels, strict=True)):
            if label is None:
                continue
            if not text.strip():
                raise TermsiftError(f"There is a label but no text in {batch.where(at)}. Delete that row.")
            answers.append(Answer(text, label, batch.where(at)))
    return answers
