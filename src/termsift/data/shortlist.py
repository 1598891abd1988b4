"""Keep a few of any number of rows, whatever their order and however they are split into parts."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Generic, Self, TypeVar

import numpy as np

from termsift.core.arrays import Array

Item = TypeVar("Item")
Rank = tuple[float, int]


@dataclass
class Shortlist(Generic[Item]):
    """In each group, the `size` items that come first by rank and then by key. One key is one item.

    >>> kept = Shortlist(2)
    >>> kept.offer(np.array([0, 0, 0, 7]), np.array([3, 1, 2, 9]), np.arange(4), "abcd".__getitem__)
    >>> kept.groups()
    {0: ['b', 'c'], 7: ['d']}
    """

    size: int
    _held: dict[int, dict[Rank, Item]] = field(default_factory=dict)

    def offer(self, groups: Array, ranks: Array, keys: Array, make: Callable[[int], Item]) -> None:
        """`make` builds the item at a position of the arrays. It is called in order, for those kept."""
        order = np.lexsort((keys, ranks, groups))
        is_new = np.ones(len(order), bool)
        is_new[1:] = (np.diff(keys[order]) != 0) | (np.diff(groups[order]) != 0)
        order = order[is_new]
        order = order[np.arange(len(order)) - np.searchsorted(groups[order], groups[order]) < self.size]

        offered: dict[int, dict[Rank, int]] = {}
        for at, group, rank, key in zip(
            *(array.tolist() for array in (order, groups[order], ranks[order], keys[order])), strict=True
        ):
            offered.setdefault(group, {})[rank, key] = at
        best = {
            group: sorted(self._held.get(group, {}).keys() | positions.keys())[: self.size]
            for group, positions in offered.items()
        }
        entering = [
            (offered[group][rank], group, rank)
            for group, kept in best.items()
            for rank in kept
            if rank not in self._held.get(group, {})
        ]
        for at, group, rank in sorted(entering):
            self._held.setdefault(group, {})[rank] = make(at)
        for group, kept in best.items():
            self._held[group] = {rank: self._held[group][rank] for rank in kept}

    def __add__(self, other: Self) -> "Shortlist[Item]":
        held = {}
        for group in self._held.keys() | other._held.keys():
            both = other._held.get(group, {}) | self._held.get(group, {})
            held[group] = {rank: both[rank] for rank in sorted(both)[: self.size]}
        return Shortlist(self.size, held)

    def groups(self) -> dict[int, list[Item]]:
        return {group: list(self._held[group].values()) for group in sorted(self._held)}
