"""Estimate each class's share of some texts from a model's answers, allowing for its known errors.

A model that finds 72% of complaints understates a bad month. The shares here are those that, after the errors
of the model's held-out record, would most likely give the answers that were seen. With two classes that is
the adjusted count, (answered share - false positive rate) / (recall - false positive rate).
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse

from termsift.core.arrays import Array, Matrix, with_data
from termsift.linear.statistics import Z, wilson
from termsift.model.model import Model

_MOST_ROUNDS = 300
_SETTLED = 1e-6
_TINY = 1e-12
# A record of few texts is mostly noise, and could turn a share of a fifth into none. With this many texts of
# the usual class, half of the correction is made.
_HALF_TRUSTED = 50


class Estimates(NamedTuple):
    """Shares with their 95% intervals. Every array has shape (n_sets, n_labels)."""

    shares: Array
    low: Array
    high: Array
    raw: Array


@dataclass(frozen=True)
class ErrorRates:
    """How a model answers texts of each true label. Each tag's absence is a label too, after all the tags."""

    rates: Matrix  # CSR, true labels by answers; a row adds up to 1
    sizes: Array  # the held-out texts behind each row; infinite where it is assumed that there are no errors
    is_measured: bool

    @staticmethod
    def of(model: Model) -> "ErrorRates":
        """A model with no held-out record, or edited since, is taken at its word."""
        n_labels, training = len(model.labels_), model.training
        cells = [
            cell
            for k, (found, false, missed, rest) in enumerate(training.tag_confusion)
            for no in [n_labels + k]
            for cell in ((k, k, found), (no, k, false), (k, no, missed), (no, no, rest))
        ] or training.confusion
        size = n_labels * (1 + model.gives_tags)
        true, answered, texts = np.array([] if model.is_edited else cells, float).reshape(-1, 3).T
        counts = sparse.csr_matrix((texts, (true.astype(int), answered.astype(int))), (size, size))
        sizes = np.bincount(true.astype(int), texts, size)
        # One more right answer for each label draws the rates of a small class towards no correction.
        rates = sparse.diags(1 / (sizes + 1)) @ (counts + sparse.identity(size))
        return ErrorRates(rates.tocsr(), np.where(sizes > 0, sizes + 1, np.inf), bool(len(texts)))

    def estimate(self, answers: Array, n_texts: Array) -> Estimates:
        """From how many of each set's texts got each label, shape (n_sets, n_labels), and the sets' sizes."""
        n_labels, n = answers.shape[1], np.maximum(n_texts, 1)[:, None]
        raw = answers / n
        if len(self.sizes) > n_labels:
            raw = np.hstack([raw, 1 - raw])
        shares = self._likeliest(raw)

        # An interval joins the noise in the count with that in the rates, for one label against the rest.
        recall, smoothed = self.rates.diagonal(), shares.clip(_TINY, 1 - _TINY)
        false_rate = (smoothed @ self.rates - smoothed * recall) / (1 - smoothed)
        gain = np.maximum(recall - false_rate, _TINY)
        spread = with_data(self.rates, self.rates.data * (1 - self.rates.data))
        of_rates = Z**2 * (shares**2 / self.sizes) @ spread
        low, high = (np.sqrt((bound - raw) ** 2 + of_rates) / gain for bound in wilson(raw, n))
        usual = (
            np.median(self.sizes[:n_labels][np.isfinite(self.sizes[:n_labels])]) if self.is_measured else 0
        )
        trusted = raw + (shares - raw) * usual**2 / (usual**2 + _HALF_TRUSTED**2)
        parts = trusted, (shares - low).clip(0, trusted), (shares + high).clip(trusted, 1), raw
        return Estimates(*(part[:, :n_labels] for part in parts))

    def _likeliest(self, raw: Array) -> Array:
        """By expectation-maximisation, which keeps every share between 0 and 1."""
        backward = self.rates.T.tocsr()
        seen = np.ascontiguousarray(raw.T)
        shares = seen
        for _ in range(_MOST_ROUNDS):
            before, shares = shares, shares * (self.rates @ (seen / (backward @ shares + _TINY)))
            if abs(shares - before).max(initial=0) < _SETTLED:
                break
        return shares.T
