"""A model of ordered labels with its held-out scores, after training or in a notebook."""

from termsift.evaluation.ordered import held_out_scores
from termsift.evaluation.training_summary import OrderedSummary
from termsift.model.model import Model
from termsift.render.blocks import GAP, Blocks, Paragraph, TableBlock, Viewport, heading, sentence
from termsift.render.views.ordered_scores import by_level, headline
from termsift.render.words import Message, Series, count, dotted, say, say_each

_LEADING_TERMS = 10


def describe(summary: OrderedSummary, viewport: Viewport) -> Blocks:
    yield from overview(summary.model, unscored="training.unscored")


def overview(model: Model, unscored: str = "model.unscored") -> Blocks:
    """The model's size, scores and leading terms. `unscored` is the message for a model with no scores."""
    training = model.training
    if training.texts:
        yield heading("training.title", size=size_of(model), texts=count(training.texts, "text"))
    else:
        yield Paragraph("heading", size_of(model))
    if training.texts_fitted < training.texts:
        yield sentence("ordered.sampled", n=training.texts_fitted)
    yield from (GAP, *held_out(model, unscored), GAP)
    leading = model.leading_terms(_LEADING_TERMS)
    rows = [[say(f"ordered.{side}"), dotted(leading[side])] for side in ("high", "low")]
    yield TableBlock(say_each("ordered.effect", "column.leading"), rows)


def held_out(model: Model, unscored: str = "model.unscored") -> Blocks:
    """The scores that training measured, and which texts they are of."""
    assert model.scale
    scores, training = held_out_scores(model), model.training
    if scores is None:
        yield sentence("model.edited" if model.is_edited else unscored)
        return
    has_folds = training.folds > 1
    yield from headline(
        scores, model.scale, say("training.cross_validated" if has_folds else "training.held_out")
    )
    language_model = training.teaching.get("language_model", {})
    texts = count(scores.texts, "text")
    if language_model and not language_model["random_texts"]:
        yield sentence("diff.agreement", names=Series(language_model["names"]))
    if training.teaching.get("random_texts"):
        yield sentence("scores.random", texts=texts)
    elif round(scores.texts) < training.texts:
        yield sentence("training.copies" if has_folds else "training.part", texts=texts)
    yield from by_level(scores, model.scale)


def size_of(model: Model) -> Message:
    assert model.scale
    low, high = (f"{end:g}" for end in model.scale)
    return say("ordered.size", terms=count(len(model.terms_), "term"), low=low, high=high)
