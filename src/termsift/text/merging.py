"""Carry term counts from one process to another, and merge those of different texts."""

from dataclasses import replace
from functools import partial

import numpy as np
from scipy import sparse

from termsift.core.arrays import Array
from termsift.text.counting import TermCounts
from termsift.text.rules import TextRules


def portable(found: TermCounts) -> TermCounts:
    """The same counts in a form that pickles, is small, and holds nothing of the texts but their terms."""
    counts = found.counts
    narrow = np.min_scalar_type(counts.data.max(initial=0))
    return replace(
        found,
        counts=sparse.csc_matrix((counts.data.astype(narrow), counts.indices, counts.indptr), counts.shape),
        whole=found.whole.astype(narrow),
        spell=partial(_pick, found.spell(np.arange(counts.shape[1]))),
        fingerprints=partial(np.asarray, found.fingerprints()),
    )


def merge_counts(parts: list[TermCounts], order: Array, support: Array, rules: TextRules) -> TermCounts:
    """What `count_terms` gives for the texts at positions `order` of all the parts' texts, end to end."""
    number: dict[str, int] = {}
    columns = [
        np.array(
            [number.setdefault(term, len(number)) for term in part.spell(np.arange(len(part.sizes)))],
            np.int32,
        )
        for part in parts
    ]
    starts = np.cumsum([0, *(len(part.lengths) for part in parts)])
    row_at = np.full(starts[-1], -1, np.int32)
    row_at[order] = np.arange(len(order))
    rows = np.concatenate(
        [row_at[part.counts.indices + start] for part, start in zip(parts, starts, strict=False)]
    )
    terms = np.concatenate(
        [np.repeat(own, np.diff(part.counts.indptr)) for own, part in zip(columns, parts, strict=True)]
    )

    spellings = list(number)
    common = np.flatnonzero(np.bincount(terms, np.append(support, 0)[rows], len(number)) >= 1 - 1e-9)
    units = {term: rules.parse(spellings[term]) for term in common.tolist()}
    kept = sorted(units, key=units.__getitem__)
    column_of = np.full(len(number), -1, np.int32)
    column_of[kept] = np.arange(len(kept))

    cells = np.flatnonzero((rows >= 0) & (column_of[terms] >= 0))
    layout = sparse.csc_matrix((cells, (rows[cells], column_of[terms[cells]])), (len(order), len(kept)))
    counts = np.concatenate([part.counts.data for part in parts])[layout.data]
    return TermCounts(
        sparse.csc_matrix((counts, layout.indices, layout.indptr), layout.shape),
        np.concatenate([part.whole for part in parts])[layout.data],
        np.array([len(units[term]) for term in kept], np.int32),
        np.concatenate([part.lengths for part in parts])[order],
        partial(_pick, [spellings[term] for term in kept]),
        partial(np.asarray, np.concatenate([part.fingerprints() for part in parts])[order]),
    )


def _pick(terms: list[str], columns: Array) -> list[str]:
    return [terms[column] for column in columns.tolist()]
