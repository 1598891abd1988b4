"""Adapted naive Bayes (Tan and Cheng 2009), as published or with the class mix held."""

from dataclasses import dataclass, fields, replace
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from termsift.core import progress
from termsift.core.arrays import Array, Matrix, softmax, with_data
from termsift.core.errors import TermsiftError
from termsift.learn.corpus import Corpus
from termsift.learn.cross_validation import FoldPlan, HeldOut
from termsift.learn.parameters import BayesParameters
from termsift.learn.supervised import counts_to_try
from termsift.learn.training_set import TrainingSet
from termsift.linear.svm import LinearWeights
from termsift.model.model import Model
from termsift.model.weighting import Weighting
from termsift.select.candidates import rank_candidates
from termsift.select.tally import Tally
from termsift.teach.boundaries import offsets_for
from termsift.teach.domains import source_labels
from termsift.teach.target_mix import TargetMix
from termsift.text.inputs import as_words
from termsift.text.matching import Matcher

_SMALLEST_DELTA = 0.001
# Once the source has faded out, a few labels can swing to and fro for ever.
_MAX_FURTHER_STEPS = 50
# "auto" keeps the fewest terms that give this share of the labels that all terms give.
_FAITHFUL = 0.97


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
    """Frequently co-occurring entropy, from how many texts of each domain hold each term.

    >>> fce(np.array([50, 90, 1]), 100, np.array([50, 10, 1]), 100, alpha=0.0001, beta=1).round(2).tolist()
    [-1.39, -3.0, -9.21]
    """
    source = (in_source + alpha) / (n_source + 2 * alpha)
    target = (in_target + alpha) / (n_target + 2 * alpha)
    return np.log(source) + np.log(target) - np.log(abs(source - target) + beta)


class _BayesTable(NamedTuple):
    uses: Array  # terms by classes
    texts: Array  # of each class

    @staticmethod
    def of(counts: Matrix, beliefs: Array) -> "_BayesTable":
        return _BayesTable((counts.T @ sparse.csr_matrix(beliefs)).toarray(), beliefs.sum(axis=0))

    def plus(self, other: "_BayesTable", own_share: float = 1, other_share: float = 1) -> "_BayesTable":
        return _BayesTable(
            *(own_share * own + other_share * more for own, more in zip(self, other, strict=True))
        )

    @property
    def priors(self) -> Array:
        """A class that has lost every text keeps a trace, so that its log is finite."""
        sizes = np.maximum(self.texts, 0.1)
        return sizes / sizes.sum()


class AdaptedBayes:
    """With no `estimate` it is the published form: raw counts, and labels free to take any mix."""

    def __init__(self, data: TrainingSet, estimate: TargetMix | None, options: BayesOptions) -> None:
        self._data, self._estimate, self._options = data, estimate, options
        self._rows, settings = data.pool.rows, data.settings
        own = [] if isinstance(options.general_terms, int) else settings.rules.as_terms(options.general_terms)
        is_banned = settings.rules_out(own)
        own = [term for term, banned in zip(own, is_banned, strict=True) if not banned]
        self._terms = list(dict.fromkeys([*data.vocabulary.spell(data.columns), *own]))

        counts = Matcher(self._terms, settings.rules).count(data.texts, settings.n_jobs)[0]
        self._weighting = Weighting("presence" if estimate else "count", None)
        counts = with_data(counts, self._weighting.of_counts(counts.data))
        self._source, self._target = counts[: data.n_labelled], counts[data.n_labelled :]
        self._is_general = self._find_general(set(own))

    @property
    def general_terms(self) -> list[str]:
        return [self._terms[at] for at in np.flatnonzero(self._is_general)]

    def fit(self) -> tuple[Model, Corpus, Array]:
        """A draft model, all rows with their last labels, and the mix that it was held at or came to."""
        data, estimate, delta = self._data, self._estimate, self._options.delta
        certain = np.eye(len(data.classes))
        y, weights = source_labels(data)
        source = _BayesTable.of(self._source, certain[y] * weights[:, None])
        general = source._replace(uses=source.uses * self._is_general[:, None])
        mix = estimate.mix if estimate else None
        given = _BayesTable.of(self._target, certain[self._rows.y] * self._rows.is_labelled[:, None])
        beliefs = self._label(self._target, self._weigh(source.plus(given)), mix)

        n_fading = int(np.ceil(1 / delta - 1e-9))
        for step in range(1, n_fading + _MAX_FURTHER_STEPS + 1):
            progress.advance("Adapting", min(step, n_fading), n_fading)
            calls = beliefs.argmax(axis=1)
            share = min(delta * step, 1)
            table = general.plus(_BayesTable.of(self._target, beliefs), 1 - share, share)
            beliefs = self._label(self._target, self._weigh(table), mix)
            if step >= n_fading and (beliefs.argmax(axis=1) == calls).all():
                break
        corpus = data.with_guesses(np.append(y, beliefs.argmax(axis=1)), np.ones(len(data.texts)))
        return self._shrink(table, corpus, mix), corpus, table.priors if mix is None else mix

    def held_out(self, draft: Model, corpus: Corpus) -> HeldOut:
        """The target's texts, each scored by the draft's terms as the other folds' labels weigh them."""
        rows = np.arange(self._data.n_labelled, len(corpus.y))
        folds = FoldPlan.usual(corpus, self._data.settings.random_state).folds[rows]
        beliefs, parts = np.eye(len(corpus.classes))[corpus.y[rows]], []
        column_of = {term: column for column, term in enumerate(self._terms)}
        for fold in np.unique(folds):
            table = _BayesTable.of(self._target, beliefs * (folds != fold)[:, None])
            coef = self._weigh(table).coef[[column_of[term] for term in draft.terms_]]
            parts.append(HeldOut.of(draft.replace(weights=coef), corpus, rows[folds == fold]))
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

    def _weigh(self, table: _BayesTable) -> LinearWeights:
        """Log-likelihoods and log-priors, with add-one smoothing."""
        counts = table.uses
        if self._estimate:
            # Smoothing flattens a small class more than a large one, which then wins every rare term.
            mass = counts.sum(axis=0)
            counts = counts * (mass.mean() / np.maximum(mass, 1))
        return LinearWeights(np.log((counts + 1) / (counts.sum(axis=0) + len(counts))), np.log(table.priors))

    def _label(self, counts: Matrix, weights: LinearWeights, mix: Array | None) -> Array:
        """Each target text's membership of each class."""
        scores = counts @ weights.coef + weights.bias
        if mix is not None:
            scores += offsets_for(scores, mix, self._rows.counts)
        certain, labelled = np.eye(scores.shape[1]), self._rows.is_labelled
        beliefs = softmax(scores) if self._options.soft_labels else certain[scores.argmax(axis=1)]
        beliefs[labelled] = certain[self._rows.y[labelled]]
        return beliefs

    def _shrink(self, table: _BayesTable, corpus: Corpus, mix: Array | None) -> Model:
        """A model of the terms that say most about the final labels, with the weights that they have."""
        data, settings = self._data, self._data.settings
        calls, (coef, bias) = corpus.y[data.n_labelled :], self._weigh(table)
        coef = coef - coef.mean(axis=1, keepdims=True)
        counts = counts_to_try(corpus, replace(settings, learner="naive-bayes")) or []
        n_kept = len(settings.keep)
        tally = Tally.count(self._target[:, n_kept:], calls, len(data.classes), np.ones(len(calls)))
        ranked = np.concatenate([np.arange(n_kept), n_kept + rank_candidates(tally, counts[-1])])
        for count in counts:
            kept = ranked[:count]
            beliefs = self._label(self._target[:, kept], LinearWeights(coef[kept], bias), mix)
            if (beliefs.argmax(axis=1) == calls).mean() >= _FAITHFUL:
                break
        if mix is not None:
            bias = bias + offsets_for(self._target[:, kept] @ coef[kept] + bias, mix, self._rows.counts)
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
