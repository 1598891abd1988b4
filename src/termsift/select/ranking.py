"""Put terms in order of score, and let classes take turns at them."""

import heapq
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, islice

import numpy as np

from termsift.core.arrays import Array
from termsift.select.formulas import TermScore
from termsift.select.tally import Contingency, Formula, Tally

EXCLUDED = -np.inf


def best_first(scores: Array, documents: Array, size: int | None = None) -> Array:
    """The best `size` columns, less those that are `EXCLUDED` or in no document.

    Ties go to the term in more documents, then to the earlier column.

    >>> best_first(np.array([1, 2, 2, 2, 9]), np.array([5, 3, 4, 3, 0])).tolist()
    [2, 1, 3, 0]
    """
    columns = np.flatnonzero((scores > EXCLUDED) & (documents > 0))
    # In single precision, scores that differ only by rounding are the tie that they should be.
    keys = scores[columns].astype(np.float32)
    if size is not None and 0 < size < len(columns):
        contends = keys >= np.partition(keys, -size)[-size]
        columns, keys = columns[contends], keys[contends]
    return columns[np.lexsort((-documents[columns].astype(np.float32), -keys))[:size]]


def queue(scores: Callable[[], Array], documents: Array, depth: int) -> Iterator[int]:
    """`best_first`, worked out only as far as it is read, so that no class keeps a score for every term."""
    done = 0
    while len(columns := best_first(scores(), documents, depth)) > done:
        yield from columns[done:].tolist()
        done, depth = len(columns), depth * 4


def take_turns(queues: Sequence[Iterable[int]], shares: Sequence[float] | None = None) -> Iterator[int]:
    """Each queue in turn gives its next unused term. Any start of the result has the `shares`, if it can.

    >>> list(take_turns([[1, 2, 3], [1, 4]])), list(take_turns([[1, 2, 3, 4], [5, 6]], [3, 1]))
    ([1, 4, 2, 3], [1, 2, 5, 3, 4, 6])
    """
    shares = shares or [1] * len(queues)
    waiting = list(map(iter, queues))
    turns = sorted((0.5 / share, at, 0) for at, share in enumerate(shares) if share > 0)
    used: set[int] = set()
    while turns:
        _, at, n_given = heapq.heappop(turns)
        for term in waiting[at]:
            if term not in used:
                used.add(term)
                yield term
                heapq.heappush(turns, ((n_given + 1.5) / shares[at], at, n_given + 1))
                break


def fill(terms: Iterable[int], documents: Array, size: int) -> Array:
    """The first `size` terms. If they run out, the other columns follow, the commonest first."""
    chosen = np.fromiter(islice(terms, min(size, len(documents))), np.int64)
    if len(chosen) == size:
        return chosen
    rest = np.setdiff1d(np.arange(len(documents)), chosen)
    return np.concatenate([chosen, rest[np.argsort(-documents[rest], kind="stable")]])[:size]


def speaking_for(formula: Formula, table: Contingency) -> Array:
    """The formula where the term speaks for the class, and `EXCLUDED` elsewhere."""
    return np.where(table.association > 0, formula(table), EXCLUDED)


def speaking_against(formula: Formula, table: Contingency) -> Array:
    return speaking_for(formula, table.reversed())


def rank_terms(
    tally: Tally,
    score: TermScore,
    classes: Sequence[int],
    across: str,
    size: int,
    share_for: float | None = None,
) -> Array:
    """The best `size` columns. With `share_for`, so many speak for a class, and the rest against one."""
    depth = 2 * size // len(classes) + 16

    def ranked(formula: Formula) -> Iterable[int]:
        if across == "round-robin":
            scores = [partial(tally.score, formula, k) for k in classes]
            return take_turns([queue(of_class, tally.documents, depth) for of_class in scores])
        if share_for is None:
            return best_first(score.combine(tally, classes, across), tally.documents, size).tolist()
        return best_first(_combine_side(tally, formula, classes, across), tally.documents, size).tolist()

    if share_for is None:
        return fill(ranked(score.formula), tally.documents, size)
    sides = [partial(side, score.formula) for side in (speaking_for, speaking_against)]
    mixed = take_turns(list(map(ranked, sides)), [share_for, 1 - share_for])
    # A side that has no share still comes before terms that say nothing.
    return fill(take_turns([chain(mixed, *map(ranked, sides))]), tally.documents, size)


def _combine_side(tally: Tally, formula: Formula, classes: Sequence[int], across: str) -> Array:
    """The sum or the maximum over those classes that do not exclude the term."""
    total = np.full(len(tally.documents), EXCLUDED)
    for k in classes:
        part = tally.score(formula, k)
        both = (total > EXCLUDED) & (part > EXCLUDED) & (across == "sum")
        total = np.where(both, total + part, np.maximum(total, part))
    return total
