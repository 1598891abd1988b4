"""What carrying a model to a new domain changed."""

from termsift.evaluation.adaptation import Adaptation, Changes, leading_changes
from termsift.render.blocks import GAP, Bar, Blocks, TableBlock, Viewport, heading, more, sentence
from termsift.render.views.diff import leaning
from termsift.render.words import amount, count, percent, say, say_each

_TOP = 10
_LISTED_CLASSES = 20


def describe(result: Adaptation, viewport: Viewport) -> Blocks:
    model, changes = result.model, result.changes
    yield heading(
        "adaptation.title",
        terms=count(len(model.terms_), "term"),
        labels=count(len(model.classes_), "class"),
        method=model.training.method,
        source=say("adaptation.source_texts", n=changes.source_texts),
        target=say("adaptation.target_texts", n=changes.target_texts),
        labelled=say("adaptation.labelled", n=changes.labelled_texts) if changes.labelled_texts else "",
    )
    if teacher := model.training.teaching.get("teacher"):
        yield sentence("adaptation.teacher", teacher=teacher)
    yield from (GAP, *class_mix(changes, _LISTED_CLASSES))
    head = say_each(
        "column.term", "adaptation.before", "adaptation.after", "adaptation.in_source", "adaptation.in_target"
    )
    for kind in ("general", "learnt", "dropped", "flipped"):
        terms = getattr(changes, kind)
        yield from (GAP, heading(f"adaptation.{kind}", n=len(terms)))
        rows = [
            [
                one.in_words,
                leaning(one.before),
                leaning(one.after),
                amount(one.source_texts),
                amount(one.target_texts),
            ]
            for one in leading_changes(terms, viewport.limit(_TOP))
        ]
        if rows:
            yield TableBlock(head, rows, "lllr")
    yield from (
        GAP,
        sentence("adaptation.differs", share=changes.relabelled),
        sentence("adaptation.unscored"),
    )


def class_mix(changes: Changes, limit: int | None = None) -> Blocks:
    """The shares in both domains of the `limit` largest classes, and of any new ones."""
    mix, new = changes.mix, changes.new_classes
    shown = {*sorted(mix.target, key=lambda label: -mix.target[label])[:limit], *new}
    rows = [
        [
            label,
            say("adaptation.new") if label in new else percent(mix.source[label]),
            Bar(mix.source.get(label, 0), "grey"),
            percent(share),
            Bar(share),
        ]
        for label, share in mix.target.items()
        if label in shown
    ]
    yield heading(f"adaptation.mix_{mix.origin}")
    yield TableBlock(
        [say("column.class"), say("adaptation.source"), "", say("adaptation.target"), ""], rows, "lr"
    )
    yield from more(len(mix.target) - len(rows), "adaptation.smaller")
