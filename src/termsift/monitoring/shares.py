"""Each label's share of any set of the counted texts, with its interval."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import brentq

from termsift.core.arrays import Array, Label, Matrix
from termsift.linear.statistics import ratio, wilson
from termsift.model.overlap import trace_noise
from termsift.monitoring.counting import NO_NOUN, TEXTS, TRAINED_ON, TextCounts
from termsift.monitoring.error_rates import MIN_HELD_OUT, ErrorRates, Proportion
from termsift.monitoring.grid import WHOLE
from termsift.monitoring.prediction_powered import SampleEstimate

# A figure is marked if over this share of its texts are under a warning of drift.
_MARKED_SHARE = 0.1
# The sketch of training's texts is believed beyond this many standard errors.
_SKETCH_ERRORS = 3.5
_DECIMALS = 6


@dataclass(frozen=True)
class ClassShares:
    """The class distribution of some texts."""

    name: str  # of a period or a group
    texts: int
    shares: dict[Label, float]
    intervals: dict[Label, tuple[float, float]]
    raw_shares: dict[Label, float]  # the predicted shares
    is_void: bool  # whether a warning of drift touches these figures


@dataclass(frozen=True)
class Rate:
    """How many of some texts get a label, or get it and name a subject.

    A label's `share` is as in `ClassShares`.
    """

    name: str  # of the period, if it is one
    count: int
    texts: int
    share: float
    interval: tuple[float, float]
    is_void: bool


class _Estimates(NamedTuple):
    """Every array has shape (n_sets, n_labels)."""

    shares: Array
    low: Array
    high: Array
    predicted: Array


class ShareEstimator:
    """Estimates for rows of `CountingGrid.sets`. `drifted` has each cell's rows that are under a warning."""

    def __init__(self, counts: TextCounts, drifted: Array) -> None:
        self.counts = counts
        self._drifted = drifted.ravel()
        self.labels: list[Label] = counts.model.labels_.tolist()
        self.errors = ErrorRates.of(counts.model)
        self.trained_on = _share_trained_on(counts)

    @property
    def corrects(self) -> bool:
        """Whether the shares allow for the model's errors. It hardly errs on texts that it was trained on."""
        return self.errors is not None and self.errors.can_correct and not self.trained_on

    def distributions(self, sets: Matrix, names: Sequence[str]) -> list[ClassShares]:
        return self._as_distributions(sets, names, self._estimate(sets))

    def whole(self, sample: SampleEstimate | None) -> ClassShares:
        """The distribution of all the new texts, by their labelled random sample if they have one."""
        sets = self.counts.grid.sets([WHOLE], self.counts.grid.new)
        estimates = self._estimate(sets)
        if sample:
            estimates = self._with_sample(estimates, sample)
        return self._as_distributions(sets, [""], estimates)[0]

    def rates(self, sets: Matrix, names: Sequence[str], label: int, noun: int) -> list[Rate]:
        """The rate of a label in each set or, with a `noun`, the predicted rate of that subject."""
        hits = (sets @ self.counts.rows[:, self.counts.feature(label, noun)]).toarray().ravel()
        sizes = self._sizes(sets)
        if noun == NO_NOUN:
            shares, low, high, _ = (part[:, label] for part in self._estimate(sets))
        else:
            shares = ratio(hits, sizes)
            low, high = wilson(shares, sizes)
        intervals = zip(_rounded(low), _rounded(high), strict=True)
        is_marked = self._is_marked(sets)
        return list(map(Rate, names, hits.tolist(), sizes.tolist(), _rounded(shares), intervals, is_marked))

    def _sizes(self, sets: Matrix) -> Array:
        return sets @ self.counts.texts.ravel()

    def _is_marked(self, sets: Matrix) -> list[bool]:
        return (sets @ self._drifted > _MARKED_SHARE * self._sizes(sets)).tolist()

    def _estimate(self, sets: Matrix) -> _Estimates:
        sizes = self._sizes(sets)[:, None]
        predicted = ratio((sets @ self.counts.predictions).toarray(), sizes)
        if self.errors is None:
            low, high = wilson(predicted, sizes)
            return _Estimates(predicted, low, high, predicted)
        shares = predicted
        if self.corrects:
            adjusted = self.errors.adjusted(predicted)
            shares = ratio(adjusted, adjusted.sum(axis=1, keepdims=True))
        low, high = self.errors.interval(Proportion(predicted, sizes))
        return _Estimates(shares, np.minimum(low, shares), np.maximum(high, shares), predicted)

    def _with_sample(self, by_model: _Estimates, sample: SampleEstimate) -> _Estimates:
        """The estimates for one set of texts, by their labelled random sample.

        A small sample's share is noisier than the predicted one. So the predicted share is moved only as far
        as the sample's interval, which brings it nearer to the truth whenever that interval holds.
        """
        low = np.where(sample.is_measured, sample.low, by_model.low)
        high = np.where(sample.is_measured, sample.high, by_model.high)
        n_on_rarer_side = sample.random_texts * np.minimum(sample.shares, 1 - sample.shares)
        start = np.where(n_on_rarer_side >= MIN_HELD_OUT, sample.shares, by_model.predicted)

        def excess(shift: float) -> float:
            return float((start + shift).clip(low, high).sum() - 1)

        can_sum_to_one = not self.counts.model.gives_tags and excess(-1) < 0 < excess(1)
        shift = brentq(excess, -1, 1) if can_sum_to_one else 0
        return _Estimates((start + shift).clip(low, high), low, high, by_model.predicted)

    def _as_distributions(
        self, sets: Matrix, names: Sequence[str], estimates: _Estimates
    ) -> list[ClassShares]:
        def by_label(values: list[Any]) -> dict[Label, Any]:
            return dict(zip(self.labels, values, strict=True))

        shares, low, high, predicted = map(_rounded, estimates)
        sizes, is_marked = self._sizes(sets).tolist(), self._is_marked(sets)
        return [
            ClassShares(
                name,
                sizes[at],
                shares=by_label(shares[at]),
                intervals=by_label(list(zip(low[at], high[at], strict=True))),
                raw_shares=by_label(predicted[at]),
                is_void=is_marked[at],
            )
            for at, name in enumerate(names)
        ]


def _share_trained_on(counts: TextCounts) -> float:
    """The share of the new texts that the model was trained on. It is 0 unless that is beyond doubt."""
    everything = counts.grid.sets([WHOLE], counts.grid.new)
    n_texts, traces = (everything @ counts.distinct[:, [TEXTS, TRAINED_ON]]).toarray()[0]
    share = traces / n_texts
    margin = _SKETCH_ERRORS * trace_noise(counts.model.training.sketch or [0]) / np.sqrt(n_texts)
    if share < margin:
        return 0.0
    return 1.0 if share > 1 - margin else round(float(share), 2)


def _rounded(values: Array) -> list[Any]:
    return values.round(_DECIMALS).tolist()
