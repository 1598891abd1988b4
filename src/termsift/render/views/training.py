"""A model that has just been trained, and its held-out scores."""

from collections.abc import Mapping, Sequence
from typing import Any

from termsift.core.arrays import Label
from termsift.evaluate.training_summary import TrainingSummary
from termsift.model.training_record import OverrideEffect
from termsift.render.blocks import GAP, Blocks, TableBlock, Viewport, heading, more, sentence
from termsift.render.views.model import size_of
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
        return

    has_folds = training.folds > 1
    yield GAP
    yield from headline(scores, say("training.cross_validated" if has_folds else "training.held_out"))
    # Scores on a person's random rows need neither of these.
    is_of_all_rows = scores.is_agreement or not scores.language_model
    if is_of_all_rows and (mix := training.teaching.get("mix")):
        yield from _pool_mix(mix, summary.model.classes_.tolist())
    elif is_of_all_rows and scores.texts < training.texts:
        cause = "training.copies" if summary.corpus.unknown is None else "training.unknown"
        yield sentence(cause if has_folds else "training.part", texts=count(scores.texts, "text"))
    yield GAP
    if viewport.width >= _WIDE:
        yield from by_class(scores, {label: dotted(terms) for label, terms in summary.leading_terms.items()})
    else:
        yield from (*by_class(scores), GAP, leading_terms(summary))
    for goal in ("recall", "precision"):
        for label, level in training.settings.get(goal, {}).items():
            entry = next(entry for entry in scores.classes if str(entry.label).casefold() == label.casefold())
            recall = f"{percent(entry.recall)} {bracket(entry.recall_interval)}"
            precision = f"{percent(entry.precision)} {bracket(entry.precision_interval)}"
            yield GAP
            yield sentence(
                f"training.goal_{goal}", label=label, level=level, recall=recall, precision=precision
            )
    yield from (GAP, *out_of_scope(scores.scope), GAP, *_override_effects(training.override_effects))


def _pool_mix(mix: Mapping[str, Any], labels: list[Label]) -> Blocks:
    """What the figures rest on, with the label that the labels overstate most."""
    n_random = mix["random_texts"]
    source = ("both" if n_random else "pool") if mix["unlabelled_texts"] else "random"
    evidence = say(f"training.by_{source}", n=n_random)
    if not mix["is_unlike"]:
        yield sentence("training.like", evidence=evidence)
        return
    k = max(range(len(mix["shares"])), key=lambda k: mix["labelled"][k] - mix["shares"][k])
    share = f"{percent(mix['shares'][k])} {bracket((mix['low'][k], mix['high'][k]))}"
    yield sentence(
        "training.unlike", label=str(labels[k]), labelled=mix["labelled"][k], share=share, evidence=evidence
    )


def leading_terms(summary: TrainingSummary) -> TableBlock:
    rows = [[label, dotted(terms)] for label, terms in summary.leading_terms.items()]
    return TableBlock(say_each("column.class", "column.leading"), rows)


def _override_effects(effects: Sequence[OverrideEffect]) -> Blocks:
    # Of a long list, those that do harm matter most.
    if shown := sorted(effects, key=lambda effect: (-effect.breaks, -effect.fixes))[:_LISTED_OVERRIDES]:
        rows = [[effect.phrase, f"{effect.fixes:,.0f}", f"{effect.breaks:,.0f}"] for effect in shown]
        yield TableBlock(say_each("training.override", "training.fixes", "training.breaks"), rows, "lr")
        yield from more(len(effects) - len(shown), "training.more_overrides")
