"""A model's answers for many texts, under the names of their columns."""

from termsift.model.answers import Decisions
from termsift.render.blocks import Blocks, TableBlock, Viewport, more
from termsift.render.words import Series, Words, say

_ROWS = 20


def describe(decisions: Decisions, viewport: Viewport) -> Blocks:
    rows = zip(*(column[:_ROWS].tolist() for column in decisions.values()), strict=True)
    yield TableBlock(list(decisions), [list(map(answer, row)) for row in rows])
    yield from more(len(decisions["prediction"]) - _ROWS, "decisions.more")


def answer(cell: object) -> Words:
    """A cell's value, which may be a list of tags or missing."""
    if isinstance(cell, list):
        return Series(cell) if cell else say("decisions.no_tag")
    return "" if cell is None else cell
