"""What users pass for texts, labels and models, in the forms that the library works on."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from termsift.core import cluster
from termsift.core.errors import TermsiftError
from termsift.data.columns import Columns, Partitions
from termsift.data.dataset import Dataset
from termsift.files.part import LabelNeed
from termsift.files.table import Table
from termsift.model.model import Model
from termsift.model.scale import needs_classes


def as_dataset(
    X: Any,
    y: Any = None,
    sample_weight: Any = None,
    *,
    labels: LabelNeed = "required",
    others: Mapping[str, Any] | None = None,
    name: str = "X",
    model: Model | None = None,
    tags: bool = False,
    ordered: bool = False,
    like: Dataset | None = None,
) -> Dataset:
    """The dataset of columns in memory or on Dask, or of a table, whose columns `y` and `sample_weight` name.

    `labels` says whether there must be any. `others` are further columns by name, which a table has already.
    A table is read as the `model`'s training file was, where the user has not said otherwise.
    With `like`, its text comes from the same columns as that dataset's.
    With `tags`, or a model that gives them, each row has any number of labels.
    With `ordered`, or a model of such labels, each row's label stands for a number.
    """
    tags = tags or (model is not None and model.gives_tags)
    ordered = ordered or (model is not None and model.is_ordered)
    if ordered and (tags or has_own_tags(X, y)):
        raise TermsiftError("Tags have no order. Use either `tags=True` or `ordered=True`.")
    if isinstance(X, Table):
        for keyword, value in {"y": y, "sample_weight": sample_weight, **(others or {})}.items():
            if not isinstance(value, str | None):
                raise TermsiftError(
                    f"With a table from termsift.read, {keyword} is the name of one of its columns."
                )
        choices: dict[str, Any] = {"tags": tags} | ({} if y is None else {"label": y})
        if model is not None and model.gives_tags:
            choices["known_tags"] = tuple(map(str, model.classes_))
        if ordered:
            choices["whole_labels"] = True  # "4,5" is one number.
        remembered = model.training.reading if model else None
        if like is not None:
            remembered = {"text": like.reading.get("text", ())}
        dataset = X.dataset(labels, sample_weight, remembered, **choices)
        dataset.is_ordered = ordered
        return dataset
    if isinstance(X, os.PathLike) or (isinstance(X, str) and Path(X[:255].replace("\0", "")).suffix):
        raise TermsiftError(
            "Expected a column of texts. For a file, pass termsift.read(path); for one text, [text]."
        )
    if y is None and labels == "required":
        raise TermsiftError("This requires y to be passed, but the target y is None. Pass the labels.")
    others = {column: values for column, values in (others or {}).items() if values is not None}
    return (Partitions if cluster.is_collection(X) else Columns)(
        X, y, sample_weight, others, name, tags, ordered
    )


def has_own_tags(X: Any, y: Any = None) -> bool:
    """Whether these texts and labels are a store's of tags, which needs no `tags=True`."""
    return isinstance(X, Table) and X.declares_tags(y)


def column_name(X: Any, keyword: str, column: Any) -> str | None:
    """The name, in `as_dataset(X, others={keyword: column})`, of that column."""
    return column if column is None or isinstance(X, Table) else keyword


def as_classifier(model: Any, purpose: str) -> Model:
    """What `as_model` gives, but a model of ordered labels is refused for this `purpose`."""
    model = as_model(model)
    if model.is_ordered:
        raise needs_classes(purpose)
    return model


def as_model(model: Any) -> Model:
    """A `Model`, or the one that a fitted estimator or a result of training holds."""
    for found in (model, getattr(model, "model_", None), getattr(model, "model", None)):
        if isinstance(found, Model):
            return found
    raise TermsiftError(
        f"Expected a fitted classifier or a model from termsift.load, but got {type(model).__name__}."
    )
