"""From a text's evidence to its scores and its answer. A model holds one rule, and training tries others."""

from typing import NamedTuple

import numpy as np

from termsift.core.arrays import Array, sigmoid


class AnswerRule(NamedTuple):
    """A text's scores are its evidence plus a start, which lies between the priors and the bias.

    Its arrays have shape (n_classes,). With `thresholds` the classes are tags.
    """

    bias: Array
    priors: Array
    thresholds: Array | None = None

    def starts(self, bias_shares: Array) -> Array:
        """The scores that texts start from, shape (n_texts, n_classes), given each one's `bias_share`."""
        from_priors = np.log(self.priors)
        if self.thresholds is not None:
            from_priors = from_priors - np.log(np.maximum(1 - self.priors, 1e-12))
        return bias_shares[:, None] * self.bias + (1 - bias_shares[:, None]) * from_priors

    def calls(self, scores: Array) -> Array:
        """Each text's class or, for tags, whether it has each, shape (n_texts, n_tags)."""
        return scores.argmax(axis=1) if self.thresholds is None else scores >= cutoffs(self.thresholds)


def cutoffs(thresholds: Array) -> Array:
    """The least score whose sigmoid reaches each threshold. Comparing scores leaves no room for rounding."""
    low, high = np.full(len(thresholds), -50.0), np.full(len(thresholds), 50.0)
    for _ in range(128):
        middle = (low + high) / 2
        reaches = sigmoid(middle) >= thresholds
        low, high = np.where(reaches, low, middle), np.where(reaches, middle, high)
    return np.where(thresholds > 0, high, np.finfo(float).min)
