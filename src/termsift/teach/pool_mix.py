"""Make labelled rows stand for the texts that a model is for, however they were chosen.

People label as many of each class, or only mistakes and doubts. So the rows are reweighted: between classes
to the pool's estimated mix, and within them to be as hard as the rows that were drawn at random.
"""

from typing import Any

import numpy as np
from scipy.special import chdtrc

from termsift.core.arrays import Array
from termsift.data.provenance import drawn_by_key
from termsift.learn.corpus import Corpus
from termsift.learn.training_set import TrainingSet
from termsift.linear.metrics import Confusion
from termsift.linear.quantification import ErrorRates, MixEstimate, Tallied, estimate_mix
from termsift.linear.reweighting import as_hard_as_random, at_mix
from termsift.linear.statistics import ALPHA, ratio
from termsift.teach.class_mix import chances_at, mix_by_scores
from termsift.teach.few_labels import Guesser

# More unlabelled texts than this would not narrow what the labels leave in doubt.
_ENOUGH_TEXTS = 5000
# Chosen rows say something even where hardly any are random.
_MOST_EFFECT = 4.0


class PoolMix:
    """The mix of the pool's classes or tags. With no `guesser`, only random rows can tell it.

    `seen` is always a mask of the labelled rows that an estimate may be measured on.
    """

    def __init__(self, data: TrainingSet, guesser: Guesser | None) -> None:
        self._labelled = labelled = data.corpus
        self._is_random = _random_rows(labelled)
        self._weights = labelled.score_weights / labelled.score_weights.mean()
        self._truth = labelled.truth
        self._known = None if labelled.unknown is None else ~labelled.unknown
        self._estimates: dict[bytes, MixEstimate] = {}
        self._scores: Array | None = None
        # A labelled text that stands among the unlabelled ones is still one of those that the model is for.
        is_among = np.isin(labelled.rows.keys, data.unlabelled.rows.keys)
        in_pool = np.append(is_among, np.ones(len(data.pool.texts), bool))
        self._pool = np.flatnonzero(in_pool)[np.argsort(data.rows.keys[in_pool])[:_ENOUGH_TEXTS]]
        if guesser and not self._is_random.all():
            self._scores = guesser.held_out_scores()
            if labelled.membership is None:
                # Scores that have learnt from the pool are sharper, but lean towards their guesses' mix.
                rough = self._estimate(labelled.everything).shares
                self._scores = self._scores + guesser.taught_scores(rough)
        self.is_unlike = self._differs_from_labels()
        self.is_reweighted = self.is_unlike or 0 < self._is_random.sum() < len(self._is_random)
        self.corpus = _PoolCorpus(labelled, self) if self.is_reweighted else labelled

    def shares(self, seen: Array) -> Array | None:
        """Each label's share of the pool, or None where the labels may be taken for a fair sample of it."""
        return self._mix(seen).shares if self.is_reweighted else None

    def reweighted(self, weights: Array, seen: Array) -> Array:
        """The labelled rows' weights, moved so that the rows `seen` are in the pool's mix."""
        return at_mix(self._truth, weights, self._mix(seen).shares, seen, self._known)

    def scoring_weights(self, rows: Array, merits: Array) -> Array:
        """The weights to score these rows by. `merits` says how often each is answered rightly."""
        weights, labelled = self.corpus.score_weights[rows], self._labelled
        strata = labelled.y[rows] * (labelled.membership is None)
        return as_hard_as_random(strata, weights, merits, self._is_random[rows])

    @property
    def design_effect(self) -> float:
        """How many times fewer rows a score rests on than it has, since only random ones vouch for it."""
        n_random = self._is_random.sum()
        return min(len(self._is_random) / n_random, _MOST_EFFECT) if n_random else 1.0

    def record(self) -> dict[str, Any]:
        """Its part of `Training.teaching`, which is empty where the labels are taken as they are."""
        if not self.is_reweighted:
            return {}
        everything = self._labelled.everything
        figures = self._mix(everything)._asdict() | {"labelled": self._tally(everything).shares}
        mix = {name: part.round(4).tolist() for name, part in figures.items()}
        n_texts = 0 if self._scores is None else len(self._pool)
        evidence = {"random_texts": int(self._is_random.sum()), "unlabelled_texts": n_texts}
        return {"mix": mix | evidence | {"is_unlike": self.is_unlike}}

    def _differs_from_labels(self) -> bool:
        """Whether a fair sample would seldom lie as far from the estimate, by Pearson's test."""
        if self._is_random.all() or (self._scores is None and not self._is_random.any()):
            return False
        everything, are_tags = self._labelled.everything, self._truth.ndim == 2
        (hits, texts), shares = self._tally(everything), self._mix(everything).shares
        variances = texts * shares * (1 - shares * are_tags)
        statistic = ratio((hits - texts * shares) ** 2, variances).sum()
        return bool(chdtrc(len(hits) - (not are_tags), statistic) < ALPHA)

    def _mix(self, seen: Array) -> MixEstimate:
        if (key := seen.tobytes()) not in self._estimates:
            self._estimates[key] = self._estimate(seen)
        return self._estimates[key]

    def _estimate(self, seen: Array) -> MixEstimate:
        expected, random = self._tally(seen), self._tally(seen & self._is_random)
        rows, n_labels = np.flatnonzero(seen), len(expected.hits)
        truth, weights = self._truth[rows], self._weights[rows]
        if self._scores is None:
            errors = ErrorRates.of(Confusion.of(truth, truth, n_labels=n_labels))
            answers = np.zeros((0, n_labels))
        elif truth.ndim == 2:
            known = None if self._known is None else self._known[rows]
            errors = ErrorRates.of(Confusion.of(truth, self._scores[rows] > 0.5, weights, known))
            answers = self._scores[self._pool]
        else:
            held_out, pool = self._scores[rows], self._scores[self._pool]
            merits = chances_at(held_out, pool, expected.hits + 0.5)[0][np.arange(len(rows)), truth]
            weights = as_hard_as_random(truth, weights, merits, self._is_random[rows])
            return mix_by_scores(held_out, truth, weights, pool, np.ones(len(pool)), expected, random)
        mix = estimate_mix(errors, answers.sum(axis=0)[None], np.array([len(answers)]), expected, random)
        return MixEstimate(*(part[0] for part in mix))

    def _tally(self, rows: Array) -> Tallied:
        return Tallied.of(self._truth, self._weights * rows, len(self._labelled.classes), self._known)


class _PoolCorpus(Corpus):
    """Labelled rows that are fitted as they are, but whose priors, boundaries and scores are the pool's."""

    def __init__(self, labelled: Corpus, mix: PoolMix) -> None:
        super().__init__(labelled.sample, labelled.vocabulary, labelled.unsampled)
        self._mix = mix
        self.score_weights = mix.reweighted(self.score_weights, self.everything)

    def priors(self, rows: Array, damped: bool = False) -> Array:
        shares = self._mix.shares(rows)
        assert shares is not None
        return shares

    def choosing_weights(self, known: Array) -> Array:
        return self._mix.reweighted(self.weights, known)


def _random_rows(labelled: Corpus) -> Array:
    """A mask of the rows that a store, or else their own keys, show to have been drawn at random."""
    # Our own sample of a large file has the lowest keys too.
    if labelled.sample.provenance or not labelled.sample.is_whole:
        return labelled.is_random
    return drawn_by_key(labelled.rows.keys)
