"""The reduct against the published steps, followed to the letter on dense tables."""

import numpy as np
import pytest

from termsift import ReductSelector


def coded(X):
    """0 for absent, 1 for the lower half of a term's range and 2 for the upper."""
    middles = (np.where(X > 0, X, X.max()).min(axis=0) + X.max(axis=0)) / 2
    return np.where(X > 0, 1 + (middles < X), 0)


def positive_region(codes, y, terms):
    same = (codes[:, None, terms] == codes[None, :, terms]).all(axis=2)
    return (~(same & (y[:, None] != y)).any(axis=1)).tolist()


def listed(X, y):
    documents = (X > 0).sum(axis=0)
    sums = np.array([X[y == k].sum(axis=0) for k in np.unique(y)])
    variance = (sums.var(axis=0) * np.log(len(X) / documents.clip(1)) ** 2).round(9)
    left = sorted(np.flatnonzero(X.sum(axis=0) > 3), key=lambda t: (-variance[t], -documents[t], t))
    order = []
    while left:
        for own in sums:
            for term in [t for t in left if own[t] >= 0.65 * sums[:, t].max()][:1]:
                order.append(term)
                left.remove(term)
    return order


@pytest.mark.parametrize("seed", range(60))
def test_it_agrees_with_brute_force(seed, table):
    n_classes = 2 + seed % 5
    X, y = table(seed, n_rows=40, n_terms=10 + seed % 21, n_classes=n_classes, rate=(0.15, 0.3, 1)[seed % 3])
    X[-3:] = X[:3]
    codes, order = coded(X), listed(X, y)
    full = positive_region(codes, y, order)

    seeds, added, rest = order[:n_classes], [], order[n_classes:]
    while positive_region(codes, y, seeds + added) != full:
        size = next(
            n for n in range(len(rest) + 1) if positive_region(codes, y, seeds + added + rest[:n]) == full
        )
        added, rest = [rest[size - 1], *added], rest[: size - 1]

    selector = ReductSelector().fit(X, y)
    core = selector.core_.tolist()
    assert core == selector.selected_.tolist() == seeds + added
    assert selector.positive_region_ == pytest.approx(np.mean(full))
    for term in core[n_classes:]:
        assert positive_region(codes, y, [other for other in core if other != term]) != full

    filled = ReductSelector(len(order)).fit(X, y)
    assert filled.core_.tolist() == core
    assert filled.filling_.tolist() == [term for term in order if term not in core]


def test_a_k_below_the_core_cuts_it_and_shrinks_the_region(table):
    X, y = table(n_terms=30, rate=0.2)
    whole, cut = ReductSelector().fit(X, y), ReductSelector(4).fit(X, y)
    assert cut.selected_.tolist() == whole.core_[:4].tolist()
    assert not len(cut.filling_)
    assert cut.positive_region_ == pytest.approx(np.mean(positive_region(coded(X), y, cut.selected_)))
    assert cut.positive_region_ < whole.positive_region_


def test_rare_terms_stay_out_of_the_core(with_counts):
    X, y = with_counts([9, 9], [3, 0], [4, 4])
    assert ReductSelector().fit(X, y).core_.tolist() == [1]
    assert ReductSelector(min_count=3).fit(X, y).core_.tolist() == [0, 1]
