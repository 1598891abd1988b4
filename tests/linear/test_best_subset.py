"""Choosing a few weights to stand in for a dense model."""

import numpy as np
import pytest
from scipy import sparse

from termsift.linear.best_subset import Nesting, SubsetSearch
from termsift.linear.svm import LinearWeights


def search(rows, coef, parents=None, are_tags=False, n_kept=0):
    n_columns, n_classes = coef.shape
    nesting = Nesting(np.full(n_columns, -1) if parents is None else parents, np.ones(n_columns))
    dense = LinearWeights(coef.astype(np.float32), np.zeros(n_classes, np.float32))
    return SubsetSearch(rows, dense, np.ones(rows.shape[0]), nesting, are_tags, n_kept)


def problem(seed, n_columns=60, n_classes=4):
    random = np.random.default_rng(seed)
    rows = sparse.csr_matrix(random.random((500, n_columns)) < 0.08, dtype=np.float32)
    return rows, random.normal(0, 0.3, (n_columns, n_classes))


@pytest.mark.parametrize("are_tags", [False, True])
@pytest.mark.parametrize("seed", range(4))
def test_each_size_is_held_and_comes_nearer_to_the_dense_model(seed, are_tags):
    rows, coef = problem(seed)
    counts, errors = [5, 20, 80, 1000], []
    for count, fit in zip(counts, search(rows, coef, are_tags=are_tags).path(counts), strict=True):
        assert 0.6 * min(count, 180) <= fit.coef.nnz <= count
        gaps = (rows @ fit.coef).toarray() + fit.bias - rows @ coef
        errors.append(gaps.std() if are_tags else gaps.std(axis=1).mean())
    assert errors == sorted(errors, reverse=True)
    assert errors[-1] < 0.1 * errors[0]


def test_one_of_two_twins_takes_the_weight_of_both():
    rows, _ = problem(0, n_columns=6)
    coef = np.zeros((12, 3))
    coef[np.arange(12), np.arange(12) % 3] = np.tile([0.9, 0.8, 0.7, 0.3, 0.25, 0.2], 2)
    parents = np.concatenate([np.arange(6) + 6, np.full(6, -1)])
    (fit,) = search(sparse.hstack([rows, rows], "csr"), coef, parents).path([6])
    found = fit.coef.toarray()
    assert not (found[:6] * found[6:]).any()
    assert found[:6] + found[6:] == pytest.approx(2 * coef[:6], abs=0.1)


def test_a_kept_column_has_a_weight_however_little_it_adds():
    rows, coef = problem(1)
    coef[:3] *= 0.01
    (fit,) = search(rows, coef, n_kept=3).path([10])
    assert fit.coef.getnnz(axis=1)[:3].tolist() == [1, 1, 1]
    assert fit.coef.nnz <= 10
