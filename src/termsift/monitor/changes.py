"""Find the counts that differ by more than chance, with a scan statistic (Kulldorff, 1997).

A series is a label, or a subject of it, in one group or in all the texts. Each run of periods is set against
the rest of its series, and each group against the others, by Fisher's test. These can be millions of tests,
and they share one 5% chance of a false finding (weighted Bonferroni). Copies of a text count once.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain
from typing import Literal, NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import betainc, gammaln, ndtri

from termsift.core.arrays import Array
from termsift.explore.grouping import MAX_CELLS
from termsift.linear.statistics import ALPHA, ratio
from termsift.model.model import Model
from termsift.monitor.census import FIRST_LABEL, NO_NOUN, TEXTS, Census
from termsift.monitor.grid import EARLIER, WHOLE

Kind = Literal["rise", "fall", "high"]

# A class that had over this share of the training texts is the usual one, and only mirrors the others.
_USUAL_SHARE = 0.6
FALSE_ALARMS = 0.05
# How the chance is shared among the kinds of finding. A rise is what people most need to hear of.
_RISES, _FALLS = 0.8, 0.1
# A series' part grows with its texts, up to this many, which are enough to show a change. The subjects of the
# usual class get less.
_FULL_WEIGHT_TEXTS, _USUAL_WEIGHT = 50, 0.1
# In a very large file any difference is beyond chance. Under this odds ratio it is not worth a reader's time.
_LEAST_ODDS_RATIO = 1.25
# A group with this much of a change in the whole is its source.
_SOURCE_SHARE = 0.75
# A group's baseline agrees with the others' if it is within one standard error, of at least this many texts.
_AGREEING_TEXTS = 10
_FEWEST_TEXTS, _POWER = 4, 0.8
_TESTS_AT_ONCE, _MOST_CANDIDATES, _MOST_CHANGES = 500_000, 20_000, 1_000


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
    has_ended: bool  # whether the texts after its run are surely nearer to the usual rate again
    also: list[int] = field(default_factory=list)  # the label's other subjects that differ in the same way


class _Candidates(NamedTuple):
    """Tests that passed. Every array has shape (n_tests,). The table has the higher rate first."""

    kind: Array
    series: Array
    start: Array  # of the run, in the timeline
    stop: Array
    log_p: Array
    level: Array  # the test's part of the chance of a false finding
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
        self.is_usual = np.isin(self.labels, usual_classes(model))
        weights = np.minimum(self.totals / _FULL_WEIGHT_TEXTS, 1) ** 2
        weights[self.is_usual] *= _USUAL_WEIGHT * ~is_label[self.is_usual]
        self.levels, self.runs = FALSE_ALARMS * ratio(weights, weights.sum()), _runs(self.timeline)

    def changes(self) -> list[Change]:
        """The strongest first, and changes over time before differences between groups.

        One event shows in many series and runs. So, as in a sequential scan, a candidate is kept only if it
        still passes its test once the stronger ones are allowed for.
        """
        found = _Candidates(*[np.empty(0, int)] * len(_Candidates._fields))
        for passed in self._tests():
            found = _Candidates(*map(np.append, found, passed))
            # Of two classes, one's fall is the other's rise, and as strong.
            order = np.lexsort((found.kind == "fall", found.log_p.round(6), found.kind == "high"))
            found = found.at(order[: min(_MOST_CANDIDATES, MAX_CELLS // self.texts.shape[1])])
        higher, lower = self._sides(found)
        expected, is_open = self.texts[self.groups[found.series]], np.ones(len(higher), bool)
        # Differences between groups wait for the changes over time, which may explain them.
        ranks, waits, changes = found.log_p.copy(), (found.kind == "high") * 1e12, list[Change]()
        while is_open.any() and len(changes) < _MOST_CHANGES:
            one = found.at(first := self._source(found, is_open, np.where(is_open, ranks + waits, np.inf)))
            changes.append(self._change(one, higher[first], lower[first]))
            is_open[first] = False

            lifts = self._lifts(one, found) * is_open
            echoes = found.at(at := np.flatnonzero(lifts))
            expected[at] *= 1 + lifts[at, None] * higher[first]
            own, other = ((expected[at] * side[at]).sum(axis=1) for side in (higher, lower))
            other = np.where(echoes.kind == "high", echoes.other_texts, other)
            tail = betainc(echoes.hits, echoes.other_hits + 1, own / (own + other))
            is_open[at], ranks[at] = tail < echoes.level, np.log(tail + 1e-300)
        return changes

    def compare(self, inside: Array, outside: Array, rates: Array) -> tuple[Array, Array]:
        """Whether each label differs between two masks of slots, and the rise that is found 4 times in 5.

        That is the share that it must reach from its usual one in `rates`, by Cohen's h. All are (n_labels,).
        """
        series = np.flatnonzero((self.groups == WHOLE) & (self.nouns == NO_NOUN))
        a, b, levels = table = np.zeros((3, len(rates)))
        hits = self.hits[series]
        table[:, self.labels[series]] = hits @ inside, hits @ outside, self.levels[series]
        levels = np.where(levels, levels, levels.max() or FALSE_ALARMS) * self.runs["rise"][2].max()
        n, m = self.texts[WHOLE] @ inside, self.texts[WHOLE] @ outside
        log_p = np.minimum(FourfoldTable(a, n, b, m).log_p(), FourfoldTable(b, m, a, n).log_p())
        angle = np.arcsin(np.sqrt(rates)) + (ndtri(_POWER) - ndtri(levels)) * np.sqrt(1 / n + 1 / m) / 2
        least = _LEAST_ODDS_RATIO * rates / (1 + (_LEAST_ODDS_RATIO - 1) * rates)
        return log_p < np.log(levels), np.maximum(np.sin(angle.clip(max=np.pi / 2)) ** 2, least)

    def _tests(self) -> Iterator[_Candidates]:
        tested = np.flatnonzero((self.levels > 0) & (self.totals >= _FEWEST_TEXTS))
        size = len(self.runs["rise"][0]) + self.texts.shape[1]
        for series in np.array_split(tested, len(tested) * size // _TESTS_AT_ONCE + 1):
            groups = self.groups[series]
            hits = self.hits[series].toarray(), self.hits[self.in_whole[series]].toarray()
            own = np.array([hits[0], self.texts[groups]]) * self.usable[groups]
            shared = self.usable[groups] & self.usable[WHOLE]
            others = (np.array([hits[1], self.texts[WHOLE] * shared]) - own) * shared
            (inside, outside), (_, borrowed) = (self._split("rise", counts) for counts in (own, others))
            yield self._passing("rise", series, inside, outside, borrowed)
            yield self._passing("fall", series, *self._split("fall", own)[::-1])
            slots = shared & self.census.grid.new & ~self.is_usual[series, None]
            sides = ((counts * slots).sum(axis=2, keepdims=True) for counts in (own, others))
            yield self._passing("high", series, *sides)

    def _split(self, kind: Kind, counts: Array) -> tuple[Array, Array]:
        """From counts (2, n_series, n_slots), those inside each run and outside it, (2, n_series, n_runs)."""
        sums = np.pad(counts[:, :, self.timeline].cumsum(axis=2), ((0, 0), (0, 0), (1, 0)))
        inside = sums[:, :, self.runs[kind][1]] - sums[:, :, self.runs[kind][0]]
        return inside, sums[:, :, -1:] - inside

    def _passing(self, kind: Kind, series: Array, *sides: Array) -> _Candidates:
        """The tests that pass, of the higher side against the lower, each as from `_split`.

        A third is the other groups' baseline, which is borrowed where it agrees with ours (test-then-pool).
        """
        is_large = FourfoldTable(*sides[0], *sides[1]).odds_ratio() >= _LEAST_ODDS_RATIO
        rows, runs = (is_large & (sides[0][1] >= 1) & (sides[1][1] >= 1)).nonzero()
        higher, lower, *more = (side[:, rows, runs] for side in sides)
        pooled = lower + sum(more)
        expected = lower[1] * pooled[0] / pooled[1]
        agrees = (lower[0] - expected) ** 2 <= expected * (1 - lower[1] / pooled[1])
        starts, stops, weights = (part[runs] for part in self.runs[kind])
        log_p = FourfoldTable(
            *higher, *np.where(agrees & (expected >= _AGREEING_TEXTS), pooled, lower)
        ).log_p()
        levels, kinds = self.levels[series[rows]] * weights, np.full(len(rows), kind)
        tests = _Candidates(kinds, series[rows], starts, stops, log_p, levels, *higher, *lower)
        return tests.at(log_p < np.log(levels))

    def _sides(self, found: _Candidates) -> Array:
        """The masks of the slots behind each one's higher rate and its lower, shape (2, n_tests, n_slots)."""
        kind, start, stop = (part[:, None] for part in (found.kind, found.start, found.stop))
        places = np.full(self.texts.shape[1], -1)
        places[self.timeline] = np.arange(len(self.timeline))
        is_higher = ((start <= places) & (places < stop)) ^ (kind == "fall")
        sides = np.array([is_higher, ~is_higher]) & (places >= 0)
        sides = np.where(kind == "high", self.usable[WHOLE] & self.census.grid.new, sides)
        return sides & self.usable[self.groups[found.series]]

    def _source(self, found: _Candidates, is_open: Array, ranks: Array) -> int:
        """The position of the strongest open candidate, or of the same test in a group that is behind it."""
        one = found.at(first := int(ranks.round(6).argmin()))
        is_part = is_open & (self.in_whole[found.series] == one.series) & (found.series != one.series)
        is_part &= (found.kind == one.kind) & (found.start == one.start) & (found.stop == one.stop)
        excess = found.hits - found.texts * found.other_hits / found.other_texts
        best = int((excess * is_part).argmax())
        return best if is_part[best] and excess[best] >= _SOURCE_SHARE * excess[first] else first

    def _change(self, one: _Candidates, higher: Array, lower: Array) -> Change:
        group, label, noun = (int(part[one.series]) for part in (self.groups, self.labels, self.nouns))
        inside, outside = (lower, higher) if one.kind == "fall" else (higher, lower)
        counts = np.array([self.hits[one.series].toarray()[0], self.texts[group]])
        after = np.arange(len(inside)) > np.flatnonzero(inside)[-1]
        sides = (counts @ (side & (inside | after)) for side in (higher, lower))
        has_ended = (outside & after).any() and FourfoldTable(*chain(*sides)).log_p() < np.log(ALPHA)
        log_p = float(one.log_p + np.log(FALSE_ALARMS / one.level))
        return Change(one.kind.item(), group, label, noun, inside, outside, log_p, bool(has_ended))

    def _lifts(self, cause: _Candidates, found: _Candidates) -> Array:
        """By what part of itself each candidate's rate would grow with the `cause`, shape (n_tests,).

        A series inside the cause's grows as that does, and one around it by less. Other classes make room.
        """
        group, label, noun = (part[cause.series] for part in (self.groups, self.labels, self.nouns))
        groups, labels, nouns = (part[found.series] for part in (self.groups, self.labels, self.nouns))
        low, lows = ((part.other_hits + 0.5) / (part.other_texts + 1) for part in (cause, found))
        is_related = (labels == label) & ((nouns == noun) | (nouns == NO_NOUN) | (noun == NO_NOUN))
        is_rival = (labels != label) & (not self.census.model.gives_tags)
        columns, sizes = self.census.grid.column_of, self.texts.sum(axis=1)
        parts = np.minimum(sizes[group] / sizes[groups], 1)
        own = np.where((group == WHOLE) & (nouns == noun), 1 / low, np.minimum(1 / low, parts / lows))
        lifts = (cause.hits / cause.texts - low) * (is_related * own - is_rival * parts / (1 - low))
        overlaps = (groups == group) | ((columns != columns[group])[groups] & (found.kind != "high"))
        return lifts.clip(min=-0.999) * overlaps


def _runs(timeline: Array) -> dict[Kind, tuple[Array, Array, Array]]:
    """For each kind: where its runs start and stop in the timeline, and their parts of a series' chance.

    A run is any that lasts to the end, or one of at most half the timeline. Long ones are taken on a coarser
    grid, and weigh less, since they overlap more.
    """
    n = len(timeline)
    runs = {(start, n) for start in range(1, n)}
    for length in {round(1.3**power) for power in range(30)} & set(range(n // 2 + 1)):
        runs |= {(start, start + length) for start in range(0, n - length, max(length // 4, 1))}
    starts, stops = np.array(sorted(runs), int).reshape(-1, 2).T
    # A short high start is a spike that has ended, and a long one is where a fall began.
    half = 0 if EARLIER in timeline else n / 2
    rises, falls = (starts > 0) | (stops < half), (starts > 0) & ((stops < n) | (starts >= half))
    weights = 1 / (stops - starts) ** 2
    return {
        "rise": (starts[rises], stops[rises], _RISES * weights[rises] / weights[rises].sum()),
        "fall": (starts[falls], stops[falls], _FALLS * weights[falls] / weights[falls].sum()),
        "high": (np.array([0]), np.array([n]), np.array([1 - _RISES - _FALLS])),
    }


def usual_classes(model: Model) -> Array:
    return np.flatnonzero((model.priors_ > _USUAL_SHARE) & (not model.gives_tags))


def headlines(changes: list[Change]) -> list[Change]:
    """The changes that are news. Subjects that move with a stronger change of their label are its `also`."""
    heads: list[Change] = []
    rising = {(change.group, change.label, change.noun) for change in changes if change.kind == "rise"}
    for change in changes:
        key = change.kind, change.group, change.label
        same = (one for one in heads if (one.kind, one.group, one.label) == key)
        head = next((one for one in same if one.inside @ change.inside), None)
        if head and change.noun not in (NO_NOUN, head.noun):
            head.also += [change.noun] * (change.noun not in head.also)
        elif change.kind != "high" or (change.group, change.label, change.noun) not in rising:
            heads.append(change)
    return heads


def _log_choose(n: Array, k: Array) -> Array:
    return gammaln(n + 1) - gammaln(k + 1) - gammaln(n - k + 1)
