"""Estimate the class distribution of unlabelled texts, and move scores to a given distribution.

Scores and probabilities have shape (n_rows, n_classes), and a class distribution has shape (n_classes,).
"""

import numpy as np
from scipy.special import chdtrc, log_softmax

from termsift.core.arrays import Array, softmax

# How far a class's intercept is expected to lie from the log of its share, as a variance.
_INTERCEPT_VARIANCE = 4.0
# The part of the estimate that stays with the labels' own distribution, so that no class falls to nothing.
_SHRINKAGE = 0.05
_EM_STEPS = 100
_ALIGNMENT_STEPS = 30


def smoothed_shares(y: Array, n_classes: int, weights: Array | None = None) -> Array:
    """The class distribution of some labels, with one more row of each class (Laplace smoothing).

    >>> smoothed_shares(np.array([0, 0, 0, 0, 0, 1, 1]), 3).tolist()
    [0.6, 0.3, 0.1]
    """
    counts = np.bincount(y, weights, n_classes) + 1
    return counts / counts.sum()


def calibrated_probabilities(held_out: Array, y: Array, unlabelled: Array) -> tuple[Array, Array]:
    """The probabilities of the labelled and of the unlabelled rows, from their scores.

    One slope and an intercept for each class are fitted to the held-out scores of the labelled rows. This is
    bias-corrected temperature scaling (Alexandari and others, 2020).
    """
    from scipy.optimize import minimize  # It is slow to load, and plain training does without it.

    n_classes = held_out.shape[1]
    log_shares = np.log(smoothed_shares(y, n_classes))
    is_own_class = y[:, None] == np.arange(n_classes)
    centred = held_out - held_out.mean(axis=0)

    def loss_and_gradient(parameters: Array) -> tuple[float, Array]:
        slope, intercepts = parameters[0], parameters[1:]
        log_probabilities = log_softmax(slope * centred + log_shares + intercepts, axis=1)
        errors = np.exp(log_probabilities) - is_own_class
        loss = -log_probabilities[is_own_class].sum() + (intercepts**2).sum() / (2 * _INTERCEPT_VARIANCE)
        return loss, np.append(
            (errors * centred).sum(), errors.sum(axis=0) + intercepts / _INTERCEPT_VARIANCE
        )

    start = np.append(1.0, np.zeros(n_classes))
    bounds = [(0, None)] + [(None, None)] * n_classes
    fitted = minimize(loss_and_gradient, start, jac=True, bounds=bounds).x

    def probabilities(scores: Array) -> Array:
        return softmax(fitted[0] * (scores - held_out.mean(axis=0)) + log_shares + fitted[1:])

    return probabilities(held_out), probabilities(unlabelled)


def shift_p_value(labelled: Array, unlabelled: Array) -> float:
    """The p-value of two sets of scores predicting one class distribution, by Pearson's chi-squared test.

    This is black-box shift detection (Lipton and others, 2018).

    >>> shift_p_value(np.eye(2)[[0, 1] * 50], np.eye(2)[[0] * 900 + [1] * 100]) < 0.001
    True
    """
    n_classes = labelled.shape[1]
    observed = np.bincount(labelled.argmax(axis=1), minlength=n_classes)
    expected = smoothed_shares(unlabelled.argmax(axis=1), n_classes) * len(labelled)
    # The expected counts come from a sample too, which adds to the variance.
    variance_factor = 1 + len(labelled) / len(unlabelled)
    statistic = ((observed - expected) ** 2 / expected).sum() / variance_factor
    return float(chdtrc(n_classes - 1, statistic))


def em_shares(probabilities: Array, labelled_shares: Array, weights: Array | None = None) -> Array:
    """The class distribution of some rows, by expectation-maximisation (Saerens and others, 2002).

    Their `probabilities` are calibrated for rows whose distribution is `labelled_shares`.

    >>> sure = np.array([[0.99, 0.01]] * 9 + [[0.01, 0.99]])
    >>> em_shares(sure, np.array([0.5, 0.5])).round(1).tolist()
    [0.9, 0.1]
    """
    likelihoods, shares = probabilities / labelled_shares, labelled_shares
    for _ in range(_EM_STEPS):
        posterior = _mean_posterior(likelihoods, shares, weights)
        shares = (1 - _SHRINKAGE) * posterior + _SHRINKAGE * labelled_shares
    return shares


def aligned(log_odds: Array, shares: Array, weights: Array) -> Array:
    """The log-odds, shifted for each class until the weighted mean of their probabilities is `shares`.

    This is distribution alignment, by Sinkhorn's iteration.

    >>> log_odds = aligned(np.array([[0.0, 1], [0, 2]]), np.array([0.75, 0.25]), np.ones(2))
    >>> softmax(log_odds).mean(axis=0).round(2).tolist()
    [0.75, 0.25]
    """
    odds = softmax(log_odds) + 1e-12
    factors = np.ones(len(shares), log_odds.dtype)
    for _ in range(_ALIGNMENT_STEPS):
        factors = factors * (shares / _mean_posterior(odds, factors, weights)).astype(log_odds.dtype)
        factors /= factors.max()
    return log_odds + np.log(factors)


def _mean_posterior(likelihoods: Array, priors: Array, weights: Array | None = None) -> Array:
    """Each class's mean probability over the rows, given priors that need not add up to 1."""
    weights = np.ones(len(likelihoods)) if weights is None else weights
    # Unlike a matrix product, einsum adds in the same order with any number of threads.
    evidence = np.einsum("ik,k->i", likelihoods, priors)
    row_factors = (weights / weights.sum() / evidence).astype(likelihoods.dtype)
    return np.einsum("i,ik->k", row_factors, likelihoods) * priors
