"""The top k rows of each group in a stream of any length, whatever its order and its split into parts."""

from collections.abc import Callable
from copy import copy
from typing import Generic, NamedTuple, Self, TypeVar

import numpy as np

from termsift.core.arrays import Array

Item = TypeVar("Item")

# Among more entries than this, the best of the first eighth rule out most of the others with no sorting.
_SORTED_AT_ONCE = 50_000


class _Entries(NamedTuple):
    """The group, the rank and the key of some items, as parallel arrays."""

    groups: Array
    ranks: Array
    keys: Array

    def take(self, chosen: Array | slice) -> "_Entries":
        return _Entries(*(part[chosen] for part in self))

    def best(self, size: int) -> Array:
        """The positions of each group's first `size` entries, by group, then by rank, then by key."""
        positions = self._contenders(size)
        groups, ranks, keys = self.take(positions)
        positions = positions[np.lexsort((keys, ranks, groups))]

        is_distinct = np.ones(len(positions), bool)
        is_distinct[1:] = (np.diff(self.keys[positions]) != 0) | (np.diff(self.groups[positions]) != 0)
        positions = positions[is_distinct]
        return positions[_places_in_groups(self.groups[positions]) < size]

    def _contenders(self, size: int) -> Array:
        """The positions of all entries that can be among the best, which spares sorting the rest."""
        everything = np.arange(len(self.keys))
        if len(self.keys) <= _SORTED_AT_ONCE:
            return everything
        first_eighth = self.take(slice(len(self.keys) // 8))
        early_best = self.take(first_eighth.best(size))

        # In a group that is full already, an entry must beat the last one.
        is_last = _places_in_groups(early_best.groups) == size - 1
        if not is_last.any():
            return everything
        lasts = early_best.take(is_last)
        cutoff = lasts.take(np.searchsorted(lasts.groups[:-1], self.groups))
        is_group_full = self.groups == cutoff.groups
        is_worse = (self.ranks > cutoff.ranks) | ((self.ranks == cutoff.ranks) & (self.keys > cutoff.keys))
        return np.flatnonzero(~(is_group_full & is_worse))


def _places_in_groups(groups: Array) -> Array:
    """Each entry's place in its group, from 0, given sorted groups."""
    return np.arange(len(groups)) - np.searchsorted(groups, groups)


class Shortlist(Generic[Item]):
    """In each group, the `size` items that come first by rank and then by key. One key is one item.

    >>> kept = Shortlist(2)
    >>> kept.offer(np.array([0, 0, 0, 7]), np.array([3, 1, 2, 9]), np.arange(4), "abcd".__getitem__)
    >>> kept.groups()
    {0: ['b', 'c'], 7: ['d']}
    """

    def __init__(self, size: int) -> None:
        self.size = size
        self._entries = _Entries(np.empty(0, np.int64), np.empty(0), np.empty(0, np.uint64))
        self._items: list[Item] = []

    def offer(self, groups: Array, ranks: Array, keys: Array, make: Callable[[int], Item]) -> None:
        """Add the new items that rank well enough, and drop those that they displace.

        `make` builds the item at a position of the arrays. It is called in order, and only for those kept.
        """
        pairs = zip(self._entries, (groups, ranks, keys), strict=True)
        entries = _Entries(*(np.append(old, new.astype(old.dtype)) for old, new in pairs))
        kept, n_old = entries.best(self.size), len(self._items)
        made = {at: make(at - n_old) for at in np.sort(kept[kept >= n_old]).tolist()}
        self._entries = entries.take(kept)
        self._items = [made[at] if at >= n_old else self._items[at] for at in kept.tolist()]

    def __add__(self, other: Self) -> Self:
        both = copy(self)
        both.offer(*other._entries, other._items.__getitem__)
        return both

    def groups(self) -> dict[int, list[Item]]:
        """Each group's items, best first."""
        grouped: dict[int, list[Item]] = {}
        for group, item in zip(self._entries.groups.tolist(), self._items, strict=True):
            grouped.setdefault(group, []).append(item)
        return grouped
