"""Find the words and phrases that terms stand for in the training texts, so that a model can be read."""

import sys
from bisect import bisect_left
from functools import lru_cache
from itertools import pairwise

import numpy as np

from termsift.core.arrays import Array
from termsift.model.families import MOSTLY_INSIDE
from termsift.model.model import Model
from termsift.text.characters import is_punctuation
from termsift.text.terms.matching import Matcher, contains_any
from termsift.training.features.corpus import Corpus

# For each term, its forms and how many training texts contain each.
Forms = dict[str, dict[str, int]]

_MOST_WORDS = 4
# Phrases are sought for single characters and each class's first terms, among the commonest longer terms.
_LEADING = 40
_PHRASES = 10_000
# A character that is no word by itself stands for a phrase that is in this share of its texts.
_MAJORITY = 0.5


def find_forms(model: Model, corpus: Corpus) -> Forms:
    """For a beginning, its commonest words. For a fragment, the phrase that it is mostly inside.

    A form is in two different texts at least, and contains no identifier and no banned word.
    """
    found = corpus.vocabulary.found
    n_whole = len(found.sizes) - found.n_beginnings
    singles = np.flatnonzero(found.sizes[:n_whole] == 1)
    return _words_of_beginnings(model, corpus, singles) | _phrases_of_fragments(model, corpus, singles)


def _words_of_beginnings(model: Model, corpus: Corpus, singles: Array) -> Forms:
    stems = {term: stem for term in model.terms_ if " " not in term and (stem := model.rules.stem_of(term))}
    if not stems:
        return {}
    _, words, texts = _possible_forms(model, corpus, singles)
    forms: Forms = {}
    for term, stem in stems.items():
        # The words are sorted, so those that begin alike are neighbours.
        start = bisect_left(words, stem)
        stop = bisect_left(words, stem + chr(sys.maxunicode))
        commonest = sorted(range(start, stop), key=texts.__getitem__, reverse=True)[:_MOST_WORDS]
        if commonest:
            forms[term] = {words[at]: texts[at] for at in commonest}
    return forms


def _phrases_of_fragments(model: Model, corpus: Corpus, singles: Array) -> Forms:
    found = corpus.vocabulary.found
    sampled_texts = np.diff(found.counts.indptr)

    def commonest(columns: Array) -> Array:
        return columns[np.argsort(-sampled_texts[columns], kind="stable")[:_PHRASES]]

    singles = commonest(singles)
    column_of = dict(zip(found.spell(singles), singles.tolist(), strict=True))
    class_of = _leading_terms(model)
    fragments = [term for term in class_of if term in column_of and not is_punctuation(term)]
    longer = commonest(np.flatnonzero((found.sizes > 1) & (sampled_texts > 1)))
    if not fragments or not len(longer):
        return {}
    longer, phrases, texts = _possible_forms(model, corpus, longer)
    inside = Matcher(fragments, model.rules.for_terms()).count(phrases)[0].tocsc()
    contingency = corpus.contingency_table(corpus.everything).take(longer + corpus.vocabulary.n_fixed)
    is_word = found.is_mostly_whole(corpus.everything)

    @lru_cache(maxsize=1)  # The terms come class by class.
    def excess_in(k: int) -> Array:
        """How many more texts of class `k` contain each phrase than chance would give."""
        expected = contingency.documents * contingency.class_sizes[k] / contingency.n_documents
        return contingency.present[k].toarray()[0] - expected

    forms: Forms = {}
    for term, (start, stop) in zip(fragments, pairwise(inside.indptr.tolist()), strict=True):
        column = column_of[term]
        least_texts = sampled_texts[column] * (MOSTLY_INSIDE if is_word[column] else _MAJORITY)
        candidates = inside.indices[start:stop]
        candidates = candidates[sampled_texts[longer[candidates]] >= least_texts]
        if not len(candidates):
            continue
        # The phrase must favour the same class: 差 is a complaint in 很差, though 出差 is commoner.
        excess = excess_in(class_of[term])[candidates]
        if excess.max() > 0:
            best = candidates[excess.argmax()]
            forms[term] = {phrases[best]: texts[best]}
    return forms


def _leading_terms(model: Model) -> dict[str, int]:
    """Each class's first terms and all terms of one character, class by class, each with its class."""
    influence = model.influence()
    order = influence.order()
    classes = influence.favoured[order]
    rank_in_class = np.arange(len(order)) - np.searchsorted(classes, classes)
    is_character = np.array([len(model.terms_[term]) == 1 for term in order.tolist()], bool)
    leading = order[(rank_in_class < _LEADING) | is_character][:_PHRASES]
    return {model.terms_[term]: influence.favoured[term] for term in leading}


def _possible_forms(model: Model, corpus: Corpus, columns: Array) -> tuple[Array, list[str], list[int]]:
    """Those of the columns that may be forms, their spellings, and how many texts contain each."""
    vocabulary = corpus.vocabulary
    counts = vocabulary.found.counts[:, columns]
    groups, starts = vocabulary.groups.take(counts.indices), counts.indptr[:-1]
    is_in_different_texts = np.minimum.reduceat(groups, starts) < np.maximum.reduceat(groups, starts)
    columns = columns[is_in_different_texts]

    spellings = vocabulary.found.spell(columns)
    allowed = np.flatnonzero(~contains_any(spellings, vocabulary.banned, model.rules))
    texts = corpus.document_frequencies(columns[allowed] + vocabulary.n_fixed)
    return columns[allowed], [spellings[at] for at in allowed.tolist()], texts.astype(int).tolist()
