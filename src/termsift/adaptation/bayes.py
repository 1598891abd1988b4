"""Adapted naive Bayes (Tan and Cheng 2009), as published or aligned with a class distribution."""

from dataclasses import dataclass, fields, replace
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from termsift.adaptation.class_distribution import alignment_offsets
from termsift.adaptation.domains import source_labels
from termsift.core import progress
from termsift.core.arrays import Array, Matrix, softmax, with_data
from termsift.core.errors import TermsiftError
from termsift.linear.svm import LinearWeights
from termsift.model.model import Model
from termsift.model.weighting import Weighting
from termsift.select.candidates import rank_candidates
from termsift.select.contingency import ContingencyTable
from termsift.text.inputs import as_words
from termsift.text.terms.matching import Matcher
from termsift.training.features.corpus import Corpus
from termsift.training.fitting.learner import Draft
from termsift.training.fitting.sizes import term_counts
from termsift.training.parameters import BayesParameters
from termsift.training.training_set import TrainingSet
from termsift.training.validation.folds import FoldPlan
from termsift.training.validation.held_out import HeldOut

_SMALLEST_DELTA = 0.001
# Once the source has faded out, a few labels can swing to and fro for ever.
_MAX_FURTHER_STEPS = 50
# "auto" keeps the fewest terms that give this share of the labels that all terms give.
_MIN_AGREEMENT = 0.97


@dataclass(eq=False)
class BayesOptions(BayesParameters):
    """The parameters in their checked form."""

    def __post_init__(self) -> None:
        for name in ("alpha", "beta", "delta"):
            value = getattr(self, name)
            if not isinstance(value, Real) or not 0 < float(value) < 1e100:
                raise TermsiftError(f"{name} must be a number above 0; got {value!r}.")
            setattr(self, name, float(value))
        if not _SMALLEST_DELTA <= self.delta <= 1:
            raise TermsiftError(f"delta must be from {_SMALLEST_DELTA} to 1; got {self.delta}.")
        is_count = isinstance(self.general_terms, Integral)
        self.general_terms = int(self.general_terms) if is_count else sorted(as_words(self.general_terms))
        if self.general_terms < 1 if is_count else not self.general_terms:
            raise TermsiftError("There must be at least one general term. Give a count, or a list of terms.")
        self.soft_labels = bool(self.soft_labels)
        self.hold_mix = bool(self.hold_mix)

    def changed(self) -> dict[str, Any]:
        """The options that are not at their default."""
        return {
            field.name: value
            for field in fields(self)
            if (value := getattr(self, field.name)) != field.default
        }


def fce(in_source: Array, n_source: int, in_target: Array, n_target: int, alpha: float, beta: float) -> Array:
    """Frequently co-occurring entropy, from how many texts of each domain contain each term.

    >>> fce(np.array([50, 90, 1]), 100, np.array([50, 10, 1]), 100, alpha=0.0001, beta=1).round(2).tolist()
    [-1.39, -3.0, -9.21]
    """
    source = (in_source + alpha) / (n_source + 2 * alpha)
    target = (in_target + alpha) / (n_target + 2 * alpha)
    return np.log(source) + np.log(target) - np.log(abs(source - target) + beta)


class _ClassCounts(NamedTuple):
    uses: Array  # terms by classes
    texts: Array  # of each class

    @staticmethod
    def of(counts: Matrix, memberships: Array) -> "_ClassCounts":
        return _ClassCounts((counts.T @ sparse.csr_matrix(memberships)).toarray(), memberships.sum(axis=0))

    def plus(self, other: "_ClassCounts", own_share: float = 1, other_share: float = 1) -> "_ClassCounts":
        return _ClassCounts(
            *(own_share * own + other_share * more for own, more in zip(self, other, strict=True))
        )

    @property
    def priors(self) -> Array:
        """A class that has lost every text keeps a trace, so that its log is finite."""
        sizes = np.maximum(self.texts, 0.1)
        return sizes / sizes.sum()


class AdaptedBayes:
    """Pseudo-labels and fits in one loop, whose labels follow the class distribution `shares`.

    With None it is the published form: raw counts, and labels free to take any distribution.
    """

    def __init__(self, data: TrainingSet, shares: Array | None, options: BayesOptions) -> None:
        self._data, self._shares, self._options = data, shares, options
        self._rows, settings = data.pool.rows, data.settings
        own = [] if isinstance(options.general_terms, int) else settings.rules.as_terms(options.general_terms)
        is_banned = settings.rules_out(own)
        own = [term for term, banned in zip(own, is_banned, strict=True) if not banned]
        self._terms = list(dict.fromkeys([*data.vocabulary.spell(data.columns), *own]))

        counts = Matcher(self._terms, settings.rules).count(data.texts, settings.n_jobs)[0]
        # Unlike an SVM's bias, that of naive Bayes holds for a text with only one term.
        self._weighting = Weighting("count" if shares is None else "presence", None, terms_for_bias=1)
        counts = with_data(counts, self._weighting.of_counts(counts.data))
        self._source, self._target = counts[: data.n_labelled], counts[data.n_labelled :]
        self._is_general = self._find_general(set(own))

    @property
    def general_terms(self) -> list[str]:
        return [self._terms[at] for at in np.flatnonzero(self._is_general)]

    def fit(self) -> tuple[Draft, Array]:
        """The uncalibrated model, and the class distribution that its labels were aligned with or came to."""
        data, delta = self._data, self._options.delta
        one_hot = np.eye(len(data.classes))
        y, weights = source_labels(data)
        source = _ClassCounts.of(self._source, one_hot[y] * weights[:, None])
        general = source._replace(uses=source.uses * self._is_general[:, None])
        given = _ClassCounts.of(self._target, one_hot[self._rows.y] * self._rows.is_labelled[:, None])
        memberships = self._label(self._target, self._log_probabilities(source.plus(given)))

        n_fading = int(np.ceil(1 / delta - 1e-9))
        for step in range(1, n_fading + _MAX_FURTHER_STEPS + 1):
            progress.advance("Adapting", min(step, n_fading), n_fading)
            predicted = memberships.argmax(axis=1)
            share = min(delta * step, 1)
            table = general.plus(_ClassCounts.of(self._target, memberships), 1 - share, share)
            memberships = self._label(self._target, self._log_probabilities(table))
            if step >= n_fading and (memberships.argmax(axis=1) == predicted).all():
                break
        corpus = data.with_pseudo_labels(np.append(y, memberships.argmax(axis=1)), np.ones(len(data.texts)))
        shares = table.priors if self._shares is None else self._shares
        return Draft(self._pruned_model(table, corpus), corpus), shares

    def held_out(self, draft: Draft) -> HeldOut:
        """The target's texts, each scored by the draft's terms as the other folds' labels weigh them."""
        model, corpus = draft
        rows = np.arange(self._data.n_labelled, len(corpus.y))
        folds = FoldPlan.usual(corpus, self._data.settings.random_state).folds[rows]
        memberships, parts = np.eye(len(corpus.classes))[corpus.y[rows]], []
        column_of = {term: column for column, term in enumerate(self._terms)}
        for fold in np.unique(folds):
            table = _ClassCounts.of(self._target, memberships * (folds != fold)[:, None])
            coef = self._log_probabilities(table).coef[[column_of[term] for term in model.terms_]]
            parts.append(HeldOut.of_model(model.replace(weights=coef), corpus, rows[folds == fold]))
        return HeldOut.joined(parts)

    def _find_general(self, own: set[str]) -> Array:
        options = self._options
        in_source, in_target = self._source.getnnz(axis=0), self._target.getnnz(axis=0)
        if isinstance(options.general_terms, int):
            sizes = self._source.shape[0], self._target.shape[0]
            scores = fce(in_source, sizes[0], in_target, sizes[1], options.alpha, options.beta)
            return np.isin(
                np.arange(len(scores)), np.argsort(-scores, kind="stable")[: options.general_terms]
            )
        is_general = np.array([term in own for term in self._terms])
        if not (is_general & (in_source > 0) & (in_target > 0)).any():
            raise TermsiftError(
                "None of the general terms occurs in both the source and the target. List others, or none."
            )
        return is_general

    def _log_probabilities(self, table: _ClassCounts) -> LinearWeights:
        """Log-likelihoods and log-priors, with add-one smoothing."""
        counts = table.uses
        if self._shares is not None:
            # Smoothing flattens a small class more than a large one, which then wins every rare term.
            mass = counts.sum(axis=0)
            counts = counts * (mass.mean() / np.maximum(mass, 1))
        return LinearWeights(np.log((counts + 1) / (counts.sum(axis=0) + len(counts))), np.log(table.priors))

    def _label(self, counts: Matrix, weights: LinearWeights) -> Array:
        """Each target text's membership of each class."""
        scores = counts @ weights.coef + weights.bias
        if self._shares is not None:
            scores += alignment_offsets(scores, self._shares, self._rows.counts)
        one_hot, labelled = np.eye(scores.shape[1]), self._rows.is_labelled
        memberships = softmax(scores) if self._options.soft_labels else one_hot[scores.argmax(axis=1)]
        memberships[labelled] = one_hot[self._rows.y[labelled]]
        return memberships

    def _pruned_model(self, table: _ClassCounts, corpus: Corpus) -> Model:
        """A model of the terms that say most about the final labels, with the weights that they have."""
        data, settings = self._data, self._data.settings
        predicted, (coef, bias) = corpus.y[data.n_labelled :], self._log_probabilities(table)
        coef = coef - coef.mean(axis=1, keepdims=True)
        counts = term_counts(corpus, replace(settings, learner="naive-bayes"))
        n_kept = len(settings.keep)
        contingency = ContingencyTable.count(
            self._target[:, n_kept:], predicted, len(data.classes), np.ones(len(predicted))
        )
        ranked = np.concatenate([np.arange(n_kept), n_kept + rank_candidates(contingency, counts[-1])])
        for count in counts:
            kept = ranked[:count]
            memberships = self._label(self._target[:, kept], LinearWeights(coef[kept], bias))
            if (memberships.argmax(axis=1) == predicted).mean() >= _MIN_AGREEMENT:
                break
        if self._shares is not None:
            scores = self._target[:, kept] @ coef[kept] + bias
            bias = bias + alignment_offsets(scores, self._shares, self._rows.counts)
        terms = [self._terms[at] for at in kept]
        return Model(
            data.classes,
            terms,
            coef[kept],
            bias,
            table.priors,
            rules=settings.rules,
            weighting=self._weighting,
        )
