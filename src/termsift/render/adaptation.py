"""Views of what unlabelled text and a teacher did: in training, and in adapting."""

from collections.abc import Iterator, Mapping
from typing import Any

from rich.console import RenderableType

from termsift.core.wording import counted
from termsift.evaluate.adaptation import Adaptation, Changes, TermWeight, leading_changes
from termsift.evaluate.training_summary import TeachingSummary
from termsift.render.blocks import Layout, percent, plain, table
from termsift.render.scores import show_training

_TOP = 10
_LISTED_CLASSES = 20
_ORIGINS = {
    "given": "as you gave it",
    "labels": "estimated from your labels",
    "estimated": "estimated from the texts alone",
    "free": "not held: this is where the labels came to rest",
}
_LISTS = {
    "general": "General terms, which bridge the domains",
    "learnt": "Learnt from the target",
    "dropped": "Dropped",
    "flipped": "Flipped to another class",
}


def show_teaching(summary: TeachingSummary, layout: Layout) -> Iterator[RenderableType]:
    yield from show_training(summary, layout)
    used, tried = summary.teaching, summary.teaching["tried"]
    yield ""
    if not tried:
        yield plain(f"Learnt from {_sources(used)}. Nothing was held out to check that this helps.")
        yield table(
            ["class", "leading terms"],
            ([label, " · ".join(terms)] for label, terms in summary.leading_terms.items()),
            "l",
        )
    else:
        yield table(
            ["learnt from", "held-out macro-F1", ""],
            (
                [
                    _sources(one),
                    "misses the goal" if one["macro_f1"] is None else percent(one["macro_f1"]),
                    "used" if _sources(one) == _sources(used) else "",
                ]
                for one in tried
            ),
            "lrl",
        )
        for name, what in (("unlabelled_texts", "unlabelled text"), ("teacher", "teacher")):
            if tried[1][name] and not used[name]:
                yield plain(f"The {what} is not used: the held-out rows score better without it.")
    if used["teacher"] and summary.unseen_terms:
        yield plain(f"The model knows {counted(summary.unseen_terms, 'term')} that no training text holds.")


def _sources(attempt: Mapping[str, Any]) -> str:
    n_texts, teacher = attempt["unlabelled_texts"], attempt["teacher"]
    further = [counted(n_texts, "unlabelled text")] * bool(n_texts) + [teacher] * bool(teacher)
    return " + ".join(["the labels", *further]) if further else "the labels alone"


def show_adaptation(result: Adaptation, layout: Layout) -> Iterator[RenderableType]:
    model, changes = result.model, result.changes
    labelled = f", {changes.labelled_texts:,} of them labelled" if changes.labelled_texts else ""
    yield plain(
        f"{counted(len(model.terms_), 'term')} for {counted(len(model.classes_), 'class')}, by "
        f"{model.training.method} from {counted(changes.source_texts, 'source text')} "
        f"to {counted(changes.target_texts, 'target text')}{labelled}",
        "bold",
    )
    if teacher := model.training.teaching.get("teacher"):
        yield plain(f"Taught by {teacher}, which the model does not need again.")
    yield ""
    yield from _show_mix(changes, layout)
    for name, title in _LISTS.items():
        terms = getattr(changes, name)
        yield ""
        yield plain(f"{title}: {len(terms):,}", "bold")
        if shown := leading_changes(terms, _TOP if layout.top is None else layout.top):
            yield table(
                ["term", "before", "after", "source texts", "target texts"],
                (
                    [
                        one.in_words,
                        _weight(one.before),
                        _weight(one.after),
                        f"{one.source_texts:,}",
                        f"{one.target_texts:,}",
                    ]
                    for one in shown
                ),
                "lllr",
            )
    yield ""
    yield plain(f"It differs from the source's model on {percent(changes.relabelled)} of the target texts.")
    yield plain("Its accuracy is not measured: that takes other labelled target texts and `evaluate`.")


def _show_mix(changes: Changes, layout: Layout) -> Iterator[RenderableType]:
    mix = changes.mix
    largest = set(sorted(mix.target, key=mix.target.__getitem__)[-_LISTED_CLASSES:]) | set(
        changes.new_classes
    )
    yield plain(f"Class mix, {_ORIGINS[mix.origin]}", "bold")
    yield table(
        ["class", "source", "target"],
        (
            [label, "new" if label in changes.new_classes else percent(mix.source[label]), percent(share)]
            for label, share in mix.target.items()
            if label in largest
        ),
        "lr",
    )
    if hidden := len(mix.target) - len(largest):
        yield plain(f"... and {counted(hidden, 'smaller class')}.")
    if mix.origin == "estimated":
        yield layout.hint("The mix matters most. Give it with `class_mix=`, or label the rows of `suggest`.")


def _weight(weight: TermWeight | None) -> str:
    return f"{weight.label} {weight.weight:.2f}" if weight else "-"
