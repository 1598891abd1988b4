"""Count texts that lie in several places, with the result that `count_terms` gives for all of them.

Each place proposes terms, the proposals settle a list, each place counts that list, and the counts are
stacked. Only terms and counts travel.
"""

from collections.abc import Iterable
from functools import partial
from itertools import repeat
from typing import NamedTuple

import numpy as np
from scipy import sparse

from termsift.core.arrays import Array, Matrix, with_data
from termsift.text.counting import ENOUGH, TermCounts
from termsift.text.matching import Matcher
from termsift.text.rules import TextRules
from termsift.text.stream import Stream


class Proposal(NamedTuple):
    terms: str  # one to a line
    support: Array


class Share(NamedTuple):
    """One place's counts of the settled terms. `whole` lies beside `counts.data`."""

    counts: Matrix
    whole: Array
    lengths: Array
    fingerprints: Array


def propose(found: TermCounts, support: Array) -> Proposal:
    return Proposal("\n".join(found.terms()), found.support_of_terms(support))


def settle(proposals: Iterable[Proposal], rules: TextRules) -> tuple[list[str], Array]:
    """The terms with enough support in all, in the order of `count_terms`, and their sizes in units."""
    totals: dict[str, float] = {}
    for lines, supports in proposals:
        for term, support in zip(lines.splitlines(), supports.tolist(), strict=True):
            totals[term] = totals.get(term, 0) + support
    terms = [term for term, total in totals.items() if total >= ENOUGH]
    stream = Stream.cut(terms, rules.for_terms(), n_jobs=1)
    starts = np.cumsum(stream.lengths + 1) - stream.lengths - 1
    places = range(stream.lengths.max(initial=1))
    order = np.lexsort([stream.units[starts + np.minimum(at, stream.lengths)] for at in reversed(places)])
    return [terms[at] for at in order.tolist()], stream.lengths[order]


def share(found: TermCounts, texts: list[str], matcher: Matcher, n_jobs: int | None) -> Share:
    """`found` counts `texts`, but lacks any term that is never a whole word in them. The matcher has all."""
    counts = matcher.count(texts, n_jobs)[0]
    column_of = dict(zip(matcher.terms, range(len(matcher.terms)), strict=True))
    columns = np.fromiter(map(column_of.get, found.terms(), repeat(-1)), np.int32, len(found.sizes))
    whole = with_data(found.counts, found.whole)[:, columns >= 0].tocsr()
    whole = sparse.csr_matrix((whole.data, columns[columns >= 0][whole.indices], whole.indptr), counts.shape)
    narrow = np.min_scalar_type(counts.data.max(initial=0))
    return Share(
        with_data(counts, counts.data.astype(narrow)),
        ((counts + whole).data - counts.data).astype(narrow),
        found.lengths,
        found.fingerprints(),
    )


def stack(shares: list[Share], order: Array, terms: list[str], sizes: Array) -> TermCounts:
    """The counts of the texts at positions `order` of all the shares' texts, end to end."""
    counts = sparse.vstack([share.counts for share in shares], "csr")
    whole = with_data(counts, np.concatenate([share.whole for share in shares]))
    return TermCounts(
        counts[order].tocsc().astype(np.int32),
        whole[order].tocsc().data,
        sizes,
        np.concatenate([share.lengths for share in shares])[order],
        lambda columns: [terms[column] for column in columns.tolist()],
        partial(np.asarray, np.concatenate([share.fingerprints for share in shares])[order]),
    )
