"""How a model does on labelled texts."""

from termsift.evaluate.evaluation import Evaluation
from termsift.evaluate.performance import Performance, mistakes
from termsift.render.blocks import GAP, Blocks, TableBlock, Viewport, heading, more, sentence
from termsift.render.views.scores import by_class, called, cell, figure, headline, out_of_scope
from termsift.render.words import amount, count, percent, say, say_each

_MATRIX_CLASSES = 12
_LISTED_CONFUSIONS = 15
# Names that are longer than this together do not fit across a terminal.
_NAMES_WIDTH = 50


def describe(evaluation: Evaluation, viewport: Viewport) -> Blocks:
    scores = evaluation.scores
    yield from headline(scores, count(evaluation.texts, "text"))
    yield from (*_caveats(evaluation), GAP, *by_class(scores), GAP)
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


def _caveats(evaluation: Evaluation) -> Blocks:
    fairness, held_out = evaluation.fairness, evaluation.held_out
    if fairness.source == "seen":
        low, high = fairness.trained_on or (0, 1)
        part = say("evaluation.all") if low == 1 else say("evaluation.some", low=low, high=high)
        yield heading("evaluation.unfair" if fairness.is_spoilt else "evaluation.flattered", part=part)
        if held_out:
            yield sentence("evaluation.held_out", score=figure(held_out.figures["macro_f1"]))
    elif fairness.source != "applied":
        yield sentence(f"evaluation.{fairness.source}")
    if evaluation.edited:
        yield sentence("evaluation.edited")
    if evaluation.scores.texts != evaluation.texts:
        yield sentence("evaluation.weighted")


def _confusion(scores: Performance) -> Blocks:
    labels = [str(entry.label) for entry in scores.classes]
    if len(labels) > _MATRIX_CLASSES:
        found = mistakes(scores)
        rows = [[labels[true], labels[guess], amount(n)] for true, guess, n in found[:_LISTED_CONFUSIONS]]
        yield TableBlock(say_each("evaluation.confused", "evaluation.taken_for", "column.texts"), rows, "llr")
        yield from more(len(found) - len(rows), "evaluation.more_pairs")
        return
    across = down = labels
    if sum(len(label) + 2 for label in labels) > _NAMES_WIDTH:
        across = [f"({k + 1})" for k in range(len(labels))]
        down = [f"({k + 1}) {label}" for k, label in enumerate(labels)]
    cells = {(true, guess): texts for true, guess, texts in scores.confusion}
    rows = [
        [name, *(amount(cells.get((true, guess), 0)) for guess in range(len(labels)))]
        for true, name in enumerate(down)
    ]
    yield TableBlock([say("evaluation.confusion"), *across], rows, "lr")
