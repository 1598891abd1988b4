"""How well the people who label a store agree."""

from collections.abc import Mapping

from termsift.render.blocks import GAP, Block, Blocks, TableBlock, Viewport, heading, more, sentence
from termsift.render.words import Series, Words, amount, say, say_each
from termsift.store.agreement import Agreement

_TOP = 100


def describe(agreement: Agreement, viewport: Viewport) -> Blocks:
    if agreement.share is None:
        yield heading("store.no_overlap")
        return
    share, kappa = _figures(agreement.share, agreement.kappa)
    yield heading("store.agreement", n=agreement.texts, share=share, kappa=kappa)
    yield labeller_counts(agreement.labellers)
    classes = [one for one in agreement.classes if one.texts]
    shown = classes[: viewport.limit(_TOP)]
    head = say_each("column.class", "column.texts", "store.share", "store.kappa")
    rows = [[one.label, amount(one.texts), *_figures(one.share, one.kappa)] for one in shown]
    yield from (GAP, TableBlock(head, rows, "lrrr"))
    yield from more(len(classes) - len(shown))


def labeller_counts(counts: Mapping[str, int]) -> Block:
    people = [say("store.labeller", name=person(name), n=n) for name, n in counts.items()]
    return sentence("store.labellers", people=Series(people, _TOP))


def person(name: str) -> Words:
    return name or say("store.unnamed")


def _figures(share: float | None, kappa: float | None) -> tuple[str, str]:
    return "-" if share is None else f"{share:.1%}", "-" if kappa is None else f"{kappa:.2f}"
