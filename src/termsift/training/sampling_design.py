"""How the labelled rows were chosen from the texts that a model is for, and so what they are evidence of."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from termsift.core.arrays import Array
from termsift.data.provenance import drawn_by_key
from termsift.linear.statistics import ratio
from termsift.training.features.corpus import Corpus

# A store and a sheet make every fourth text a random one. With under this share, most labels came otherwise.
_ACTIVE_RANDOM_SHARE = 0.1
# Beside a table of labels, so few random texts say less than the table does.
FEWEST_RANDOM_ROWS = 10


@dataclass(frozen=True)
class SamplingDesign:
    """What is known of how the labelled rows were chosen. The defaults describe a fair sample."""

    # A mask of the rows that were drawn at random, where others were not. Only those are scored.
    is_random: Array | None = None
    # The estimated class distribution of the unlabelled texts, where the labels' own does not serve.
    class_shares: Array | None = None

    @staticmethod
    def of(corpus: Corpus) -> "SamplingDesign":
        """The design that a store, or else the rows' own keys, show."""
        # Our own sample of a large file has the lowest keys too, and that is no sign of anything.
        is_declared = bool(corpus.sample.provenance) or not corpus.sample.is_whole
        is_random = corpus.is_random if is_declared else drawn_by_key(corpus.rows.keys)
        design = SamplingDesign(is_random)
        is_enough = design.is_active_learning or is_random.sum() >= FEWEST_RANDOM_ROWS
        return design if is_enough and not is_random.all() else SamplingDesign()

    @property
    def is_fair_sample(self) -> bool:
        return self.is_random is None and self.class_shares is None

    @property
    def is_estimate(self) -> bool:
        """Whether scores are only estimates, since they come from hand-picked rows that were reweighted."""
        return self.is_random is None and self.class_shares is not None

    @property
    def is_active_learning(self) -> bool:
        """Whether termsift chose the other rows by their texts, before their labels were known."""
        return self.is_random is not None and self.is_random.mean() >= _ACTIVE_RANDOM_SHARE

    def priors(self, corpus: Corpus, is_seen: Array) -> Array:
        """Each class's share of the texts that the model is for, by the labelled rows in this mask."""
        return corpus.priors(is_seen) if self.class_shares is None else self.class_shares

    def calibration_priors(self, corpus: Corpus, is_seen: Array) -> Array:
        """Each class's share of the rows in this mask, under `calibration_weights`."""
        shares = self._reweighted_shares
        return corpus.priors(is_seen, damped=True) if shares is None else shares

    def calibration_weights(self, corpus: Corpus) -> Array:
        """The rows' weights for calibrating."""
        shares = self._reweighted_shares
        return corpus.weights if shares is None else reweighted(corpus.y, corpus.weights, shares)

    def scoring_weights(self, corpus: Corpus) -> Array:
        """The rows' weights in a score. They are 0 for a row that is no evidence."""
        if self.is_random is not None:
            return self.is_random.astype(float)
        if self.class_shares is not None:
            return reweighted(corpus.y, corpus.score_weights, self.class_shares)
        return corpus.score_weights

    def record(self, corpus: Corpus) -> dict[str, Any]:
        """Its part of `Training.teaching`, which is empty for a fair sample."""
        facts: dict[str, Any] = {}
        if self.is_random is not None:
            facts["random_texts"] = int(self.is_random.sum())
        if self.class_shares is not None:
            labelled = np.bincount(corpus.y, corpus.score_weights, len(corpus.classes))
            facts["mix"] = {
                "shares": self.class_shares.round(4).tolist(),
                "labelled": (labelled / labelled.sum()).round(4).tolist(),
            }
        return facts

    @property
    def _reweighted_shares(self) -> Array | None:
        # Choosing rows by their texts leaves the probability of a class, given the text, as it was. Choosing
        # them by their classes does not.
        return None if self.is_active_learning else self.class_shares


def reweighted(y: Array, weights: Array, shares: Array) -> Array:
    """The rows' weights, scaled so that each class has its share of their total (post-stratification).

    >>> reweighted(np.array([0, 0, 1, 1]), np.ones(4), np.array([0.9, 0.1])).tolist()
    [1.8, 1.8, 0.2, 0.2]
    """
    class_totals = np.bincount(y, weights, len(shares))
    return weights * ratio(shares * class_totals.sum(), class_totals)[y]
