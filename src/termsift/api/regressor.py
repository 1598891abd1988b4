"""The regressor: texts and ordered labels in, one weight for each term out."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.metrics import r2_score

from termsift.api.estimator import ModelHolder
from termsift.api.inputs import as_dataset, as_model
from termsift.api.training import train
from termsift.core.arrays import Array
from termsift.evaluation.ordered import predict_labelled
from termsift.training.parameters import TrainingParameters
from termsift.training.settings import settings_like


@dataclass(repr=False, eq=False)
class TermRegressor(TrainingParameters, RegressorMixin, ModelHolder):  # type: ignore[misc]
    """Give each text a score on the scale of some ordered labels, such as stars, grades or fractions.

    It is a classifier of "low" and "high" that is trained on soft labels. The score is the probability of
    "high", stretched to run from the lowest label to the highest, so it never leaves that range.

    Parameters
    ----------
    n_terms, n_jobs, random_state, split, dictionary, stop_words, ban, keep, beginnings, whole_words
        As for `TermClassifier`.
    n_weights, lexicon, assess
        As for `TermClassifier`. Each term has one weight.
    selector, learner, teacher, recall, precision, max_error, other, other_rate, overrides
        These do not apply to ordered labels, and must stay at their defaults.

    Attributes
    ----------
    model_, terms_, coef_, intercept_

    Examples
    --------
    >>> texts = ["superb film", "decent film", "dire film"] * 10
    >>> regressor = TermRegressor().fit(texts, [5, 3.5, 1] * 10)
    >>> regressor.predict(["Dire", "Decent", "Superb"]).argsort().tolist()
    [0, 1, 2]
    """

    @classmethod
    def like(cls, model: Any, **changes: Any) -> Self:
        """A new regressor with a model's settings. Lists of words in `changes` add to the model's."""
        return cls(**settings_like(as_model(model), changes))

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """The regressor, fitted to columns of texts and numbers or to a table. See `termsift.train`."""
        self.model_ = train(X, y, sample_weight, ordered=True, **self.get_params(deep=False)).model
        return self

    def predict(self, X: Any) -> Array:
        """The score of each text, shape (n_texts,)."""
        return self._model.predict(X)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """R² on the rows that have a label. `termsift.evaluate` gives Spearman's correlation and more."""
        rows = predict_labelled([self._model], as_dataset(X, y, sample_weight, model=self._model))
        return float(r2_score(rows.y, rows.predicted[:, 0], sample_weight=rows.weights))

    @property
    def coef_(self) -> Array:
        """What each of `terms_` adds to the log-odds of "high", shape (n_terms,)."""
        return np.diff(self._model.weights_)[:, 0]

    @property
    def intercept_(self) -> float:
        """The bias of those log-odds. A text with very few terms starts nearer to the mean label."""
        return float(np.diff(self._model.bias_)[0])
