"""Keep a few of any number of rows, whatever their order and however they are split into parts."""

from collections.abc import Callable
from copy import copy
from typing import Generic, NamedTuple, Self, TypeVar

import numpy as np

from termsift.core.arrays import Array

Item = TypeVar("Item")

# Among more entries than this, the best of the first eighth rule out most of the others with no sorting.
_SORTED_AT_ONCE = 50_000


class _Entries(NamedTuple):
    groups: Array
    ranks: Array
    keys: Array

    def take(self, chosen: Array | slice) -> "_Entries":
        return _Entries(*(part[chosen] for part in self))

    def best(self, size: int) -> Array:
        """The positions of each group's first `size` entries, by group, then by rank, then by key."""
        order = self._contenders(size)
        order = order[np.lexsort(self.take(order)[::-1])]
        is_new = np.ones(len(order), bool)
        is_new[1:] = (np.diff(self.keys[order]) != 0) | (np.diff(self.groups[order]) != 0)
        order = order[is_new]
        return order[np.arange(len(order)) - np.searchsorted(self.groups[order], self.groups[order]) < size]

    def _contenders(self, size: int) -> Array:
        if len(self.keys) <= _SORTED_AT_ONCE:
            return np.arange(len(self.keys))
        early = self.take(self.take(slice(len(self.keys) // 8)).best(size))
        # The last of each group that is full already.
        is_last = np.arange(len(early.keys)) - np.searchsorted(early.groups, early.groups) == size - 1
        if not is_last.any():
            return np.arange(len(self.keys))
        lasts = early.take(is_last)
        bar = lasts.take(np.searchsorted(lasts.groups[:-1], self.groups))
        is_worse = (self.ranks > bar.ranks) | ((self.ranks == bar.ranks) & (self.keys > bar.keys))
        return np.flatnonzero(~is_worse | (self.groups != bar.groups))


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
        """`make` builds the item at a position of the arrays. It is called in order, for those kept."""
        pairs = zip(self._entries, (groups, ranks, keys), strict=True)
        entries = _Entries(*(np.append(held, new.astype(held.dtype)) for held, new in pairs))
        kept, n_held = entries.best(self.size), len(self._items)
        made = {at: make(at - n_held) for at in np.sort(kept[kept >= n_held]).tolist()}
        self._entries = entries.take(kept)
        self._items = [made[at] if at >= n_held else self._items[at] for at in kept.tolist()]

    def __add__(self, other: Self) -> Self:
        both = copy(self)
        both.offer(*other._entries, other._items.__getitem__)
        return both

    def groups(self) -> dict[int, list[Item]]:
        grouped: dict[int, list[Item]] = {}
        for group, item in zip(self._entries.groups.tolist(), self._items, strict=True):
            grouped.setdefault(group, []).append(item)
        return grouped
