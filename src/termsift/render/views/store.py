"""What a store of labels holds."""

from termsift.render.blocks import GAP, Blocks, TableBlock, Viewport, heading, more, sentence
from termsift.render.views.agreement import labeller_counts
from termsift.render.words import amount, say_each
from termsift.store.summary import StoreSummary

_TOP = 100


def describe(store: StoreSummary, viewport: Viewport) -> Blocks:
    yield heading("store.title", name=store.name, n=store.texts, rows=store.rows)
    if not store.labelled:
        yield sentence("store.unlabelled")
    else:
        yield sentence("store.labelled", n=store.labelled, random=store.random)
    if store.model_labelled:
        yield sentence("store.model_labelled", n=store.model_labelled)
    if any(store.labellers):
        yield labeller_counts(store.labellers)
    if store.disagreements:
        yield sentence("store.disagreements", n=store.disagreements)
    if shown := store.classes[: viewport.limit(_TOP)]:
        n_columns = 3 if any(one.description for one in shown) else 2
        head = say_each("column.class", "column.texts", "store.description")
        rows = [[one.name, amount(one.texts), one.description][:n_columns] for one in shown]
        yield from (GAP, TableBlock(head[:n_columns], rows, "lrl"[:n_columns]))
        yield from more(len(store.classes) - len(shown))
