"""The words of some texts that a person would list: whole, and with a meaning of their own."""

import numpy as np

from termsift.core.arrays import Matrix
from termsift.text.characters import HAN, kinds_of
from termsift.text.rules import TextRules
from termsift.text.terms.counting import TermShape, count_terms
from termsift.text.words.forms import is_one_chinese_word
from termsift.text.words.nouns import has_function_word_at_edge

_LONGEST_WORD = 30


def whole_words(texts: list[str], rules: TextRules, least: int) -> tuple[list[str], Matrix]:
    """The words that occur in at least `least` texts, and their CSC counts.

    Identifiers and function words are left out.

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
    if len(term) > _LONGEST_WORD or " " in term or has_function_word_at_edge(term):
        return False
    if HAN in kinds_of(term):
        return is_one_chinese_word(term)
    return any(map(str.isalpha, term)) and not any(map(str.isdigit, term))
