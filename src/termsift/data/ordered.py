"""Ordered labels: how stars, grades and fractions are read as numbers, and which of them are outliers."""

import math
import re
from collections.abc import Collection, Hashable
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np

from termsift.core import progress
from termsift.core.arrays import Array
from termsift.core.errors import TermsiftError
from termsift.core.wording import counted, first_few
from termsift.data.dataset import Batch
from termsift.data.labels import PLACEHOLDERS, label_key
from termsift.text.inputs import as_list, is_missing

_DECIMAL = r"(?:[0-9]+(?:[.,][0-9]+)?|\.[0-9]+)"
_NUMBER = re.compile(rf"([-+]?{_DECIMAL}(?:e[-+]?[0-9]+)?) ?(?:stars?|points?|颗?星|分|★)?")
_FRACTION = re.compile(rf"([-+]?{_DECIMAL}) ?(?:%|[/⁄] ?({_DECIMAL}))")
_STARS = re.compile("[★⭐]*☆*")
# A thousand in some countries, and one in others.
_AMBIGUOUS_COMMA = re.compile(r"[-+]?[1-9][0-9]{0,2},[0-9]{3}")
_NO_LABEL = {"", "-", "na", "none", *PLACEHOLDERS}
# The squares of larger numbers, and their sums, could overflow.
_LARGEST = 1e50
# At most this share of the labels at either end can be outliers. They lie beyond a gap that is many times
# as wide as the range of the others.
_OUTLIER_SHARE = 0.05
_OUTLIER_GAP = 5
_NAMED = 3


def as_number(label: Any) -> float | None:
    """The number that a label stands for. It is NaN for a missing label, and None for any other word.

    >>> [as_number(label) for label in (4, "4,5", "4 stars", "★★★★☆", "3/4", "75%", "N/A", "good")]
    [4.0, 4.5, 4.0, 4.0, 0.75, 0.75, nan, None]
    """
    if label is None:
        return math.nan
    if isinstance(label, Real | Decimal | np.bool_):
        return float(label) if abs(float(label)) < _LARGEST else None
    if not isinstance(label, str):
        return None
    spelling = _spelling(label)
    if spelling in _NO_LABEL:
        return math.nan
    if _STARS.fullmatch(spelling):
        return float(len(spelling.rstrip("☆")))
    if fraction := _FRACTION.fullmatch(spelling):
        denominator = _decimal(fraction[2] or "100")
        return as_number(_decimal(fraction[1]) / denominator) if denominator else None
    number = _NUMBER.fullmatch(spelling)
    return as_number(_decimal(number[1])) if number and not _AMBIGUOUS_COMMA.fullmatch(number[1]) else None


def plain_numbers(column: Any) -> list[Any]:
    """A column's labels as they are, for `numbers_of` to read, with None for those that are missing."""
    labels = as_list(column, "labels")
    if not all(isinstance(label, Hashable) for label in labels):
        raise TermsiftError("Each text needs exactly one label, which is a number.")
    return [None if is_missing(label) else label for label in labels]


def are_numbers(labels: Collection[Any]) -> bool:
    """Whether every one of these labels is a number, or says that it is missing."""
    return all(as_number(label) is not None for label in labels)


def numbers_of(batch: Batch) -> Array:
    """Each row's label as a number, or NaN where it has none. A label that is no number is an error."""
    number_of = {label: as_number(label) for label in dict.fromkeys(batch.labels)}
    for label, number in number_of.items():
        if number is None:
            raise _not_a_number(label, str(batch.place(batch.labels.index(label))))
    _check_fractions(number_of, batch.source)
    return np.array([number_of[label] for label in batch.labels], float)


def without_outliers(numbers: Array) -> Array:
    """The numbers, with the few that lie far beyond all the others moved to the nearest of those.

    One label of 999 among stars would otherwise squeeze the rest into a corner of the scale.

    >>> with progress.silenced():
    ...     float(without_outliers(np.array([1, 2, 3, 4, 5] * 10 + [999.0])).max())
    5.0
    """
    low, high = np.quantile(numbers, [_OUTLIER_SHARE, 1 - _OUTLIER_SHARE], method="nearest")
    distinct = np.unique(numbers)
    high = _last_before_gap(distinct[distinct >= high], start=low)
    low = -_last_before_gap(-distinct[distinct <= low][::-1], start=-high)
    outliers = numbers[(numbers < low) | (numbers > high)]
    if len(outliers):
        named = [f"{number:.15g}" for number in np.unique(outliers)]
        progress.warn(
            f"Found {counted(len(outliers), 'label')} far outside the others, which run from {low:g} to "
            f"{high:g}: {first_few(named, _NAMED)}. Each counts as the nearer end of that scale. "
            f'To leave such rows of a file out, use `map="{named[0]}="`.'
        )
    return numbers.clip(low, high)


def _last_before_gap(rising: Array, start: float) -> float:
    """The first of these numbers that has a wide gap above it, or else the last. Ranges run from `start`."""
    ranges = rising[:-1] - start
    is_before_gap = (ranges > 0) & (np.diff(rising) > _OUTLIER_GAP * ranges)
    return float(rising[is_before_gap.argmax()] if is_before_gap.any() else rising[-1])


def _spelling(label: str) -> str:
    return label_key(label).replace("−", "-").replace("\ufe0f", "")


def _decimal(spelling: str) -> float:
    return float(spelling.replace(",", "."))


def _not_a_number(label: Any, place: str) -> TermsiftError:
    if isinstance(label, str) and _AMBIGUOUS_COMMA.fullmatch(_spelling(label)):
        return TermsiftError(
            f"The label {label!r} in {place} may have a decimal comma or one for thousands. "
            "Write the labels with a decimal point, and nothing between the thousands."
        )
    return TermsiftError(
        f"The label {label!r:.60} in {place} is not a number, and ordered labels must be. Correct it. "
        'In a file, `map="A=4,B=3,unsure="` gives words their numbers or leaves their rows out, '
        "and `label=` chooses another column."
    )


def _check_fractions(number_of: dict[Any, Any], source: str) -> None:
    """Refuse "4/5" or "80%" beside "4" or "80", which would be read on different scales."""
    fractions = [one for one in number_of if isinstance(one, str) and _FRACTION.fullmatch(_spelling(one))]
    others = [one for one in number_of.keys() - fractions if abs(number_of[one]) > 1] if fractions else []
    if others:
        raise TermsiftError(
            f"The labels in {source} mix fractions, such as {fractions[0]!r}, with numbers such as "
            f"{min(others, key=str)!r}. Write them all in one way."
        )
