"""Self-training: guess the classes of unlabelled texts, refit on the guesses, and guess again.

Few labels and a new domain both use this loop. They differ in its scorers, and in how they know the class mix
that the guesses are held at.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from termsift.core import progress
from termsift.core.arrays import Array
from termsift.teach.boundaries import leads
from termsift.teach.scorers import Scorer, rank_in_class, standardised

# Against 1 for a text with a guess.
LABELLED_WEIGHT = 3.0


class Schedule(NamedTuple):
    """The rounds. Each one's scores keep some of the first and the last, so that they cannot drift far."""

    trusted: Sequence[float]  # for each round, the share of each class's guesses that it learns from
    of_first: float
    of_last: float


# Naive Bayes and ridge regression average over a class, so wrong guesses do them little harm.
QUICK = Schedule([1.0] * 4, of_first=0.3, of_last=0.0)
# An SVM bends to its wrong guesses, so it starts from the surest.
CAUTIOUS = Schedule(np.linspace(0.3, 0.8, 10).tolist(), of_first=0.0, of_last=1.5)


def self_train(
    scorers: Sequence[Scorer],
    y: Array,
    weights: Array,
    is_labelled: Array,
    first: Array,
    hold: Callable[[Array], Array],
    schedule: Schedule,
    stage: str | None = None,
) -> Array:
    """Every row's class: its own where it is labelled, and else the last guess.

    `y`, `weights` and `is_labelled` have shape (n_rows,). `first` has starting scores for the last n of the
    rows, which include all unlabelled ones, shape (n, n_classes). `hold` moves such scores to the class mix.
    """
    scored = slice(len(y) - len(first), None)
    y, weights_now, is_guess = y.copy(), weights.copy(), ~is_labelled[scored]
    scores = first = standardised(first)
    for step, trusted in enumerate([*schedule.trusted, None]):
        held = hold(scores)[is_guess]
        y[~is_labelled] = guesses = held.argmax(axis=1)
        if trusted is None:
            break
        if stage:
            progress.advance(stage, step, len(schedule.trusted))
        if trusted < 1:
            rank = rank_in_class(guesses, by=-leads(held).max(axis=1)) / np.bincount(guesses)[guesses]
            weights_now[~is_labelled] = weights[~is_labelled] * (rank < trusted)
        fresh = joint_scores(scorers, y, weights_now, scored)
        scores = standardised(fresh + schedule.of_first * first + schedule.of_last * scores)
    return y


def joint_scores(scorers: Sequence[Scorer], y: Array, weights: Array, rows: slice) -> Array:
    """The scores of some rows, with an equal say for each scorer. Terms and vectors err differently."""
    return standardised(np.add.reduce([standardised(scorer(y, weights)[rows]) for scorer in scorers]))
