"""Set the rule for "none of these" on held-out texts. Its examples, if any, have been learnt as a class."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logsumexp

from termsift.core.arrays import Array, Label, softmax
from termsift.core.errors import TermsiftError
from termsift.data.labels import position_among, typed_like
from termsift.model.model import Model
from termsift.model.out_of_scope import OutOfScope, OutOfScopeClass
from termsift.model.term_weights import TermWeights
from termsift.model.training_record import Tradeoff
from termsift.training.features.corpus import Corpus
from termsift.training.settings import Settings
from termsift.training.validation.folds import FoldPlan

# The share of in-scope texts that is rejected, unless the user sets one.
_USUAL_RATE = 0.05
# A unit is known if this many texts contain it. The commonest are kept, to bound the size of the file.
_KNOWN_TEXTS = 2
_MOST_WORDS = 10_000
# These three are parameters of `OutOfScope`.
_SMOOTHING = 0.5
_POWER = 3.0
_TYPOS = 1
_REPORTED_RATES = (0.01, 0.02, 0.05, 0.1, 0.2)
# A text with no known unit has no odds at all. It is rejected whatever the rate, and cannot set a threshold.
_LEAST_LOG_ODDS = -30.0


class ScopeFit(NamedTuple):
    """A model with its rule, and its held-out answers, shape (n_rows,), for the rows that set that."""

    model: Model
    best_class: Array
    is_rejected: Array
    confidence: Array


def fit_scope(model: Model, corpus: Corpus, settings: Settings, rows: Array, scores: Array) -> ScopeFit:
    """The model with a rule that rejects the wanted share of those `rows` that belong to a class.

    `scores` are theirs, held out, for all of the corpus's classes. That of the examples leaves `classes_`.
    """
    other = _other_label(corpus, settings)
    k = position_among(corpus.classes, settings.other)
    belongs = corpus.everything if k is None else corpus.y != k
    is_in_scope, weights = belongs[rows], corpus.score_weights[rows]
    if not is_in_scope.any():
        raise TermsiftError(
            f"All the texts that the model is for seem to be {settings.other!r}. Label some that are not."
        )
    class_scores = scores if k is None else np.delete(scores, k, axis=1)
    example_scores = np.full(len(rows), -np.inf) if k is None else scores[:, k]
    words = _KnownWords(corpus)
    familiarity = words.held_out_familiarity(
        belongs, rows, FoldPlan.usual(corpus, settings.random_state).folds
    )
    log_odds = _log_odds(class_scores.astype(float), example_scores, familiarity)

    def threshold_at(rate: float) -> float:
        """The log-odds that this share of the rows in scope are under."""
        quantile = np.quantile(
            log_odds[is_in_scope], rate, weights=weights[is_in_scope], method="inverted_cdf"
        )
        return round(max(float(quantile), _LEAST_LOG_ODDS) - 1e-3, 4)

    def share_of(is_counted: Array, among: Array) -> float:
        return round(float(np.average(is_counted[among], weights=weights[among])), 4)

    rate = settings.other_rate
    if rate is None:
        # Examples take what they would as an ordinary class, and unfamiliar texts the usual rate on top.
        taken_by_examples = share_of(example_scores > class_scores.max(axis=1), among=is_in_scope)
        rate = min(_USUAL_RATE + taken_by_examples, 1)
    tradeoffs = []
    for threshold in map(threshold_at, sorted({*_REPORTED_RATES, rate})):
        caught = None if is_in_scope.all() else share_of(log_odds < threshold, among=~is_in_scope)
        tradeoffs.append(Tradeoff(share_of(log_odds < threshold, among=is_in_scope), caught))

    # The odds are even at the threshold, so a text that is only just rejected has a confidence of a half.
    threshold = threshold_at(rate)
    known_idf, unknown_idf = words.listed(belongs)
    rule = OutOfScope(other, 0.5, _POWER, _SMOOTHING, unknown_idf, known_idf, _TYPOS, threshold)
    model = model.replace(other=rule) if k is None else _with_class_as_rule(model, k, rule, threshold)
    is_rejected = log_odds < threshold
    return ScopeFit(
        model.recording(tradeoffs=list(dict.fromkeys(tradeoffs))).sealed(),
        class_scores.argmax(axis=1),
        is_rejected,
        np.where(is_rejected, expit(threshold - log_odds), softmax(class_scores).max(axis=1)),
    )


def _other_label(corpus: Corpus, settings: Settings) -> Label:
    assert settings.other is not None
    other = typed_like(corpus.classes, settings.other)
    if type(other) is not type(corpus.classes[0]):
        raise TermsiftError(
            f"`other=` is {settings.other!r}, which is not of the type of the classes. Convert it."
        )
    return other


def _log_odds(scores: Array, example_scores: Array, familiarity: Array) -> Array:
    """The log-odds of each text's fit, before the rule's offset."""
    with np.errstate(divide="ignore"):
        support = logsumexp(scores, axis=1) + _POWER * np.log(familiarity)
    return support - np.logaddexp(scores.mean(axis=1), example_scores)


def _with_class_as_rule(model: Model, k: int, rule: OutOfScope, shift: float) -> Model:
    """The model with class k as the `learnt` part of the rule, where its score is moved by `shift`."""
    cells, priors = model.sparse_weights, np.delete(model.priors_, k)
    is_own, terms = cells.classes == k, cells.terms
    learnt = OutOfScopeClass(
        round(float(model.bias_[k]) + shift, 4),
        round(float(np.log(model.priors_[k] / priors.sum())) + shift, 4),
        {
            model.terms_[term]: float(weight)
            for term, weight in zip(terms[is_own], cells.values[is_own], strict=True)
        },
    )
    kept = terms[~is_own], (cells.classes - (cells.classes > k))[~is_own], cells.values[~is_own]
    return model.replace(
        classes=np.delete(model.classes_, k).tolist(),
        weights=TermWeights.of_cells(*kept, len(model.terms_), len(priors)),
        bias=np.delete(model.bias_, k),
        priors=[float(f"{prior:.8g}") for prior in priors / priors.sum()],
        other=replace(rule, learnt=learnt),
    )


class _KnownWords:
    """The units of a corpus, as a rule knows them that has met only the rows in a mask, `seen`."""

    def __init__(self, corpus: Corpus) -> None:
        self._vocabulary, self._stream = corpus.vocabulary, corpus.vocabulary.found.stream
        self._counts = self._stream.unit_counts().tocsr(copy=True)
        self._counts.sum_duplicates()

    def listed(self, seen: Array) -> tuple[dict[str, float], float]:
        """The idf of each known unit, and that of any other."""
        known, idf, unknown_idf = self._known(seen)
        units = [self._stream.spellings[unit] for unit in known]
        return dict(zip(units, idf.tolist(), strict=True)), unknown_idf

    def held_out_familiarity(self, seen: Array, rows: Array, folds: Array) -> Array:
        """The familiarity of the rows at these positions, each by the words of the other folds."""
        familiarity = np.empty(len(rows))
        for fold in np.unique(folds[rows]):
            is_hidden = folds[rows] == fold
            familiarity[is_hidden] = self._familiarity(seen & (folds != fold), rows[is_hidden])
        return familiarity

    def _familiarity(self, seen: Array, rows: Array) -> Array:
        """The familiarity of the rows at these positions, from 0 to 1."""
        known, idf, unknown_idf = self._known(seen)
        counts = self._counts[rows][:, known]
        n_unknown = np.maximum(self._stream.lengths[rows] - counts @ np.ones(len(known)) - _TYPOS, 0)
        known_idf = counts @ idf
        return known_idf / (known_idf + n_unknown * unknown_idf + _SMOOTHING)

    def _known(self, seen: Array) -> tuple[Array, Array, float]:
        """The numbers of the known units, their idf, and the idf of any other unit."""
        texts = self._counts[seen].getnnz(axis=0)
        known = np.flatnonzero((texts >= _KNOWN_TEXTS) & self._vocabulary.may_be_named)
        known = np.sort(known[np.argsort(-texts[known], kind="stable")[:_MOST_WORDS]])
        idf = np.log((seen.sum() + 1) / (np.append(texts[known], 0) + 0.5)).round(1)
        return known, idf[:-1], float(idf[-1])
