import numpy as np
import pytest


@pytest.fixture
def table():
    """Makes seeded counts in which each class has its own rates, and their classes."""

    def make(seed=0, n_rows=60, n_terms=12, n_classes=3, rate=0.6):
        rng = np.random.default_rng(seed)
        y = np.concatenate([np.arange(n_classes), rng.integers(n_classes, size=n_rows - n_classes)])
        return rng.poisson(rate * rng.exponential(size=(n_classes, n_terms))[y]), y

    return make


@pytest.fixture
def with_counts():
    """Makes a table from the class sizes and, for each term, how many texts of each class hold it."""

    def make(sizes, *terms):
        y = np.repeat(np.arange(len(sizes)), sizes)
        place = np.concatenate([np.arange(size) for size in sizes])
        return np.column_stack([place < np.array(held)[y] for held in terms]).astype(int), y

    return make
