"""Calibrate an adapted model on the target texts, which have no labels."""

from bisect import bisect_left

import numpy as np

from termsift.core.arrays import Array, softmax
from termsift.learn.cross_validation import HeldOut
from termsift.learn.model_choice import Choice
from termsift.linear.calibration import Calibration
from termsift.teach.boundaries import class_shares, offsets_for

_SLOPES = 0.9 ** np.arange(50)
_MOST_CHANGED = 0.01


def calibrate_on_target(scored: HeldOut, weights: Array, mix: Array, hold: bool, confidence: float) -> Choice:
    """A calibration with `mix` as its priors and, with `hold`, as the mix of its calls on the scored texts.

    A model that learnt from its own guesses is too sure of them, and there are no labels to calibrate on.
    So its mean confidence on the target is brought down to `confidence`, that of the source's model there.
    """
    matched = scored.bias_shares[0] > 0
    left = _left_to_call(mix, weights[~matched].sum() / weights.sum())
    weights, unmoved = weights[matched], np.zeros(len(mix))

    def scores(slope: float, offsets: Array) -> Array:
        return Choice([Calibration(slope, offsets)], mix, 0).scores(scored, 0)[matched]

    def offsets_at(slope: float) -> Array:
        if not hold:
            return unmoved
        unheld = scores(slope, unmoved)
        called = class_shares(unheld.argmax(axis=1), weights, len(mix))
        wanted = called if _is_near(called, left, len(unheld)) else left
        return offsets_for(unheld, wanted, weights, scored.bias_shares[0][matched])

    if not matched.any():
        return Choice([Calibration(1, unmoved)], mix, 0)
    offsets = offsets_at(1)
    calls = scores(1, offsets).argmax(axis=1)

    def is_too_far(slope: float) -> bool:
        """Whether it is less sure than it should be, or the priors begin to overrule the terms."""
        chances = softmax(scores(slope, slope * offsets))
        changed = np.average(chances.argmax(axis=1) != calls, weights=weights)
        return bool(changed > _MOST_CHANGED or np.average(chances.max(axis=1), weights=weights) < confidence)

    slope = float(_SLOPES[max(bisect_left(_SLOPES, True, key=is_too_far) - 1, 0)])
    return Choice([Calibration(slope, offsets_at(slope))], mix, 0)


def _is_near(called: Array, mix: Array, n_texts: int) -> bool:
    """Whether the calls are in the mix, within sampling error.

    A fit leaves a wide gap between the classes of its own texts. To call one text more, a boundary would
    cross half of that gap, and many unseen texts with it.
    """
    return bool((abs(called - mix) <= np.sqrt(mix * (1 - mix) / n_texts)).all())


def _left_to_call(mix: Array, unmatched: float) -> Array:
    """The mix of the texts that hold a term. The others go to the largest class, and fill part of its share.

    >>> _left_to_call(np.array([0.75, 0.25]), unmatched=0.2).round(4).tolist()
    [0.6875, 0.3125]
    """
    left = mix.copy()
    left[mix.argmax()] -= min(unmatched, 0.75 * mix.max())
    return left / left.sum()
