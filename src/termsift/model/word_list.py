"""A model's terms as the words that they stand for, each with all that it does to an answer."""

import math
from collections import defaultdict
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from termsift.core.arrays import Array, Matrix
from termsift.model.families import Family, group_families, word_key
from termsift.model.term_list import Influence, ListedTerm
from termsift.model.term_weights import TermWeights
from termsift.model.weighting import Weighting
from termsift.text.matching import Matcher
from termsift.text.rules import STAR, TextRules


@dataclass(frozen=True)
class WordPart:
    term: str
    weight: float  # what it adds to the word's effect


@dataclass(frozen=True)
class ListedWord:
    """A word or a phrase, under the class that it speaks for."""

    word: str
    effect: float  # its class's lead over the mean of the others, which is the sum of its parts
    texts: int  # the training texts that hold its `head`
    head: str  # of the terms that stand for it, the one that fits it most closely
    parts: list[WordPart]  # the terms that it holds, the weightiest first
    variants: list[str]  # its other spellings and endings that have terms of their own
    terms: list[str]  # all the terms that stand for it or for a variant. Each term has one such word


def list_words(
    listed: list[ListedTerm], terms: list[str], weights: TermWeights, rules: TextRules, weighting: Weighting
) -> list[list[ListedWord]]:
    """For each class, the words that the `listed` terms stand for, the most influential first.

    `terms` and `weights` are the whole model's. A word ranks by its own terms alone, or all that is
    written with one strong character would come before the next word.
    """
    from scipy import sparse

    by_class: list[list[ListedWord]] = [[] for _ in range(weights.n_classes)]
    if not (families := group_families(listed)):
        return by_class
    words = [_strongest_spelling(family) for family in families]
    typed = [word.removesuffix(STAR) if rules.stem_of(word.rpartition(" ")[2]) else word for word in words]
    held = weighting.of_matrix(Matcher(terms, rules.for_terms()).count(typed)[0]).tocsr().astype(float)
    # The words of a spaced phrase have rows of their own, so it counts only what it adds to them.
    for word, family, (start, stop) in zip(words, families, pairwise(held.indptr.tolist()), strict=True):
        if " " in word:
            members = {member.term for member in family.members}
            held.data[start:stop] *= [terms[at] in members for at in held.indices[start:stop]]
    held.eliminate_zeros()
    shape = len(terms), weights.n_classes
    coef = sparse.csr_matrix((weights.values, weights.classes, weights.indptr), shape)
    whole = TermWeights.of(held @ coef, len(words), weights.n_classes)
    favoured, effects, _ = Influence.of(whole, np.zeros(len(words)))
    amounts = held.data * _leads(coef, held.indices, np.repeat(favoured, np.diff(held.indptr)))
    parts = list(map(WordPart, [terms[at] for at in held.indices.tolist()], amounts.tolist()))

    entries = [
        _entry(word, effect, family, parts[start:stop])
        for word, effect, family, (start, stop) in zip(
            words, effects.tolist(), families, pairwise(held.indptr.tolist()), strict=True
        )
    ]
    own = [sum(part.weight for part in entry.parts if part.term in entry.terms) for entry in entries]
    texts = np.array([entry.texts for entry in entries])
    for at in np.argsort(-Influence.strength_of(np.array(own), texts, weights.n_classes), kind="stable"):
        by_class[favoured[at]].append(entries[at])
    return by_class


def _spelling(term: ListedTerm, family: Family[ListedTerm]) -> str:
    """The term as a word: 静 is read as 安静, but 差 needs no 很."""
    word = term.in_words if term.forms or term.term.removesuffix(STAR) not in family.word else family.word
    return term.term if word_key(term.term) == word_key(word) else word


def _strongest_spelling(family: Family[ListedTerm]) -> str:
    strengths = defaultdict[str, float](float)
    for member in family.members:
        strengths[_spelling(member, family)] += member.weight * math.sqrt(member.texts + 1)
    return max(strengths, key=strengths.__getitem__)


def _entry(word: str, effect: float, family: Family[ListedTerm], parts: list[WordPart]) -> ListedWord:
    held = {part.term for part in parts}
    spellings = dict.fromkeys(_spelling(member, family) for member in family.members)
    head = min(family.members, key=lambda member: (member.term not in held, member.texts, -len(member.term)))
    return ListedWord(
        word,
        effect,
        head.texts,
        head.term,
        sorted(parts, key=lambda part: -abs(part.weight)),
        [other for other in spellings if word not in (other, *other.split(" "))],
        [member.term for member in family.members],
    )


def _leads(coef: Matrix, terms: Array, classes: Array) -> Array:
    """For pairs of a term and a class: the term's weight for it, less the mean of its other weights."""
    if not len(terms):
        return np.zeros(0)
    n_classes, totals = coef.shape[1], np.ravel(coef.sum(axis=1))
    return (np.ravel(coef[terms, classes]) * n_classes - totals[terms]) / (n_classes - 1)
