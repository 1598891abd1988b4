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
from termsift.evaluate.evaluation import score_of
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


class ModelEstimator(ClassifierMixin, TextEstimator):  # type: ignore[misc]
    """A classifier whose `fit` sets `model_`."""

    model_: Model

    @property
    def classes_(self) -> Array:
        return self._model.classes_

    @property
    def terms_(self) -> list[str]:
        """The kept terms, class by class, the most influential first."""
        return self._model.terms_

    def predict(self, X: Any) -> Array:
        """The label of each text, shape (n_texts,)."""
        return self._model.predict(X)

    def predict_proba(self, X: Any) -> Array:
        """Each text's probability for each of `classes_`, shape (n_texts, n_classes)."""
        return self._model.predict_proba(X)

    def decide(self, X: Any, *arguments: Any, **keywords: Any) -> Decisions:
        """The columns that `termsift predict` adds. See `Model.decide`."""
        return self._model.decide(X, *arguments, **keywords)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """The accuracy on the rows that have a label or, for tags, micro-F1."""
        return score_of(self._model, as_dataset(X, y, sample_weight, model=self._model))

    def explain(self, text: Any, tag: Label | None = None) -> Explanation:
        """The pieces of one `text` that decide it, with the exact part of each. See `Model.explain`."""
        return self._model.explain(text, tag)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model as JSON, for `termsift.load` and the command line."""
        self._model.save(path)

    def export(self, path: str | os.PathLike[str]) -> list[Path]:
        """Write the model as one JavaScript or Python file. See `Model.export`."""
        return self._model.export(path)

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
        self.model_.n_jobs = self.n_jobs
        return self.model_
