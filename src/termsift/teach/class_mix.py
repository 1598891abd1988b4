"""The class mix of unlabelled texts, from their scores and those of some labelled ones."""

import numpy as np

from termsift.core.arrays import Array, softmax
from termsift.linear.quantification import ErrorRates, MixEstimate, Tallied, estimate_mix
from termsift.teach.boundaries import tilted
from termsift.teach.scorers import standardised

# From standardised scores to log-odds. The estimate holds at any slope, and a gentle one is steadiest.
_SLOPE = 1.25


def mix_by_scores(
    held_out: Array,
    y: Array,
    weights: Array,
    scores: Array,
    counts: Array,
    expected: Tallied,
    random: Tallied | None = None,
) -> MixEstimate:
    """The mix of the texts with these `scores` and `counts`, in arrays of shape (n_classes,).

    Labelled rows have the scores `held_out`, the classes `y` and `weights`. The rest is for `estimate_mix`.
    Probabilities tell most when they are those of the right mix, so the estimate is made twice.
    """
    shares = expected.hits + 0.5
    for _ in range(2):
        of_labelled, chances = chances_at(held_out, scores, shares)
        errors = ErrorRates.of_chances(y, of_labelled, weights)
        answers = np.einsum("i,ik->k", counts, chances)
        mix = estimate_mix(errors, answers[None], counts.sum(keepdims=True), expected, random)
        shares = mix.shares[0]
    return MixEstimate(*(part[0] for part in mix))


def chances_at(held_out: Array, scores: Array, mix: Array) -> tuple[Array, Array]:
    """Probabilities from both sets of scores, by one rule that gives the second a mean of `mix`."""
    log_odds = standardised(np.concatenate([scores, held_out]), by=slice(len(scores))) * _SLOPE
    offsets = tilted(log_odds[: len(scores)], mix / mix.sum(), np.ones(len(scores)))[0] - log_odds[0]
    chances = softmax(log_odds + offsets).astype(float)
    return chances[len(scores) :], chances[: len(scores)]
