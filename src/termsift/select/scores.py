"""Each score as a function of a count matrix and its labels, summed over the classes."""

from collections.abc import Callable
from typing import Any

from termsift.core.arrays import Array
from termsift.select import formulas
from termsift.select.inputs import check_labelled
from termsift.select.tally import Table, Tally


def chi2(X: Any, y: Any, *, sample_weight: Any = None) -> Array:
    """The chi-squared statistic of each term's presence. It counts documents, not occurrences."""
    return _summed(formulas.chi2, X, y, sample_weight)


def information_gain(X: Any, y: Any, *, sample_weight: Any = None) -> Array:
    """What each term's presence tells of each class, in nats."""
    return _summed(formulas.information_gain, X, y, sample_weight)


def _summed(formula: Callable[[Table], Array], X: Any, y: Any, sample_weight: Any) -> Array:
    counts, y, classes, weights = check_labelled(X, y, sample_weight)
    tally = Tally.count(counts, y, len(classes), weights)
    return sum((formula(tally.of_class(k)) for k in range(1, len(classes))), formula(tally.of_class(0)))
