"""Set the rule for "none of these" on held-out texts."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from termsift.core.arrays import Array
from termsift.core.errors import TermsiftError
from termsift.learn.corpus import Corpus
from termsift.learn.cross_validation import FoldPlan
from termsift.learn.settings import Settings
from termsift.model.model import Model
from termsift.model.out_of_scope import OutOfScope
from termsift.model.training_record import Tradeoff

# A unit is known if so many texts hold it. The commonest are kept, to bound the size of the file.
_KNOWN_TEXTS = 2
_MOST_WORDS = 10_000
_SMOOTHING = 0.5
_POWER = 1.0
# Those that examples of out-of-scope texts may choose from.
_POWERS = (0.25, 0.5, 1.0, 2.0, 4.0)
_FEW_EXAMPLES = 20
_REPORTED_RATES = (0.01, 0.02, 0.05, 0.1, 0.2)
# A text with no known unit has a fit of 0, and is turned away whatever the rate.
_LEAST_THRESHOLD = 1e-6


class ScopeFit(NamedTuple):
    rule: OutOfScope
    turned_away: Array  # (n_rows,): whether the rule turns away each row of the corpus, held out
    tradeoffs: list[Tradeoff]


def fit_scope(model: Model, corpus: Corpus, settings: Settings, rows: Array, confidence: Array) -> ScopeFit:
    """The rule that turns away the wanted share of these `rows`, which were predicted with this `confidence`.

    The model knows the words of the whole corpus, but each row is judged by those of the other folds.
    """
    if type(settings.other) is not type(corpus.classes[0]):
        raise TermsiftError(
            f"`other=` is {settings.other!r}, which is not of the type of the classes. Convert it."
        )
    holds = corpus.vocabulary.found.stream.unit_counts().copy()
    holds.sum_duplicates()
    holds.data[:] = 1

    def rule_from(seen: Array) -> OutOfScope:
        texts, spellings = seen.astype(np.int32) @ holds, corpus.vocabulary.found.stream.spellings
        known = np.flatnonzero((texts >= _KNOWN_TEXTS) & corpus.vocabulary.may_be_named)
        known = np.sort(known[np.argsort(-texts[known], kind="stable")[:_MOST_WORDS]])
        idf = np.log((seen.sum() + 1) / (np.append(texts[known], 0) + 0.5)).round(1).tolist()
        return OutOfScope(
            settings.other,
            0.0,
            _POWER,
            _SMOOTHING,
            idf[-1],
            dict(zip([spellings[unit] for unit in known], idf, strict=False)),
        )

    def familiarity(rule: OutOfScope, texts: list[str]) -> Array:
        scored = model.replace(other=replace(rule, power=1.0)).score_texts(texts)
        return scored.fit / scored.probabilities.max(axis=1)

    familiar, folds = np.empty(len(rows)), FoldPlan.usual(corpus, settings.random_state).folds
    for fold in np.unique(folds[rows]):
        texts = [corpus.sample.texts[row] for row in rows[folds[rows] == fold]]
        familiar[folds[rows] == fold] = familiarity(rule_from(folds != fold), texts)
    rule, weights, examples = rule_from(corpus.everything), corpus.score_weights[rows], corpus.outside_texts
    outside = model.score_texts(examples).confidence, familiarity(rule, examples)

    def at_rate(rule: OutOfScope, rate: float) -> OutOfScope:
        level = np.quantile(rule.fit_of(confidence, familiar), rate, weights=weights, method="inverted_cdf")
        return replace(rule, threshold=max(float(f"{level * (1 - 1e-4):.5g}"), _LEAST_THRESHOLD))

    def tradeoff(rule: OutOfScope) -> Tradeoff:
        given_up = np.average(rule.fit_of(confidence, familiar) < rule.threshold, weights=weights)
        caught = round(float((rule.fit_of(*outside) < rule.threshold).mean()), 4) if examples else None
        return Tradeoff(round(float(given_up), 4), caught)

    rules = [
        at_rate(replace(rule, power=power), settings.other_rate)
        for power in (_POWERS if len(examples) >= _FEW_EXAMPLES else [_POWER])
    ]
    rule = max(rules, key=lambda rule: (tradeoff(rule).caught or 0, rule.power == _POWER))
    tradeoffs = [tradeoff(at_rate(rule, rate)) for rate in sorted({*_REPORTED_RATES, settings.other_rate})]
    turned_away = np.zeros(len(corpus.y), bool)
    turned_away[rows] = rule.fit_of(confidence, familiar) < rule.threshold
    return ScopeFit(rule, turned_away, list(dict.fromkeys(tradeoffs)))
