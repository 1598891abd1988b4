"""How many texts a model with a `max_error` answers, and how many it gets wrong."""

from dataclasses import dataclass

import numpy as np

from termsift.core.arrays import Array
from termsift.evaluation.performance import Estimate
from termsift.linear.metrics import count_by
from termsift.model.answers import Scored
from termsift.model.model import Model


@dataclass(frozen=True)
class Abstention:
    """The share of all texts that a model answers, and the share of all texts that it answers wrongly."""

    answered: Estimate
    error: Estimate | None  # None without labels
    max_error: float | None  # what the model was trained for


@dataclass(frozen=True)
class AbstentionCounts:
    """Counts, as in `linear.metrics`, of shape (2, 2): the texts for which a thing is false, and true."""

    answered: Array
    wrong: Array  # of the labelled texts; one that is left unanswered is not wrong

    @staticmethod
    def of(is_answered: Array, is_wrong: Array, labelled: Array, weights: Array) -> "AbstentionCounts":
        """The counts of some rows. `is_wrong` is for those at the positions `labelled`."""
        count = np.array([weights, weights**2])
        errors = is_wrong & is_answered[labelled]
        return AbstentionCounts(count_by(is_answered, count, 2), count_by(errors, count[:, labelled], 2))

    def __add__(self, other: "AbstentionCounts") -> "AbstentionCounts":
        return AbstentionCounts(self.answered + other.answered, self.wrong + other.wrong)

    def summary(self, model: Model) -> Abstention:
        answered = Estimate.of(self.answered[:, 1], self.answered[:, 0])
        assert answered
        error = Estimate.of(self.wrong[:, 1], self.wrong[:, 0])
        return Abstention(answered, error, model.training.settings.get("max_error"))


def answered_by(model: Model, scored: Scored) -> Array:
    """Whether the model answers each of the texts that it has scored."""
    return scored.confidence >= (model.min_confidence or 0)
