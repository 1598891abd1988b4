"""A model that has just been trained, and its held-out scores.

Strings such as "training.title" are keys of the messages in `render/messages`. A promise is a recall,
precision or error rate that the user asked for.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from termsift.core.arrays import Label
from termsift.evaluation.performance import Performance
from termsift.evaluation.training_summary import TrainingSummary
from termsift.model.model import Model
from termsift.model.training_record import OverrideEffect
from termsift.render.blocks import GAP, Blocks, TableBlock, Viewport, heading, more, sentence
from termsift.render.views.model import size_of
from termsift.render.views.promises import promises
from termsift.render.views.scores import by_class, headline, out_of_scope
from termsift.render.words import bracket, count, dotted, percent, say, say_each

# A narrower terminal has no room for the leading terms beside the scores.
_WIDE = 120
_LISTED_OVERRIDES = 20


def describe(summary: TrainingSummary, viewport: Viewport) -> Blocks:
    scores, training = summary.scores, summary.model.training
    yield heading("training.title", size=size_of(summary.model), texts=count(training.texts, "text"))
    if training.texts_fitted < training.texts:
        yield sentence("training.sampled", n=training.texts_fitted)
    if scores is None:
        yield sentence("training.unscored")
        yield from promises(summary.model)
        return

    has_folds = training.folds > 1
    yield GAP
    yield from headline(scores, say("training.cross_validated" if has_folds else "training.held_out"))
    if scores.basis == "estimate":
        # The labelled texts are no fair sample, so the scores were reweighted to the unlabelled ones.
        yield from _class_distribution_note(training.teaching["mix"], summary.corpus.classes)
    elif scores.basis == "distinct" and scores.texts < training.texts:
        # Fewer texts were scored than trained on, because some are copies or have tags that nobody judged.
        cause = "training.copies" if summary.corpus.unknown is None else "training.unknown"
        yield sentence(cause if has_folds else "training.part", texts=count(scores.texts, "text"))
    yield GAP
    if viewport.width >= _WIDE:
        yield from by_class(scores, {label: dotted(terms) for label, terms in summary.leading_terms.items()})
    else:
        yield from (*by_class(scores), GAP, leading_terms(summary))
    yield from (GAP, *promises(summary.model), *_trade_off(summary.model, scores))
    yield from (GAP, *out_of_scope(scores.scope), GAP, *_override_effects(training.override_effects))


def _trade_off(model: Model, scores: Performance) -> Blocks:
    """The precision that a promised recall leaves, or the other way round."""
    for promise in model.training.promises:
        name = "precision" if promise.goal == "recall" else "recall"
        for entry in scores.classes:
            if entry.label == promise.label and entry.texts and entry.f1 is not None:
                share = percent(getattr(entry, name))
                interval = bracket(getattr(entry, f"{name}_interval"))
                yield sentence(f"training.at_{name}", share=share, interval=interval)


def _class_distribution_note(distribution: Mapping[str, Any], labels: list[Label]) -> Blocks:
    """A sentence on the class whose share of the labels most exceeds its share of the unlabelled texts."""
    labelled, unlabelled = distribution["labelled"], distribution["shares"]
    k = max(range(len(unlabelled)), key=lambda k: labelled[k] - unlabelled[k])
    yield sentence("training.unlike", label=str(labels[k]), labelled=labelled[k], share=unlabelled[k])


def leading_terms(summary: TrainingSummary) -> TableBlock:
    rows = [[label, dotted(terms)] for label, terms in summary.leading_terms.items()]
    return TableBlock(say_each("column.class", "column.leading"), rows)


def _override_effects(effects: Sequence[OverrideEffect]) -> Blocks:
    # Of a long list, those that do harm matter most.
    if shown := sorted(effects, key=lambda effect: (-effect.breaks, -effect.fixes))[:_LISTED_OVERRIDES]:
        rows = [[effect.phrase, f"{effect.fixes:,.0f}", f"{effect.breaks:,.0f}"] for effect in shown]
        yield TableBlock(say_each("training.override", "training.fixes", "training.breaks"), rows, "lrr")
        yield from more(len(effects) - len(shown), "training.more_overrides")
