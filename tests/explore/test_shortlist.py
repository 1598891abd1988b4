"""A shortlist that rules out rows before sorting keeps what sorting them all would."""

import numpy as np
import pytest

from termsift.data import shortlist
from termsift.data.shortlist import Shortlist


@pytest.mark.parametrize("seed", range(10))
def test_it_keeps_the_first_of_each_group(seed, monkeypatch):
    monkeypatch.setattr(shortlist, "_SORTED_AT_ONCE", 10)
    random, size = np.random.default_rng(seed), seed % 4 + 1
    groups, keys = random.geometric(0.2, 2000), random.integers(300, size=2000).astype(np.uint64)
    ranks = keys % 3
    expected = {
        group: sorted(set(keys[groups == group].tolist()), key=lambda key: (key % 3, key))[:size]
        for group in np.unique(groups).tolist()
    }
    parts = Shortlist(size), Shortlist(size)
    for turn, rows in enumerate(np.array_split(random.permutation(2000), 5)):
        parts[turn % 2].offer(groups[rows], ranks[rows], keys[rows], keys[rows].tolist().__getitem__)
    assert (parts[0] + parts[1]).groups() == expected
