"""Estimate the class distribution of the unlabelled texts, where the labels are no fair sample of them."""

import numpy as np

from termsift.core.arrays import Array
from termsift.linear.folds import deal_folds
from termsift.linear.label_shift import calibrated_probabilities, em_shares, shift_p_value, smoothed_shares
from termsift.semisupervised.pseudo_labels import PseudoLabeller
from termsift.semisupervised.scorers import standardised
from termsift.training.sampling_design import SamplingDesign
from termsift.training.training_set import TrainingSet
from termsift.training.validation.folds import N_FOLDS

# A fair sample's own distribution beats any estimate, so it takes strong evidence to give it up.
_SHIFT_LEVEL = 0.01
# Beside the labels of random texts, an estimate from the model counts as this many rows.
_ESTIMATE_ROWS = 100


def estimate_class_shares(
    data: TrainingSet, labeller: PseudoLabeller, design: SamplingDesign
) -> Array | None:
    """Each class's share of the texts, or None where the labels could be a fair sample of them."""
    y, n_classes = data.corpus.y, len(data.classes)
    held_out, unlabelled = _cross_fitted_scores(data, labeller)
    held_out, unlabelled = calibrated_probabilities(held_out, y, unlabelled)
    if design.is_active_learning:
        # Rows that were chosen by their texts give probabilities that hold for all texts (covariate shift).
        counts = unlabelled.sum(axis=0) + np.bincount(y, minlength=n_classes)
        shares = counts / counts.sum()
    else:
        # Rows that were chosen by their classes give probabilities with the wrong priors (label shift).
        labelled_shares = smoothed_shares(y, n_classes)
        if shift_p_value(held_out / labelled_shares, unlabelled / labelled_shares) >= _SHIFT_LEVEL:
            return None
        shares = em_shares(unlabelled, labelled_shares)
    if design.is_random is None:
        return shares
    counts = _ESTIMATE_ROWS * shares + np.bincount(y[design.is_random], minlength=n_classes)
    return counts / counts.sum()


def shares_of_unlabelled(data: TrainingSet, design: SamplingDesign) -> Array | None:
    """Each class's share of the texts that are still unlabelled, or None for a fair sample.

    Active learning takes its labels out of the same texts, and may have taken most of a rare class.
    """
    if design.class_shares is None or not design.is_active_learning:
        return design.class_shares
    n_labelled = np.bincount(data.corpus.y, minlength=len(data.classes))
    n_in_all = design.class_shares * (len(data.corpus.y) + len(data.pool.texts))
    n_left = np.maximum(n_in_all - n_labelled, 1)
    return n_left / n_left.sum()


def _cross_fitted_scores(data: TrainingSet, labeller: PseudoLabeller) -> tuple[Array, Array]:
    """The labelled rows' out-of-fold scores, and the mean of the folds' scores for the unlabelled texts."""
    corpus = data.corpus
    folds = deal_folds(corpus.y, N_FOLDS, data.settings.random_state, corpus.vocabulary.groups)
    scores = np.zeros((len(data.texts), len(data.classes)))
    for fold in range(N_FOLDS):
        fold_scores = labeller.svm_scores(is_seen=folds != fold)
        hidden = np.flatnonzero(folds == fold)
        scores[hidden] = fold_scores[hidden]
        scores[data.pool_rows] += fold_scores[data.pool_rows] / N_FOLDS
    scores = standardised(scores, by=data.pool_rows)
    return scores[: data.n_labelled], scores[data.pool_rows]
