"""Files in which each row proposes a label, and another column says whether it applies to the text."""

from collections.abc import Mapping, Sequence
from typing import Any

from termsift.core import progress
from termsift.core.errors import TermsiftError
from termsift.data.cells import column_text
from termsift.data.labels import label_key
from termsift.files.labels.cells import TRUTH_VALUES

_VERDICTS = {"accept", "reject", "ignore"}


def answer_column(
    file_name: str, sample: Mapping[str, Sequence[str]], label_column: str | None, has_tags: bool
) -> str | None:
    """The column in which Prodigy records whether an annotator accepted each row's label, if any.

    It warns that the other rows have no label. If all propose one label, the verdict is the real label, and
    that is an error.
    """
    verdicts = set(sample.get("answer", ())) - {""}
    if label_column is None or not verdicts or not verdicts <= _VERDICTS:
        return None
    if verdicts != {"accept"} and label_column != "answer" and not has_tags:
        labels = set(sample.get(label_column, ())) - {""}
        if len(labels) == 1 and "reject" in verdicts:
            raise TermsiftError(
                f"Every row of {file_name} has the label {labels.pop()!r}, and 'answer' says if it holds. "
                'Use `label="answer"`.'
            )
        progress.warn(f"Rows of {file_name} whose 'answer' is reject or ignore have no label.")
    return "answer"


def read_verdicts(cells: Sequence[Any]) -> list[str]:
    """The cells as text, with "accept" for a word such as true and "reject" for one such as false.

    >>> read_verdicts([True, "no", "ignore"])
    ['accept', 'reject', 'ignore']
    """
    texts = column_text(cells)
    verdicts = {text: _verdict(text) for text in set(texts) if text}
    return [verdicts.get(text, "") for text in texts]


def _verdict(text: str) -> str:
    is_true = TRUTH_VALUES.get(label_key(text))
    if is_true is None:
        return text
    return "accept" if is_true else "reject"
