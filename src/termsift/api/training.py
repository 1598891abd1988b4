"""Train a model, as `termsift train` does."""

from collections.abc import Iterator
from typing import Any, Literal, overload

from termsift.api.inputs import as_dataset, as_model
from termsift.core import progress
from termsift.evaluation.training_summary import OrderedSummary, TrainingSummary, summarise
from termsift.files.table import Table
from termsift.files.wordlists import read_overrides
from termsift.semisupervised.reading import read_training_set
from termsift.semisupervised.training import train_model
from termsift.training.notes import note_numeric_classes
from termsift.training.parameters import TrainingParameters, names_of
from termsift.training.settings import checked_settings, settings_like


@overload
def train(
    X: Any, y: Any = ..., sample_weight: Any = ..., *, ordered: Literal[True], **settings: Any
) -> OrderedSummary: ...
@overload
def train(X: Any, y: Any = ..., sample_weight: Any = ..., **settings: Any) -> TrainingSummary: ...
def train(
    X: Any,
    y: Any = None,
    sample_weight: Any = None,
    *,
    X_unlabelled: Any = None,
    tags: bool = False,
    ordered: bool = False,
    like: Any = None,
    **settings: Any,
) -> TrainingSummary | OrderedSummary:
    """Learn a model from labelled texts, and say how good it is.

    Parameters
    ----------
    X, y
        Columns of texts and labels: lists, or NumPy, pandas, Polars, Arrow or Dask columns. Or as `X` a
        table from `read`.
    sample_weight
        How many texts each row stands for. For a table, the name of a column.
    X_unlabelled
        More texts of the same kind, to learn from without labels. A table's own labels are ignored, and so
        are texts that have a label in `y`. So it may be `X` itself, with None where `y` has no label.
    tags
        Each text has any number of labels, as for `TagClassifier`.
    ordered
        The labels are numbers on a scale, such as stars. The model gives a score, as in `TermRegressor`.
    like
        A model whose settings and lists of words to start from.
    settings
        The parameters of `TermClassifier`. Here `assess` is True unless it is given.

    Examples
    --------
    >>> summary = train(["good", "not good", "bad", "not bad"] * 10, ["yes", "no", "no", "yes"] * 10)
    >>> summary.model.predict(["Not bad"]).tolist()
    ['yes']
    """
    like = None if like is None else as_model(like)
    if like is not None and "teacher_object" in like.training.settings and "teacher" not in settings:
        progress.warn("That model's teacher was a Python object, which is not carried over. Use `teacher=`.")
    settings = with_overrides_read(settings)
    given = settings if like is None else settings_like(like, settings)
    checked = checked_settings(given, names_of(TrainingParameters), assess=True)
    if X_unlabelled is X and isinstance(X, Iterator):
        X = X_unlabelled = list(X)
    dataset = as_dataset(X, y, sample_weight, model=like, tags=tags, ordered=ordered)
    unlabelled = None
    if X_unlabelled is not None:
        unlabelled = as_dataset(X_unlabelled, labels="ignored", name="X_unlabelled", like=dataset)
    elif like is not None and like.training.teaching.get("unlabelled_texts") and not dataset.holds_pool:
        progress.warn("That model learnt from unlabelled text too. Pass some with `X_unlabelled=`.")
    data = read_training_set(dataset, checked, unlabelled)
    if not (dataset.is_ordered or dataset.has_tags):
        note_numeric_classes(data.classes)
    trained = train_model(data)
    if dataset.is_ordered:
        return OrderedSummary(trained.model, trained.model.training.ordered_scores, dataset)
    return summarise(data, trained)


def with_overrides_read(settings: dict[str, Any]) -> dict[str, Any]:
    """The settings, with the rows of any table from `read` that is given as `overrides`."""
    if not isinstance(table := settings.get("overrides"), Table):
        return settings
    return settings | {"overrides": [row for path in table.source.paths for row in read_overrides(path)]}
