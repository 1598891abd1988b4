"""The rules for labels: what is no label, which spellings are one class, and how classes are numbered."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np

from termsift.core import progress
from termsift.core.arrays import Array, Label
from termsift.core.errors import TermsiftError
from termsift.core.limits import MAX_CLASSES
from termsift.core.unicode import unicode_form
from termsift.core.wording import first_few
from termsift.text.inputs import as_list, is_missing

UNLABELLED = -1

_WHOLE_NUMBER = re.compile(r"\s*(-?(?:0|[1-9][0-9]*))\.0+\s*")
_INVISIBLE = dict.fromkeys(map(ord, "\u200b\u200e\u200f\u2060\ufeff"))
_GUARD = re.compile(r"^'(?=[-=+@])")  # what we put before a cell that looks like a formula
_FULL_STOP = re.compile(r"(?<=[^\W\d])[.。]$")
_NOTED_CLASSES = 5
_WRONG_COLUMN = "Is this the right label column? If they are scores, train with `ordered=True`."
PLACEHOLDERS = (
    "unsup",
    "unsupervised",
    "unlabeled",
    "unlabelled",
    "n/a",
    "nan",
    "null",
    "\\n",
    "未标注",
    "未標註",
)


def label_key(label: str) -> str:
    """The key under which spellings merge: letter case, width, spacing and a full stop do not count.

    >>> label_key(" Ｐositive."), label_key("007"), label_key("7.0")
    ('positive', '007', '7')
    """
    folded = unicode_form("NFKC", label.translate(_INVISIBLE)).casefold()
    single_spaced = " ".join(folded.split())
    unguarded = _GUARD.sub("", single_spaced)
    return whole_number(_FULL_STOP.sub("", unguarded))


def whole_number(label: str) -> str:
    """The label without the ".0" that spreadsheets and pandas add to whole numbers."""
    return match[1] if (match := _WHOLE_NUMBER.fullmatch(label)) else label


def name_classes(counts: Mapping[Any, int], merge: bool) -> dict[Any, Label]:
    """The class of each label, given how many rows have it.

    With `merge`, spellings of one class take the commonest, without surrounding space. Without it they stay
    apart, since a program expects the very labels that it gave. Either way the user is told.

    >>> with progress.silenced():
    ...     name_classes({"Good": 1, "good ": 2, "007": 1, "7": 1}, merge=True)
    {'Good': 'good', 'good ': 'good', '007': '007', '7': '7'}
    """
    spellings = {label: count for label, count in counts.items() if isinstance(label, str)}
    counts_by_key: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for spelling, count in spellings.items():
        counts_by_key[label_key(spelling)][spelling.strip() if merge else spelling] += count
    # Sorting first breaks a tie in the same way for any order of rows.
    commonest = {key: max(sorted(seen), key=seen.__getitem__) for key, seen in counts_by_key.items()}
    merged = {spelling: commonest[label_key(spelling)] for spelling in spellings}

    _warn_of_variants(merged, merge)
    if not merge:
        return {label: label for label in counts}
    _warn_of_placeholder(commonest)
    return {label: merged[label] for label in counts}


def _warn_of_variants(commonest_spelling: Mapping[str, str], merge: bool) -> None:
    variants = [(spelling, name) for spelling, name in sorted(commonest_spelling.items()) if spelling != name]
    if not variants:
        return
    alike = "Labels that differ only in case, width, spacing or a full stop are"
    link = "as" if merge else "and"
    listed = first_few([f"{spelling!r} {link} {name!r}" for spelling, name in variants], _NOTED_CLASSES)
    if merge:
        progress.warn(f"{alike} one class: read {listed}.")
    else:
        progress.warn(f"{alike} separate classes: {listed}. Spell them alike if they are one.")


def _warn_of_placeholder(names_by_key: Mapping[str, str]) -> None:
    """Warn of a class such as "unsup" or "N/A", which often marks the texts that have no label."""
    if found := [names_by_key[key] for key in PLACEHOLDERS if key in names_by_key]:
        progress.warn(
            f"The label {found[0]!r} is taken as a class. If it marks texts with no label, "
            f'leave them out with `map="{found[0]}="`.'
        )


def number_labels(column: Any) -> tuple[list[Label], Array]:
    """The sorted classes and each row's index among them. A missing or blank label is `UNLABELLED`.

    >>> number_labels(["b", None, "a", " "])
    (['a', 'b'], array([ 1, -1,  0, -1]))
    """
    labels = as_list(column, "labels")
    try:
        plain = {label: _plain(label) for label in set(labels)}
    except TypeError:
        raise TermsiftError(
            "Each text needs exactly one label: a string, a whole number or a boolean."
        ) from None
    found = {label for label in plain.values() if label is not None}
    kinds = {type(label) for label in found}
    if kinds == {int, float}:
        found = set(map(int, found))
    elif len(kinds) > 1:
        names = " and ".join(sorted(kind.__name__ for kind in kinds))
        raise TermsiftError(f"The labels mix {names} values. Convert them to one type.")
    classes: list[Label] = sorted(found)
    place = {label: k for k, label in enumerate(classes)}
    number = {label: UNLABELLED if value is None else place[value] for label, value in plain.items()}
    return classes, np.array([number.get(label, UNLABELLED) for label in labels], np.int64)


def plain_labels(column: Any) -> list[Label | None]:
    """A column's labels as Python values of one type, with None for those that are missing or blank."""
    classes, numbers = number_labels(column)
    by_number = [*classes, None]  # `UNLABELLED` is -1, so it picks the None.
    return [by_number[number] for number in numbers.tolist()]


def _plain(label: Any) -> Any:
    if is_missing(label) or (isinstance(label, str) and not label.strip()):
        return None
    label = label.item() if isinstance(label, np.generic) else label
    if isinstance(label, float) and not label.is_integer():
        raise TermsiftError(
            f"The label {label} is a measurement, not a class. To learn a score, train with `ordered=True` "
            "or use TermRegressor. Or group such values into classes."
        )
    if not isinstance(label, str | bool | int | float):
        raise TypeError
    return label


def check_classes(classes: Collection[Label], n_rows: int | None) -> None:
    """Refuse labels that no classifier can be learnt from, or that are too varied for any `n_rows`."""
    if not classes:
        raise TermsiftError("There are no rows to learn from: each needs a text and a label.")
    if len(classes) == 1:
        raise TermsiftError(f"There is only one class, {next(iter(classes))!r}. Training needs at least two.")
    if n_rows is not None and len(classes) > max(8, 0.8 * n_rows):
        raise TermsiftError(
            f"There are {len(classes):,} different labels in {n_rows:,} rows. {_WRONG_COLUMN}"
        )
    if len(classes) > MAX_CLASSES:
        raise too_many_classes()


def too_many_classes() -> TermsiftError:
    return TermsiftError(f"There are over {MAX_CLASSES:,} different labels, the limit. {_WRONG_COLUMN}")


def typed_like(classes: Sequence[Label], label: Label) -> Label:
    """The label as a number, if it spells one and the classes are numbers. A command has only strings.

    >>> typed_like([0, 1], "-1"), typed_like([0, 1], "none"), typed_like(["a", "b"], "-1")
    (-1, 'none', '-1')
    """
    is_spelt = isinstance(label, str) and re.fullmatch(r"\s*-?[0-9]{1,18}\s*", label)
    return int(label) if is_spelt and type(classes[0]) is int else label


def position_among(classes: list[Label], label: Label | None) -> int | None:
    """Where a label stands among some classes, however it is spelt. None if it is not there."""
    k = int(LabelMatcher(classes).number([label])[0])
    return k if 0 <= k < len(classes) else None


class LabelMatcher:
    """Numbers a dataset's labels as a model's classes, and after those any that the model lacks."""

    def __init__(self, classes: list[Label]) -> None:
        self.labels = list(classes)
        self._by_spelling = {str(label): k for k, label in enumerate(self.labels)}
        self._by_key = {label_key(spelling): k for spelling, k in self._by_spelling.items()}

    def number(self, labels: Sequence[Any]) -> Array:
        """Each label's class, or `UNLABELLED` for None."""
        numbers = {label: self._find(label) for label in dict.fromkeys(labels) if label is not None}
        return np.array([UNLABELLED if label is None else numbers[label] for label in labels], int)

    def _find(self, label: Any) -> int:
        """The label's number, by its exact spelling or else by its key. A new label gets the next one."""
        by_key = self._by_key.setdefault(label_key(str(label)), len(self.labels))
        k = self._by_spelling.get(str(label), by_key)
        if k == len(self.labels):
            self.labels.append(label.strip() if isinstance(label, str) else label)
        if len(self.labels) > 2 * MAX_CLASSES:
            raise TermsiftError(
                "Thousands of labels are not classes of the model. Is this the right label column?"
            )
        return k
