"""Self-training: give unlabelled texts pseudo-labels, refit on those, and label the texts again.

Few labels and a new domain both use this loop. They differ in its scorers, and in how they know the class
distribution that the pseudo-labels must follow.
"""

from collections.abc import Callable, Sequence

import numpy as np

from termsift.core import progress
from termsift.core.arrays import Array
from termsift.semisupervised.scorers import Scorer, standardised

_N_ROUNDS = 4
# Each round's scores keep this much of the first, so that they cannot drift far.
_FIRST_WEIGHT = 0.3


def self_train(
    scorers: Sequence[Scorer],
    y: Array,
    weights: Array,
    is_labelled: Array,
    first_scores: Array,
    align: Callable[[Array], Array],
    stage: str | None = None,
) -> Array:
    """Every row's class: its own where it is labelled, and else its last pseudo-label.

    `y`, `weights` and `is_labelled` have shape (n_rows,). `first_scores` are for the last n of the rows,
    which include all unlabelled ones, shape (n, n_classes). `align` moves scores to the class distribution.
    """
    scored_rows = slice(len(y) - len(first_scores), None)
    first_scores = standardised(first_scores)

    def pseudo_labelled(scores: Array) -> Array:
        labels = y.copy()
        labels[~is_labelled] = align(scores)[~is_labelled[scored_rows]].argmax(axis=1)
        return labels

    labels = pseudo_labelled(first_scores)
    for step in range(_N_ROUNDS):
        if stage:
            progress.advance(stage, step, _N_ROUNDS)
        scores = joint_scores(scorers, labels, weights, scored_rows)
        labels = pseudo_labelled(standardised(scores + _FIRST_WEIGHT * first_scores))
    return labels


def joint_scores(scorers: Sequence[Scorer], y: Array, weights: Array, rows: slice) -> Array:
    """The scores of some rows, with an equal weight for each scorer. Terms and vectors err differently."""
    return standardised(np.add.reduce([standardised(scorer(y, weights)[rows]) for scorer in scorers]))
