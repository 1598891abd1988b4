"""Each label's share of some unlabelled texts, from a model's answers and its known errors.

A model that finds 72% of complaints understates a bad month. The adjusted count (Gart and Buck 1966) puts
that right: (answered share - false rate) / (recall - false rate). From a few labels it is mostly noise, so it
serves here as a likelihood, for each label against the rest, under a hierarchical prior. The texts then leave
the expected mix only as far as the evidence goes.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import expit, logit, softmax

from termsift.core.arrays import Array, Matrix
from termsift.linear.metrics import Confusion
from termsift.linear.statistics import Z, effective_size, ratio, wilson

# How far the labels' log-odds may lie from the expected ones, as standard deviations.
_SPREADS = np.array([0, 0.125, 0.25, 0.5, 1, 2, 4])

# The posterior is summed over a grid of log-odds, which closes in on those within so many standard errors.
_COARSE, _FINE, _REACH = np.linspace(0, 1, 9), np.linspace(0, 1, 33), 4.5
_FARTHEST, _COUNTLESS = 16.0, 1e15
# A class's false rate depends on the others' shares, of which a rough idea is enough.
_ROUGH_STEPS = 10
_SHARES_AT_ONCE = 1000
# Fewer held-out texts of a label say next to nothing of how often it is found.
_MEASURED = 5


class MixEstimate(NamedTuple):
    """Shares with their 95% intervals. Every array has shape (n_sets, n_labels)."""

    shares: Array
    low: Array
    high: Array


class Tallied(NamedTuple):
    """How many texts have each label, and out of how many. Both have shape (n_labels,)."""

    hits: Array
    texts: Array

    @staticmethod
    def of(y: Array, weights: Array, n_labels: int, known: Array | None = None) -> "Tallied":
        """The tally of some rows' classes or tags. A row counts for a tag only where that is `known`."""
        table = Confusion.of(y, y, weights, known, n_labels)
        return Tallied(table.actual[0], table.judged)

    @property
    def shares(self) -> Array:
        return ratio(self.hits, self.texts)


@dataclass(frozen=True)
class ErrorRates:
    """How a model answers texts of each true label. Each tag's absence is a label too, after all the tags."""

    rates: Matrix  # CSR, true labels by answers
    sizes: Array  # the held-out texts behind each row of those, as if evenly weighted
    # The variance of a text's answer, as a share of what it would be were the answer only ever 0 or 1.
    dispersion: float = 1.0

    @staticmethod
    def of(table: Confusion) -> "ErrorRates":
        """From held-out answers. With none at all, the model is taken at its word."""
        n_labels, (weights, squares) = len(table.judged), table.actual
        if not table.of_tags:
            counts = sparse.csr_matrix((table.count[0], (table.true, table.predicted)), (n_labels, n_labels))
            sizes = effective_size(weights, squares)
        else:
            counts = sparse.vstack([sparse.diags(table.right[0]), sparse.diags(table.stray[0])])
            lacking = np.maximum(table.judged - weights, 0)
            sizes = np.append(effective_size(weights, squares), lacking / (table.usual_weight or 1))
            weights = np.append(weights, lacking)
        assumed = sparse.diags(1.0 * (weights[:n_labels] == 0), shape=counts.shape)
        rates = sparse.diags(ratio(np.ones(len(weights)), weights)) @ counts + assumed
        return ErrorRates(rates.tocsr(), sizes if sizes.any() else sizes + _COUNTLESS)

    @staticmethod
    def of_chances(y: Array, chances: Array, weights: Array) -> "ErrorRates":
        """From held-out probabilities of classes, shape (n_rows, n_classes), which need not be calibrated.

        Their means take the place of counts (Bella and others 2010), and are steadier.
        """
        members = sparse.csr_matrix((weights, (y, np.arange(len(y)))), (chances.shape[1], len(y)))
        totals, squares = (np.bincount(y, part, chances.shape[1]) for part in (weights, weights**2))
        rates, sizes = ratio(members @ chances, totals[:, None]), effective_size(totals, squares)
        # A class's own mean hides one text's worth of its spread, which is made up by one of the widest.
        widest = (rates * (1 - rates)).sum(axis=1)
        seen = ratio(members @ ((chances - rates[y]) ** 2).sum(axis=1), totals)
        dispersion = (sizes @ seen + widest.sum() + 1e-9) / (sizes @ widest + 1e-9)
        rates[np.diag(totals == 0)] = 1
        return ErrorRates(sparse.csr_matrix(rates), sizes, min(dispersion, 1))

    @property
    def is_measured(self) -> Array:
        """Whether each label has enough held-out texts to correct its share by, shape (n_labels,)."""
        sizes = self.sizes[: self.rates.shape[1]]
        return (sizes >= _MEASURED) & (sizes < _COUNTLESS)

    @property
    def of_tags(self) -> bool:
        return bool(self.rates.shape[0] > self.rates.shape[1])

    def false_rates(self, raw: Array, start: Array) -> tuple[Array, Array]:
        """How often each label is given to texts that lack it, and how many held-out texts say so.

        For classes that depends on the mix, which is moved from `start` towards the answers' `raw` shares by
        a few steps of expectation-maximisation.
        """
        n_labels, shares = raw.shape[1], start + 1e-9
        if self.of_tags:
            return self.rates.diagonal(-n_labels), self.sizes[n_labels:]
        for _ in range(_ROUGH_STEPS):
            shares = shares * (self.rates @ ratio(raw, shares @ self.rates).T).T + 1e-9
        parts = shares, shares**2 / np.maximum(self.sizes, 1)
        others, squares = (part @ np.ones((n_labels, 1)) - part for part in parts)
        given = shares @ self.rates - shares * self.rates.diagonal()
        return ratio(given, others).clip(0, 1), np.minimum(others**2 / np.maximum(squares, 1e-40), _COUNTLESS)


def estimate_mix(
    errors: ErrorRates,
    answers: Array,
    n_texts: Array,
    expected: Tallied | None = None,
    random: Tallied | None = None,
) -> MixEstimate:
    """The shares in each set of texts, from how many got each label, (n_sets, n_labels), and the sets' sizes.

    The shares are drawn towards those of `expected`, which may or may not be a fair sample of these texts, or
    else towards the answers' own. `random` is known to be a fair sample. The intervals owe nothing to
    `expected`: they hold every share that the answers and the random texts do not rule out.

    >>> table = Confusion.recorded([(0, 0, 900), (0, 1, 100), (1, 0, 300), (1, 1, 700)])
    >>> mix = estimate_mix(ErrorRates.of(table), np.array([[4500, 5500]]), np.array([10_000]))
    >>> [part[0, 1].round(2).item() for part in mix]
    [0.75, 0.71, 0.79]
    """
    n_parts = max(min(answers.size // _SHARES_AT_ONCE, len(answers)), 1)
    parts = zip(np.array_split(answers, n_parts), np.array_split(n_texts[:, None], n_parts), strict=True)
    mixes = [_estimate(errors, *part, expected, random) for part in parts]
    return MixEstimate(*map(np.concatenate, zip(*mixes, strict=True)))


def _estimate(
    errors: ErrorRates, answers: Array, n_texts: Array, expected: Tallied | None, random: Tallied | None
) -> MixEstimate:
    raw, odds = ratio(answers, n_texts), np.ones(len(_SPREADS))
    if expected is None:
        # A correction is to be expected, so the answers count for no more than a few texts would.
        centre, variance = raw, np.ones(raw.shape[1])
    else:
        hits, misses = expected.hits + 0.5, expected.texts - expected.hits + 0.5
        centre, variance = np.broadcast_to(hits / (hits + misses), raw.shape), 1 / hits + 1 / misses
        if np.ptp(hits) <= 1 + hits.mean() / 10:
            odds = _SPREADS  # Someone chose as many of each, which is no reason to think them fair.

    deviance = _deviance(errors, raw, n_texts, centre, random)
    ends = np.multiply.outer([-_FARTHEST, _FARTHEST], np.ones(raw.shape))
    for points in (_COARSE, _COARSE, _COARSE, _COARSE, _FINE):
        grid = ends[0] + np.multiply.outer(points, ends[1] - ends[0])
        deviances = deviance(expit(grid))
        deviances -= deviances.min(axis=0)
        is_near, step = deviances <= _REACH**2, grid[1] - grid[0]
        ends = np.array(
            [grid[0] + step * (is_near.argmax(0) - 1), grid[-1] - step * (is_near[::-1].argmax(0) - 1)]
        )
        ends = ends.clip(-_FARTHEST, _FARTHEST)
    means, evidence = _posteriors(grid, deviances, logit(centre).clip(-_FARTHEST, _FARTHEST), variance)
    # The labels choose the spread together. The shares of classes add up to 1, so the last says nothing new.
    support = evidence.sum(axis=2, keepdims=True) * (1 if errors.of_tags else 1 - 1 / raw.shape[1])
    support = softmax(support + np.log(odds + 1e-6)[:, None, None], axis=0)
    shares = (support * means).sum(axis=0)
    if expected is None:
        shares = np.where(errors.is_measured.any() & (raw > 0), shares, raw)
    if not errors.of_tags:
        shares = ratio(shares, shares.sum(axis=1, keepdims=True))
    low, high = expit(_interval(grid, deviances)).round(6)
    shares = shares.round(6) if expected is None else shares.clip(1e-6, 1 - 1e-6)
    return MixEstimate(shares, np.minimum(low, shares), np.maximum(high, shares))


def _deviance(
    errors: ErrorRates, raw: Array, n_texts: Array, start: Array, random: Tallied | None
) -> Callable[[Array], Array]:
    """A function from each label's share to minus twice its log-likelihood.

    The gap between the answers and those that a share would bring is measured in its own standard error, as
    in Fieller's interval. That joins the reaches of three Wilson intervals, as in Newcombe's.
    """

    def reaches(rate: Array, size: Array) -> Array:
        return ((wilson(rate, size / errors.dispersion) - rate) / Z) ** 2

    recall, (false, n_false) = errors.rates.diagonal(), errors.false_rates(raw, start)
    # Answers that no share explains cast doubt on the rates, and must not narrow the interval.
    raw = raw.clip(np.minimum(false, recall), np.maximum(false, recall))
    of_raw, of_false = reaches(raw, n_texts), reaches(false, n_false)
    of_recall = reaches(recall, errors.sizes[: len(recall)])

    def deviance(share: Array) -> Array:
        gap = raw - false - share * (recall - false)
        over = of_raw[0] + share**2 * of_recall[1] + (1 - share) ** 2 * of_false[1]
        under = of_raw[1] + share**2 * of_recall[0] + (1 - share) ** 2 * of_false[0]
        total = gap**2 / (np.where(gap > 0, over, under) + 1e-15) * (n_texts > 0)
        if random is not None:
            total -= 2 * (random.hits * np.log(share) + (random.texts - random.hits) * np.log1p(-share))
        return total

    return deviance


def _interval(grid: Array, deviances: Array) -> Array:
    """The least and the greatest log-odds that are not ruled out, shape (2, n_sets, n_labels)."""
    ends = []
    for points, heights in ((grid, deviances), (grid[::-1], deviances[::-1])):
        first = (heights <= Z**2).argmax(axis=0)
        pair = np.array([first, np.maximum(first - 1, 0)])
        inner, outer = np.take_along_axis(points, pair, axis=0)
        below, above = np.sqrt(np.take_along_axis(heights, pair, axis=0))
        ends.append(inner + (outer - inner) * ratio(Z - below, above - below))
    return np.array(ends)


def _posteriors(grid: Array, deviances: Array, centre: Array, variance: Array) -> tuple[Array, Array]:
    """The mean shares and the log of their evidence, under a normal prior on the log-odds with each spread.

    Both have shape (n_spreads, n_sets, n_labels).
    """
    likelihood, shares, step = np.exp(-deviances / 2), expit(grid), grid[1] - grid[0]
    means, evidence = [], []
    for spread in _SPREADS:
        # No prior may be so narrow that it falls between the grid's points.
        width = np.maximum(variance + spread**2, step**2 / 2)
        distances = (grid - centre) ** 2 / (2 * width)
        nearest = distances.min(axis=0)
        posterior = likelihood * np.exp(nearest - distances) + 1e-300
        means.append((posterior * shares).sum(axis=0) / posterior.sum(axis=0))
        evidence.append(np.log(posterior.sum(axis=0)) - nearest - np.log(width) / 2)
    return np.array(means), np.array(evidence)
