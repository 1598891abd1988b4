"""Turn a sentiment lexicon into terms with strengths, which training pools into one feature.

A negator before a word reverses it and a degree adverb scales it. Both become longer terms, so a model
needs no rule of its own for them, and no other file.
"""

from collections.abc import Callable, Mapping
from itertools import compress
from numbers import Real
from typing import Any

import numpy as np

from termsift.core.arrays import Array
from termsift.core.errors import TermsiftError
from termsift.text.characters import HAN, kinds_of
from termsift.text.rules import TextRules
from termsift.text.terms.matching import Matcher

_CHINESE = {
    "不": -1,
    "没": -1,
    "没有": -1,
    "不 太": -1,
    "不是 很": -1,
    "很": 1.5,
    "非常": 1.5,
    "太": 1.5,
    "有点": 0.5,
}
_ENGLISH = {
    **dict.fromkeys(["not", "no", "never", "isn't", "don't", "didn't", "not very"], -1),
    **{"very": 1.5, "really": 1.5, "slightly": 0.5},
}
# Longer entries are phrases, which are seldom modified.
_LONGEST_CHINESE_WORD = 2


def lexicon_terms(
    lexicon: Any, rules: TextRules, rules_out: Callable[[list[str]], Array] | None = None
) -> dict[str, float]:
    """Terms whose strengths add up, over all that match, to that of the longest phrase.

    `rules_out` says which of some terms a model may not have.

    >>> strengths = lexicon_terms({"good": 2, "bad": -2}, TextRules())
    >>> strengths["good"], strengths["good"] + strengths["not good"], strengths["bad"] + strengths["very bad"]
    (1.0, -1.0, -1.5)
    """
    words = _checked(lexicon, rules)
    phrases = _modified(words, rules) | words
    terms = sorted(phrases, key=lambda term: (len(term), term))
    if rules_out:
        terms = list(compress(terms, ~rules_out(terms)))

    # Shorter terms come first, so each term's own strength can allow for those of the terms inside it.
    inside, _ = Matcher(terms, rules.for_terms()).count(terms)
    starts, inner_terms, inner_counts = inside.indptr.tolist(), inside.indices.tolist(), inside.data.tolist()
    net = [0.0] * len(terms)
    for at, term in enumerate(terms):
        cells = range(starts[at], starts[at + 1])
        net[at] = phrases[term] - sum(net[inner_terms[cell]] * inner_counts[cell] for cell in cells)
    return {term: strength for term, strength in zip(terms, net, strict=True) if abs(strength) > 1e-9}


def _modified(words: dict[str, float], rules: TextRules) -> dict[str, float]:
    """The strength of each single word after each negator and degree adverb."""
    phrases = {}
    for word, strength in words.items():
        is_chinese = kinds_of(word[0]) == HAN
        is_single = len(word) <= _LONGEST_CHINESE_WORD if is_chinese else word.isascii() and word.isalpha()
        if not is_single:
            continue
        is_unspaced = is_chinese and rules.split == "units"
        for modifier, factor in (_CHINESE if is_chinese else _ENGLISH).items():
            phrase = modifier.replace(" ", "") + word if is_unspaced else f"{modifier} {word}"
            phrases[phrase] = factor * strength
    return phrases


def _checked(lexicon: Any, rules: TextRules) -> dict[str, float]:
    """The lexicon's words as terms, with strengths of mean size 1."""
    if not isinstance(lexicon, Mapping):
        raise TermsiftError("A lexicon maps each word to a number, as in {'good': 1, 'awful': -2}.")
    strengths: dict[str, list[float]] = {}
    for word, strength in lexicon.items():
        if not isinstance(strength, Real) or not np.isfinite(float(strength)):
            raise TermsiftError(f"The lexicon gives {word!r} the strength {strength!r}. Give it a number.")
        for term in rules.as_terms([str(word)], segment=True):
            strengths.setdefault(term, []).append(float(strength))
    means = {term: mean for term, values in strengths.items() if (mean := sum(sorted(values)) / len(values))}
    if not means:
        raise TermsiftError("The lexicon holds no word with a strength other than 0.")
    size = sum(sorted(map(abs, means.values()))) / len(means)
    return {term: mean / size for term, mean in means.items()}
