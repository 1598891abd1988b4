"""What adapting changed, for the terminal and for JSON."""

from collections.abc import Iterator
from itertools import chain, zip_longest
from typing import Any

from rich.console import RenderableType

from termsift.adapt.changes import Changes, Leaning, TermChange
from termsift.core.progress import counted
from termsift.jobs.adapt import AdaptResult
from termsift.report.terminal import percent, plain, table
from termsift.text.characters import is_punctuation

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


def show_adaptation(result: AdaptResult, top: int) -> Iterator[RenderableType]:
    model, changes = result.model, result.changes
    labelled = f", {changes.labelled_texts:,} of them labelled" if changes.labelled_texts else ""
    yield plain(
        f"{counted(len(model.terms_), 'term')} for {counted(len(model.classes_), 'class')}, by "
        f"{model.training.method} from {counted(changes.source_texts, 'source text')} "
        f"to {counted(changes.target_texts, 'target text')}{labelled}",
        "bold",
    )
    yield ""
    yield from _show_mix(changes)
    for name, title in _LISTS.items():
        terms = getattr(changes, name)
        yield ""
        yield plain(f"{title}: {len(terms):,}", "bold")
        if shown := _leading(terms, top):
            yield table(
                ["term", "before", "after", "source texts", "target texts"],
                (
                    [
                        one.term,
                        _leaning(one.before),
                        _leaning(one.after),
                        f"{one.source_texts:,}",
                        f"{one.target_texts:,}",
                    ]
                    for one in shown
                ),
                "lllr",
            )
    yield ""
    yield plain(f"It differs from the source's model on {percent(changes.relabelled)} of the target texts.")
    yield plain(
        "Its accuracy is not measured: that takes other labelled target texts and `termsift evaluate`."
    )


def adaptation_document(result: AdaptResult) -> dict[str, Any]:
    model, changes = result.model, result.changes
    mix = [
        {"label": label, "source": changes.mix.source[label], "target": share}
        for label, share in changes.mix.target.items()
    ]
    head = {"method": model.training.method, "terms": len(model.terms_)}
    rest = {name: value for name, value in vars(changes).items() if name != "mix"}
    return head | {"class_mix": mix, "class_mix_origin": changes.mix.origin} | rest


def _show_mix(changes: Changes) -> Iterator[RenderableType]:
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
        yield plain(f"... and {counted(hidden, 'smaller class')}, which --json lists.")
    if mix.origin == "estimated":
        yield plain(
            "The mix matters most. Give it with --class-mix, or label the rows of `termsift suggest`."
        )


def _leading(terms: list[TermChange], top: int) -> list[TermChange]:
    """Each class in turn gives its next term that is more than punctuation."""
    by_class: dict[object, list[TermChange]] = {}
    for change in terms:
        if (leaning := change.after or change.before) and not is_punctuation(change.term):
            by_class.setdefault(leaning.label, []).append(change)
    return list(filter(None, chain.from_iterable(zip_longest(*by_class.values()))))[:top]


def _leaning(leaning: Leaning | None) -> str:
    return f"{leaning.label} {leaning.weight:.2f}" if leaning else "-"
