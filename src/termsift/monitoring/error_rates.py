"""A label's true share, from its predicted share and the model's held-out errors.

The estimate is the adjusted count (Gart and Buck, 1966):

    (predicted share - false positive rate) / (recall - false positive rate)

Both it and its interval assume that each label's texts are like those of training.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse

from termsift.core.arrays import Array, Matrix
from termsift.linear.metrics import Confusion
from termsift.linear.statistics import effective_size, ratio, wilson
from termsift.model.model import Model

# With fewer held-out texts of a label, a correction adds more noise than it removes bias.
MIN_HELD_OUT = 100
# The adjusted count divides by recall less the false positive rate. Below this, it more than doubles errors.
_MIN_SEPARATION = 0.5
_BISECTIONS = 24


class Proportion(NamedTuple):
    """A share of `n` texts. The arrays broadcast to shape (n_sets, n_labels)."""

    share: Array
    n: Array

    def complement(self) -> "Proportion":
        return Proportion(1 - self.share, self.n)

    def bounds(self) -> Array:
        return wilson(self.share, self.n)


def held_out_confusion(model: Model) -> Confusion:
    """The table that training recorded, over all of `Model.labels_`. It may be empty."""
    training, n_labels = model.training, len(model.labels_)
    tag_counts = list(training.tag_confusion)
    if model.gives_tags:
        tag_counts += [(0, 0, 0, 0)] * (n_labels - len(tag_counts))
    return Confusion.recorded(training.confusion, tag_counts, n_labels, training.usual_weights)


@dataclass(frozen=True)
class ErrorRates:
    """How a model errs on held-out texts."""

    table: Confusion

    @staticmethod
    def of(model: Model) -> "ErrorRates | None":
        """None if the model has no record of its errors against a person's labels, or was edited since."""
        language_model = model.training.teaching.get("language_model")
        is_only_agreement = language_model and not language_model.get("random_texts")
        table = held_out_confusion(model)
        return None if model.is_edited or is_only_agreement or not table.judged.any() else ErrorRates(table)

    @property
    def recall(self) -> Proportion:
        weights, squares = self.table.actual
        return Proportion(ratio(self.table.right[0], weights).clip(0, 1), effective_size(weights, squares))

    @property
    def can_correct(self) -> bool:
        """Whether every class is found well enough, and has enough held-out texts. Tags never gain by it."""
        if self.table.of_tags:
            return False
        class_sizes = self.table.actual[0]
        false_rates = ratio(self.table.false_positives[0], class_sizes.sum() - class_sizes)
        is_separated = self.recall.share - false_rates >= _MIN_SEPARATION
        return bool((is_separated & (self.recall.n >= MIN_HELD_OUT))[class_sizes > 0].all())

    def false_positive_rate(self, predicted: Array) -> Proportion:
        """How often each label goes to texts that lack it, given the predicted shares, (n_sets, n_labels)."""
        table = self.table
        if table.of_tags:
            n_lacking = np.maximum(table.judged - table.actual[0], 0)
            return Proportion(ratio(table.false_positives[0], n_lacking).clip(0, 1), n_lacking)

        # The other classes are strata, weighted by their shares. None of them is taken to be quite absent.
        n_held_out = self.recall.n
        weights = (predicted + 1e-6) * (n_held_out > 0)
        others = _sum_of_others(weights)
        rate = ratio(weights @ self._confusion_rates(), others).clip(0, 1)
        return Proportion(rate, effective_size(others, _sum_of_others(ratio(weights**2, n_held_out))))

    def adjusted(self, predicted: Array) -> Array:
        """The adjusted count of each label against the rest, or the predicted share where there is none."""
        false_rate = self.false_positive_rate(predicted).share
        gap = self.recall.share - false_rate
        return np.where(gap > 0, ratio(predicted - false_rate, gap).clip(0, 1), predicted)

    def interval(self, predicted: Proportion) -> tuple[Array, Array]:
        """The ends of the true share's 95% interval."""
        recall, false_rate = self.recall, self.false_positive_rate(predicted.share)
        # A predicted share that no true one explains must not narrow the interval.
        lowest, highest = (
            np.minimum(false_rate.share, recall.share),
            np.maximum(false_rate.share, recall.share),
        )
        predicted = Proportion(predicted.share.clip(lowest, highest), predicted.n)
        high = _upper_bound(predicted, recall, false_rate)
        # The lower bound of a label is 1 less the upper bound of its absence.
        low = 1 - _upper_bound(predicted.complement(), false_rate.complement(), recall.complement())
        return low, high

    def _confusion_rates(self) -> Matrix:
        """The share of each true class that is mistaken for each other class."""
        table, n_labels = self.table, len(self.table.judged)
        rates = ratio(table.count[0], table.actual[0][table.true]) * (table.true != table.predicted)
        return sparse.csr_matrix((rates, (table.true, table.predicted)), (n_labels, n_labels))


def _sum_of_others(values: Array) -> Array:
    return np.maximum(values.sum(axis=1, keepdims=True) - values, 0)


def _upper_bound(predicted: Proportion, recall: Proportion, false_rate: Proportion) -> Array:
    """The highest true share that would not bring significantly more predictions than there are.

    This inverts a test, as Fieller's interval does. Like Newcombe's, its margin joins Wilson intervals.
    """
    # From few labels, a finished model often makes far fewer false positives than its folds did. So the bound
    # then counts on none.
    false_rate = Proportion(np.where(recall.n >= MIN_HELD_OUT, false_rate.share, 0), false_rate.n)
    predicted_margin = predicted.bounds()[1] - predicted.share
    recall_margin = recall.share - recall.bounds()[0]
    false_margin = false_rate.share - false_rate.bounds()[0]

    def is_too_high(share: Array) -> Array:
        expected = share * recall.share + (1 - share) * false_rate.share
        variance = predicted_margin**2 + (share * recall_margin) ** 2 + ((1 - share) * false_margin) ** 2
        return expected - predicted.share > np.sqrt(variance)

    low, high = np.zeros(predicted.share.shape), np.ones(predicted.share.shape)
    is_bounded = is_too_high(high)
    for _ in range(_BISECTIONS):
        middle = (low + high) / 2
        is_over = is_too_high(middle)
        low, high = np.where(is_over, low, middle), np.where(is_over, middle, high)
    return np.where(is_bounded, high, 1)
