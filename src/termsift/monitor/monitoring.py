"""What is in the texts that come in: each class's share and subjects, what changed, and if the model fits."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from termsift.core.arrays import Label, Matrix
from termsift.core.results import TableResult, columns_of, plain_data
from termsift.explore.quotes import Excerpt, deciding_terms, explained
from termsift.explore.subjects import find_mentions, marked_clauses, most_telling
from termsift.linear.statistics import wilson
from termsift.model.model import Model
from termsift.monitor.census import EARLIER, FIRST_PERIOD, NO_NOUN, UNDATED, WHOLE, Census
from termsift.monitor.changes import USUAL_SHARE, Change, Kind, find_changes, one_for_each_label
from termsift.monitor.drift import Fit, judge_fit
from termsift.monitor.shares import ErrorRates

MOST_FINDINGS = 30
_GROUP_SUBJECTS = 3
# The largest groups get shares for each period too, until those are this many.
_SHARES_BY_PERIOD = 50_000
_QUOTES = 3
_QUOTE_BYTES = 180


@dataclass(frozen=True)
class Mix:
    """Each label's estimated share of some texts, its 95% interval, and its share of the model's answers."""

    name: str  # of a period or a group
    texts: int
    shares: dict[Label, float]
    intervals: dict[Label, tuple[float, float]]
    raw_shares: dict[Label, float]


@dataclass(frozen=True)
class Group(Mix):
    """The texts with one value, the `name`, in a column."""

    column: str
    periods: list[Mix]
    subjects: dict[Label, list[str]]  # the commonest here of each label's subjects


@dataclass(frozen=True)
class Rate:
    """How many of some texts have a label or a subject. A label's `share` allows for the model's errors."""

    name: str  # of the period, if it is one
    count: int
    texts: int
    share: float
    interval: tuple[float, float]


@dataclass(frozen=True)
class Finding:
    """A label, or a subject of it, whose share differs by more than chance."""

    kind: Kind  # "rise" or "fall" against earlier texts, or "high" against the other groups
    label: Label
    subject: str | None
    column: str | None
    group: str | None  # None is all the texts
    since: str | None  # the first period that differs; None is all of the new texts
    now: Rate
    baseline: Rate
    p_value: float  # allowing for all that was tested
    said: list[str]
    also: list[str]  # the label's other subjects that differ in the same way
    quotes: list[Excerpt]
    periods: list[Rate]
    earlier: Rate | None  # in the texts given as `against`


@dataclass(frozen=True)
class WatchedSubject:
    word: str
    texts: int
    said: list[str]
    quotes: list[Excerpt]
    trend: Kind | None  # "rise" or "fall", if it has changed by more than chance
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
    # The labels in the order in which a reader wants them: those that changed first, and the usual one last.
    labels: list[Label]
    gives_tags: bool

    def to_columns(self) -> Mapping[str, Any]:
        whole = Group("", self.texts, self.shares, self.intervals, self.raw_shares, "", self.periods, {})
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
            }
            for group in (whole, *self.groups)
            for mix in (group, *group.periods)
            for label, share in mix.shares.items()
        ]
        return columns_of(
            rows, ["by", "group", "period", "class", "texts", "share", "low", "high", "raw_share"]
        )

    def _document(self) -> Mapping[str, Any]:
        def quoted(record: Finding | WatchedSubject) -> dict[str, Any]:
            return vars(record) | {"quotes": list(map(str, record.quotes))}

        names = [name for name in Monitoring.__annotations__ if name not in ("labels", "gives_tags")]
        members = {name: getattr(self, name) for name in names}
        members["findings"] = list(map(quoted, self.findings))
        members["subjects"] = {label: list(map(quoted, own)) for label, own in self.subjects.items()}
        return _with_text_keys(plain_data(members))


def summarise(model: Model, census: Census, top: int) -> Monitoring:
    """The census as a result. `top` is how many subjects each label lists, beside those that have changed."""
    changes = find_changes(census, None if model.gives_tags else model.priors_)
    heads, summary = one_for_each_label(changes), _Summary(model, census)
    shown = heads[:MOST_FINDINGS]
    # The texts that made a change are the recent ones, or for a fall the earlier.
    texts = census.fetch(
        [(one.group, census.grid.sides(one.onset)[one.kind == "fall"], one.label, one.noun) for one in shown]
    )
    subjects = summary.subjects(changes, top)
    whole, *periods = summary.mixes([WHOLE], with_periods=True)[0]
    return Monitoring(
        texts=whole.texts,
        shares=whole.shares,
        intervals=whole.intervals,
        raw_shares=whole.raw_shares,
        corrected=summary.errors.is_measured,
        findings=[summary.finding(change, texts.get(at, [])) for at, change in enumerate(shown)],
        n_findings=len(heads),
        against=summary.earlier_mix() if census.texts[WHOLE, EARLIER] else None,
        period=census.grid.calendar.period if census.grid.calendar else None,
        periods=periods,
        groups=summary.groups(subjects),
        subjects=subjects,
        fit=judge_fit(model, census.n_poor, whole.texts, census.reader),
        labels=_in_reading_order(model, whole.shares, shown),
        gives_tags=model.gives_tags,
    )


class _Summary:
    """Turns the counts into the parts of the result."""

    def __init__(self, model: Model, census: Census) -> None:
        self.model, self.census, self.grid, self.reader = model, census, census.grid, census.reader
        self.labels: list[Label] = model.labels_.tolist()
        self.errors = ErrorRates.of(model)
        self._label_hits = census.hits[:, : len(self.labels)]

    def mixes(self, groups: Sequence[int], with_periods: bool) -> list[list[Mix]]:
        """For each group, the mix of all its new texts and then, if asked, of each period that has some."""
        n_slots, periods = self.grid.n_slots, self.grid.periods if with_periods else []
        slots = np.vstack([self.grid.sides(UNDATED)[0], np.eye(len(periods), n_slots, FIRST_PERIOD)])
        chosen = sparse.identity(len(self.grid.groups), int, "csr")[list(groups)]
        names = [name for group in groups for name in (self.grid.groups[group][1], *periods)]
        mixes = self._mixes(sparse.kron(chosen, sparse.csr_matrix(slots, dtype=int), "csr"), names)
        return [
            [mix for mix in mixes[at : at + len(slots)] if mix.texts]
            for at in range(0, len(mixes), len(slots))
        ]

    def earlier_mix(self) -> Mix:
        return self._mixes(sparse.eye(1, self.census.texts.size, EARLIER, int, "csr"), [""])[0]

    def _mixes(self, sets: Matrix, names: list[str]) -> list[Mix]:
        """The mix of each of some sets of texts. `sets` has a row for each, with 1 for its cells."""
        labels, texts = self.labels, sets @ self.census.texts.ravel()
        estimates = self.errors.estimate((sets @ self._label_hits).toarray(), texts)
        mixes = []
        for name, n, *figures in zip(names, texts.tolist(), *np.round(estimates, 6).tolist(), strict=True):
            shares, low, high, raw = (dict(zip(labels, part, strict=True)) for part in figures)
            mixes.append(Mix(name, n, shares, {label: (low[label], high[label]) for label in labels}, raw))
        return mixes

    def groups(self, subjects: dict[Label, list[WatchedSubject]]) -> list[Group]:
        sizes = self.census.texts[:, UNDATED:].sum(axis=1)
        largest = (np.argsort(-sizes[1:], kind="stable") + 1).tolist()
        cut = _SHARES_BY_PERIOD // (self.grid.n_slots * len(self.labels))
        mixes = dict(
            zip(largest, self.mixes(largest[:cut], True) + self.mixes(largest[cut:], False), strict=True)
        )
        commonest = self._commonest(subjects)
        return [
            Group(**vars(mixes[at][0]), column=column, periods=mixes[at][1:], subjects=commonest[at])
            for at, (column, _) in enumerate(self.grid.groups)
            if at != WHOLE
        ]

    def _commonest(self, subjects: dict[Label, list[WatchedSubject]]) -> list[dict[Label, list[str]]]:
        """For each group, the listed subjects of each label that most of its texts have."""
        position = {noun: at for at, noun in enumerate(self.reader.nouns)}
        listed = [(k, label, one.word) for k, label in enumerate(self.labels) for one in subjects[label]]
        features = [self.census.feature(k, position[word]) for k, _, word in listed]
        new = sparse.kron(sparse.identity(len(self.grid.groups)), [self.grid.sides(UNDATED)[0]], "csr")
        cells = (new @ self.census.hits[:, features]).tocoo()
        found: list[dict[Label, list[str]]] = [{} for _ in self.grid.groups]
        for at in np.lexsort((cells.col, -cells.data))[: (cells.data > 1).sum()].tolist():
            _, label, word = listed[cells.col[at]]
            if len(own := found[cells.row[at]].setdefault(label, [])) < _GROUP_SUBJECTS:
                own.append(word)
        return found

    def subjects(self, changes: list[Change], top: int) -> dict[Label, list[WatchedSubject]]:
        """Each label's leading subjects, and after them any others that have changed."""
        moved: list[dict[int, list[Change]]] = [{} for _ in self.labels]
        for change in changes:
            if change.noun != NO_NOUN and change.kind != "high":
                moved[change.label].setdefault(change.noun, []).append(change)
        return {label: list(self._subjects(k, moved[k], top)) for k, label in enumerate(self.labels)}

    def _subjects(self, k: int, moved: dict[int, list[Change]], top: int) -> Iterator[WatchedSubject]:
        nouns = list(dict.fromkeys([*self.reader.ranked(k)[:top], *list(moved)[:top]]))
        for noun, subject in zip(nouns, self.reader.describe(k, nouns), strict=True):
            series = self.census.series(WHOLE, k, noun).tolist()
            trend = moved[noun][0].kind if noun in moved else None
            groups = [change.group for change in moved.get(noun, []) if change.kind == trend]
            where = [] if WHOLE in groups else [self.grid.groups[group][1] for group in groups]
            texts, periods = sum(series[UNDATED:]), series[FIRST_PERIOD:]
            yield WatchedSubject(subject.word, texts, subject.said, subject.quotes, trend, where, periods)

    def finding(self, change: Change, texts: list[str]) -> Finding:
        nouns, periods = self.reader.nouns, self.grid.periods
        column, group = (None, None) if change.group == WHOLE else self.grid.groups[change.group]
        now, baseline, earlier, *by_period = self._rates(change)
        return Finding(
            kind=change.kind,
            label=self.labels[change.label],
            subject=None if change.noun == NO_NOUN else nouns[change.noun],
            column=column,
            group=group,
            since=periods[change.onset - FIRST_PERIOD] if change.onset >= FIRST_PERIOD else None,
            now=now,
            baseline=baseline,
            p_value=float(f"{np.exp(change.log_p):.2g}"),
            said=[] if change.noun == NO_NOUN else self.reader.describe(change.label, [change.noun])[0].said,
            also=[nouns[noun] for noun in change.also],
            quotes=self._quotes(change, texts),
            periods=[rate for rate in by_period if rate.texts],
            earlier=earlier if earlier.texts else None,
        )

    def _rates(self, change: Change) -> list[Rate]:
        """The rates on both sides of the change, in the earlier texts, and in each period."""
        census, n_slots = self.census, self.grid.n_slots
        recent, before = self.grid.sides(change.onset)
        slots = np.vstack([recent, before, np.delete(np.eye(n_slots), UNDATED, axis=0)]).astype(int)
        cells = np.arange(n_slots) + change.group * n_slots
        sets = sparse.csr_matrix(slots) @ sparse.identity(census.texts.size, int, "csr")[cells]
        if change.kind == "high":
            rest = (
                sparse.csr_matrix(recent.astype(int)) @ sparse.eye(n_slots, census.texts.size, 0, int)
                - sets[0]
            )
            sets = sparse.vstack([sets[0], rest, sets[2:]], "csr")
        names, label = ["", "", "", *self.grid.periods], self.labels[change.label]
        hits = (sets @ census.hits[:, [census.feature(change.label, change.noun)]]).toarray().ravel()
        if change.noun == NO_NOUN:
            return [
                Rate(mix.name, n, mix.texts, mix.shares[label], mix.intervals[label])
                for mix, n in zip(self._mixes(sets, names), hits.tolist(), strict=True)
            ]
        texts = sets @ census.texts.ravel()
        shares = hits / texts.clip(1)
        figures = np.round([shares, *wilson(shares, texts.clip(1))], 6).T.tolist()
        return [
            Rate(name, n, size, share, (low, high))
            for name, n, size, (share, low, high) in zip(
                names, hits.tolist(), texts.tolist(), figures, strict=True
            )
        ]

    def _quotes(self, change: Change, texts: list[str]) -> list[Excerpt]:
        model, k = self.model, change.label
        if change.noun == NO_NOUN:
            is_class = k < len(model.classes_)
            return [
                explained(text, [part for part in reasons if part.contribution > 0][:2], _QUOTE_BYTES)
                for text in texts[:_QUOTES]
                for reasons in [deciding_terms(model, text, k, None) if is_class else []]
            ]
        membership = sparse.identity(len(self.labels), bool, "csr")[[k] * len(texts)]
        mentions = find_mentions(model, self.reader.matcher, texts, membership)
        best = most_telling(mentions, np.flatnonzero(mentions.noun == change.noun))
        return marked_clauses(self.reader.nouns[change.noun], best)


def _in_reading_order(model: Model, shares: dict[Label, float], changes: list[Change]) -> list[Label]:
    labels, usual = list(shares), np.flatnonzero(model.priors_ > USUAL_SHARE)
    changed = {change.label for change in changes if change.kind != "high"}
    order = sorted(range(len(labels)), key=lambda k: (k in usual, k not in changed, -shares[labels[k]]))
    return [labels[k] for k in order]


def _with_text_keys(data: Any) -> Any:
    """The data with strings for keys. Labels may be numbers, which JSON cannot have as keys."""
    if isinstance(data, dict):
        return {str(key): _with_text_keys(value) for key, value in data.items()}
    return list(map(_with_text_keys, data)) if isinstance(data, list) else data
