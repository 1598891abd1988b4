"""How a model of ordered labels does on labelled texts."""

from termsift.evaluation.ordered import OrderedEvaluation
from termsift.render.blocks import Blocks, Viewport, sentence
from termsift.render.views.evaluation import exposure
from termsift.render.views.ordered_scores import by_level, headline
from termsift.render.words import Series, count


def describe(evaluation: OrderedEvaluation, viewport: Viewport | None = None) -> Blocks:
    scores, held_out = evaluation.scores, evaluation.held_out
    yield from headline(scores, evaluation.scale, count(evaluation.texts, "text"))
    yield from exposure(evaluation.fairness)
    if evaluation.fairness.source == "seen" and held_out and held_out.spearman is not None:
        yield sentence("ordered.held_out", score=held_out.spearman)
    if evaluation.language_models:
        yield sentence("diff.agreement", names=Series(evaluation.language_models))
    if evaluation.edited:
        yield sentence("evaluation.edited")
    if scores.texts != evaluation.texts:
        yield sentence("evaluation.weighted")
    yield from by_level(scores, evaluation.scale)
    if evaluation.unmatched:
        yield sentence("evaluation.unmatched", texts=count(evaluation.unmatched, "text"))
