"""Compare two models, to replace one safely. This loads no scikit-learn."""

from numbers import Real
from typing import Any

from termsift.api.inputs import as_dataset, as_model
from termsift.core.errors import TermsiftError, check_count
from termsift.evaluation.diff.model_diff import Diff, diff_models
from termsift.evaluation.diff.ordered_diff import OrderedDiff, diff_ordered


def diff(
    old: Any, new: Any, X: Any = None, y: Any = None, *, top: int = 10_000, tolerance: float = 1.0
) -> Diff | OrderedDiff:
    """What changed from one model to another, and with labels whether the new one is worse.

    Parameters
    ----------
    old, new
        Each a `Model` or a fitted estimator.
    X
        Texts to compare their answers on: a column, or a table from `read`.
    y
        The texts' labels or tags. Neither model should have been trained on them.
    top
        The most changed rows to list with their reasons. The counts and the scores cover all rows.
    tolerance
        In points, from 0 to 100. `is_worse` takes a loss that is both significant and larger than this.
        For ordered labels, a point is a hundredth of a correlation, or of the old model's scale.

    Examples
    --------
    >>> from termsift import Model
    >>> old = Model(["bad", "good"], ["差", "好"], [[4, 0], [0, 4]], bias=[0, 0], priors=[0.5, 0.5])
    >>> new = old.replace(terms=["差", "好", "不好"], weights=[[4, 0], [0, 4], [9, 0]], term_texts=None)
    >>> changes = diff(old, new, ["好", "不好"], ["good", "bad"])
    >>> [(row.text, row.effect, row.reasons) for row in changes.answers.rows], changes.is_worse
    ([('不好', 'fixed', '不好 (+3.40)')], False)
    """
    old, new, top = as_model(old), as_model(new), check_count("`top=`", top, least=0)
    if not (isinstance(tolerance, Real) and 0 <= float(tolerance) <= 100):
        raise TermsiftError(
            f"`tolerance=` is a number of points from 0 to 100, such as 1.5, not {tolerance!r}."
        )
    if X is None and y is not None:
        raise TermsiftError("There are labels but no texts. Pass those as X.")
    if old.is_ordered != new.is_ordered:
        raise TermsiftError(
            "One model gives scores and the other classes, so they cannot be compared. Evaluate each."
        )
    dataset = None if X is None else as_dataset(X, y, labels="optional", model=new, tags=old.gives_tags)
    compare = diff_ordered if new.is_ordered else diff_models
    return compare(old, new, dataset, top, float(tolerance))
