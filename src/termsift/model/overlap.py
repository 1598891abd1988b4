"""Estimate how many of some texts a model was trained on, from a sketch that can confirm no single one.

Each distinct text adds 1 or -1 to one counter, by its hash. The counters of two sets of texts then agree in
proportion to the texts that they share. Several texts fall on each counter, which hides any one of them.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from termsift.core.arrays import Array

_TEXTS_PER_COUNTER = 4
_MOST_COUNTERS = 2048
_MIX = np.uint64(0x9E3779B97F4A7C15)


class Overlap(NamedTuple):
    """The estimated share of some texts that were trained on, and the standard error of that."""

    share: float
    error: float


def sketch_of(keys: Array) -> list[int]:
    """From the 64-bit hashes of the training texts."""
    keys = np.unique(keys)
    n_counters = min(max(len(keys) // _TEXTS_PER_COUNTER, 1), _MOST_COUNTERS)
    return np.bincount(*_counters_and_signs(keys, n_counters), n_counters).astype(int).tolist()


def overlap(sketch: Sequence[int], keys: Array) -> Overlap | None:
    """From a model's sketch and the hashes of some texts. None if the model has no sketch."""
    if not sketch or not len(keys := np.unique(keys)):
        return None
    return Overlap(float(traces(sketch, keys).mean()), float(trace_noise(sketch) / np.sqrt(len(keys))))


def traces(sketch: Sequence[int], keys: Array) -> Array:
    """A whole number for each hash, shape (n_keys,), whose mean is 1 over texts that were trained on, else 0.

    Such a text finds its own sign in its counter, on top of noise from the other texts.
    """
    counters, signs = _counters_and_signs(keys, len(sketch))
    return np.array(sketch, int)[counters] * signs


def trace_noise(sketch: Sequence[int]) -> float:
    """The standard deviation of `traces`."""
    return float(np.sqrt(max(np.square(sketch, dtype=float).mean(), 1)))


def _counters_and_signs(keys: Array, n_counters: int) -> tuple[Array, Array]:
    mixed = (keys.astype(np.uint64) * _MIX >> np.uint64(32)).astype(np.int64)
    return (mixed >> 1) % n_counters, 1 - 2 * (mixed & 1)
