import numpy as np
import pytest
from scipy import sparse
from sklearn.svm import LinearSVC

from termsift.linear import kernels
from termsift.linear.svm import Svm


def problem(n_classes):
    random = np.random.default_rng(0)
    rows = sparse.random(300, 40, 0.2, "csr", np.float32, random_state=0)
    y = (rows @ random.normal(size=(40, n_classes))).argmax(axis=1).astype(np.int32)
    return rows, y, random.uniform(0.2, 2, 300).astype(np.float32)


@pytest.mark.parametrize("n_classes", [3, 7])
def test_the_solver_finds_liblinears_optimum(n_classes):
    rows, y, costs = problem(n_classes)
    duals, coef, bias = (
        np.zeros(shape, np.float32) for shape in ((300, n_classes), (40, n_classes), n_classes)
    )
    kernels.solve_svm(
        rows.indptr.astype(int),
        rows.indices,
        rows.data,
        np.arange(301),
        y,
        costs,
        costs,
        np.ones(n_classes, np.float32),
        0.25,
        1e-5,
        duals,
        coef,
        bias,
    )
    reference = LinearSVC(intercept_scaling=0.5, tol=1e-8).fit(rows.astype(float), y, costs)
    np.testing.assert_allclose(coef.T, reference.coef_, atol=2e-3)
    np.testing.assert_allclose(bias, reference.intercept_, atol=2e-3)


@pytest.mark.parametrize("n_classes", [2, 4])
def test_the_column_that_decides_the_class_has_the_largest_gain(n_classes):
    rows, y, weights = problem(n_classes)
    rows = sparse.hstack([rows, (y == 1)[:, None] * 0.5], "csc", np.float32)
    svm = Svm(y, n_classes, weights)
    svm.fit(rows[:, :5])
    assert svm.gains(rows, np.arange(41)).argmax() == 40


def test_a_warm_start_ends_where_a_cold_one_does():
    rows, y, weights = problem(3)
    warm = Svm(y, 3, weights)
    warm.fit(rows[:, :10])
    cold = Svm(y, 3, weights).fit(rows).coef
    assert np.linalg.norm(warm.fit(rows).coef - cold) < 0.15 * np.linalg.norm(cold)
