"""What unlabelled text and a teacher did in training."""

from collections.abc import Mapping
from typing import Any

from termsift.evaluation.training_summary import TeachingSummary
from termsift.render.blocks import GAP, Blocks, Viewport, sentence
from termsift.render.views import training
from termsift.render.words import Series, Words, count, say


def describe(summary: TeachingSummary, viewport: Viewport) -> Blocks:
    yield from training.describe(summary, viewport)
    used, tried = summary.teaching, summary.teaching["tried"]
    yield GAP
    for name in used.get("unfit", ()):
        yield sentence(f"teaching.unfit_{name}")
    if not tried and (used["teacher"] or used["unlabelled_texts"]):
        yield sentence("teaching.unchecked", sources=_sources(used))
        yield training.leading_terms(summary)
    elif tried:
        yield sentence("teaching.used", sources=_sources(used))
        for name in ("unlabelled_texts", "teacher"):
            if any(one[name] for one in tried) and not used[name]:
                yield sentence(f"teaching.without_{name}")
    if used["teacher"] and summary.unseen_terms:
        yield sentence("teaching.unseen", terms=count(summary.unseen_terms, "term"))


def _sources(attempt: Mapping[str, Any]) -> Words:
    n_texts, teacher = attempt["unlabelled_texts"], attempt["teacher"]
    further = list(filter(None, [n_texts and say("teaching.unlabelled", n=n_texts), teacher]))
    if not further:
        return say("teaching.labels_alone")
    return Series([say("teaching.labels"), *further], separator="teaching.plus")
