"""What `monitor` found. Its page tells the same story, and shares the tables of shares."""

from collections.abc import Sequence

from termsift.core.arrays import Label
from termsift.monitor.monitoring import Mix, Monitoring
from termsift.render.blocks import GAP, Blocks, Paragraph, TableBlock, Viewport, heading, sentence
from termsift.render.views.story import Story
from termsift.render.words import Words, amount, dotted, marked, percent, say, say_each, styled

# How many of a long list are shown.
LABELS, CHARTS, COLUMNS = 12, 6, 3
_FINDINGS, _PERIODS = 10, 12


def describe(result: Monitoring, viewport: Viewport) -> Blocks:
    story = Story(result)
    first, others = story.items()
    yield Paragraph("sentence", story.facts())
    for number, item in enumerate(first, 1):
        yield from (GAP, heading("monitor.numbered", number=number, headline=item.headline))
        yield Paragraph("quote", item.detail)
        yield from (Paragraph("quote", styled("", "> ", marked(quote.pieces))) for quote in item.quotes[:2])
    if others:
        yield from (GAP, heading("monitor.more"))
        yield from (sentence("monitor.listed", headline=item.headline) for item in others[:_FINDINGS])
        yield from _cut(
            len(result.findings) - len(others[_FINDINGS:]), result.n_findings, "monitor.findings_cut"
        )
    yield from (GAP, *_shares(story), *_subjects(story), GAP, *_fit(story))


def share_table(story: Story, labels: Sequence[Label]) -> TableBlock:
    result = story.result
    before = [result.against] if result.against else []
    head = say_each(
        "column.class", "monitor.shares.share", "monitor.shares.interval", "monitor.shares.answered"
    )
    rows = [
        [
            label,
            percent(result.shares[label]),
            story.interval(result, label),
            percent(result.raw_shares[label]),
        ]
        + [percent(mix.shares[label]) for mix in before]
        for label in labels
    ]
    return TableBlock(head + [say("monitor.shares.earlier")] * len(before), rows, "lr")


def mix_table(story: Story, name: Words, mixes: Sequence[Mix], labels: Sequence[Label]) -> TableBlock:
    """The shares of `labels` in each period or group."""

    def cell(mix: Mix, label: Label) -> Words:
        low, high = mix.intervals[label]
        return styled(
            "", percent(mix.shares[label]), styled("quiet", say("monitor.shares.bracket", low=low, high=high))
        )

    rows = [
        [story.name(mix.name), amount(mix.texts), *(cell(mix, label) for label in labels)] for mix in mixes
    ]
    return TableBlock([name, say("column.texts"), *labels], rows, "lr")


def _shares(story: Story) -> Blocks:
    result, compared = story.result, story.result.labels[:COLUMNS]
    yield from (share_table(story, result.labels[:LABELS]), *_cut(LABELS, len(result.labels)))
    yield sentence("monitor.shares.corrected" if result.corrected else "monitor.shares.raw")
    if result.periods:
        yield from (
            GAP,
            mix_table(story, say(f"monitor.period.{result.period}"), result.periods[-_PERIODS:], compared),
        )
        yield from _cut(_PERIODS, len(result.periods), "monitor.periods_cut")
    for column, groups in story.columns().items():
        yield from (GAP, mix_table(story, column, groups[:LABELS], compared), *_cut(LABELS, len(groups)))
    if result.periods or result.groups:
        yield from _cut(COLUMNS, len(result.labels), "monitor.classes_cut")


def _subjects(story: Story) -> Blocks:
    result = story.result
    head = say_each("column.said", "column.texts", "monitor.subjects.trend", "column.example")
    for label in result.labels[:CHARTS]:
        rows = [
            [
                one.word,
                dotted(one.said),
                amount(one.texts),
                story.trend_of(one),
                marked(one.quotes[0].pieces if one.quotes else []),
            ]
            for one in result.subjects[label]
        ]
        if rows:
            yield from (GAP, TableBlock([say("monitor.subjects.of", label=label), *head], rows, "llrl"))
    yield from _cut(CHARTS, len(result.labels), "monitor.classes_cut")


def _fit(story: Story) -> Blocks:
    fit, item = story.result.fit, story.fit()
    yield from (heading("monitor.stated", headline=item.headline), Paragraph("sentence", item.detail))
    if fit.unknown_words:
        yield sentence("monitor.fit.word_list", words=dotted(entry.word for entry in fit.unknown_words))
    if fit.status != "fits":
        yield sentence("monitor.fit.suggest", advice=say(f"monitor.fit.next_{fit.status}"))


def _cut(shown: int, n: int, key: str = "monitor.cut") -> Blocks:
    if n > shown:
        yield sentence(key, shown=shown, n=n)
