"""What a cascade has answered, at what cost, and how well."""

from termsift.cascade.summary import CascadeSummary, Period
from termsift.render.blocks import GAP, Blocks, TableBlock, Viewport, heading, sentence
from termsift.render.words import amount, bracket, count, percent, say_each


def describe(summary: CascadeSummary, viewport: Viewport) -> Blocks:
    if summary.max_error is None:
        yield sentence("cascade.nothing")
        return
    yield heading(
        "cascade.title", n=summary.sent, texts=count(summary.texts, "text"), share=percent(summary.share_sent)
    )
    yield sentence("cascade.answered", terms=summary.by_terms, stored=summary.from_store)
    if summary.by_teacher:
        yield sentence("cascade.by_teacher", n=summary.by_teacher)
    if summary.unanswered:
        yield sentence("cascade.unanswered", n=summary.unanswered)
    if summary.tokens is not None:
        yield sentence("run.tokens", n=summary.tokens)

    limit = f"{summary.max_error * 100:g}%"
    if not summary.by_terms + summary.by_teacher:
        yield sentence("cascade.learning", limit=limit, n=summary.audits)
    elif summary.error is None:
        yield sentence("cascade.unmeasured")
    else:
        yield sentence("cascade.error", error=_error(summary), limit=limit, n=summary.audits)
    if summary.unaudited:
        yield sentence("cascade.unaudited", n=summary.unaudited)

    if len(summary.periods) > 1:
        head = say_each("cascade.from", "column.texts", "cascade.sent", "cascade.differ")
        rows = [
            [str(one.started)[:16].replace("T", " "), amount(one.texts), percent(one.share_sent), _error(one)]
            for one in summary.periods
        ]
        yield from (GAP, TableBlock(head, rows, "lr"))


def _error(period: Period) -> str:
    return "" if period.error is None else f"{percent(period.error)} {bracket(period.interval, 1)}"
