"""Leave out the unlabelled texts, or the teacher, that do not suit the labelled texts.

A few held-out labels seldom show the harm that these do, so the tests here need few labels or none.
"""

from copy import copy
from dataclasses import replace

import numpy as np

from termsift.core import progress
from termsift.core.wording import counted
from termsift.data.labels import position_among
from termsift.select.tf_idf import tf_idf
from termsift.semisupervised.encoder import unit_rows
from termsift.semisupervised.scorers import BayesScorer
from termsift.training.pipeline import fit_model
from termsift.training.training_set import TrainingSet

# The area under the ROC curve. Labels that are all of a rare class, or all short, stay well under it.
_OTHER_DOMAIN_AUC = 0.9
_COMPARED_TEXTS = 300
# In standard errors, which are no exact measure here, since pairs share their texts.
_CLEAR_CORRELATION = 3
# One out-of-scope text with a pseudo-label makes all texts like it look in scope. So unlabelled texts are
# screened far more strictly than new ones are, and this share of those in scope is lost.
_SCREENING_RATE = 0.25


def screened(data: TrainingSet) -> tuple[TrainingSet, list[str]]:
    """The set without what does not suit it, and which of "unlabelled_texts" and "teacher" was left out."""
    unfit = []
    if data.pool.texts and _is_other_domain(data):
        data = data.without_pool()
        unfit.append("unlabelled_texts")
    if data.teacher and not _teacher_follows_terms(data):
        data = replace(data, teacher=None)
        unfit.append("teacher")
    return _without_out_of_scope(data), unfit


def _is_other_domain(data: TrainingSet) -> bool:
    """Whether the pool is another kind of text than the labelled ones, by a classifier two-sample test."""
    is_among_unlabelled = np.isin(data.labelled.rows.keys, data.unlabelled.rows.keys)
    if is_among_unlabelled.mean() > 0.5:
        return False
    is_pool = ~data.rows.is_labelled
    weights = np.ones(len(is_pool))
    weights[data.n_labelled : data.pool_rows.start] = 0  # Class names are neither kind of text.
    scores = BayesScorer(data.values, 2)(is_pool.astype(int), weights)
    looks_labelled = scores[:, 0] - scores[:, 1]
    ranks_in_pool = np.searchsorted(np.sort(looks_labelled[is_pool]), looks_labelled[: data.n_labelled])
    return bool(ranks_in_pool.mean() / is_pool.sum() > _OTHER_DOMAIN_AUC)


def _teacher_follows_terms(data: TrainingSet) -> bool:
    """Whether the teacher finds texts more alike the more terms they share, by Mantel's test.

    It has the benefit of the doubt where too few texts share a term for the test to be passed.
    """
    assert data.teacher
    rows = np.argsort(data.rows.keys, kind="stable")[:_COMPARED_TEXTS]
    vectors = data.teacher.encode([data.texts[row] for row in rows])
    vectors = unit_rows(vectors - vectors.mean(axis=0))
    terms = tf_idf(data.values[rows])
    pairs = np.triu_indices(len(rows), 1)
    by_terms = (terms @ terms.T).toarray()[pairs]
    by_vectors = (vectors @ vectors.T)[pairs]
    if np.count_nonzero(by_terms) < (3 * _CLEAR_CORRELATION) ** 2 or not np.ptp(by_terms):
        return True
    if not np.ptp(by_vectors):
        return False
    standard_error = 1 / np.sqrt(len(by_terms))
    return bool(np.corrcoef(by_terms, by_vectors)[0, 1] > _CLEAR_CORRELATION * standard_error)


def _without_out_of_scope(data: TrainingSet) -> TrainingSet:
    """The set less those unlabelled texts that a model of the labels alone rejects as out of scope.

    Where "none of these" has examples all texts stay, since it is then a class that they can be given.
    """
    other = data.settings.other
    if other is None or not data.pool.texts or position_among(data.classes, other) is not None:
        return data
    strict = copy(data.settings.unfinished())
    strict.other = other
    strict.other_rate = _SCREENING_RATE
    strict.assess = False
    with progress.silenced():
        model = fit_model(data.corpus, strict).model
    is_rejected = model.score_texts(data.pool.texts).predicted == len(model.classes_)
    progress.note(f"Left out {counted(is_rejected.sum(), 'unlabelled text')} that may be out of scope.")
    return replace(data, unlabelled=data.pool.take(~is_rejected))
