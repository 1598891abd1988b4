"""What every estimator that ends in a `Model` shares."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from termsift.api.inputs import as_dataset
from termsift.core.arrays import Array, Label
from termsift.core.errors import TermsiftError
from termsift.evaluation.evaluation import score_of
from termsift.model.answers import Decisions, Explanation
from termsift.model.model import Model

_SETTINGS_WITH_LABELS = ("other", "overrides", "recall", "precision")


class TextEstimator(BaseEstimator):  # type: ignore[misc]
    """Tells scikit-learn that `X` is one column of strings."""

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        tags.input_tags.two_d_array = False
        return tags


class ModelHolder(TextEstimator):
    """An estimator whose `fit` sets `model_`."""

    model_: Model

    def __setattr__(self, name: str, value: Any) -> None:
        # A new `n_jobs` needs no new fit. The model is copied, since other estimators may share it.
        if name == "n_jobs" and self.__sklearn_is_fitted__():
            self.model_ = self.model_.replace(n_jobs=value)
        super().__setattr__(name, value)

    @property
    def terms_(self) -> list[str]:
        """The kept terms, class by class, the most influential first."""
        return self._model.terms_

    def decide(self, X: Any, *arguments: Any, **keywords: Any) -> Decisions:
        """The columns that `termsift predict` adds. See `Model.decide`."""
        return self._model.decide(X, *arguments, **keywords)

    def explain(self, text: Any, tag: Label | None = None) -> Explanation:
        """The pieces of one `text` that decide it, with the exact part of each. See `Model.explain`."""
        return self._model.explain(text, tag)

    def save(self, path: str | os.PathLike[str], *, force: bool = False) -> None:
        """Write the model as JSON, for `termsift.load` and the command line. See `Model.save`."""
        self._model.save(path, force=force)

    def export(self, path: str | os.PathLike[str], *, force: bool = False) -> list[Path]:
        """Write the model as one JavaScript or Python file. See `Model.export`."""
        return self._model.export(path, force=force)

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        """What a notebook shows: once it is fitted, its model in place of scikit-learn's diagram."""
        bundle = super()._repr_mimebundle_(**options)
        return bundle | {"text/html": self.model_._repr_html_()} if self.__sklearn_is_fitted__() else bundle

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    @property
    def _model(self) -> Model:
        # The check takes longer than classifying a text, so it runs only to raise its error.
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)
        return self.model_


class ModelEstimator(ClassifierMixin, ModelHolder):  # type: ignore[misc]
    """A classifier whose `fit` sets `model_`."""

    @property
    def classes_(self) -> Array:
        return self._model.classes_

    def predict(self, X: Any) -> Array:
        """The label of each text, shape (n_texts,)."""
        return self._model.predict(X)

    def predict_proba(self, X: Any) -> Array:
        """Each text's probability for each of `classes_`, shape (n_texts, n_classes)."""
        return self._model.predict_proba(X)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """The accuracy on the rows that have a label or, for tags, micro-F1."""
        return score_of(self._model, as_dataset(X, y, sample_weight, model=self._model))

    @contextmanager
    def _explaining_renumbering(self, y: Any) -> Iterator[None]:
        """Add the likely cause to an error about a label, where `y` is as `cross_val_predict` leaves it."""
        try:
            yield
        except TermsiftError as error:
            is_numbered = isinstance(y, np.ndarray) and y.ndim == 1 and y.dtype.kind == "i"
            naming = [name for name in _SETTINGS_WITH_LABELS if getattr(self, name, None) is not None]
            if not (is_numbered and naming and re.search("type of the classes|Unknown class", str(error))):
                raise
            raise TermsiftError(
                f"{error} If this is scikit-learn's cross_val_predict, it has replaced the labels by 0, 1 "
                f"and so on. Number them yourself with LabelEncoder, and use the numbers in `{naming[0]}=`."
            ) from None


class SingleLabelEstimator(ModelEstimator):
    """A `ModelEstimator` that gives each text one class, with the attributes of a linear classifier."""

    @property
    def coef_(self) -> Array:
        """The weights of `terms_`, shape (n_classes, n_terms). Two classes have one row, for the second."""
        return _against_first_if_binary(self._model.weights_).T

    @property
    def intercept_(self) -> Array:
        """The bias for each row of `coef_`. A text with very few terms starts nearer to the class priors."""
        return _against_first_if_binary(self._model.bias_)

    def decision_function(self, X: Any) -> Array:
        """Each text's scores from the terms alone, shape (n_texts, n_classes), or (n_texts,) for two classes.

        Like `predict_proba`, they take no account of overrides or of `other`.
        """
        scores = _against_first_if_binary(self._model.score_texts(X).scores)
        return scores[:, 0] if scores.shape[1] == 1 else scores


def _against_first_if_binary(by_class: Array) -> Array:
    """The values, with classes on the last axis. Two classes become one: the second less the first."""
    return np.diff(by_class) if by_class.shape[-1] == 2 else by_class
