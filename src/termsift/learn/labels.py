"""Check labels and sample weights, and number the classes."""

from collections.abc import Collection
from typing import Any

import numpy as np

from termsift.core.arrays import Array
from termsift.core.errors import TermsiftError
from termsift.core.limits import MAX_CLASSES, MAX_SAMPLE_WEIGHT
from termsift.model.records import Label
from termsift.text.inputs import as_list, is_missing

UNLABELLED = -1


def number_labels(column: Any) -> tuple[list[Label], Array]:
    """The sorted classes and each row's place among them. A missing or blank label is `UNLABELLED`.

    >>> number_labels(["b", None, "a", " "])
    (['a', 'b'], array([ 1, -1,  0, -1]))
    """
    if column is None:
        raise TermsiftError("Training requires y to be passed, but the target y is None. Pass the labels.")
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


def _plain(label: Any) -> Any:
    if is_missing(label) or (isinstance(label, str) and not label.strip()):
        return None
    label = label.item() if isinstance(label, np.generic) else label
    if isinstance(label, float) and not label.is_integer():
        raise TermsiftError(
            f"The label {label} is a measurement, not a class. Group such values into classes."
        )
    if not isinstance(label, str | bool | int | float):
        raise TypeError
    return label


def check_classes(classes: Collection[Label], n_rows: int) -> None:
    """Refuse labels that no classifier can be learnt from."""
    if not classes:
        raise TermsiftError("There are no rows to learn from: each needs a text and a label.")
    if len(classes) == 1:
        raise TermsiftError(f"There is only one class, {next(iter(classes))!r}. Training needs at least two.")
    if len(classes) > max(8, 0.8 * n_rows):
        raise TermsiftError(
            f"There are {len(classes):,} different labels in {n_rows:,} rows. Is this the right label column?"
        )
    if len(classes) > MAX_CLASSES:
        raise too_many_classes()


def too_many_classes() -> TermsiftError:
    return TermsiftError(
        f"There are over {MAX_CLASSES:,} different labels, the limit. Is this the right label column?"
    )


def check_weights(column: Any, n_rows: int) -> Array:
    if column is None:
        return np.ones(n_rows)
    try:
        weights = np.array(as_list(column, "sample weights"), float)
    except (TypeError, ValueError):
        raise TermsiftError("sample_weight must be one column of numbers.") from None
    if weights.shape != (n_rows,):
        raise TermsiftError(f"There are {n_rows:,} texts but {len(weights):,} sample weights.")
    if not ((weights >= 0) & (weights <= MAX_SAMPLE_WEIGHT)).all():
        raise TermsiftError(
            f"Sample weights are numbers of texts, from 0 to {MAX_SAMPLE_WEIGHT:,}. Scale them."
        )
    return weights
