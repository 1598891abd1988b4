"""A model's own words and overrides."""

from termsift.explore.model_terms import ModelTerms
from termsift.model.word_list import ListedWord
from termsift.render.blocks import GAP, Blocks, TableBlock, Viewport, heading, note, sentence
from termsift.render.views.fitting import some_of
from termsift.render.words import Message, Words, amount, count, dotted, say, say_each

_TOP = 20
_VARIANTS_WIDTH = 56


def describe(result: ModelTerms, viewport: Viewport) -> Blocks:
    top = result.top or _TOP
    if result.overrides:
        yield heading("model_terms.overrides", some=_some(top, len(result.overrides), "override"))
        rules = [[one.phrase, one.label, dotted(one.exceptions)] for one in result.overrides[:top]]
        yield TableBlock(say_each("column.phrase", "column.class", "model_terms.except"), rules)
    last = "model_terms.parts" if result.shows_parts else "model_terms.variants"
    head = say_each("column.word", "column.effect", "column.texts", last)
    for label, words in result.words.items():
        yield from (GAP, heading("model_terms.title", label=label, some=_some(top, len(words), "word")))
        rows = [_row(entry, result.shows_parts) for entry in words[:top]]
        yield TableBlock(head if any(row[-1] for row in rows) else head[:-1], rows, "lrrl")
    yield GAP
    if any(not entry.texts for words in result.words.values() for entry in words[:top]):
        yield sentence("model_terms.unseen_note")
    if not result.shows_parts:
        yield note("model_terms.effect_note")


def _row(entry: ListedWord, shows_parts: bool) -> list[Words]:
    parts = dotted(f"{part.term} {part.weight:+.2f}" for part in entry.parts)
    return [
        entry.word,
        f"{entry.effect:.2f}",
        amount(entry.texts) if entry.texts else say("model_terms.unseen"),
        parts if shows_parts else some_of(entry.variants, _VARIANTS_WIDTH),
    ]


def _some(n_shown: int, n: int, noun: str) -> Message:
    return say("model_terms.some", n=n_shown, total=count(n, noun)) if n > n_shown else count(n, noun)
