"""Score a model on labelled texts. This loads no scikit-learn."""

from typing import Any

from termsift.api.inputs import as_dataset, as_model
from termsift.core import progress
from termsift.evaluation.evaluation import Evaluation, evaluate_model
from termsift.evaluation.ordered import OrderedEvaluation, evaluate_ordered
from termsift.files.names import is_weight


def evaluate(model: Any, X: Any, y: Any = None, sample_weight: Any = None) -> Evaluation | OrderedEvaluation:
    """Score a model on labelled texts that it was not trained on. It warns if the model was.

    Parameters
    ----------
    model
        A `Model` or a fitted estimator.
    X, y, sample_weight
        As in `train`. A label that the model lacks counts as an error, unless the model answers "none of
        these" for its text. Intervals treat the weights as those of a sample, so their scale plays no part.

    Examples
    --------
    >>> from termsift import Model
    >>> model = Model(["bad", "good"], ["差", "好"], [[4, 0], [0, 4]], bias=[0, 0], priors=[0.5, 0.5])
    >>> evaluate(model, ["差", "好", "好", "不好"], ["bad", "good", "good", "bad"]).accuracy
    0.75
    """
    model = as_model(model)
    dataset = as_dataset(X, y, sample_weight, model=model)
    if sample_weight is None and (column := next(filter(is_weight, dataset.columns), None)):
        progress.warn(
            f"Every row of {dataset.name} counts once. "
            f'To weigh the rows by its column {column!r}, use `sample_weight="{column}"`.'
        )
    return evaluate_ordered(model, dataset) if model.is_ordered else evaluate_model(model, dataset)
