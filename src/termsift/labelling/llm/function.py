"""The client for a user's function that stands in for a language model."""

from collections.abc import Callable, Iterable, Mapping
from math import isnan
from threading import Lock
from typing import Any

from termsift.core.errors import TermsiftError
from termsift.core.wording import counted
from termsift.labelling.llm.options import ClientOptions
from termsift.labelling.llm.task import Answer, Batch, Reply, Task


class FunctionClient:
    """A function from a list of strings to their labels."""

    def __init__(self, function: Callable[[list[str]], Any], batch_size: int) -> None:
        self._function = function
        self.name = str(getattr(function, "__name__", type(function).__name__))
        # The function may not be safe to call from several threads.
        self.options = ClientOptions(concurrency=1, batch_size=batch_size)
        self._lock = Lock()

    def close(self) -> None:
        """There is no connection to close."""

    def ask(self, task: Task, batch: Batch) -> Reply:
        """An answer for each of the batch's strings. The function's own exceptions pass through."""
        no_label = Answer("none" if batch.is_words else "unanswered")
        answers = [
            no_label if _is_missing(label) else task.answer_for(label, batch.is_words)
            for label in self._labels_for(batch.strings)
        ]
        return Reply(batch, answers)

    def _labels_for(self, strings: list[str]) -> list[Any]:
        with self._lock:
            result = self._function(list(strings))
        if isinstance(result, Iterable) and not isinstance(result, str | Mapping):
            labels = list(result)
            if len(labels) == len(strings):
                return labels
            got = counted(len(labels), "label")
        else:
            got = f"a {type(result).__name__}"
        raise TermsiftError(
            f"{self.name} must give a list with a label, or None, for each string. "
            f"For {len(strings)} it gave {got}."
        )


def _is_missing(label: Any) -> bool:
    """Whether a label is None, or the NaN that pandas gives in its place."""
    return label is None or (isinstance(label, float) and isnan(label))
