"""The terms that set each class of some texts apart."""

from termsift.explore.term_listing import TermListing, TermRow
from termsift.render.blocks import GAP, Blocks, TableBlock, Viewport, heading, sentence
from termsift.render.views.fitting import breakdowns, some_of
from termsift.render.words import Words, amount, count, dotted, marked, percent, say, say_each, styled

_CLASSES_WITH_TABLES = 200
# In a narrower terminal the example goes under its term.
_WIDE = 130
_VARIANTS_WIDTH = 28


def describe(listing: TermListing, viewport: Viewport) -> Blocks:
    if len(listing.classes) > _CLASSES_WITH_TABLES:
        rows = [
            [one.label, amount(one.texts), dotted(row.term for row in one.terms)] for one in listing.classes
        ]
        yield TableBlock(say_each("column.class", "column.texts", "listing.terms"), rows, "lrl")
        yield sentence("listing.brief")
        return
    for entry in listing.classes:
        key = "listing.title_cut" if entry.has_more else "listing.title"
        yield heading(
            key, label=entry.label, texts=count(entry.texts, "text"), terms=count(len(entry.terms), "term")
        )
        yield _table(entry.terms, listing.score, viewport.width) if entry.terms else sentence("listing.none")
        texts = [
            (
                row.term,
                {name: {value: one.texts for value, one in own.items()} for name, own in row.by.items()},
            )
            for row in entry.terms
        ]
        yield from (*breakdowns(entry.by, texts, viewport.width), GAP)


def _table(terms: list[TermRow], score: str, width: int) -> TableBlock:
    head = [
        say("column.term"),
        score,
        *say_each("column.texts", "listing.rate", "listing.others", "listing.rate"),
    ]
    if width >= _WIDE:
        rows = [[row.term, *_figures(row), _variants(row), marked(row.quote.pieces)] for row in terms]
        return TableBlock([*head, *say_each("listing.variants", "listing.example")], rows, "lrrrrrll")
    rows = [
        [
            styled("", styled("strong", row.term), f" ({_variants(row)})" if row.variants else ""),
            *_figures(row),
        ]
        for row in terms
    ]
    return TableBlock(head, rows, "lr", beneath=[marked(row.quote.pieces) for row in terms])


def _figures(row: TermRow) -> list[Words]:
    counts = row.counts
    return [
        f"{row.score:,.0f}" if row.score >= 100 else f"{row.score:#.3g}".rstrip("."),
        amount(counts.texts),
        percent(counts.rate or 0),
        amount(counts.other_texts),
        percent(counts.other_rate or 0),
    ]


def _variants(row: TermRow) -> str:
    return some_of(row.variants, _VARIANTS_WIDTH)
