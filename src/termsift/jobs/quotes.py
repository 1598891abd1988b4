"""Short excerpts of texts, with the terms that matter marked."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from termsift.model.model import Model
from termsift.text.characters import is_punctuation
from termsift.text.rules import Span

# Finding where terms stand is slow, so only this much of a text is searched for those that decide it.
_SEARCHED_CHARACTERS = 20_000
_DECIDING_TERMS = 8
# A term with less than this share of the strongest term's pull decides nothing.
_NOTABLE = 0.15
_SPACES = re.compile(r"\s+")


class Piece(NamedTuple):
    text: str
    side: int  # 1 speaks for, -1 against, and 0 is unmarked


_ELLIPSIS = Piece("…", 0)


@dataclass(frozen=True)
class Excerpt:
    pieces: list[Piece]

    def __str__(self) -> str:
        return "".join(piece.text for piece in self.pieces)


class Pull(NamedTuple):
    """What a term adds to one class's lead over another."""

    term: str
    amount: float
    spans: list[Span]


def excerpt(text: str, marks: Sequence[tuple[int, int, float]], size: int) -> Excerpt:
    """About `size` bytes around the strongest of the marks, each a start, an end and a pull.

    Bytes make a fair measure, since a Chinese character says as much as three letters.

    >>> short = excerpt("The lid\\nleaks. " + "And so on. " * 9, [(8, 13, 2.0), (4, 7, -1.0)], 20)
    >>> str(short), [tuple(piece) for piece in short.pieces if piece.side]
    ('…lid leaks. And…', [('lid', -1), ('leaks', 1)])
    """
    start, stop = _window(text, *max(marks, key=lambda mark: mark[2], default=(0, 0))[:2], size)
    pull = np.zeros(stop - start)
    for begin, end, amount in marks:
        pull[max(begin - start, 0) : max(end - start, 0)] += amount
    sides = np.sign(pull).astype(int)
    cuts = [0, *(np.flatnonzero(np.diff(sides)) + 1).tolist(), len(sides)] if len(sides) else []
    pieces = [Piece(_SPACES.sub(" ", text[start + a : start + b]), int(sides[a])) for a, b in pairwise(cuts)]
    return Excerpt([_ELLIPSIS] * (start > 0) + pieces + [_ELLIPSIS] * (stop < len(text)))


def deciding_terms(model: Model, text: str, towards: int, against: int | None) -> list[Pull]:
    """The terms that do most to set one class above another, or above the rest, and the other way."""
    places = model.matcher.locate(text[:_SEARCHED_CHARACTERS])
    weights = model.weights_[list(places)]
    others = np.delete(weights, towards, axis=1).mean(axis=1) if against is None else weights[:, against]
    counts = np.array([len(spans) for spans in places.values()])
    amounts = (model.weighting.of_counts(counts) * (weights[:, towards] - others)).tolist()
    pulls = list(map(Pull, [model.terms_[term] for term in places], amounts, places.values()))
    pulls.sort(key=lambda pull: -abs(pull.amount))
    return [pull for pull in pulls[:_DECIDING_TERMS] if abs(pull.amount) > _NOTABLE * abs(pulls[0].amount)]


def explained(text: str, pulls: Sequence[Pull], size: int) -> Excerpt:
    """Punctuation is marked only once, or commas would drown the words."""
    marks = [
        (*span, pull.amount)
        for pull in pulls
        for span in pull.spans[: 1 if is_punctuation(pull.term) else None]
    ]
    return excerpt(text, marks, size)


def _window(text: str, begin: int, end: int, size: int) -> Span:
    """The span with its surroundings, cut between words where there are spaces."""
    near = text[max(begin - size, 0) : end + size]
    width = max(size * len(near) // max(len(near.encode("utf-8", "surrogatepass")), 1), end - begin)
    start = max(min(begin - (width - (end - begin)) // 2, len(text) - width), 0)
    stop = min(start + width, len(text))
    if start and (gap := text.find(" ", start, min(start + 12, begin))) >= 0:
        start = gap + 1
    if stop < len(text) and (gap := text.rfind(" ", max(stop - 12, end), stop)) >= 0:
        stop = gap
    return start, stop
