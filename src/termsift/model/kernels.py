"""Kernels that go from a chunk's matches to its answers: the twins of `Scorer`, down to the order of sums.

`indptr`, `terms`, `counts` and `lengths` are the parts of `Matches`. The weights are `dense` or, if that has
no rows, `starts`, `classes` and `weights` of `TermWeights`. `values` has `value_of` for each count.
"""

import math

import numpy as np

from termsift.core.arrays import Array
from termsift.core.compiled import inline, kernel

# A pattern's mark is 1 if it is a term of the model, plus this if it is the phrase of an override.
PHRASE = 2**32

_u = np.uint64
_ONE = _u(1)
# Bounds on a text's fit decide only where rounding cannot matter.
_ROUNDING_MARGIN = 1e-9
# A difference that is under this share of the whole has lost too many digits.
_MIN_REMAINDER = 1e-3


@inline
def _scale(length: int, offset: float) -> float:
    return 1 / math.sqrt(length + offset) if offset else 1.0


@kernel
def _all_odds(sums: Array, scale: float, intercepts: Array, step: np.uint64, top: float) -> float:
    odds = 0.0
    for k in range(len(sums)):
        odds += math.exp(sums[k] * scale + intercepts[step, k] - top)
    return odds


@kernel
def _mean_score(sums: Array, scale: float, intercepts: Array, step: np.uint64) -> float:
    total = 0.0
    for k in range(len(sums)):
        total += sums[k] * scale + intercepts[step, k]
    return total / len(sums)


@inline
def _fit(familiar: float, top: float, odds: float, reference: float, example_score: float) -> float:
    """`odds` are those of all classes against the `top` score. `reference` is NaN if there is no offset."""
    if math.isnan(reference):
        return 1 / odds * familiar
    most = max(top, reference, example_score)
    support = familiar * odds * math.exp(top - most)
    return (
        support / (support + (math.exp(reference - most) + math.exp(example_score - most)))
        if support
        else 0.0
    )


@kernel
def score(
    indptr: Array,
    terms: Array,
    counts: Array,
    lengths: Array,
    values: Array,
    dense: Array,
    starts: Array,
    classes: Array,
    weights: Array,
    offset: float,
    intercepts: Array,
    by_intercept: Array,
    marks: Array,
    familiar: Array,
    threshold: float,
    rule_offset: float,
    learnt_weights: Array,
    learnt_intercepts: Array,
    odds_of: Array,
    keep: bool,
) -> tuple[Array, Array, Array, Array, Array]:
    """Each text's scores, the sum of its patterns' `marks`, its class, its top probability and its fit.

    Scores come only if told to `keep` them. Fits come only if `familiar` is not empty, and the class is then
    one past the last where the fit is under `threshold`. Without `keep`, any other fit may be too low.

    With sparse weights only the classes that a text touches are visited. The best of the rest come first in
    `by_intercept`, which sorts each row of `intercepts`. Their odds against that best are in `odds_of`, with
    each row's sum at its end. The top probability is exact but for its last digits, and comes only
    if `odds_of` has rows. Tags have no best class: `by_intercept` then has no rows, and none is sought.
    """
    n_texts, n_classes = len(lengths), intercepts.shape[1]
    scores = np.empty((n_texts if keep else 0, n_classes))
    mark_sums, predicted = np.empty(n_texts, np.int64), np.empty(n_texts, np.int64)
    top_probabilities, fits = np.empty(n_texts if len(odds_of) else 0), np.empty(len(familiar))
    mean_intercepts = intercepts.sum(axis=1) / n_classes if len(familiar) else fits
    sums, is_touched = np.zeros(n_classes), np.zeros(n_classes, np.uint8)
    touched = np.empty(n_classes + 1, np.uint32)
    for column in range(n_classes):
        touched[column] = column
    for text in range(n_texts):
        start, stop = _u(indptr[text]), _u(indptr[text + 1])
        mark_sum, n_touched = 0, _u(n_classes if len(dense) else 0)
        # Add up the weights of the text's terms, class by class.
        if not len(dense):
            for at in range(start, stop):
                value, term = values[_u(counts[at])], _u(terms[at])
                mark_sum += marks[term]
                for cell in range(_u(starts[term]), _u(starts[term + _ONE])):
                    k = np.uint32(classes[cell])
                    sums[k] += value * weights[cell]
                    touched[n_touched] = k
                    n_touched += _u(is_touched[k] == 0)
                    is_touched[k] = 1
        elif n_classes == 2:
            left = right = 0.0
            for at in range(start, stop):
                value, term = values[_u(counts[at])], _u(terms[at])
                mark_sum += marks[term]
                left += value * dense[term, 0]
                right += value * dense[term, 1]
            sums[0], sums[1] = left, right
        else:
            for at in range(start, stop):
                value, term = values[_u(counts[at])], _u(terms[at])
                mark_sum += marks[term]
                for column in range(n_classes):
                    sums[column] += value * dense[term, column]
        step, scale = _u(min(mark_sum & (PHRASE - 1), len(intercepts) - 1)), _scale(lengths[text], offset)
        mark_sums[text] = mark_sum
        if keep:
            for column in range(n_classes):
                scores[text, column] = sums[column] * scale + intercepts[step, column]
        if not len(by_intercept):
            sums[:], is_touched[:] = 0, 0
            continue

        # The best class is among those with a weight, or the two others with the largest intercepts.
        place, n_wanted = 0, min(n_touched + _u(2), _u(n_classes))
        while n_touched < n_wanted:
            k = by_intercept[step, place]
            touched[n_touched] = k
            n_touched += _u(is_touched[k] == 0)
            place += 1
        best, top, second = np.uint32(0), -np.inf, -np.inf
        if len(dense) and not len(familiar):
            for column in range(n_classes):
                total = sums[column] * scale + intercepts[step, column]
                best, top = (np.uint32(column), total) if total > top else (best, top)
        else:
            for at in range(n_touched):
                k = touched[at]
                total = sums[k] * scale + intercepts[step, k]
                best = k if (total > top) | ((total == top) & (k < best)) else best
                top, second = max(top, total), max(second, min(top, total))
        predicted[text] = best

        # A cheap lower bound on the fit spares most texts the exact one.
        if len(familiar):
            example_score, evidence = -np.inf, 0.0
            if len(learnt_intercepts):
                example_score = 0.0
                for at in range(start, stop):
                    example_score += values[_u(counts[at])] * learnt_weights[_u(terms[at])]
                example_score = example_score * scale + learnt_intercepts[step]
            for at in range(n_touched):
                evidence += sums[touched[at]]
            mean = evidence * scale / n_classes + mean_intercepts[step]
            # The other classes' odds add up to between the runner-up's and that times their number.
            odds = 1 + math.exp(second - top) * (n_classes - 1 if math.isnan(rule_offset) else 1)
            fits[text] = _fit(familiar[text], top, odds, mean + rule_offset, example_score)
            if keep or fits[text] < threshold + _ROUNDING_MARGIN:
                odds = _all_odds(sums, scale, intercepts, step, top)
                mean = _mean_score(sums, scale, intercepts, step)
                fits[text] = _fit(familiar[text], top, odds, mean + rule_offset, example_score)
            if fits[text] < threshold:
                predicted[text] = n_classes
        if len(odds_of):
            odds, rest = 0.0, odds_of[step, n_classes]
            for at in range(n_touched):
                k = touched[at]
                odds += math.exp(sums[k] * scale + intercepts[step, k] - top)
                rest -= odds_of[step, k]
            if rest > _MIN_REMAINDER * odds_of[step, n_classes]:
                odds += rest * math.exp(intercepts[step, by_intercept[step, 0]] - top)
            elif not len(dense):
                odds = _all_odds(sums, scale, intercepts, step, top)
            top_probabilities[text] = 1 / odds
        if len(dense):
            sums[:] = 0
        else:
            for at in range(n_touched):
                sums[touched[at]], is_touched[touched[at]] = 0, 0
    return scores, mark_sums, predicted, top_probabilities, fits


@kernel
def familiarity(
    units: Array,
    ends: Array,
    idf: Array,
    is_unknown: Array,
    unknown_idf: float,
    smoothing: float,
    power: float,
    slips: int,
) -> Array:
    """Each numbered text's familiarity, raised to `power`. `idf` and `is_unknown` go by a unit's number."""
    familiar, start = np.empty(len(ends)), _u(0)
    for text in range(len(ends)):
        known, n_unknown = 0.0, 0
        for at in range(start, _u(ends[text] - 1)):
            known += idf[np.uint32(units[at])]
            n_unknown += is_unknown[np.uint32(units[at])]
        n_unknown = max(n_unknown - slips, 0)
        familiar[text] = (known / (known + n_unknown * unknown_idf + smoothing)) ** power
        start = _u(ends[text])
    return familiar


@kernel
def overrule(
    texts: Array,
    indptr: Array,
    terms: Array,
    units: Array,
    ends: Array,
    first_of: Array,
    overrides: Array,
    exceptions: Array,
    spelt: Array,
    spelt_from: Array,
    wider: Array,
    tags: Array,
) -> Array:
    """The first override that applies to each text, or -1. If `tags` has rows, all that apply add theirs.

    Only `texts` are looked at.
    `first_of` has each pattern's first override, or -1. A row of `overrides` is the next one with the same
    pattern, the label, and where in `exceptions` its vetoes start, its excuses start, and they stop.
    Pattern p is the unit numbers from `spelt[spelt_from[p]]` up to a 0.
    """
    winners, last_in = np.full(len(ends), -1), np.full(len(first_of), -1)
    for text in texts:
        start, stop = _u(indptr[text]), _u(indptr[text + 1])
        for at in range(start, stop):
            last_in[np.uint32(terms[at])] = text
        # Longer phrases come last and take precedence, so going backwards leaves the least to check.
        for back in range(stop - start):
            phrase = terms[stop - _ONE - back]
            override = first_of[np.uint32(phrase)]
            while override >= 0:
                applies, has_excuse = len(tags) > 0 or not 0 <= winners[text] < override, False
                for exception in range(overrides[override, 2], overrides[override, 4]):
                    if last_in[exceptions[exception]] == text:
                        applies &= exception >= overrides[override, 3]
                        has_excuse = True
                if applies and has_excuse:
                    first, last = ends[text - 1] if text else 0, ends[text]
                    excuses = overrides[override, 3], overrides[override, 4]
                    applies = _has_use(
                        units, first, last, phrase, exceptions, excuses, spelt, spelt_from, wider
                    )
                if applies and len(tags):
                    tags[text, overrides[override, 1]] = True
                if applies and not 0 <= winners[text] < override:
                    winners[text] = override
                override = overrides[override, 0]
    return winners


@kernel
def _has_use(
    units: Array,
    first: int,
    last: int,
    phrase: int,
    exceptions: Array,
    excuses: tuple[int, int],
    spelt: Array,
    spelt_from: Array,
    wider: Array,
) -> bool:
    """Whether the units from `first` to `last` have a use of the phrase that no excuse holds."""
    size, head = spelt_from[phrase + 1] - spelt_from[phrase], spelt[spelt_from[phrase]]
    for use in range(first, last):
        # Only the number of a beginning is even.
        if (units[use] == head or head % 2 == 0) and _starts_at(units, use, spelt, spelt_from[phrase], wider):
            is_excused = False
            for at in range(*excuses):
                excuse = exceptions[at]
                reach = spelt_from[excuse + 1] - spelt_from[excuse] - size
                for start in range(max(use - reach, first), use + 1):
                    is_excused |= _starts_at(units, start, spelt, spelt_from[excuse], wider)
            if not is_excused:
                return True
    return False


@kernel
def _starts_at(units: Array, at: int, spelt: Array, wanted: int, wider: Array) -> bool:
    while spelt[wanted]:
        number = units[at]
        while number and number != spelt[wanted]:
            number = wider[number]
        if not number:
            break
        at, wanted = at + 1, wanted + 1
    return spelt[wanted] == 0
