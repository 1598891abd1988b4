"""Choosing the size from held-out scores."""

import numpy as np
import pytest

from termsift.training.calibration.size_choice import best_size


def chosen(percents, n_rows=4000, allowed=None):
    y = np.arange(n_rows) % 2
    return best_size(
        np.array(percents) / 100, y, np.ones(len(percents), bool) if allowed is None else allowed
    )


@pytest.mark.parametrize(
    ("percents", "steps"),
    [
        ([78, 81, 83, 84.5, 85.3, 85.8, 86, 85.9, 86, 86.3, 86.1], {5, 6}),  # a lucky point on the flat
        ([60, 90, 100, 100, 100, 100, 100], {2}),
        ([70, 72, 74, 76, 78, 80, 82, 84, 86], {8}),
        ([80, 84, 85, 83, 82, 80], {1, 2}),
    ],
)
def test_the_size_is_where_the_curve_levels_off(percents, steps):
    assert chosen(percents) in steps


def test_few_rows_keep_the_largest_size_that_is_allowed():
    assert chosen([90, 80, 85, 85], 100, np.array([True, True, True, False])) == 2
