"""List a model's terms as the words that they stand for, each with its whole effect on a score."""

import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from termsift.core.arrays import Array, Matrix
from termsift.model.families import Family, group_families
from termsift.model.term_list import Influence, ListedTerm
from termsift.model.term_weights import TermWeights
from termsift.model.weighting import Weighting
from termsift.text.rules import STAR
from termsift.text.terms.matching import Matcher
from termsift.text.words.forms import word_key


@dataclass(frozen=True)
class WordPart:
    term: str
    weight: float  # what it adds to the word's effect


@dataclass(frozen=True)
class ListedWord:
    """A word or a phrase, under the class that it favours."""

    word: str
    effect: float  # its class's lead over the mean of the others, which is the sum of its parts
    texts: int  # the training texts that contain the word as it is spelt here
    head: str  # of the terms that stand for it, the one that fits it most closely
    parts: list[WordPart]  # the terms that it contains, the largest first
    variants: list[str]  # its other spellings and endings that have terms of their own
    terms: list[str]  # all the terms that stand for it or for a variant. Each term has one such word


def list_words(
    listed: list[ListedTerm],
    texts_of: Mapping[str, int],
    matcher: Matcher,
    weights: TermWeights,
    weighting: Weighting,
) -> list[list[ListedWord]]:
    """For each class, the words that the `listed` terms stand for, the most influential first.

    `matcher` and `weights` are the whole model's. `texts_of` has the training texts of each term and form.
    A word is ranked by its own terms alone. Otherwise all words that share one strong character would come
    before any other word.
    """
    from scipy import sparse

    by_class: list[list[ListedWord]] = [[] for _ in range(weights.n_classes)]
    families = group_families([_with_counted_forms(term, texts_of) for term in listed])
    if not families:
        return by_class
    words = [_strongest_spelling(family) for family in families]
    values = _term_values(words, families, matcher, weighting)

    shape = len(matcher.terms), weights.n_classes
    coef = sparse.csr_matrix((weights.values, weights.classes, weights.indptr), shape)
    word_weights = TermWeights.of(values @ coef, len(words), weights.n_classes)
    favoured, effects, _ = Influence.of(word_weights, np.zeros(len(words)))
    class_of_cell = np.repeat(favoured, np.diff(values.indptr))
    amounts = values.data * _margins(coef, values.indices, class_of_cell)
    parts = list(map(WordPart, [matcher.terms[at] for at in values.indices.tolist()], amounts.tolist()))

    entries = []
    for at, (start, stop) in enumerate(pairwise(values.indptr.tolist())):
        word = words[at]
        entries.append(_entry(word, float(effects[at]), texts_of[word], families[at], parts[start:stop]))

    own_effects = [sum(part.weight for part in one.parts if part.term in one.terms) for one in entries]
    head_texts = [texts_of[one.head] for one in entries]
    strengths = Influence.strength_of(np.array(own_effects), np.array(head_texts), weights.n_classes)
    for at in np.argsort(-strengths, kind="stable"):
        by_class[favoured[at]].append(entries[at])
    return by_class


def _with_counted_forms(term: ListedTerm, texts_of: Mapping[str, int]) -> ListedTerm:
    """The term with only the forms that can name a row. Files before format 4 have no counts for forms."""
    counted = [form for form in term.forms if form in texts_of]
    if counted == term.forms:
        return term
    return replace(term, forms=counted if term.forms[0] in texts_of else [])


def _term_values(
    words: list[str], families: list[Family[ListedTerm]], matcher: Matcher, weighting: Weighting
) -> Matrix:
    """A CSR matrix, words by terms, of the value that each term has in a text of just that word."""
    rules, terms = matcher.rules, matcher.terms
    texts = [word.removesuffix(STAR) if rules.stem_of(word.rpartition(" ")[2]) else word for word in words]
    counts, _ = Matcher(terms, rules.for_terms()).count(texts)
    values = weighting.of_matrix(counts).tocsr().astype(float)
    # The words of a spaced phrase have rows of their own, so it counts only what it adds to them.
    for word, family, (start, stop) in zip(words, families, pairwise(values.indptr.tolist()), strict=True):
        if " " in word:
            members = {member.term for member in family.members}
            values.data[start:stop] *= [terms[at] in members for at in values.indices[start:stop]]
    values.eliminate_zeros()
    return values


def _spelling(term: ListedTerm, family: Family[ListedTerm]) -> str:
    """The word that a term is read as: 静 as 安静, but 差 as itself and not as 很差."""
    is_fragment = not term.forms and term.term.removesuffix(STAR) in family.word
    word = family.word if is_fragment else term.in_words
    return term.term if word_key(term.term) == word_key(word) else word


def _strongest_spelling(family: Family[ListedTerm]) -> str:
    strengths = defaultdict[str, float](float)
    for member in family.members:
        strengths[_spelling(member, family)] += member.weight * math.sqrt(member.texts + 1)
    return max(strengths, key=strengths.__getitem__)


def _entry(
    word: str, effect: float, texts: int, family: Family[ListedTerm], parts: list[WordPart]
) -> ListedWord:
    matched = {part.term for part in parts}
    head = min(family.members, key=lambda one: (one.term not in matched, one.texts, -len(one.term)))
    spellings = dict.fromkeys(_spelling(member, family) for member in family.members)
    return ListedWord(
        word=word,
        effect=effect,
        texts=texts,
        head=head.term,
        parts=sorted(parts, key=lambda part: -abs(part.weight)),
        variants=[other for other in spellings if word not in (other, *other.split(" "))],
        terms=[member.term for member in family.members],
    )


def _margins(coef: Matrix, terms: Array, classes: Array) -> Array:
    """For pairs of a term and a class: the term's weight for it, less the mean of its other weights."""
    if not len(terms):
        return np.zeros(0)
    own = np.ravel(coef[terms, classes])
    totals = np.ravel(coef.sum(axis=1))[terms]
    n_classes = coef.shape[1]
    return (own * n_classes - totals) / (n_classes - 1)
