"""Find the counts that differ by more than chance, with a scan statistic (Kulldorff, 1997).

A series is a label, or a subject of it, in one group or in all the texts. Each run of periods is set against
the rest of its series, and each group against the others, by Fisher's test. These can be millions of tests,
and they share one 5% chance of a false finding (weighted Bonferroni). Copies of a text count once.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import betainc, gammaln, ndtri

from termsift.core.arrays import Array
from termsift.linear.statistics import ALPHA, ratio
from termsift.monitor.census import EARLIER, FIRST_LABEL, NO_NOUN, TEXTS, WHOLE, Census

Kind = Literal["rise", "fall", "high"]

# A class that had over this share of the training texts is the usual one, and only mirrors the others.
USUAL_SHARE = 0.6
FALSE_ALARMS = 0.05
# How the chance is shared among the kinds of finding. A rise is what people most need to hear of.
_KIND_SHARES: dict[Kind, float] = {"rise": 0.8, "fall": 0.1, "high": 0.1}
# A series' part grows with its texts, up to this many, which are enough to show a change. The subjects of the
# usual class get less.
_FULL_WEIGHT_TEXTS, _USUAL_WEIGHT = 50, 0.1
# In a very large file any difference is beyond chance. Under this odds ratio it is not worth a reader's time.
_LEAST_ODDS_RATIO = 1.25
_FEWEST_TEXTS = 4
_POWER = 0.8
_TESTS_AT_ONCE = 500_000
_MOST_CANDIDATES, _MOST_CHANGES = 20_000, 1_000


class FourfoldTable(NamedTuple):
    """`hits` of `texts` on the side that is asked about, and the same on the side that it is set against."""

    hits: Array
    texts: Array
    other_hits: Array
    other_texts: Array

    def log_p(self) -> Array:
        """The log of Fisher's one-sided mid-p (Lancaster, 1961), that the first side's rate is the higher.

        The tail's terms shrink ever faster, so a geometric series bounds it, and closely where it is small.
        """
        a, n, b, m = (np.asarray(part, float) for part in self)
        first = _log_choose(n, a) + _log_choose(m, b) - _log_choose(n + m, a + b)
        step = b * (n - a) / ((a + 1) * (m - b + 1))
        return np.where(step < 1, np.minimum(first + np.log(1 / (1 - step.clip(max=1 - 1e-12)) - 0.5), 0), 0)

    def odds_ratio(self) -> Array:
        a, n, b, m = self
        return (a + 0.5) * (m - b + 0.5) / ((n - a + 0.5) * (b + 0.5))


@dataclass
class Change:
    """A series whose rate in some slots stands out. The masks have shape (n_slots,)."""

    kind: Kind  # "high" is against the other groups in the same slots
    group: int
    label: int
    noun: int
    inside: Array
    outside: Array
    log_p: float  # allowing for all the tests
    also: list[int] = field(default_factory=list)  # the label's other subjects that differ in the same way


class _Candidates(NamedTuple):
    """Tests that passed. Every array has shape (n_tests,). The table has the higher rate first."""

    kind: Array
    series: Array
    start: Array  # of the run, in the timeline
    stop: Array
    log_p: Array
    log_level: Array  # the test's part of the chance of a false finding
    hits: Array
    texts: Array
    other_hits: Array
    other_texts: Array

    def at(self, positions: Array | int) -> "_Candidates":
        return _Candidates(*(part[positions] for part in self))


class Scan:
    """The tests of a census. `usable` masks the cells that take part, shape (n_groups, n_slots)."""

    def __init__(self, census: Census, usable: Array) -> None:
        self.census, self.timeline, self.usable = census, census.timeline, usable
        model, n_slots = census.model, census.grid.n_slots
        self.texts = census.column(census.once, TEXTS)

        cells, n_labels = census.once[:, FIRST_LABEL:].tocoo(), len(model.labels_)
        groups, slots = np.divmod(cells.row.astype(int), n_slots)
        keys, series = np.unique(groups * cells.shape[1] + cells.col, return_inverse=True)
        self.hits = sparse.csr_matrix((cells.data, (series, slots)), (len(keys), n_slots))
        self.groups, features = np.divmod(keys, cells.shape[1])
        self.in_whole = np.searchsorted(keys, features)
        labels, nouns = np.divmod(features - n_labels, max(len(census.reader.nouns), 1))
        is_label = features < n_labels
        self.labels, self.nouns = np.where(is_label, features, labels), np.where(is_label, NO_NOUN, nouns)

        # The weights depend only on totals, which say nothing of how the hits are divided.
        self.totals = self.hits @ np.ones(n_slots)
        self.is_usual = np.isin(self.labels, np.flatnonzero(model.priors_ > USUAL_SHARE)) & (
            not model.gives_tags
        )
        weights = np.minimum(self.totals / _FULL_WEIGHT_TEXTS, 1) ** 2
        weights[self.is_usual] *= _USUAL_WEIGHT * ~is_label[self.is_usual]
        self.weights = ratio(weights, weights.sum())

    @cached_property
    def runs(self) -> dict[Kind, tuple[Array, Array, Array]]:
        """For rises and for falls: where each run starts and stops in the timeline, and its weight.

        A run is any that lasts to the end, or one of at most half the timeline. Long ones are taken on a
        coarser grid, and weigh less, since they overlap more.
        """
        n = len(self.timeline)
        lengths = {round(1.3**power) for power in range(30)}
        runs = {(start, n) for start in range(1, n)} | {
            (start, start + length)
            for length in lengths
            for start in range(0, n - length, max(length // 4, 1))
            if 2 * length <= n
        }
        starts, stops = np.array(sorted(runs), int).reshape(-1, 2).T
        # A short high start is a spike that has ended, and a long one is where a fall began.
        is_short = (2 * np.where(starts, starts, stops) < n) & (EARLIER not in self.timeline)
        asked: dict[Kind, Array] = {
            "rise": (starts > 0) | is_short,
            "fall": (starts > 0) & ~(is_short & (stops == n)),
        }
        weights = 1 / (stops - starts) ** 2
        return {
            kind: (starts[own], stops[own], weights[own] / weights[own].sum()) for kind, own in asked.items()
        }

    def changes(self) -> list[Change]:
        """The strongest first, and changes over time before differences between groups.

        One event shows in many series and runs. So, as in the sequential scan (Zhang and others, 2010), a
        candidate is kept only if it still passes its test once the stronger ones are allowed for.
        """
        found = _Candidates(*[np.empty(0, int)] * len(_Candidates._fields))
        for passed in self._tests():
            found = _Candidates(*map(np.append, found, passed))
            # Of two classes, one's fall is the other's rise, and as strong.
            order = np.lexsort((found.kind == "fall", found.log_p.round(6), found.kind == "high"))
            found = found.at(order[: min(_MOST_CANDIDATES, 10 * _TESTS_AT_ONCE // self.texts.shape[1])])
        higher, lower = self._sides(found)
        expected, is_open = self.texts[self.groups[found.series]], np.ones(len(higher), bool)
        changes: list[Change] = []
        while is_open.any() and len(changes) < _MOST_CHANGES:
            one = found.at(first := int(is_open.argmax()))
            sides = (lower[first], higher[first]) if one.kind == "fall" else (higher[first], lower[first])
            where = (int(part[one.series]) for part in (self.groups, self.labels, self.nouns))
            log_p = float(one.log_p - one.log_level + np.log(FALSE_ALARMS))
            changes.append(Change(str(one.kind), *where, *sides, log_p))  # type: ignore[arg-type, call-arg]
            is_open[first] = False

            lifts = self._lifts(one, found) * is_open
            echoes = found.at(at := np.flatnonzero(lifts))
            expected[at] *= 1 + lifts[at, None] * higher[first]
            own, other = ((expected[at] * side[at]).sum(axis=1) for side in (higher, lower))
            other = np.where(echoes.kind == "high", echoes.other_texts, other)
            tail = betainc(echoes.hits, echoes.other_hits + 1, own / (own + other))
            is_open[at] = tail < np.exp(echoes.log_level)
        return changes

    def compare_labels(self, inside: Array, outside: Array) -> tuple[Array, Array]:
        """For each label in all the texts, shape (n_labels,) each: whether it differs between two masks of
        slots by more than chance, and the share inside that would be found four times in five (Cohen's h).
        """
        series = np.flatnonzero((self.groups == WHOLE) & (self.nouns == NO_NOUN))
        a, b, weights = np.zeros((3, len(self.census.model.labels_)))
        for part, values in ((a, self.hits @ inside), (b, self.hits @ outside), (weights, self.weights)):
            part[self.labels[series]] = values[series]
        n, m = self.texts[WHOLE] @ inside, self.texts[WHOLE] @ outside
        levels = (
            FALSE_ALARMS * np.where(weights, weights, self.weights.max() or 1) * self.runs["rise"][2].max()
        )
        levels *= _KIND_SHARES["rise"]
        differs = np.minimum(FourfoldTable(a, n, b, m).log_p(), FourfoldTable(b, m, a, n).log_p()) < np.log(
            levels
        )

        rate = (b + 0.5) / (m + 1)
        angle = np.arcsin(np.sqrt(rate)) + (ndtri(_POWER) - ndtri(levels)) * np.sqrt(1 / n + 1 / m) / 2
        least = _LEAST_ODDS_RATIO * rate / (1 + (_LEAST_ODDS_RATIO - 1) * rate)
        return differs, np.maximum(np.sin(angle.clip(max=np.pi / 2)) ** 2, least)

    def has_ended(self, change: Change) -> bool:
        """Whether the texts after its run are surely nearer to the usual rate again."""
        hits = self.census.column(self.census.once, self.census.feature(change.label, change.noun))[
            change.group
        ]
        after = change.outside & (np.arange(len(hits)) > np.flatnonzero(change.inside)[-1])
        sides = [(hits @ side, self.texts[change.group] @ side) for side in (change.inside, after)]
        higher, lower = sides[::-1] if change.kind == "fall" else sides
        return bool(after.any() and FourfoldTable(*higher, *lower).log_p() < np.log(ALPHA))

    def _tests(self) -> Iterator[_Candidates]:
        tested = np.flatnonzero((self.weights > 0) & (self.totals >= _FEWEST_TEXTS))
        size = len(self.runs["rise"][0]) + self.texts.shape[1]
        for series in np.array_split(tested, len(tested) * size // _TESTS_AT_ONCE + 1):
            groups, hits = self.groups[series], self.hits[series].toarray()
            counts = np.array([hits, self.texts[groups]]) * self.usable[groups]
            sums = np.pad(counts[:, :, self.timeline].cumsum(axis=2), ((0, 0), (0, 0), (1, 0)))
            for kind, (starts, stops, weights) in self.runs.items():
                inside = sums[:, :, stops] - sums[:, :, starts]
                sides = inside, sums[:, :, -1:] - inside
                higher, lower = sides if kind == "rise" else sides[::-1]
                yield self._passing(kind, series, starts, stops, weights, FourfoldTable(*higher, *lower))

            slots = self._shared_slots(groups) * ~self.is_usual[series, None]
            own = (counts * slots).sum(axis=2, keepdims=True)
            whole = self.hits[self.in_whole[series]].toarray(), self.texts[WHOLE]
            others = np.array([(part * slots).sum(axis=1, keepdims=True) for part in whole]) - own
            yield self._passing("high", series, *np.array([[0], [0], [1]]), FourfoldTable(*own, *others))

    def _passing(
        self, kind: Kind, series: Array, starts: Array, stops: Array, weights: Array, table: FourfoldTable
    ) -> _Candidates:
        """The tests that pass in a table whose parts have shape (n_series, n_runs)."""
        is_tested = (table.odds_ratio() >= _LEAST_ODDS_RATIO) & (
            np.minimum(table.texts, table.other_texts) >= 1
        )
        rows, runs = is_tested.nonzero()
        table = FourfoldTable(*(part[rows, runs] for part in table))
        levels = np.log(FALSE_ALARMS * _KIND_SHARES[kind] * self.weights[series[rows]] * weights[runs])
        tests = np.full(len(rows), kind), series[rows], starts[runs], stops[runs], table.log_p(), levels
        return _Candidates(*tests, *table).at(tests[-2] < levels)

    def _shared_slots(self, groups: Array) -> Array:
        """The masks in which each of these groups is set against the others, shape (n_groups, n_slots)."""
        return self.usable[groups] & self.usable[WHOLE] & self.census.grid.new

    def _sides(self, found: _Candidates) -> tuple[Array, Array]:
        """The masks of the slots behind each one's higher rate and its lower, shape (n_tests, n_slots)."""
        groups, places = self.groups[found.series], np.full(self.texts.shape[1], -1)
        places[self.timeline] = np.arange(len(self.timeline))
        is_higher = ((found.start[:, None] <= places) & (places < found.stop[:, None])) ^ (
            found.kind == "fall"
        )[:, None]
        is_high, compared = (found.kind == "high")[:, None], self.usable[groups] & (places >= 0)
        shared = self._shared_slots(groups)
        return np.where(is_high, shared, compared & is_higher), np.where(
            is_high, shared, compared & ~is_higher
        )

    def _lifts(self, cause: _Candidates, found: _Candidates) -> Array:
        """By what part of itself each candidate's rate would grow with the `cause`, shape (n_tests,).

        A series inside the cause's grows as that does, and one around it by less. Other classes make room.
        """
        columns = np.array([column for column, _ in self.census.grid.groups])
        group, label, noun = (part[cause.series] for part in (self.groups, self.labels, self.nouns))
        groups, labels, nouns = (part[found.series] for part in (self.groups, self.labels, self.nouns))
        high, low = cause.hits / cause.texts, (cause.other_hits + 0.5) / (cause.other_texts + 1)
        lows = (found.other_hits + 0.5) / (found.other_texts + 1)

        is_related = (labels == label) & ((nouns == noun) | (nouns == NO_NOUN) | (noun == NO_NOUN))
        is_rival = (labels != label) & (not self.census.model.gives_tags)
        lifts = (high - low) * (is_related / np.maximum(low, lows) - is_rival / (1 - low))
        sizes = self.texts.sum(axis=1)
        overlaps = (groups == group) | ((columns[groups] != columns[group]) & (found.kind != "high"))
        return lifts.clip(min=-0.999) * overlaps * np.minimum(sizes[group] / sizes[groups], 1)


def one_for_each_label(changes: list[Change]) -> list[Change]:
    """The changes less the subjects that move with a stronger one of their label, which has them as `also`."""
    heads: dict[tuple[Kind, int, int], list[Change]] = {}
    kept = []
    for change in changes:
        own = heads.setdefault((change.kind, change.group, change.label), [])
        head = next((other for other in own if (other.inside & change.inside).any()), None)
        if head is None or change.noun in (NO_NOUN, head.noun):
            own.append(change)
            kept.append(change)
        elif change.noun not in head.also:
            head.also.append(change.noun)
    return kept


def _log_choose(n: Array, k: Array) -> Array:
    return gammaln(n + 1) - gammaln(k + 1) - gammaln(n - k + 1)
