"""Quotes: find texts that show a term in use, and cut excerpts with the terms that matter marked."""

import operator
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache, partial
from itertools import chain, groupby
from typing import NamedTuple

import numpy as np

from termsift.core.arrays import Array, Label
from termsift.data.dataset import Batch, Dataset, content_keys
from termsift.data.labels import LabelMatcher
from termsift.data.shortlist import Shortlist
from termsift.data.tags import classes_in
from termsift.model.answers import Reason, only_leading
from termsift.model.model import Model
from termsift.text.characters import is_punctuation, normalise
from termsift.text.rules import Span
from termsift.text.terms.matching import Matcher, PatternFinder

# Finding where terms stand is slow, so only this much of a text is searched for what decides it.
_SEARCHED_CHARACTERS = 20_000
_SPACES = re.compile(r"\s+")
# In units: long enough to say something, and short enough to be about little else.
_GOOD_LENGTHS = (8, 30)
_OTHER_CLASS_PENALTY = 10**9
# A stretch that ends after a clause, or else at a space if there is one.
_PASSAGE = re.compile(r".{1,160}?(?:[，。！？]|[,.!?]\s|\Z)|.{1,160}\s|.{1,160}", re.DOTALL)


class Piece(NamedTuple):
    text: str
    side: int  # 1 favours, -1 against, and 0 is unmarked


_ELLIPSIS = Piece("…", 0)


@dataclass(frozen=True)
class Excerpt:
    pieces: list[Piece]

    def __str__(self) -> str:
        return "".join(piece.text for piece in self.pieces)


def excerpt(text: str, marks: Sequence[tuple[int, int, float]], size: int) -> Excerpt:
    """About `size` bytes around the strongest of the marks, each a start, an end and a weight.

    Bytes make a fair measure, since a Chinese character says as much as three letters.

    >>> short = excerpt("The lid\\nleaks. " + "And so on. " * 9, [(8, 13, 2.0), (4, 7, -1.0)], 20)
    >>> str(short), [tuple(piece) for piece in short.pieces if piece.side]
    ('…lid leaks. And…', [('lid', -1), ('leaks', 1)])
    """
    mark_start, mark_end, _ = max(marks, key=lambda mark: mark[2], default=(0, 0, 0.0))
    start, stop = _window(text, mark_start, mark_end, size)
    amounts = [0.0] * (stop - start)
    for begin, end, amount in marks:
        for at in range(max(begin, start) - start, min(end, stop) - start):
            amounts[at] += float(amount)
    pieces, at = [], start
    for side, run in groupby((value > 0) - (value < 0) for value in amounts):
        run_end = at + len(list(run))
        pieces.append(Piece(_SPACES.sub(" ", text[at:run_end]), side))
        at = run_end
    return Excerpt([_ELLIPSIS] * (start > 0) + pieces + [_ELLIPSIS] * (stop < len(text)))


def deciding_reasons(model: Model, text: str, towards: int, against: int | None) -> list[Reason]:
    """The few `Model.reasons` that do most to set one class above another, or the other way."""
    return only_leading(model.reasons(text[:_SEARCHED_CHARACTERS], towards, against))


def explained(text: str, reasons: Sequence[Reason], size: int) -> Excerpt:
    """An excerpt with these reasons marked. Punctuation is marked only once, or commas would drown words."""
    firsts = {reason.text: reason for reason in reversed(reasons)}
    shown = [one for one in reasons if one is firsts[one.text] or not is_punctuation(normalise(one.text))]
    return excerpt(text, [(*reason.span, reason.contribution) for reason in shown], size)


def _window(text: str, begin: int, end: int, size: int) -> Span:
    """The span with its surroundings, cut between words where there are spaces."""
    near = text[max(begin - size, 0) : end + size]
    near_bytes = max(len(near.encode("utf-8", "surrogatepass")), 1)
    width = max(size * len(near) // near_bytes, end - begin)
    margin = (width - (end - begin)) // 2
    start = max(min(begin - margin, len(text) - width), 0)
    stop = min(start + width, len(text))
    if start and (gap := text.find(" ", start, min(start + 12, begin))) >= 0:
        start = gap + 1
    if stop < len(text) and (gap := text.rfind(" ", max(stop - 12, end), stop)) >= 0:
        stop = gap
    return start, stop


class Use(NamedTuple):
    """A text that contains a term."""

    penalty: int  # 0 is best; it grows with an awkward length, and most with another class than the term's
    text: str
    label: str | None


@dataclass(frozen=True)
class TermUses:
    """What one pass finds. Those of a dataset's parts add up to those of the whole."""

    texts: int
    labelled: int
    holding: Array  # (n_terms,): how many texts contain each term
    examples: Shortlist[Use]  # grouped by the position of a pair among those wanted

    def __add__(self, other: "TermUses") -> "TermUses":
        return TermUses(*map(operator.add, vars(self).values(), vars(other).values()))


def find_uses(
    dataset: Dataset,
    matcher: Matcher,
    classes: list[Label],
    wanted: Sequence[tuple[int, int]],
    each: int,
    n_jobs: int | None,
) -> TermUses:
    """Up to `each` texts for each `wanted` pair of a term and the class that it favours."""
    return dataset.total(partial(_find, matcher, classes, wanted, each, n_jobs), "Finding quotes")


def quote_uses(matcher: Matcher, uses: Sequence[tuple[int, str]], size: int) -> list[Excerpt]:
    """For each pair of a term and a text that contains it, about `size` bytes with the term marked."""
    holding, splitter = _passages_containing(matcher, uses), matcher.rules.splitter
    cut = lru_cache(maxsize=1024)(lambda passage: (splitter.units(passage), splitter.places(passage)))
    finder_of = cache(lambda term: PatternFinder([matcher.rules.pattern_of(matcher.terms[term])]))

    def locate(term: int, passage: str) -> list[Span]:
        finder, (units, places) = finder_of(term), cut(passage)
        return finder.spans(0, finder.find(units)[0], places)

    def quote(term: int, text: str) -> Excerpt:
        passages = holding.get((term, text), [(0, len(text))])
        marks = [
            (start + begin, start + end, 1.0)
            for start, stop in passages
            if start < passages[0][1] + size
            for begin, end in locate(term, text[start:stop])
        ]
        return excerpt(text, marks, size)

    return [quote(*use) for use in uses]


def label_pairs(labels: LabelMatcher, batch: Batch) -> tuple[Array, Array]:
    """Each row with the number of its label, or once with that of each of its tags."""
    given = list(map(classes_in, batch.labels))
    return np.repeat(np.arange(len(batch)), list(map(len, given))), labels.number(list(chain(*given)))


def _passages_containing(
    matcher: Matcher, uses: Sequence[tuple[int, str]]
) -> dict[tuple[int, str], list[Span]]:
    """For each pair of a term and a text, any passages with the term. Locating in all would be slow."""
    number = {text: at for at, text in enumerate(dict.fromkeys(text for _, text in uses))}
    passages = [(text, found.span()) for text in number for found in _PASSAGE.finditer(text)]
    rows, terms = matcher.count([text[start:stop] for text, (start, stop) in passages])[0].nonzero()
    sources, n_terms = np.array([number[text] for text, _ in passages], int), len(matcher.terms)
    is_wanted = np.isin(
        sources[rows] * n_terms + terms, [number[text] * n_terms + term for term, text in uses]
    )
    holding: dict[tuple[int, str], list[Span]] = {}
    for row, term in zip(rows[is_wanted].tolist(), terms[is_wanted].tolist(), strict=True):
        text, span = passages[row]
        holding.setdefault((term, text), []).append(span)
    return holding


def _find(
    matcher: Matcher,
    classes: list[Label],
    wanted: Sequence[tuple[int, int]],
    each: int,
    n_jobs: int | None,
    batches: Iterable[Batch],
) -> TermUses:
    labels, examples = LabelMatcher(classes), Shortlist[Use](each)
    holding, n_texts, n_labelled = np.zeros(len(matcher.terms), int), 0, 0
    columns, owners = np.array(wanted, int).reshape(-1, 2).T
    # Each term draws differently, so that one text does not illustrate them all.
    salts = content_keys(list(matcher.terms))[columns] | np.uint64(1)
    for batch in batches:
        label_rows, y = label_pairs(labels, batch)
        counts, lengths = matcher.count(batch.texts, n_jobs)
        holding += counts.getnnz(axis=0)
        n_texts += int(batch.has_text.sum())
        n_labelled += int(batch.has_text[[label is not None for label in batch.labels]].sum())

        rows, pairs = counts[:, columns].nonzero()
        width = len(labels.labels)
        is_own = np.isin(rows.astype(np.int64) * width + owners[pairs], label_rows * width + y)
        length_penalty = abs(lengths - lengths.clip(*_GOOD_LENGTHS))
        penalties = length_penalty[rows] + _OTHER_CLASS_PENALTY * ~is_own
        names: list[str | None] = [None] * len(batch)
        for row, k in zip(label_rows.tolist(), y.tolist(), strict=True):
            names[row] = ", ".join(filter(None, [names[row], str(labels.labels[k])]))
        keys = batch.keys + content_keys(list(map(str, names)))
        examples.offer(
            pairs, penalties, keys[rows] * salts[pairs], partial(_use, batch.texts, names, rows, penalties)
        )
    return TermUses(n_texts, n_labelled, holding, examples)


def _use(texts: list[str], labels: list[str | None], rows: Array, penalties: Array, at: int) -> Use:
    return Use(int(penalties[at]), texts[rows[at]], labels[rows[at]])
