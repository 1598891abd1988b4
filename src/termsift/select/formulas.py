"""Each score as a function of one class's table. All are finite, also for a term in no or every document."""

import numpy as np

from termsift.core.arrays import Array
from termsift.linear.metrics import ratio
from termsift.select.tally import Table


def chi2(table: Table) -> Array:
    a, b, c, d = table
    return ratio((a + b + c + d) * (a * d - b * c) ** 2, (a + b) * (c + d) * (a + c) * (b + d))


def information_gain(table: Table) -> Array:
    """In nats: the mutual information of "holds the term" and "is in the class"."""
    a, b, c, d = table
    n = a + b + c + d
    joint = _x_log_x(a) + _x_log_x(b) + _x_log_x(c) + _x_log_x(d) + _x_log_x(n)
    margins = _x_log_x(a + b) + _x_log_x(c + d) + _x_log_x(a + c) + _x_log_x(b + d)
    return np.maximum(ratio(joint - margins, n), 0)


def _x_log_x(x: Array) -> Array:
    return x * np.log(np.maximum(x, 1e-300))
