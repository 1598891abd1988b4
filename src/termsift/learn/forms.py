"""What a term stands for in the training texts, so that a list of terms can be read."""

import sys
from bisect import bisect_left
from functools import lru_cache
from itertools import pairwise

import numpy as np

from termsift.core.arrays import Array, Matrix
from termsift.learn.corpus import Corpus
from termsift.learn.vocabulary import Vocabulary
from termsift.model.families import MOSTLY_INSIDE
from termsift.model.model import Model
from termsift.text.characters import is_punctuation
from termsift.text.matching import Matcher, holds_any

_MOST_WORDS = 4
# Phrases are sought for single characters and each class's first terms, among the commonest longer terms.
_LEADING = 40
_PHRASES = 10_000


def find_forms(model: Model, corpus: Corpus) -> dict[str, list[str]]:
    """For a beginning, its commonest words. For a fragment, the phrase around it.

    A form is in two different texts at least, and holds no identifier and no banned word.
    """
    return _words_of_beginnings(model, corpus.vocabulary) | _phrases(model, corpus)


def _words_of_beginnings(model: Model, vocabulary: Vocabulary) -> dict[str, list[str]]:
    stems = {term: stem for term in model.terms_ if " " not in term and (stem := model.rules.stem_of(term))}
    if not stems:
        return {}
    stream, forms = vocabulary.found.stream, {}
    spellings, is_sought = stream.spellings, np.zeros(len(stream.spellings), bool)
    runs = {
        term: slice(bisect_left(spellings, stem), bisect_left(spellings, stem + chr(sys.maxunicode)))
        for term, stem in stems.items()
    }
    for run in runs.values():
        is_sought[run] = vocabulary.may_be_named[run]
    texts = stream.texts_holding(is_sought, vocabulary.groups)
    for term, run in runs.items():
        commonest = (run.start + np.argsort(-texts[run], kind="stable")[:_MOST_WORDS]).tolist()
        if words := [spellings[word] for word in commonest if texts[word] > 1]:
            forms[term] = words
    return forms


def _is_in_different_texts(counts: Matrix, vocabulary: Vocabulary) -> Array:
    """Whether each column of a CSC matrix is in texts that are not copies of one. None may be empty."""
    groups, starts = vocabulary.groups.take(counts.indices), counts.indptr[:-1]
    return np.minimum.reduceat(groups, starts) < np.maximum.reduceat(groups, starts)


def _phrases(model: Model, corpus: Corpus) -> dict[str, list[str]]:
    influence, found = model.influence(), corpus.vocabulary.found
    order = influence.order()
    rank = np.arange(len(order)) - np.searchsorted(influence.favoured[order], influence.favoured[order])
    is_character = np.array([len(model.terms_[term]) == 1 for term in order.tolist()], bool)
    sought = order[(rank < _LEADING) | is_character][:_PHRASES]
    leading = {model.terms_[term]: influence.favoured[term] for term in sought}
    texts, n_whole = np.diff(found.counts.indptr), len(found.sizes) - found.n_beginnings

    def commonest(columns: Array) -> Array:
        return columns[np.argsort(-texts[columns], kind="stable")[:_PHRASES]]

    singles = commonest(np.flatnonzero(found.sizes[:n_whole] == 1))
    column_of = dict(zip(found.spell(singles), singles.tolist(), strict=True))
    fragments = [term for term in leading if term in column_of and not is_punctuation(term)]
    longer = commonest(np.flatnonzero((found.sizes > 1) & (texts > 1)))
    if not fragments or not len(longer):
        return {}
    is_banned = holds_any(found.spell(longer), corpus.vocabulary.banned, model.rules)
    longer = longer[~is_banned & _is_in_different_texts(found.counts[:, longer], corpus.vocabulary)]
    phrases = found.spell(longer)
    inside = Matcher(fragments, model.rules.for_terms()).count(phrases)[0].tocsc()
    tally, forms = corpus.tally(corpus.everything).take(longer + corpus.vocabulary.n_fixed), {}

    is_word = found.is_mostly_whole(corpus.everything)

    @lru_cache(maxsize=1)  # The terms come class by class.
    def excess_in(k: int) -> Array:
        return tally.present[k].toarray()[0] - tally.documents * tally.class_sizes[k] / tally.n_documents

    for term, (start, stop) in zip(fragments, pairwise(inside.indptr.tolist()), strict=True):
        holding, k = inside.indices[start:stop], leading[term]
        # A word is shown only by a phrase that it is mostly inside. A character that is no word always is.
        if is_word[column_of[term]]:
            holding = holding[texts[longer[holding]] >= MOSTLY_INSIDE * texts[column_of[term]]]
        if not len(holding):
            continue
        # The phrase must speak for the same class: 差 is a complaint in 很差, though 出差 is commoner.
        if (excess := excess_in(k)[holding]).max() > 0:
            forms[term] = [phrases[holding[excess.argmax()]]]
    return forms
