"""What every matrix selector shares."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from termsift.core.arrays import Array
from termsift.select.inputs import Labelled, check_labelled


class CountSelector(SelectorMixin, BaseEstimator):  # type: ignore[misc]
    """A selector for counts, whose `fit` sets `selected_`: the kept columns, best first."""

    selected_: Array

    def _check(self, X: Any, y: Any, sample_weight: Any) -> Labelled:
        validate_data(self, X, y, skip_check_array=True)
        return check_labelled(X, y, sample_weight)

    def _get_support_mask(self) -> Array:
        check_is_fitted(self, "selected_")
        return np.isin(np.arange(self.n_features_in_), self.selected_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.positive_only = tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
