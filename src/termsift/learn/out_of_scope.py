"""Set the rule for "none of these" on held-out texts. Its examples, if any, have been learnt as a class."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logsumexp

from termsift.core.arrays import Array, softmax
from termsift.core.errors import TermsiftError
from termsift.data.labels import position_among, typed_like
from termsift.learn.corpus import Corpus
from termsift.learn.cross_validation import FoldPlan
from termsift.learn.settings import Settings
from termsift.model.model import Model
from termsift.model.out_of_scope import Learnt, OutOfScope
from termsift.model.term_weights import TermWeights
from termsift.model.training_record import Tradeoff

# A unit is known if so many texts hold it. The commonest are kept, to bound the size of the file.
_KNOWN_TEXTS = 2
_MOST_WORDS = 10_000
_SMOOTHING = 0.5
_POWER = 3.0
_SLIPS = 1
# The examples' score is lowered by this, which leaves more of the rate for texts that are like nothing.
_HANDICAP = 1.0
_REPORTED_RATES = (0.01, 0.02, 0.05, 0.1, 0.2)
# A text with no known unit has no odds at all. It is turned away whatever the rate, and cannot set a level.
_LEAST_LOG_ODDS = -30.0


class ScopeFit(NamedTuple):
    """A model with its rule, and its held-out answers, shape (n_rows,), for the rows that set that."""

    model: Model
    nearest: Array  # each row's likeliest class
    turned_away: Array
    confidence: Array


def fit_scope(model: Model, corpus: Corpus, settings: Settings, rows: Array, scores: Array) -> ScopeFit:
    """The model with a rule that turns away the wanted share of those `rows` that belong to a class.

    `scores` are theirs, held out, for all of the corpus's classes. That of the examples leaves `classes_`.
    """
    assert settings.other is not None
    other = typed_like(corpus.classes, settings.other)
    if type(other) is not type(corpus.classes[0]):
        raise TermsiftError(
            f"`other=` is {settings.other!r}, which is not of the type of the classes. Convert it."
        )
    k, learnt = position_among(corpus.classes, settings.other), np.full(len(rows), -np.inf)
    belongs = corpus.everything if k is None else corpus.y != k
    if k is not None:
        scores, learnt = np.delete(scores, k, axis=1), scores[:, k] - _HANDICAP

    # The model knows the words of the whole corpus, but each row is judged by those of the other folds.
    words, folds = _Words(corpus), FoldPlan.usual(corpus, settings.random_state).folds
    familiarity = np.empty(len(rows))
    for fold in np.unique(folds[rows]):
        is_hidden = folds[rows] == fold
        familiarity[is_hidden] = words.familiarity(belongs & (folds != fold), rows[is_hidden])
    log_odds = _log_odds(scores.astype(float), learnt, familiarity)
    inside, weights = belongs[rows], corpus.score_weights[rows]
    if not inside.any():
        raise TermsiftError(
            f"All the texts that the model is for seem to be {settings.other!r}. Label some that are not."
        )

    def level_at(rate: float) -> float:
        """The log-odds that this share of the rows in scope are under."""
        level = np.quantile(log_odds[inside], rate, weights=weights[inside], method="inverted_cdf")
        return round(max(float(level), _LEAST_LOG_ODDS) - 1e-3, 4)

    def share_under(level: float, among: Array) -> float:
        return round(float(np.average(log_odds[among] < level, weights=weights[among])), 4)

    tradeoffs = [
        Tradeoff(share_under(level, inside), None if inside.all() else share_under(level, ~inside))
        for level in map(level_at, sorted({*_REPORTED_RATES, settings.other_rate}))
    ]
    # The odds are even at the level, so a text that is only just turned away has a confidence of a half.
    level, (known, unknown_idf) = level_at(settings.other_rate), words.listed(belongs)
    rule = OutOfScope(other, 0.5, _POWER, _SMOOTHING, unknown_idf, known, _SLIPS, level)
    model = model.replace(other=rule) if k is None else _with_class_as_rule(model, k, rule, level - _HANDICAP)
    turned_away = log_odds < level
    return ScopeFit(
        model.recording(tradeoffs=list(dict.fromkeys(tradeoffs))).sealed(),
        scores.argmax(axis=1),
        turned_away,
        np.where(turned_away, expit(level - log_odds), softmax(scores).max(axis=1)),
    )


def _log_odds(scores: Array, learnt: Array, familiarity: Array) -> Array:
    """The log-odds of each text's fit, before the rule's offset."""
    with np.errstate(divide="ignore"):
        support = logsumexp(scores, axis=1) + _POWER * np.log(familiarity)
    return support - np.logaddexp(scores.mean(axis=1), learnt)


def _with_class_as_rule(model: Model, k: int, rule: OutOfScope, shift: float) -> Model:
    """The model with class k as the `learnt` part of the rule, where its score is moved by `shift`."""
    cells, priors = model.sparse_weights, np.delete(model.priors_, k)
    is_own, terms = cells.classes == k, cells.terms
    learnt = Learnt(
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


class _Words:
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

    def familiarity(self, seen: Array, rows: Array) -> Array:
        """The familiarity of the rows at these positions, from 0 to 1."""
        known, idf, unknown_idf = self._known(seen)
        counts = self._counts[rows][:, known]
        n_unknown = np.maximum(self._stream.lengths[rows] - counts @ np.ones(len(known)) - _SLIPS, 0)
        return counts @ idf / (counts @ idf + n_unknown * unknown_idf + _SMOOTHING)

    def _known(self, seen: Array) -> tuple[Array, Array, float]:
        texts = self._counts[seen].getnnz(axis=0)
        known = np.flatnonzero((texts >= _KNOWN_TEXTS) & self._vocabulary.may_be_named)
        known = np.sort(known[np.argsort(-texts[known], kind="stable")[:_MOST_WORDS]])
        idf = np.log((seen.sum() + 1) / (np.append(texts[known], 0) + 0.5)).round(1)
        return known, idf[:-1], float(idf[-1])
