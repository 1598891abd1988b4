"""The parts of a score beside the weights: the value of a term's count, and the intercept."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from termsift.core.arrays import Array, Matrix, with_data
from termsift.core.errors import TermsiftError, check_choice

FREQUENCIES = ("log", "count", "presence")
TERMS_FOR_BIAS = 3


def bias_share(n_terms: Any, terms_for_bias: int) -> Array:
    """The share of the fitted bias in the intercept of a text with `n_terms`. The rest is the class priors.

    The bias is fitted on texts with many terms, where it can favour a rare class for the absence of the
    common class's terms. In a text with next to no terms, their absence says nothing. With a
    `terms_for_bias` of 0, the share is always 1.
    """
    return np.minimum(n_terms / terms_for_bias, 1.0) if terms_for_bias else np.ones(np.shape(n_terms))


@dataclass(frozen=True)
class Weighting:
    """How a term's count in a text becomes the value that its weight is multiplied by.

    The value is 1 + log(count), the count, or 1. It is divided by sqrt(length + `length_offset`), where the
    length is in units: words or Chinese characters. With no `length_offset`, the length plays no part. A
    term's idf is already in its weights.
    """

    frequency: str = "log"
    length_offset: float | None = 5.0
    terms_for_bias: int = TERMS_FOR_BIAS  # see `bias_share`

    def __post_init__(self) -> None:
        check_choice("frequency", self.frequency, FREQUENCIES)
        if not 0 <= self.terms_for_bias <= 100:
            raise TermsiftError(f"terms_for_bias must be from 0 to 100; got {self.terms_for_bias}.")
        if self.length_offset is not None and not 1 <= self.length_offset < math.inf:
            raise TermsiftError(f"length_offset must be 1 or more; got {self.length_offset}.")

    def of_counts(self, counts: Array) -> Array:
        """The value of each count, before the length is allowed for."""
        if self.frequency == "log":
            return 1 + np.log(counts)
        return counts.astype(float) if self.frequency == "count" else np.ones(len(counts))

    def of_lengths(self, lengths: Array) -> Array:
        """The factor for a text of each length."""
        if self.length_offset is None:
            return np.ones(len(lengths))
        return 1 / np.sqrt(lengths + self.length_offset)

    def of_matrix(self, counts: Matrix) -> Matrix:
        """`of_counts` for a sparse matrix of whole counts, as float32 CSC."""
        counts = counts.tocsc()
        by_count = self.of_counts(np.arange(int(counts.data.max(initial=0)) + 1).clip(1)).astype(np.float32)
        return with_data(counts, by_count.take(counts.data))

    def scale_rows(self, values: Matrix, lengths: Array) -> Matrix:
        """The result of `of_matrix`, with each row multiplied in place by `of_lengths`."""
        values.data *= self.of_lengths(lengths).astype(np.float32).take(values.indices)
        return values
