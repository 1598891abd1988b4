"""What to label next: texts that cover the store, then doubts and rare classes, with random rows mixed in."""

from collections.abc import Collection, Iterator
from itertools import chain
from typing import Any, Literal, NamedTuple

import numpy as np

from termsift.core.arrays import Array
from termsift.core.turns import in_turns
from termsift.label.quick_fit import QuickFit, TextVectors
from termsift.label.standing import Standing
from termsift.teach.suggestions import cover

Reason = Literal["random", "cover", "doubt", "rare", "focus", "disagree", ""]

RANDOM_SHARE = 0.25
# Covering goes on until there are as many labels as classes, and at least so many.
_COVERED = 10
# Every two of these texts are compared.
_COMPARED = 5000
# A class is rare with under this share of the labels that an even split would give it.
_RARE = 0.5


class Question(NamedTuple):
    text_id: int
    reason: Reason
    suggestion: Any = None  # where it is not the latest fit's


def covering(vectors: TextVectors, standing: Standing, n: int) -> list[int]:
    """The ids of up to `n` open texts that, with the labelled ones, are most like all the others."""
    if not len(rows := np.flatnonzero(is_open(standing)[vectors.ids])[:_COMPARED]):
        return []
    labelled = np.flatnonzero(standing.is_labelled[vectors.ids])[:_COMPARED]
    texts, covered = ([vectors.texts[row] for row in some] for some in (rows, labelled))
    return list(vectors.ids[rows[cover(texts, covered, n, vectors.teacher, vectors.settings)]].tolist())


def is_ready_for_doubts(fit: QuickFit) -> bool:
    standing = fit.standing
    return bool(fit.classes) and standing.is_labelled.sum() >= max(len(standing.classes.names), _COVERED)


def doubts(fit: QuickFit, n: int) -> list[Question]:
    """Up to `n` open texts that the fit would learn most from.

    While a class is rare, every third is the text that is likeliest to be of it.
    """
    doubtful = (Question(text_id, "doubt") for text_id in _covering_doubts(fit))
    sizes, is_wanted = fit.standing.class_sizes(), is_open(fit.standing)
    few = _RARE * sum(sizes.values()) / len(sizes)
    rare = [label for label in sorted(sizes, key=sizes.__getitem__)[:n] if sizes[label] < few]
    likely = in_turns(*(fit.most_like(label, is_wanted, n) for label in rare))
    sought = (Question(text_id, "rare") for text_id in likely)
    distinct: dict[int, Question] = {}
    for question in in_turns(doubtful, sought, doubtful):
        distinct.setdefault(question.text_id, question)
        if len(distinct) == n:
            break
    return list(distinct.values())


def mixed(standing: Standing, planned: list[Question], held: Collection[int]) -> Iterator[Question]:
    """Each text that is left, once: the planned ones and random rows, and at the end those that were skipped.

    `held` are texts that have been asked and not yet answered. When the random rows are short of their share,
    as after a file of labels is added, they are every second question until they have caught up.
    """
    taken, is_wanted = set(held), is_open(standing)
    n_asked = len(standing.order) - len(standing.undrawn) + len(taken)
    is_held = np.isin(standing.undrawn[: len(taken)], list(taken))
    n_random = standing.n_drawn + int(np.logical_and.accumulate(is_held).sum())
    is_checked = standing.is_model_labelled & ~standing.is_skipped
    picks = (
        one
        for one in planned
        if (is_checked if one.reason == "disagree" else is_wanted)[one.text_id] and one.text_id not in taken
    )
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


def _covering_doubts(fit: QuickFit) -> Iterator[int]:
    """The ids of open texts by greedy facility location, in which a text counts for more the less its margin.

    The least margin alone would ask about oddities, and about the same doubt ten times over.
    """
    neighbours, cosines = fit.vectors.neighbours
    ids, margins = fit.vectors.ids[: len(neighbours)], fit.margins[: len(neighbours)]
    is_labelled, is_left = fit.standing.is_labelled[ids], is_open(fit.standing)[ids]
    if not is_left.any():
        return
    doubt = np.exp(-margins / (np.median(margins[is_left]) or 1)) * ~is_labelled
    weights, covered = doubt[:, None] * doubt[neighbours], np.zeros(len(ids), np.float32)
    np.maximum.at(covered, neighbours[is_labelled], cosines[is_labelled])
    while is_left.any():
        gains = np.einsum("ij,ij->i", weights, np.maximum(cosines - covered[neighbours], 0))
        row = np.where(is_left, gains, -1).argmax()
        covered[neighbours[row]] = np.maximum(covered[neighbours[row]], cosines[row])
        is_left[row] = False
        yield int(ids[row])
