"""Each score as a function of one class's table. All are finite, also for a term in no or every document."""

import numpy as np
from scipy.special import ndtri

from termsift.core.arrays import Array
from termsift.linear.metrics import ratio
from termsift.select.tally import Table

_FISHER_EPSILON = 1e-9
_BNS_CLIP = 0.0005


def frequency(table: Table) -> Array:
    return table.a + table.b


def chi2(table: Table) -> Array:
    a, b, c, d = table
    holding, lacking = a + b, c + d
    return ratio((holding + lacking) * table.lean**2, holding * lacking * (a + c) * (b + d))


def signed_chi2(table: Table) -> Array:
    return np.sign(table.lean) * chi2(table)


def pmi(table: Table) -> Array:
    """Where the class lacks the term, −log(1 + N) stands in for minus infinity: no count scores lower."""
    a, b, c, d = table
    n = a + b + c + d
    lift = ratio(a * n, (a + b) * (a + c))
    return np.log(np.where(a > 0, lift, 1 / (1 + n)))


def information_gain(table: Table) -> Array:
    """In nats: the mutual information of "holds the term" and "is in the class"."""
    a, b, c, d = table
    n = a + b + c + d
    joint = _x_log_x(a) + _x_log_x(b) + _x_log_x(c) + _x_log_x(d) + _x_log_x(n)
    margins = _x_log_x(a + b) + _x_log_x(c + d) + _x_log_x(a + c) + _x_log_x(b + d)
    return np.maximum(ratio(joint - margins, n), 0)


def fisher(table: Table) -> Array:
    p, q = _rates(table)
    return (p - q) ** 2 / (p * (1 - p) + q * (1 - q) + _FISHER_EPSILON)


def log_odds_ratio(table: Table) -> Array:
    a, b, c, d = table
    return np.log((a + 0.5) * (d + 0.5) / ((b + 0.5) * (c + 0.5)))


def bns(table: Table) -> Array:
    inside, outside = (ndtri(rate.clip(_BNS_CLIP, 1 - _BNS_CLIP)) for rate in _rates(table))
    return abs(inside - outside)


def gss(table: Table) -> Array:
    return ratio(table.lean, (table.a + table.b + table.c + table.d) ** 2)


def hellinger(table: Table) -> Array:
    p, q = _rates(table)
    return np.hypot(np.sqrt(p) - np.sqrt(q), np.sqrt(1 - p) - np.sqrt(1 - q))


def auc(table: Table) -> Array:
    p, q = _rates(table)
    return 0.5 + abs(p - q) / 2


def dfs(table: Table) -> Array:
    p, q = _rates(table)
    return _precision(table) / ((1 - p) + q + 1)


def gini(table: Table) -> Array:
    return (_rates(table)[0] * _precision(table)) ** 2


def _rates(table: Table) -> tuple[Array, Array]:
    """The share of documents that hold the term, inside the class and outside it."""
    a, b, c, d = table
    return ratio(a, a + c), ratio(b, b + d)


def _precision(table: Table) -> Array:
    return ratio(table.a, table.a + table.b)


def _x_log_x(x: Array) -> Array:
    return x * np.log(np.maximum(x, 1e-300))
