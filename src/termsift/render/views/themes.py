"""The themes of texts that have no labels."""

from termsift.explore.themes import Themes
from termsift.render.blocks import GAP, Blocks, Paragraph, Viewport, heading
from termsift.render.views.fitting import breakdowns
from termsift.render.words import count, dotted, marked, say, styled


def describe(found: Themes, viewport: Viewport) -> Blocks:
    yield heading("themes.title", themes=count(len(found.themes), "theme"), n=found.texts)
    for number, theme in enumerate(found.themes, 1):
        name = styled("strong", f"{number}. {dotted(theme.terms)}")
        size = say("themes.size", texts=count(theme.texts, "text"), share=theme.share)
        yield from (GAP, Paragraph("sentence", styled("", name, size)))
        yield from (Paragraph("quote", marked(quote.pieces)) for quote in theme.quotes)
    rows = [(f"{number}. {theme.terms[0]}", theme.by) for number, theme in enumerate(found.themes, 1)]
    yield from breakdowns(found.by, rows, viewport.width)
