"""The classifier that gives a text any number of tags."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from termsift.api.estimator import ModelEstimator
from termsift.api.inputs import as_model
from termsift.api.training import train
from termsift.core import cluster
from termsift.core.arrays import Array, label_array
from termsift.core.errors import TermsiftError
from termsift.data.tags import indicator_columns, is_indicator, plain_tags
from termsift.training.parameters import TrainingParameters
from termsift.training.settings import settings_like


@dataclass(repr=False, eq=False)
class TagClassifier(TrainingParameters, ModelEstimator):
    """Give each text any number of tags, from one shared list of terms and a threshold for each tag.

    Parameters
    ----------
    n_terms, n_jobs, random_state, split, dictionary, stop_words, ban, keep, teacher, beginnings, whole_words
        As for `TermClassifier`.
    n_weights, lexicon, overrides, assess
        As for `TermClassifier`. An override adds its tag to the text's others.
    recall, precision
        A level for one tag, such as {"refund": 0.9}. Its threshold is set as in `TermClassifier`.
    max_error
        As for `TermClassifier`. An answer is wrong unless all its tags are right. A text that is left
        unanswered gets None, or in an indicator matrix a row of -1.
    selector, learner, other, other_rate
        These do not apply to tags, and must stay at their defaults.

    Attributes
    ----------
    model_, classes_, terms_

    Examples
    --------
    >>> texts = ["late parcel", "rude driver", "late and rude", "all fine"] * 10
    >>> tagger = TagClassifier().fit(texts, [["delay"], ["staff"], ["delay", "staff"], []] * 10)
    >>> tagger.predict(["Rude, and late", "fine"])
    [['delay', 'staff'], []]
    """

    @classmethod
    def like(cls, model: Any, **changes: Any) -> Self:
        """A new tagger with a model's settings, as in `TermClassifier.like`.

        Parameters
        ----------
        model
            A `Model` or a fitted estimator.
        changes
            Parameters that overrule the model's.
        """
        return cls(**settings_like(as_model(model), changes))

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None, *, X_unlabelled: Any = None) -> Self:
        """The tagger, fitted to texts and their tags.

        Parameters
        ----------
        X, sample_weight, X_unlabelled
            As in `termsift.train`.
        y
            A list of tags for each text, which may be empty. Or an indicator matrix, with a column of 0 and 1
            for each tag; `predict` then returns one too. scikit-learn's scorers and splitters take only a
            matrix, which `MultiLabelBinarizer` makes.
        """
        settings = self.get_params(deep=False)
        model = train(X, y, sample_weight, X_unlabelled=X_unlabelled, tags=True, **settings).model
        columns = indicator_columns(y) if is_indicator(y) else None
        if columns and (lacking := [tag for tag in model.labels_.tolist() if tag not in columns]):
            raise TermsiftError(
                f"An override gives the tag {lacking[0]!r}, for which y has no column. Add one of zeros."
            )
        self.model_, self._columns = model, columns
        return self

    @property
    def classes_(self) -> Array:
        """The tags. After fitting to an indicator matrix, they are all of its columns, in its order."""
        model = self._model
        return model.classes_ if self._columns is None else label_array(self._columns)

    def predict(self, X: Any) -> Any:
        """Each text's tags, in the form that `fit` was given them.

        Parameters
        ----------
        X
            A column of texts, or a table from `termsift.read`.
        """
        model = self._model
        if self._columns is None or cluster.is_collection(X):
            return model.predict(X)
        scored = model.score_texts(X)
        indicators = self._in_columns(scored.predicted.astype(int))
        if model.min_confidence is not None:
            indicators[scored.confidence < model.min_confidence] = -1
        return indicators

    def predict_proba(self, X: Any) -> Array:
        """Each text's probability of each of `classes_`, shape (n_texts, n_tags). A row need not add up to 1.

        Parameters
        ----------
        X
            A column of texts, or a table from `termsift.read`.
        """
        probabilities = self._model.predict_proba(X)
        return (
            probabilities
            if self._columns is None or cluster.is_collection(X)
            else self._in_columns(probabilities)
        )

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Micro-F1. The columns of a bare indicator matrix are taken to be `classes_`."""
        if is_indicator(y) and indicator_columns(y) == list(range(len(self.classes_))):
            y = [self.classes_[np.array(tags, int)].tolist() for tags in plain_tags(y)]
        return super().score(X, y, sample_weight)

    def _in_columns(self, values: Array) -> Array:
        """The values in the indicator matrix's columns. That of a tag which no text had is all zero."""
        position = {label: k for k, label in enumerate(self.model_.labels_.tolist()[: values.shape[1]])}
        return np.pad(values, ((0, 0), (0, 1)))[:, [position.get(tag, -1) for tag in self._columns or ()]]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags
