"""Count the beginnings of words, such as `refun*`, which cover inflections and typos with no stemmer."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from termsift.core.arrays import Array, Matrix
from termsift.text.characters import WORD_KINDS
from termsift.text.stream import Stream


def count_beginnings(stream: Stream, lengths: Sequence[int]) -> tuple[Matrix, Array]:
    """A CSC matrix of counts, texts by beginnings, and each beginning's letters."""
    words = np.flatnonzero(stream.is_of(WORD_KINDS))
    # Converting to a NumPy string type of n characters cuts each word to its first n.
    truncated = np.array([stream.spellings[word] for word in words.tolist()], f"U{max(lengths)}")
    units, columns, stems = [], [], np.empty(0, truncated.dtype)
    for length in lengths:
        prefixes = truncated.astype(f"U{length}")
        is_stem = (np.strings.str_len(prefixes) == length) & np.strings.isalpha(prefixes)
        # The spellings are sorted, so words that begin alike are neighbours.
        prefixes = prefixes[is_stem]
        is_first = np.ones(len(prefixes), bool)
        is_first[1:] = prefixes[1:] != prefixes[:-1]
        units.append(words[is_stem])
        columns.append(len(stems) + np.cumsum(is_first) - 1)
        stems = np.concatenate([stems, prefixes[is_first]])
    if not len(stems):
        return sparse.csc_matrix((len(stream.lengths), 0), dtype=np.int32), stems

    cells = np.concatenate(units), np.concatenate(columns)
    shape = len(stream.spellings), len(stems)
    stems_of_units = sparse.csr_matrix((np.ones(len(cells[0]), np.int32), cells), shape)
    return (stream.unit_counts() @ stems_of_units).tocsc(), stems
