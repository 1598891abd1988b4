"""The store's errors. Each has a cause by which the labelling page can word it in the user's language."""

from typing import Literal

from termsift.core.errors import TermsiftError

Cause = Literal[
    "changed",
    "no_text",
    "no_class",
    "class_exists",
    "bad_name",
    "nothing_to_undo",
    "undo_blocked",
    "not_written",
    "too_few_labels",
]


class StoreError(TermsiftError):
    """A change that the store refused, or could not write."""

    def __init__(self, message: str, cause: Cause = "not_written") -> None:
        super().__init__(message)
        self.cause = cause
