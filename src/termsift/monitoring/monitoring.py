"""What is in the texts that come in: each class's share and subjects, what changed, and any drift."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from termsift.core.arrays import Label
from termsift.core.results import TableResult, columns_of, plain_data
from termsift.data.dataset import Dataset
from termsift.explore.quotes import Excerpt
from termsift.monitoring.changes import Change, find_changes, headlines
from termsift.monitoring.counting import NO_NOUN, TextCounts
from termsift.monitoring.drift import Fit, measure_drift
from termsift.monitoring.findings import Finding, Flood, describe_changes, find_floods
from termsift.monitoring.grid import EARLIER, FIRST_PERIOD, UNDATED, WHOLE
from termsift.monitoring.prediction_powered import estimate_from_sample
from termsift.monitoring.scan import Kind, Scan, majority_classes
from termsift.monitoring.shares import ClassShares, ShareEstimator

MOST_FINDINGS = 30
_GROUP_SUBJECTS = 3
# The largest groups get shares for each period too, until those are this many.
_SHARES_BY_PERIOD = 50_000


@dataclass(frozen=True)
class Group(ClassShares):
    """The texts with one value, the `name`, in a column."""

    column: str
    periods: list[ClassShares]
    subjects: dict[Label, list[str]]  # the commonest here of each label's subjects


@dataclass(frozen=True)
class Mover:
    """A label's share in the latest period, or in the new texts, and its share before."""

    label: Label
    now: float
    before: float
    interval: tuple[float, float]  # of `now`
    is_beyond_chance: bool  # by its own test, or as a finding about all the texts that lasts until now
    expected: int  # the texts that would get the label now, were its rate as before
    detectable: int  # how many must get it for a rise to be found four times in five
    is_void: bool


@dataclass(frozen=True)
class WatchedSubject:
    word: str
    texts: int
    said: list[str]
    quotes: list[Excerpt]
    trend: Kind | None  # "rise" or "fall", if it has changed by more than chance, and that has not ended
    trend_in: list[str]  # the groups where it has; none if that is in all the texts
    periods: list[int]  # its texts in each period


@dataclass(frozen=True, repr=False)
class Monitoring(TableResult, view="monitoring"):
    """The figures of `MonitorReport`."""

    texts: int
    shares: dict[Label, float]
    intervals: dict[Label, tuple[float, float]]
    raw_shares: dict[Label, float]
    corrected: bool
    has_error_record: bool
    random_texts: int
    findings: list[Finding]
    n_findings: int
    against: ClassShares | None
    period: str | None
    periods: list[ClassShares]
    groups: list[Group]
    subjects: dict[Label, list[WatchedSubject]]
    fit: Fit
    is_void: bool
    movers: list[Mover]
    latest: str | None
    floods: list[Flood]
    uncorrected: list[Label]
    trained_on: float
    days: tuple[str, str] | None
    undated: int
    stray_periods: list[str]
    # The labels in the order in which a reader wants them: those that changed first, a majority class last.
    labels: list[Label]
    gives_tags: bool

    def to_columns(self) -> Mapping[str, Any]:
        figures = self.texts, self.shares, self.intervals, self.raw_shares, self.is_void
        whole = Group("", *figures, "", self.periods, {})
        rows = [
            {
                "by": group.column or None,
                "group": None if group is whole else group.name,
                "period": None if distribution is group else distribution.name,
                "class": label,
                "texts": distribution.texts,
                "share": share,
                "low": distribution.intervals[label][0],
                "high": distribution.intervals[label][1],
                "raw_share": distribution.raw_shares[label],
                "is_void": distribution.is_void,
            }
            for group in (whole, *self.groups)
            for distribution in (group, *group.periods)
            for label, share in distribution.shares.items()
        ]
        return columns_of(rows, rows[0])

    def _document(self) -> Mapping[str, Any]:
        def quoted(record: Finding | WatchedSubject) -> dict[str, Any]:
            return vars(record) | {"quotes": list(map(str, record.quotes))}

        names = [name for name in Monitoring.__annotations__ if name not in ("labels", "gives_tags")]
        members = {name: getattr(self, name) for name in names}
        members["findings"] = list(map(quoted, self.findings))
        members["subjects"] = {label: list(map(quoted, own)) for label, own in self.subjects.items()}
        return _with_text_keys(plain_data(members))


def summarise(counts: TextCounts, top: int, store: Dataset | None) -> Monitoring:
    """The result. Each label lists `top` subjects. `store` has any labels of the new texts."""
    grid = counts.grid
    fit, drifted = measure_drift(counts)
    estimator = ShareEstimator(counts, drifted)
    sample = estimate_from_sample(counts, store) if store else None
    whole = estimator.whole(sample)
    _, *periods = _distributions(estimator, [WHOLE], grid.periods)[0]
    (against,) = estimator.distributions(grid.sets([WHOLE], grid.only(EARLIER)), [""])

    scan = Scan(counts)
    changes = find_changes(scan)
    reported = headlines(changes)
    subjects = {label: list(_subjects(counts, changes, k, top)) for k, label in enumerate(estimator.labels)}
    latest, movers = _movers(scan, estimator, reported)

    compared = [grid.periods[slot - FIRST_PERIOD] for slot in counts.timeline if slot >= FIRST_PERIOD]
    days = grid.calendar.days if grid.calendar else {}
    return Monitoring(
        texts=whole.texts,
        shares=whole.shares,
        intervals=whole.intervals,
        raw_shares=whole.raw_shares,
        corrected=estimator.corrects,
        has_error_record=estimator.errors is not None,
        random_texts=sample.random_texts if sample else 0,
        findings=describe_changes(estimator, reported[:MOST_FINDINGS]),
        n_findings=len(reported),
        against=against if against.texts else None,
        period=grid.calendar.period if grid.calendar else None,
        periods=periods,
        groups=_groups(estimator, subjects),
        subjects=subjects,
        fit=fit,
        is_void=whole.is_void,
        movers=movers,
        latest=latest,
        floods=find_floods(counts),
        uncorrected=[] if estimator.corrects else estimator.labels,
        trained_on=estimator.trained_on,
        days=(str(days[compared[0]][0]), str(days[compared[-1]][1])) if days else None,
        undated=int(counts.texts[WHOLE, UNDATED]) if days else 0,
        stray_periods=sorted(set(grid.periods) - set(compared)),
        labels=_in_reading_order(counts, whole, reported),
        gives_tags=counts.model.gives_tags,
    )


def _distributions(
    estimator: ShareEstimator, groups: list[int], periods: list[str]
) -> list[list[ClassShares]]:
    """For each group, the distribution of all its new texts and then of each of the periods that has some."""
    grid = estimator.counts.grid
    slots = np.vstack([grid.new, np.eye(len(periods), grid.n_slots, FIRST_PERIOD, bool)])
    sets = grid.sets(np.repeat(groups, len(slots)), np.tile(slots, (len(groups), 1)))
    names = [name for group in groups for name in (grid.groups[group][1], *periods)]
    distributions = estimator.distributions(sets, names)
    by_group = (
        distributions[start : start + len(slots)] for start in range(0, len(distributions), len(slots))
    )
    return [[distribution for distribution in own if distribution.texts] for own in by_group]


def _groups(estimator: ShareEstimator, subjects: dict[Label, list[WatchedSubject]]) -> list[Group]:
    counts, grid = estimator.counts, estimator.counts.grid
    sizes = counts.texts @ grid.new
    largest_first = sorted(range(WHOLE + 1, len(sizes)), key=lambda group: -sizes[group])
    n_detailed = _SHARES_BY_PERIOD // (grid.n_slots * len(estimator.labels))
    distributions = _distributions(estimator, largest_first[:n_detailed], grid.periods)
    distributions += _distributions(estimator, largest_first[n_detailed:], [])
    commonest = _commonest_subjects(counts, subjects)
    return [
        Group(**vars(total), column=grid.groups[group][0], periods=by_period, subjects=commonest[group])
        for group, (total, *by_period) in sorted(zip(largest_first, distributions, strict=True))
    ]


def _commonest_subjects(
    counts: TextCounts, subjects: dict[Label, list[WatchedSubject]]
) -> list[dict[Label, list[str]]]:
    """For each group and label, the listed subjects that most of its texts name, if two or more do."""
    grid = counts.grid
    noun_numbers = {noun: at for at, noun in enumerate(counts.reader.nouns)}
    listed = [(k, label, subject.word) for k, label in enumerate(subjects) for subject in subjects[label]]
    features = [counts.feature(k, noun_numbers[word]) for k, _, word in listed]
    entries = (grid.sets(range(len(grid.groups)), grid.new) @ counts.rows[:, features]).tocoo()

    commonest: list[dict[Label, list[str]]] = [{} for _ in grid.groups]
    order = np.lexsort((entries.col, -entries.data))
    for at in order[entries.data[order] > 1].tolist():
        _, label, word = listed[entries.col[at]]
        words = commonest[entries.row[at]].setdefault(label, [])
        if len(words) < _GROUP_SUBJECTS:
            words.append(word)
    return commonest


def _subjects(counts: TextCounts, changes: list[Change], k: int, top: int) -> Iterator[WatchedSubject]:
    """The leading subjects of label `k`, and after them any others that have changed."""
    moves = [one for one in changes if one.label == k and one.noun != NO_NOUN and one.kind != "high"]
    leading = counts.reader.ranked(k)[:top]
    nouns = list(dict.fromkeys([*leading, *(move.noun for move in moves[:top])]))
    features = [counts.feature(k, noun) for noun in nouns]
    by_slot = counts.rows[: counts.grid.n_slots, features].toarray().T.tolist()
    for noun, subject, series in zip(nouns, counts.reader.describe(k, nouns), by_slot, strict=True):
        lasting = [move for move in moves if move.noun == noun and not move.has_ended]
        trend = lasting[0].kind if lasting else None
        groups = dict.fromkeys(move.group for move in lasting if move.kind == trend)
        yield WatchedSubject(
            subject.word,
            texts=sum(series[UNDATED:]),
            said=subject.said,
            quotes=subject.quotes,
            trend=trend,
            trend_in=[] if WHOLE in groups else [counts.grid.groups[group][1] for group in groups],
            periods=series[FIRST_PERIOD:],
        )


def _movers(scan: Scan, estimator: ShareEstimator, changes: list[Change]) -> tuple[str | None, list[Mover]]:
    """The latest period, and every label's move in it, the largest first.

    Given earlier texts, all the new ones are compared with those, and there is no such period.
    """
    counts, grid = scan.counts, scan.counts.grid
    slots = np.arange(grid.n_slots)
    in_timeline = np.isin(slots, counts.timeline)
    if in_timeline[EARLIER]:
        latest, is_now, is_before = None, in_timeline & grid.new, grid.only(EARLIER)
    else:
        latest, is_now = grid.period(counts.latest), grid.only(counts.latest)
        is_before = in_timeline & (slots < counts.latest)
    if not is_before.any():
        return None, []

    now, before = estimator.distributions(grid.sets([WHOLE, WHOLE], np.array([is_now, is_before])), ["", ""])
    rates = np.array(list(before.raw_shares.values()))
    differs, detectable = scan.compare(is_now, is_before, rates)
    for change in changes:
        is_of_a_label = change.group == WHOLE and change.noun == NO_NOUN
        if is_of_a_label and (change.inside & is_now).any():
            differs[change.label] = True
    if len(rates) == 2 and not counts.model.gives_tags:
        differs[:] = differs.any()

    movers = [
        Mover(
            label,
            now=now.shares[label],
            before=before.shares[label],
            interval=now.intervals[label],
            is_beyond_chance=bool(differs[k]),
            expected=round(now.texts * rates[k]),
            detectable=round(now.texts * detectable[k]),
            is_void=now.is_void or before.is_void,
        )
        for k, label in enumerate(estimator.labels)
    ]
    majority = counts.model.labels_[majority_classes(counts.model)].tolist()
    movers.sort(key=lambda mover: (-round(abs(mover.now - mover.before), 4), mover.label in majority))
    return latest, movers


def _in_reading_order(counts: TextCounts, whole: ClassShares, changes: list[Change]) -> list[Label]:
    labels = list(whole.shares)
    majority = majority_classes(counts.model)
    changed = list(dict.fromkeys(change.label for change in changes if change.kind != "high"))

    def rank(k: int) -> tuple[bool, int, float]:
        return k in majority, changed.index(k) if k in changed else len(changed), -whole.shares[labels[k]]

    return [labels[k] for k in sorted(range(len(labels)), key=rank)]


def _with_text_keys(data: Any) -> Any:
    """The data with strings for keys. Labels may be numbers, which JSON cannot have as keys."""
    if isinstance(data, dict):
        return {str(key): _with_text_keys(value) for key, value in data.items()}
    return list(map(_with_text_keys, data)) if isinstance(data, list) else data
