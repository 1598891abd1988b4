"""What `monitor` found, as the story that a terminal and its page both tell."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from termsift.core.arrays import Label
from termsift.render.html.trend import Point, Trend
from termsift.render.words import Series, Words, count, percent, say

if TYPE_CHECKING:
    from termsift.explore.quotes import Excerpt
    from termsift.monitor.monitoring import Finding, Group, Mix, Monitoring, WatchedSubject

_HEADLINES = 3


class Item(NamedTuple):
    """One thing to know."""

    headline: Words
    detail: Words
    tag: Words = ""
    is_warning: bool = False
    quotes: Sequence[Excerpt] = ()
    chart: Trend | None = None


@dataclass(frozen=True)
class Story:
    """A result in the order in which it is told."""

    result: Monitoring

    def items(self) -> tuple[list[Item], list[Item]]:
        """The three things to know, and the other findings.

        Changes lead, and a model that does not fit is always among the three. Plain facts fill any room.
        """
        result = self.result
        changes = [self._finding(one) for one in result.findings if one.kind != "high"]
        standing = [self._finding(one) for one in result.findings if one.kind == "high"]
        is_compared = result.against is not None or len(result.periods) > 1
        steady = [self._fact("steady")] if is_compared and not changes else []
        ranked = [*changes, self._share(), *standing[:1], *steady, *self._subjects()]
        ranked.insert(_HEADLINES - 1 if result.fit.status == "unfamiliar" else len(ranked), self.fit())
        first = [*ranked, self._fact("no_time")][:_HEADLINES]
        return first, [item for item in changes + standing if not any(item is shown for shown in first)]

    def fit(self) -> Item:
        fit = self.result.fit
        doubtful, unfamiliar = fit.doubtful, fit.unfamiliar
        detail = [
            say("monitor.fit.figures", doubtful=percent(doubtful.share), unfamiliar=percent(unfamiliar.share))
        ]
        if doubtful.in_training is not None and unfamiliar.in_training is not None:
            usual = percent(doubtful.in_training), percent(unfamiliar.in_training)
            detail.append(say("monitor.fit.usual", doubtful=usual[0], unfamiliar=usual[1]))
        if fit.missing_terms and fit.status == "unfamiliar":
            detail.append(say("monitor.fit.missing", share=percent(fit.missing_terms)))
        return Item(
            say(f"monitor.fit.{fit.status}"), self._joined(detail), is_warning=fit.status == "unfamiliar"
        )

    def facts(self) -> Words:
        result = self.result
        facts: list[Words] = [count(result.texts, "text")]
        if periods := [mix.name for mix in result.periods]:
            facts.append(
                say("monitor.span", first=periods[0], last=periods[-1]) if periods[1:] else periods[0]
            )
        if len(result.groups) > 1:
            facts.append(say("monitor.groups", n=len(result.groups)))
        if result.against:
            facts.append(say("monitor.against", texts=count(result.against.texts, "text")))
        return Series(facts, separator="common.dot")

    def name(self, group: str) -> Words:
        return group or say("common.empty")

    def interval(self, mix: Mix | Monitoring, label: Label) -> Words:
        low, high = map(percent, mix.intervals[label])
        return say("monitor.shares.range", low=low, high=high)

    def trend_of(self, subject: WatchedSubject) -> Words:
        if subject.trend is None:
            return ""
        trend = say(f"monitor.finding.tag_{subject.trend}")
        groups = Series(list(map(self.name, subject.trend_in)), 2)
        return say("monitor.finding.tag_in", trend=trend, groups=groups) if groups.parts else trend

    def columns(self) -> dict[str, list[Group]]:
        """The groups of each column, the largest first."""
        columns: dict[str, list[Group]] = {}
        for group in sorted(self.result.groups, key=lambda group: -group.texts):
            columns.setdefault(group.column, []).append(group)
        return {
            column: columns[column] for column in dict.fromkeys(group.column for group in self.result.groups)
        }

    def share_chart(self, label: Label) -> Trend | None:
        result = self.result
        points = [Point(mix.name, mix.shares[label], *mix.intervals[label]) for mix in result.periods]
        if before := result.against:
            whole = Point(say("monitor.untitled"), result.shares[label], *result.intervals[label])
            earlier = Point(say("monitor.earlier"), before.shares[label], *before.intervals[label])
            points = [earlier, *(points or [whole])]
        return Trend.of(points) if len(points) > 1 else None

    def group_line(self, group: Group, label: Label) -> Trend | None:
        points = [Point(mix.name, mix.shares[label]) for mix in group.periods]
        return Trend.of(points) if len(points) > 1 else None

    def subject_line(self, subject: WatchedSubject) -> Trend | None:
        periods = zip(self.result.periods, subject.periods, strict=True)
        points = [Point(mix.name, texts / mix.texts) for mix, texts in periods]
        return Trend.of(points) if len(points) > 1 else None

    def _finding(self, finding: Finding) -> Item:
        now, baseline = finding.now, finding.baseline
        has_subject, is_high = finding.subject is not None, finding.kind == "high"
        what = say(f"monitor.finding.{'subject' if has_subject else 'label'}", **vars(finding))
        shares = {"before": percent(baseline.share), "now": percent(now.share)}
        headline = say(f"monitor.finding.{finding.kind}", what=what, when=self._when(finding.since), **shares)
        if finding.group is not None:
            headline = say("monitor.finding.in_group", group=self.name(finding.group), sentence=headline)

        counts = "answers" if not has_subject else "counts_high" if is_high else "counts"
        also = "also_label" if not has_subject else "also_high" if is_high else "also"
        others = {"other_count": baseline.count, "other_texts": baseline.texts}
        detail = [say(f"monitor.finding.{counts}", count=now.count, texts=count(now.texts, "text"), **others)]
        for key, words in ((also, finding.also), ("said", finding.said)):
            if words:
                detail.append(say(f"monitor.finding.{key}", words=Series(words, 3)))
        tag = say(f"monitor.finding.tag_{finding.kind}")
        return Item(
            headline, self._joined(detail), tag, finding.kind == "rise", finding.quotes, self._chart(finding)
        )

    def _when(self, since: str | None) -> Words:
        if since is None:
            return ""
        name = say("monitor.week", name=since) if self.result.period == "week" else since
        return say(
            f"monitor.finding.{'in' if since == self.result.periods[-1].name else 'since'}", period=name
        )

    def _chart(self, finding: Finding) -> Trend | None:
        if finding.kind == "high":
            return None
        since = finding.since or ""
        points = [
            Point(rate.name, rate.share, *rate.interval, rate.name >= since) for rate in finding.periods
        ]
        points = points or [Point(say("monitor.untitled"), finding.now.share, *finding.now.interval, True)]
        if before := finding.earlier:
            points.insert(0, Point(say("monitor.earlier"), before.share, *before.interval))
        return Trend.of(points)

    def _share(self) -> Item:
        result, label = self.result, self.result.labels[0]
        low, high = map(percent, result.intervals[label])
        detail = [say("monitor.fact.share_detail", low=low, high=high)]
        if result.against:
            detail.append(say("monitor.fact.share_before", share=percent(result.against.shares[label])))
        return Item(
            say("monitor.fact.share", share=percent(result.shares[label]), label=label), self._joined(detail)
        )

    def _subjects(self) -> list[Item]:
        label = self.result.labels[0]
        if not (subjects := self.result.subjects[label][:_HEADLINES]):
            return []
        first, texts = subjects[0], count(self.result.texts, "text")
        headline = say("monitor.fact.subjects", label=label, words=Series([one.word for one in subjects]))
        detail = say(
            "monitor.fact.subjects_detail", texts=texts, count=first.texts, label=label, subject=first.word
        )
        return [Item(headline, detail, quotes=[one.quotes[0] for one in subjects if one.quotes])]

    def _fact(self, key: str) -> Item:
        return Item(say(f"monitor.fact.{key}"), say(f"monitor.fact.{key}_detail"))

    def _joined(self, sentences: Sequence[Words]) -> Words:
        return Series(sentences, separator="common.gap")
