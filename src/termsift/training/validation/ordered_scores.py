"""How well some predictions match ordered labels, for training's record and for evaluation."""

import numpy as np

from termsift.core.arrays import Array
from termsift.linear.ordered_metrics import Clusters, mean_absolute_error, spearman
from termsift.model.training_record import ConstantBaseline, Level, OrderedScores

# Up to this many different labels each have a row in the table of levels. More are cut into bands.
_MOST_LEVELS = 11
_BANDS = 5


def score_ordered(y: Array, predicted: Array, weights: Array, clusters: Clusters) -> OrderedScores:
    """The scores of these rows, whose weights are all above 0."""
    correlation = spearman(y, predicted, weights)
    error = mean_absolute_error(y, predicted, weights)
    has_order = bool(np.ptp(y))
    return OrderedScores(
        spearman=correlation.value if has_order else None,
        spearman_interval=clusters.correlation_interval(correlation) if has_order else None,
        mae=error.value,
        mae_interval=clusters.error_interval(error) if clusters.count > 1 else None,
        baseline=median_baseline(y, weights),
        levels=tuple(_levels(y, predicted, weights)),
        texts=round(float(weights.sum()), 3),
    )


def median_baseline(y: Array, weights: Array) -> ConstantBaseline:
    median = float(np.quantile(y, 0.5, weights=weights, method="inverted_cdf"))
    return ConstantBaseline(median, mean_absolute_error(y, np.full(len(y), median), weights).value)


def _levels(y: Array, predicted: Array, weights: Array) -> list[Level]:
    """A level for each label or, if they are many, for each of a few bands with about as many texts."""
    tops = np.unique(y)
    if len(tops) > _MOST_LEVELS:
        shares = np.arange(1, _BANDS) / _BANDS
        tops = np.unique(np.quantile(y, shares, weights=weights, method="inverted_cdf"))
    level_of_row = np.searchsorted(tops, y)
    levels = []
    for level in np.unique(level_of_row):
        rows = level_of_row == level
        levels.append(
            Level(
                low=float(y[rows].min()),
                high=float(y[rows].max()),
                texts=round(float(weights[rows].sum()), 3),
                mean_prediction=float(np.average(predicted[rows], weights=weights[rows])),
                mae=mean_absolute_error(y[rows], predicted[rows], weights[rows]).value,
            )
        )
    return levels
