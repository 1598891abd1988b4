"""What to label next: texts that cover the store, then doubts and rare classes, with random rows mixed in."""

from collections.abc import Collection, Iterator
from itertools import chain, islice, zip_longest
from typing import Literal, NamedTuple

import numpy as np

from termsift.core.arrays import Array
from termsift.label.quick_fit import QuickFit, TextVectors
from termsift.label.standing import Standing
from termsift.teach.suggestions import cover

Reason = Literal["random", "cover", "doubt", "rare", "focus", ""]

RANDOM_SHARE = 0.25
# Covering goes on until there are so many labels for each class.
_COVERED_FOR_A_CLASS = 5
# Every two of these texts are compared.
_COMPARED = 5000
# Questions cover so many of the most doubtful texts.
_DOUBTFUL = 300
# A class is rare with under this share of the labels that an even split would give it.
_RARE = 0.5


class Question(NamedTuple):
    text_id: int
    reason: Reason


def covering(vectors: TextVectors, standing: Standing, n: int) -> list[int]:
    """The ids of up to `n` open texts that, with the labelled ones, are most like all the others."""
    return _cover(vectors, standing, np.flatnonzero(is_open(standing)[vectors.ids])[:_COMPARED], n)


def n_to_cover(standing: Standing) -> int:
    """How many labels there are when covering ends."""
    return _COVERED_FOR_A_CLASS * max(len(standing.classes.names), 2)


def doubts(fit: QuickFit, n: int) -> list[Question]:
    """Up to `n` open texts that the fit would learn most from.

    They cover those with the least margin, so that they are unlike each other (Wei, Iyer and Bilmes call
    this filtered active submodular selection). While a class is rare, every third is its likeliest text.
    """
    standing, is_wanted = fit.standing, is_open(fit.standing)
    rows = np.flatnonzero(is_wanted[fit.vectors.ids])
    rows = rows[np.argsort(fit.margins[rows], kind="stable")[: max(_DOUBTFUL, n)]]
    doubtful = (Question(one, "doubt") for one in _cover(fit.vectors, standing, rows, n))
    sizes = standing.class_sizes()
    rare = [
        label
        for label in sorted(sizes, key=sizes.__getitem__)[:n]
        if sizes[label] < _RARE * np.mean([*sizes.values()])
    ]
    likely = chain.from_iterable(zip_longest(*(fit.most_like(label, is_wanted, n) for label in rare)))
    sought = (Question(one, "rare") for one in likely if one)
    return list(islice(filter(None, chain.from_iterable(zip_longest(doubtful, sought, doubtful))), n))


def mixed(standing: Standing, planned: list[Question], held: Collection[int]) -> Iterator[Question]:
    """Each text that is left, once: the planned ones and random rows, and at the end those that were skipped.

    `held` are texts that have been asked and not yet answered. When the random rows are short of their share,
    as after a file of labels is added, they are every second question until they have caught up.
    """
    taken, is_wanted = set(held), is_open(standing)
    n_asked = int(standing.is_by_person.sum()) + len(taken)
    n_random = int(standing.is_random.sum()) + int(np.isin(standing.undrawn[: len(taken)], list(taken)).sum())
    picks = (one for one in planned if is_wanted[one.text_id] and one.text_id not in taken)
    draws = (Question(one, "random") for one in map(int, standing.undrawn) if one not in taken)
    while True:
        is_due = n_asked % 2 and n_random < RANDOM_SHARE * n_asked
        if (question := next(chain(draws, picks) if is_due else chain(picks, draws), None)) is None:
            break
        taken.add(question.text_id)
        n_asked, n_random = n_asked + 1, n_random + (question.reason == "random")
        yield question
    skipped = np.flatnonzero(standing.is_skipped & ~standing.is_by_person)
    oldest_first = skipped[np.argsort(standing.actions[skipped], kind="stable")].tolist()
    yield from (Question(one, "random") for one in oldest_first if one not in taken)


def is_open(standing: Standing) -> Array:
    """A mask by id of the texts that have no label and were not skipped."""
    return standing.is_present & ~standing.is_labelled & ~standing.is_skipped


def _cover(vectors: TextVectors, standing: Standing, rows: Array, n: int) -> list[int]:
    if not len(rows):
        return []
    labelled = np.flatnonzero(standing.is_labelled[vectors.ids])[-len(rows) :]
    texts, covered = ([vectors.texts[row] for row in some] for some in (rows, labelled))
    return list(vectors.ids[rows[cover(texts, covered, n, vectors.teacher, vectors.settings)]].tolist())
