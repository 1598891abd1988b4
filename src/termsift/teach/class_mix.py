"""The target's class mix, which decides nearly everything: given, read from labels, or estimated."""

from collections.abc import Mapping
from numbers import Real
from typing import Any, Literal

import numpy as np

from termsift.core.arrays import Array, Label, softmax
from termsift.core.errors import TermsiftError, check_choice
from termsift.core.threads import map_threads
from termsift.data.labels import label_key
from termsift.linear.folds import deal_folds
from termsift.linear.learners import LEARNERS
from termsift.teach.all_terms_fit import ADAPTING_FOLDS, fit_scaled, in_row_order, spread
from termsift.teach.boundaries import class_shares, offsets_for
from termsift.teach.domains import Domains

_SHARPNESS = 3.5
_DAMPING = 0.35
# A text near a boundary says little, so it counts partly for each side. This is the slope, per deviation.
_VOTE_SLOPE = 3.0
_LEAST_STRETCH = 1.1
# A stretch magnifies what is left of the source's bias too.
_MOST_STRETCH = 1.8
# A biased source looks just like a skewed target, and wrongly shrinking a small class costs most. So texts
# alone take a class under this part of its share of the source only as far as the source's model does.
_LEAST_KEPT = 0.5
_SLOPE = LEARNERS["svm"].usual_slope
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


def transferred_scores(domains: Domains) -> tuple[Array, Array]:
    """The source's held-out scores and the target's, by a model of the source made for use on the target.

    A model of hotels knows that "dirty" is bad, and balances such terms with a bias. Reviews of laptops lack
    them, and so all seem good. Here a term is damped by how much rarer it is in the target, so that the fit
    does without. The boundaries are set to call held-out source texts in their true mix.
    """
    in_source, in_target = ((texts + 0.5) / (texts + 0.5).sum() for texts in domains.texts_holding)
    damping = np.minimum(in_target / in_source, 1) ** _DAMPING
    source, target = domains.values[: domains.n_source], domains.values[domains.n_source :]
    y, weights, settings = domains.source_y, domains.source_weights, domains.settings
    folds = deal_folds(y, ADAPTING_FOLDS, settings.random_state, domains.vocabulary.groups[: len(y)])

    def score(fold: int) -> tuple[Array, Array]:
        seen = folds != fold if folds.any() else folds == 0
        coef, bias = fit_scaled(source[seen], y[seen], domains.n_classes, weights[seen], _SHARPNESS, damping)
        return source[folds == fold] @ coef + bias, target @ coef + bias

    parts, transferred = zip(*map_threads(score, range(ADAPTING_FOLDS), settings.n_jobs), strict=True)
    held_out = in_row_order(parts, folds)
    offsets = offsets_for(held_out, domains.source_mix, weights)
    return held_out + offsets, sum(transferred) / ADAPTING_FOLDS + offsets


class MixEstimate:
    """What is known of the mix. It is asked again as the scores of the target texts improve."""

    def __init__(self, domains: Domains, given: Array, unadapted: Array) -> None:
        """`unadapted` is the mix that the source's own model calls on the target."""
        self._target, self._source_mix, self._given = domains.target, domains.source_mix, given
        self._least = np.minimum(unadapted, _LEAST_KEPT * domains.source_mix)
        held_out, self.transferred = transferred_scores(domains)
        self._calls = self.transferred.argmax(axis=1)
        slope = _VOTE_SLOPE / spread(self.transferred)
        in_source = np.average(softmax(slope * held_out), axis=0, weights=domains.source_weights)
        in_target = np.average(softmax(slope * self.transferred), axis=0, weights=self._target.rows.counts)
        self._growth = self._floored(in_target) / self._floored(in_source)

    @property
    def origin(self) -> Literal["given", "labels", "estimated"]:
        if not np.isnan(self._given).all():
            return "given"
        return "labels" if self._target.labelled.any() else "estimated"

    def mix(self, calls: Array | None = None, scores: Array | None = None) -> Array:
        """The mix, in the light of the latest calls on the target and of any held-out scores."""
        is_open = np.isnan(self._given)
        mix = np.nan_to_num(self._given)
        if is_open.any():
            estimate = self._from_transferred(self._calls if calls is None else calls)
            if scores is not None:
                # Left to itself, a fit puts its boundaries where texts are few.
                free = class_shares(scores.argmax(axis=1), self._target.rows.counts, len(mix))
                estimate = (estimate + free) / 2
            estimate = _at_least(estimate, self._least)
            if self._target.labelled.any():
                estimate = self._from_labels(self.transferred if scores is None else scores, estimate)
            mix[is_open] = estimate[is_open] / estimate[is_open].sum() * (1 - mix.sum())
        return self._floored(mix)

    def _from_transferred(self, calls: Array) -> Array:
        """The source's mix, changed as the transferred model's votes change between the domains, and more.

        That model's errors hide part of any change: the more, the less it agrees with the later `calls`.
        """
        counts, n_classes = self._target.rows.counts, len(self._given)
        by_chance = (
            class_shares(self._calls, counts, n_classes) * class_shares(calls, counts, n_classes)
        ).sum()
        kappa = (np.average(calls == self._calls, weights=counts) - by_chance) / max(1 - by_chance, 1e-9)
        stretch = min(_LEAST_STRETCH / max(kappa, 1e-9), _MOST_STRETCH)
        return self._floored(self._source_mix * self._growth**stretch)

    def _from_labels(self, scores: Array, estimate: Array) -> Array:
        """The mean of all texts' probabilities, once those are corrected to fit the labels.

        Only a label that surprises moves the estimate, so a class does not vanish for want of labels, and it
        matters little which texts were labelled. A new class has no scores to go by: it gets its share of
        the labels.
        """
        rows, is_old = self._target.rows, self._source_mix > 0
        labelled = np.flatnonzero(self._target.labelled)
        mix = class_shares(rows.y[labelled], np.ones(len(labelled)), len(estimate)) * ~is_old
        known = labelled[is_old[rows.y[labelled]]]
        seen = np.bincount(rows.y[known], minlength=len(estimate))[is_old]

        log_odds = _tilted(_SLOPE * scores[:, is_old].astype(float), estimate[is_old], rows.counts)
        chances = softmax(log_odds + _correction(log_odds[known], seen))
        mix[is_old] = np.average(chances, axis=0, weights=rows.counts) * (1 - mix.sum())
        return self._floored(mix)

    def _floored(self, mix: Array) -> Array:
        """No class has less than a tenth of a text, since a model takes the log of its priors."""
        mix = np.maximum(mix, 0.1 * mix.sum() / self._target.rows.counts.sum())
        return mix / mix.sum()


def _at_least(mix: Array, least: Array) -> Array:
    """Raise the shares that are too small, at the cost of those with some to spare.

    >>> _at_least(np.array([0.1, 0.9]), np.array([0.25, 0.25])).round(2).tolist()
    [0.25, 0.75]
    """
    spare = np.maximum(mix - least, 0)
    return least + spare * (1 - least.sum()) / spare.sum()


def _tilted(log_odds: Array, mix: Array, weights: Array) -> Array:
    """Shift each class's log-odds until the mean probabilities are in proportion to `mix`."""
    odds, tilt = softmax(log_odds) + 1e-12, np.ones(len(mix))
    for _ in range(_STEPS):
        # Unlike a matrix product, einsum adds in the same order with any number of threads.
        tilt = mix / np.einsum("i,ik->k", weights / np.einsum("ik,k->i", odds, tilt), odds)
        tilt /= tilt.max()
    return np.log(odds * tilt)


def _correction(log_odds: Array, seen: Array) -> Array:
    """The most probable shift of each class's log-odds, given how many of these texts were `seen` in it."""
    # The precision of a normal prior. The more classes, the less a few labels say about each.
    pull, shift = min(len(seen) - 1, _MOST_PULL), np.zeros(len(seen))
    for _ in range(_STEPS):
        chances = softmax(log_odds + shift)
        gradient = seen - chances.sum(axis=0) - pull * shift
        shift += (gradient / ((chances * (1 - chances)).sum(axis=0) + pull)).clip(-1, 1) / 2
    return shift
