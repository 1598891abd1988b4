"""Forward selection as a scikit-learn selector."""

from typing import Any, Self

import numpy as np

from termsift.core.arrays import with_data
from termsift.core.errors import check_count
from termsift.linear.svm import Svm
from termsift.model.weighting import Weighting
from termsift.select.candidates import N_CANDIDATES, mean_norm, rank_candidates, scale_columns, term_scales
from termsift.select.contingency import ContingencyTable
from termsift.select.forward import forward_path
from termsift.select.selector import CountSelector


class ForwardSelector(CountSelector):
    """Keep the `k` terms that together make the best linear model, adding them in growing batches.

    Unlike a score for each term, it passes over terms that repeat what it already has. Give it counts.

    Attributes
    ----------
    selected_
        The kept columns, in the order in which they were added.

    Examples
    --------
    >>> X = [[1, 1, 0], [1, 1, 0], [1, 1, 0], [0, 0, 1], [0, 0, 0], [0, 0, 0]]
    >>> ForwardSelector(k=2).fit(X, [1, 1, 1, 1, 0, 0]).get_support().tolist()
    [True, False, True]
    """

    def __init__(self, k: int = 1000) -> None:
        self.k = k

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Choose the terms."""
        k = check_count("k", self.k)
        counts, y, classes, weights = self._check(X, y, sample_weight).distinct()
        weights = weights / weights.mean()
        contingency = ContingencyTable.count(counts, y, len(classes), weights)
        pool = rank_candidates(contingency, max(N_CANDIDATES, k))

        weighting, lengths = Weighting(), np.asarray(counts.sum(axis=1)).ravel()
        # Counts may be fractional here. Up to 1 they stay as they are, which meets the logarithm there.
        damped = np.minimum(counts.data, 1) * weighting.of_counts(np.maximum(counts.data, 1))
        values = weighting.scale_rows(with_data(counts, damped.astype(np.float32)).tocsc()[:, pool], lengths)
        scales = term_scales(contingency.take(pool))
        scale_columns(values, scales / mean_norm(values, scales, weights))
        ((chosen, _),) = forward_path(values, Svm(y, len(classes), weights), [k])
        self.selected_ = np.concatenate([pool[chosen], np.flatnonzero(contingency.documents == 0)])[:k]
        return self
