"""The words of some texts that a person would list: whole, and with a meaning of their own."""

import numpy as np

from termsift.core.arrays import Matrix
from termsift.text.characters import HAN, kinds_of
from termsift.text.counting import TermShape, count_terms
from termsift.text.nouns import is_empty_word
from termsift.text.rules import TextRules
from termsift.text.segment import word_lengths

_LONGEST_WORD = 30


def whole_words(texts: list[str], rules: TextRules, least: int) -> tuple[list[str], Matrix]:
    """The words that `least` of the texts hold, and their CSC counts. None is an identifier or mere grammar.

    >>> whole_words(["The lid leaks: ann@mail.org", "The lid is late: ann@mail.org"], TextRules(), 2)[0]
    ['lid']
    """
    support = np.full(len(texts), 1 / least)
    found = count_terms(texts, rules, TermShape(max_words=1), support)
    columns = np.flatnonzero(found.usable(np.ones(len(texts), bool), support, singles=False))
    terms = found.spell(columns)
    is_word = np.array(list(map(_is_word, terms)), bool)
    return [terms[at] for at in np.flatnonzero(is_word)], found.counts[:, columns[is_word]]


def _is_word(term: str) -> bool:
    if len(term) > _LONGEST_WORD or " " in term or is_empty_word(term):
        return False
    if HAN in kinds_of(term):
        return len(list(word_lengths(term))) == 1
    return any(map(str.isalpha, term)) and not any(map(str.isdigit, term))
