"""What `monitor` found, in the words that a terminal and its page share. Void figures are withheld."""

from collections.abc import Sequence

from termsift.core.arrays import Label
from termsift.monitor.drift import Misfit
from termsift.monitor.findings import Finding
from termsift.monitor.monitoring import Group, Monitoring, Mover, WatchedSubject
from termsift.monitor.shares import Mix
from termsift.render.blocks import GAP, Blocks, Paragraph, TableBlock, Viewport, heading, more, sentence
from termsift.render.words import (
    Series,
    Words,
    amount,
    bracket,
    count,
    dotted,
    marked,
    percent,
    say,
    say_each,
    styled,
)

# How many of a long list are shown.
HEADLINES, LABELS = 3, 12
_COLUMNS, _SUBJECT_LABELS = 3, 6


def describe(result: Monitoring, viewport: Viewport) -> Blocks:
    yield from (Paragraph("sentence", facts(result)), GAP, *misfit(result))
    for number, finding in enumerate(shown := findings(result)[:LABELS], 1):
        yield from [GAP] * (number <= HEADLINES + 1)
        yield heading("monitor.numbered", number=number, headline=headline(result, finding))
        if number <= HEADLINES:
            yield Paragraph("quote", detail(finding))
            yield from (
                Paragraph("quote", styled("", "> ", marked(one.pieces))) for one in finding.quotes[:2]
            )
    yield from more(result.n_findings - len(shown) if shown else 0)
    yield from (GAP, *no_change(result), GAP, *floods(result))
    if not is_all_void(result):
        yield from (GAP, *_shares(result), *subjects(result))
    yield from (GAP, *caveats(result), GAP, *fit(result))


def is_all_void(result: Monitoring) -> bool:
    return any(place.group is None and place.period is None for place in result.fit.misfits)


def findings(result: Monitoring) -> list[Finding]:
    return [finding for finding in result.findings if not finding.is_void]


def name_of(group: str) -> Words:
    return group or say("common.empty")


def by_column(result: Monitoring) -> dict[str, list[Group]]:
    """The groups of each column, the largest first."""
    columns: dict[str, list[Group]] = {group.column: [] for group in result.groups}
    for group in sorted(result.groups, key=lambda group: -group.texts):
        columns[group.column].append(group)
    return columns


def facts(result: Monitoring) -> Words:
    parts: list[Words] = [count(result.texts, "text")]
    if result.days:
        first, last = result.days
        if result.period not in ("day", "week"):
            first, *_, last = 2 * [mix.name for mix in result.periods if mix.name not in result.stray_periods]
        parts.append(say("monitor.span", first=first, last=last) if first != last else first)
    if len(result.groups) > 1:
        parts.append(say("monitor.groups", n=len(result.groups)))
    if result.against:
        parts.append(say("monitor.against", texts=count(result.against.texts, "text")))
    if result.undated:
        parts.append(say("monitor.undated", n=result.undated, share=result.undated / result.texts))
    return Series(parts, separator="common.dot")


def misfit(result: Monitoring) -> Blocks:
    """Where the model does not fit, why, and what to do. Nothing if there is no such place."""
    if not (places := (fit := result.fit).misfits):
        return
    names = [_place(result, place) for place in places]
    yield (
        heading("monitor.fit.all")
        if is_all_void(result)
        else heading("monitor.fit.some", places=Series(names, 4))
    )
    first, reasons = places[0], []
    for name, share, usual in (
        ("unfamiliar", first.unfamiliar, fit.unfamiliar.in_training),
        ("turned_away", first.turned_away, fit.turned_away and fit.turned_away.in_training),
        ("missing", first.missing_terms or 0, 0.05),
    ):
        if usual is not None and share > usual:
            reasons.append(say(f"monitor.fit.why_{name}", share=share, usual=usual))
    yield sentence("monitor.fit.why", place=names[0], reasons=Series(reasons, separator="monitor.and"))
    if fit.unknown_words:
        yield sentence("monitor.fit.words", words=dotted(entry.word for entry in fit.unknown_words))
    yield sentence("monitor.fit.next_unfamiliar")


def fit(result: Monitoring) -> Blocks:
    """The verdict on a model that `misfit` has nothing to say of."""
    if (fit := result.fit).misfits:
        return
    yield heading(f"monitor.fit.{fit.status}")
    if fit.doubtful.in_training is not None:
        yield sentence("monitor.fit.figures", doubtful=fit.doubtful, unfamiliar=fit.unfamiliar)
    yield sentence(f"monitor.fit.next_{fit.status}")


def headline(result: Monitoring, finding: Finding) -> Words:
    since, until = finding.since, finding.until
    when: Words = ""
    if since is not None:
        last = until or finding.periods[-1].name
        span = "in" if since == last else "between" if until else "since"
        when = say(f"monitor.finding.{span}", first=_period(result, since), last=_period(result, last))
    words = say(
        f"monitor.finding.{finding.kind}{'_ended' if finding.has_ended else ''}",
        what=say(f"monitor.finding.{'label' if finding.subject is None else 'subject'}", **vars(finding)),
        when=when,
        before=percent(finding.baseline.share),
        now=percent(finding.now.share),
    )
    return words if finding.group is None else say("monitor.of", name=name_of(finding.group), words=words)


def detail(finding: Finding) -> Words:
    now, baseline, is_label = finding.now, finding.baseline, finding.subject is None
    rest = "groups" if finding.kind == "high" else "periods" if finding.until else "before"
    counts = {"now": now, "baseline": baseline, "rest": say(f"monitor.finding.rest_{rest}")}
    parts = [say(f"monitor.finding.{'answers' if is_label else 'counts'}", **counts)]
    if is_label and percent(now.share) != percent(now.count / now.texts):
        parts.append(say("monitor.finding.corrected", raw=now.count / now.texts, share=now.share))
    if finding.until and not finding.has_ended:
        parts.append(say("monitor.finding.too_early"))
    if finding.near_copies:
        parts.append(say("monitor.finding.near_copies", n=finding.near_copies))
    for key, words in (("also_label" if is_label else "also", finding.also), ("said", finding.said)):
        if words:
            parts.append(say(f"monitor.finding.{key}", words=Series(words, 3)))
    return Series(parts, separator="common.gap")


def no_change(result: Monitoring) -> Blocks:
    """With no change over time to report: the largest movers, and the size of a change that could hide."""
    if is_all_void(result) or any(finding.kind != "high" for finding in findings(result)):
        return
    if not (result.against or len(result.periods) - len(result.stray_periods) > 1):
        yield from (heading("monitor.steady.no_time"), sentence("monitor.steady.no_time_detail"))
        return
    yield heading("monitor.steady.elsewhere" if result.fit.misfits else "monitor.steady.none")
    if movers := result.movers[: 1 if len(result.movers) == 2 and not result.gives_tags else HEADLINES]:
        moves = [say("monitor.steady.move", **vars(one)) for one in movers]
        yield sentence(
            "monitor.steady.movers", when=latest(result), moves=Series(moves, separator="monitor.and")
        )
        yield sentence("monitor.steady.missed", **vars(movers[0]))


def latest(result: Monitoring) -> Words:
    """What the movers compare."""
    return (
        say("monitor.shares.latest", period=_period(result, result.latest))
        if result.latest
        else say("monitor.shares.new")
    )


def move(mover: Mover) -> Words:
    points = round(100 * mover.now, 1) - round(100 * mover.before, 1)
    words = say(f"monitor.shares.{'up' if points > 0 else 'down' if points else 'level'}", points=abs(points))
    return styled("strong", say("monitor.shares.real", move=words)) if mover.is_beyond_chance else words


def floods(result: Monitoring) -> Blocks:
    for flood in result.floods[:HEADLINES]:
        when = (
            say("monitor.flood.when", n=flood.in_period, period=_period(result, flood.period))
            if flood.period
            else ""
        )
        yield heading("monitor.flood.headline", n=flood.copies, when=when)
        yield from (Paragraph("quote", flood.source.text), sentence("monitor.flood.counted"))


def subjects(result: Monitoring) -> Blocks:
    def trend(subject: WatchedSubject) -> Words:
        words = say(f"monitor.finding.tag_{subject.trend}")
        groups = Series(list(map(name_of, subject.trend_in)), 2)
        return styled("warning", say("monitor.of", name=groups, words=words) if groups.parts else words)

    head = say_each("column.said", "column.texts", "monitor.subjects.trend", "column.example")
    labels = [] if result.is_void else [label for label in result.labels if result.subjects[label]]
    for label in labels[:_SUBJECT_LABELS]:
        rows = [
            [one.word, dotted(one.said), amount(one.texts), trend(one) if one.trend else "", quote]
            for one in result.subjects[label]
            for quote in [marked(one.quotes[0].pieces if one.quotes else [])]
        ]
        yield from (GAP, TableBlock([say("monitor.subjects.of", label=label), *head], rows, "llrl"))
    yield from more(len(labels) - _SUBJECT_LABELS, "monitor.more_classes")


def caveats(result: Monitoring) -> Blocks:
    """What the figures rest on, and what they leave out."""
    if is_all_void(result):
        return
    yield sentence("monitor.shares.corrected" if result.corrected else "monitor.shares.raw")
    if result.corrected and result.uncorrected:
        yield sentence("monitor.shares.uncorrected", labels=Series(result.uncorrected, 5))
    if result.trained_on:
        yield sentence("monitor.shares.trained_on", share=result.trained_on)
    if result.undated:
        yield sentence("monitor.undated_note", n=result.undated)
    if strays := [mix for mix in result.periods if mix.name in result.stray_periods]:
        yield sentence(
            "monitor.strays", n=sum(mix.texts for mix in strays), periods=Series(result.stray_periods, 3)
        )


def _period(result: Monitoring, name: str) -> Words:
    return say("monitor.week", name=name) if result.period == "week" else name


def _place(result: Monitoring, place: Misfit) -> Words:
    parts = [] if place.group is None else [name_of(place.group)]
    parts += [_period(result, place.period)] if place.period else []
    return Series(parts, separator="common.dot") if parts else say("monitor.fit.these")


def _share(mix: Mix | Monitoring, label: Label) -> Words:
    if mix.is_void:
        return say("monitor.shares.withheld")
    return styled("", percent(mix.shares[label]), " ", styled("quiet", bracket(mix.intervals[label])))


def _mix_table(name: Words, mixes: Sequence[Mix], labels: Sequence[Label]) -> Blocks:
    rows = [
        [name_of(mix.name), amount(mix.texts), *(_share(mix, label) for label in labels)] for mix in mixes
    ]
    yield from (GAP, TableBlock([name, say("column.texts"), *labels], rows, "lr"))


def _shares(result: Monitoring) -> Blocks:
    movers = {mover.label: mover for mover in result.movers}
    labels = list(movers) or result.labels
    rows = [
        [label, _share(result, label), *([move(movers[label])] if movers else [])]
        for label in labels[:LABELS]
    ]
    yield TableBlock(
        [*say_each("column.class", "monitor.shares.share"), *[latest(result)] * bool(movers)], rows, "lrl"
    )
    yield from more(len(labels) - LABELS, "monitor.more_classes")
    if periods := [mix for mix in result.periods if mix.name not in result.stray_periods]:
        yield from _mix_table(
            say(f"monitor.period.{result.period}"), periods[-LABELS:], result.labels[:_COLUMNS]
        )
        yield from more(len(periods) - LABELS, "monitor.more_periods")
    for column, groups in by_column(result).items():
        yield from (
            *_mix_table(column, groups[:LABELS], result.labels[:_COLUMNS]),
            *more(len(groups) - LABELS),
        )
