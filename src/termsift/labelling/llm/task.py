"""The questions for a language model, and its answers. These are the same for a server and a function."""

from collections.abc import Sequence
from numbers import Real
from typing import Any, Literal, NamedTuple

import numpy as np

from termsift.data.labels import label_key
from termsift.store.classes import ClassList

# Stores keep these words, so they cannot be renamed.
Outcome = Literal[
    "labelled",
    "none",  # No class fits.
    "unanswered",  # A function gave None. All the outcomes below are faults.
    "refused",
    "cut_off",
    "prompt_cut",
    "unreadable",
    "wrong_ids",
    "missing",
    "repeated",
    "no_such_class",
]
_CATCH_ALL_NAMES = frozenset({"other", "others", "none", "none of these", "其他", "其它", "以上都不是"})


class Example(NamedTuple):
    """A labelled text that is shown in the prompt."""

    text: str
    label: str | list[str]


class Batch(NamedTuple):
    """The texts, or the single words, of one call."""

    strings: list[str]
    ids: Sequence[int] = ()  # The caller's own id for each string, if it needs any. They are never sent.
    neighbours: Sequence[Sequence[Example]] = ()  # For each text, its examples, the nearest first.
    is_words: bool = False

    def smaller(self) -> "list[Batch]":
        """Its two halves, or its one text without examples. Empty if nothing more can be left out."""
        middle = len(self.strings) // 2
        if middle:
            return [self._part(slice(middle)), self._part(slice(middle, None))]
        return [self._replace(neighbours=())] if any(self.neighbours) else []

    def _part(self, rows: slice) -> "Batch":
        return Batch(self.strings[rows], self.ids[rows], self.neighbours[rows], self.is_words)


class Answer(NamedTuple):
    """The result for one text or word: the numbers of its classes, or the reason why it has none."""

    outcome: Outcome
    classes: tuple[int, ...] = ()

    @property
    def is_fault(self) -> bool:
        return self.outcome not in ("labelled", "none", "unanswered")


class Usage(NamedTuple):
    """Tokens, as the server counted them."""

    prompt_tokens: int
    completion_tokens: int


def total_usage(*usages: Usage | None) -> Usage | None:
    """The sum of the counts that are known, or None if none is."""
    known = [usage for usage in usages if usage]
    if not known:
        return None
    return Usage(sum(one.prompt_tokens for one in known), sum(one.completion_tokens for one in known))


class Reply(NamedTuple):
    """The result for one batch."""

    batch: Batch
    answers: list[Answer]  # One for each of the batch's strings, in order.
    usage: Usage | None = None
    problem: str = ""  # For the user: why a call brought no label.

    @property
    def has_failed(self) -> bool:
        return all(answer.is_fault for answer in self.answers)


class Task:
    """The classes to choose from, by their numbers, and whether a text may have several."""

    def __init__(self, classes: ClassList, has_tags: bool) -> None:
        self.has_tags = has_tags
        self.labels = dict(classes.names)
        self.names = {number: str(name) for number, name in classes.names.items()}
        self.descriptions = {str(name): text for name, text in classes.descriptions.items()}
        # A function goes on giving a class's old name after a person has renamed it.
        self._numbers = classes.numbers_by_key()
        catch_alls = [number for number, name in self.names.items() if label_key(name) in _CATCH_ALL_NAMES]
        self.catch_all = catch_alls[0] if catch_alls else None

    def answer_for(self, label: Any, is_word: bool) -> Answer:
        """The answer that a class name, or a list of tags, stands for. Unknown names give a fault."""
        names = list(label) if isinstance(label, list | tuple | set | frozenset | np.ndarray) else [label]
        if not all(isinstance(name, str | Real | np.bool_) for name in names):
            return Answer("unreadable")
        keys = {label_key(str(name)) for name in names}
        if not keys <= self._numbers.keys() or (len(keys) > 1 and not self.has_tags):
            return Answer("no_such_class")
        if not keys and (is_word or not self.has_tags):
            return Answer("none")
        return Answer("labelled", tuple(sorted({self._numbers[key] for key in keys})))
