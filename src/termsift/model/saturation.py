"""Probabilities for a model whose highest scores promise more than they keep."""

from dataclasses import dataclass

import numpy as np

from termsift.core.arrays import Array
from termsift.core.errors import TermsiftError


@dataclass(frozen=True)
class Saturation:
    """A score that is x above the text's mean counts as `height` · asinh(x / `knee`) in the softmax.

    That is linear up to about the knee, and logarithmic past it. The order of the classes does not change.
    """

    height: float
    knee: float

    def __post_init__(self) -> None:
        if not (self.height > 0 and self.knee >= 0.01):
            raise TermsiftError("saturation has a number that is out of range")

    def applied(self, scores: Array, n_terms: Array) -> Array:
        """What the softmax takes, shape (n_texts, n_classes). A text with no term keeps the priors."""
        bent = self.height * np.arcsinh((scores - scores.mean(axis=1, keepdims=True)) / self.knee)
        return np.where(n_terms[:, None] > 0, bent, scores)
