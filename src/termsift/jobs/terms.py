"""List the terms that set each class of a labelled table apart. No model is fitted."""

import operator
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Any

import numpy as np
from scipy import sparse

from termsift.core.arrays import Array
from termsift.files import Batch, label_key, merge_spellings
from termsift.jobs.breakdown import check_splittable
from termsift.jobs.datasets import TableDataset
from termsift.jobs.quotes import Excerpt
from termsift.jobs.term_examples import ExampleFinder, Examples, labelled_rows
from termsift.learn.corpus import Corpus
from termsift.learn.families import Candidate, Family, adjectives_in, fold
from termsift.learn.passes import read_corpus
from termsift.learn.settings import Settings
from termsift.model.records import Label
from termsift.select.ranking import EXCLUDED, best_first
from termsift.select.scoring import Score, find_score
from termsift.select.tally import Table, Tally
from termsift.text.matching import Matcher

SCORE = "chi2"

# How many of a class's best terms are read for each row, to find its variants.
_CANDIDATES_PER_ROW = 10
_MIN_CANDIDATES = 600


@dataclass(frozen=True)
class Counts:
    """The texts that hold a term, inside its class and outside, and their shares of all texts there."""

    texts: int
    rate: float | None
    other_texts: int
    other_rate: float | None

    @staticmethod
    def of(inside: float, outside: float, size: float, total: float) -> "Counts":
        return Counts(
            round(inside),
            float(inside / size) if size else None,
            round(outside),
            float(outside / (total - size)) if total > size else None,
        )


@dataclass(frozen=True)
class TermRow:
    term: str
    variants: list[str]  # the near-duplicates that were folded into this row
    score: float
    counts: Counts
    quote: Excerpt
    by: dict[str, Counts]


@dataclass(frozen=True)
class ClassTerms:
    label: Label
    texts: int
    terms: list[TermRow]
    by: dict[str, int]  # the class's texts for each value of the splitting column


@dataclass(frozen=True)
class TermListing:
    score: str
    by: str | None  # the column that splits the counts
    classes: list[ClassTerms]


def list_terms(
    dataset: TableDataset, settings: Settings, score: str, top: int, by: str | None = None
) -> TermListing:
    """Counts are exact over all rows, also where the terms were found in a sample."""
    scorer, column = find_score(score), None if by is None else dataset.table.column(by)
    if column is not None:
        check_splittable(dataset.table, column)
    corpus, class_of = read_corpus(dataset, replace(settings, whole_words=False), label_key, merge_spellings)
    vocabulary, everything = corpus.vocabulary, corpus.everything
    columns = vocabulary.eligible(everything)
    scored = tally = corpus.tally(everything).take(columns)
    if not scorer.reads_presence:
        matcher = Matcher(vocabulary.spell(columns), settings.rules)
        recount = partial(_tally, scorer, matcher, class_of, settings.n_jobs)
        scored = reduce(operator.add, dataset.each_part(recount, "Tallying"))

    is_word = vocabulary.found.usable(everything, corpus.rows.support(), singles=not settings.whole_words)
    is_word = is_word[columns - vocabulary.n_fixed]
    listed = []
    for k in range(len(corpus.classes)):
        held = np.sort(tally.present[k].indices)
        table, scores = tally.of_class(k, held), scorer.formula(scored.of_class(k, held))
        listed += [
            (k, family) for family in _families(corpus, columns[held], is_word[held], table, scores, top)
        ]
    finder = ExampleFinder(listed, class_of, settings.rules, column, settings.n_jobs)
    examples = reduce(Examples.absorb, dataset.each_part(finder.search, "Finding quotes"))
    return TermListing(score, column, _classes(corpus.classes, tally.class_sizes, listed, examples))


def _classes(
    labels: list[Label], sizes: Array, listed: list[tuple[int, Family]], examples: Examples
) -> list[ClassTerms]:
    split = examples.breakdown.by_month()
    values = split.values()
    classes = [
        ClassTerms(label, round(sizes[k]), [], {value: int(split.class_sizes[value][k]) for value in values})
        for k, label in enumerate(labels)
    ]
    for row, (k, family) in enumerate(listed):
        head, by_value = family.head, {}
        for value in values:
            inside, everywhere = split.term_texts[value][:, row]
            of_value = split.class_sizes[value]
            by_value[value] = Counts.of(inside, everywhere - inside, of_value[k], of_value.sum())
        counts = Counts.of(head.inside, head.outside, sizes[k], sizes.sum())
        variants = [member.term for member in family.members]
        classes[k].terms.append(
            TermRow(head.term, variants, head.score, counts, examples.quote(row), by_value)
        )
    return classes


def _families(
    corpus: Corpus, columns: Array, is_word: Array, table: Table, scores: Array, top: int
) -> list[Family]:
    """One class's best terms. `is_word`, `table` and `scores` stand beside `columns`."""
    size = max(_MIN_CANDIDATES, _CANDIDATES_PER_ROW * top)
    best = best_first(np.where(table.lean > 0, scores, EXCLUDED), table.a + table.b, size)
    terms = corpus.vocabulary.spell(columns[best])
    # The segmenter takes 很差 for one word, so by its count alone 差 would be lost with the fragments.
    adjectives = adjectives_in(terms)
    odds = (table.a + table.c) / (table.b + table.d)
    candidates = (
        Candidate(term, float(scores[at]), table.a[at], table.b[at], odds[at])
        for term, at in zip(terms, best, strict=True)
        if is_word[at] or term in adjectives
    )
    return fold(candidates, top)


def _tally(
    score: Score, matcher: Matcher, class_of: Mapping[Any, int], n_jobs: int | None, batches: Iterable[Batch]
) -> Tally:
    n_classes = max(class_of.values()) + 1
    total = score.tally(sparse.csr_matrix((0, len(matcher.terms))), np.empty(0, int), n_classes, np.empty(0))
    for batch in batches:
        _, texts, y = labelled_rows(batch, class_of)
        total += score.tally(matcher.count(texts, n_jobs)[0], y, n_classes, np.ones(len(y)))
    return total
