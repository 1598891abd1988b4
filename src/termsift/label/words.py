"""The words that are worth asking a language model about."""

from collections.abc import Sequence

import numpy as np

from termsift.text.characters import HAN, kinds_of
from termsift.text.counting import TermShape, count_terms
from termsift.text.matching import holds_any
from termsift.text.nouns import is_empty_word
from termsift.text.rules import TextRules
from termsift.text.segment import word_lengths

_LONGEST_WORD = 30


def commonest_words(texts: list[str], n: int, ban: Sequence[str] = ()) -> list[str]:
    """Up to `n` whole words, those of most texts first. None is banned, an identifier, or of one text alone.

    >>> commonest_words(["Late, the lid leaks: ann@mail.org", "The lid is late: ann@mail.org"], 9, ["late"])
    ['lid']
    """
    rules, support = TextRules(), np.full(len(texts), 0.5)
    found = count_terms(texts, rules, TermShape(max_words=1), support)
    columns = np.flatnonzero(found.usable(np.ones(len(texts), bool), support, singles=False))
    terms = found.spell(columns[np.argsort(-np.diff(found.counts.indptr)[columns], kind="stable")])
    is_banned = holds_any(terms, rules.as_terms(ban), rules)
    return [term for term, banned in zip(terms, is_banned, strict=True) if not banned and _is_word(term)][:n]


def _is_word(term: str) -> bool:
    if len(term) > _LONGEST_WORD or " " in term or is_empty_word(term):
        return False
    if HAN in kinds_of(term):
        return len(list(word_lengths(term))) == 1
    return any(map(str.isalpha, term)) and not any(map(str.isdigit, term))
