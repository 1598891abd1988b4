"""Interleave ranked lists, so that each is equally represented at the top."""

from collections.abc import Iterable, Iterator
from itertools import chain, zip_longest
from typing import TypeVar

Item = TypeVar("Item")


def interleave(*lists: Iterable[Item]) -> Iterator[Item]:
    """The first item of each list, then the second of each, and so on. No item may be None.

    >>> list(interleave([0, 1, 2], [], [7]))
    [0, 7, 1, 2]
    """
    return (item for item in chain.from_iterable(zip_longest(*lists)) if item is not None)
