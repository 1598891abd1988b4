"""Turn whatever column a Python user passes into a list, without importing any dataframe library."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from itertools import chain
from typing import Any, Protocol, runtime_checkable

from termsift.core.errors import TermsiftError
from termsift.text.arrow import utf8_texts


@runtime_checkable
class TextTable(Protocol):
    """A table that gives its texts a batch at a time, as what `termsift.read` returns does."""

    def text_batches(self) -> Iterator[list[str]]: ...


def text_batches(X: Any) -> Iterator[list[str]]:
    """The texts of a column as one batch, or those of a table a batch at a time. There is at least one."""
    if type(X) is list or not isinstance(X, TextTable):
        return iter([as_texts(X)])
    return chain(X.text_batches(), [[]])


def unconverted_batches(X: Any) -> Iterator[Sequence[str]]:
    """As `text_batches`, but a column of Arrow strings is read in place, and makes no Python strings."""
    in_place = None if type(X) is list else utf8_texts(X)
    return text_batches(X) if in_place is None else iter([in_place])


def as_list(column: Any, what: str) -> list[Any]:
    """The values of a list, iterator, NumPy array, or pandas, Polars or Arrow column."""
    if isinstance(column, list):
        return column
    if isinstance(column, str | bytes):
        raise TermsiftError(f"Expected a list of {what}, but got one string. Wrap it in a list: [text].")
    if len(getattr(column, "shape", [0])) != 1:
        raise TermsiftError(
            f"Expected one column of {what}, but got data of shape {column.shape}. Pass the column alone, "
            'as in table["text"]; in a ColumnTransformer, name it with a string and not a list.'
        )
    for method in ("to_pylist", "to_list", "tolist"):
        if hasattr(column, method) and isinstance(values := getattr(column, method)(), list):
            return values
    if isinstance(column, Mapping | Set) or not isinstance(column, Iterable):
        raise TermsiftError(f"Expected a list or column of {what}, but got {type(column).__name__}.")
    return list(column)


def is_missing(value: object) -> bool:
    """Whether this is None, NaN, or pandas's NA or NaT."""
    try:
        return value is None or bool(value != value)
    except TypeError:  # pandas.NA refuses to be true or false.
        return True


def as_texts(column: Any) -> list[str]:
    """One string for each value. A missing value is the empty text, and a number is its digits."""
    values = as_list(column, "texts")
    return values if set(map(type, values)) <= {str} else list(map(as_text, values))


def as_text(value: object) -> str:
    if hasattr(value, "as_py"):  # an Arrow scalar
        value = value.as_py()
    if isinstance(value, str):
        return str(value)
    if isinstance(value, bytes):
        raise TermsiftError("Expected texts as strings, but got bytes. Decode them first.")
    if isinstance(value, Iterable):
        raise TermsiftError(f"Expected each text to be one string, but got a {type(value).__name__}.")
    if is_missing(value):
        return ""
    # pandas stores a column of whole numbers as floats once one is missing.
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def as_words(column: Any) -> list[str]:
    """A user's list of words, in which order plays no part. None is the empty list."""
    if isinstance(column, str | os.PathLike | Iterator):
        raise TermsiftError(
            f"Expected a list of words, but got {column!r}. Pass the words themselves, in a list."
        )
    return [] if column is None else as_texts(list(column) if isinstance(column, Set) else column)
