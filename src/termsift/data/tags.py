"""Multi-label targets: from lists or indicator matrices to tuples of tags, and their numbering."""

from collections import Counter
from collections.abc import Iterable, Mapping
from itertools import islice
from typing import Any

import numpy as np

from termsift.core.arrays import Array, Label
from termsift.core.errors import TermsiftError
from termsift.core.limits import MAX_CLASSES
from termsift.core.wording import counted
from termsift.data.labels import name_classes, number_labels, plain_labels, too_many_classes
from termsift.text.inputs import as_list, is_missing

Tags = tuple[Label, ...]


def classes_in(label: Any) -> tuple[Any, ...]:
    """A row's tags, or its one class, or nothing if it has no label.

    >>> classes_in(("late", "rude")), classes_in("late"), classes_in(None)
    (('late', 'rude'), ('late',), ())
    """
    if label is None:
        return ()
    return label if isinstance(label, tuple) else (label,)


def listed_label(label: Any) -> Any:
    """A row's label as users are given it, which for tags is a list."""
    return list(label) if isinstance(label, tuple) else label


def is_indicator(y: Any) -> bool:
    """Whether `y` is a matrix or a data frame, with a column of 0 and 1 for each tag."""
    return len(getattr(y, "shape", ())) == 2


def indicator_columns(y: Any) -> list[Label]:
    """The tags of an indicator matrix: a data frame's column names, or else numbers from 0."""
    return list(getattr(y, "column_names", getattr(y, "columns", range(y.shape[1]))))


def plain_tags(y: Any) -> list[Tags | None]:
    """Each text's distinct tags in order, and None where they are missing.

    >>> plain_tags([["b", "a", "b"], [], None]), plain_tags(np.array([[0, 1], [1, 1]]))
    ([('a', 'b'), (), None], [(1,), (0, 1)])
    """
    rows = _rows_of_indicator(y) if is_indicator(y) else as_list(y, "lists of tags")
    tag_lists = [None if isinstance(row, float | None) and is_missing(row) else _as_tags(row) for row in rows]
    # All the tags are converted together, so that they end up with one type.
    converted = iter(plain_labels([tag for tags in tag_lists for tag in tags or ()]))
    result: list[Tags | None] = []
    for tags in tag_lists:
        if tags is None:
            result.append(None)
        else:
            distinct = {tag for tag in islice(converted, len(tags)) if tag is not None}
            result.append(tuple(sorted(distinct)))
    return result


def number_tags(counts: Mapping[Tags, int], merge: bool) -> tuple[list[Label], dict[Tags, int], Array]:
    """The sorted tags, a number for each set of tags, and an indicator matrix of shape (n_sets, n_tags).

    `counts` gives the number of rows that have each set. `merge` is as in `name_classes`.
    """
    uses: Counter[Label] = Counter()
    for tags, count in counts.items():
        uses.update(dict.fromkeys(tags, count))
    names = name_classes(uses, merge)
    classes, numbers = number_labels(list(names.values()))
    if len(classes) < 2:
        raise TermsiftError(
            f"The texts have {counted(len(classes), 'different tag')}, and tagging takes two or more. "
            "For one tag, train a classifier on whether a text has it."
        )
    if len(classes) > MAX_CLASSES:
        raise too_many_classes()
    column_of_tag = dict(zip(names, numbers.tolist(), strict=True))
    columns_of_set = {tags: tuple(sorted({column_of_tag[tag] for tag in tags})) for tags in counts}
    # Sets that differ only in the spelling of their tags share a row.
    distinct_sets = sorted(set(columns_of_set.values()))
    row_of = {columns: row for row, columns in enumerate(distinct_sets)}
    indicator = np.zeros((len(distinct_sets), len(classes)), bool)
    for columns, row in row_of.items():
        indicator[row, list(columns)] = True
    return classes, {tags: row_of[columns] for tags, columns in columns_of_set.items()}, indicator


def _as_tags(row: Any) -> list[Any]:
    if isinstance(row, str | bytes | Mapping) or not isinstance(row, Iterable):
        raise TermsiftError(
            f"Each text needs a list of tags, but one has {str(row)[:40]!r}. "
            'Split strings first, as in cell.split("|"), or read the file with termsift.read.'
        )
    return list(row)


def _rows_of_indicator(y: Any) -> list[list[Label]]:
    matrix, tags = y.toarray() if hasattr(y, "toarray") else np.asarray(y), indicator_columns(y)
    if not np.isin(matrix, (0, 1)).all():
        raise TermsiftError("A matrix of tags must hold only 0 and 1, with a column for each tag.")
    return [[tags[k] for k in np.flatnonzero(row)] for row in matrix]
