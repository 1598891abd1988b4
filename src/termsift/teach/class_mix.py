"""The target's class mix, which decides nearly everything: given, read from labels, or estimated."""

from collections.abc import Mapping
from numbers import Real
from typing import Any, Literal

import numpy as np

from termsift.core.arrays import Array, Label, softmax
from termsift.core.errors import TermsiftError, check_choice
from termsift.core.threads import map_threads
from termsift.data.labels import label_key
from termsift.learn.training_set import TrainingSet
from termsift.linear.folds import deal_folds
from termsift.linear.quantification import ErrorRates, Mix, Tallied, estimate_mix
from termsift.teach.boundaries import class_shares, offsets_for, tilted
from termsift.teach.domains import source_labels, source_mix, term_rates
from termsift.teach.scorers import N_FOLDS, fit_scaled, spread, standardised

_SOFTNESS = 1.25
_SHARPNESS = 3.5
_DAMPING = 0.5
# A model's errors hide part of any change in the mix, so the change in its votes is raised to this power.
_STRETCH = 1.5
# A text near a boundary, such as one with no known term, counts partly for each side. This is the slope.
_VOTE_SLOPE = 3.0
# A biased source looks just like a skewed target, and wrongly shrinking a small class costs most. So terms
# alone take a class under this part of its share of the source only as far as the source's model does, or
# where the domains share so many of their terms that there is less room for bias.
_LEAST_KEPT = 0.5
_CLUSTER_STEPS = 10
# From standardised scores to log-odds.
_SLOPE = 1.5
_MOST_PULL = 10
_STEPS = 40
_ROUNDING = 0.02


def read_mix(class_mix: Any, classes: list[Label]) -> Array:
    """The user's shares in the order of `classes`, with NaN for those left to be estimated.

    >>> read_mix({"a": 3, "b": 1}, ["a", "b"]).tolist(), read_mix({"b": 0.2}, ["a", "b", "c"]).tolist()
    ([0.75, 0.25], [nan, 0.2, nan])
    """
    given = np.full(len(classes), np.nan)
    if class_mix is None:
        return given
    if not isinstance(class_mix, Mapping):
        raise TermsiftError("The class mix maps each label to its share, as in {'good': 0.8, 'bad': 0.2}.")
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
                f"The shares in the class mix add up to {total:g}. Name every class, or give fractions of 1."
            )
        return given
    if not total or (given.max() < 1 and abs(total - 1) > _ROUNDING):
        raise TermsiftError(f"The shares in the class mix add up to {total:g}. Make them add up to 1.")
    return given / total


def chances_at(held_out: Array, scores: Array, mix: Array) -> tuple[Array, Array]:
    """Probabilities from both sets of scores, by one rule that gives the second a mean of `mix`."""
    log_odds = standardised(np.concatenate([scores, held_out]), by=slice(len(scores))) * _SOFTNESS
    offsets = tilted(log_odds[: len(scores)], mix / mix.sum(), np.ones(len(scores)))[0] - log_odds[0]
    chances = softmax(log_odds + offsets).astype(float)
    return chances[len(scores) :], chances[: len(scores)]


def mix_by_scores(
    held_out: Array, y: Array, weights: Array, scores: Array, expected: Tallied, random: Tallied | None = None
) -> Mix:
    """The mix of the texts with these `scores`, from the `held_out` scores of labelled rows. See `Mix`.

    Its arrays have shape (n_classes,). Probabilities tell most when they are those of the right mix, so the
    estimate is made twice.
    """
    shares = expected.hits + 0.5
    for _ in range(2):
        of_labelled, chances = chances_at(held_out, scores, shares)
        errors = ErrorRates.of_chances(y, of_labelled, weights)
        mix = estimate_mix(errors, chances.sum(axis=0)[None], np.array([len(chances)]), expected, random)
        shares = mix.shares[0]
    return Mix(*(part[0] for part in mix))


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


class MixEstimate:
    """What is known of the mix. It is asked again as the scores of the target texts improve.

    `given` is from `read_mix`, and `unadapted` is the mix that the source's own model calls on the target.
    `first` scores the texts of both domains by a fit to the source, and calls the source in its true mix.
    With `are_clustered`, the scores set the classes so far apart that each class is a cluster of them.
    """

    def __init__(
        self, data: TrainingSet, given: Array, unadapted: Array, first: Array, are_clustered: bool
    ) -> None:
        self._target, self._source_mix, self._given = data.pool, source_mix(data), given
        self._first, self._are_clustered = standardised(first[data.n_labelled :]), are_clustered
        unshared = abs(np.subtract(*term_rates(data))).sum()
        self._least = np.minimum(unadapted, _LEAST_KEPT * source_mix(data)) * min(unshared, 1) ** 2
        votes = softmax(_VOTE_SLOPE * first / spread(first[data.n_labelled :]))
        in_source = np.average(votes[: data.n_labelled], axis=0, weights=source_labels(data)[1])
        in_target = np.average(votes[data.n_labelled :], axis=0, weights=self._target.rows.counts)
        growth = self._floored(in_target) / self._floored(in_source)
        self._stretched = self._floored(source_mix(data) * growth**_STRETCH)
        self.mix = self._floored(source_mix(data) * growth)
        self.update(None)

    @property
    def origin(self) -> Literal["given", "labels", "estimated"]:
        if not np.isnan(self._given).all():
            return "given"
        return "labels" if self._target.rows.is_labelled.any() else "estimated"

    def update(self, scores: Array | None) -> None:
        """Estimate `mix` again, in the light of any standardised held-out scores of the target."""
        is_open, mix = np.isnan(self._given), np.nan_to_num(self._given)
        if is_open.any():
            estimate = self._floored(self._from_texts(scores))
            if self._target.rows.is_labelled.any():
                estimate = self._from_labels(self._first if scores is None else scores, estimate)
            mix[is_open] = estimate[is_open] / estimate[is_open].sum() * (1 - mix.sum())
        self.mix = self._floored(mix)

    def hold(self, scores: Array) -> Array:
        """The scores, moved so that the labels and the calls of the other texts together make up `mix`."""
        rows, labelled = self._target.rows, self._target.rows.is_labelled
        known = np.bincount(rows.y[labelled], rows.counts[labelled], len(self.mix))
        left = np.maximum(self.mix * rows.counts.sum() - known, 1e-9)
        return scores + offsets_for(scores[~labelled], left / left.sum(), rows.counts[~labelled])

    def _from_texts(self, scores: Array | None) -> Array:
        if self._are_clustered:
            return (
                self.mix if scores is None else _cluster_shares(self.hold(scores), self._target.rows.counts)
            )
        # Left to itself, a fit puts its boundaries where texts are few.
        estimate = self._stretched if scores is None else (self._stretched + self._called(scores)) / 2
        return _at_least(estimate, self._least)

    def _called(self, scores: Array) -> Array:
        return class_shares(scores.argmax(axis=1), self._target.rows.counts, len(self._given))

    def _from_labels(self, scores: Array, estimate: Array) -> Array:
        """The mean of all texts' probabilities, once those are corrected to fit the labels.

        Only a label that surprises moves the estimate, so a class does not vanish for want of labels, and it
        matters little which texts were labelled. A new class has no scores to go by: it gets its share of
        the labels.
        """
        rows, is_old = self._target.rows, self._source_mix > 0
        labelled = np.flatnonzero(self._target.rows.is_labelled)
        mix = class_shares(rows.y[labelled], np.ones(len(labelled)), len(estimate)) * ~is_old
        known = labelled[is_old[rows.y[labelled]]]
        seen = np.bincount(rows.y[known], minlength=len(estimate))[is_old]

        log_odds = tilted(_SLOPE * scores[:, is_old].astype(float), estimate[is_old], rows.counts)
        chances = softmax(log_odds + _correction(log_odds[known], seen))
        mix[is_old] = np.average(chances, axis=0, weights=rows.counts) * (1 - mix.sum())
        return self._floored(mix)

    def _floored(self, mix: Array) -> Array:
        """No class has less than a tenth of a text, since a model takes the log of its priors."""
        mix = np.maximum(mix, 0.1 * mix.sum() / self._target.rows.counts.sum())
        return mix / mix.sum()


def _at_least(mix: Array, least: Array) -> Array:
    """The mix with its too small shares raised, at the cost of those with some to spare.

    >>> _at_least(np.array([0.1, 0.9]), np.array([0.25, 0.25])).round(2).tolist()
    [0.25, 0.75]
    """
    spare = np.maximum(mix - least, 0)
    return least + spare * (1 - least.sum()) / spare.sum()


def _cluster_shares(scores: Array, weights: Array) -> Array:
    """Each class's share in a mixture of normal clusters of one width, fitted by EM from the calls."""
    members = (scores.argmax(axis=1)[:, None] == np.arange(scores.shape[1])).astype(np.float32)
    scores, weights = standardised(scores), (weights / weights.sum()).astype(np.float32)[:, None]
    total = float((weights * scores**2).sum())
    for _ in range(_CLUSTER_STEPS):
        shares = (members * weights).sum(axis=0) + np.float32(1e-12)
        centres = (members * weights).T @ scores / shares[:, None]
        squares = (centres**2).sum(axis=1)
        variance = max(total - float(shares @ squares), 1e-6) / (len(shares) - 1)
        members = softmax((scores @ centres.T - squares / 2) / variance + np.log(shares))
    return (members * weights).sum(axis=0).astype(float)


def _correction(log_odds: Array, seen: Array) -> Array:
    """The most probable shift of each class's log-odds, given how many of these texts were `seen` in it."""
    # The precision of a normal prior. The more classes, the less a few labels say about each.
    pull, shift = min(len(seen) - 1, _MOST_PULL), np.zeros(len(seen))
    for _ in range(_STEPS):
        chances = softmax(log_odds + shift)
        gradient = seen - chances.sum(axis=0) - pull * shift
        shift += (gradient / ((chances * (1 - chances)).sum(axis=0) + pull)).clip(-1, 1) / 2
    return shift
