"""What to label next: diversity sampling, then uncertainty sampling, with a random sample mixed in."""

from collections.abc import Collection, Iterator
from itertools import chain
from typing import Any, Literal, NamedTuple

import numpy as np

from termsift.core.arrays import Array
from termsift.core.interleaving import interleave
from termsift.labelling.diversity import diversity_sample, facility_location
from termsift.labelling.quick_fit import QuickFit, TextVectors
from termsift.store.snapshot import Snapshot

Reason = Literal["random", "diverse", "uncertain", "rare", "focus", "disagree", "second", ""]

RANDOM_SHARE = 0.25
# Diversity sampling goes on until there are as many labels as classes, and at least this many.
_MIN_DIVERSE_LABELS = 10
# Every two of these texts are compared.
_COMPARED = 5000
# A class is rare with under this share of the labels that an even split would give it.
_RARE = 0.5


class Question(NamedTuple):
    text_id: int
    reason: Reason
    suggestion: Any = None  # where it is not the latest fit's


def diverse_texts(vectors: TextVectors, snapshot: Snapshot, n: int) -> list[int]:
    """The ids of up to `n` open texts that, with the labelled ones, are most like all the others."""
    open_rows = np.flatnonzero(is_open(snapshot)[vectors.ids])[:_COMPARED]
    if not len(open_rows):
        return []
    labelled_rows = np.flatnonzero(snapshot.is_complete[vectors.ids])[:_COMPARED]
    candidates = [vectors.texts[row] for row in open_rows]
    labelled = [vectors.texts[row] for row in labelled_rows]
    chosen = diversity_sample(candidates, labelled, n, vectors.teacher, vectors.settings)
    return list(vectors.ids[open_rows[chosen]].tolist())


def can_rank_by_uncertainty(fit: QuickFit) -> bool:
    """Whether the fit has enough labels for its margins to mean something."""
    snapshot = fit.snapshot
    n_needed = max(len(snapshot.classes.names), _MIN_DIVERSE_LABELS)
    return bool(fit.classes) and snapshot.is_labelled.sum() >= n_needed


def uncertain_texts(fit: QuickFit, n: int) -> list[Question]:
    """Up to `n` open texts, by uncertainty sampling.

    While a class is rare, every third is the text that is likeliest to be of it.
    """
    uncertain = (Question(text_id, "uncertain") for text_id in _uncertain_and_diverse(fit))
    sizes = fit.snapshot.class_sizes()
    rare_below = _RARE * sum(sizes.values()) / len(sizes)
    smallest_classes = sorted(sizes, key=sizes.__getitem__)[:n]
    rare_classes = [label for label in smallest_classes if sizes[label] < rare_below]
    is_wanted = is_open(fit.snapshot)
    rankings = [fit.most_like(label, is_wanted, n) for label in rare_classes]
    likely_rare = (Question(text_id, "rare") for text_id in interleave(*rankings))

    distinct: dict[int, Question] = {}
    for question in interleave(uncertain, likely_rare, uncertain):
        distinct.setdefault(question.text_id, question)
        if len(distinct) == n:
            break
    return list(distinct.values())


def mixed(snapshot: Snapshot, planned: list[Question], held: Collection[int]) -> Iterator[Question]:
    """Each text that is left, once: the planned and the random ones, and last those that were skipped.

    `held` are texts that have been asked and not yet answered. When the random ones are short of their share,
    as after a file of labels is added, they are every second question until they have caught up.
    """
    taken, is_wanted = set(held), is_open(snapshot)
    n_asked = int((snapshot.is_by_person | snapshot.is_skipped).sum()) + len(taken)
    is_held = np.isin(snapshot.undrawn[: len(taken)], list(taken))
    n_random = snapshot.n_drawn + int(np.logical_and.accumulate(is_held).sum())
    is_checked = snapshot.is_model_labelled & ~snapshot.is_skipped
    picks = (
        one
        for one in planned
        if (is_checked if one.reason == "disagree" else is_wanted)[one.text_id] and one.text_id not in taken
    )
    draws = (Question(one, "random") for one in map(int, snapshot.undrawn) if one not in taken)
    while True:
        is_due = n_asked % 2 and n_random < RANDOM_SHARE * n_asked
        if (question := next(chain(draws, picks) if is_due else chain(picks, draws), None)) is None:
            break
        taken.add(question.text_id)
        n_asked, n_random = n_asked + 1, n_random + (question.reason == "random")
        yield question
    skipped = np.flatnonzero(snapshot.is_skipped & ~snapshot.is_by_person)
    oldest_first = skipped[np.argsort(snapshot.actions[skipped], kind="stable")].tolist()
    yield from (Question(one, "random") for one in oldest_first if one not in taken)


def is_open(snapshot: Snapshot) -> Array:
    """A mask by id of the texts that have not been labelled as a whole, and were not skipped."""
    return snapshot.is_present & ~snapshot.is_complete & ~snapshot.is_skipped


def _uncertain_and_diverse(fit: QuickFit) -> Iterator[int]:
    """The ids of open texts by facility location, in which a text weighs more the smaller its margin.

    The smallest margins alone would give outliers, and many texts that are unclear for the same reason.
    """
    neighbours, cosines = fit.vectors.neighbours
    ids = fit.vectors.ids[: len(neighbours)]
    margins = fit.margins[: len(neighbours)]
    is_labelled = fit.snapshot.is_complete[ids]
    is_candidate = is_open(fit.snapshot)[ids]
    if not is_candidate.any():
        return
    typical_margin = np.median(margins[is_candidate]) or 1
    uncertainty = np.exp(-margins / typical_margin) * ~is_labelled
    weights = uncertainty[:, None] * uncertainty[neighbours]
    for row in facility_location(neighbours, cosines, is_candidate, is_labelled, weights):
        yield int(ids[row])
