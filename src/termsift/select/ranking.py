"""Rank terms by score, and merge the rankings of several classes by round robin."""

import heapq
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, islice

import numpy as np

from termsift.core.arrays import Array
from termsift.select.contingency import ContingencyTable, Formula, TwoByTwoTable
from termsift.select.formulas import TermScore

# The score of a term that must not be ranked.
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
        is_contender = keys >= np.partition(keys, -size)[-size]
        columns, keys = columns[is_contender], keys[is_contender]
    return columns[np.lexsort((-documents[columns].astype(np.float32), -keys))[:size]]


def lazy_ranking(scores: Callable[[], Array], documents: Array, depth: int) -> Iterator[int]:
    """The columns of `best_first`, ranked only as far as they are read, starting with `depth` of them.

    The scores are computed anew for each greater depth, so that no class keeps a score for every term.
    """
    done = 0
    while len(columns := best_first(scores(), documents, depth)) > done:
        yield from columns[done:].tolist()
        done, depth = len(columns), depth * 4


def merged_class_rankings(
    contingency: ContingencyTable,
    formula: Formula,
    classes: Sequence[int],
    size: int,
    shares: Sequence[float] | None = None,
) -> Iterator[int]:
    """The terms of each class's ranking by the formula, in a round robin. About `size` will be read."""
    depth = 2 * size // len(classes) + 16
    scores = [partial(contingency.score, formula, k) for k in classes]
    rankings = [lazy_ranking(of_class, contingency.documents, depth) for of_class in scores]
    return round_robin(rankings, shares)


def round_robin(queues: Sequence[Iterable[int]], shares: Sequence[float] | None = None) -> Iterator[int]:
    """The distinct terms of the queues, where each queue in turn gives its next unused one.

    With `shares`, turns are apportioned by the Sainte-Laguë method, so that every prefix of the result has
    about those shares while the queues last.

    >>> list(round_robin([[1, 2, 3], [1, 4]])), list(round_robin([[1, 2, 3, 4], [5, 6]], [3, 1]))
    ([1, 4, 2, 3], [1, 2, 5, 3, 4, 6])
    """
    shares = shares or [1] * len(queues)
    waiting = list(map(iter, queues))
    # A heap of when each queue's next turn is due, its position, and how many terms it has given.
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


def without_repeats(terms: Iterable[int]) -> Iterator[int]:
    """The terms, each only the first time that it comes."""
    return round_robin([terms])


def filled_to_size(terms: Iterable[int], documents: Array, size: int) -> Array:
    """The first `size` terms. If they run out, the other columns follow, the commonest first."""
    chosen = np.fromiter(islice(terms, min(size, len(documents))), np.int64)
    if len(chosen) == size:
        return chosen
    rest = np.setdiff1d(np.arange(len(documents)), chosen)
    return np.concatenate([chosen, rest[np.argsort(-documents[rest], kind="stable")]])[:size]


def score_if_positive(formula: Formula, table: TwoByTwoTable) -> Array:
    """The formula where the term is evidence for the class, and `EXCLUDED` elsewhere."""
    return np.where(table.association > 0, formula(table), EXCLUDED)


def score_if_negative(formula: Formula, table: TwoByTwoTable) -> Array:
    """The formula for the other classes where the term is evidence for them, and `EXCLUDED` elsewhere."""
    return score_if_positive(formula, table.reversed())


def rank_terms(
    contingency: ContingencyTable,
    score: TermScore,
    classes: Sequence[int],
    across: str,
    size: int,
    share_for: float | None = None,
) -> Array:
    """The best `size` columns, best first.

    With `share_for`, that share of them is evidence for a class, and the rest is evidence against one.
    """
    documents = contingency.documents

    def ranked(formula: Formula) -> Iterable[int]:
        if across == "round-robin":
            return merged_class_rankings(contingency, formula, classes, size)
        if share_for is None:
            scores = score.combine(contingency, classes, across)
        else:
            scores = _combine_side(contingency, formula, classes, across)
        return best_first(scores, documents, size).tolist()

    if share_for is None:
        return filled_to_size(ranked(score.formula), documents, size)
    positive = partial(score_if_positive, score.formula)
    negative = partial(score_if_negative, score.formula)
    by_share = round_robin([ranked(positive), ranked(negative)], [share_for, 1 - share_for])
    # A side that has no share still comes before terms that are evidence of nothing.
    with_rest = without_repeats(chain(by_share, ranked(positive), ranked(negative)))
    return filled_to_size(with_rest, documents, size)


def _combine_side(
    contingency: ContingencyTable, formula: Formula, classes: Sequence[int], across: str
) -> Array:
    """The sum or the maximum over those classes that do not exclude the term."""
    total = np.full(len(contingency.documents), EXCLUDED)
    for k in classes:
        part = contingency.score(formula, k)
        both = (total > EXCLUDED) & (part > EXCLUDED) & (across == "sum")
        total = np.where(both, total + part, np.maximum(total, part))
    return total
