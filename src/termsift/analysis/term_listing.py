"""List the terms that set each class of a labelled dataset apart. No model is fitted."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice
from typing import Any

import numpy as np
from scipy import sparse

from termsift.analysis.breakdown import Breakdown, break_down, check_splittable
from termsift.analysis.families import Candidate, Family, adjectives_in, group_families
from termsift.analysis.quotes import Excerpt, find_uses, quote_uses
from termsift.core.arrays import Array, Label
from termsift.core.results import TableResult
from termsift.core.wording import free_name
from termsift.data.dataset import Batch, Dataset
from termsift.data.labels import UNLABELLED
from termsift.data.sampling import classes_of
from termsift.learn.corpus import Corpus, read_corpus
from termsift.learn.settings import Settings
from termsift.select.formulas import TermScore, find_score
from termsift.select.ranking import EXCLUDED, best_first
from termsift.select.tally import Contingency, Tally
from termsift.text.matching import Matcher

# How many of a class's best terms are read for each row, to find its variants.
_CANDIDATES_PER_ROW = 10
_MIN_CANDIDATES = 600
_QUOTE_BYTES = 72
_QUOTED_VARIANTS = 3
_COLUMNS = ("class", "term", "score", "texts", "rate", "other_texts", "other_rate", "variants", "quote")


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


@dataclass(frozen=True, repr=False)
class TermListing(TableResult, view="terms.show_listing"):
    """Each class's terms. As a table, it has a row for each term or, with `by`, for each term and value.

    Attributes
    ----------
    score, by
        What ranks the terms, and the column that splits their counts, if any.
    classes
        Each class's `label`, number of `texts`, and `terms`.
    """

    score: str
    by: str | None
    classes: list[ClassTerms]

    def to_columns(self) -> Mapping[str, Any]:
        by_column = free_name(self.by or "by", _COLUMNS)
        rows = [
            {"class": entry.label, by_column: value}
            | _fields(row)
            | vars(counts)
            | {"variants": " · ".join(row.variants)}
            for entry in self.classes
            for row in entry.terms
            for value, counts in (row.by or {"": row.counts}).items()
        ]
        split = [] if self.by is None else [by_column]
        return {name: [row[name] for row in rows] for name in (*_COLUMNS[:2], *split, *_COLUMNS[2:])}

    def _document(self) -> Mapping[str, Any]:
        def split(by: dict[str, Any]) -> dict[str, Any]:
            return {} if self.by is None else {"by": by}

        classes = [
            {"label": entry.label, "texts": entry.texts}
            | split(entry.by)
            | {"terms": [_fields(row) | split(row.by) for row in entry.terms]}
            for entry in self.classes
        ]
        return {"score": self.score, "by": self.by, "classes": classes}


def list_class_terms(
    dataset: Dataset, settings: Settings, score: str, top: int, by: str | None = None
) -> TermListing:
    """Counts are exact over all rows, also where the terms were found in a sample."""
    scorer, column = find_score(score), None if by is None else dataset.column(by)
    if column is not None:
        check_splittable(dataset, column)
    corpus = read_corpus(dataset, replace(settings, whole_words=False))
    class_of = corpus.sample.class_of
    vocabulary, everything = corpus.vocabulary, corpus.everything
    columns = vocabulary.eligible(everything)
    scored = tally = corpus.tally(everything).take(columns)
    if not scorer.reads_presence:
        matcher = Matcher(vocabulary.spell(columns), settings.rules)
        recount = partial(_tally, scorer, matcher, class_of, settings.n_jobs)
        scored = dataset.total(recount, "Tallying")

    is_word = vocabulary.found.usable(everything, corpus.rows.support(), singles=not settings.whole_words)
    is_word = is_word[columns - vocabulary.n_fixed]
    listed = []
    for k in range(len(corpus.classes)):
        held = np.sort(tally.present[k].indices)
        table, scores = tally.of_class(k, held), scorer.formula(scored.of_class(k, held))
        listed += [
            (k, family) for family in _families(corpus, columns[held], is_word[held], table, scores, top)
        ]

    # A term may head a family in several classes, and is matched once.
    heads, position = np.unique(
        np.array([family.head.term for _, family in listed], object), return_inverse=True
    )
    split = Breakdown("")
    if column is not None:
        owners = np.array([k for k, _ in listed], int)
        split = break_down(
            dataset,
            column,
            class_of,
            Matcher(heads.tolist(), settings.rules),
            position,
            owners,
            settings.n_jobs,
        )
    quotes = _quotes(dataset, corpus.classes, listed, settings)
    return TermListing(score, column, _classes(corpus.classes, tally.class_sizes, listed, split, quotes))


def _quotes(
    dataset: Dataset, classes: list[Label], listed: list[tuple[int, Family]], settings: Settings
) -> list[Excerpt]:
    """A quote for each family, if possible of a longer variant, which shows the term in its usual sense."""
    forms = [
        [
            family.head.term,
            *[member.term for member in family.members if member.holds(family.head)][:_QUOTED_VARIANTS],
        ]
        for _, family in listed
    ]
    position = {term: at for at, term in enumerate(dict.fromkeys(chain.from_iterable(forms)))}
    wanted = [(position[term], k) for (k, _), terms in zip(listed, forms, strict=True) for term in terms]
    matcher = Matcher(list(position), settings.rules)
    found = find_uses(dataset, matcher, classes, wanted, 1, settings.n_jobs).examples.groups()

    best, numbers = [], iter(range(len(wanted)))
    for terms in forms:
        own = list(islice(numbers, len(terms)))
        at = min(
            (at for at in own if at in found),
            key=lambda at: (not found[at][0].is_of_own_class, at == own[0], found[at][0]),
        )
        best.append((wanted[at][0], found[at][0].text))
    return quote_uses(matcher, best, _QUOTE_BYTES)


def _classes(
    labels: list[Label],
    sizes: Array,
    listed: list[tuple[int, Family]],
    split: Breakdown,
    quotes: list[Excerpt],
) -> list[ClassTerms]:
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
        classes[k].terms.append(TermRow(head.term, variants, head.score, counts, quotes[row], by_value))
    return classes


def _families(
    corpus: Corpus, columns: Array, is_word: Array, table: Contingency, scores: Array, top: int
) -> list[Family]:
    """One class's best terms. `is_word`, `table` and `scores` stand beside `columns`."""
    size = max(_MIN_CANDIDATES, _CANDIDATES_PER_ROW * top)
    best = best_first(np.where(table.association > 0, scores, EXCLUDED), table.a + table.b, size)
    terms = corpus.vocabulary.spell(columns[best])
    # The segmenter takes 很差 for one word, so by its count alone 差 would be lost with the fragments.
    adjectives = adjectives_in(terms)
    odds = (table.a + table.c) / (table.b + table.d)
    candidates = (
        Candidate(term, float(scores[at]), table.a[at], table.b[at], odds[at])
        for term, at in zip(terms, best, strict=True)
        if is_word[at] or term in adjectives
    )
    return group_families(candidates, top)


def _tally(
    score: TermScore,
    matcher: Matcher,
    class_of: Mapping[Any, int],
    n_jobs: int | None,
    batches: Iterable[Batch],
) -> Tally:
    n_classes = max(class_of.values()) + 1
    total = score.tally(sparse.csr_matrix((0, len(matcher.terms))), np.empty(0, int), n_classes, np.empty(0))
    for batch in batches:
        y = classes_of(batch, class_of)
        used = np.flatnonzero(y != UNLABELLED)
        total += score.tally(
            matcher.count(batch.texts_at(used), n_jobs)[0], y[used], n_classes, np.ones(len(used))
        )
    return total


def _fields(row: TermRow) -> dict[str, Any]:
    return {
        "term": row.term,
        "score": row.score,
        **vars(row.counts),
        "variants": row.variants,
        "quote": str(row.quote),
    }
