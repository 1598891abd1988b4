"""Count the beginnings of words, such as `refun*`, which cover inflections and many slips with no stemmer."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from termsift.core.arrays import Array, Matrix
from termsift.text.characters import WORD_KINDS
from termsift.text.stream import Stream


def count_beginnings(stream: Stream, lengths: Sequence[int]) -> tuple[Matrix, Array]:
    """A CSC matrix of counts, texts by beginnings, and each beginning's letters."""
    words = np.flatnonzero(stream.is_of(WORD_KINDS))
    heads = np.array([stream.spellings[word] for word in words.tolist()], f"U{max(lengths)}")
    units, columns, stems = [], [], np.empty(0, heads.dtype)
    for length in lengths:
        starts = heads.astype(f"U{length}")
        fitting = np.flatnonzero((np.strings.str_len(starts) == length) & np.strings.isalpha(starts))
        # The spellings are sorted, so words that begin alike are neighbours.
        starts = starts[fitting]
        is_first = np.ones(len(starts), bool)
        is_first[1:] = starts[1:] != starts[:-1]
        units.append(words[fitting])
        columns.append(len(stems) + np.cumsum(is_first) - 1)
        stems = np.concatenate([stems, starts[is_first]])
    cells = np.concatenate(units), np.concatenate(columns)
    begins = sparse.csr_matrix((np.ones(len(cells[0]), np.int32), cells), (len(stream.spellings), len(stems)))
    if not len(stems):
        return sparse.csc_matrix((len(stream.lengths), 0), dtype=np.int32), stems
    return (stream.unit_counts() @ begins).tocsc(), stems
