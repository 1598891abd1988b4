"""Self-training with a held class mix: label the target with all terms, then learn a small model of that."""

from functools import partial

import numpy as np

from termsift.core import progress
from termsift.core.arrays import Array
from termsift.core.threads import map_threads
from termsift.learn.supervised import fit_model
from termsift.linear.folds import deal_folds
from termsift.model.model import Model
from termsift.teach.all_terms_fit import ADAPTING_FOLDS, fit_scaled, in_row_order, spread
from termsift.teach.boundaries import leads, offsets_for
from termsift.teach.class_mix import MixEstimate
from termsift.teach.domains import Domains

# The share of each class's texts that each round trusts.
_TRUSTED = np.linspace(0.3, 0.8, 10)
_SHARPNESS = 2.0
_NEW_SCORES = 0.6
# Against 1 for a target text with a trusted guess.
_SOURCE_WEIGHT = 0.3
_LABELLED_WEIGHT = 3.0


def self_train(domains: Domains, estimate: MixEstimate) -> tuple[Model, Array]:
    """A model whose boundaries are not yet set, and the mix to set them at."""
    scores, mix = _teach(domains, estimate)
    y = _guess(domains, scores, mix)[0]
    weights = np.where(domains.target.labelled, _LABELLED_WEIGHT, 1)
    corpus = domains.corpus(
        y, np.concatenate([_SOURCE_WEIGHT * domains.source_weights, weights]), domains.vocabulary_for(y)
    )
    return fit_model(corpus, domains.settings).model, mix


def _teach(domains: Domains, estimate: MixEstimate) -> tuple[Array, Array]:
    """The target's scores and mix. No text's own guess trains a fit that scores it."""
    target, settings = domains.target, domains.settings
    groups = domains.vocabulary.groups[domains.n_source :]
    scores, mix = estimate.transferred, estimate.mix()
    for step, trusted in enumerate(_TRUSTED):
        progress.advance("Adapting", step, len(_TRUSTED))
        y, rank = _guess(domains, scores, mix)
        weights = np.where(target.labelled, _LABELLED_WEIGHT, rank < trusted)
        folds = deal_folds(y, ADAPTING_FOLDS, settings.random_state + step, groups)
        parts = map_threads(
            partial(_score_fold, domains, y, weights, folds), range(ADAPTING_FOLDS), settings.n_jobs
        )
        fresh = in_row_order(parts, folds)
        scores = _NEW_SCORES * fresh + (1 - _NEW_SCORES) * scores * (spread(fresh) / spread(scores))
        mix = estimate.mix(_guess(domains, scores, mix)[0], scores)
    return scores, mix


def _guess(domains: Domains, scores: Array, mix: Array) -> tuple[Array, Array]:
    """Each target text's class at this mix, and the share of that class's texts that are surer."""
    rows, labelled = domains.target.rows, domains.target.labelled
    known = np.bincount(rows.y[labelled], rows.counts[labelled], len(mix))
    left = np.maximum(mix * rows.counts.sum() - known, 1e-9)
    margins = leads(scores + offsets_for(scores[~labelled], left / left.sum(), rows.counts[~labelled]))
    y = np.where(labelled, rows.y, margins.argmax(axis=1))
    order = np.lexsort((-margins.max(axis=1), y))
    rank = np.empty(len(y))
    rank[order] = (np.arange(len(y)) - np.searchsorted(y[order], y[order])) / np.bincount(y)[y[order]]
    return y, rank


def _score_fold(domains: Domains, y: Array, weights: Array, folds: Array, fold: int) -> Array:
    """Score one fold of the target by a fit to the source and the other folds."""
    weights = np.concatenate([_SOURCE_WEIGHT * domains.source_weights, weights * (folds != fold)])
    y, used = np.concatenate([domains.source_y, y]), np.flatnonzero(weights)
    coef, bias = fit_scaled(domains.values[used], y[used], domains.n_classes, weights[used], _SHARPNESS)
    return domains.values[domains.n_source + np.flatnonzero(folds == fold)] @ coef + bias
