"""Test every series of counts for a change, with a scan statistic (Kulldorff, 1997).

A series is a label, or a subject of it, in one group or in all the texts. Each run of periods is compared
with the rest of its series, and each group with the others, by Fisher's test. These can be millions of tests,
and they share one 5% chance of a false finding (weighted Bonferroni). Copies of a text count once.
"""

from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import ndtri

from termsift.core.arrays import Array
from termsift.explore.grouping import MAX_CELLS
from termsift.linear.statistics import ALPHA, ratio
from termsift.model.model import Model
from termsift.monitoring.counting import FIRST_LABEL, NO_NOUN, TextCounts
from termsift.monitoring.fisher import Sample, log_p_higher, odds_ratio
from termsift.monitoring.grid import EARLIER, WHOLE

Kind = Literal["rise", "fall", "high"]

# A class with over this share of the training texts only mirrors the others.
_MAJORITY_SHARE = 0.6
# Each kind's part of the significance level. A rise is what people most need to hear of.
_KIND_WEIGHTS = {"rise": 0.8, "fall": 0.1, "high": 0.1}
# A series' part grows with its texts up to this many, which are enough to show a change.
_FULL_WEIGHT_TEXTS = 50
_MAJORITY_SUBJECT_WEIGHT = 0.1
# In a very large file any difference is significant. Under this odds ratio it is not worth a reader's time.
_MIN_ODDS_RATIO = 1.25
# A group's baseline is pooled with the other groups' only if it is expected to have this many hits.
_MIN_POOLED_HITS = 10
_MIN_HITS = 4
_POWER = 0.8
_TESTS_AT_ONCE = 500_000
_MAX_CANDIDATES = 20_000


class Candidates(NamedTuple):
    """Significant tests. Every array has shape (n_tests,)."""

    kind: Array
    series: Array
    start: Array  # of the run, in the timeline
    stop: Array
    log_p: Array
    level: Array  # the test's part of the significance level
    hits: Array  # on the side with the higher rate
    texts: Array
    other_hits: Array  # on the side with the lower rate
    other_texts: Array

    def take(self, positions: Array | int) -> "Candidates":
        return Candidates(*(part[positions] for part in self))


class _Runs(NamedTuple):
    """Runs of consecutive slots of the timeline. Every array has shape (n_runs,)."""

    starts: Array
    stops: Array
    weights: Array  # each run's part of a series' significance level


class Scan:
    """The series of some counts, and their tests. The arrays about series have shape (n_series,)."""

    def __init__(self, counts: TextCounts) -> None:
        self.counts = counts
        self.texts = counts.distinct_texts
        n_labels, n_slots = len(counts.model.labels_), counts.grid.n_slots

        entries = counts.distinct[:, FIRST_LABEL:].tocoo()
        n_features = entries.shape[1]
        groups, slots = np.divmod(entries.row.astype(int), n_slots)
        keys, series = np.unique(groups * n_features + entries.col, return_inverse=True)
        self.hits = sparse.csr_matrix((entries.data, (series, slots)), (len(keys), n_slots))
        self.groups, features = np.divmod(keys, n_features)
        self.in_whole = np.searchsorted(keys, features)  # the same series in all the texts

        is_label = features < n_labels
        labels, nouns = np.divmod(features - n_labels, max(len(counts.reader.nouns), 1))
        self.labels = np.where(is_label, features, labels)
        self.nouns = np.where(is_label, NO_NOUN, nouns)

        # The weights depend only on totals, which say nothing of how the hits are divided.
        self._totals = self.hits @ np.ones(n_slots)
        self._is_majority = np.isin(self.labels, majority_classes(counts.model))
        weights = np.minimum(self._totals / _FULL_WEIGHT_TEXTS, 1) ** 2
        weights[self._is_majority] *= _MAJORITY_SUBJECT_WEIGHT
        weights[self._is_majority & is_label] = 0
        self._levels = ALPHA * ratio(weights, weights.sum())
        self._runs = _runs(counts.timeline)

    def candidates(self) -> Candidates:
        """The significant tests: changes over time, the strongest first, and then groups that stand out."""
        limit = min(_MAX_CANDIDATES, MAX_CELLS // self.counts.grid.n_slots)
        found = Candidates(*[np.empty(0, int)] * len(Candidates._fields))
        for more in self._test_in_steps():
            found = Candidates(*map(np.append, found, more))
            # Of two classes, one's fall is the other's rise, and as strong. The rise comes first.
            order = np.lexsort((found.kind == "fall", found.log_p.round(6), found.kind == "high"))
            found = found.take(order[:limit])
        return found

    def slots_of(self, found: Candidates) -> tuple[Array, Array]:
        """The masks of the slots behind each higher rate and each lower one, shape (n_tests, n_slots)."""
        grid, timeline = self.counts.grid, self.counts.timeline
        position = np.full(grid.n_slots, -1)
        position[timeline] = np.arange(len(timeline))
        inside = (found.start[:, None] <= position) & (position < found.stop[:, None])
        outside = (position >= 0) & ~inside

        is_fall = (found.kind == "fall")[:, None]
        higher, lower = np.where(is_fall, outside, inside), np.where(is_fall, inside, outside)
        higher[found.kind == "high"] = lower[found.kind == "high"] = grid.new
        return higher, lower

    def compare(self, now: Array, before: Array, rates: Array) -> tuple[Array, Array]:
        """Whether each label differs between two masks of slots, and the rise that is found 4 times in 5.

        That is the share that it must reach from its usual one in `rates`, by Cohen's h. All are (n_labels,).
        """
        series = np.flatnonzero((self.groups == WHOLE) & (self.nouns == NO_NOUN))

        def by_label(values: Array) -> Array:
            return np.bincount(self.labels[series], values, len(rates))

        first = Sample(by_label(self.hits[series] @ now), self.texts[WHOLE] @ now)
        second = Sample(by_label(self.hits[series] @ before), self.texts[WHOLE] @ before)
        levels = by_label(self._levels[series])
        levels[levels == 0] = levels.max() or ALPHA
        levels *= self._runs["rise"].weights.max()
        log_p = np.minimum(log_p_higher(first, second), log_p_higher(second, first))

        effect_size = (ndtri(_POWER) - ndtri(levels)) * np.sqrt(1 / first.texts + 1 / second.texts)
        angles = np.minimum(np.arcsin(np.sqrt(rates)) + effect_size / 2, np.pi / 2)
        worth_reporting = _MIN_ODDS_RATIO * rates / (1 + (_MIN_ODDS_RATIO - 1) * rates)
        return log_p < np.log(levels), np.maximum(np.sin(angles) ** 2, worth_reporting)

    def _test_in_steps(self) -> Iterator[Candidates]:
        tested = np.flatnonzero((self._levels > 0) & (self._totals >= _MIN_HITS))
        tests_per_series = len(self._runs["rise"].starts) + self.counts.grid.n_slots
        for series in np.array_split(tested, len(tested) * tests_per_series // _TESTS_AT_ONCE + 1):
            own = Sample(self.hits[series].toarray(), self.texts[self.groups[series]])
            whole_hits = self.hits[self.in_whole[series]].toarray()
            others = Sample(whole_hits - own.hits, self.texts[WHOLE] - own.texts)

            inside, outside = self._split("rise", own)
            _, others_outside = self._split("rise", others)
            yield self._significant("rise", series, inside, outside, _pooled(outside, others_outside))

            inside, outside = self._split("fall", own)
            yield self._significant("fall", series, outside, inside, inside)

            is_compared = self.counts.grid.new & ~self._is_majority[series, None]
            in_group, elsewhere = _total(own, is_compared), _total(others, is_compared)
            yield self._significant("high", series, in_group, elsewhere, elsewhere)

    def _split(self, kind: Kind, by_slot: Sample) -> tuple[Sample, Sample]:
        """From counts of shape (n_series, n_slots), those inside and outside each run, (n_series, n_runs)."""
        runs, inside, outside = self._runs[kind], [], []
        for counts in by_slot:
            running = np.pad(counts[:, self.counts.timeline].cumsum(axis=1), ((0, 0), (1, 0)))
            inside.append(running[:, runs.stops] - running[:, runs.starts])
            outside.append(running[:, -1:] - inside[-1])
        return Sample(*inside), Sample(*outside)

    def _significant(
        self, kind: Kind, series: Array, higher: Sample, lower: Sample, baseline: Sample
    ) -> Candidates:
        """The tests in which `higher` is well above `lower`, and significantly above `baseline`."""
        has_texts = (higher.texts >= 1) & (lower.texts >= 1)
        rows, runs = tests = np.nonzero(has_texts & (odds_ratio(higher, lower) >= _MIN_ODDS_RATIO))
        starts, stops, weights = self._runs[kind]
        found = Candidates(
            np.full(len(rows), kind),
            series[rows],
            starts[runs],
            stops[runs],
            log_p_higher(higher.take(tests), baseline.take(tests)),
            self._levels[series[rows]] * weights[runs],
            *higher.take(tests),
            *lower.take(tests),
        )
        return found.take(found.log_p < np.log(found.level))


def majority_classes(model: Model) -> Array:
    """The position of the class that most training texts had, if there is one."""
    return np.empty(0, int) if model.gives_tags else np.flatnonzero(model.priors_ > _MAJORITY_SHARE)


def _total(by_slot: Sample, slots: Array) -> Sample:
    return Sample(*((counts * slots).sum(axis=1, keepdims=True) for counts in by_slot))


def _pooled(own: Sample, others: Sample) -> Sample:
    """A group's baseline, with the other groups' added where they agree within one standard error."""
    both = Sample(own.hits + others.hits, own.texts + others.texts)
    expected = own.texts * ratio(both.hits, both.texts)
    variance = expected * (1 - ratio(own.texts, both.texts))
    is_pooled = ((own.hits - expected) ** 2 <= variance) & (expected >= _MIN_POOLED_HITS)
    return Sample(np.where(is_pooled, both.hits, own.hits), np.where(is_pooled, both.texts, own.texts))


def _runs(timeline: Array) -> dict[Kind, _Runs]:
    """The runs to test for each kind: any that lasts to the end, and those of at most half the timeline.

    Long ones are taken on a coarser grid, and weigh less, since they overlap more.
    """
    n = len(timeline)
    spans = {(start, n) for start in range(1, n)}
    lengths = {round(1.3**power) for power in range(30)}
    for length in (length for length in lengths if length <= n // 2):
        spans |= {(start, start + length) for start in range(0, n - length, max(length // 4, 1))}
    starts, stops = np.array(sorted(spans), int).reshape(-1, 2).T

    def runs_of(kind: Kind, is_tested: Array) -> _Runs:
        weights = 1 / (stops - starts)[is_tested] ** 2
        return _Runs(starts[is_tested], stops[is_tested], _KIND_WEIGHTS[kind] * weights / weights.sum())

    # A short high start is a spike that has ended, and a long one is where a fall began.
    half = 0 if EARLIER in timeline else n / 2
    return {
        "rise": runs_of("rise", (starts > 0) | (stops < half)),
        "fall": runs_of("fall", (starts > 0) & ((stops < n) | (starts >= half))),
        "high": _Runs(np.array([0]), np.array([n]), np.array([_KIND_WEIGHTS["high"]])),
    }
