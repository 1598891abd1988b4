"""The model with a weight for every term and class, which a short one then learns from."""

import numpy as np
from scipy import sparse

from termsift.core.arrays import Array, Matrix, with_data
from termsift.linear.svm import LinearWeights, Svm

# The second fit of the SVM scales each column by this power of the size of its weights in the first.
_REWEIGHTING = 0.25
# Naive Bayes's pseudo-counts, as a share of the mean class's counts.
_SMOOTHING = 0.1
# The spread of naive Bayes's scores in the blend, against the SVM's, and the rows that this is measured on.
_BAYES_SHARE = 0.5
_SPREAD_ROWS = 1000


def fit_dense(rows: Matrix, y: Array, n_classes: int, weights: Array, svm: Svm) -> LinearWeights:
    """The weights for all of these CSR columns: an SVM's, blended for classes with those of naive Bayes.

    Naive Bayes is worse alone, but steadier on rare terms.
    """
    coef, bias = _fit_twice(rows, svm)
    if y.ndim == 2 or not rows.nnz:
        return LinearWeights(coef, bias)
    bayes = _naive_bayes(rows, y, n_classes, weights)
    sample = rows[:_SPREAD_ROWS]
    svm_spread = float((sample @ coef).std(axis=1).mean())
    bayes_spread = float((sample @ bayes).std(axis=1).mean())
    # These work in place, since with thousands of classes the weights are most of the memory in use.
    bayes *= _BAYES_SHARE * svm_spread / (bayes_spread or 1)
    coef += bayes
    coef /= 1 + _BAYES_SHARE
    return LinearWeights(coef, bias / np.float32(1 + _BAYES_SHARE))


def _fit_twice(rows: Matrix, svm: Svm) -> LinearWeights:
    """A second fit, with a weaker penalty on the columns that the first used (the adaptive ridge)."""
    first = svm.fit(rows).coef
    scales = (np.sqrt(np.einsum("ck,ck->c", first, first)) + 1e-4) ** _REWEIGHTING
    del first
    scaled = with_data(rows, rows.data * scales.take(rows.indices))
    mean_norm = np.sqrt(np.square(scaled.data).sum() / rows.shape[0]) or np.float32(1)
    scaled.data /= mean_norm
    coef, bias = svm.fit(scaled)
    coef *= (scales / mean_norm)[:, None]
    return LinearWeights(coef, bias)


def _naive_bayes(rows: Matrix, y: Array, n_classes: int, weights: Array) -> Array:
    """The log of each term's rate in each class over its rate in all, shape (n_columns, n_classes)."""
    members = sparse.csr_matrix((weights.astype(np.float32), (y, np.arange(len(y)))), (n_classes, len(y)))
    counts = (members @ abs(rows)).T.tocsr()
    # Each class's term rates are smoothed towards those of all classes, so that a small class says little.
    pseudo_counts = _SMOOTHING / n_classes * (counts @ np.ones(n_classes)) + 1e-9
    over_pseudo_counts = counts.data / np.repeat(pseudo_counts, np.diff(counts.indptr))
    log_ratios = with_data(counts, np.log1p(over_pseudo_counts)).astype(np.float32).toarray()
    class_totals = np.ones(len(pseudo_counts)) @ counts
    log_ratios -= np.log1p(class_totals / pseudo_counts.sum()).astype(np.float32)
    log_ratios[rows.indices[rows.data < 0]] = 0  # It cannot weigh values below zero, as a lexicon's are.
    return log_ratios
