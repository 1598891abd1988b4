"""The learners that can fit the weights of chosen terms."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from termsift.core.arrays import Array, Matrix
from termsift.linear.svm import LinearWeights, Svm


class LearningMethod(NamedTuple):
    # From the rows, their classes, the number of classes and the rows' weights.
    fit: Callable[[Matrix, Array, int, Array], LinearWeights]
    usual_slope: float  # what its scores are multiplied by, typically, to give log-odds
    reads_counts: bool = False  # raw counts, in place of scaled values


def _svm(rows: Matrix, y: Array, n_classes: int, weights: Array) -> LinearWeights:
    return Svm(y, n_classes, weights).fit(rows)


def _logistic(rows: Matrix, y: Array, n_classes: int, weights: Array) -> LinearWeights:
    from sklearn.linear_model import LogisticRegression

    coef, bias = np.zeros((rows.shape[1], n_classes)), np.full(n_classes, -10.0)
    seen = np.unique(y)
    if len(seen) == 1 or not rows.shape[1]:
        bias[seen] = 0
        return LinearWeights(coef, bias)
    fitted = LogisticRegression(C=10, class_weight="balanced", solver="newton-cg")
    fitted.fit(rows.tocsr().astype(float), y, weights)
    signs = np.array([-0.5, 0.5]) if len(seen) == 2 else 1
    coef[:, seen], bias[seen] = fitted.coef_.T * signs, fitted.intercept_ * signs
    return LinearWeights(coef, bias)


def _naive_bayes(rows: Matrix, y: Array, n_classes: int, weights: Array) -> LinearWeights:
    """The weights of multinomial naive Bayes, with add-one smoothing. Calibration supplies the priors."""
    counts = np.column_stack([(weights * (y == k)) @ rows for k in range(n_classes)]) + 1
    likelihoods = np.log(counts / counts.sum(axis=0))
    return LinearWeights(likelihoods - likelihoods.mean(axis=1, keepdims=True), np.zeros(n_classes))


LEARNERS = {
    "svm": LearningMethod(_svm, usual_slope=4.0),
    "logistic": LearningMethod(_logistic, usual_slope=1.0),
    "naive-bayes": LearningMethod(_naive_bayes, usual_slope=1.0, reads_counts=True),
}
