"""A new domain's class mix, which decides nearly everything: as the user gives it, or estimated."""

from collections.abc import Mapping
from numbers import Real
from typing import Any, Literal

import numpy as np

from termsift.core.arrays import Array, Label, softmax
from termsift.core.errors import TermsiftError, check_choice
from termsift.data.labels import label_key
from termsift.data.provenance import drawn_by_key
from termsift.learn.finishing import Trained
from termsift.learn.training_set import TrainingSet
from termsift.linear.metrics import Confusion
from termsift.linear.quantification import ErrorRates, Tallied, estimate_mix
from termsift.teach.boundaries import class_shares, offsets_for
from termsift.teach.class_mix import mix_by_scores
from termsift.teach.domains import source_labels, source_mix, term_rates
from termsift.teach.scorers import standardised

# A class has clearly shrunk once it is under this part of its share of the source.
_SHRUNK = 0.8
# A biased source looks just like a skewed target, and wrongly shrinking a small class costs most. So terms
# alone take a class under this part of its share of the source only as far as the source's model does, or
# where the domains share so many of their terms that there is less room for bias.
_LEAST_KEPT = 0.5
_CLUSTER_STEPS = 10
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


class TargetMix:
    """What is known of the mix. It is asked again as the scores of the target texts improve.

    `given` is from `read_mix`. The source's own model is `before`, and makes these `calls` on the target.
    `first` scores the texts of both domains by a fit to the source that was made for the target. With
    `are_clustered`, the scores set the classes so far apart that each class is a cluster of them.
    """

    def __init__(
        self,
        data: TrainingSet,
        given: Array,
        before: Trained,
        calls: Array,
        first: Array,
        are_clustered: bool,
    ) -> None:
        self._rows, self._given, self._source_mix = data.pool.rows, given, source_mix(data)
        (y, weights), counts, held_out = source_labels(data), self._rows.counts, before.held_out
        self._first, self._are_clustered = standardised(first[len(y) :]), are_clustered
        in_source = Tallied.of(y, weights, len(given))
        carried = mix_by_scores(first[: len(y)], y, weights, first[len(y) :], counts, in_source).shares
        self._carried = self.mix = self._floored(carried * (self._source_mix > 0))

        places = np.array([data.classes.index(label) for label in data.labelled.classes])
        answers = places[held_out.scores[0].argmax(axis=1)]
        errors = ErrorRates.of(Confusion.of(y[held_out.rows], answers, n_labels=len(given)))
        called = np.bincount(places[calls], counts, len(given))
        self._unadapted = estimate_mix(errors, called[None], counts.sum(keepdims=True)).shares[0]
        unshared = min(abs(np.subtract(*term_rates(data))).sum(), 1)
        self._least = np.minimum(called / counts.sum(), _LEAST_KEPT * self._source_mix) * unshared**2
        self.update(None)

    @property
    def origin(self) -> Literal["given", "labels", "estimated"]:
        if not np.isnan(self._given).all():
            return "given"
        return "labels" if self._rows.is_labelled.any() else "estimated"

    def update(self, scores: Array | None) -> None:
        """Estimate `mix` again, in the light of any standardised held-out scores of the target."""
        is_open, mix = np.isnan(self._given), np.nan_to_num(self._given)
        if is_open.any():
            estimate = self._floored(self._from_texts(scores))
            if self._rows.is_labelled.any():
                estimate = self._from_labels(self._first if scores is None else scores, estimate)
            mix[is_open] = estimate[is_open] / estimate[is_open].sum() * (1 - mix.sum())
        self.mix = self._floored(mix)

    def hold(self, scores: Array) -> Array:
        """The scores, moved so that the labels and the calls of the other texts together make up `mix`."""
        rows, labelled = self._rows, self._rows.is_labelled
        known = np.bincount(rows.y[labelled], rows.counts[labelled], len(self.mix))
        left = np.maximum(self.mix * rows.counts.sum() - known, 1e-9)
        return scores + offsets_for(scores[~labelled], left / left.sum(), rows.counts[~labelled])

    def _from_texts(self, scores: Array | None) -> Array:
        counts, estimate = self._rows.counts, self._carried
        if self._are_clustered:
            return estimate if scores is None else _cluster_shares(self.hold(scores), counts)
        if scores is not None:
            # The source's errors hold only roughly here. A fit to the target puts its boundaries in gaps.
            estimate = (estimate + class_shares(scores.argmax(axis=1), counts, len(estimate))) / 2
        # The first fit does without terms that the target lacks, which hides how rare their class has become.
        has_shrunk = estimate < _SHRUNK * self._source_mix
        estimate = np.where(has_shrunk, np.minimum(estimate, self._unadapted), estimate)
        grown = estimate * ~has_shrunk
        return _at_least(estimate + (1 - estimate.sum()) * grown / grown.sum(), self._least)

    def _from_labels(self, scores: Array, estimate: Array) -> Array:
        """The estimate, corrected by how the labelled target texts are scored.

        Their own mix counts only for the texts that were drawn at random, or where the scores bear it out.
        """
        rows, n_classes = self._rows, len(estimate)
        labelled, counts = rows.take(rows.is_labelled), rows.counts
        labels = Tallied.of(labelled.y, np.ones(len(labelled.y)), n_classes)
        # A new class has no scores to go by at first, so it starts from its share of the labels.
        of_new = labels.shares * (self._source_mix == 0)
        estimate = estimate * (self._source_mix > 0)
        estimate = self._floored(estimate / estimate.sum() * (1 - of_new.sum()) + of_new)
        expected = Tallied(estimate * len(scores), np.full(n_classes, len(scores)))

        # The guesses count as one more label of each class, so a class with none keeps its share.
        guesses = (scores + offsets_for(scores, estimate, counts)).argmax(axis=1)
        weights = np.append(np.ones(len(labelled.y)), 1 / np.bincount(guesses)[guesses])
        known = np.concatenate([scores[rows.is_labelled], scores]), np.append(labelled.y, guesses), weights
        random = Tallied.of(labelled.y, 1.0 * drawn_by_key(labelled.keys), n_classes)
        mix = mix_by_scores(*known, scores, counts, expected, random)
        if ((mix.low <= labels.shares) & (labels.shares <= mix.high)).all():
            mix = mix_by_scores(*known, scores, counts, expected, labels)
        return mix.shares

    def _floored(self, mix: Array) -> Array:
        """The mix with at least a tenth of a text in each class, since a model takes the log of priors."""
        mix = np.maximum(mix, 0.1 * mix.sum() / self._rows.counts.sum())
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
