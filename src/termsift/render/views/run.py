"""What one run of a language model has answered."""

from termsift.render.blocks import GAP, Blocks, TableBlock, Viewport, heading, more, sentence
from termsift.render.words import amount, count, say, say_each
from termsift.store.runs import Run

_TOP = 20


def describe(run: Run, viewport: Viewport) -> Blocks:
    yield heading(
        "run.title", number=run.number, model=run.model, n=run.labelled, texts=count(run.texts, "text")
    )
    if run.words_asked:
        yield sentence("run.words", n=run.words, asked=run.words_asked)
    if run.words_failed:
        yield sentence("run.words_failed", n=run.words_failed)
    if run.tokens is not None:
        yield sentence("run.tokens", n=run.tokens)
    if not run.is_finished:
        yield sentence("run.unfinished")
    if shown := list(run.classes.items())[: viewport.limit(_TOP)]:
        head = say_each("column.class", "run.model_labelled")
        yield from (GAP, TableBlock(head, [[name, amount(n)] for name, n in shown], "lr"))
        yield from more(len(run.classes) - len(shown))
    if run.unlabelled:
        rows = [[say(f"run.{outcome}"), amount(n)] for outcome, n in run.unlabelled.items()]
        yield from (GAP, TableBlock(say_each("run.unlabelled", "column.texts"), rows, "lr"))
