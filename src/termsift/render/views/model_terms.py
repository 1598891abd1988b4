"""A model's own terms and overrides."""

from termsift.explore.model_terms import ModelTerms
from termsift.model.term_list import ListedTerm
from termsift.render.blocks import GAP, Blocks, TableBlock, Viewport, heading, sentence
from termsift.render.views.fitting import some_of
from termsift.render.words import Message, amount, count, dotted, say, say_each

_TOP = 20
_FORMS_WIDTH = 56


def describe(result: ModelTerms, viewport: Viewport) -> Blocks:
    top = result.top or _TOP
    if result.overrides:
        yield heading("model_terms.overrides", some=_some(top, len(result.overrides), "override"))
        rules = [[one.phrase, one.label, dotted(one.exceptions)] for one in result.overrides[:top]]
        yield TableBlock(say_each("column.phrase", "column.class", "model_terms.except"), rules)
    head = say_each("column.term", "column.weight", "column.texts", "model_terms.as_in")
    has_unseen = False
    for label, terms in result.classes.items():
        entries = result.families(label, top)
        n_shown = sum(len(entry) for entry in entries)
        key = "model_terms.title_rows" if 1 < len(entries) < n_shown else "model_terms.title"
        yield from (GAP, heading(key, label=label, some=_some(n_shown, len(terms), "term"), n=len(entries)))
        rows = [
            [
                first.term,
                f"{first.weight:.2f}",
                amount(first.texts) if first.texts else say("model_terms.unseen"),
                _forms(first, rest),
            ]
            for first, *rest in entries
        ]
        has_unseen |= any(not entry[0].texts for entry in entries)
        yield TableBlock(head if any(row[-1] for row in rows) else head[:-1], rows, "lrrl")
    if has_unseen:
        yield from (GAP, sentence("model_terms.unseen_note"))


def _forms(first: ListedTerm, rest: list[ListedTerm]) -> str:
    forms = [*first.forms, *(form for member in rest for form in member.forms or [member.term])]
    return some_of(list(dict.fromkeys(forms)), _FORMS_WIDTH)


def _some(n_shown: int, n: int, noun: str) -> Message:
    return say("model_terms.some", n=n_shown, total=count(n, noun)) if n > n_shown else count(n, noun)
