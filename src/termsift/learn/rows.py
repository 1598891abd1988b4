"""Labelled texts as distinct rows in a canonical order, named by a hash of their content."""

from dataclasses import dataclass
from hashlib import blake2b

import numpy as np

from termsift.core.arrays import Array

# A term must be in two texts, unless it is in a class so small that it may have no such terms.
_SMALL_CLASS = 10


def content_keys(texts: list[str]) -> Array:
    """A 64-bit hash of each text that is the same in every process."""
    digests = [blake2b(text.encode("utf-8", "surrogatepass"), digest_size=8).digest() for text in texts]
    return np.frombuffer(b"".join(digests), "<u8")


def is_blank(texts: list[str]) -> Array:
    return np.array([not text or text.isspace() for text in texts], bool)


@dataclass(frozen=True)
class Rows:
    """One row for each distinct pair of text and class, sorted by key, with how often the pair occurs.

    So neither the order of the input, nor whether repeats are written out or weighted, changes a model.
    """

    keys: Array
    y: Array
    counts: Array

    @staticmethod
    def merge(keys: Array, y: Array, counts: Array) -> tuple["Rows", Array]:
        """The distinct rows, and for each the position of an input row that it stands for."""
        # Adding in order of size makes even the rounding of fractional weights independent of row order.
        order = np.lexsort((counts, y, keys))
        keys, y = keys[order], y[order]
        is_first = np.ones(len(order), bool)
        is_first[1:] = (keys[1:] != keys[:-1]) | (y[1:] != y[:-1])
        totals = np.bincount(np.cumsum(is_first) - 1, counts[order])
        return Rows(keys[is_first], y[is_first], totals), order[is_first]

    def support(self) -> Array:
        """A term is a candidate once the support of the rows that hold it adds up to 1."""
        return np.where(np.bincount(self.y)[self.y] < _SMALL_CLASS, 1, np.maximum(self.counts, 1) / 2)

    def find(self, keys: Array, y: Array) -> Array:
        """The row of each pair of key and class, or -1."""
        rows = np.searchsorted(self.keys, keys)
        found = np.full(len(keys), -1)
        looking = np.arange(len(keys))
        while len(looking := looking[self.keys.take(rows[looking], mode="clip") == keys[looking]]):
            looking = looking[rows[looking] < len(self.keys)]
            matches = self.y[rows[looking]] == y[looking]
            found[looking[matches]] = rows[looking[matches]]
            looking = looking[~matches]
            rows[looking] += 1
        return found
