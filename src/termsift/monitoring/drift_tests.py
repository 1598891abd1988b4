"""The three tests for drift. Each compares one statistic of a sample of different texts with training.

A test fires when its statistic is significantly above a multiple of training's, by an exact binomial test,
and at least `MIN_SHARE` of the texts are affected. A model gets the tests that its record allows.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
from scipy.special import bdtrc

from termsift.core.arrays import Array
from termsift.explore.subjects import scored_in_steps
from termsift.linear.metrics import Confusion
from termsift.linear.statistics import wilson
from termsift.model.answers import DECIMALS
from termsift.model.model import Model
from termsift.model.training_record import MIN_WORD_TEXTS
from termsift.monitoring.counting import confidence_in
from termsift.monitoring.error_rates import held_out_confusion
from termsift.text.identifiers import cut_without_identifiers
from termsift.text.words.presence import WordPresence, word_presence

TestName = Literal["new_words", "low_confidence", "out_of_scope"]

MIN_SHARE = 0.05
# A word is new if it is this many times as common as in training.
_NEW_WORD_FACTOR = 10
# Low confidence and rejections must be this many times as common.
_RATE_FACTOR = 2
_LOW_CONFIDENCE_QUANTILE = 0.1


class Outcome(NamedTuple):
    """What one test found in some texts."""

    name: TestName
    is_affected: Array  # for each text
    in_training: float | None  # the share of training's held-out texts that were affected
    has_fired: bool


def new_word_floor(model: Model) -> float | None:
    """The share of the texts that a word unseen in training must exceed to be new. None if none can."""
    common = model.training.common_words
    if common is None:
        return None
    floor = _NEW_WORD_FACTOR * (MIN_WORD_TEXTS - 1) / common.texts
    return floor if floor < 1 else None


@dataclass(frozen=True)
class DriftTests:
    """The tests on some different texts. Methods take `rows`, the positions of the texts to test."""

    model: Model
    texts: list[str]

    def run(self, rows: Array, class_shares: Array, level: float) -> Iterator[Outcome]:
        """Each possible test at this significance level, given the predicted share of each label."""
        model = self.model
        if new_word_floor(model):
            is_affected = self.words.contains[rows][:, self.new_words(rows, level)].getnnz(axis=1) > 0
            yield Outcome("new_words", is_affected, None, is_affected.mean() >= MIN_SHARE)

        n_held_out = self._n_held_out
        if n_held_out and model.training.quantiles.get("confidence"):
            is_low, usual = self._low_confidence
            expected = min(usual * self._difficulty(class_shares), 1)
            has_fired = _exceeds(is_low[rows], expected, n_held_out, level)
            yield Outcome("low_confidence", is_low[rows], usual, has_fired)

        if n_held_out and model.other:
            is_rejected, usual = self._rejections
            has_fired = _exceeds(is_rejected[rows], usual, n_held_out, level)
            yield Outcome("out_of_scope", is_rejected[rows], usual, has_fired)

    def new_words(self, rows: Array, level: float) -> Array:
        """The positions in `words` of the words that are new in these texts, with Bonferroni's correction."""
        common = self.model.training.common_words
        if common is None:
            return np.empty(0, int)
        words, n_containing = np.unique(self.words.contains[rows].indices, return_counts=True)
        limits = np.minimum(_NEW_WORD_FACTOR * self.training_counts[words] / common.texts, 1)
        p_values = bdtrc(n_containing - 1, len(rows), limits)
        return words[(p_values * len(words) < level) & ~self.is_term[words]]

    @cached_property
    def words(self) -> WordPresence:
        model = self.model
        stream = cut_without_identifiers(self.texts, model.rules, model.n_jobs)
        return word_presence(stream, model.rules, model.training.settings.get("ban") or ())

    @cached_property
    def training_counts(self) -> Array:
        """How many training texts contain each of `words`. One that is not listed gets the most it can."""
        common = self.model.training.common_words
        listed = common.counts() if common else {}
        return np.array([listed.get(word, MIN_WORD_TEXTS - 1) for word in self.words.words], int)

    @property
    def is_listed(self) -> Array:
        """Whether each of `words` was common in training."""
        return self.training_counts >= MIN_WORD_TEXTS

    @cached_property
    def is_term(self) -> Array:
        """Whether the model has a weight for each of `words`. Such a word grows with its class."""
        terms = set(self.model.terms_).union(*self.model.forms_.values())
        return np.array([word in terms for word in self.words.words], bool)

    @cached_property
    def _held_out(self) -> Confusion:
        return held_out_confusion(self.model)

    @cached_property
    def _n_held_out(self) -> float:
        return float(self._held_out.judged.max(initial=0))

    @cached_property
    def _low_confidence(self) -> tuple[Array, float]:
        """Whether each text is as unsure as the least sure tenth of training's, and their share there."""
        quantiles = np.array(self.model.training.quantiles["confidence"])
        limit = np.quantile(quantiles, _LOW_CONFIDENCE_QUANTILE, method="higher")
        # Ties can put more than a tenth of training's texts at the limit.
        usual = ((quantiles <= limit).sum() - 1) / max(len(quantiles) - 1, 1)
        return confidence_in(self.model, self.texts) <= limit, round(float(usual), DECIMALS)

    @cached_property
    def _rejections(self) -> tuple[Array, float]:
        """Whether each text gets "none of these", and the share of training's held-out texts that did."""
        other = len(self.model.classes_)
        predicted = np.concatenate([scored.predicted for scored in scored_in_steps(self.model, self.texts)])
        table = self._held_out
        usual = table.count[0, table.predicted == other].sum() / self._n_held_out
        return predicted == other, round(float(usual), DECIMALS)

    def _difficulty(self, class_shares: Array) -> float:
        """How many times training's error rate this class distribution would bring, and at least 1.

        A month with more of a hard class has more unsure texts, and that is no drift.
        """
        miss_rates, in_training = self._miss_rates
        return max(float(class_shares @ miss_rates) / in_training, 1)

    @cached_property
    def _miss_rates(self) -> tuple[Array, float]:
        """The smoothed share of each label's held-out texts that were missed, and the misses per text."""
        table = self._held_out
        miss_rates = (table.false_negatives[0] + 0.5) / (table.actual[0] + 1)
        return miss_rates, max(float(table.actual[0] @ miss_rates), 0.5) / self._n_held_out


def _exceeds(is_affected: Array, expected: float, n_held_out: float, level: float) -> bool:
    """Whether texts are affected significantly more often than `_RATE_FACTOR` times the expected share."""
    _, highest_expected = wilson(expected, n_held_out)
    # A large share cannot double. It must then get halfway to all the texts.
    limit = min(_RATE_FACTOR * highest_expected, (1 + highest_expected) / 2)
    p_value = bdtrc(is_affected.sum() - 1, len(is_affected), limit)
    return bool(p_value < level and is_affected.mean() >= MIN_SHARE)
