"""What `monitor` found, in the words that a terminal and its page share."""

from collections.abc import Sequence

from termsift.core.arrays import Label
from termsift.monitoring.drift import DriftAlert
from termsift.monitoring.findings import Finding
from termsift.monitoring.monitoring import Group, Monitoring, Mover, WatchedSubject
from termsift.monitoring.shares import ClassShares
from termsift.render.blocks import GAP, Blocks, Paragraph, TableBlock, Viewport, heading, more, sentence
from termsift.render.words import Series, Words, bracket, count, dotted, marked, percent, say, styled

# Follows a figure that a warning of drift touches.
MARK = "†"
# How many of a long list are shown.
HEADLINES = 3
_ROWS = 12
_COLUMNS = 3
_EXAMPLES = 3
_ENDED = {"rise": "spike", "fall": "dip"}


def describe(result: Monitoring, viewport: Viewport) -> Blocks:
    yield from (Paragraph("sentence", facts(result)), GAP)
    yield from (*warnings(result), GAP)
    yield from (*_findings(result), GAP)
    yield from (*no_change(result), GAP)
    yield from (*floods(result), GAP)
    yield from _share_tables(result)
    yield from (*subjects(result, n_labels=2), GAP)
    yield from (*caveats(result), GAP)
    yield from drift_measurements(result)


def periods(result: Monitoring) -> list[ClassShares]:
    return [distribution for distribution in result.periods if distribution.name not in result.stray_periods]


def n_informative_labels(result: Monitoring) -> int:
    """Of two classes, the second only mirrors the first."""
    return 1 if len(result.labels) == 2 and not result.gives_tags else len(result.labels)


def name_of(group: str | None) -> Words:
    return group or say("common.empty")


def mark(is_void: bool) -> str:
    return MARK if is_void else ""


def by_column(result: Monitoring) -> dict[str, list[Group]]:
    """The groups of each column: those with a finding or a warning, and then the others, largest first."""
    named = {(finding.column, finding.group) for finding in result.findings}
    named |= {(alert.column, alert.group) for alert in result.fit.misfits}
    columns: dict[str, list[Group]] = {group.column: [] for group in result.groups}
    for group in sorted(result.groups, key=lambda one: ((one.column, one.name) not in named, -one.texts)):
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


def warnings(result: Monitoring) -> Blocks:
    """Where a test for drift fired, what it found there, and what to do. Nothing if none did."""
    misfits = result.fit.misfits
    for alert in misfits[:HEADLINES]:
        yield heading("monitor.drift.warning", place=_place(result, alert))
        for name, signal in alert.tests.items():
            yield sentence(f"monitor.drift.{name}", **vars(signal))
        if alert.words:
            yield sentence("monitor.drift.words", words=dotted(entry.word for entry in alert.words))
        yield from (Paragraph("quote", example) for example in alert.examples[:_EXAMPLES])
    if others := [_place(result, alert) for alert in misfits[HEADLINES:]]:
        yield sentence("monitor.drift.also", places=Series(others, _ROWS, "monitor.and"))
    if misfits:
        yield sentence("monitor.drift.next", mark=MARK)


def drift_measurements(result: Monitoring) -> Blocks:
    """Each test's statistic over all the texts, whether or not it fired."""
    fit = result.fit
    yield heading("monitor.drift.title", n=fit.texts)
    if fit.unfamiliar:
        yield sentence("monitor.drift.new_words", **vars(fit.unfamiliar))
        yield sentence("monitor.drift.floor", floor=fit.new_word_floor)
    else:
        yield sentence("monitor.drift.no_words")
    if fit.doubtful:
        yield sentence("monitor.drift.low_confidence", **vars(fit.doubtful))
    else:
        yield sentence("monitor.drift.no_confidence")
    if fit.turned_away:
        yield sentence("monitor.drift.out_of_scope", **vars(fit.turned_away))

    if fit.status == "unknown":
        yield sentence("monitor.drift.unknown")
    elif fit.parts_tested:
        yield sentence("monitor.drift.parts", n=fit.parts_tested)
    if places := [_place(result, alert) for alert in fit.misfits]:
        yield heading("monitor.drift.see_above", places=Series(places, HEADLINES, "monitor.and"))
    else:
        yield sentence("monitor.drift.only_labels")


def headline(result: Monitoring, finding: Finding) -> Words:
    words = say(
        f"monitor.finding.{_ENDED[finding.kind] if finding.has_ended else finding.kind}",
        what=_what(finding),
        when=_when(result, finding),
        before=percent(finding.baseline.share) + mark(finding.baseline.is_void),
        now=percent(finding.now.share) + mark(finding.now.is_void),
    )
    return words if finding.group is None else say("monitor.of", name=name_of(finding.group), words=words)


def detail(finding: Finding) -> Words:
    now, is_label = finding.now, finding.subject is None
    rest = "groups" if finding.kind == "high" else "periods" if finding.until else "before"
    counts = {"now": now, "baseline": finding.baseline, "rest": say(f"monitor.finding.rest_{rest}")}
    parts = [say(f"monitor.finding.{'answers' if is_label else 'counts'}", **counts)]
    if finding.is_void:
        parts.append(say("monitor.finding.drifted"))
    if is_label and percent(now.share) != percent(round(now.count / now.texts, 6)):
        parts.append(say("monitor.finding.corrected", raw=now.count / now.texts, share=now.share))
    if finding.until and not finding.has_ended:
        parts.append(say("monitor.finding.too_early"))
    if finding.near_copies:
        parts.append(say("monitor.finding.near_copies", n=finding.near_copies))
    if finding.also:
        parts.append(
            say(f"monitor.finding.{'also_label' if is_label else 'also'}", words=Series(finding.also, 3))
        )
    if finding.said:
        parts.append(say("monitor.finding.said", words=Series(finding.said, 3)))
    return Series(parts, separator="common.gap")


def no_change(result: Monitoring) -> Blocks:
    """With no change over time to report: the largest movers, and the size of a change that could hide."""
    if any(finding.kind != "high" for finding in result.findings):
        return
    if not (result.against or periods(result)[1:]):
        yield from (heading("monitor.steady.no_time"), sentence("monitor.steady.no_time_detail"))
        return
    yield heading("monitor.steady.none")
    if movers := result.movers[: min(n_informative_labels(result), HEADLINES)]:
        moves = [say("monitor.steady.move", **vars(one), mark=mark(one.is_void)) for one in movers]
        yield sentence("monitor.steady.movers", when=latest(result), moves=Series(moves, None, "monitor.and"))
        yield sentence("monitor.steady.missed", **vars(movers[0]))


def latest(result: Monitoring) -> Words:
    """What the movers compare."""
    return say(f"monitor.shares.{'latest' if result.latest else 'new'}", at=_period(result, result.latest))


def has_finding(result: Monitoring, mover: Mover) -> bool:
    """Whether the label has moved beyond chance, in all its texts or in some group or subject."""
    kind = "rise" if mover.now > mover.before else "fall"
    lasting = {(finding.label, finding.kind) for finding in result.findings if not finding.has_ended}
    return mover.is_beyond_chance or (mover.label, kind) in lasting


def move(result: Monitoring, mover: Mover) -> Words:
    points = round(100 * mover.now, 1) - round(100 * mover.before, 1)
    direction = "up" if points > 0 else "down" if points else "level"
    words = styled("", say(f"monitor.shares.{direction}", points=abs(points)), mark(mover.is_void))
    if not has_finding(result, mover):
        return words
    return styled(
        "strong", say(f"monitor.shares.{'real' if mover.is_beyond_chance else 'found'}", move=words)
    )


def floods(result: Monitoring) -> Blocks:
    for flood in result.floods[:HEADLINES]:
        when = say("monitor.flood.when", n=flood.in_period, period=_period(result, flood.period))
        yield heading("monitor.flood.headline", n=flood.copies, when=when if flood.period else "")
        yield from (Paragraph("quote", flood.source.text), sentence("monitor.flood.counted"))


def subjects(result: Monitoring, n_labels: int) -> Blocks:
    """A table of subjects for each of the leading labels."""
    head = [say(key) for key in ("column.said", "column.texts", "monitor.subjects.trend", "column.example")]
    labels = [label for label in result.labels if result.subjects[label]]
    for label in labels[:n_labels]:
        rows = [_subject_row(subject, result.is_void) for subject in result.subjects[label]]
        yield from (GAP, TableBlock([say("monitor.subjects.of", label=label), *head], rows, "llrl"))
    yield from more(len(labels) - n_labels, "monitor.more_classes")


def caveats(result: Monitoring) -> Blocks:
    """What the figures rest on, and what they leave out."""
    if result.random_texts:
        yield sentence("monitor.shares.sample", n=result.random_texts)
    if not result.random_texts or result.periods or result.groups:
        yield sentence("monitor.shares.corrected" if result.corrected else "monitor.shares.predicted")
        yield sentence("monitor.shares.by_errors" if result.has_error_record else "monitor.shares.no_record")
    if result.trained_on:
        yield sentence("monitor.shares.trained_on", share=result.trained_on)
    if result.undated:
        yield sentence("monitor.undated_note", n=result.undated)
    if n := sum(
        distribution.texts for distribution in result.periods if distribution.name in result.stray_periods
    ):
        yield sentence("monitor.strays", n=n, periods=Series(result.stray_periods, 3))


def _share_name(result: Monitoring) -> Words:
    """The name of the shares of all the texts."""
    return say("monitor.shares.share" if result.corrected or result.random_texts else "monitor.shares.raw")


def _findings(result: Monitoring) -> Blocks:
    shown = result.findings[:_ROWS]
    for number, finding in enumerate(shown, 1):
        yield heading("monitor.numbered", number=number, headline=headline(result, finding))
        if number <= HEADLINES:
            yield Paragraph("quote", detail(finding))
            yield from (Paragraph("quote", marked([("> ", 0), *one.pieces])) for one in finding.quotes[:2])
            yield GAP
    yield from more(result.n_findings - len(shown))


def _what(finding: Finding) -> Words:
    key = "label"
    if finding.subject is not None:
        key = "namesake" if finding.subject in str(finding.label).casefold() else "subject"
    return say(f"monitor.finding.{key}", label=finding.label, subject=finding.subject)


def _when(result: Monitoring, finding: Finding) -> Words:
    if finding.since is None:
        return ""
    last = finding.until or periods(result)[-1].name
    span = "in" if finding.since == last else "between" if finding.until else "since"
    return say(f"monitor.finding.{span}", first=_period(result, finding.since), last=_period(result, last))


def _place(result: Monitoring, alert: DriftAlert) -> Words:
    parts = []
    if alert.column is not None:
        parts.append(name_of(alert.group))
    if alert.period is not None:
        parts.append(_period(result, alert.period))
    return Series(parts) if parts else say("monitor.drift.all")


def _period(result: Monitoring, name: str | None) -> Words:
    return say("monitor.week", name=name) if result.period == "week" else name


def _subject_row(subject: WatchedSubject, is_void: bool) -> list[Words]:
    trend: Words = ""
    if subject.trend:
        trend = say(f"monitor.finding.tag_{subject.trend}")
        if subject.trend_in:
            trend = say("monitor.of", name=Series(list(map(name_of, subject.trend_in)), 2), words=trend)
        trend = styled("warning", trend)
    quote = marked(subject.quotes[0].pieces if subject.quotes else [])
    return [subject.word, dotted(subject.said), f"{subject.texts:,}{mark(is_void)}", trend, quote]


def _share(distribution: ClassShares | Monitoring, label: Label, with_interval: bool) -> Words:
    share = percent(distribution.shares[label]) + mark(distribution.is_void)
    return (
        styled("", share, " ", styled("quiet", bracket(distribution.intervals[label])))
        if with_interval
        else share
    )


def _distribution_table(result: Monitoring, name: Words, distributions: Sequence[ClassShares]) -> TableBlock:
    labels, with_intervals = result.labels[:_COLUMNS], result.has_error_record
    rows = [
        [
            name_of(distribution.name),
            f"{distribution.texts:,}",
            *(_share(distribution, label, with_intervals) for label in labels),
        ]
        for distribution in distributions
    ]
    return TableBlock([name, say("column.texts"), *labels], rows, "lr")


def _share_tables(result: Monitoring) -> Blocks:
    with_intervals = result.has_error_record or bool(result.random_texts)
    head = [say("column.class"), _share_name(result)]
    if result.movers:
        head.append(latest(result))
        rows = [
            [one.label, _share(result, one.label, with_intervals), move(result, one)] for one in result.movers
        ]
    else:
        rows = [[label, _share(result, label, with_intervals)] for label in result.labels]
    yield from (TableBlock(head, rows[:_ROWS], "lrl"), *more(len(rows) - _ROWS, "monitor.more_classes"))

    if distributions := periods(result):
        yield from (
            GAP,
            _distribution_table(result, say(f"monitor.period.{result.period}"), distributions[-_ROWS:]),
        )
        yield from more(len(distributions) - _ROWS, "monitor.more_periods")
    for column, groups in by_column(result).items():
        yield from (GAP, _distribution_table(result, column, groups[:_ROWS]), *more(len(groups) - _ROWS))
