"""How a model does on labelled texts."""

from termsift.evaluation.evaluation import Evaluation
from termsift.evaluation.exposure import TrainingOverlap
from termsift.evaluation.findings import mistakes
from termsift.evaluation.performance import Performance
from termsift.render.blocks import GAP, Blocks, TableBlock, Viewport, heading, more, sentence
from termsift.render.views.promises import abstention
from termsift.render.views.scores import by_class, called, cell, figure, headline, out_of_scope
from termsift.render.words import amount, count, percent, say, say_each

_MATRIX_CLASSES = 12
_LISTED_CONFUSIONS = 15
# Names that are longer than this together do not fit across a terminal.
_NAMES_WIDTH = 50


def describe(evaluation: Evaluation, viewport: Viewport) -> Blocks:
    scores = evaluation.scores
    yield from headline(scores, count(evaluation.texts, "text"))
    yield from (*_caveats(evaluation), GAP)
    if evaluation.abstention:
        yield from (*abstention([(say("scores.this_model"), evaluation.abstention)]), GAP)
    yield from (*by_class(scores), GAP)
    if not scores.of_tags:
        yield from _confusion(scores)
    yield from (GAP, *out_of_scope(scores.scope), GAP)
    right = "evaluation.all_tags" if scores.of_tags else f"column.{called(scores, 'accuracy')}"
    rows = [
        [f"{row.min_confidence:.2f}", percent(row.coverage), cell(row.accuracy, row.accuracy_interval)]
        for row in evaluation.coverage
    ]
    yield TableBlock(say_each("evaluation.min_confidence", "evaluation.coverage", right), rows, "r")
    yield GAP
    if evaluation.unmatched:
        yield sentence("evaluation.unmatched", texts=count(evaluation.unmatched, "text"))
    if evaluation.overridden:
        yield sentence("evaluation.overridden", texts=count(evaluation.overridden, "text"))


def exposure(fairness: TrainingOverlap) -> Blocks:
    """Whether the model was trained on the texts, unless there is no sign of that."""
    if fairness.source == "seen":
        low, high = fairness.trained_on or (0, 1)
        part = say("evaluation.all") if low == 1 else say("evaluation.some", low=low, high=high)
        yield heading("evaluation.unfair" if fairness.is_spoilt else "evaluation.flattered", part=part)
    elif fairness.source != "applied":
        yield sentence(f"evaluation.{fairness.source}")


def _caveats(evaluation: Evaluation) -> Blocks:
    yield from exposure(evaluation.fairness)
    if evaluation.fairness.source == "seen" and (held_out := evaluation.held_out):
        name = say(f"column.{called(held_out, next(iter(held_out.figures)))}")
        key = "evaluation.estimated" if held_out.basis == "estimate" else "evaluation.held_out"
        yield sentence(key, name=name, score=figure(held_out.leading))
    if evaluation.edited:
        yield sentence("evaluation.edited")
    if evaluation.scores.texts != evaluation.texts:
        yield sentence("evaluation.weighted")


def _confusion(scores: Performance) -> Blocks:
    labels = [str(entry.label) for entry in scores.classes]
    if len(labels) > _MATRIX_CLASSES:
        found = mistakes(scores)
        rows = [
            [labels[true], labels[predicted], amount(n)] for true, predicted, n in found[:_LISTED_CONFUSIONS]
        ]
        yield TableBlock(say_each("evaluation.confused", "evaluation.taken_for", "column.texts"), rows, "llr")
        yield from more(len(found) - len(rows), "evaluation.more_pairs")
        return
    across = down = labels
    if sum(len(label) + 2 for label in labels) > _NAMES_WIDTH:
        across = [f"({k + 1})" for k in range(len(labels))]
        down = [f"({k + 1}) {label}" for k, label in enumerate(labels)]
    cells = {(true, predicted): texts for true, predicted, texts in scores.confusion}
    rows = [
        [name, *(amount(cells.get((true, predicted), 0)) for predicted in range(len(labels)))]
        for true, name in enumerate(down)
    ]
    yield TableBlock([say("evaluation.confusion"), *across], rows, "lr")
