"""What a model promises for a recall, a precision or `max_error`, and the counts behind that."""

from collections.abc import Sequence
from decimal import Decimal

from termsift.evaluation.abstention import Abstention
from termsift.model.model import Model
from termsift.model.promise import Promise
from termsift.render.blocks import Blocks, TableBlock, sentence
from termsift.render.views.scores import figure
from termsift.render.words import Words, amount, percent, say, say_each


def promises(model: Model) -> Blocks:
    """Each promise with its evidence. An edit voids them, though unsure texts still go unanswered."""
    recorded = [] if model.is_edited else model.training.promises
    for promise in recorded:
        yield from _promise(promise)
    if model.min_confidence is not None:
        yield sentence("promise.min_confidence", confidence=model.min_confidence)


def abstention(by_model: Sequence[tuple[Words, Abstention]]) -> Blocks:
    """The share of the texts that each model answers and, with labels, the share that it answers wrongly."""
    rows = [
        [name, figure(one.answered), figure(one.error) if one.error else "-", _in_full(one.max_error)]
        for name, one in by_model
    ]
    yield TableBlock(["", *say_each("promise.answered", "promise.error", "promise.limit")], rows, "lr")
    yield sentence("promise.of_all")


def _promise(promise: Promise) -> Blocks:
    goal = say(f"promise.{promise.goal}", level=_in_full(promise.level), label=promise.label)
    counts = {"errors": amount(round(promise.errors, 1)), "texts": amount(round(promise.texts, 1))}
    if promise.is_supported:
        yield sentence("promise.supported", goal=goal)
    elif promise.is_estimate:
        yield sentence("promise.estimate", goal=goal)
    else:
        yield sentence("promise.unsupported", goal=goal)
    answered = percent((promise.answered or 0) / (promise.texts or 1))
    yield sentence(f"promise.counts_{promise.goal}", answered=answered, **counts)
    if promise.texts_needed:
        yield sentence("promise.needed", n=promise.texts_needed)
    elif not (promise.is_supported or promise.is_estimate):
        yield sentence("promise.out_of_reach")


def _in_full(share: float | None) -> str:
    """A share in percent, with every digit that it was given.

    >>> _in_full(0.9), _in_full(0.99995)
    ('90%', '99.995%')
    """
    return "-" if share is None else f"{Decimal(str(share)):%}"
