"""Reduce a scan's significant tests to separate changes.

One event shows in many series and runs. So, as in a sequential scan, a test is kept only if it is still
significant once the stronger ones are allowed for.
"""

from dataclasses import dataclass, field

import numpy as np
from scipy.special import betainc

from termsift.core.arrays import Array
from termsift.linear.statistics import ALPHA
from termsift.monitoring.counting import NO_NOUN
from termsift.monitoring.fisher import Sample, log_p_higher
from termsift.monitoring.grid import WHOLE
from termsift.monitoring.scan import Candidates, Kind, Scan

# A group with this much of a change in the whole is its source.
_SOURCE_SHARE = 0.75
_MAX_CHANGES = 1000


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
    has_ended: bool  # whether the texts after its run are significantly nearer to the usual rate again
    also: list[int] = field(default_factory=list)  # the label's other subjects that differ in the same way


def find_changes(scan: Scan) -> list[Change]:
    """The strongest first. Changes over time come before differences between groups, and may explain them."""
    found = scan.candidates()
    higher, lower = scan.slots_of(found)
    is_high = found.kind == "high"
    # Each slot's texts, scaled by how much the changes so far raise the candidate's rate there.
    exposure = scan.texts[scan.groups[found.series]]
    log_p = found.log_p.copy()
    is_open = np.ones(len(log_p), bool)

    changes: list[Change] = []
    while is_open.any() and len(changes) < _MAX_CHANGES:
        is_next = is_open & ~is_high if (is_open & ~is_high).any() else is_open
        strongest = int(np.where(is_next, log_p.round(6), np.inf).argmin())
        chosen = _source_of(scan, found, strongest, is_open)
        cause = found.take(chosen)
        changes.append(_as_change(scan, cause, higher[chosen], lower[chosen]))
        is_open[chosen] = False

        lifts = _lifts(scan, cause, found)
        affected = np.flatnonzero(is_open & (lifts != 0))
        exposure[affected] *= 1 + lifts[affected, None] * higher[chosen]
        retested = found.take(affected)
        own_exposure = (exposure[affected] * higher[affected]).sum(axis=1)
        other_exposure = (exposure[affected] * lower[affected]).sum(axis=1)
        other_exposure = np.where(is_high[affected], retested.other_texts, other_exposure)
        # The conditional binomial test of two Poisson rates.
        p_values = betainc(
            retested.hits, retested.other_hits + 1, own_exposure / (own_exposure + other_exposure)
        )
        is_open[affected] = p_values < retested.level
        log_p[affected] = np.log(p_values + 1e-300)
    return changes


def headlines(changes: list[Change]) -> list[Change]:
    """The changes to report. Subjects that move with a stronger change of their label go into its `also`."""
    rising = {(change.group, change.label, change.noun) for change in changes if change.kind == "rise"}
    reported: list[Change] = []
    for change in changes:
        stronger = next((one for one in reported if _move_together(one, change)), None)
        if stronger and change.noun not in (NO_NOUN, stronger.noun):
            if change.noun not in stronger.also:
                stronger.also.append(change.noun)
        elif change.kind != "high" or (change.group, change.label, change.noun) not in rising:
            reported.append(change)
    return reported


def _move_together(first: Change, second: Change) -> bool:
    is_alike = (first.kind, first.group, first.label) == (second.kind, second.group, second.label)
    return is_alike and bool((first.inside & second.inside).any())


def _source_of(scan: Scan, found: Candidates, position: int, is_open: Array) -> int:
    """The position of the same test in a group that accounts for most of this one, or else its own."""
    test = found.take(position)
    is_in_a_group = (scan.in_whole[found.series] == test.series) & (found.series != test.series)
    is_same_run = (found.kind == test.kind) & (found.start == test.start) & (found.stop == test.stop)
    is_part = is_open & is_in_a_group & is_same_run
    excess_hits = found.hits - found.texts * found.other_hits / found.other_texts
    largest = int(np.where(is_part, excess_hits, 0).argmax())
    is_source = is_part[largest] and excess_hits[largest] >= _SOURCE_SHARE * excess_hits[position]
    return largest if is_source else position


def _as_change(scan: Scan, test: Candidates, higher: Array, lower: Array) -> Change:
    group = int(scan.groups[test.series])
    inside, outside = (lower, higher) if test.kind == "fall" else (higher, lower)
    is_after = np.arange(len(inside)) > np.flatnonzero(inside)[-1]
    hits = scan.hits[test.series].toarray()[0]

    def since_start(slots: Array) -> Sample:
        slots = slots & (inside | is_after)
        return Sample(hits @ slots, scan.texts[group] @ slots)

    has_later_texts = (outside & is_after).any()
    has_ended = has_later_texts and log_p_higher(since_start(higher), since_start(lower)) < np.log(ALPHA)
    return Change(
        kind=test.kind.item(),
        group=group,
        label=int(scan.labels[test.series]),
        noun=int(scan.nouns[test.series]),
        inside=inside,
        outside=outside,
        log_p=float(test.log_p + np.log(ALPHA / test.level)),
        has_ended=bool(has_ended),
    )


def _lifts(scan: Scan, cause: Candidates, found: Candidates) -> Array:
    """By what part of itself each candidate's rate would grow with the `cause`, shape (n_tests,).

    A series inside the cause's grows as that does, and one around it by less. Other classes make room.
    """
    group, groups = scan.groups[cause.series], scan.groups[found.series]
    label, labels = scan.labels[cause.series], scan.labels[found.series]
    noun, nouns = scan.nouns[cause.series], scan.nouns[found.series]
    cause_baseline = (cause.other_hits + 0.5) / (cause.other_texts + 1)
    baselines = (found.other_hits + 0.5) / (found.other_texts + 1)
    group_sizes = scan.texts.sum(axis=1)
    dilution = np.minimum(group_sizes[group] / group_sizes[groups], 1)

    # The lift for each unit of the cause's own rise.
    is_inside = (group == WHOLE) & (nouns == noun)
    of_related = np.where(is_inside, 1 / cause_baseline, np.minimum(1 / cause_baseline, dilution / baselines))
    of_rivals = 0 if scan.counts.model.gives_tags else -dilution / (1 - cause_baseline)
    shares_texts = (nouns == noun) | (nouns == NO_NOUN) | (noun == NO_NOUN)
    factors = np.where(labels == label, np.where(shares_texts, of_related, 0), of_rivals)
    lifts = factors * (cause.hits / cause.texts - cause_baseline)

    columns = scan.counts.grid.column_of
    is_other_column = (columns != columns[group])[groups]
    groups_overlap = (groups == group) | (is_other_column & (found.kind != "high"))
    return np.where(groups_overlap, lifts.clip(min=-0.999), 0)
