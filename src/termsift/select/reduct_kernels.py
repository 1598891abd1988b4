"""Kernels that group the texts that some columns cannot tell apart (partition refinement).

Each kernel reads a CSC matrix as `indptr`, `rows` and `is_high`. A text that a column lacks stays in its
group, so the work is in proportion to the stored cells.
"""

import numpy as np

from termsift.core.arrays import Array
from termsift.core.compiled import inline, kernel


@kernel
def refine(indptr: Array, rows: Array, is_high: Array, n_rows: int) -> tuple[Array, Array]:
    """Each text's group under all the columns, and for each cell its text's group under the earlier ones."""
    groups, before = np.zeros(n_rows, np.int64), np.empty(len(rows), np.int64)
    children, n_groups = np.zeros((len(rows) + 1, 2), np.int64), 1
    for column in range(len(indptr) - 1):
        cells = slice(indptr[column], indptr[column + 1])
        before[cells] = groups[rows[cells]]
        n_groups = _split(rows[cells], is_high[cells], groups, children, n_groups)
    return groups, before


@kernel
def find_needed(
    indptr: Array, rows: Array, is_high: Array, groups: Array, before: Array, decisions: Array, n_seeds: int
) -> Array:
    """A mask of the columns in the reduct, by backward elimination. The first `n_seeds` always stay.

    From the last column back, each is dropped unless that would put texts with different decisions in one
    group. This one pass gives what the paper finds by searching again for every term. A text's group is a
    pair: its group under the columns not yet visited, which `refine` recorded, and under those kept so far.
    """
    span = len(rows) + 1
    kept_groups, children, n_groups = np.zeros(len(groups), np.int64), np.zeros((span, 2), np.int64), 1
    # Most groups soon hold one decision only. They cannot conflict, so `decision_of` leaves them out.
    is_mixed = _mixed_groups(rows, groups, before, decisions)
    decision_of = {groups[row] * span: decisions[row] for row in range(len(groups))}
    needed, added = np.arange(len(indptr) - 1) < n_seeds, np.empty(len(groups), np.int64)
    for column in range(len(indptr) - 2, n_seeds - 1, -1):
        start, stop, n_added = indptr[column], indptr[column + 1], 0
        for cell in range(start, stop):
            if not is_mixed[before[cell]]:
                continue
            pair = before[cell] * span + kept_groups[rows[cell]]
            if pair not in decision_of:
                decision_of[pair] = decisions[rows[cell]]
                added[n_added] = pair
                n_added += 1
            elif decision_of[pair] != decisions[rows[cell]]:
                needed[column] = True
                break
        if needed[column]:
            for pair in added[:n_added]:
                decision_of.pop(pair)
            n_groups = _split(rows[start:stop], is_high[start:stop], kept_groups, children, n_groups)
            for cell in range(start, stop):
                if is_mixed[before[cell]]:
                    decision_of[before[cell] * span + kept_groups[rows[cell]]] = decisions[rows[cell]]
    return needed


@inline
def _mixed_groups(rows: Array, groups: Array, before: Array, decisions: Array) -> Array:
    """Whether texts with different decisions ever belonged to each group."""
    last, is_mixed = np.zeros(len(rows) + 1, np.int64), np.zeros(len(rows) + 1, np.bool_)
    for cell in range(len(rows)):
        last[before[cell]] = decisions[rows[cell]]
    last[groups] = decisions
    for cell in range(len(rows)):
        is_mixed[before[cell]] |= last[before[cell]] != decisions[rows[cell]]
    return is_mixed


@inline
def _split(rows: Array, is_high: Array, groups: Array, children: Array, n_groups: int) -> int:
    """Move these rows to new groups, one for each old group and code. Return the new number of groups."""
    first_new = n_groups
    for cell in range(len(rows)):
        group, code = groups[rows[cell]], int(is_high[cell])
        if children[group, code] < first_new:
            children[group, code] = n_groups
            n_groups += 1
        groups[rows[cell]] = children[group, code]
    return n_groups
