"""Whether a pool or a teacher fits the labelled texts, by tests that need few labels or none."""

import numpy as np

from termsift.learn.training_set import TrainingSet
from termsift.linear.metrics import macro_f1
from termsift.teach.encoder import is_able, unit_rows
from termsift.teach.scorers import BayesScorer, VectorScorer, tf_idf

# The area under the curve. Labels that are all of a rare class, or all short, stay well under it.
_TOLD_APART = 0.9
_COMPARED_TEXTS = 300
# In standard errors, which are no exact measure here, since pairs share their texts.
_CLEAR = 3
# A teacher helps even if it scores below the terms, but not if it comes under this share of the way there.
_ABLE = 0.7


def is_foreign(data: TrainingSet) -> bool:
    """Whether the pool is another kind of text than the labelled ones, by a classifier two-sample test.

    A pool that holds the labelled texts never is.
    """
    n_labelled, is_pool = data.n_labelled, ~data.rows.is_labelled
    if np.isin(data.labelled.rows.keys, data.unlabelled.rows.keys).mean() > 0.5:
        return False
    scores = BayesScorer(data.values, 2)(is_pool.astype(int), np.ones(len(is_pool)))
    leads = scores[:, 0] - scores[:, 1]
    areas = np.searchsorted(np.sort(leads[is_pool]), leads[:n_labelled]) / is_pool.sum()
    return bool(areas.mean() > _TOLD_APART)


def understands(data: TrainingSet) -> bool:
    """Whether the teacher finds texts more alike the more terms they share, by Mantel's test.

    It has the benefit of the doubt where too few texts share a term for the test to be passed.
    """
    assert data.teacher
    rows = np.argsort(data.rows.keys, kind="stable")[:_COMPARED_TEXTS]
    vectors, values = data.teacher.encode([data.texts[row] for row in rows]), tf_idf(data.values[rows])
    vectors, pairs = unit_rows(vectors - vectors.mean(axis=0)), np.triu_indices(len(rows), 1)
    by_terms, by_vectors = (values @ values.T).toarray()[pairs], (vectors @ vectors.T)[pairs]
    if np.count_nonzero(by_terms) < (3 * _CLEAR) ** 2 or not np.ptp(by_terms):
        return True
    return bool(
        np.ptp(by_vectors) and np.corrcoef(by_terms, by_vectors)[0, 1] > _CLEAR / len(by_terms) ** 0.5
    )


def tells_classes_apart(data: TrainingSet, vectors: VectorScorer) -> bool:
    """Whether the vectors do about as well as the terms on the labelled rows, each left out in turn."""
    labelled, rest = data.corpus, (0, len(data.pool.texts))
    y, weights = np.pad(labelled.y, rest), np.pad(labelled.weights, rest)
    by_vectors, by_terms = (
        macro_f1(labelled.y, scorer(y, weights)[: data.n_labelled].argmax(axis=1), labelled.score_weights)
        for scorer in (vectors, BayesScorer(data.values, len(data.classes)))
    )
    return is_able(by_vectors, by_terms, len(data.classes), _ABLE)
