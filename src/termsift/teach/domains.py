"""How two domains differ. A training set's labelled rows are the source, and its pool is the target."""

import numpy as np

from termsift.core.arrays import Array
from termsift.core.errors import TermsiftError
from termsift.core.threads import map_threads
from termsift.learn.training_set import TrainingSet
from termsift.learn.vocabulary import Vocabulary
from termsift.linear.folds import deal_folds
from termsift.teach.scorers import N_FOLDS, fit_scaled
from termsift.text.characters import is_punctuation
from termsift.text.matching import holds_any

# The share of words in common, by use. Chinese and English reviews have under a hundredth.
_MIN_OVERLAP = 0.05
# A term is foreign to the target if it is absent where the source's rate would give this many texts.
_TELLING_ABSENCE = 3
_SHARPNESS = 3.5
_DAMPING = 0.5


def source_labels(data: TrainingSet) -> tuple[Array, Array]:
    """Each source row's class, and its weight. The weights have a mean of 1."""
    return data.rows.y[: data.n_labelled], data.corpus.weights / data.corpus.weights.mean()


def source_mix(data: TrainingSet) -> Array:
    """Each class's share of the source, which is 0 for a class that is new in the target."""
    return np.bincount(*source_labels(data), len(data.classes)) / data.n_labelled


def term_rates(data: TrainingSet) -> list[Array]:
    """For each domain, how many of its texts hold each of `data.columns`, smoothed, as shares of 1."""
    parts = data.values[: data.n_labelled], data.values[data.n_labelled :]
    return [texts / texts.sum() for texts in (part.getnnz(axis=0) + 0.5 for part in parts)]


def transferred_scores(data: TrainingSet) -> Array:
    """The source's held-out scores and then the target's, by a model of the source made for the target.

    A model of hotels knows that "dirty" is bad, and balances such terms with a bias. Reviews of laptops lack
    them, and so all seem good. Here a term is damped by how much rarer it is in the target, so that the fit
    does without.
    """
    in_source, in_target = term_rates(data)
    damping = np.minimum(in_target / in_source, 1) ** _DAMPING
    source, target = data.values[: data.n_labelled], data.values[data.n_labelled :]
    (y, weights), settings = source_labels(data), data.settings
    folds = deal_folds(y, N_FOLDS, settings.random_state, data.vocabulary.groups[: len(y)])
    held_out = np.empty((len(y), len(data.classes)), np.float32)

    def score(fold: int) -> Array:
        seen = folds != fold if folds.any() else folds == 0
        coef, bias = fit_scaled(source[seen], y[seen], len(data.classes), weights[seen], _SHARPNESS, damping)
        held_out[folds == fold] = source[folds == fold] @ coef + bias
        return target @ coef + bias

    transferred = np.mean(map_threads(score, range(N_FOLDS), settings.n_jobs), axis=0)
    return np.concatenate([held_out, transferred])


def target_vocabulary(data: TrainingSet) -> Vocabulary:
    """The vocabulary less the terms that are foreign to the target."""
    vocabulary, n_source = data.vocabulary, data.n_labelled
    holding = vocabulary.frequencies[:, vocabulary.n_fixed :]
    absent = np.flatnonzero(holding[n_source:].getnnz(axis=0) == 0)
    expected = holding.getnnz(axis=0)[absent] * len(data.pool.texts) / n_source
    absent += vocabulary.n_fixed
    # A phrase is too rare for its own absence to tell, but is foreign if a part of it is.
    telling = vocabulary.spell(absent[expected >= _TELLING_ABSENCE])
    return vocabulary.without(absent[holds_any(vocabulary.spell(absent), telling, data.settings.rules)])


def check_overlap(data: TrainingSet) -> None:
    """Refuse domains that share next to no words."""
    found = data.vocabulary.found
    singles = np.flatnonzero(found.sizes == 1)
    is_word = np.array([not is_punctuation(unit) for unit in found.spell(singles)], bool)
    rates = []
    for rows in (slice(data.n_labelled), slice(data.n_labelled, None)):
        uses = np.asarray(found.counts[:, singles][rows].sum(axis=0)).ravel()
        rates.append(uses[is_word] / max(found.lengths[rows].sum() - uses[~is_word].sum(), 1))
    if (overlap := np.minimum(*rates).sum()) < _MIN_OVERLAP:
        raise TermsiftError(
            f"The source and the target share almost no terms ({overlap:.1%} of their words, by use), so "
            "nothing can carry over. Check that both are in one language and that the text columns are "
            "the right ones; otherwise label some target texts and train on those."
        )
