"""The class distribution of the target: as the user gives it, or estimated.

It decides most of what adapting gains. Without labels, a model that is biased in the new domain cannot be
told from a target that is skewed, so where two estimates disagree widely the user is asked.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any, Literal

import numpy as np

from termsift.core.arrays import Array, Label, softmax
from termsift.core.errors import TermsiftError, check_choice
from termsift.data.labels import label_key
from termsift.linear.label_shift import aligned, calibrated_probabilities, em_shares, smoothed_shares
from termsift.semisupervised.scorers import rank_in_class, spread, standardised
from termsift.training.training_set import TrainingSet

# The `class_mix` with which adapting never stops to ask.
ESTIMATE = "estimate"

# The widest gap between two estimates of a class's share at which adapting goes on.
_MAX_DISAGREEMENT = 0.15
# Fewer labelled target texts are learnt from, but are no evidence of the distribution.
_MIN_LABELS = 10
# These join the target's labels for calibration, since those may have few texts of a class, or none.
_SOURCE_ROWS_PER_CLASS = 5
# From standardised scores to log-odds. It is steep so that predictions, and not just probabilities, align.
_SLOPE = 5.0
# How far from 1 the user's rounded shares may add up.
_ROUNDING = 0.02
_MIXTURE_STEPS = 10


@dataclass(frozen=True)
class TargetShares:
    """What is known of each class's share of the target. Every array has shape (n_classes,)."""

    given: Array  # NaN where the user gave none
    estimates: list[Array]
    origin: Literal["given", "labels", "estimated"]
    n_texts: float

    def combined(self, *more_estimates: Array) -> Array:
        """The distribution by the mean of all the estimates."""
        return self.completed(np.mean([*self.estimates, *more_estimates], axis=0))

    def check_agreement(self, classes: list[Label]) -> None:
        """Raise an error that asks for the distribution, if the estimates disagree widely."""
        estimates = np.array([self.completed(estimate) for estimate in self.estimates])
        lowest, highest = estimates.min(axis=0), estimates.max(axis=0)
        k = int((highest - lowest).round(6).argmax())
        if highest[k] - lowest[k] > _MAX_DISAGREEMENT:
            raise TermsiftError(
                f"The texts alone do not show the target's class distribution: estimates of the share of "
                f"{classes[k]!r} range from {lowest[k]:.0%} to {highest[k]:.0%}, and a wrong one can make "
                "the model worse. Give the shares roughly with `class_mix=`, or about 50 labelled target "
                'texts with `y_target=`. To go on with an estimate, use `class_mix="estimate"`.'
            )

    def completed(self, estimate: Array) -> Array:
        """The given shares, with the rest divided among the other classes as in `estimate`."""
        is_open, shares = np.isnan(self.given), np.nan_to_num(self.given)
        shares[is_open] = estimate[is_open] / estimate[is_open].sum() * (1 - shares.sum())
        # Each class keeps a tenth of a text, since a model takes the log of its priors.
        shares = np.maximum(shares, 0.1 / self.n_texts)
        return shares / shares.sum()


def estimate_target_shares(
    data: TrainingSet, given: Array, scores: Array, predicted: Array | None
) -> TargetShares:
    """The target's distribution, by EM on the `scores` of all rows, which are held out where labelled.

    Unless the target has labels, counting predictions gives a second estimate. Those are `predicted`, a
    class for each target text, or with None the likeliest classes by the scores.
    """
    target, n_classes = data.pool.rows, len(data.classes)
    has_labels = target.is_labelled.sum() >= _MIN_LABELS
    evidence = _calibration_rows(data, has_labels)
    # A new class is among these only if the target's labels are.
    classes, y = np.unique(data.rows.y[evidence], return_inverse=True)
    scores = standardised(scores[:, classes], by=data.pool_rows)
    _, probabilities = calibrated_probabilities(scores[evidence], y, scores[data.pool_rows])

    n_texts = target.counts.sum()
    by_em = np.full(n_classes, 1 / n_texts)
    by_em[classes] = em_shares(probabilities, smoothed_shares(y, len(classes)), target.counts)
    estimates = [by_em]
    if not has_labels:
        predicted = classes[probabilities.argmax(axis=1)] if predicted is None else predicted
        estimates.append(smoothed_shares(predicted, n_classes, target.counts))

    if not np.isnan(given).all():
        return TargetShares(given, estimates, "given", n_texts)
    return TargetShares(given, estimates, "labels" if has_labels else "estimated", n_texts)


def _calibration_rows(data: TrainingSet, has_labels: bool) -> Array:
    """The source's rows or, if the target has labels, its labelled rows and a few of the source's."""
    if not has_labels:
        return np.arange(data.n_labelled)
    is_among_first = rank_in_class(data.rows.y[: data.n_labelled]) < _SOURCE_ROWS_PER_CLASS
    return np.flatnonzero(np.concatenate([is_among_first, data.pool.rows.is_labelled]))


def mixture_shares(scores: Array, weights: Array) -> Array:
    """Each class's share in a mixture of Gaussians with one variance, fitted by EM from the predictions.

    It suits scores that form a cluster for each class, as those of a teacher's vectors do.

    >>> scores = np.array([[2.0, 0], [2.2, 0], [1.8, 0], [0, 2]])
    >>> mixture_shares(scores, np.ones(4)).round(2).tolist()
    [0.75, 0.25]
    """
    n_classes = scores.shape[1]
    scores, weights = standardised(scores), (weights / weights.sum())[:, None]
    total_square = (weights * scores**2).sum()
    memberships = np.eye(n_classes)[scores.argmax(axis=1)]
    for _ in range(_MIXTURE_STEPS):
        shares = (memberships * weights).sum(axis=0) + 1e-12
        centres = (memberships * weights).T @ scores / shares[:, None]
        centre_squares = (centres**2).sum(axis=1)
        variance = max(total_square - shares @ centre_squares, 1e-6) / (n_classes - 1)
        memberships = softmax((scores @ centres.T - centre_squares / 2) / variance + np.log(shares))
    return (memberships * weights).sum(axis=0) + 1e-12


def alignment_offsets(scores: Array, shares: Array, weights: Array) -> Array:
    """What to add to each class's scores, on any scale, so that the predictions roughly follow `shares`.

    >>> scores = np.array([[0.0, 1], [0, 2], [0, 3], [0, 4]])
    >>> (scores + alignment_offsets(scores, np.array([0.75, 0.25]), np.ones(4))).argmax(axis=1).tolist()
    [0, 0, 0, 1]
    """
    scale = _SLOPE / spread(scores - scores.mean(axis=1, keepdims=True))
    log_odds = scale * (scores - scores.mean(axis=0))
    offsets = aligned(log_odds, shares, weights)[0] / scale - scores[0]
    return offsets - offsets.mean()


def read_class_mix(class_mix: Any, classes: list[Label]) -> Array:
    """The user's shares in the order of `classes`, with NaN for those left to be estimated.

    >>> read_class_mix({"a": 3, "b": 1}, ["a", "b"]).tolist()
    [0.75, 0.25]
    >>> read_class_mix({"b": 0.2}, ["a", "b", "c"]).tolist()
    [nan, 0.2, nan]
    """
    given = np.full(len(classes), np.nan)
    if class_mix is None or (isinstance(class_mix, str) and class_mix == ESTIMATE):
        return given
    if not isinstance(class_mix, Mapping):
        raise TermsiftError(
            "`class_mix=` maps each label to its share, as in {'good': 0.8, 'bad': 0.2}, or is 'estimate'."
        )
    names = list(map(str, classes))
    spellings = {label_key(name): name for name in names}
    for label, share in class_mix.items():
        name = (
            names[classes.index(label)]
            if label in classes
            else spellings.get(label_key(str(label)), str(label))
        )
        check_choice("class in the mix,", name, names)
        if not isinstance(share, Real) or not 0 <= float(share) < np.inf:
            raise TermsiftError(f"The share of {label!r} must be a number, 0 or more; got {share!r}.")
        given[names.index(name)] = share
    total = np.nansum(given)
    if np.isnan(given).any():
        if total > 1 + 1e-9:
            raise TermsiftError(
                f"The classes' shares add up to {total:g}. Name every class, or give fractions of 1."
            )
        return given
    if not total or (given.max() < 1 and abs(total - 1) > _ROUNDING):
        raise TermsiftError(f"The classes' shares add up to {total:g}. Make them add up to 1.")
    return given / total
