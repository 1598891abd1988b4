"""Train a model, as `termsift train` does."""

from typing import Any

from termsift.analysis.training_summary import TrainingSummary, train_model
from termsift.api.inputs import as_dataset, as_model
from termsift.learn.parameters import TrainingParameters, names_of
from termsift.learn.settings import checked_settings, settings_like


def train(
    X: Any, y: Any = None, sample_weight: Any = None, *, tags: bool = False, like: Any = None, **settings: Any
) -> TrainingSummary:
    """Learn a model from labelled texts, and say how good it is. It does not need scikit-learn's interface.

    Parameters
    ----------
    X, y
        Columns of texts and labels: lists, or NumPy, pandas, Polars, Arrow or Dask columns. Or as `X` a
        table from `read`.
    sample_weight
        How many texts each row stands for. For a table, the name of a column.
    tags
        Each text has any number of labels, as for `TagClassifier`.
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
    given = settings if like is None else settings_like(like, settings)
    checked = checked_settings(given, names_of(TrainingParameters), assess=True)
    reading: dict[str, Any] = {"tags": True} if tags else {}
    return train_model(as_dataset(X, y, sample_weight, model=like, **reading), checked)
