"""A model by itself, as a notebook shows it."""

from termsift.evaluation.performance import Performance
from termsift.model.model import Model
from termsift.render.blocks import GAP, Blocks, Paragraph, TableBlock, Viewport, heading, note, sentence
from termsift.render.views.ordered_model import overview
from termsift.render.views.promises import promises
from termsift.render.views.scores import class_cell, headline
from termsift.render.words import Message, count, dotted, say, say_each

_CLASSES = 12
_TERMS = 10


def describe(model: Model, viewport: Viewport) -> Blocks:
    if model.is_ordered:
        yield from overview(model)
        return
    scores, labels = Performance.held_out(model), model.classes_.tolist()
    if model.training.texts:
        yield heading("training.title", size=size_of(model), texts=count(model.training.texts, "text"))
    else:
        yield Paragraph("heading", size_of(model))
    if scores:
        yield from headline(scores, say("training.held_out"))
    else:
        yield sentence("model.edited" if model.is_edited else "model.unscored")
    yield from promises(model)
    leading = model.leading_terms(_TERMS)
    largest = sorted(range(len(labels)), key=lambda k: -model.priors_[k])[:_CLASSES]
    rows = [
        [labels[k], dotted(leading[labels[k]]), *([class_cell(scores.classes[k], "f1")] if scores else [])]
        for k in sorted(largest)
    ]
    yield GAP
    yield TableBlock(say_each("column.class", "column.leading", "column.f1")[: len(rows[0])], rows, "llr")
    if len(rows) < len(labels):
        yield note("model.largest", n=len(rows), total=len(labels))


def size_of(model: Model) -> Message:
    terms, weights = count(len(model.terms_), "term"), count(model.n_weights_, "weight")
    return say("model.size", terms=terms, weights=weights, labels=count(len(model.classes_), "class"))
