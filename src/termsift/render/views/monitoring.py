"""What `monitor` found, in the words that a terminal and its page share. Void figures are withheld."""

from collections.abc import Sequence

from termsift.core.arrays import Label
from termsift.monitor.findings import Finding
from termsift.monitor.monitoring import Group, Monitoring, Mover, WatchedSubject
from termsift.monitor.shares import Mix
from termsift.render.blocks import GAP, Blocks, Paragraph, TableBlock, Viewport, heading, more, sentence
from termsift.render.words import Series, Words, bracket, count, dotted, marked, percent, say, styled

# How many of a long list are shown.
HEADLINES, LABELS = 3, 12
_COLUMNS, _SUBJECT_LABELS = 3, 6
_ENDED = {"rise": "spike", "fall": "dip"}


def describe(result: Monitoring, viewport: Viewport) -> Blocks:
    yield from (Paragraph("sentence", facts(result)), GAP, *misfit(result))
    for number, finding in enumerate(shown := findings(result)[:LABELS], 1):
        yield from [GAP] * (number <= HEADLINES + 1)
        yield heading("monitor.numbered", number=number, headline=headline(result, finding))
        if number <= HEADLINES:
            yield Paragraph("quote", detail(finding))
            yield from (Paragraph("quote", marked([("> ", 0), *one.pieces])) for one in finding.quotes[:2])
    yield from more(result.n_findings - len(shown) if shown else 0)
    yield from (GAP, *no_change(result), GAP, *floods(result))
    if not is_all_void(result):
        yield from (GAP, *_shares(result), *subjects(result), GAP, *caveats(result), GAP, *fit(result))


def is_all_void(result: Monitoring) -> bool:
    return any(place.group is None and place.period is None for place in result.fit.misfits)


def findings(result: Monitoring) -> list[Finding]:
    return [finding for finding in result.findings if not finding.is_void]


def periods(result: Monitoring) -> list[Mix]:
    return [mix for mix in result.periods if mix.name not in result.stray_periods]


def n_telling(result: Monitoring) -> int:
    """How many labels say something. Of two classes, the second only mirrors the first."""
    return 1 if len(result.labels) == 2 and not result.gives_tags else len(result.labels)


def name_of(group: str | None) -> Words:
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
        names = periods(result)[0].name, periods(result)[-1].name
        first, last = result.days if result.period == "week" else names
        parts.append(say("monitor.span", first=first, last=last) if first != last else first)
    if len(result.groups) > 1:
        parts.append(say("monitor.groups", n=len(result.groups)))
    if result.against:
        parts.append(say("monitor.against", texts=count(result.against.texts, "text")))
    if result.undated:
        parts.append(say("monitor.undated", n=result.undated, share=result.undated / result.texts))
    return Series(parts, separator="common.dot")


def misfit(result: Monitoring) -> Blocks:
    """Where the model does not fit, the signs of that, and what to do. Nothing if there is no such place."""
    if not (fit := result.fit).misfits:
        return
    places = [
        Series([name_of(one.group)] * bool(one.column) + [_period(result, one.period)] * bool(one.period))
        for one in fit.misfits
    ]
    extent = "all" if is_all_void(result) else "some"
    yield heading(f"monitor.fit.{extent}", places=Series(places, 4, "monitor.and"))
    yield sentence("monitor.fit.unlike")
    if fit.turned_away and fit.turned_away.in_training is not None:
        yield sentence("monitor.fit.turned_away", **vars(fit.turned_away))
    if fit.unknown_words:
        yield sentence("monitor.fit.words", words=dotted(entry.word for entry in fit.unknown_words))
    yield sentence("monitor.fit.next_unfamiliar")


def fit(result: Monitoring) -> Blocks:
    """The verdict on a model that `misfit` has nothing to say of."""
    if not (fit := result.fit).misfits:
        yield heading(f"monitor.fit.{fit.status}")
        if fit.doubtful.in_training is not None:
            yield sentence("monitor.fit.figures", **vars(fit))
        yield sentence(f"monitor.fit.next_{fit.status}")


def headline(result: Monitoring, finding: Finding) -> Words:
    since, until = finding.since, finding.until
    when: Words = ""
    if since is not None:
        last = until or periods(result)[-1].name
        span = "in" if since == last else "between" if until else "since"
        when = say(f"monitor.finding.{span}", first=_period(result, since), last=_period(result, last))
    words = say(
        f"monitor.finding.{_ENDED[finding.kind] if finding.has_ended else finding.kind}",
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
    if not (result.against or periods(result)[1:]):
        yield from (heading("monitor.steady.no_time"), sentence("monitor.steady.no_time_detail"))
        return
    yield heading("monitor.steady.elsewhere" if result.fit.misfits else "monitor.steady.none")
    if movers := result.movers[: min(n_telling(result), HEADLINES)]:
        moves = Series([say("monitor.steady.move", **vars(one)) for one in movers], None, "monitor.and")
        yield sentence("monitor.steady.movers", when=latest(result), moves=moves)
        yield sentence("monitor.steady.missed", **vars(movers[0]))


def latest(result: Monitoring) -> Words:
    """What the movers compare."""
    return say(f"monitor.shares.{'latest' if result.latest else 'new'}", at=_period(result, result.latest))


def move(mover: Mover) -> Words:
    points = round(100 * mover.now, 1) - round(100 * mover.before, 1)
    words = say(f"monitor.shares.{'up' if points > 0 else 'down' if points else 'level'}", points=abs(points))
    return styled("strong", say("monitor.shares.real", move=words)) if mover.is_beyond_chance else words


def floods(result: Monitoring) -> Blocks:
    for flood in result.floods[:HEADLINES]:
        when = say("monitor.flood.when", n=flood.in_period, period=_period(result, flood.period))
        yield heading("monitor.flood.headline", n=flood.copies, when=when if flood.period else "")
        yield from (Paragraph("quote", flood.source.text), sentence("monitor.flood.counted"))


def subjects(result: Monitoring) -> Blocks:
    def trend(subject: WatchedSubject) -> Words:
        words = say(f"monitor.finding.tag_{subject.trend}")
        groups = Series(list(map(name_of, subject.trend_in)), 2)
        return styled("warning", say("monitor.of", name=groups, words=words) if groups.parts else words)

    head = [say(key) for key in ("column.said", "column.texts", "monitor.subjects.trend", "column.example")]
    labels = [] if result.is_void else [label for label in result.labels if result.subjects[label]]
    for label in labels[:_SUBJECT_LABELS]:
        rows = [
            [one.word, dotted(one.said), f"{one.texts:,}", trend(one) if one.trend else "", quote]
            for one in result.subjects[label]
            for quote in [marked(one.quotes[0].pieces if one.quotes else [])]
        ]
        yield from (GAP, TableBlock([say("monitor.subjects.of", label=label), *head], rows, "llrl"))
    yield from more(len(labels) - _SUBJECT_LABELS, "monitor.more_classes")


def caveats(result: Monitoring) -> Blocks:
    """What the figures rest on, and what they leave out."""
    yield sentence("monitor.shares.corrected" if result.corrected else "monitor.shares.raw")
    if result.corrected and result.uncorrected:
        yield sentence("monitor.shares.uncorrected", labels=Series(result.uncorrected, 5))
    if result.trained_on:
        yield sentence("monitor.shares.trained_on", share=result.trained_on)
    if result.undated:
        yield sentence("monitor.undated_note", n=result.undated)
    if n := sum(mix.texts for mix in result.periods if mix.name in result.stray_periods):
        yield sentence("monitor.strays", n=n, periods=Series(result.stray_periods, 3))


def _period(result: Monitoring, name: str | None) -> Words:
    return say("monitor.week", name=name) if result.period == "week" else name


def _share(mix: Mix | Monitoring, label: Label) -> Words:
    if mix.is_void:
        return say("monitor.shares.withheld")
    return styled("", percent(mix.shares[label]), " ", styled("quiet", bracket(mix.intervals[label])))


def _mix_table(name: Words, mixes: Sequence[Mix], labels: Sequence[Label]) -> Blocks:
    rows = [[name_of(mix.name), f"{mix.texts:,}", *(_share(mix, one) for one in labels)] for mix in mixes]
    yield from (GAP, TableBlock([name, say("column.texts"), *labels], rows, "lr"))


def _shares(result: Monitoring) -> Blocks:
    moves, leading = {one.label: [move(one)] for one in result.movers}, result.labels[:_COLUMNS]
    rows = [[label, _share(result, label), *moves.get(label, [])] for label in list(moves) or result.labels]
    head = [say("column.class"), say("monitor.shares.share"), *[latest(result)] * bool(moves)]
    yield from (TableBlock(head, rows[:LABELS], "lrl"), *more(len(rows) - LABELS, "monitor.more_classes"))
    if mixes := periods(result):
        yield from _mix_table(say(f"monitor.period.{result.period}"), mixes[-LABELS:], leading)
        yield from more(len(mixes) - LABELS, "monitor.more_periods")
    for column, groups in by_column(result).items():
        yield from (*_mix_table(column, groups[:LABELS], leading), *more(len(groups) - LABELS))
