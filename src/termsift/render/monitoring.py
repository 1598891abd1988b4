"""What `monitor` found, in a terminal and as a page. Both say it in the same sentences."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from rich.console import RenderableType
from rich.text import Text

from termsift.core.arrays import Label
from termsift.render.blocks import Layout, percent, plain, table
from termsift.render.html.trend import Point, Trend
from termsift.render.html.wording import Wording
from termsift.render.terms import marked

if TYPE_CHECKING:
    from termsift.explore.quotes import Excerpt
    from termsift.monitor.monitoring import Finding, Group, Mix, Monitoring, WatchedSubject

_HEADLINES = 3
# How many of a long list are shown.
_FINDINGS, _LABELS, _CHARTS, _COLUMNS, _GROUPS, _PERIODS = 10, 12, 6, 3, 30, 12


class Item(NamedTuple):
    """One thing to know."""

    headline: str
    detail: str
    tag: str = ""
    is_warning: bool = False
    quotes: Sequence[Excerpt] = ()
    chart: Trend | None = None


@dataclass(frozen=True)
class Story:
    """A result in the words of one language, and in the order in which it is told."""

    result: Monitoring
    say: Wording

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
        fit, say = self.result.fit, self.say
        doubtful, unfamiliar = fit.doubtful, fit.unfamiliar
        detail = [
            say("monitor_fit.figures", doubtful=percent(doubtful.share), unfamiliar=percent(unfamiliar.share))
        ]
        if doubtful.in_training is not None and unfamiliar.in_training is not None:
            usual = percent(doubtful.in_training), percent(unfamiliar.in_training)
            detail.append(say("monitor_fit.usual", doubtful=usual[0], unfamiliar=usual[1]))
        if fit.missing_terms and fit.status == "unfamiliar":
            detail.append(say("monitor_fit.missing", share=percent(fit.missing_terms)))
        return Item(
            say(f"monitor_fit.{fit.status}"), self._joined(detail), is_warning=fit.status == "unfamiliar"
        )

    def facts(self) -> str:
        result, say = self.result, self.say
        facts = [say.count(result.texts, "text")]
        if periods := [mix.name for mix in result.periods]:
            facts.append(
                say("monitor.span", first=periods[0], last=periods[-1]) if periods[1:] else periods[0]
            )
        if len(result.groups) > 1:
            facts.append(say("monitor.groups", n=len(result.groups)))
        if result.against:
            facts.append(say("monitor.against", texts=say.count(result.against.texts, "text")))
        return " · ".join(facts)

    def name(self, group: str) -> str:
        return group or self.say("monitor.empty")

    def interval(self, mix: Mix | Monitoring, label: Label) -> str:
        low, high = map(percent, mix.intervals[label])
        return self.say("monitor_shares.range", low=low, high=high)

    def trend_of(self, subject: WatchedSubject) -> str:
        if subject.trend is None:
            return ""
        trend = self.say(f"monitor_finding.tag_{subject.trend}")
        groups = self.say.join(list(map(self.name, subject.trend_in)), 2)
        return self.say("monitor_finding.tag_in", trend=trend, groups=groups) if groups else trend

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
            whole = Point(self.say("monitor.untitled"), result.shares[label], *result.intervals[label])
            earlier = Point(self.say("monitor.earlier"), before.shares[label], *before.intervals[label])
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
        say, now, baseline = self.say, finding.now, finding.baseline
        has_subject, is_high = finding.subject is not None, finding.kind == "high"
        what = say(f"monitor_finding.{'subject' if has_subject else 'label'}", **vars(finding))
        shares = {"before": percent(baseline.share), "now": percent(now.share)}
        headline = say(f"monitor_finding.{finding.kind}", what=what, when=self._when(finding.since), **shares)
        if finding.group is not None:
            headline = say("monitor_finding.in_group", group=self.name(finding.group), sentence=headline)

        counts = "answers" if not has_subject else "counts_high" if is_high else "counts"
        also = "also_label" if not has_subject else "also_high" if is_high else "also"
        others = {"other_count": baseline.count, "other_texts": baseline.texts}
        detail = [
            say(f"monitor_finding.{counts}", count=now.count, texts=say.count(now.texts, "text"), **others)
        ]
        for key, words in ((also, finding.also), ("said", finding.said)):
            if words:
                detail.append(say(f"monitor_finding.{key}", words=say.join(words)))
        tag = say(f"monitor_finding.tag_{finding.kind}")
        return Item(
            headline, self._joined(detail), tag, finding.kind == "rise", finding.quotes, self._chart(finding)
        )

    def _when(self, since: str | None) -> str:
        if since is None:
            return ""
        name = self.say("monitor.week", name=since) if self.result.period == "week" else since
        return self.say(
            f"monitor_finding.{'in' if since == self.result.periods[-1].name else 'since'}", period=name
        )

    def _chart(self, finding: Finding) -> Trend | None:
        if finding.kind == "high":
            return None
        rates = [(rate.name, rate) for rate in finding.periods] or [
            (self.say("monitor.untitled"), finding.now)
        ]
        points = [
            Point(name, rate.share, *rate.interval, name >= (finding.since or "")) for name, rate in rates
        ]
        if before := finding.earlier:
            points.insert(0, Point(self.say("monitor.earlier"), before.share, *before.interval))
        return Trend.of(points)

    def _share(self) -> Item:
        result, say, label = self.result, self.say, self.result.labels[0]
        low, high = map(percent, result.intervals[label])
        detail = [say("monitor_fact.share_detail", low=low, high=high)]
        if result.against:
            detail.append(say("monitor_fact.share_before", share=percent(result.against.shares[label])))
        return Item(
            say("monitor_fact.share", share=percent(result.shares[label]), label=label), self._joined(detail)
        )

    def _subjects(self) -> list[Item]:
        say, label = self.say, self.result.labels[0]
        if not (subjects := self.result.subjects[label][:_HEADLINES]):
            return []
        first, texts = subjects[0], say.count(self.result.texts, "text")
        headline = say("monitor_fact.subjects", label=label, words=say.join([one.word for one in subjects]))
        detail = say(
            "monitor_fact.subjects_detail", texts=texts, count=first.texts, label=label, subject=first.word
        )
        return [Item(headline, detail, quotes=[one.quotes[0] for one in subjects if one.quotes])]

    def _fact(self, key: str) -> Item:
        return Item(self.say(f"monitor_fact.{key}"), self.say(f"monitor_fact.{key}_detail"))

    def _joined(self, sentences: list[str]) -> str:
        return self.say("page.gap").join(sentences)


def monitor_page(result: Monitoring, files: list[str], language: str, title: str | None) -> str:
    from termsift.render.html.rendering import render

    say = Wording(language)
    return render(
        "monitor.html",
        language,
        name=title or say.join(files) or say("monitor.untitled"),
        result=result,
        story=Story(result, say),
        compared=_compared(result),
        limits={"labels": _LABELS, "charts": _CHARTS, "groups": _GROUPS},
    )


def _compared(result: Monitoring) -> list[Label]:
    """The labels by which groups and periods are compared."""
    return result.labels[:_COLUMNS]


def show_monitoring(result: Monitoring, layout: Layout) -> Iterator[RenderableType]:
    story = Story(result, say := Wording("en"))
    first, others = story.items()
    yield plain(story.facts())
    for number, item in enumerate(first, 1):
        yield ""
        yield plain(f"{number}. {item.headline}.", "bold")
        yield plain(f"   {item.detail}")
        yield from (Text.assemble("   > ", marked(quote)) for quote in item.quotes[:2])
    if others:
        yield ""
        yield plain(say("monitor.more"), "bold")
        yield from (plain(f"- {item.headline}.") for item in others[:_FINDINGS])
        if (shown := len(result.findings) - len(others[_FINDINGS:])) < result.n_findings:
            yield plain(say("monitor.findings_cut", shown=shown, n=result.n_findings))
    yield from _shares(story)
    yield from _subjects(story)
    yield from _fit(story)


def _shares(story: Story) -> Iterator[RenderableType]:
    result, say = story.result, story.say
    before = [result.against] if result.against else []
    rows = (
        [
            label,
            percent(result.shares[label]),
            story.interval(result, label),
            percent(result.raw_shares[label]),
        ]
        + [percent(mix.shares[label]) for mix in before]
        for label in result.labels[:_LABELS]
    )
    yield ""
    yield table(["class", "share", "95% interval", "model's answers", *["earlier"] * len(before)], rows, "lr")
    yield from _cut(say, _LABELS, len(result.labels))
    yield plain(say("monitor_shares.corrected" if result.corrected else "monitor_shares.raw"))
    if result.periods:
        yield ""
        yield _mixes(story, result.period or "", result.periods[-_PERIODS:])
        if len(result.periods) > _PERIODS:
            yield plain(
                f"The last {_PERIODS} of {len(result.periods):,}. The JSON and the table have them all."
            )
    for column, groups in story.columns().items():
        yield ""
        yield _mixes(story, column, groups[:_LABELS])
        yield from _cut(say, _LABELS, len(groups))
    if len(result.labels) > _COLUMNS and (result.periods or result.groups):
        yield plain(say("monitor.classes_cut", shown=_COLUMNS, n=len(result.labels)))


def _mixes(story: Story, heading: str, mixes: Sequence[Mix]) -> RenderableType:
    def cell(mix: Mix, label: Label) -> str:
        return "{:.1%} ({:.0%} to {:.0%})".format(mix.shares[label], *mix.intervals[label])

    labels = _compared(story.result)
    rows = (
        [story.name(mix.name), f"{mix.texts:,}", *(cell(mix, label) for label in labels)] for mix in mixes
    )
    return table([heading, "texts", *labels], rows, "lr")


def _subjects(story: Story) -> Iterator[RenderableType]:
    result = story.result
    for label in result.labels[:_CHARTS]:
        if subjects := result.subjects[label]:
            rows = (
                [
                    one.word,
                    " · ".join(one.said),
                    f"{one.texts:,}",
                    story.trend_of(one),
                    *map(marked, one.quotes[:1]),
                ]
                for one in subjects
            )
            yield ""
            yield table([f"{label}: subject", "said of it", "texts", "trend", "for example"], rows, "llrl")
    if len(result.labels) > _CHARTS:
        yield plain(story.say("monitor.classes_cut", shown=_CHARTS, n=len(result.labels)))


def _fit(story: Story) -> Iterator[RenderableType]:
    fit, say, item = story.result.fit, story.say, story.fit()
    yield ""
    yield plain(f"{item.headline}.", "bold")
    yield plain(item.detail)
    if fit.unknown_words:
        yield plain(f"{say('monitor_fit.words')}: {' · '.join(entry.word for entry in fit.unknown_words)}")
    if fit.status != "fits":
        yield plain(f"{say(f'monitor_fit.next_{fit.status}')} `termsift suggest` picks the rows.")


def _cut(say: Wording, limit: int, n: int) -> Iterator[RenderableType]:
    if n > limit:
        yield plain(say("monitor.cut", shown=limit, n=n))
