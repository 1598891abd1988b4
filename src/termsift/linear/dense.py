"""The model with a weight for every term and class, which a short one then learns from."""

import numpy as np
from scipy import sparse

from termsift.core.arrays import Array, Matrix, with_data
from termsift.linear.svm import LinearWeights, Svm

# The power of a column's weight that scales it, naive Bayes's pseudo-counts as a share of
# the mean class, the spread of its scores against the SVM's, and the rows that this spread is measured on.
_REWEIGHTING = 0.25
_SMOOTHING = 0.1
_BAYES = 0.5
_SPREAD_ROWS = 1000


def fit_dense(rows: Matrix, y: Array, n_classes: int, weights: Array, svm: Svm) -> LinearWeights:
    """The most accurate model that we know for all of these CSR columns.

    The SVM is fitted again with more room for the columns that it used. Naive Bayes is then mixed in: it is
    worse alone, but steadier on rare terms.
    """
    room = (np.sqrt(np.einsum("ck,ck->c", *[svm.fit(rows).coef] * 2)) + 1e-4) ** _REWEIGHTING
    scaled = with_data(rows, rows.data * room.take(rows.indices))
    norm = np.sqrt(np.square(scaled.data).sum() / rows.shape[0]) or np.float32(1)
    scaled.data /= norm
    coef, bias = svm.fit(scaled)
    coef *= (room / norm)[:, None]
    if y.ndim == 2 or not rows.nnz:
        return LinearWeights(coef, bias)

    members = sparse.csr_matrix((weights.astype(np.float32), (y, np.arange(len(y)))), (n_classes, len(y)))
    sums = (members @ abs(rows)).T.tocsr()
    # Each class's term rates are smoothed towards those of all classes, so that a small class says little.
    pseudo = _SMOOTHING / n_classes * (sums @ np.ones(n_classes)) + 1e-9
    counted = with_data(sums, np.log1p(sums.data / np.repeat(pseudo, np.diff(sums.indptr))))
    bayes = counted.astype(np.float32).toarray()
    bayes -= np.log1p(np.ones(len(pseudo)) @ sums / pseudo.sum()).astype(np.float32)
    bayes[rows.indices[rows.data < 0]] = 0  # It cannot weigh values below zero, as a lexicon's are.

    some = rows[:_SPREAD_ROWS]
    own, theirs = (float((some @ part).std(axis=1).mean()) for part in (coef, bayes))
    bayes *= _BAYES * own / (theirs or 1)
    coef += bayes
    coef /= 1 + _BAYES
    return LinearWeights(coef, bias / np.float32(1 + _BAYES))
