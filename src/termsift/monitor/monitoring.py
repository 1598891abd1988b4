"""What is in the texts that come in: each class's share and subjects, what changed, and if the model fits."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from termsift.core.arrays import Label
from termsift.core.results import TableResult, columns_of, plain_data
from termsift.explore.quotes import Excerpt
from termsift.monitor.census import NO_NOUN, Census
from termsift.monitor.changes import Change, Kind, Scan, headlines, usual_classes
from termsift.monitor.drift import Fit, judge_fit
from termsift.monitor.findings import Finding, Flood, describe_changes, find_floods
from termsift.monitor.grid import EARLIER, FIRST_PERIOD, UNDATED, WHOLE
from termsift.monitor.shares import VOID_SHARE, Mix, Shares

MOST_FINDINGS = 30
_GROUP_SUBJECTS = 3
# The largest groups get shares for each period too, until those are this many.
_SHARES_BY_PERIOD = 50_000


@dataclass(frozen=True)
class Group(Mix):
    """The texts with one value, the `name`, in a column."""

    column: str
    periods: list[Mix]
    subjects: dict[Label, list[str]]  # the commonest here of each label's subjects


@dataclass(frozen=True)
class Mover:
    """A label's share in the latest period, or in the new texts, and its share before."""

    label: Label
    now: float
    before: float
    interval: tuple[float, float]  # of `now`
    is_beyond_chance: bool
    expected: int  # the texts that would get the label now, were its rate as before
    detectable: int  # how many must get it for a rise to be found four times in five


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
    findings: list[Finding]
    n_findings: int
    against: Mix | None
    period: str | None
    periods: list[Mix]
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
    # The labels in the order in which a reader wants them: those that changed first, and the usual one last.
    labels: list[Label]
    gives_tags: bool

    def to_columns(self) -> Mapping[str, Any]:
        figures = self.texts, self.shares, self.intervals, self.raw_shares, self.is_void
        whole = Group("", *figures, "", self.periods, {})
        rows = [
            {
                "by": group.column or None,
                "group": None if group is whole else group.name,
                "period": None if mix is group else mix.name,
                "class": label,
                "texts": mix.texts,
                "share": share,
                "low": mix.intervals[label][0],
                "high": mix.intervals[label][1],
                "raw_share": mix.raw_shares[label],
                "is_void": mix.is_void,
            }
            for group in (whole, *self.groups)
            for mix in (group, *group.periods)
            for label, share in mix.shares.items()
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


def summarise(census: Census, top: int) -> Monitoring:
    """The census as a result. `top` is how many subjects each label lists, beside those that have changed."""
    model, grid = census.model, census.grid
    fit, void = judge_fit(census)
    # Texts that the model does not fit stay out of the tests. If that is all of them, the findings are void.
    usable = void <= VOID_SHARE * census.texts
    scan = Scan(census, usable if (usable * census.texts)[:, grid.new].any() else np.ones_like(usable))
    changes, shares = scan.changes(), Shares(census, void)
    heads = headlines(changes)
    subjects = {label: list(_subjects(census, changes, k, top)) for k, label in enumerate(shares.labels)}
    (whole, *periods), is_measured = _mixes(shares, [WHOLE], grid.periods)[0], shares.errors.is_measured
    against = shares.mixes(grid.sets([WHOLE], ~grid.new), [""])[0]
    latest, movers = _movers(scan, shares)
    compared = list(filter(None, map(grid.period, census.timeline)))
    days = grid.calendar.days if grid.calendar else {}
    return Monitoring(
        **{name: value for name, value in vars(whole).items() if name != "name"},
        corrected=bool(is_measured.any()),
        findings=describe_changes(census, shares, heads[:MOST_FINDINGS]),
        n_findings=len(heads),
        against=against if against.texts else None,
        period=grid.calendar.period if grid.calendar else None,
        periods=periods,
        groups=_groups(shares, subjects),
        subjects=subjects,
        fit=fit,
        movers=movers,
        latest=latest,
        floods=find_floods(census),
        uncorrected=model.labels_[~is_measured].tolist(),
        trained_on=shares.trained_on,
        days=(str(days[compared[0]][0]), str(days[compared[-1]][1])) if days else None,
        undated=int(census.texts[WHOLE, UNDATED]) if days else 0,
        stray_periods=sorted(set(grid.periods) - set(compared)),
        labels=_in_reading_order(census, whole, heads),
        gives_tags=model.gives_tags,
    )


def _mixes(shares: Shares, groups: list[int], periods: list[str]) -> list[list[Mix]]:
    """For each group, the mix of all its new texts and then of each of the periods that has some."""
    grid = shares.census.grid
    slots = np.vstack([grid.new, np.eye(len(periods), grid.n_slots, FIRST_PERIOD, bool)])
    sets = grid.sets(np.repeat(groups, len(slots)), np.tile(slots, (len(groups), 1)))
    mixes = shares.mixes(sets, [name for group in groups for name in (grid.groups[group][1], *periods)])
    return [[mix for mix in own if mix.texts] for own in np.reshape(np.array(mixes), (-1, len(slots)))]


def _groups(shares: Shares, subjects: dict[Label, list[WatchedSubject]]) -> list[Group]:
    census, grid = shares.census, shares.census.grid
    largest = (np.argsort(-(census.texts @ grid.new)[1:], kind="stable") + 1).tolist()
    cut = _SHARES_BY_PERIOD // (grid.n_slots * len(shares.labels))
    mixes = _mixes(shares, largest[:cut], grid.periods) + _mixes(shares, largest[cut:], [])

    position = {noun: at for at, noun in enumerate(census.reader.nouns)}
    listed = [(k, label, one.word) for k, label in enumerate(shares.labels) for one in subjects[label]]
    features = [census.feature(k, position[word]) for k, _, word in listed]
    counts = (grid.sets(range(len(grid.groups)), grid.new) @ census.rows[:, features]).tocoo()
    commonest: list[dict[Label, list[str]]] = [{} for _ in grid.groups]
    for at in np.lexsort((counts.col, -counts.data))[: (counts.data > 1).sum()].tolist():
        _, label, word = listed[counts.col[at]]
        if len(own := commonest[counts.row[at]].setdefault(label, [])) < _GROUP_SUBJECTS:
            own.append(word)
    return [
        Group(**vars(own[0]), column=grid.groups[at][0], periods=own[1:], subjects=commonest[at])
        for at, own in sorted(zip(largest, mixes, strict=True))
    ]


def _subjects(census: Census, changes: list[Change], k: int, top: int) -> Iterator[WatchedSubject]:
    """A label's leading subjects, and after them any others that have changed."""
    moves = [one for one in changes if one.label == k and one.noun != NO_NOUN and one.kind != "high"]
    nouns = list(dict.fromkeys([*census.reader.ranked(k)[:top], *(one.noun for one in moves[:top])]))
    counts = census.rows[: census.grid.n_slots, [census.feature(k, noun) for noun in nouns]].toarray().T
    for noun, subject, series in zip(nouns, census.reader.describe(k, nouns), counts.tolist(), strict=True):
        lasting = [change for change in moves if change.noun == noun and not change.has_ended]
        trend = lasting[0].kind if lasting else None
        groups = dict.fromkeys(change.group for change in lasting if change.kind == trend)
        where = [] if WHOLE in groups else [census.grid.groups[group][1] for group in groups]
        texts, periods = sum(series[UNDATED:]), series[FIRST_PERIOD:]
        yield WatchedSubject(subject.word, texts, subject.said, subject.quotes, trend, where, periods)


def _movers(scan: Scan, shares: Shares) -> tuple[str | None, list[Mover]]:
    """The latest period that the model fits, and every label's move in it, the largest first.

    Given earlier texts, all the new ones are set against those, and there is no such period.
    """
    census, grid, slots = scan.census, scan.census.grid, np.arange(scan.census.grid.n_slots)
    compared = np.isin(slots, census.timeline) & scan.usable[WHOLE]
    latest = UNDATED if compared[EARLIER] else int((slots * compared)[: census.latest + 1].max())
    inside, outside = (
        compared & (grid.new if compared[EARLIER] else slots == latest),
        compared & (slots < latest),
    )
    if not (inside.any() and outside.any()):
        return None, []
    now, before = shares.mixes(grid.sets([WHOLE] * 2, np.array([inside, outside])), ["", ""])
    rates = np.array(list(before.raw_shares.values()))
    differs, detectable = scan.compare(inside, outside, rates)
    counts = np.rint(now.texts * np.array([rates, detectable])).astype(int).tolist()
    figures = (part.values() for part in (now.shares, before.shares, now.intervals))
    movers = list(map(Mover, shares.labels, *figures, differs.tolist(), *counts))
    usual = census.model.labels_[usual_classes(census.model)].tolist()
    movers.sort(key=lambda one: (-round(abs(one.now - one.before), 4), one.label in usual))
    return grid.period(latest), movers


def _in_reading_order(census: Census, whole: Mix, changes: list[Change]) -> list[Label]:
    (labels, shares), usual = zip(*whole.shares.items(), strict=True), usual_classes(census.model)
    changed = list(dict.fromkeys(change.label for change in changes if change.kind != "high"))
    order = sorted(range(len(labels)), key=lambda k: (k in usual, [*changed, k].index(k), -shares[k]))
    return [labels[k] for k in order]


def _with_text_keys(data: Any) -> Any:
    """The data with strings for keys. Labels may be numbers, which JSON cannot have as keys."""
    if isinstance(data, dict):
        return {str(key): _with_text_keys(value) for key, value in data.items()}
    return list(map(_with_text_keys, data)) if isinstance(data, list) else data
