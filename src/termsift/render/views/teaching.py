"""What unlabelled text and a teacher did in training."""

from collections.abc import Mapping
from typing import Any

from termsift.evaluate.training_summary import TeachingSummary
from termsift.render.blocks import GAP, Blocks, TableBlock, Viewport, sentence
from termsift.render.views import training
from termsift.render.words import Series, Words, count, percent, say, say_each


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
        rows = [
            [
                _sources(one),
                say("teaching.misses") if one["macro_f1"] is None else percent(one["macro_f1"]),
                say("teaching.used") if _sources(one) == _sources(used) else "",
            ]
            for one in tried
        ]
        yield TableBlock(
            [
                *say_each(
                    "teaching.source", "teaching.agreement" if "language_model" in used else "teaching.score"
                ),
                "",
            ],
            rows,
            "lrl",
        )
        for name in ("unlabelled_texts", "teacher"):
            if any(one[name] for one in tried) and not used[name]:
                yield sentence(f"teaching.without_{name}")
        winner = next(one for one in tried if _sources(one) == _sources(used))
        scores = None if "language_model" in used else summary.scores
        if scores and percent(scores.macro_f1) != percent(winner["macro_f1"]):
            yield sentence("teaching.allowed_for")
    if used["teacher"] and summary.unseen_terms:
        yield sentence("teaching.unseen", terms=count(summary.unseen_terms, "term"))


def _sources(attempt: Mapping[str, Any]) -> Words:
    n_texts, teacher = attempt["unlabelled_texts"], attempt["teacher"]
    further = list(filter(None, [n_texts and say("teaching.unlabelled", n=n_texts), teacher]))
    if not further:
        return say("teaching.labels_alone")
    return Series([say("teaching.labels"), *further], separator="teaching.plus")
