"""The pseudo-label step of adapting: give each target text a class, starting from a fit to the source."""

from typing import NamedTuple

import numpy as np

from termsift.adaptation.class_distribution import TargetShares, alignment_offsets, mixture_shares
from termsift.adaptation.domains import source_labels, target_vocabulary, term_rates
from termsift.core import progress
from termsift.core.arrays import Array
from termsift.core.threads import map_threads
from termsift.linear.folds import deal_folds
from termsift.linear.label_shift import smoothed_shares
from termsift.linear.metrics import macro_f1
from termsift.semisupervised.encoder import is_able
from termsift.semisupervised.scorers import N_FOLDS, BayesScorer, Scorer, SvmScorer, VectorScorer, fit_scaled
from termsift.semisupervised.self_training import self_train
from termsift.training.features.corpus import Corpus
from termsift.training.training_set import TrainingSet

# The weights of a source text and of a labelled target text, against 1 for a pseudo-labelled one.
_SOURCE_WEIGHT = 0.3
_LABELLED_WEIGHT = 3.0
# The power of the terms' scales: see `fit_scaled`.
_SHARPNESS = 2.0
# No target labels would show the harm that a weak teacher does, so it must nearly match the terms.
_TEACHER_SHARE_OF_F1 = 0.9


class InitialScores(NamedTuple):
    """Every row's scores from the labels alone. A labelled row's own label has no part in its scores."""

    scores: Array
    vectors: VectorScorer | None  # the teacher's, if the scores are from those


def initial_scores(data: TrainingSet) -> InitialScores:
    """The scores by a teacher's vectors if those do well enough on the source, and else by the terms."""
    y, weights = _known_labels(data)
    by_terms = _damped_svm_scores(data, y, weights)
    if not data.teacher:
        return InitialScores(by_terms, None)

    vectors = VectorScorer.of(data)
    by_vectors = vectors(y, weights)
    n_classes = len(data.labelled.classes)
    if is_able(_source_f1(data, by_vectors), _source_f1(data, by_terms), n_classes, _TEACHER_SHARE_OF_F1):
        return InitialScores(by_vectors, vectors)
    progress.warn(
        f"The teacher {data.teacher.name} is not used: on held-out source texts it does worse than their "
        "terms. Choose one that knows their language and their subject."
    )
    return InitialScores(by_terms, None)


def pseudo_label(data: TrainingSet, initial: InitialScores, known: TargetShares) -> tuple[Corpus, Array]:
    """Both domains as one labelled corpus, by self-training, and the distribution of its pseudo-labels."""
    n_classes, target = len(data.classes), data.pool.rows
    scorers: list[Scorer] = [BayesScorer(data.values, n_classes)]
    if initial.vectors:
        # Across domains the vectors carry over better than the terms do, so they count twice.
        scorers += [initial.vectors, initial.vectors]
    else:
        scorers += [SvmScorer(data.values, n_classes, data.n_labelled, data.vocabulary.groups, data.settings)]

    shares_by_round: list[Array] = []

    def aligned_with(shares: Array, scores: Array) -> Array:
        return scores + alignment_offsets(scores, shares, target.counts)

    def align(scores: Array) -> Array:
        """A round's scores, aligned. After the first they come from the target, and revise the shares."""
        if not shares_by_round:
            shares = known.combined()
        elif initial.vectors:
            clusters = mixture_shares(aligned_with(shares_by_round[-1], scores), target.counts)
            shares = known.combined(clusters) if known.origin == "labels" else known.completed(clusters)
        else:
            shares = known.combined(smoothed_shares(scores.argmax(axis=1), n_classes, target.counts))
        shares_by_round.append(shares)
        return aligned_with(shares, scores)

    _, source_weights = source_labels(data)
    target_weights = np.where(target.is_labelled, _LABELLED_WEIGHT, 1)
    weights = np.concatenate([_SOURCE_WEIGHT * source_weights, target_weights])
    first_scores = initial.scores[data.pool_rows]
    y = self_train(scorers, data.rows.y, weights, data.rows.is_labelled, first_scores, align, "Adapting")
    return data.with_pseudo_labels(y, weights, target_vocabulary(data)), shares_by_round[-1]


def _known_labels(data: TrainingSet) -> tuple[Array, Array]:
    """Every row's class, and its weight. Both are 0 where the row is unlabelled."""
    _, source_weights = source_labels(data)
    return data.rows.y * data.rows.is_labelled, np.concatenate([source_weights, data.pool.rows.is_labelled])


def _damped_svm_scores(data: TrainingSet, y: Array, weights: Array) -> Array:
    """An SVM's out-of-fold scores for the labelled rows, and the mean of the folds' scores for the others.

    A model of hotels knows that "dirty" is bad, and balances such terms with its intercept. Reviews of
    laptops lack them, and so all seem good. So each term is damped by how much rarer it is in the target.
    """
    in_source, in_target = term_rates(data)
    damping = np.sqrt(np.minimum(in_target / in_source, 1))
    labelled, settings = np.flatnonzero(data.rows.is_labelled), data.settings
    folds = deal_folds(y[labelled], N_FOLDS, settings.random_state, data.vocabulary.groups[labelled])

    def scores_without(fold: int) -> Array:
        # Texts that are all alike share one fold, and cannot be held out.
        seen = labelled[folds != fold] if folds.any() else labelled
        values, n_classes = data.values[seen], len(data.classes)
        coef, bias = fit_scaled(values, y[seen], n_classes, weights[seen], _SHARPNESS, damping)
        return data.values @ coef + bias

    by_fold = np.array(map_threads(scores_without, range(N_FOLDS), settings.n_jobs))
    scores = by_fold.mean(axis=0)
    scores[labelled] = by_fold[folds, labelled]
    return scores


def _source_f1(data: TrainingSet, scores: Array) -> float:
    """The macro-F1 on the source, with the predictions aligned to its class distribution."""
    y, weights = source_labels(data)
    scores = scores[: data.n_labelled]
    offsets = alignment_offsets(scores, smoothed_shares(y, len(data.classes), weights), weights)
    return macro_f1(y, (scores + offsets).argmax(axis=1), weights)
