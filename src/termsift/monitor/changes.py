"""Find the counts that differ by more than chance: from earlier texts, or from other groups.

Every label and every subject is tested in every group, which can be millions of tests. They share one 5%
chance of a false finding between them (weighted Bonferroni), so more groups bring no more false ones.
"""

from collections import defaultdict
from dataclasses import dataclass, field
from itertools import chain
from typing import Literal, NamedTuple

import numpy as np
from scipy.special import gammaln

from termsift.core.arrays import Array
from termsift.monitor.census import EARLIER, FIRST_PERIOD, NO_NOUN, UNDATED, WHOLE, Census

# A class that had over this share of the training texts is the usual one.
USUAL_SHARE = 0.6

_FALSE_ALARMS = 0.05
# A change may have begun in any of the last few periods.
_ONSETS = 6
# How that chance is shared. A rise matters more than a fall, a label more than one of its subjects, and the
# subjects of the usual class least. A test's part grows with its texts, up to where a change could be shown.
_KIND_WEIGHTS = {"rise": 1.0, "fall": 0.15, "high": 0.15}
_LABEL_WEIGHT, _USUAL_WEIGHT = 5, 0.25
_EARLIER_ONSET_WEIGHT = 0.05
_FULL_WEIGHT_TEXTS = 50
_FEWEST_TEXTS = 4
# In a very large file any difference is beyond chance. Under this odds ratio it is not worth a reader's time.
_LEAST_ODDS_RATIO = 1.25
# For checks that only ever remove a finding, which need no correction.
_LOG_PLAIN_LEVEL = np.log(0.01)

Kind = Literal["rise", "fall", "high"]


class FourfoldTable(NamedTuple):
    """`hits` of `texts` on the side that is asked about, and the same on the side that it is set against."""

    hits: Array
    texts: Array
    other_hits: Array
    other_texts: Array

    def log_p(self) -> Array:
        """Fisher's one-sided test that the first side's rate is the higher.

        The tail's terms shrink ever faster, so a geometric series bounds it, and closely where it is small.
        """
        a, n, b, m = (np.asarray(part, float) for part in self)
        first = _log_choose(n, a) + _log_choose(m, b) - _log_choose(n + m, a + b)
        ratio = b * (n - a) / ((a + 1) * (m - b + 1))
        return np.where(ratio < 1, np.minimum(first - np.log1p(-ratio.clip(max=1 - 1e-12)), 0), 0)

    def odds_ratio(self) -> Array:
        a, n, b, m = self
        return (a + 0.5) * (m - b + 0.5) / ((n - a + 0.5) * (b + 0.5))

    def towards(self, kind: Kind) -> "FourfoldTable":
        """With the sides such that a difference of this kind makes the first one higher."""
        return FourfoldTable(*self[2:], *self[:2]) if kind == "fall" else self

    def less(self, part: "FourfoldTable") -> "FourfoldTable":
        return FourfoldTable(*(whole - own for whole, own in zip(self, part, strict=True)))

    @property
    def excess(self) -> Array:
        """The hits beyond those that the other side's rate would give."""
        return self.hits - self.texts * self.other_hits / np.maximum(self.other_texts, 1)


@dataclass
class Change:
    """A label, or a subject of it, whose rate in a group stands out."""

    kind: Kind  # "high" is against the other groups, and the others against earlier texts
    group: int
    label: int
    noun: int
    onset: int  # the first slot that counts as recent
    table: FourfoldTable
    log_p: float  # allowing for all the tests
    also: list[int] = field(default_factory=list)  # the label's other subjects that differ in the same way


def find_changes(census: Census, priors: Array | None) -> list[Change]:
    """The strongest first, and changes over time before differences between groups.

    `priors` are those of classes that exclude one another, and None for tags.
    """
    strongest: dict[tuple[Kind, int, int, int], Change] = {}
    for change in sorted(_significant(census, priors), key=lambda change: change.log_p):
        strongest.setdefault((change.kind, change.group, change.label, change.noun), change)
    own = [change for change in strongest.values() if not _follows_its_label(census, change)]
    return sorted(_where_they_are(census, own), key=lambda change: (change.kind == "high", change.log_p))


def one_for_each_label(changes: list[Change]) -> list[Change]:
    """Subjects that move together in a group are one piece of news, and so is their label's share."""
    related = defaultdict(list)
    for change in changes:
        related[change.kind, change.group, change.label].append(change)
    heads = []
    for members in related.values():
        subjects = [change for change in members if change.noun != NO_NOUN]
        head = next((change for change in members if change.noun == NO_NOUN), members[0])
        # A subject that accounts for most of its label's change says more than the label does.
        if subjects and 2 * abs(subjects[0].table.excess) >= abs(head.table.excess):
            head = subjects[0]
        head.also = [change.noun for change in subjects if change is not head]
        heads.append(head)
    return heads


def _significant(census: Census, priors: Array | None) -> list[Change]:
    keys, by_slot = census.by_slot
    groups, features = np.divmod(keys, census.hits.shape[1])
    is_label = features < census.n_labels
    labels, nouns = np.divmod(features - census.n_labels, max(census.n_nouns, 1))
    labels, nouns = np.where(is_label, features, labels), np.where(is_label, NO_NOUN, nouns)

    # The usual class only mirrors the others. Of two even ones, one's fall is the other's rise.
    is_usual = np.zeros(census.n_labels, bool)
    if priors is not None:
        is_usual[: len(priors)] = priors > USUAL_SHARE
    is_mirror = is_label & is_usual[labels]
    is_even_pair = priors is not None and len(priors) == 2 and not is_usual.any()
    asked: dict[Kind, Array] = {
        "rise": ~is_mirror,
        "fall": ~is_mirror & ~(is_label & is_even_pair),
        "high": ~is_usual[labels] & (groups != WHOLE),
    }

    tests: list[tuple[Kind, int, FourfoldTable, float]] = []
    for place, onset in enumerate(_onsets(census)):
        table = FourfoldTable(
            *(n for side in census.grid.sides(onset) for n in (by_slot @ side, (census.texts @ side)[groups]))
        )
        tests += [
            (kind, onset, table, 1 if place == 0 else _EARLIER_ONSET_WEIGHT) for kind in ("rise", "fall")
        ]
    new = census.grid.sides(UNDATED)[0]
    hits, texts = by_slot @ new, census.texts @ new
    whole = FourfoldTable(hits[np.searchsorted(keys, features)], texts[WHOLE], hits, texts[groups])
    tests.append(("high", UNDATED, FourfoldTable(*whole[2:], whole[0] - whole[2], whole[1] - whole[3]), 1))

    # The weights depend only on totals, which say nothing of how the hits are divided.
    weights, importance = [], np.where(is_label, _LABEL_WEIGHT, np.where(is_usual[labels], _USUAL_WEIGHT, 1))
    for kind, _, table, share in tests:
        total = table.hits + table.other_hits
        is_tested = asked[kind] & (total >= _FEWEST_TEXTS) & (table.texts > 0) & (table.other_texts > 0)
        size = np.minimum(total / _FULL_WEIGHT_TEXTS, 1) ** 2 * importance
        weights.append(is_tested * size * share * _KIND_WEIGHTS[kind])
    all_weights, found = sum(part.sum() for part in weights), []
    for (kind, onset, table, _), weight in zip(tests, weights, strict=True):
        tested = np.flatnonzero((weight > 0) & (table.towards(kind).odds_ratio() >= _LEAST_ODDS_RATIO))
        log_p = FourfoldTable(*(part[tested] for part in table)).towards(kind).log_p() - np.log(
            weight[tested] / all_weights
        )
        passing = log_p < np.log(_FALSE_ALARMS)
        for at, own in zip(tested[passing].tolist(), log_p[passing].tolist(), strict=True):
            where = int(groups[at]), int(labels[at]), int(nouns[at])
            found.append(Change(kind, *where, onset, FourfoldTable(*(part[at] for part in table)), own))
    return found


def _onsets(census: Census) -> list[int]:
    """The slots at which a change may have begun, the likeliest first."""
    latest = range(census.texts.shape[1] - 1, FIRST_PERIOD, -1)[:_ONSETS]
    return [UNDATED] * bool(census.texts[WHOLE, EARLIER]) + list(latest)


def _table(census: Census, change: Change, group: int, noun: int) -> FourfoldTable:
    """The same comparison, in another group or for another noun."""
    hits, texts = census.series(group, change.label, noun), census.texts[group]
    recent, before = census.grid.sides(change.onset)
    own = hits @ recent, texts @ recent
    if change.kind != "high":
        return FourfoldTable(*own, hits @ before, texts @ before)
    everywhere = census.series(WHOLE, change.label, noun) @ recent, census.texts[WHOLE] @ recent
    return FourfoldTable(*own, everywhere[0] - own[0], everywhere[1] - own[1])


def _follows_its_label(census: Census, change: Change) -> bool:
    """When there are more complaints, there are more about everything. That is no news of any one subject."""
    if change.noun == NO_NOUN:
        return False
    label = _table(census, change, change.group, NO_NOUN)
    within = FourfoldTable(change.table.hits, label.hits, change.table.other_hits, label.other_hits)
    return bool(within.towards(change.kind).log_p() > _LOG_PLAIN_LEVEL)


def _where_they_are(census: Census, changes: list[Change]) -> list[Change]:
    """A change in one group shows in the whole too, and one in the whole in each group. Keep its source."""
    local = defaultdict(list)
    for change in changes:
        if change.group != WHOLE:
            local[change.kind, change.label].append(change)
    everywhere = {
        (change.kind, change.label, change.noun): change
        for change in changes
        if change.group == WHOLE
        and all(
            _elsewhere(census, change, group).log_p() < _LOG_PLAIN_LEVEL
            for group in {other.group for other in local[change.kind, change.label]}
        )
    }
    rising = {(change.group, change.label, change.noun) for change in changes if change.kind == "rise"}

    def is_news(change: Change) -> bool:
        if change.kind == "high":
            return (change.group, change.label, change.noun) not in rising
        return (change.kind, change.label, change.noun) not in everywhere or bool(
            change.table.towards(change.kind).odds_ratio()
            > 2 * _elsewhere(census, change, change.group).odds_ratio()
        )

    return [*everywhere.values(), *filter(is_news, chain.from_iterable(local.values()))]


def _elsewhere(census: Census, change: Change, group: int) -> FourfoldTable:
    """The same comparison in all the texts but one group's."""
    whole, own = (_table(census, change, at, change.noun) for at in (WHOLE, group))
    return whole.less(own).towards(change.kind)


def _log_choose(n: Array, k: Array) -> Array:
    return gammaln(n + 1) - gammaln(k + 1) - gammaln(n - k + 1)
