"""The selectors that a classifier can be asked for, by name or as a scikit-learn object."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils.validation import has_fit_parameter

from termsift.core.arrays import Array, Matrix
from termsift.core.errors import TermsiftError, check_choice

FORWARD = ("auto", "forward")


def check_selector(selector: Any) -> None:
    if not (hasattr(selector, "fit") and hasattr(selector, "get_support")):
        check_choice("selector", selector, FORWARD)


def has_own_count(selector: Any) -> bool:
    """Whether the selector decides how many terms to keep when it is not told."""
    return not isinstance(selector, str)


def select_columns(
    selector: Any, counts: Matrix, y: Array, weights: Array, sizes: Sequence[int | None]
) -> Iterator[Array]:
    """The columns that a selector other than the forward one keeps at each size; None leaves it to choose."""
    for size in sizes:
        copy = clone(selector)
        if size is not None:
            if "k" not in copy.get_params():
                raise TermsiftError(f"{type(copy).__name__} has no k to set. Leave n_terms at 'auto'.")
            copy.set_params(k=min(size, counts.shape[1]))
        weighted = {"sample_weight": weights} if has_fit_parameter(copy, "sample_weight") else {}
        yield np.flatnonzero(copy.fit(counts.tocsr(), y, **weighted).get_support())
